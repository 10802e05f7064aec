"""The store in one SQLite file."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import json

from recsys.errors import BadInput
from recsys.serving.records import (
    Claim,
    Listing,
    Pointer,
    State,
    Stock,
    Version,
    claim_from_json,
    listing_from_json,
    stock_from_json,
    to_json,
    version_from_json,
)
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
CREATE TABLE IF NOT EXISTS claims (
    shop TEXT, pipeline TEXT, id TEXT, body TEXT NOT NULL,
    PRIMARY KEY (shop, pipeline, id)
);
CREATE TABLE IF NOT EXISTS availability (
    shop TEXT, item_id TEXT, available INTEGER NOT NULL, price REAL, body TEXT NOT NULL,
    PRIMARY KEY (shop, item_id)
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
        row = (self._shop, version.pipeline, version.id, to_json(version))
        self._change("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?)", *row)

    def versions(self, pipeline: str) -> list[Version]:
        rows = self._db.execute(
            "SELECT body FROM versions WHERE shop = ? AND pipeline = ? ORDER BY version", (self._shop, pipeline)
        )
        return [version_from_json(body) for [body] in rows]

    def remove_version(self, pipeline: str, version_id: str) -> None:
        key, of_version = (self._shop, pipeline, version_id), "WHERE shop = ? AND pipeline = ? AND version = ?"
        self._change(f"DELETE FROM versions {of_version}", *key)
        some_rows = f"SELECT rowid FROM listings {of_version} LIMIT {_ROWS_PER_TRANSACTION}"
        while self._change(f"DELETE FROM listings WHERE rowid IN ({some_rows})", *key):
            pass

    def add_claim(self, pipeline: str, claim: Claim) -> None:
        self._change(
            "INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?)", self._shop, pipeline, claim.id, to_json(claim)
        )

    def claims(self, pipeline: str) -> list[Claim]:
        rows = self._db.execute("SELECT body FROM claims WHERE shop = ? AND pipeline = ?", (self._shop, pipeline))
        return [claim_from_json(body) for [body] in rows]

    def remove_claim(self, pipeline: str, claim: Claim) -> None:
        self._change("DELETE FROM claims WHERE shop = ? AND pipeline = ? AND id = ?", self._shop, pipeline, claim.id)

    def write_stocks(self, stocks: Iterable[Stock]) -> None:
        with self._db:
            rows = ((self._shop, stock.item_id, *stock.state, to_json(stock)) for stock in stocks)
            self._db.executemany("INSERT OR REPLACE INTO availability VALUES (?, ?, ?, ?, ?)", rows)

    def stocks(self) -> dict[str, Stock]:
        rows = self._db.execute("SELECT item_id, body FROM availability WHERE shop = ?", [self._shop])
        return {item_id: stock_from_json(body) for item_id, body in rows}

    def states(self, item_ids: Sequence[str] | None = None) -> dict[str, State]:
        query, values = "SELECT item_id, available, price FROM availability WHERE shop = ?", [self._shop]
        if item_ids is not None:
            query += " AND item_id IN (SELECT value FROM json_each(?))"
            values.append(json.encode(item_ids).decode())
        return {item_id: State(bool(available), price) for item_id, available, price in self._db.execute(query, values)}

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

    def _change(self, statement: str, *values: str) -> int:
        with self._db:
            return self._db.execute(statement, values).rowcount
