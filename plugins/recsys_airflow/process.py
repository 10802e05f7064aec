"""Runs a step's process so that none of its JVMs survives it."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

GRACE_SECONDS = 20


class StepProcess:
    def __init__(self, command: Sequence[str], secrets: Mapping[str, str]) -> None:
        self._command, self._secrets = command, secrets
        self._process: subprocess.Popen[str] | None = None

    def run(self, on_line: Callable[[str], None]) -> tuple[int, str]:
        """Pass on each line of the log. Returns the exit code and the standard output."""
        with tempfile.TemporaryFile("w+") as output:
            self._process = process = subprocess.Popen(
                self._command,
                env={**os.environ, **self._secrets},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                start_new_session=True,
            )
            with process:
                try:
                    for line in process.stderr or ():
                        on_line(line.rstrip())
                    process.wait()
                finally:
                    self.stop()
            output.seek(0)
            return process.returncode, output.read().strip()

    def stop(self) -> None:
        """TERM, and then KILL, to the whole process group."""
        if self._process is None:
            return
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(GRACE_SECONDS)
            os.killpg(self._process.pid, signal.SIGKILL)
