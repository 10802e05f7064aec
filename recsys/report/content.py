"""What a run's report says, before it is laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from recsys.serving.records import Version

NOT_MEASURED = "not measured"


def label(name: str) -> str:
    """A key, or a category's last level, as words."""
    return name.rpartition(" > ")[2].replace("_", " ")


class Card(NamedTuple):
    """One product. `photo` is a path or an address."""

    id: str
    title: str
    price: float | None
    photo: str
    note: str = ""
    is_marked: bool = False


class Shelf(NamedTuple):
    caption: str
    cards: list[Card]


class Change(NamedTuple):
    """`share` of what the anchor's page shows first is different. Marked cards are on one side only."""

    anchor: Card
    share: float
    before: list[Card]
    after: list[Card]


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Bars(NamedTuple):
    """`spec` formats a value. The bar named `own` stands out."""

    title: str
    note: str
    values: Mapping[str, float]
    spec: str
    own: str = ""


class Series(NamedTuple):
    """Values in order, labelled at both ends, as a line or as columns."""

    title: str
    values: Sequence[float]
    first: str
    last: str
    shape: Literal["line", "columns"] = "line"


class Metrics(NamedTuple):
    bars: list[Bars]
    tables: list[Table]
    note: str


class Verdict(NamedTuple):
    """`live` is the version that this one was set against, and `churn` the share of its pages' content that changes."""

    state: Literal["good", "held", "bad"]
    sentence: str
    objections: list[str]
    live: Version | None
    churn: float | None


@dataclass(frozen=True)
class Report:
    """`inputs` has each step's account of the data."""

    shop: str
    arm: str
    version: Version
    verdict: Verdict
    metrics: Metrics
    changes: list[Change]
    samples: list[Shelf]
    styles: dict[str, list[Shelf]]
    histograms: list[Series]
    training: list[Series | Bars]
    inputs: dict[str, str]
    gaps: list[str]
    events: Series

    @property
    def photos(self) -> list[str]:
        """In the order in which they matter."""
        shelves = [*self.samples, *(shelf for shelves in self.styles.values() for shelf in shelves)]
        changed = (card for change in self.changes for card in (change.anchor, *change.before, *change.after))
        return list(dict.fromkeys(card.photo for card in (*changed, *(c for shelf in shelves for c in shelf.cards))))
