"""The link from a publish task to its run's report."""

from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from airflow.sdk import BaseOperatorLink, conf

from recsys.digest import digest

URL_PREFIX = "/recsys"


def step_run_id(pipeline: str, arm: str, dag_run_id: str) -> str:
    """What the steps of one arm in one DAG run call that run."""
    return f"{pipeline}-{arm}-{digest(dag_run_id)}"


class ReportLink(BaseOperatorLink):
    name = "Report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        root = urlsplit(conf.get("api", "base_url", fallback=None) or "").path.rstrip("/")
        query = urlencode({"run": ti_key.run_id, "arm": operator.arm})
        return f"{root}{URL_PREFIX}/reports/{quote(ti_key.dag_id)}?{query}"
