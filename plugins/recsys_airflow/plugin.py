"""What Airflow's scheduler and API server must know of this package. It is found through the package's entry point."""

from airflow.plugins_manager import AirflowPlugin
from starlette.types import Receive, Scope, Send

from recsys_airflow.priority import BackfillsLast
from recsys_airflow.report_link import URL_PREFIX


async def reports(scope: Scope, receive: Receive, send: Send) -> None:
    """Every task's process loads the plugin, and only the API server needs the app."""
    from recsys_airflow.report_app import app

    await app(scope, receive, send)


class RecsysPlugin(AirflowPlugin):
    name = "recsys"
    priority_weight_strategies = [BackfillsLast]
    fastapi_apps = [{"app": reports, "url_prefix": URL_PREFIX, "name": "Reports of recsys"}]
