"""Keeps the chatter of the JVM, TensorFlow and NMSLIB out of a step's log, unless the step crashes."""

import faulthandler
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from recsys.errors import Failure

_CHARACTERS_SHOWN = 4000


@contextmanager
def quiet_frameworks(noise_file: Path) -> Iterator[TextIO]:
    """Point both standard streams at a file, for child processes too. Yields the real standard error."""
    console = os.fdopen(os.dup(2), "w", errors="backslashreplace")
    results = os.dup(1)
    faulthandler.enable(console)

    def redirect(output: int, errors: int) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        os.dup2(output, 1)
        os.dup2(errors, 2)

    with noise_file.open("ab") as noise:
        redirect(noise.fileno(), noise.fileno())
        try:
            yield console
        except Exception as error:
            if not isinstance(error, Failure):
                print(noise_file.read_text(errors="replace")[-_CHARACTERS_SHOWN:], file=console, flush=True)
            raise
        finally:
            redirect(results, console.fileno())
            os.close(results)
