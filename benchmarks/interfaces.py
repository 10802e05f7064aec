"""Times what a site and Airflow call, on a shop that `benchmarks.scale` has left.

usage: python -m benchmarks.interfaces OUT

For Python and HTTP it gives the first call, which loads what it needs, and the median of the others. For a DAG it gives
a run in which every step is reused, which is what Airflow and the steps' start-ups add to the work itself.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

import httpx

from benchmarks.large_shop import NEXT_DATE
from benchmarks.peers.timing import timed
from recsys.client import Client
from recsys.pipeline.table import PIPELINES
from tests.storefront import served

BUDGET = 5000
ITEMS = [str(number) for number in range(1, 3000, 200)]


def report(name: str, call: Callable[[str], object]) -> None:
    first, *others = (timed(lambda item=item: call(item))[1] for item in ITEMS)
    print(f"{name:<24} first {first:6.2f} s, then {1000 * median(others):7.1f} ms", flush=True)


def through_python(config: Path) -> dict[str, list[str]]:
    """Returns a room for each item."""
    rooms = {}
    with Client(config, timeout=60) as client:
        report("Python alternatives", client.alternatives)
        report("Python assortments", client.assortments)
        report(
            "Python compose", lambda item: rooms.update({item: client.compose([item], budget=BUDGET).assortment.items})
        )
        report("Python swap", lambda item: client.swap(rooms[item], rooms[item][-1], budget=BUDGET))
    return rooms


def through_http(config: Path, rooms: dict[str, list[str]]) -> None:
    with served(config) as address, httpx.Client(base_url=f"{address}/v1/", timeout=120, trust_env=False) as site:
        requests = {
            "alternatives": lambda item: site.get(f"alternatives/{item}"),
            "assortments": lambda item: site.get(f"assortments/{item}"),
            "compose": lambda item: site.post("compose", json={"items": [item], "budget": BUDGET}),
            "swap": lambda item: site.post(
                "swap", json={"items": rooms[item], "piece": rooms[item][-1], "budget": BUDGET}
            ),
            "search": lambda item: site.get("search", params={"q": f"w{item} sofa"}),
        }
        for name, request in requests.items():
            report(f"HTTP {name}", lambda item, request=request: request(item).raise_for_status())


def through_airflow(config: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {
            "AIRFLOW_HOME": home,
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__DAGS_FOLDER": str(Path(__file__).parents[1] / "dags"),
            "RECSYS_CONFIG": str(config),
        }

        def airflow(*arguments: str) -> None:
            subprocess.run(
                [sys.executable, "-m", "airflow", *arguments], env=environment, capture_output=True, check=True
            )

        airflow("db", "migrate")
        for pipeline in PIPELINES:
            options = ("dags", "test", f"shop_{pipeline}", "--conf", json.dumps({"date": NEXT_DATE}))
            print(f"{'DAG ' + pipeline:<24} {timed(lambda options=options: airflow(*options))[1]:.0f} s", flush=True)


if __name__ == "__main__":
    file = Path(sys.argv[1], "recsys.toml").absolute()
    through_http(file, through_python(file))
    through_airflow(file)
