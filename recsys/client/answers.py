"""What the client returns, and the HTTP API sends. Log `arm` with each impression to read an A/B test."""

from msgspec import Struct

from recsys.serving.records import Alternative, Assortment


class Answer(Struct, frozen=True):
    arm: str
    version: str


class Alternatives(Answer, frozen=True):
    """Best first. `item_id` is the product's own, also where a variant's was asked for."""

    item_id: str
    alternatives: list[Alternative]


class Assortments(Answer, frozen=True):
    """Those with no budget first, best first, and then one for each budget tier."""

    item_id: str
    assortments: list[Assortment]


class Composed(Answer, frozen=True):
    """The given pieces are the assortment's seed."""

    assortment: Assortment


class Product(Struct, frozen=True):
    item_id: str
    title: str
    category: str
    price: float | None
    available: bool
    has_photo: bool


class Choices(Answer, frozen=True):
    """What a set can be asked for with. `rooms` gives each room its verticals."""

    rooms: dict[str, list[str]]
    styles: list[str]
    currency: str | None
