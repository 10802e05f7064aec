"""Which products shoppers weighed against each other."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives.complements import Complements, graph_of
from recsys.alternatives.reasons import Reason
from recsys.alternatives.sampling import is_enough, pair_graph
from recsys.matrices import largest, values_at

# In compares: one compare is evidence enough, and so are two sessions of other kinds that chance does not explain.
SWITCH, COVIEW, LEAST_EVIDENCE = 0.25, 0.25, 0.4
# Beside a product's strongest link, a far weaker one is noise.
LEAST_SHARE_OF_BEST = 0.05
# A stray compare does not outweigh many purchases of both.
_COMPARES_PER_JOINT_PURCHASE = 0.2
MAX_LINKS = 100
MIN_LINKS_TO_LEARN = 300
HIDDEN_PRODUCTS, HIDDEN_LINKS = 0.1, 0.15


@dataclass(frozen=True)
class Links:
    """Symmetric matrices: how much `evidence` says that two products are alternatives, and its `Reason`."""

    evidence: sparse.csr_array
    reasons: sparse.csr_array
    complements: Complements

    @classmethod
    def of(cls, counts: pd.DataFrame, catalog: pd.DataFrame) -> Self:
        """`counts` has the sessions in which `a` and `b` were `compared`, `viewed`, `switched` between or `bought`.

        A row that is one of a sample has the `weight` of the rows that it stands for.
        """
        products, complements = len(catalog), Complements.of(counts, catalog)
        a, b = counts.a.to_numpy(np.int32), counts.b.to_numpy(np.int32)
        casual = (SWITCH * counts.switched + COVIEW * counts.viewed).to_numpy(float) * ~complements.include(a, b)
        # Two popular products meet in sessions by chance.
        weighted = casual * np.asarray(counts.get("weight", 1))
        totals = np.bincount(a, weighted, products) + np.bincount(b, weighted, products)
        casual = np.maximum(casual - totals[a] * totals[b] / max(totals.sum(), products), 0)
        compared = (counts.compared * (counts.compared >= _COMPARES_PER_JOINT_PURCHASE * counts.bought)).to_numpy(float)
        evidence = compared + casual
        counts, a, b, compared, evidence = (column[evidence > 0] for column in (counts, a, b, compared, evidence))

        strongest = largest(graph_of(counts, evidence, products), MAX_LINKS)
        best = strongest.max(axis=1).toarray()
        stands_out = evidence >= np.maximum(LEAST_EVIDENCE, LEAST_SHARE_OF_BEST * np.minimum(best[a], best[b]))
        stands_out &= values_at(strongest, a, b) + values_at(strongest, b, a) > 0
        evidence *= stands_out | (compared > 0)
        reasons = np.select(
            [evidence == 0, compared > 1, compared == 1, 2 * counts.switched > counts.viewed],
            [0, Reason.OFTEN_COMPARED, Reason.COMPARED, Reason.BOUGHT_INSTEAD],
            Reason.VIEWED_TOGETHER,
        )
        return cls(graph_of(counts, evidence, products), graph_of(counts, reasons, products), complements)

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.evidence.indptr)

    @property
    def are_enough_to_learn(self) -> bool:
        linked = int(np.count_nonzero(self.degrees))
        return self.evidence.nnz >= 2 * MIN_LINKS_TO_LEARN and is_enough(linked, len(self.degrees))

    def thinned(self, seed: int) -> tuple["Links", np.ndarray]:
        """Less some links, and all those of some products, which are returned too. The ranker learns to find them."""
        # A stream of its own: the plain seed's would pick the very products of any other sample made with that seed.
        [rng] = np.random.default_rng(seed).spawn(1)
        is_hidden = rng.random(len(self.degrees)) < HIDDEN_PRODUCTS
        half = sparse.triu(self.evidence).tocoo()
        stays = ~is_hidden[half.row] & ~is_hidden[half.col] & (rng.random(half.nnz) >= HIDDEN_LINKS)
        return replace(self, evidence=pair_graph(half.row, half.col, half.data * stays, len(is_hidden))), is_hidden
