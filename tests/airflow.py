"""A real Airflow on loopback, driven through the API that its UI uses."""

import json
import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from scripts.services.server import LOOPBACK, free_ports
from tests.shops import wait_for

SERVERS = {
    "api-server": ["--host", LOOPBACK, "--workers", "1"],
    "dag-processor": [],
    "scheduler": ["--skip-serve-logs"],
}


@dataclass
class DagRun:
    airflow: "Airflow"
    dag_id: str
    id: str

    def get(self, what=""):
        return self.airflow.ask("GET", f"dags/{self.dag_id}/dagRuns/{self.id}{what}")

    def tasks(self):
        return {task["task_id"]: task for task in self.get("/taskInstances")["task_instances"]}

    def log(self, task_id):
        attempt = self.tasks()[task_id]["try_number"]
        return "\n".join(map(str, self.get(f"/taskInstances/{task_id}/logs/{attempt}")["content"]))

    def wait(self, expected="success"):
        """A task that is up for a retry fails the test at once, and does not wait for it."""

        def broken():
            return [name for name, task in self.tasks().items() if task["state"] in ("up_for_retry", "failed")]

        def ended():
            is_retrying = any(task["state"] == "up_for_retry" for task in self.tasks().values())
            return is_retrying or self.get()["state"] in ("success", "failed")

        wait_for(ended, pause=1)
        assert self.get()["state"] == expected, [self.log(name)[-6000:] for name in broken()]
        return self


class Airflow(ExitStack):
    def __init__(self, home, configs, variables):
        super().__init__()
        [port] = free_ports(1)
        self.address = f"http://{LOOPBACK}:{port}"
        self._home, self._password = home, secrets.token_hex(16)
        self._environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(Path(__file__).parents[1] / "dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__PARALLELISM": "3",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.address}/execution/",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "passwords.json"),
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__API__BASE_URL": self.address,
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "RECSYS_CONFIG": os.pathsep.join(map(str, configs)),
            **variables,
        }

    def start(self):
        migrated = subprocess.run(["airflow", "db", "migrate"], env=self._environment, capture_output=True, text=True)
        assert migrated.returncode == 0, migrated.stdout + migrated.stderr
        (self._home / "passwords.json").write_text(json.dumps({"admin": self._password}))
        for name, options in SERVERS.items():
            log = self.enter_context((self._home / f"{name}.log").open("w"))
            server = subprocess.Popen(
                ["airflow", name, *options], env=self._environment, stdout=log, stderr=log, start_new_session=True
            )
            self.callback(_stop, server)
        self._client = self.enter_context(httpx.Client(base_url=self.address, timeout=120, trust_env=False))
        self._client.headers["Authorization"] = f"Bearer {wait_for(self._token, 240, pause=1)}"

    def ask(self, method, path, **body):
        answer = self._client.request(method, f"/api/v2/{path}", json=body or None)
        assert answer.is_success, answer.text
        return answer.json()

    def as_a_browser(self, path):
        """With the UI's cookie, and no other credential."""
        return httpx.get(self.address + path, cookies={"_token": self._token()}, timeout=120, trust_env=False)

    def dag_ids(self):
        assert self.ask("GET", "importErrors")["import_errors"] == []
        return {dag["dag_id"] for dag in self.ask("GET", "dags")["dags"]}

    def unpause(self, dag_id):
        """Returns the run that the scheduler then starts."""
        self.ask("PATCH", f"dags/{dag_id}", is_paused=False)
        return wait_for(lambda: self.runs(dag_id, "scheduled"), pause=1)[0]

    def trigger(self, dag_id, **params):
        run = self.ask("POST", f"dags/{dag_id}/dagRuns", logical_date=None, conf=params)
        return DagRun(self, dag_id, run["dag_run_id"])

    def runs(self, dag_id, kind):
        runs = self.ask("GET", f"dags/{dag_id}/dagRuns?run_type={kind}&order_by=logical_date")["dag_runs"]
        return [DagRun(self, dag_id, run["dag_run_id"]) for run in runs]

    def _token(self):
        with suppress(httpx.TransportError):
            login = {"username": "admin", "password": self._password}
            return self._client.post("/auth/token", json=login).json()["access_token"]


def _stop(server):
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(10)
    with suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGKILL)
    server.wait()
