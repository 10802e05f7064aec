"""Rows and photos that could not be used, and the point at which there are too many."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recsys.errors import BadInput

FILE = "set_aside.csv"
# A tiny file passes any share with a single slip.
ALWAYS_TOLERATED = 5
# Rows that are sound but of no use. No number of them is too many.
IGNORED, CANCELLED = LEFT_OUT = ("of other kinds of event", "returns or cancellations")


class SetAside(NamedTuple):
    where: str
    reason: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}" + (f" ({self.value[:60]!r})" if self.value else "")


def describe(reasons: Mapping[str, int]) -> str:
    return "; ".join(f"{count:,} {reason}" for reason, count in sorted(reasons.items(), key=lambda pair: -pair[1]))


def refuse_too_many(
    name: str, noun: str, total: int, reasons: Mapping[str, int], examples: Sequence[object], max_share: float
) -> None:
    count = sum(reasons.values())
    tolerated = max(max_share * total, min(ALWAYS_TOLERATED, total / 2)) if max_share else 0
    if count > tolerated:
        raise BadInput(
            f"{name}: {count:,} of {total:,} {noun} cannot be used: {describe(reasons)}. "
            f"Repair them, or raise limits.max_set_aside (now {max_share:g}). For example:\n"
            + "\n".join(f"  {example}" for example in examples[:3])
        )
