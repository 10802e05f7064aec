"""The operator that launches `recsys step`."""

from pathlib import Path
from typing import Any

from airflow.sdk import Context

from recsys.config.load import ConfigFile
from recsys.config.settings import Config
from recsys.pipeline.command import step_command
from recsys.pipeline.dates import last_retraining
from recsys.pipeline.table import PUBLISH
from recsys_airflow.command_operator import CommandOperator, store_login
from recsys_airflow.dates import run_date
from recsys_airflow.report_link import ReportLink, step_run_id


class StepOperator(CommandOperator):
    """Runs the step that ends `task_id`. XCom carries the ids of its inputs and of its result, and nothing else."""

    def __init__(self, *, pipeline: str, arm: str, input_tasks: dict[str, str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pipeline, self.arm, self.input_tasks = pipeline, arm, input_tasks

    def work(self, config: Config, context: Context) -> str:
        file = ConfigFile(Path(self.config_path), ["gate.enabled=false"] if context["params"].get("skip_gate") else [])
        day, step = run_date(context, config.shop), self.task_id.rpartition(".")[2]
        inputs = {name: context["ti"].xcom_pull(task_ids=task_id) for name, task_id in self.input_tasks.items()}
        # A task that was marked successful by hand has no XCom. The step then finds that input by its key.
        known = {name: artefact_id for name, artefact_id in inputs.items() if artefact_id}
        model_date = last_retraining(day, config.airflow.retrain_every_days)
        run_id = step_run_id(self.pipeline, self.arm, context["run_id"])
        command = step_command(file, config, self.pipeline, step, day, model_date, known, run_id, self.arm)
        result = self.launch(command, store_login(config) if step == PUBLISH else {})
        for asset in self.outlets:
            context["outlet_events"][asset].extra = {"version": result, "date": str(day), "arm": self.arm}
        return result


class PublishOperator(StepOperator):
    operator_extra_links = (ReportLink(),)
