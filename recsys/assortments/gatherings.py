"""Shoppers' evidence, in the forms that Spark hands over."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

BOUGHT, CLICKED = "bought together", "often clicked together"
# Each product's most frequent pair across a room's two seed verticals, for either `reason`.
PARTNER_COLUMNS = ["room", "reason", "product", "sessions", "first", "second"]


class Gatherings(NamedTuple):
    """Baskets, or visits: a row for each, with a one for each of its products. All of one shopper's share a fold."""

    members: sparse.csr_array
    folds: np.ndarray

    def where(self, is_kept: np.ndarray) -> Self:
        return type(self)(self.members[is_kept], self.folds[is_kept])
