"""The contract that every store meets.

It asks only for what Cassandra does well: idempotent writes and reads by key, and compare-and-set on one row.
A store belongs to one shop, and threads may share it.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from recsys.config.experiments import MAIN_ARM
from recsys.serving.records import Claim, Listing, Pointer, State, Stock, Version

FORMAT = 1
PATIENT_SECONDS = 60.0
USERNAME_VARIABLE, PASSWORD_VARIABLE = "RECSYS_CASSANDRA_USERNAME", "RECSYS_CASSANDRA_PASSWORD"


class Store(Protocol):
    def write_listings(self, pipeline: str, version_id: str, listings: Iterable[tuple[str, str]]) -> None:
        """Write ids and bodies that no reader sees until a pointer names their version. Doing it again is harmless."""

    def listing(self, pipeline: str, version_id: str, item_id: str) -> Listing | None: ...

    def listings(self, pipeline: str, version_id: str) -> Iterator[str]:
        """The body of every row of a version, in no promised order."""

    def add_version(self, version: Version) -> None:
        """Record that a version's rows are complete and verified."""

    def versions(self, pipeline: str) -> list[Version]:
        """The recorded versions, by date and then id."""

    def remove_version(self, pipeline: str, version_id: str) -> None:
        """Its record first and then its rows, so that a recorded version is always whole."""

    def add_claim(self, pipeline: str, claim: Claim) -> None: ...

    def claims(self, pipeline: str) -> list[Claim]: ...

    def remove_claim(self, pipeline: str, claim: Claim) -> None: ...

    def write_stocks(self, stocks: Iterable[Stock]) -> None:
        """They belong to no version."""

    def stock_revision(self) -> str:
        """It changes whenever stocks have been written."""

    def stocks(self) -> dict[str, Stock]: ...

    def states(self, item_ids: Sequence[str] | None = None) -> dict[str, State]:
        """Of `item_ids`, or of all products. One that has none is as its version has it."""

    def pointer(self, pipeline: str, arm: str = MAIN_ARM) -> Pointer | None:
        return self.pointers(pipeline).get(arm)

    def pointers(self, pipeline: str) -> dict[str, Pointer]:
        """By arm."""

    def remove_pointer(self, pipeline: str, arm: str) -> None: ...

    def swap_pointer(self, pipeline: str, expected: Pointer | None, new: Pointer, arm: str = MAIN_ARM) -> bool:
        """Set the pointer only if it still equals `expected`, and say whether it did."""

    def close(self) -> None: ...
