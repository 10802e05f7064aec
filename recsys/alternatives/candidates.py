"""The pairs that are worth scoring, a block of anchors at a time, with their features."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives.behaviour import Behaviour, Borrowed
from recsys.alternatives.likeness import Facts, Features, Signal, Vectors, Words
from recsys.alternatives.links import Links
from recsys.alternatives.texts import ProductTexts
from recsys.config.alternatives import Engine
from recsys.matrices import values_at
from recsys.progress import blocks

NETWORK, TEXT, PHOTOS = "network", "text", "photos"
_CANDIDATES = {NETWORK: 60, TEXT: 20, PHOTOS: 10, Words.name: 30}
_ANCHORS_PER_BLOCK = 2048


class Pairs(NamedTuple):
    """`positions` are within the anchors that were asked for. `evidence` is 0 for a pair that is not linked."""

    positions: np.ndarray
    a: np.ndarray
    b: np.ndarray
    evidence: np.ndarray
    features: pd.DataFrame


class _AmongAvailable:
    """More candidates, since the nearest of all products may be sold out."""

    def __init__(self, candidates: sparse.csr_array) -> None:
        self.candidates = candidates

    def features(self, a: np.ndarray, b: np.ndarray) -> Features:
        return {}


def signals(
    catalog: pd.DataFrame, vectors: Mapping[str, np.ndarray], links: Links, keep: int = 0, engine: Engine = "cells"
) -> dict[str, Signal]:
    """`vectors` has whichever of NETWORK, TEXT and PHOTOS there are. `keep` is the lists' length, if lists are made."""
    texts = ProductTexts.of(catalog, with_facts=True)
    counts = _CANDIDATES | ({} if NETWORK in vectors else {Words.name: max(_CANDIDATES[Words.name], 2 * keep)})
    words = Words(texts, catalog.title, counts[Words.name])
    by_vector = {name: Vectors(name, found, _CANDIDATES[name], engine) for name, found in vectors.items()}
    found: dict[str, Signal] = {"words": words, "facts": Facts(catalog), "behaviour": Behaviour(links), **by_vector}
    if NETWORK in vectors:
        found |= {f"borrowed_by_{alike.name}": Borrowed(links, alike) for alike in (words, by_vector[NETWORK])}
    if keep and not catalog.available.all():
        searches: list[Words | Vectors] = [words, *by_vector.values()]
        for alike in searches:
            nearest = alike.nearest(catalog.available.to_numpy(), counts[alike.name])
            found[f"available_by_{alike.name}"] = _AmongAvailable(nearest)
    return found


def content_scores(features: pd.DataFrame) -> np.ndarray:
    """A likeness from 0 to 1. The ranker starts from it, and a shop with too few links has nothing else."""
    weights = pd.Series({"words": 1, "letters": 0.5, TEXT: 1, PHOTOS: 0.5})
    cosines = features.reindex(columns=weights.index).clip(0, 1)
    likeness = (cosines * weights).sum(axis=1) / (cosines.notna() * weights).sum(axis=1)
    in_category = 0.8 + 0.2 * features.category.fillna(1)
    near_in_price = np.exp(-0.1 * features.price_gap.fillna(np.log(2)))
    return (likeness * in_category * near_in_price).to_numpy()


def candidate_pairs(
    sources: Sequence[Signal], links: Links, anchors: np.ndarray, is_candidate: np.ndarray
) -> Iterator[Pairs]:
    """Complements are left out, unless a shopper compared the two."""
    proposals = [links.evidence, *(source.candidates for source in sources if source.candidates is not None)]
    for block in blocks("scoring candidates", len(anchors), _ANCHORS_PER_BLOCK):
        rows, b = sparse.csr_array(sum(proposal[anchors[block]] for proposal in proposals)).nonzero()
        a, b = anchors[block][rows].astype(np.int32), b.astype(np.int32)
        evidence = values_at(links.evidence, a, b)
        kept = (a != b) & is_candidate[b] & ((evidence > 0) | ~links.complements.include(a, b))
        if kept.any():
            a, b = a[kept], b[kept]
            features = {name: values for source in sources for name, values in source.features(a, b).items()}
            yield Pairs(block.start + rows[kept], a, b, evidence[kept], pd.DataFrame(features, dtype=np.float32))
