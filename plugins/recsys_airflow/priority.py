"""Lets today's refresh go before a backfill when both wait for the GPU."""

from airflow.models.taskinstance import TaskInstance
from airflow.task.priority_strategy import PriorityWeightStrategy

BACKFILL, OTHER = 1, 100


class BackfillsLast(PriorityWeightStrategy):
    def get_weight(self, ti: TaskInstance) -> int:
        # A new task instance has no run yet, only its id. A run that a backfill reprocesses keeps its old id.
        run = vars(ti).get("dag_run")
        is_backfill = run.run_type == "backfill" if run else (ti.run_id or "").startswith("backfill__")
        return BACKFILL if is_backfill else OTHER
