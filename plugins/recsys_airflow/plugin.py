"""What Airflow's scheduler must know of this package. It is found through the package's entry point."""

from airflow.plugins_manager import AirflowPlugin

from recsys_airflow.priority import BackfillsLast


class RecsysPlugin(AirflowPlugin):
    name = "recsys"
    priority_weight_strategies = [BackfillsLast]
