"""The clock, and the form of a result."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import TypeVar

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def apart(work: Callable[..., T], *arguments: object) -> T:
    """In a process of its own, so that no framework's threads or memory outlast it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def run_module(name: str, scale: float) -> dict:
    return import_module(name).run(scale)


def compared(peer_seconds: float, seconds: float, as_good: bool, **more: object) -> dict:
    times = {"seconds": round(seconds, 2), "peer_seconds": round(peer_seconds, 2)}
    details = {name: round(float(value), 4) if isinstance(value, float) else value for name, value in more.items()}
    return {"ratio": round(peer_seconds / seconds, 2), "as_good": bool(as_good), **times, **details}
