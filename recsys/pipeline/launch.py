"""Starts a step's process for the local runner."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from multiprocessing.connection import Connection

from recsys.processes import GRACE_SECONDS, end_with_parent, tied

# Nearly every step needs these, and they take longer to import than a small shop's step takes to run.
_SHARED = ["recsys.cli.running", "pandas", "pyarrow.parquet", "scipy.sparse", "numba"]
_LONGEST_ID, _LONGEST_SOCKET_FOLDER = 4096, 65


def launch(command: Sequence[str]) -> tuple[int, str]:
    """The exit code and the output of a `recsys` command. With this interpreter, it is forked from a warm one."""
    if command[0] != sys.executable or len(tempfile.gettempdir()) > _LONGEST_SOCKET_FOLDER:
        with tied(command, stdout=subprocess.PIPE) as process:
            printed = process.stdout.read() if process.stdout else ""
            return process.wait(), printed
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_SHARED)
    receiving, sending = context.Pipe(duplex=False)
    step = context.Process(target=_run, args=(list(command[command.index("recsys") :]), sending))
    with receiving:
        with sending:
            step.start()
        try:
            step.join()
        finally:
            step.terminate()  # and not KILL, so that it stops its JVMs and clears its scratch folder
            step.join(GRACE_SECONDS)
            step.kill()
        return step.exitcode or 0, os.read(receiving.fileno(), _LONGEST_ID).decode() if receiving.poll() else ""


def _run(arguments: list[str], output: Connection) -> None:
    os.dup2(output.fileno(), 1)
    end_with_parent()
    sys.argv = arguments
    runpy.run_module("recsys", run_name="__main__")
