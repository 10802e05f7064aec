"""Builds a pipeline's DAG from the table of steps."""

import os
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

from airflow.sdk import DAG, CronDataIntervalTimetable, Param

from recsys.config.load import ConfigFile
from recsys.errors import BadInput
from recsys.pipeline.table import PIPELINES
from recsys_airflow.step_operator import StepOperator

CONFIG_VARIABLE = "RECSYS_CONFIG"


def build_dag(pipeline: str, doc: str | None) -> DAG:
    if not os.environ.get(CONFIG_VARIABLE):
        raise BadInput(f"{CONFIG_VARIABLE} is not set. Set it to the path of recsys.toml wherever Airflow runs.")
    path = Path(os.environ[CONFIG_VARIABLE]).absolute()
    config = ConfigFile(path).load()
    with DAG(
        f"{config.shop.name}_{pipeline}",
        doc_md=doc,
        # Only a timetable with data intervals can be backfilled.
        schedule=CronDataIntervalTimetable(config.airflow.schedule, "UTC"),
        start_date=datetime.combine(config.airflow.start_date, time(), UTC),
        catchup=False,
        params={
            "date": Param(
                None,
                type=["null", "string"],
                format="date",
                description="Use events before the start of this day. If empty, the day on which the interval ends.",
            ),
            "skip_gate": Param(False, type="boolean", description="Publish even if the gate would refuse."),
        },
        default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},
        tags=["recsys", config.shop.name],
    ) as dag:
        for step in PIPELINES[pipeline].values():
            task = StepOperator(
                task_id=step.name,
                config_path=str(path),
                pipeline=pipeline,
                doc_md=f"{step.doc} Needs: {step.resource}.",
            )
            task.set_upstream([dag.get_task(name) for name in step.inputs])
    return dag
