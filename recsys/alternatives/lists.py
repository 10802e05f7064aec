"""Each anchor's alternatives by the learned recipe: scored, cut, and explained."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives.candidates import PHOTOS, TEXT, Pairs, candidate_pairs, proposals
from recsys.alternatives.likeness import Signal
from recsys.alternatives.links import Links
from recsys.alternatives.neighbors import NOTHING, Lists, merged
from recsys.alternatives.ranker import CutOffs
from recsys.alternatives.reasons import Reason
from recsys.matrices import values_at, with_rows

# With nothing to validate on, this is a judgement: about what two titles score that share one word in four.
CONTENT_CUT_OFFS = CutOffs(0.15, 0.15)
# The score of a single compare on its evidence alone, where the anchor has no stronger link.
_ONE_COMPARE = 0.8
_SIMILAR_WORDS, _SIMILAR_LOOKS = 0.4, 0.7


def rank(
    sources: Sequence[Signal],
    links: Links,
    score: Callable[[pd.DataFrame], np.ndarray],
    anchors: np.ndarray,
    is_candidate: np.ndarray,
    keep: int,
    cut_offs: CutOffs,
    keeps_others: bool = False,
    only: sparse.csr_array | None = None,
) -> Lists:
    """A linked pair is an alternative if its evidence or its score says so: the two join as independent chances.

    With `keeps_others`, up to `keep` products that are no candidates today stand among the `keep` that are.
    """
    keeps_others = keeps_others and not is_candidate.all()
    shape = (len(anchors), keep * (1 + keeps_others))
    lists = Lists.empty(shape)
    # Evidence counts for less beside an anchor's stronger links.
    doubt = np.maximum(links.evidence.max(axis=1).toarray(), 1) * (1 / _ONE_COMPARE - 1)
    least = np.where(links.degrees > 0, cut_offs.linked, cut_offs.unlinked)

    def fill(pairs: Pairs) -> None:
        scores = 1 - (1 - score(pairs.features)) * doubt[pairs.a] / (doubt[pairs.a] + pairs.evidence**2)
        order = np.flatnonzero(scores >= least[pairs.a])
        order = order[np.lexsort((pairs.b[order], -scores[order], pairs.positions[order]))]
        rows = pairs.positions[order]
        is_offered = is_candidate[pairs.b[order]]
        is_shown = np.where(is_offered, _count_before(is_offered, rows), _count_before(~is_offered, rows)) < keep
        places = _count_before(is_shown, rows)
        for column, values in zip(lists, (pairs.b, scores, _reasons(pairs, links)), strict=True):
            column[rows[is_shown], places[is_shown]] = values[order[is_shown]]

    list(candidate_pairs(sources, links, anchors, is_candidate | keeps_others, fill, only))
    return lists


def worth_scoring_again(
    sources: Sequence[Signal], links: Links, new: np.ndarray, met: sparse.csr_array
) -> sparse.csr_array:
    """The `new` products with their candidates, both ways round, and the links among pairs that `met` lately."""
    of_new = with_rows(sparse.csr_array(met.shape, dtype=np.float32), new, proposals(sources, links, new))
    return of_new + of_new.T + met.multiply(links.evidence)


def patched(earlier: Lists, moved: np.ndarray, scored: sparse.csr_array, fresh: Lists) -> Lists:
    """`fresh` lists of the pairs that were `scored`, with all other pairs of the lists of an `earlier` catalogue.

    `moved` has the row that each of its products has now, or NOTHING.
    """
    stayed, shape = np.flatnonzero(moved != NOTHING), (len(fresh.products), earlier.products.shape[1])
    kept = Lists.empty(shape)
    for column, values in zip(
        kept, (np.append(moved, NOTHING).astype(np.int32)[earlier.products], *earlier[1:]), strict=True
    ):
        column[moved[stayed]] = values[stayed]
    rows, places = np.nonzero(kept.products != NOTHING)
    is_outdated = values_at(scored, rows, kept.products[rows, places]) > 0
    kept.products[rows[is_outdated], places[is_outdated]] = NOTHING
    return Lists(*(column[:, : max(shape[1], fresh.products.shape[1])] for column in merged(kept, fresh)))


def _count_before(is_counted: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each entry, the counted ones before it in its row. `rows` ascend."""
    before = np.cumsum(is_counted) - is_counted
    return before - before[np.searchsorted(rows, rows)]


def _reasons(pairs: Pairs, links: Links) -> np.ndarray:
    """The first that holds."""
    known = pairs.features.reindex(columns=["words", "shared_partners", PHOTOS, TEXT, "borrowed_by_network_link"])
    return np.select(
        [
            pairs.evidence > 0,
            known.words >= _SIMILAR_WORDS,
            known.shared_partners > 0,
            known[PHOTOS] >= _SIMILAR_LOOKS,
            known.borrowed_by_network_link > 0,
            (known.words > 0) | (known[TEXT] > 0),
        ],
        [
            values_at(links.reasons, pairs.a, pairs.b),
            Reason.SIMILAR_DESCRIPTION,
            Reason.SAME_RIVALS,
            Reason.LOOKS_ALIKE,
            Reason.RIVAL_OF_SIMILAR,
            Reason.SIMILAR_DESCRIPTION,
        ],
        Reason.SIMILAR_KIND,
    )
