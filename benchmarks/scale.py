"""Times every step on a generated shop without photos, and gives its peak memory, JVMs and workers included.

usage: python -m benchmarks.scale OUT PRODUCTS EVENTS [--refresh] [PIPELINE]

With --refresh it then adds a day of events and 1% of products, and times that day's run with the same models.
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.csv

from recsys.demo.furniture import KINDS
from recsys.pipeline.table import PIPELINES

DAYS, DATE, NEXT_DATE, GROUP_SIZE = 90, "2024-04-01", "2024-04-02", 20
# Training costs the same for each step at any size, so a few steps show as much as the whole budget.
CONFIG = """
catalog.path = "products.csv"
events.path = "events"
rooms.living_room.preset = "living_room"
alternatives.learned.max_steps = 200
"""


def write_shop(out: Path, products: int, events: int) -> None:
    """Products come in groups that share words. Session lengths and the groups' popularity have long tails."""
    rng = np.random.default_rng(0)
    (out / "events").mkdir(parents=True)
    (out / "recsys.toml").write_text(CONFIG)
    groups, group = products // GROUP_SIZE, np.arange(products) // GROUP_SIZE
    kinds = [KINDS[number % len(KINDS)] for number in group]
    group_words = rng.integers(5000, size=(groups, 3))[group]

    def text(words: np.ndarray) -> list[str]:
        return [" ".join(f"w{word}" for word in row) for row in words.tolist()]

    catalog = {
        "title": [f"{words} {kind.name}" for words, kind in zip(text(group_words), kinds, strict=True)],
        "description": text(rng.zipf(1.3, (products, 40)) % 20_000),
        "category": [kind.category for kind in kinds],
        "price": [round(kind.usual_price * rng.uniform(0.5, 2), 2) for kind in kinds],
    }
    pd.DataFrame(catalog).to_csv(out / "products.csv", index_label="id")
    for day in pd.date_range(end=DATE, periods=DAYS + 1)[:-1]:
        write_day(out, day, events // DAYS, products, rng)


def day_of_events(count: int, products: int, rng: np.random.Generator) -> pd.DataFrame:
    session = np.repeat(np.arange(count), np.minimum(1 + rng.zipf(1.8, count), 300))[:count]
    wanted = (products // GROUP_SIZE * rng.random(count) ** 2).astype(int)[session]
    event = rng.choice(["view", "compare", "purchase"], count, p=[0.85, 0.1, 0.05])
    strays = (event != "compare") & (rng.random(count) < 0.3)
    in_group = wanted * GROUP_SIZE + rng.integers(GROUP_SIZE, size=count)
    items = np.where(strays, rng.integers(products, size=count), in_group)
    return pd.DataFrame({"session": session, "item_id": items, "event": event})


def write_day(out: Path, day: pd.Timestamp, count: int, products: int, rng: np.random.Generator) -> None:
    table = day_of_events(count, products, rng)
    session = table.pop("session")
    seconds = rng.integers(80_000, size=count)[session] + rng.integers(900, size=count)
    table["timestamp"] = (day + pd.to_timedelta(seconds, "s")).as_unit("s")
    table["user_id"] = rng.integers(count * DAYS // 20, size=count)[session]
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(table), out / "events" / f"{day:%Y-%m-%d}.csv", options)


def add_a_day(out: Path, products: int, events: int) -> None:
    catalog = pd.read_csv(out / "products.csv")
    new = catalog.sample(frac=0.01, random_state=0)
    new = new.assign(id=products + np.arange(len(new)), title="new " + new.title)
    pd.concat([catalog, new]).to_csv(out / "products.csv", index=False)
    write_day(out, pd.Timestamp(DATE), events // DAYS, products + len(new), np.random.default_rng(1))


def measure(out: Path, name: str, *arguments: str) -> tuple[str, float]:
    """The command's output and its seconds. Pages that processes share count once."""
    started, peak = time.monotonic(), 0
    with psutil.Popen(
        [sys.executable, "-m", "recsys", *arguments], cwd=out, stdout=subprocess.PIPE, text=True
    ) as process:
        while True:
            with suppress(psutil.TimeoutExpired):
                if process.wait(0.5):
                    sys.exit(f"{name} failed")
                break
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(own.memory_full_info().pss for own in (process, *process.children())))
        seconds = time.monotonic() - started
        print(f"{name:<28}{seconds:7.1f} s{peak / 2**30:6.1f} GiB", flush=True)
        return process.stdout.read().strip(), seconds


def run_steps(out: Path, pipelines: list[str], day: str) -> float:
    total = 0.0
    for pipeline in pipelines:
        results: dict[str, str] = {}
        for name, step in PIPELINES[pipeline].items():
            options = [
                f"--date={day}",
                f"--model-date={DATE}",
                *(f"--input={own}={results[own]}" for own in step.inputs),
            ]
            results[name], seconds = measure(out, f"{pipeline} {name}", "step", pipeline, name, *options)
            total += seconds
    print(f"{'the run of ' + day:<28}{total:7.1f} s", flush=True)
    return total


def main(out: Path, products: int, events: int, options: list[str]) -> None:
    pipelines = [name for name in PIPELINES if name in options] or list(PIPELINES)
    if not out.exists():
        write_shop(out, products, events)
    whole = run_steps(out, pipelines, DATE)
    measure(out, "--help", "--help")
    measure(out, "show", "show", pipelines[0], "0")
    (out / "stock.csv").write_text("id,qty\n" + "".join(f"{n},{(n + 1) % 10}\n" for n in range(products)))
    measure(out, "availability", "availability", "stock.csv", "--snapshot")
    if "assortments" in pipelines:
        measure(out, "compose --budget", "compose", "0", "--budget", "4000")
    if "alternatives" in pipelines:
        measure(out, "export alternatives", "export", "alternatives", "--out", "alternatives.csv")
    if "--refresh" in options:
        add_a_day(out, products, events)
        print(f"the refresh costs {run_steps(out, pipelines, NEXT_DATE) / whole:.0%} of the first run")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
