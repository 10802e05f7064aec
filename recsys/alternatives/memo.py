"""Keeps each product's words and nearest products, so that they are worked out only once."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from recsys.matrices import renumber_columns, with_rows

# From some products to a row for each.
Work = Callable[[np.ndarray], sparse.csr_array]


@dataclass(frozen=True)
class Memo:
    """It reads tables in `source`, and writes them to `target`. Without either, it only does the work.

    Where the source is of another catalogue, `moved` has the row that each of its products has now, or -1.
    """

    products: int
    source: Path | None = None
    target: Path | None = None
    moved: np.ndarray | None = None

    def table(self, name: str, work: Work, of_products: bool = False) -> sparse.csr_array:
        """With `of_products`, the columns are products too."""
        if self.source and (file := self.source / f"{name}.npz").exists():
            table = sparse.load_npz(file)
            if self.moved is not None:
                table = renumber_columns(table, self.moved, self.products) if of_products else table
                stayed, earlier_row = np.flatnonzero(self.moved >= 0), np.full(self.products, -1)
                earlier_row[self.moved[stayed]] = stayed
                new, table = np.flatnonzero(earlier_row < 0), table[earlier_row]
                table = with_rows(table, new, work(new)) if len(new) else table
        else:
            table = work(np.arange(self.products))
        if self.target:
            sparse.save_npz(self.target / f"{name}.npz", table, compressed=False)
        return table
