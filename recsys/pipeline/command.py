"""The command line that runs one step, for the local runner and for Airflow."""

import sys
from collections.abc import Mapping
from datetime import date

from recsys.config.load import ConfigFile
from recsys.config.settings import Config
from recsys.errors import BadInput, suggestion
from recsys.pipeline.table import PIPELINES


def interpreter(config: Config, step: str) -> str:
    steps = {name for pipeline in PIPELINES.values() for name in pipeline}
    for name, python in config.compute.python.items():
        if name not in steps:
            raise BadInput(f"unknown key compute.python.{name}: there is no such step. {suggestion(name, steps)}")
        if name == step and not python.is_file():
            raise BadInput(f"{python}: no such file. Fix compute.python.{name}.")
    return str(config.compute.python.get(step, sys.executable))


def recsys_command(file: ConfigFile, python: str = sys.executable) -> list[str]:
    """The start of any command that is to run with this config."""
    # -P keeps files in the working folder from shadowing modules.
    overrides = (f"--set={override}" for override in file.overrides)
    return [python, "-P", "-m", "recsys", f"--config={file.path.absolute()}", *overrides]


def step_command(
    file: ConfigFile,
    config: Config,
    pipeline: str,
    step: str,
    run_date: date,
    model_date: date,
    inputs: Mapping[str, str],
    run_id: str,
    arm: str,
) -> list[str]:
    """The process prints its result's id on standard output."""
    return [
        *recsys_command(file, interpreter(config, step)),
        *("step", pipeline, step),
        f"--date={run_date}",
        f"--model-date={model_date}",
        f"--run={run_id}",
        f"--arm={arm}",
        *(f"--input={name}={artefact_id}" for name, artefact_id in inputs.items()),
    ]
