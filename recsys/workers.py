"""Spreads work over the machine's cores."""

import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from recsys.processes import end_with_parent
from recsys.progress import Progress

T = TypeVar("T")
CORES = os.cpu_count() or 1
_work: list[Callable[[int], Any]] = []


def _start_worker(work: Callable[[int], Any]) -> None:
    _work.append(work)
    threadpool_limits(1)
    end_with_parent()


def _call(number: int) -> Any:
    return _work[0](number)


def _in_order(pool: Executor, work: Callable[[int], T], numbers: Iterable[int]) -> Iterator[T]:
    """Unlike `map`, it runs only a little ahead, so that results do not pile up."""
    under_way = deque[Future[T]]()
    with pool:
        for number in numbers:
            under_way.append(pool.submit(work, number))
            if len(under_way) > 2 * CORES:
                yield under_way.popleft().result()
        yield from (call.result() for call in under_way)


def in_processes(work: Callable[[int], T], count: int) -> Iterator[T]:
    """`work(0)`, `work(1)` and so on, in order. Workers are forked, so they share this process's arrays.

    The first call is made here, so that what it loads and compiles is there for all.
    """
    yield from map(work, range(min(count, 1)))
    if count > 1:
        pool = ProcessPoolExecutor(min(count - 1, CORES), multiprocessing.get_context("fork"), _start_worker, (work,))
        yield from _in_order(pool, _call, range(1, count))


def in_threads(work: Callable[[int], T], count: int) -> Iterator[T]:
    """The same, for work that lets go of Python's lock."""
    return _in_order(ThreadPoolExecutor(CORES), work, range(count))


def by_blocks(
    what: str, total: int, size: int, work: Callable[[slice], T], spread: Callable[..., Iterator[T]] = in_processes
) -> Iterator[T]:
    """`work` for each slice of `size` rows, in order, with progress counted in rows."""
    parts = [slice(start, min(start + size, total)) for start in range(0, total, size)]
    with Progress(what, total) as progress:
        for number, result in enumerate(spread(lambda number: work(parts[number]), len(parts))):
            yield result
            progress.reach(parts[number].stop, total)
