"""Vectors by the content that they were computed from, so that no photo or text meets a network twice."""

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

# Half precision would change a visual word in 150: some channels vary little around a large mean.
STORED_TYPE = np.float32


class VectorCache:
    """One file for each network. Several runs may share it."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(path, timeout=600)
        self._db.execute("CREATE TABLE IF NOT EXISTS vectors (sha256 BLOB PRIMARY KEY, vector BLOB NOT NULL)")

    def find(self, hashes: Iterable[bytes]) -> dict[bytes, np.ndarray]:
        rows = (self._db.execute("SELECT * FROM vectors WHERE sha256 = ?", [sha256]).fetchone() for sha256 in hashes)
        return {sha256: np.frombuffer(vector, STORED_TYPE) for sha256, vector in filter(None, rows)}

    def add(self, vectors: Mapping[bytes, np.ndarray]) -> None:
        with self._db:
            rows = ((sha256, vector.astype(STORED_TYPE).tobytes()) for sha256, vector in vectors.items())
            self._db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def close(self) -> None:
        self._db.close()
