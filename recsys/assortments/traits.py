"""What a product's own content says about what it goes with, once what merely tells its type is taken off."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.preprocessing import normalize

from recsys.assortments.compatibility import Signal
from recsys.assortments.text_words import MAX_WORDS
from recsys.assortments.verticals import stem
from recsys.ingest.catalog_table import attribute_columns, joined_text
from recsys.matrices import largest, with_rows
from recsys.money import NO_PRICE
from recsys.text import words

# Each signal is named by the reason that it gives for a room.
NAMES, ATTRIBUTES, DESCRIPTIONS = "matching names", "matching attributes", "similar descriptions"
LOOKS, COLOURS, TOPICS, PRICES = "a similar look", "matching colours", "a shared style", "the same price range"

UNKNOWN_TYPE = -1
# The catalogue's mean counts as this many products of each type, so that a rare type keeps its look.
TYPE_SHRINKAGE = 10
TOPIC_DIMENSIONS = 32
# The most telling ones of a field. Others cost time in every comparison.
WORDS_KEPT = 16
EVERYWHERE = 0.9
# A photo is described by the few nearest of this many others.
LANDMARKS, LANDMARKS_KEPT = 2048, 10
_PHOTOS_PER_BLOCK = 4096


class Texts(NamedTuple):
    """The words of each product."""

    names: list[list[str]]
    attributes: list[list[str]]
    descriptions: list[list[str]]
    type: list[list[str]]


@dataclass(frozen=True)
class Traits:
    """`identity` describes each product in full, type included, for finding baskets of products like it."""

    signals: dict[str, Signal]
    identity: sparse.csr_array
    types: np.ndarray


def read_texts(catalog: pd.DataFrame, kinds: Sequence[str], type_phrases: Iterable[str]) -> Texts:
    """A title loses the words of its category and, in a vertical, of the rooms' phrases: a sofa table suits no sofa."""

    def telling(text: str) -> list[str]:
        return [intern(w) for w in words(text)[:MAX_WORDS] if w not in ENGLISH_STOP_WORDS and not w.isdecimal()]

    of_rooms = {stem(word) for phrase in type_phrases for word in words(phrase)}
    of_category = {category: {stem(word) for word in telling(category)} for category in catalog.category.unique()}
    names = [
        [
            word
            for word in telling(title)
            if stem(word) not in of_category[category] and not (kind and stem(word) in of_rooms)
        ]
        for title, category, kind in zip(catalog.title, catalog.category, kinds, strict=True)
    ]
    return Texts(
        names,
        [telling(text) for text in joined_text(catalog, ["brand", *attribute_columns(catalog)])],
        [telling(text) for text in catalog.description],
        [
            [*of_category[category], *filter(None, [kind])]
            for category, kind in zip(catalog.category, kinds, strict=True)
        ],
    )


def word_weights(documents: list[list[str]]) -> sparse.csr_array:
    """TF-IDF. A word that one product has, or nearly all, matches nothing, but counts towards a product's length."""
    if not any(documents):
        return sparse.csr_array((len(documents), 0), dtype=np.float32)
    vectorizer = TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32)
    weights = sparse.csr_array(vectorizer.fit_transform(documents))
    holders = np.bincount(weights.indices)
    shared = np.flatnonzero((holders > 1) & (holders < EVERYWHERE * len(documents)))
    return largest(weights[:, shared], WORDS_KEPT)


def beyond_type(vectors: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Unit vectors of how each product differs from the usual one of its type. A row of zeros is unknown, and stays."""
    is_known = np.count_nonzero(vectors, axis=1) > 0
    if not is_known.any():
        return np.zeros((len(vectors), 0), np.float32)
    centred = (vectors - vectors[is_known].mean(axis=0)) * is_known[:, None]
    members = sparse.csr_array((is_known.astype(np.float32), (types - UNKNOWN_TYPE, np.arange(len(types)))))
    usual = members @ centred / (members.sum(axis=1)[:, None] + TYPE_SHRINKAGE)
    differences = (centred - usual[types - UNKNOWN_TYPE]) * is_known[:, None]
    # Not a plain division, which would blow the rounding errors of equal products up to unit length.
    return (differences / np.maximum(np.linalg.norm(differences, axis=1, keepdims=True), 1e-3)).astype(np.float32)


def appearances(looks: np.ndarray, colours: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Vectors whose dot product is near 1 for two photos of the same shape and colour."""
    return np.hstack([beyond_type(looks, types), beyond_type(colours, types)]) * np.float32(0.5**0.5)


def price_tiers(prices: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Vectors whose dot product is the cosine of the gap between two ranks in price, each within its own type."""
    by_type = pd.Series(np.where(prices == NO_PRICE, np.nan, prices)).groupby(types)
    angles = np.pi * ((by_type.rank() - 0.5) / by_type.transform("count")).to_numpy()
    # Less the mean, so that neither a middling price nor having a price at all goes with everything.
    tiers = np.column_stack([np.cos(angles), np.sin(angles) - 2 / np.pi])
    return np.nan_to_num(tiers).astype(np.float32)


def _nearest_landmarks(photos: np.ndarray) -> sparse.csr_array:
    """Only close look-alikes share these, as only they share a rare word. Whole vectors would blur the baskets."""
    pictured = np.flatnonzero(photos.any(axis=1))
    landmarks = photos[pictured[np.linspace(0, len(pictured) - 1, min(LANDMARKS, len(pictured)), dtype=int)]]
    if len(landmarks) <= LANDMARKS_KEPT:
        return sparse.csr_array((len(photos), 0), dtype=np.float32)
    blocks = []
    for start in range(0, len(pictured), _PHOTOS_PER_BLOCK):
        cosines = photos[pictured[start : start + _PHOTOS_PER_BLOCK]] @ landmarks.T
        beaten = np.partition(cosines, -LANDMARKS_KEPT - 1)[:, [-LANDMARKS_KEPT - 1]]
        blocks.append(sparse.csr_array(cosines * (cosines > np.maximum(beaten, 0))).power(3))
    nothing = sparse.csr_array((len(photos), len(landmarks)), dtype=np.float32)
    return with_rows(nothing, pictured, normalize(sparse.vstack(blocks, format="csr")))


def _main_axes(vectors: np.ndarray, count: int) -> np.ndarray:
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    return vectors @ axes[:, -count:]


def find_traits(
    texts: Texts | None,
    looks: np.ndarray,
    colours: np.ndarray,
    mixtures: np.ndarray,
    prices: np.ndarray,
    types: np.ndarray,
) -> Traits:
    """`texts` is None in the visual variant. A product that lacks a signal has zeros, which score 0 with anything."""
    signals: dict[str, Signal] = {
        LOOKS: beyond_type(looks, types),
        COLOURS: beyond_type(colours, types),
        TOPICS: _main_axes(beyond_type(np.sqrt(mixtures), types), TOPIC_DIMENSIONS),
        PRICES: price_tiers(prices, types),
    }
    identity = [0.5 * sparse.eye_array(len(types)), _nearest_landmarks(appearances(looks, colours, types))]
    if texts:
        names, attributes, descriptions, type_words = map(word_weights, texts)
        signals |= {NAMES: names, ATTRIBUTES: attributes, DESCRIPTIONS: descriptions}
        identity += [names, 0.5 * attributes, 0.7 * descriptions, 0.7 * type_words]
    return Traits(signals, sparse.csr_array(normalize(sparse.hstack(identity, format="csr", dtype=np.float32))), types)
