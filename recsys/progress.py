"""What the user sees of a step: a bar in a terminal, and a few plain lines in a task log."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self, TextIO, TypeVar

from tqdm import tqdm

T = TypeVar("T")

FIRST_LINE_SECONDS = 15.0
LONGEST_SILENCE_SECONDS = 600.0


@dataclass
class _Console:
    prefix: str = ""
    stream: TextIO | None = None


_console = _Console()


@contextmanager
def logging_as(prefix: str, stream: TextIO | None = None) -> Iterator[None]:
    """Start every line with `prefix`, and write to `stream` in place of standard error."""
    _console.prefix, _console.stream = prefix, stream
    try:
        yield
    finally:
        _console.prefix, _console.stream = "", None


def _stream() -> TextIO:
    return _console.stream or sys.stderr


def log(message: str) -> None:
    tqdm.write(_console.prefix + message, file=_stream())
    _stream().flush()


class Progress:
    """Work done out of a total. In a log the pauses between lines double, so a long step stays a few lines."""

    def __init__(self, what: str, total: int) -> None:
        self._what, self._total, self._done = what, total, 0
        self._pause = FIRST_LINE_SECONDS
        self._next_line = time.monotonic() + self._pause
        self._bar = tqdm(
            desc=_console.prefix + what,
            total=total,
            file=_stream(),
            disable=not _stream().isatty(),
            leave=False,
            delay=0.5,
            dynamic_ncols=True,
            bar_format="{desc} {bar} {n_fmt}/{total_fmt} [{elapsed}<{remaining}]",
        )

    def advance(self, by: int = 1) -> None:
        self.reach(self._done + by, self._total)

    def reach(self, done: int, total: int) -> None:
        self._bar.total = total
        self._bar.update(done - self._done)
        self._done, self._total = done, total
        if self._bar.disable and time.monotonic() >= self._next_line:
            log(f"{self._what}: {done:,} of {total:,}")
            self._pause = min(2 * self._pause, LONGEST_SILENCE_SECONDS)
            self._next_line = time.monotonic() + self._pause

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()


def track(what: str, items: Sequence[T]) -> Iterator[T]:
    with Progress(what, len(items)) as progress:
        for item in items:
            yield item
            progress.advance()


def blocks(what: str, total: int, size: int) -> Iterator[slice]:
    """Slices of at most `size` rows that cover `total`, with progress counted in rows."""
    with Progress(what, total) as progress:
        for start in range(0, total, size):
            stop = min(start + size, total)
            yield slice(start, stop)
            progress.reach(stop, total)
