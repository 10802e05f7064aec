"""Ways in which two products can be alike by their content. Each proposes candidates, and describes any pair."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from recsys.alternatives.memo import Memo
from recsys.alternatives.neighbors import NOTHING, nearest
from recsys.alternatives.texts import ProductTexts
from recsys.config.alternatives import Engine
from recsys.matrices import largest, row_dots, rows_of, top_products, vector_dots, with_rows, with_values
from recsys.progress import blocks
from recsys.workers import by_blocks

Features = Mapping[str, np.ndarray]
WORD_CANDIDATES = 30
# A product searches by its weightiest words, and a word leads to the products in which it weighs most.
_QUERY_WORDS, _PRODUCTS_PER_WORD = 20, 500
_HASHED_COLUMNS, _PRODUCTS_PER_BLOCK = 2**20, 25_000
_TITLE_CHARACTERS = 200


class Signal(Protocol):
    def candidates(self, anchors: np.ndarray) -> sparse.csr_array | None:
        """A row for each anchor, with an entry for each product that might replace it."""

    def features(self, a: np.ndarray, b: np.ndarray) -> Features: ...


def of_both(name: str, values: np.ndarray, a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
    return {f"anchor_{name}": values[a], f"other_{name}": values[b]}


class Likeness(ABC):
    """`nearest` has each product's `keep` nearest others."""

    def __init__(self, name: str, keep: int, memo: Memo) -> None:
        self.name, self.keep, self._memo = name, keep, memo
        search = partial(self._search, is_eligible=np.ones(memo.products, bool), keep=keep)
        self.nearest = memo.table(f"{keep}_by_{name}", search, of_products=True)

    @abstractmethod
    def _search(self, anchors: np.ndarray, is_eligible: np.ndarray, keep: int) -> sparse.csr_array: ...

    @abstractmethod
    def features(self, a: np.ndarray, b: np.ndarray) -> Features: ...

    def candidates(self, anchors: np.ndarray) -> sparse.csr_array:
        return self.nearest[anchors]

    def among(self, which: str, is_eligible: np.ndarray, keep: int, enough: int) -> sparse.csr_array:
        """The nearest eligible products. It searches again only where fewer than `enough` are among `nearest`."""

        def find(anchors: np.ndarray) -> sparse.csr_array:
            known = self.nearest[anchors]
            left = largest(with_values(known, known.data * is_eligible[known.indices]), keep)
            short = np.flatnonzero(np.diff(left.indptr) < np.minimum(enough, np.diff(known.indptr)))
            return with_rows(left, short, self._search(anchors[short], is_eligible, keep)) if len(short) else left

        return self._memo.table(f"{keep}_{which}_by_{self.name}", find, of_products=True)


class Vectors(Likeness):
    """The cosine of unit vectors. A product with a zero vector is not described."""

    def __init__(self, name: str, vectors: np.ndarray, keep: int, engine: Engine, memo: Memo) -> None:
        self._vectors, self._has_vector, self._engine = vectors, np.asarray(vectors.any(axis=1)), engine
        super().__init__(name, keep, memo)
        # Some products have many close neighbours and some none, so a cosine says more beside the usual one.
        self._usual = self.nearest.sum(axis=1) / keep

    def _search(self, anchors: np.ndarray, is_eligible: np.ndarray, keep: int) -> sparse.csr_array:
        found = nearest(self._vectors, anchors, is_eligible, keep, 0, self._engine)
        is_found = found.products != NOTHING
        starts = np.append(0, np.cumsum(is_found.sum(axis=1))).astype(np.int32)
        return sparse.csr_array(
            (found.cosines[is_found], found.products[is_found], starts), (len(anchors), len(is_eligible))
        )

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        cosine, is_described = np.full(len(a), np.nan, np.float32), self._has_vector[a] & self._has_vector[b]
        cosine[is_described] = vector_dots(self._vectors, a[is_described], b[is_described])
        margins = {name: cosine - usual for name, usual in of_both(f"{self.name}_margin", self._usual, a, b).items()}
        return {self.name: cosine, **margins}


def _all_words(catalog: pd.DataFrame) -> list[list[str]]:
    return ProductTexts.of(catalog, with_facts=True).documents


def _titles(catalog: pd.DataFrame) -> list[str]:
    return catalog.title.str[:_TITLE_CHARACTERS].tolist()


class Words(Likeness):
    """TF-IDF of all the text, and of the title's runs of four letters, which see through spellings."""

    def __init__(self, catalog: pd.DataFrame, keep: int, memo: Memo) -> None:
        def tf_idf(name: str, read: Callable[[pd.DataFrame], object], **analysis: object) -> sparse.csr_array:
            hashing = HashingVectorizer(
                n_features=_HASHED_COLUMNS, alternate_sign=False, norm=None, dtype=np.float32, **analysis
            )

            def count(rows: np.ndarray) -> sparse.csr_array:
                parts = by_blocks(
                    f"counting {name}",
                    len(rows),
                    _PRODUCTS_PER_BLOCK,
                    lambda block: hashing.transform(read(catalog.iloc[rows[block]])),
                )
                return sparse.csr_array(sparse.vstack(list(parts)))

            counts = memo.table(name, count)
            return sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit(counts).transform(counts, copy=False))

        self._words = tf_idf("words", _all_words, analyzer=list)
        self._letters = tf_idf("letters", _titles, analyzer="char_wb", ngram_range=(4, 4))
        super().__init__("words", keep, memo)
        self._best = np.maximum(self.nearest.max(axis=1).toarray(), 1e-6)

    def _search(self, anchors: np.ndarray, is_eligible: np.ndarray, keep: int) -> sparse.csr_array:
        words = self._words
        # A product's own words are its weightiest, and lead nowhere.
        is_shared = np.bincount(words.indices, minlength=_HASHED_COLUMNS) > 1
        index = largest(with_values(words, words.data * is_eligible[rows_of(words)]).T.tocsr(), _PRODUCTS_PER_WORD)
        found = []
        for block in blocks("finding like words", len(anchors), 4 * _PRODUCTS_PER_BLOCK):
            own = words[anchors[block]]
            queries = largest(with_values(own, own.data * is_shared[own.indices]), _QUERY_WORDS)
            met = top_products(queries, index, 2 * keep)
            a = anchors[block][rows_of(met)]
            found.append(largest(with_values(met, row_dots(words, words, a, met.indices) * (a != met.indices)), keep))
        return sparse.vstack(found, format="csr")

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        words = row_dots(self._words, self._words, a, b)
        shares = {name: words / best for name, best in of_both("words_share", self._best, a, b).items()}
        return {"words": words, "letters": row_dots(self._letters, self._letters, a, b), **shares}
