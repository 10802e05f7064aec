"""Channel means by photo content, so that no photo is computed twice, whatever its name."""

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

STORED_TYPE = np.float16


class PhotoCache:
    """One file for each network. Several runs may share it."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(path, timeout=600)
        self._db.execute("CREATE TABLE IF NOT EXISTS means (sha256 BLOB PRIMARY KEY, channels BLOB NOT NULL)")

    def find(self, hashes: Iterable[bytes]) -> dict[bytes, np.ndarray]:
        rows = (self._db.execute("SELECT * FROM means WHERE sha256 = ?", [sha256]).fetchone() for sha256 in hashes)
        return {sha256: np.frombuffer(channels, STORED_TYPE) for sha256, channels in filter(None, rows)}

    def add(self, means: Mapping[bytes, np.ndarray]) -> None:
        with self._db:
            rows = ((sha256, channels.astype(STORED_TYPE).tobytes()) for sha256, channels in means.items())
            self._db.executemany("INSERT OR IGNORE INTO means VALUES (?, ?)", rows)

    def close(self) -> None:
        self._db.close()
