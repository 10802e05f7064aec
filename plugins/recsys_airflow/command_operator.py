"""What every operator here does: launch the command line, pass on its log, and read its exit code."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator, Connection, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException

from recsys.config.load import ConfigFile
from recsys.config.settings import Config
from recsys.errors import BadInput, Failure, Refused
from recsys.pipeline.command import recsys_command
from recsys.serving.store import PASSWORD_VARIABLE, USERNAME_VARIABLE
from recsys_airflow.process import StepProcess


def store_login(config: Config) -> dict[str, str]:
    """Environment variables with the login of the Airflow connection, if one is named. Nothing else of it is used."""
    if (name := config.airflow.cassandra_connection) is None:
        return {}
    try:
        connection = Connection.get(name)
    except AirflowNotFoundException:
        # Airflow says the same when its secrets backend is away, so this is worth a retry.
        raise Failure(
            f'Airflow cannot find the connection "{name}". Add it, or fix airflow.cassandra_connection.'
        ) from None
    return {USERNAME_VARIABLE: connection.login or "", PASSWORD_VARIABLE: connection.password or ""}


@contextmanager
def no_retry_of_bad_input() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise AirflowFailException(str(error)) from None


class CommandOperator(BaseOperator):
    def __init__(self, *, config_path: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config_path = config_path
        self._process: StepProcess | None = None

    def work(self, config: Config, context: Context) -> str | None:
        raise NotImplementedError

    def execute(self, context: Context) -> str | None:
        with no_retry_of_bad_input():
            return self.work(ConfigFile(Path(self.config_path)).load(), context)

    def launch(self, command: Sequence[str], secrets: Mapping[str, str]) -> str:
        """Returns the command's standard output."""
        self._process = StepProcess(command, secrets)
        exit_code, output = self._process.run(self._pass_on)
        if exit_code in (BadInput.exit_code, Refused.exit_code):
            raise AirflowFailException("A retry would not help: the error above gives the cause and the fix.")
        if exit_code:
            raise RuntimeError(f"recsys exited with {exit_code}")
        return output

    def ask_store(self, config: Config, *arguments: str) -> str:
        command = [*recsys_command(ConfigFile(Path(self.config_path))), *arguments]
        return self.launch(command, store_login(config))

    def _pass_on(self, line: str) -> None:
        (self.log.error if line.startswith("error:") else self.log.info)("%s", line)

    def on_kill(self) -> None:
        if self._process:
            self._process.stop()
