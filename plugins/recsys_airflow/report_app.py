"""Serves the reports from Airflow's API server. Airflow puts no login before a plugin's routes, so this does."""

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse

from recsys.errors import Failure
from recsys.pipeline import reports
from recsys.pipeline.artefacts import Artefacts
from recsys.pipeline.table import PIPELINES
from recsys_airflow.report_link import step_run_id
from recsys_airflow.shops import configured_shops, dag_id_of

# The page holds a shop's text and shares Airflow's origin, so it may run nothing.
_HEADERS = {"Content-Security-Policy": "sandbox", "Cache-Control": "private, no-cache"}

app = FastAPI(openapi_url=None)


@app.get("/reports/{dag_id}", dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.TASK_LOGS))])
def report(dag_id: str, run: str, arm: str) -> HTMLResponse:
    """For whoever may read that DAG's task logs."""
    try:
        for config, pipeline in ((config, name) for config in configured_shops().values() for name in PIPELINES):
            if dag_id_of(config, pipeline) == dag_id and (
                found := reports.find(Artefacts(config), step_run_id(pipeline, arm, run))
            ):
                return HTMLResponse(found.read_bytes(), headers=_HEADERS)
    except Failure as failure:
        raise HTTPException(503, str(failure)) from None
    raise HTTPException(404, "This run has no report: it did not reach the gate, or retention has removed it.")
