"""Photos on the web, fetched only when they are new or may have changed."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from recsys.ingest.downloads import CONNECTIONS, Downloader, NotFetched, Validators


class Fetched(NamedTuple):
    """`content` is None if the photo with this hash has been seen before."""

    sha256: bytes
    content: bytes | None


class _Seen(NamedTuple):
    sha256: bytes
    period: int
    etag: str
    last_modified: str


class WebPhotos:
    """Each address is asked about once in a `period`. Only hashes are kept, of the photo and of its address."""

    def __init__(self, path: Path, downloader: Downloader, period: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._downloader, self._period = downloader, period
        self._db = sqlite3.connect(path, timeout=600)
        columns = "address BLOB PRIMARY KEY, sha256 BLOB, period INTEGER, etag TEXT, last_modified TEXT"
        self._db.execute(f"CREATE TABLE IF NOT EXISTS seen ({columns})")

    def fetch(
        self, urls: Mapping[int, str], is_known: Callable[[bytes], bool]
    ) -> Iterator[tuple[int, Fetched | NotFetched]]:
        """`is_known` says whether a hash is enough. During an outage, a photo stays as it was last seen."""
        keys = {position: hashlib.sha256(url.encode()).digest() for position, url in urls.items()}
        rows = {
            at: self._db.execute("SELECT * FROM seen WHERE address = ?", [key]).fetchone() for at, key in keys.items()
        }
        seen = {position: _Seen(*row[1:]) for position, row in rows.items() if row and is_known(row[1])}

        def check(position: int) -> tuple[_Seen, bytes | None] | NotFetched:
            before = seen.get(position)
            if before and before.period >= self._period:
                return before, None
            try:
                content, given = self._downloader.fetch(urls[position], Validators(*(before or ())[2:]))
            except NotFetched as problem:
                return (before, None) if before and problem.may_pass else problem
            sha256 = before.sha256 if before and content is None else hashlib.sha256(content or b"").digest()
            return _Seen(sha256, self._period, *given), content

        with ThreadPoolExecutor(CONNECTIONS) as threads:
            results = dict(zip(urls, threads.map(check, urls), strict=True))
        with self._db:
            changed = ((keys[at], *r[0]) for at, r in results.items() if isinstance(r, tuple) and r[0] != seen.get(at))
            self._db.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", changed)
        for position, result in results.items():
            yield position, Fetched(result[0].sha256, result[1]) if isinstance(result, tuple) else result

    def close(self) -> None:
        self._downloader.close()
        self._db.close()
