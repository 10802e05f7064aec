"""Follows the store's pointers, so that a publish or a rollback reaches a running site."""

import threading
import time
from contextlib import ExitStack
from functools import cached_property
from typing import NamedTuple

from recsys.client.stock_copy import StockCopy
from recsys.config.settings import Config
from recsys.errors import Failure, StoreDown
from recsys.serving import arms
from recsys.serving.connect import open_store
from recsys.serving.reader import VersionReader, live_pointer, stored_version
from recsys.serving.records import Pointer
from recsys.serving.store import Store


class _Seen(NamedTuple):
    at: float
    pointers: dict[str, Pointer]
    readers: dict[str, VersionReader]


class LiveVersions(ExitStack):
    """It connects at first use, so a site can start while the store is down."""

    def __init__(self, config: Config, refresh_seconds: float, timeout: float) -> None:
        super().__init__()
        self._config, self._refresh_seconds, self._timeout = config, refresh_seconds, timeout
        self._connecting = threading.Lock()
        self._store: Store | None = None
        self._failure, self._retry_at = "", 0.0
        self._seen: dict[str, _Seen] = {}

    @property
    def store(self) -> Store:
        return self._store or self._connect()

    def _connect(self) -> Store:
        """Callers that waited for a failed attempt share its outcome, and do not each wait for their own."""
        with self._connecting:
            if not self._config.store.cassandra.hosts and not self._config.store.path.exists():
                raise StoreDown(
                    f"{self._config.store.path}: no such file. Fix store.path, or publish with `recsys run`."
                )
            if self._store is None and time.monotonic() >= self._retry_at:
                try:
                    self._store = self.enter_context(open_store(self._config, self._timeout))
                except Failure as failure:
                    self._failure, self._retry_at = str(failure), time.monotonic() + self._refresh_seconds
            if self._store is None:
                raise StoreDown(self._failure)
            return self._store

    @cached_property
    def _stock(self) -> StockCopy:
        return StockCopy(self.store, self._refresh_seconds)

    def _look(self, pipeline: str) -> _Seen:
        seen, now = self._seen.get(pipeline), time.monotonic()
        if seen and now - seen.at < self._refresh_seconds:
            return seen
        pointers, known = self.store.pointers(pipeline), seen.readers if seen else {}
        readers = {
            arm: known[arm]
            if arm in known and known[arm].version.id == pointer.live
            else VersionReader(self.store, stored_version(self.store, pipeline, pointer.live), self._stock.states)
            for arm, pointer in pointers.items()
        }
        self._seen[pipeline] = seen = _Seen(now, pointers, readers)
        return seen

    def readers(self, pipeline: str) -> dict[str, VersionReader]:
        """By arm."""
        return self._look(pipeline).readers

    def choose(self, pipeline: str, visitor: str | None, arm: str | None) -> tuple[str, VersionReader]:
        seen = self._look(pipeline)
        arm = arm or arms.assign(
            visitor, pipeline, {name: own.share for name, own in seen.pointers.items() if own.share}
        )
        live_pointer(seen.pointers, pipeline, arm)
        return arm, seen.readers[arm]
