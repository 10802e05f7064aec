"""Child processes that never outlive the one that started them, even if that is killed outright."""

import multiprocessing
import os
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

GRACE_SECONDS = 20
# The command takes the shell's place. A watcher stays behind, and kills their group once the parent's pipe closes.
_WATCHED = 'exec 3<&0; (trap "" TERM; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


@contextmanager
def tied(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    """On leaving, a process that still runs gets TERM, so that it can clear up. Then all that it started get KILL."""
    watched = ["/bin/sh", "-c", _WATCHED, "sh", *command]
    with subprocess.Popen(watched, stdin=subprocess.PIPE, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            stop(process)


def stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_SECONDS)
    if process.stdin:
        process.stdin.close()


def end_with_parent() -> None:
    """For a process that `multiprocessing` has started."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
