"""The store in one SQLite file."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec import json

from recsys.errors import BadInput
from recsys.serving.records import Listing, Pointer, Version, listing_from_json, to_json, version_from_json
from recsys.serving.store import FORMAT, MAIN_ARM

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS listings (
    shop TEXT, pipeline TEXT, version TEXT, item_id TEXT, body TEXT NOT NULL,
    PRIMARY KEY (shop, pipeline, version, item_id)
);
CREATE TABLE IF NOT EXISTS versions (
    shop TEXT, pipeline TEXT, version TEXT, body TEXT NOT NULL,
    PRIMARY KEY (shop, pipeline, version)
);
CREATE TABLE IF NOT EXISTS pointers (
    shop TEXT, pipeline TEXT, arm TEXT, body TEXT NOT NULL,
    PRIMARY KEY (shop, pipeline, arm)
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# Short transactions let a rollback or another pipeline's load in between.
_ROWS_PER_TRANSACTION = 2000


class SqliteStore:
    def __init__(self, path: Path, shop: str) -> None:
        self._shop = shop
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, timeout=60)
            [stored_format] = self._db.execute("PRAGMA user_version").fetchone()
        except (OSError, sqlite3.DatabaseError) as error:
            raise BadInput(f"{path}: cannot open the store ({error}). Check store.path.") from None
        if stored_format > FORMAT:
            raise BadInput(f"{path}: the store has format {stored_format}, and this release knows {FORMAT}. Upgrade.")
        if stored_format == 0:
            self._db.executescript(_SCHEMA)

    def write_listings(self, pipeline: str, version_id: str, listings: Iterable[Listing]) -> None:
        rows = ((self._shop, pipeline, version_id, listing.item_id, to_json(listing)) for listing in listings)
        while batch := list(islice(rows, _ROWS_PER_TRANSACTION)):
            with self._db:
                self._db.executemany("INSERT OR REPLACE INTO listings VALUES (?, ?, ?, ?, ?)", batch)

    def listing(self, pipeline: str, version_id: str, item_id: str) -> Listing | None:
        row = self._db.execute(
            "SELECT body FROM listings WHERE shop = ? AND pipeline = ? AND version = ? AND item_id = ?",
            (self._shop, pipeline, version_id, item_id),
        ).fetchone()
        return listing_from_json(row[0]) if row else None

    def listings(self, pipeline: str, version_id: str) -> Iterator[Listing]:
        rows = self._db.execute(
            "SELECT body FROM listings WHERE shop = ? AND pipeline = ? AND version = ? ORDER BY item_id",
            (self._shop, pipeline, version_id),
        )
        return (listing_from_json(body) for [body] in rows)

    def add_version(self, version: Version) -> None:
        with self._db:
            self._db.execute(
                "INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?)",
                (self._shop, version.pipeline, version.id, to_json(version)),
            )

    def versions(self, pipeline: str) -> list[Version]:
        rows = self._db.execute(
            "SELECT body FROM versions WHERE shop = ? AND pipeline = ? ORDER BY version", (self._shop, pipeline)
        )
        return [version_from_json(body) for [body] in rows]

    def pointer(self, pipeline: str, arm: str = MAIN_ARM) -> Pointer | None:
        row = self._db.execute(
            "SELECT body FROM pointers WHERE shop = ? AND pipeline = ? AND arm = ?", (self._shop, pipeline, arm)
        ).fetchone()
        return json.decode(row[0], type=Pointer) if row else None

    def swap_pointer(self, pipeline: str, expected: Pointer | None, new: Pointer, arm: str = MAIN_ARM) -> bool:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if self.pointer(pipeline, arm) != expected:
                return False
            self._db.execute(
                "INSERT OR REPLACE INTO pointers VALUES (?, ?, ?, ?)", (self._shop, pipeline, arm, to_json(new))
            )
        return True

    def close(self) -> None:
        self._db.close()
