"""Spreads work that holds Python's lock over the machine's cores."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
_work: list[Callable[[int], Any]] = []


def _start_worker(work: Callable[[int], Any]) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    _work.append(work)
    threadpool_limits(1)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _call(number: int) -> Any:
    return _work[0](number)


def in_parallel(work: Callable[[int], T], count: int) -> Iterator[T]:
    """`work(0)`, `work(1)` and so on, in order. Workers are forked, so they share this process's arrays.

    The first call is made here, so that what it loads and compiles is there for all.
    """
    yield from map(work, range(min(count, 1)))
    if count < 2:
        return
    workers, under_way = min(count - 1, os.cpu_count() or 1), deque[Future[T]]()
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (work,)) as pool:
        for number in range(1, count):
            under_way.append(pool.submit(_call, number))
            if len(under_way) > 2 * workers:
                yield under_way.popleft().result()
        yield from (call.result() for call in under_way)
