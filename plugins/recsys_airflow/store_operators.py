"""Operators that act on the stored versions."""

import json
from datetime import date

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from recsys.config.settings import Config
from recsys.pipeline.dates import today
from recsys_airflow.command_operator import CommandOperator
from recsys_airflow.shops import dag_id_of


class RollbackOperator(CommandOperator):
    def work(self, config: Config, context: Context) -> None:
        params = context["params"]
        target = [f"--to={params['to']}"] if params.get("to") and params["action"] == "rollback" else []
        self.log.info(
            "%s", self.ask_store(config, params["action"], params["pipeline"], f"--arm={params['arm']}", *target)
        )


class AvailabilityOperator(CommandOperator):
    def work(self, config: Config, context: Context) -> None:
        options = ["--force"] if context["params"].get("force") else []
        self.log.info("%s", self.ask_store(config, "availability", *options))


class RetentionOperator(CommandOperator):
    def work(self, config: Config, context: Context) -> None:
        options = ["--dry-run"] if context["params"].get("dry_run") else []
        for line in self.ask_store(config, "retention", *options).splitlines():
            self.log.info("%s", line)


class FreshnessOperator(CommandOperator):
    """Fails if a live version of the pipeline that `task_id` names is too old."""

    def work(self, config: Config, context: Context) -> None:
        versions = json.loads(self.ask_store(config, "versions", "--json"))
        for live in (version for version in versions if version["arms"] and version["pipeline"] == self.task_id):
            age = (today(config.shop) - date.fromisoformat(live["date"])).days
            if age > config.airflow.stale_after_days:
                cause = (
                    f"A rollback holds it: release {self.task_id}."
                    if live["held"]
                    else f"See the last runs of {dag_id_of(config, self.task_id)}."
                )
                raise AirflowFailException(f"The live {self.task_id}, {live['id']}, are {age} days old. {cause}")
            self.log.info("The live %s, %s, are %s days old.", self.task_id, live["id"], age)
