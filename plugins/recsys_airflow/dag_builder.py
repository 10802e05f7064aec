"""Builds the DAGs: a refresh for each pipeline from the table of steps, stock, a rollback, retention and an alert."""

import os
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Asset, CronDataIntervalTimetable, Param

from recsys.config.load import ConfigFile
from recsys.config.settings import Config
from recsys.errors import BadInput
from recsys.pipeline.table import PIPELINES, PUBLISH
from recsys_airflow.events_sensor import EventsSensor
from recsys_airflow.step_operator import StepOperator
from recsys_airflow.store_operators import AvailabilityOperator, FreshnessOperator, RetentionOperator, RollbackOperator

CONFIG_VARIABLE = "RECSYS_CONFIG"


def for_each_shop(build: Callable[[str, Config, str | None], DAG | None], doc: str | None) -> list[DAG]:
    """One DAG for each config file that the environment names."""
    paths = [Path(path).absolute() for path in os.environ.get(CONFIG_VARIABLE, "").split(os.pathsep) if path]
    if not paths:
        raise BadInput(f"{CONFIG_VARIABLE} is not set. Set it to the path of recsys.toml wherever Airflow runs.")
    shops: dict[str, tuple[str, Config]] = {}
    for path in paths:
        config = ConfigFile(path).load()
        if (name := config.shop.name) in shops:
            raise BadInput(
                f'{shops[name][0]} and {path} both describe the shop "{name}". Set another shop.name in one.'
            )
        shops[name] = str(path), config
    return [dag for path, config in shops.values() if (dag := build(path, config, doc)) is not None]


def _dag(config: Config, name: str, doc: str | None, **options: Any) -> DAG:
    return DAG(
        f"{config.shop.name}_{name}",
        doc_md=doc,
        start_date=datetime.combine(config.airflow.start_date, time(), UTC),
        catchup=False,
        default_args={
            "retries": 2,
            "retry_delay": timedelta(minutes=5),
            "execution_timeout": timedelta(hours=config.airflow.task_hours),
        },
        tags={"recsys", config.shop.name},
        **options,
    )


def refresh_dag(pipeline: str, path: str, config: Config, doc: str | None) -> DAG:
    params = {
        "date": Param(
            None,
            type=["null", "string"],
            format="date",
            description="For a single run: use events before the start of this day. Leave it empty in a backfill.",
        ),
        "skip_gate": Param(False, type="boolean", description="Publish even if the gate would refuse."),
    }
    on_gpu = {
        "queue": config.airflow.gpu_queue,
        "pool": config.airflow.gpu_pool,
        "weight_rule": "recsys_airflow.priority.BackfillsLast",
    }
    # Only a timetable with data intervals can be backfilled.
    with _dag(
        config, pipeline, doc, schedule=CronDataIntervalTimetable(config.airflow.schedule, "UTC"), params=params
    ) as dag:
        wait = EventsSensor(
            task_id="wait_for_events",
            config_path=path,
            doc_md="Waits for the events of the day before the run's date, and goes on without them at the deadline.",
        )
        for step in PIPELINES[pipeline].values():
            task = StepOperator(
                task_id=step.name,
                config_path=path,
                pipeline=pipeline,
                doc_md=f"{step.doc} Needs: {'gpu' if step.uses_gpu(config) else step.resource}.",
                outlets=[Asset(f"{dag.dag_id}_version")] if step.name == PUBLISH else [],
                **{key: value for key, value in on_gpu.items() if value and step.uses_gpu(config)},
            )
            task.set_upstream([dag.get_task(name) for name in step.inputs] or wait)
    return dag


def availability_dag(path: str, config: Config, doc: str | None) -> DAG | None:
    if not config.availability.path:
        return None
    params = {"force": Param(False, type="boolean", description="Apply it even if most of the shop would be sold out.")}
    with _dag(config, "availability", doc, schedule="@hourly", params=params, max_active_runs=1) as dag:
        AvailabilityOperator(task_id="apply", config_path=path, doc_md="Applies the file, and says what changed.")
    return dag


def rollback_dag(path: str, config: Config, doc: str | None) -> DAG:
    params = {
        "pipeline": Param(next(iter(PIPELINES)), enum=list(PIPELINES)),
        "action": Param("rollback", enum=["rollback", "release"]),
        "to": Param(
            None, type=["null", "string"], description="A version's id. If empty, the one that was live before."
        ),
    }
    with _dag(config, "rollback", doc, schedule=None, params=params, is_paused_upon_creation=False) as dag:
        # Never retried: a second rollback would go back one version further.
        RollbackOperator(task_id="switch", config_path=path, retries=0, doc_md="Rolls back, or ends the hold.")
    return dag


def retention_dag(path: str, config: Config, doc: str | None) -> DAG:
    params = {"dry_run": Param(False, type="boolean", description="Only say what would be removed.")}
    with _dag(config, "retention", doc, schedule="@daily", params=params, max_active_runs=1) as dag:
        RetentionOperator(task_id="remove", config_path=path, doc_md="Removes what nothing needs, and lists it.")
    return dag


def freshness_dag(path: str, config: Config, doc: str | None) -> DAG:
    with _dag(config, "freshness", doc, schedule="@hourly") as dag:
        for pipeline in PIPELINES:
            FreshnessOperator(task_id=pipeline, config_path=path, doc_md=f"Fails if the live {pipeline} are too old.")
    return dag
