"""Builds the DAGs: a refresh for each pipeline from the table of steps, stock, a rollback, retention and an alert."""

from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from typing import Any

from airflow.sdk import DAG, Asset, CronDataIntervalTimetable, Param

from recsys.config.experiments import MAIN_ARM
from recsys.config.settings import Config
from recsys.pipeline.table import PIPELINES, PUBLISH, differing_steps
from recsys_airflow.events_sensor import EventsSensor
from recsys_airflow.shops import configured_shops, dag_id_of
from recsys_airflow.step_operator import PublishOperator, StepOperator
from recsys_airflow.store_operators import AvailabilityOperator, FreshnessOperator, RetentionOperator, RollbackOperator


def for_each_shop(build: Callable[[str, Config, str | None], DAG | None], doc: str | None) -> list[DAG]:
    return [dag for path, config in configured_shops().items() if (dag := build(path, config, doc)) is not None]


def _dag(config: Config, name: str, doc: str | None, **options: Any) -> DAG:
    return DAG(
        dag_id_of(config, name),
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
    """The arm of an A/B test has tasks of its own only for the steps that it cannot share with the main one."""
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
    # A run's date is the end of its data interval, which a plain cron string would not give.
    with _dag(
        config, pipeline, doc, schedule=CronDataIntervalTimetable(config.airflow.schedule, "UTC"), params=params
    ) as dag:
        wait = EventsSensor(
            task_id="wait_for_events",
            config_path=path,
            doc_md="Waits for the events of the day before the run's date, and goes on without them at the deadline.",
        )
        shared: dict[str, str] = {}
        for arm in config.arms(pipeline):
            own = config.for_arm(pipeline, arm)
            steps = differing_steps(pipeline, config, own) if shared else list(PIPELINES[pipeline].values())
            task_ids = shared | {step.name: f"{arm}.{step.name}" if shared else step.name for step in steps}
            for step in steps:
                task = (PublishOperator if step.name == PUBLISH else StepOperator)(
                    task_id=task_ids[step.name],
                    config_path=path,
                    pipeline=pipeline,
                    arm=arm,
                    input_tasks={name: task_ids[name] for name in step.inputs},
                    doc_md=f"{step.doc} Needs: {'gpu' if step.uses_gpu(own) else step.resource}.",
                    outlets=[Asset(f"{dag.dag_id}_version")] if step.name == PUBLISH else [],
                    **{key: value for key, value in on_gpu.items() if value and step.uses_gpu(own)},
                )
                task.set_upstream([dag.get_task(task_ids[name]) for name in step.inputs] or wait)
            shared = shared or task_ids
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
        "arm": Param(MAIN_ARM, type="string", description="Of an A/B test."),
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
