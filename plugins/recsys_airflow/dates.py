"""From an Airflow run to the date D."""

from datetime import date

from airflow.sdk import Context

from recsys.config.settings import Shop


def run_date(context: Context, shop: Shop) -> date:
    """The `date` param, else the day on which the data interval ends, else the day on which the run was asked for."""
    if given := context["params"].get("date"):
        return date.fromisoformat(given)
    return shop.day_of(context.get("data_interval_end") or context["dag_run"].run_after)
