"""Runs a step's process so that none of its JVMs survives it."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence

from recsys.processes import stop, tied


class StepProcess:
    def __init__(self, command: Sequence[str], secrets: Mapping[str, str]) -> None:
        self._command, self._secrets = command, secrets
        self._process: subprocess.Popen[str] | None = None

    def run(self, on_line: Callable[[str], None]) -> tuple[int, str]:
        """Pass on each line of the log. Returns the exit code and the standard output."""
        with tempfile.TemporaryFile("w+") as output:
            environment = {**os.environ, **self._secrets}
            with tied(
                self._command, env=environment, stdout=output, stderr=subprocess.PIPE, errors="replace"
            ) as process:
                self._process = process
                for line in process.stderr or ():
                    on_line(line.rstrip())
                process.wait()
            output.seek(0)
            return process.returncode, output.read().strip()

    def stop(self) -> None:
        if self._process:
            stop(self._process)
