"""Small hand-made bundles and rooms."""

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.assortments.bundle import Bundle
from recsys.assortments.category_layouts import categories_bought_together
from recsys.assortments.compatibility import Compatibility
from recsys.assortments.distance import Distance
from recsys.assortments.styles import Styles
from recsys.assortments.verticals import assign_kinds
from recsys.config.rooms import Room
from recsys.ingest.catalog_table import variant_groups
from recsys.money import NO_PRICE, UNITS, total
from recsys.serving.records import Assortment, Offer, Spare, Stock

LIVING = {"living": Room.model_validate({"preset": "living_room"})}


def dense_scorer(vectors):
    return Compatibility(
        vectors.astype(np.float32), sparse.csr_array((len(vectors), 0), dtype=np.float32), {"alike": 0}, {}
    )


def bundle(products, recipe, rooms=LIVING, categories=None, baskets=(), unavailable=(), wordless=(), variants=()):
    """`products` gives each title a position on one axis of style, and a price. `variants` lists groups of titles."""
    ids = list(products)
    table = pd.DataFrame({"id": ids, "title": ids, "category": categories or "", "crowding": 0.0})
    table["price"] = [NO_PRICE if price is None else round(price * UNITS) for _, price in products.values()]
    table["variant_ids"] = [[f"{title}, small"] for title in ids]
    table[["can_be_shown", "hidden", "photo"]] = True, False, ""
    table["is_candidate"] = ~table.id.isin(unavailable)
    table["group"] = variant_groups(table.id.map({i: group[0] for group in variants for i in group}).fillna(""))
    kinds = pd.DataFrame({name: assign_kinds(room, ids, table.category) for name, room in rooms.items()}, table.index)
    bought = sparse.csr_array(np.array([np.isin(ids, basket) for basket in baskets], float).reshape(-1, len(ids)))
    points = np.array([[position] for position, _ in products.values()], np.float32)
    if recipe == "paper":
        scorer = Distance(points, ~table.id.isin(wordless).to_numpy())
    else:  # twins score 3, and pieces 21 apart score 0
        scorer = dense_scorer(3**0.5 * np.hstack([np.cos(points * 0.075), np.sin(points * 0.075)]))
    nothing = np.empty((len(ids), 0), np.float32)
    bought_with = categories_bought_together(table.category, bought)
    return Bundle(table, scorer, rooms, kinds, bought_with, nothing, Styles([], nothing), set_size=3, spares=2)


def stock(item_id, in_stock=True, price=None, is_withheld=False):
    return Stock(item_id, [Offer((), True, price)], [Offer((), in_stock, price)], is_withheld)


def stored_room(prices, spares=None, budget=None):
    """The first piece is the seed. `spares` gives a piece the prices of its spares."""
    items, amounts = list(prices), list(prices.values())
    own = [[Spare(*spare) for spare in (spares or {}).get(item, {}).items()] for item in items]
    return Assortment(
        items[:1], items, total(amounts), budget, [None] * len(items), amounts, own, None, None, 0.5, "why"
    )
