"""The plugin's parts that need no Airflow database. tests/e2e/test_production.py runs the DAGs."""

import os
import runpy
import signal
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from recsys_airflow import process

from recsys.config.settings import Shop
from recsys.errors import BadInput
from recsys.pipeline.table import PIPELINES
from tests import shops

DAGS = Path(__file__).parents[2] / "dags"
CONFIG = """
[catalog]
path = "products.csv"
[[events]]
path = "clicks/{date}.csv"
[[events]]
path = "orders.csv"
[availability]
path = "stock.csv"
[airflow]
gpu_queue = "gpu_hosts"
gpu_pool = "gpus"
wait_hours = 48
"""


@pytest.fixture
def dags(tmp_path, tmp_path_factory, monkeypatch):
    (tmp_path / "recsys.toml").write_text(CONFIG)
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path_factory.getbasetemp() / "airflow_home"))
    monkeypatch.setenv("RECSYS_CONFIG", str(tmp_path / "recsys.toml"))
    return {file.stem: runpy.run_path(str(file))["dags"][0] for file in DAGS.glob("*.py")}


def test_two_shops_of_one_name_are_refused(dags, tmp_path, monkeypatch):
    (tmp_path / "other.toml").write_text(CONFIG)
    monkeypatch.setenv("RECSYS_CONFIG", f"{tmp_path}/recsys.toml:{tmp_path}/other.toml")
    with pytest.raises(BadInput, match='both describe the shop "shop"'):
        runpy.run_path(str(DAGS / "rollback.py"))


def test_dag_files_import_no_framework(dags):
    program = (
        f"import runpy, sys; [runpy.run_path(f) for f in {list(map(str, DAGS.glob('*.py')))}]; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "recsys_airflow.dag_builder" in loaded
    assert not {"keras", "pandas", "pyspark", "tensorflow", "torch"} & set(loaded)


def test_every_dag_keeps_one_policy(dags):
    assert set(dags) == {*PIPELINES, "availability", "rollback", "retention", "freshness"}
    for name, dag in dags.items():
        assert (dag.dag_id, dag.catchup, bool(dag.doc_md)) == (f"shop_{name}", False, True)
        for task in dag.tasks:
            assert (bool(task.doc_md), task.execution_timeout, task.depends_on_past) == (
                True,
                timedelta(hours=12),
                False,
            )
            assert task.retries == (0 if name == "rollback" else 2)


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_task_follows_only_its_inputs(dags, pipeline):
    steps = {step.name: set(step.inputs) or {"wait_for_events"} for step in PIPELINES[pipeline].values()}
    assert {task.task_id: task.upstream_task_ids for task in dags[pipeline].tasks} == steps | {"wait_for_events": set()}


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_only_gpu_steps_take_the_gpu_queue_and_pool(dags, pipeline):
    on_gpu = {task.task_id for task in dags[pipeline].tasks if (task.queue, task.pool) == ("gpu_hosts", "gpus")}
    assert on_gpu == {step.name for step in PIPELINES[pipeline].values() if step.resource == "gpu"}


def test_topics_take_a_gpu_when_trained_as_matrices(dags, tmp_path):
    (tmp_path / "recsys.toml").write_text(CONFIG + '[topics]\nengine = "matrix"')
    [matrix] = runpy.run_path(str(DAGS / "assortments.py"))["dags"]
    assert [dag.get_task("topics").queue == "gpu_hosts" for dag in (dags["assortments"], matrix)] == [False, True]


@pytest.mark.parametrize(
    ("pipeline", "settings", "own", "shared"),
    [
        ("alternatives", "keep = 5", {"neighbors", "evaluate", "publish"}, "ranker"),
        ("assortments", 'recipe = "paper"', {"baskets", "bundle", "sets", "jaccard", "evaluate", "publish"}, "topics"),
    ],
)
def test_an_arm_has_tasks_only_for_what_it_changes(dags, tmp_path, pipeline, settings, own, shared):
    (tmp_path / "recsys.toml").write_text(f'{CONFIG}[experiments.{pipeline}]\narm = "b"\nsettings.{settings}')
    [dag] = runpy.run_path(str(DAGS / f"{pipeline}.py"))["dags"]
    assert set(dag.task_ids) - set(dags[pipeline].task_ids) == {f"b.{step}" for step in own}
    assert {shared, "b.evaluate"} <= dag.get_task("b.publish").upstream_task_ids
    assert dag.get_task("publish").upstream_task_ids == dags[pipeline].get_task("publish").upstream_task_ids


def test_a_backfill_waits_behind_other_runs(dags):
    from recsys_airflow.priority import BackfillsLast

    def weight(run_id, **more):
        return BackfillsLast().get_weight(SimpleNamespace(run_id=run_id, **more))

    reprocessed = weight("scheduled__1", dag_run=SimpleNamespace(run_type="backfill"))
    assert weight("scheduled__1") == weight("manual__1") > weight("backfill__1") == reprocessed


def test_a_run_waits_for_every_source_until_its_deadline(dags, tmp_path):
    sensor, today = dags["alternatives"].get_task("wait_for_events"), datetime.now(UTC).date()

    def is_ready(day=today):
        return sensor.poke({"params": {"date": str(day)}, "dag_run": SimpleNamespace(run_type="manual")})

    def deliver(name, days_ago=0):
        shops.Shop(tmp_path).write({name: ""})
        written = (datetime.now(UTC) - timedelta(days_ago)).timestamp()
        os.utime(tmp_path / name, (written, written))

    assert sensor.mode == "reschedule"
    assert not is_ready()
    deliver("orders.csv")
    deliver(f"clicks/{today - timedelta(2)}.csv")
    deliver(f"clicks/{today - timedelta(1)}.csv", days_ago=1)  # while that day still ran
    assert not is_ready()
    deliver(f"clicks/{today - timedelta(1)}.csv")
    assert is_ready()
    deliver("orders.csv", days_ago=1)
    assert not is_ready()
    assert is_ready(today - timedelta(9))


def test_a_runs_date_is_a_day_of_the_shops(dags):
    from recsys_airflow.dates import run_date

    shop, night = Shop(timezone="America/Chicago"), datetime(2024, 3, 5, 3, tzinfo=UTC)
    assert run_date({"params": {}, "data_interval_end": night}, shop) == date(2024, 3, 4)
    assert run_date({"params": {"date": None}, "dag_run": SimpleNamespace(run_after=night)}, shop) == date(2024, 3, 4)
    with pytest.raises(BadInput, match="every run of this backfill"):
        run_date({"params": {"date": "2024-03-01"}, "dag_run": SimpleNamespace(run_type="backfill")}, shop)


def test_stopping_a_step_kills_children_that_ignore_term(monkeypatch):
    monkeypatch.setattr("recsys.processes.GRACE_SECONDS", 0.2)
    step = process.StepProcess(["sh", "-c", "trap '' TERM; sleep 600 & echo $! >&2; wait"], {})
    children = []

    def stop_at_first_line(line):
        children.append(psutil.Process(int(line)))
        step.stop()

    assert step.run(stop_at_first_line) == (-signal.SIGKILL, "")
    alive = psutil.wait_procs(children, timeout=1)[1]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
