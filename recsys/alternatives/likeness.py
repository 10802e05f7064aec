"""Ways in which two products can be alike by their content. Each proposes candidates, and describes any pair."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from recsys.alternatives.baselines import attribute_vectors
from recsys.alternatives.complements import log_prices
from recsys.alternatives.neighbors import NOTHING, nearest
from recsys.alternatives.texts import ProductTexts
from recsys.config.alternatives import Engine
from recsys.matrices import largest, row_dots, top_products, vector_dots, without_diagonal
from recsys.money import NO_PRICE

Features = Mapping[str, np.ndarray]
# A product searches by its weightiest words, and a word leads to the products in which it weighs most.
_QUERY_WORDS, _PRODUCTS_PER_WORD = 20, 500
_HASHED_COLUMNS = 2**20
_TITLE_CHARACTERS, _CATEGORY_LEVELS = 200, 8


class Signal(Protocol):
    @property
    def candidates(self) -> sparse.csr_array | None:
        """A row for each product, with an entry for each product that might replace it."""

    def features(self, a: np.ndarray, b: np.ndarray) -> Features: ...


def of_both(name: str, values: np.ndarray, a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
    return {f"anchor_{name}": values[a], f"other_{name}": values[b]}


def _tf_idf(documents: list[str] | list[list[str]], **analysis: object) -> sparse.csr_array:
    hashing = HashingVectorizer(
        n_features=_HASHED_COLUMNS, alternate_sign=False, norm=None, dtype=np.float32, **analysis
    )
    return sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(hashing.transform(documents)))


class Vectors:
    """The cosine of unit vectors. A product with a zero vector is not described."""

    def __init__(self, name: str, vectors: np.ndarray, candidates: int, engine: Engine) -> None:
        self.name, self._vectors, self._has_vector, self._engine = (
            name,
            vectors,
            np.asarray(vectors.any(axis=1)),
            engine,
        )
        self.candidates = self.nearest(np.ones(len(vectors), bool), candidates)
        # Some products have many close neighbours and some none, so a cosine says more beside the usual one.
        self._usual = self.candidates.sum(axis=1) / candidates

    def nearest(self, is_eligible: np.ndarray, keep: int) -> sparse.csr_array:
        found = nearest(self._vectors, np.arange(len(is_eligible)), is_eligible, keep, 0, self._engine)
        rows, places = np.nonzero(found.products != NOTHING)
        entries = (found.cosines[rows, places], (rows.astype(np.int32), found.products[rows, places]))
        return sparse.csr_array(entries, shape=(len(is_eligible),) * 2)

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        cosine = np.where(self._has_vector[a] & self._has_vector[b], vector_dots(self._vectors, a, b), np.nan)
        margins = {name: cosine - usual for name, usual in of_both(f"{self.name}_margin", self._usual, a, b).items()}
        return {self.name: cosine, **margins}


class Words:
    """TF-IDF of all the text, and of the title's runs of four letters, which see through spellings."""

    name = "words"

    def __init__(self, texts: ProductTexts, titles: pd.Series, candidates: int) -> None:
        self._words = _tf_idf([a + b for a, b in zip(texts.titles, texts.descriptions, strict=True)], analyzer=list)
        self._letters = _tf_idf(titles.str[:_TITLE_CHARACTERS].tolist(), analyzer="char_wb", ngram_range=(4, 4))
        # A product's own words are its weightiest, and lead nowhere.
        is_shared = np.bincount(self._words.indices, minlength=_HASHED_COLUMNS) > 1
        self._queries = largest(self._words @ sparse.diags_array(is_shared.astype(np.float32)), _QUERY_WORDS)
        self.candidates = self.nearest(np.ones(len(titles), bool), candidates)
        self._best = np.maximum(self.candidates.max(axis=1).toarray(), 1e-6)

    def nearest(self, is_eligible: np.ndarray, keep: int) -> sparse.csr_array:
        eligible = sparse.diags_array(is_eligible.astype(np.float32)) @ self._words
        index = largest(eligible.T.tocsr(), _PRODUCTS_PER_WORD)
        found = without_diagonal(top_products(self._queries, index, 2 * keep)).tocoo()
        found.data = row_dots(self._words, self._words, found.row, found.col)
        return largest(found.tocsr(), keep)

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        words = row_dots(self._words, self._words, a, b)
        shares = {name: words / best for name, best in of_both("words_share", self._best, a, b).items()}
        return {"words": words, "letters": row_dots(self._letters, self._letters, a, b), **shares}


class Facts:
    """Price, category, brand and attributes. What a product lacks is NaN."""

    candidates = None

    def __init__(self, catalog: pd.DataFrame) -> None:
        self._log_price = log_prices(catalog)
        self._brand, self._category = _codes(catalog.brand), _codes(catalog.category)
        paths = catalog.category.str.split(" > ")
        depth = min(paths.str.len().max(), _CATEGORY_LEVELS)
        self._levels = [_codes(paths.str[: level + 1].str.join(" > ")) for level in range(depth)]
        self._sizes = {
            f"{name}_size": pd.Series(codes).groupby(codes).transform("size").to_numpy(np.float32)
            for name, codes in (("brand", self._brand), ("category", self._category))
        }
        self._attributes = attribute_vectors(catalog.assign(brand="", category="", price=NO_PRICE))

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        features = {
            "price_gap": np.abs(self._log_price[a] - self._log_price[b]),
            "same_brand": _are_same(self._brand, a, b),
            "category": np.mean([_are_same(level, a, b) for level in self._levels], axis=0),
            "attributes": row_dots(self._attributes, self._attributes, a, b),
        }
        for name, values in {"price": self._log_price, **self._sizes}.items():
            features |= of_both(name, values, a, b)
        return features


def _codes(values: pd.Series) -> np.ndarray:
    return np.where(values == "", np.nan, pd.factorize(values.str.lower())[0]).astype(np.float32)


def _are_same(codes: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return 1 - np.sign(np.abs(codes[a] - codes[b]))


def unit_rows(matrix: sparse.csr_array, norm: str = "l2") -> sparse.csr_array:
    return sparse.csr_array(normalize(matrix, norm), dtype=np.float32)
