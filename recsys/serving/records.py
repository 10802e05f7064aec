"""What the store holds."""

from datetime import date, datetime
from typing import Any

from msgspec import Struct, json


class Alternative(Struct, frozen=True, gc=False):
    other_id: str
    score: float
    reason: str


class Spare(Struct, frozen=True, gc=False):
    item_id: str
    price: float | None


class Assortment(Struct, frozen=True):
    """A set of products, seed included. `verticals`, `prices` and `spares` run parallel to `items`.

    It keeps its `budget` whichever spares stand in. A higher `score` fits better.
    """

    seed: list[str]
    items: list[str]
    price: float | None
    budget: float | None
    verticals: list[str | None]
    prices: list[float | None]
    spares: list[list[Spare]]
    room: str | None
    style: str | None
    score: float
    reason: str


class Listing(Struct, frozen=True, omit_defaults=True):
    """What one product's page shows. Every catalogue product has one, even with nothing to recommend."""

    item_id: str
    title: str
    price: float | None
    alternatives: list[Alternative] = []
    assortments: list[Assortment] = []


class Origin(Struct, frozen=True):
    """How a version was made. Its `bundle` artefact scores as its listings were, and `evaluation` has its report."""

    recipe: str
    model: str
    bundle: str
    evaluation: str
    variant: str | None = None


class Version(Struct, frozen=True):
    """One pipeline's complete listings for a date. `covered` of the `products` have something to show.

    `events` counts those in its history. `quality` is its main offline metric, if that could be measured.
    """

    pipeline: str
    id: str
    date: date
    origin: Origin
    products: int
    covered: int
    events: int
    quality: float | None
    metrics: dict[str, Any]


class Pointer(Struct, frozen=True):
    """The live version, the ones that were live before it (latest last), and whether a rollback holds it."""

    live: str
    earlier: tuple[str, ...] = ()
    held: bool = False


class Claim(Struct, frozen=True):
    """A note that a version was loaded or rolled back to, or that retention began to remove it."""

    version: str
    id: str
    at: datetime
    to_remove: bool


def to_json(record: Struct) -> str:
    """The `body` that every store keeps."""
    return json.encode(record).decode()


listing_from_json = json.Decoder(Listing).decode
claim_from_json = json.Decoder(Claim).decode
version_from_json = json.Decoder(Version).decode
