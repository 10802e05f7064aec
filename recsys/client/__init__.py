"""What a shop's site calls. Reading stored lists needs none of the package's extras."""

from recsys.client.answers import Alternatives, Assortments, Composed, Product
from recsys.client.client import Client
from recsys.errors import BadInput, Failure, NotLive, StoreDown, UnknownItem
from recsys.serving.records import Alternative, Assortment, Spare

__all__ = [
    "Alternative",
    "Alternatives",
    "Assortment",
    "Assortments",
    "BadInput",
    "Client",
    "Composed",
    "Failure",
    "NotLive",
    "Product",
    "Spare",
    "StoreDown",
    "UnknownItem",
]
