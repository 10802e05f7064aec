"""The pieces that stored sets are built around (Iqbal et al., section 3.4)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from recsys.assortments.composer import Composer
from recsys.assortments.room_layouts import RoomLayouts

# Why a seed was chosen.
CLICKED, BOUGHT = "often clicked together", "bought together"
COMPATIBLE, SINGLE = "close in style", "a product of the shop"
PARTNER_COLUMNS = ["room", "reason", "product", "sessions", "first", "second"]


class Seed(NamedTuple):
    """`owners` are the products for which this is the best seed."""

    room: str | None
    products: tuple[int, ...]
    reason: str
    owners: list[int]


def generate_seeds(composer: Composer, partners: pd.DataFrame, purchases: np.ndarray, limit: int) -> list[Seed]:
    """Up to `limit` seeds for each room, best evidence first. With no room, each product is a seed by itself."""
    if not composer.rooms:
        return _singles(None, np.flatnonzero(composer.bundle.products.is_candidate), purchases, limit)
    seeds = []
    for name, layouts in composer.rooms.items():
        if len(layouts.room.seed) == 1:
            seeds += _singles(name, layouts.pool(layouts.room.seed[0]).products, purchases, limit)
            continue
        pairs: dict[tuple[int, int], Seed] = {}
        for product, pair, reason in _best_pairs(layouts, partners[partners.room == name], purchases):
            if pair not in pairs and len(pairs) == limit:
                break
            pairs.setdefault(pair, Seed(name, pair, reason, [])).owners.append(product)
        seeds += pairs.values()
    return seeds


def _best_sellers_first(products: np.ndarray, purchases: np.ndarray) -> list[int]:
    return products[np.argsort(-purchases[products], kind="stable")].tolist()


def _singles(room: str | None, products: np.ndarray, purchases: np.ndarray, limit: int) -> list[Seed]:
    return [Seed(room, (product,), SINGLE, [product]) for product in _best_sellers_first(products, purchases)[:limit]]


def _best_pairs(
    layouts: RoomLayouts, partners: pd.DataFrame, purchases: np.ndarray
) -> Iterator[tuple[int, tuple[int, int], str]]:
    """Each product of the two seed verticals with its partner: by clicks, else by purchases, else by distance."""
    firsts, seconds = (layouts.pool(vertical) for vertical in layouts.room.seed)
    if not (len(firsts) and len(seconds)):
        return
    offered = partners[partners["first"].isin(firsts.products) & partners.second.isin(seconds.products)]
    evidenced = (
        offered.assign(is_weaker=offered.reason != CLICKED)
        .sort_values(["is_weaker", "sessions", "product"], ascending=[True, False, True])
        .drop_duplicates("product")
    )
    for row in evidenced.itertuples():
        yield row.product, (row.first, row.second), row.reason
    others = np.setdiff1d(np.concatenate([firsts.products, seconds.products]), evidenced["product"])
    for product in _best_sellers_first(others, purchases):
        if layouts.vertical(product) == layouts.room.seed[0]:
            yield product, (product, seconds.nearest([product], 1)[0]), COMPATIBLE
        else:
            yield product, (firsts.nearest([product], 1)[0], product), COMPATIBLE
