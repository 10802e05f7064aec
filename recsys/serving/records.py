"""What the store holds."""

from datetime import date, datetime
from typing import Any, NamedTuple

from msgspec import Struct, json

PINNED = "chosen by the shop"


class Alternative(Struct, frozen=True, gc=False, omit_defaults=True):
    """`brand` is stored only where a list may hold just so many of one."""

    other_id: str
    score: float
    reason: str
    brand: str = ""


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
    """What one product's page shows. Every catalogue product has one, even with nothing to recommend.

    A variant's has only `variant_of`, the id of its product.
    """

    item_id: str
    title: str
    price: float | None
    alternatives: list[Alternative] = []
    assortments: list[Assortment] = []
    variant_of: str | None = None


class Offer(Struct, frozen=True, gc=False, array_like=True):
    """One variant of a product, with the ids that name it alone."""

    ids: tuple[str, ...]
    in_stock: bool
    price: float | None


class State(NamedTuple):
    """What a page needs to know of a product now."""

    available: bool
    price: float | None


class Stock(Struct, frozen=True):
    """A product's variants as the last catalogue `listed` them, and as they are `current`ly.

    One that is hidden, blocked or no longer listed `is_withheld`, whatever its stock.
    """

    item_id: str
    listed: list[Offer]
    current: list[Offer]
    is_withheld: bool

    @property
    def is_available(self) -> bool:
        return not self.is_withheld and any(offer.in_stock for offer in self.current)

    @property
    def state(self) -> State:
        """It costs what its cheapest variant in stock costs."""
        in_stock = [offer for offer in self.current if offer.in_stock]
        prices = (offer.price for offer in in_stock or self.current if offer.price is not None)
        return State(self.is_available, min(prices, default=None))


class Origin(Struct, frozen=True):
    """How a version was made. Its `bundle` artefact scores as its listings were, and `evaluation` has its metrics.

    `rules` is a hash of the merchandiser's. A page shows `keep` alternatives at most, and `max_per_brand` of one
    brand; the rest stand by. `currencies` are the ways in which the catalogue writes its own.
    """

    recipe: str
    model: str
    bundle: str
    evaluation: str
    variant: str | None = None
    rules: str = ""
    keep: int | None = None
    max_per_brand: int | None = None
    currencies: tuple[str, ...] = ()

    @property
    def currency(self) -> str | None:
        """A sign rather than a code."""
        return min(self.currencies, key=len, default=None)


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
    """The live version, the ones that were live before it (latest last), and whether a rollback holds it.

    `share` is that of the visitors who get this arm. The main arm has none of its own, and gets the rest.
    """

    live: str
    earlier: tuple[str, ...] = ()
    held: bool = False
    share: float = 0.0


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
stock_from_json = json.Decoder(Stock).decode
claim_from_json = json.Decoder(Claim).decode
version_from_json = json.Decoder(Version).decode
