"""The pairs that are worth scoring, a block of anchors at a time, with their features."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives.behaviour import Behaviour, Borrowed
from recsys.alternatives.facts import Facts
from recsys.alternatives.likeness import WORD_CANDIDATES, Features, Signal, Vectors, Words
from recsys.alternatives.links import Links
from recsys.alternatives.memo import Memo
from recsys.config.alternatives import Engine
from recsys.matrices import values_at
from recsys.workers import by_blocks, in_threads

T = TypeVar("T")
NETWORK, TEXT, PHOTOS = "network", "text", "photos"
_CANDIDATES = {NETWORK: 60, TEXT: 20, PHOTOS: 10}
_CONTENT_WEIGHTS = {"words": 1, "letters": 0.5, TEXT: 1, PHOTOS: 0.5}
_ANCHORS_PER_BLOCK = 1024


class Pairs(NamedTuple):
    """`positions` are within the anchors that were asked for. `evidence` is 0 for a pair that is not linked."""

    positions: np.ndarray
    a: np.ndarray
    b: np.ndarray
    evidence: np.ndarray
    features: pd.DataFrame


class _AmongAvailable:
    """More candidates, since the nearest of all products may be sold out."""

    def __init__(self, nearest: sparse.csr_array) -> None:
        self._nearest = nearest

    def candidates(self, anchors: np.ndarray) -> sparse.csr_array:
        return self._nearest[anchors]

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        return {}


def signals(
    catalog: pd.DataFrame,
    vectors: Mapping[str, np.ndarray],
    links: Links,
    keep: int = 0,
    engine: Engine = "cells",
    memo: Memo | None = None,
) -> dict[str, Signal]:
    """`vectors` has whichever of NETWORK, TEXT and PHOTOS there are. `keep` is the lists' length, if lists are made."""
    memo = memo or Memo(len(catalog))
    words = Words(catalog, WORD_CANDIDATES if NETWORK in vectors else max(WORD_CANDIDATES, 2 * keep), memo)
    by_vector = {name: Vectors(name, found, _CANDIDATES[name], engine, memo) for name, found in vectors.items()}
    behaviour = Behaviour(links)
    found: dict[str, Signal] = {"words": words, "facts": Facts(catalog), "behaviour": behaviour, **by_vector}
    if NETWORK in vectors:
        found |= {f"borrowed_by_{alike.name}": Borrowed(behaviour, alike) for alike in (words, by_vector[NETWORK])}
    if keep and not catalog.available.all():
        for alike in (words, *by_vector.values()):
            nearest = alike.among("available", catalog.available.to_numpy(), alike.keep, alike.keep // 2)
            found[f"available_by_{alike.name}"] = _AmongAvailable(nearest)
    return found


def content_scores(features: pd.DataFrame) -> np.ndarray:
    """A likeness from 0 to 1. The ranker starts from it, and a shop with too few links has nothing else."""
    cosines = [(features[name].to_numpy(), weight) for name, weight in _CONTENT_WEIGHTS.items() if name in features]
    total = sum(np.fmax(cosine, 0).clip(max=1) * weight for cosine, weight in cosines)
    likeness = total / sum(~np.isnan(cosine) * np.float32(weight) for cosine, weight in cosines)
    in_category = 0.8 + 0.2 * features.category.fillna(1).to_numpy()
    return likeness * in_category * np.exp(-0.1 * features.price_gap.fillna(np.log(2)).to_numpy())


def proposals(sources: Sequence[Signal], links: Links, anchors: np.ndarray) -> sparse.csr_array:
    """A row for each anchor, with its links and every signal's candidates."""
    found = (source.candidates(anchors) for source in sources)
    return sum((own for own in found if own is not None), links.evidence[anchors])


def candidate_pairs(
    sources: Sequence[Signal],
    links: Links,
    anchors: np.ndarray,
    is_candidate: np.ndarray,
    use: Callable[[Pairs], T],
    only: sparse.csr_array | None = None,
) -> Iterator[T]:
    """What `use` makes of each block, on several threads. `only` has the pairs, if they are not all that are proposed.

    Complements are left out, unless a shopper compared the two.
    """

    def work(block: slice) -> list[T]:
        rows, b = (proposals(sources, links, anchors[block]) if only is None else only[anchors[block]]).nonzero()
        a, b = anchors[block][rows].astype(np.int32), b.astype(np.int32)
        evidence = values_at(links.evidence, a, b)
        kept = (a != b) & is_candidate[b] & ((evidence > 0) | ~links.complements.include(a, b))
        if not kept.any():
            return []
        a, b = a[kept], b[kept]
        features = {name: values for source in sources for name, values in source.features(a, b).items()}
        table = pd.DataFrame(np.array(list(features.values()), np.float32).T, columns=list(features))
        return [use(Pairs(block.start + rows[kept], a, b, evidence[kept], table))]

    size = _ANCHORS_PER_BLOCK * (1 if only is None else 8)
    return chain.from_iterable(by_blocks("scoring candidates", len(anchors), size, work, in_threads))
