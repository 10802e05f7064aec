"""The pieces that stored sets are built around."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from recsys.assortments.composer import Composer
from recsys.assortments.distance import CLOSE, Distance
from recsys.assortments.gatherings import CLICKED
from recsys.assortments.room_layouts import RoomLayouts
from recsys.assortments.verticals import NO_KIND


class Seed(NamedTuple):
    """`owners` are the products whose pages show its sets."""

    room: str | None
    products: list[int]
    reason: str | None
    owners: list[int]


def single_seeds(composer: Composer) -> list[Seed]:
    """Every product by itself, once for each room that has a place for it. With no room, once."""
    offered = composer.bundle.products.is_candidate.to_numpy()
    in_room = {name: kinds.to_numpy() != NO_KIND for name, kinds in composer.bundle.kinds.items()} or {None: offered}
    return [
        Seed(room, [product], None, [product])
        for room, has_place in in_room.items()
        for product in np.flatnonzero(has_place & offered).tolist()
    ]


def paper_seeds(
    composer: Composer, distance: Distance, partners: pd.DataFrame, purchases: np.ndarray, limit: int
) -> list[Seed]:
    """Pairs of the two seed verticals, best evidence first (Iqbal et al., section 3.4). Every other product is a
    seed by itself, best sellers first. Each room has up to `limit`.
    """
    singles = sorted(single_seeds(composer), key=lambda seed: -purchases[seed.products[0]])
    seeds = []
    for name, layouts in composer.rooms.items() or [(None, None)]:
        pairs: dict[tuple[int, int], Seed] = {}
        if layouts and len(layouts.room.seed) == 2:
            own = partners[partners.room == name]
            for product, pair, reason in _best_pairs(layouts, distance, composer.bundle.groups, own, purchases):
                if pair not in pairs and len(pairs) == limit:
                    break
                pairs.setdefault(pair, Seed(name, list(pair), reason, [])).owners.append(product)
        paired = {product for seed in pairs.values() for product in seed.owners}
        seeds += [*pairs.values(), *(s for s in singles if s.room == name and s.products[0] not in paired)][:limit]
    return seeds


def _best_pairs(
    layouts: RoomLayouts, distance: Distance, groups: np.ndarray, partners: pd.DataFrame, purchases: np.ndarray
) -> Iterator[tuple[int, tuple[int, int], str]]:
    """Each product of the two seed verticals with its partner: by clicks, else by purchases, else by distance."""
    firsts, seconds = (layouts.pool(vertical) for vertical in layouts.room.seed)
    offered = partners[partners["first"].isin(firsts.products) & partners.second.isin(seconds.products)]
    evidenced = (
        offered[groups[offered["first"].to_numpy(int)] != groups[offered.second.to_numpy(int)]]
        .assign(is_weaker=lambda pairs: pairs.reason != CLICKED)
        .sort_values(["is_weaker", "sessions", "product"], ascending=[True, False, True])
        .drop_duplicates("product")
    )
    for row in evidenced.itertuples():
        yield row.product, (row.first, row.second), row.reason
    others = np.setdiff1d(np.concatenate([firsts.products, seconds.products]), evidenced["product"])
    for product in others[np.argsort(-purchases[others], kind="stable")].tolist():
        is_first = firsts.holds(product)
        for partner in distance.nearest(seconds if is_first else firsts, [product]):
            if groups[partner] != groups[product]:
                yield product, (product, partner) if is_first else (partner, product), CLOSE
                break
