"""Both DAGs in real Airflow, into Cassandra. `dag.test()` runs tasks through the task SDK, with no scheduler."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from recsys.demo.shop import write_shop
from recsys.pipeline.table import PIPELINES
from recsys.serving.store import PASSWORD_VARIABLE, USERNAME_VARIABLE
from tests.shops import Shop, steps_that_ran

ROOT = Path(__file__).parents[2]
QUICK = """
[topics]
count = 12
sweeps = 100
sample = 200

[alternatives.network]
max_steps = 300
"""
RUN_DAG = """
import json, sys
from datetime import datetime
from airflow.dag_processing.dagbag import DagBag
from airflow.models.asset import AssetEvent
from airflow.utils.session import create_session

dag_id, logical_date, conf, report = sys.argv[1:]
bag = DagBag()
assert not bag.import_errors, bag.import_errors
heavy = sorted({"keras", "pandas", "pyspark", "tensorflow", "torch"} & sys.modules.keys())
dag = bag.dags[dag_id]
run = dag.test(logical_date=datetime.fromisoformat(logical_date), run_conf=json.loads(conf))
tasks = {task.task_id: [task.state, task.try_number] for task in run.get_task_instances()}
upstream = {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks}
with create_session() as session:
    assets = [event.extra for event in session.query(AssetEvent).filter_by(source_run_id=run.run_id)]
json.dump({"state": run.state, "assets": assets, "tasks": tasks, "upstream": upstream, "heavy": heavy},
          open(report, "w"))
"""


class Airflow:
    def __init__(self, folder, cassandra):
        self.shop = Shop(folder / "shop")
        config = write_shop(self.shop.folder, seed=2)
        place = "".join(f"{key} = {json.dumps(cassandra[key])}\n" for key in ("hosts", "port", "keyspace", "ca_file"))
        config.write_text(
            f'{config.read_text()}{QUICK}[airflow]\ncassandra_connection = "store"\n[store.cassandra]\n{place}'
        )
        # Only the DAGs' own tasks go without these, and take the login from the Airflow connection.
        self.shop.environment = {USERNAME_VARIABLE: cassandra["username"], PASSWORD_VARIABLE: cassandra["password"]}
        self.home = folder / "airflow"
        self.environment = os.environ | {
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
            "AIRFLOW__CORE__PLUGINS_FOLDER": str(ROOT / "plugins"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW_CONN_STORE": json.dumps(
                {"conn_type": "generic", "login": cassandra["username"], "password": cassandra["password"]}
            ),
            "RECSYS_CONFIG": str(config),
        }
        self.python("-m", "airflow", "db", "migrate")
        self.python("-m", "airflow", "dags", "reserialize")

    def python(self, *arguments):
        done = subprocess.run(
            [sys.executable, *arguments], env=self.environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout + done.stderr

    def run(self, dag, logical_date, **conf):
        log = self.python("-c", RUN_DAG, f"demo_{dag}", logical_date, json.dumps(conf), str(self.home / "report"))
        return SimpleNamespace(log=log, **json.loads((self.home / "report").read_text()))


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, cassandra):
    return Airflow(tmp_path_factory.mktemp("airflow"), cassandra | {"keyspace": cassandra["keyspace"] + "_a"})


def assert_ran_from_the_table(run, pipeline):
    assert run.state == "success", run.log[-5000:]
    steps = {step.name: sorted(step.inputs) or ["wait_for_events"] for step in PIPELINES[pipeline].values()}
    assert run.upstream == steps | {"wait_for_events": []}
    assert run.heavy == []


def share_of_same_style(shop, pairs):
    style = {row["id"]: row["style"] for row in shop.table("planted.csv")}
    return sum(style[a] == style[b] for a, b in pairs) / len(pairs)


def test_the_alternatives_dag_trains_for_monday_and_publishes_for_its_own_date(airflow):
    run = airflow.run("alternatives", "2024-12-19T03:00:00+00:00")
    assert_ran_from_the_table(run, "alternatives")
    assert "co-compared pairs over" in run.log
    shop, live = airflow.shop, airflow.shop.live("alternatives")
    assert (live["date"], live["metrics"]["test_end"]) == ("2024-12-19", "2024-12-16")
    assert run.assets == [{"version": live["id"], "date": "2024-12-19"}]
    best = [(row["item_id"], row["other_id"]) for row in shop.export("alternatives") if row["rank"] == "1"]
    assert len(best) > 300
    assert share_of_same_style(shop, best) > 0.8

    # The next day a new product gets a list from the same network, and the CLI shares the DAG's artefacts.
    catalog = (shop.folder / "products.csv").read_text()
    shop.write({"products.csv": catalog + catalog.splitlines()[1].replace("P0001,", "NEW,", 1) + "\n"})
    log = shop.run("step", "alternatives", "publish", "--date", "2024-12-20", "--model-date", "2024-12-16").stderr
    assert steps_that_ran(log) == {"catalog", "embeddings", "neighbors", "evaluate"}
    assert shop.json("show", "alternatives", "NEW")["alternatives"][0]["other_id"] == "P0001"
    shop.write({"products.csv": catalog})


def test_the_assortments_dag_takes_its_date_from_the_param(airflow):
    run = airflow.run("assortments", "2024-12-30T03:00:00+00:00", date="2024-12-11")
    assert_ran_from_the_table(run, "assortments")
    assert airflow.shop.live("assortments")["date"] == "2024-12-11"
    rooms = airflow.shop.export("assortments")
    assert len(rooms) > 100
    assert all(len(set(room["verticals"])) == 7 for room in rooms)
    assert (
        share_of_same_style(airflow.shop, [(room["seed"][0], item) for room in rooms for item in room["items"][2:]])
        > 0.5
    )


def test_the_gate_stops_a_run_until_it_is_skipped_on_purpose(airflow):
    config = airflow.shop.folder / "recsys.toml"
    usual, live = config.read_text(), airflow.shop.live("alternatives")["id"]
    config.write_text(usual + "[alternatives]\nmin_score = 1.0\n")
    refused = airflow.run("alternatives", "2024-12-20T03:00:00+00:00")
    assert refused.tasks["publish"] == ["failed", 1]
    assert "products with recommendations fell from" in refused.log
    assert airflow.shop.live("alternatives")["id"] == live

    assert (
        airflow.run("alternatives", "2024-12-20T04:00:00+00:00", date="2024-12-20", skip_gate=True).state == "success"
    )
    assert airflow.shop.live("alternatives")["id"] != live
    airflow.shop.run("rollback", "alternatives")
    assert airflow.shop.live("alternatives")["id"] == live
    config.write_text(usual)


def test_bad_input_fails_the_run_without_a_retry(airflow):
    before = airflow.shop.json("versions")
    run = airflow.run("alternatives", "2024-12-21T03:00:00+00:00", date="2023-01-01")
    assert run.state == "failed"
    assert run.tasks["pairs"] == ["failed", 1]
    assert "outside the events' range" in run.log
    assert airflow.shop.json("versions") == before


def test_rollback_release_and_the_stale_alert_work_from_airflow(airflow):
    shop, moment = airflow.shop, "2024-12-22T0{}:00:00+00:00".format
    live = shop.live("alternatives")["id"]
    other = next(v["id"] for v in shop.json("versions") if v["pipeline"] == "alternatives" and v["id"] != live)
    assert airflow.run("rollback", moment(1), pipeline="alternatives", to=other).state == "success"
    assert (shop.live("alternatives")["id"], shop.live("alternatives")["held"]) == (other, True)

    alert = airflow.run("freshness", moment(2))
    assert alert.tasks == {"alternatives": ["failed", 1], "assortments": ["failed", 1]}
    assert "days old. A rollback holds it" in alert.log

    assert airflow.run("rollback", moment(3), pipeline="alternatives", action="release").state == "success"
    assert not shop.live("alternatives")["held"]
