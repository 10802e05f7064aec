"""The operator that launches `recsys step`."""

from datetime import date
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator, Connection, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException

from recsys.config.load import ConfigFile
from recsys.config.settings import Config, Shop
from recsys.errors import BadInput, Refused
from recsys.pipeline.command import step_command
from recsys.pipeline.dates import last_retraining
from recsys.pipeline.table import PUBLISH, find_step
from recsys.serving.store import PASSWORD_VARIABLE, USERNAME_VARIABLE
from recsys_airflow.process import StepProcess


def run_date(context: Context, shop: Shop) -> date:
    """The `date` param, else the day on which the data interval ends, else the day on which the run was asked for."""
    if given := context["params"].get("date"):
        return date.fromisoformat(given)
    return shop.day_of(context.get("data_interval_end") or context["dag_run"].run_after)


def store_login(config: Config) -> dict[str, str]:
    """Environment variables with the login of the Airflow connection, if one is named. Nothing else of it is used."""
    if (name := config.airflow.cassandra_connection) is None:
        return {}
    try:
        connection = Connection.get(name)
    except AirflowNotFoundException:
        raise BadInput(f'Airflow has no connection "{name}". Add it, or fix airflow.cassandra_connection.') from None
    return {USERNAME_VARIABLE: connection.login or "", PASSWORD_VARIABLE: connection.password or ""}


class StepOperator(BaseOperator):
    """Runs the step that `task_id` names. XCom carries the ids of its inputs and of its result, and nothing else."""

    def __init__(self, *, config_path: str, pipeline: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config_path = config_path
        self.pipeline = pipeline
        self._process: StepProcess | None = None

    def execute(self, context: Context) -> str:
        try:
            self._process = self._prepare(context)
        except BadInput as error:
            raise AirflowFailException(str(error)) from None
        exit_code, result = self._process.run(lambda line: self.log.info("%s", line))
        if exit_code in (BadInput.exit_code, Refused.exit_code):
            raise AirflowFailException("A retry would not help: the error above gives the cause and the fix.")
        if exit_code:
            raise RuntimeError(f"the step {self.task_id} exited with {exit_code}")
        return result

    def on_kill(self) -> None:
        if self._process:
            self._process.stop()

    def _prepare(self, context: Context) -> StepProcess:
        file = ConfigFile(Path(self.config_path), ["gate.enabled=false"] if context["params"].get("skip_gate") else [])
        config = file.load()
        day = run_date(context, config.shop)
        inputs = {
            name: context["ti"].xcom_pull(task_ids=name) for name in find_step(self.pipeline, self.task_id).inputs
        }
        # A task that was marked successful by hand has no XCom. The step then finds that input by its key.
        known = {name: artefact_id for name, artefact_id in inputs.items() if artefact_id}
        model_date = last_retraining(day, config.airflow.retrain_every_days)
        command = step_command(file, config, self.pipeline, self.task_id, day, model_date, known)
        return StepProcess(command, store_login(config) if self.task_id == PUBLISH else {})
