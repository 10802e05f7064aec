"""A busy process's own copy of availability, which spares the store one read for each request."""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from recsys.errors import Failure
from recsys.serving.records import State
from recsys.serving.store import Store

# A copy is made after this many reads without one, so that a short script makes none.
READS_BEFORE_COPYING = 200
# A writer that was killed has not changed the revision for its last rows.
_OLDEST_SECONDS = 600


class _Copy(NamedTuple):
    revision: str
    at: float
    states: dict[str, State]


class StockCopy:
    """While the copy is out of date the store is asked, so nobody waits for a new one."""

    def __init__(self, store: Store, refresh_seconds: float) -> None:
        self._store, self._refresh_seconds = store, refresh_seconds
        self._copy: _Copy | None = None
        self._checked_at, self._reads = 0.0, 0
        self._copying = threading.Lock()

    def states(self, item_ids: Sequence[str]) -> Mapping[str, State]:
        """It may hold other products too."""
        copy, now = self._copy, time.monotonic()
        if copy and now - self._checked_at >= self._refresh_seconds:
            if copy.revision != self._store.stock_revision() or now - copy.at > _OLDEST_SECONDS:
                self._copy = copy = None
            self._checked_at = now
        if copy:
            return copy.states
        self._reads += 1
        if self._reads >= READS_BEFORE_COPYING and self._copying.acquire(blocking=False):
            threading.Thread(target=self._make_copy, daemon=True).start()
        return self._store.states(item_ids)

    def _make_copy(self) -> None:
        try:
            with suppress(Failure):  # requests meet the same failure, and report it
                copy = _Copy(self._store.stock_revision(), time.monotonic(), self._store.states())
                self._checked_at, self._copy = copy.at, copy
        finally:
            self._reads = 0
            self._copying.release()
