"""In a large catalogue, each group of like seeds chooses from a part of it, so that a room's cost does not grow."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from recsys import cells
from recsys.assortments.bundle import Bundle
from recsys.assortments.compatibility import Compatibility
from recsys.assortments.styles import Styles
from recsys.assortments.verticals import has_place
from recsys.matrices import largest, top_products

# Up to this many products, each seed weighs the whole catalogue.
WHOLE_CATALOGUE = 200_000
SEEDS_PER_GROUP, PRODUCTS_BY_FIT = 500, 16_000
# A few seeds from all over the catalogue, such as a day's new ones, are alike only in smaller groups.
_LEAST_GROUPS, _LEAST_SEEDS = 100, 50
# Each kind of piece is represented at every price, and by its cheapest, so that budgets can be met as before.
_PRICE_BANDS, _LEAST_PER_BAND = 6, 24
# A seed's own matches by its words and partners. A word that more products hold is met among the others anyway.
_MATCHES, _HOLDERS = 96, 300


class Neighbourhoods:
    def __init__(self, bundle: Bundle, scorer: Compatibility) -> None:
        self._bundle, self._scorer = bundle, scorer
        products = bundle.products
        kind = bundle.kinds.groupby(list(bundle.kinds)).ngroup() if bundle.rooms else products.category
        offered = pd.DataFrame({"kind": kind, "price": products.price})[products.is_candidate & has_place(bundle.kinds)]
        rank = offered.price.where(offered.price >= 0).groupby(offered.kind).rank(method="first")
        band = (_PRICE_BANDS * (rank - 1) // rank.groupby(offered.kind).transform("count")).fillna(-1)
        self._bands = [rows.to_numpy() for rows in offered.groupby([offered.kind, band]).groups.values()]
        self._cheapest = offered.index[rank <= _LEAST_PER_BAND].to_numpy()
        self._share = PRODUCTS_BY_FIT / max(1, len(offered))
        is_offered = sparse.diags_array(products.index.isin(offered.index).astype(np.float32))
        self._holders = largest(sparse.csr_array((is_offered @ scorer.words).T), _HOLDERS)

    def groups(self, seeds: np.ndarray) -> list[np.ndarray]:
        """Positions among the `seeds`, which are products. Those of a group are close in the scorer's vectors."""
        vectors = np.hstack([self._scorer.vectors[seeds], np.full((len(seeds), 1), 1e-6, np.float32)])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        count = 1 + max(len(seeds) // SEEDS_PER_GROUP, min(_LEAST_GROUPS, len(seeds) // _LEAST_SEEDS))
        centres = cells.centres_of(vectors, count, np.random.default_rng(0))
        members = pd.Series(seeds).groupby(cells.exact(centres, vectors, 1)[0][:, 0]).indices.values()
        return [part for own in members for part in np.array_split(own, 1 + len(own) // (2 * SEEDS_PER_GROUP))]

    def around(self, seeds: Sequence[int]) -> np.ndarray:
        """The seeds, and the products that may be in their rooms, in ascending order."""
        scorer, own = self._scorer, np.asarray(seeds)
        fit = scorer.fits([seeds])[0] - self._bundle.products.crowding.to_numpy(np.float32)

        def best(band: np.ndarray) -> np.ndarray:
            count = min(len(band), max(_LEAST_PER_BAND, round(self._share * len(band))))
            return band[np.argpartition(-fit[band], count - 1)[:count]]

        matches = top_products(scorer.words[own], self._holders, _MATCHES, threaded=False).indices
        return np.unique(np.concatenate([own, matches, self._cheapest, *map(best, self._bands)]))

    def part(self, rows: np.ndarray) -> Bundle:
        bundle, words = self._bundle, self._scorer.words[rows]
        # Each part has few of the words, and its index of their holders is as long as there are words.
        used, columns = np.unique(words.indices, return_inverse=True)
        scorer = replace(
            self._scorer,
            vectors=self._scorer.vectors[rows],
            words=sparse.csr_array((words.data, columns.astype(np.int32), words.indptr), (len(rows), len(used))),
            sparse_parts={name: int(used.searchsorted(first)) for name, first in self._scorer.sparse_parts.items()},
        )
        return replace(
            bundle,
            products=bundle.products.iloc[rows].reset_index(drop=True),
            kinds=bundle.kinds.iloc[rows].reset_index(drop=True),
            scorer=scorer,
            appearances=bundle.appearances[rows],
            styles=Styles(bundle.styles.all, bundle.styles.affinities[rows]),
        )
