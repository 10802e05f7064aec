"""Reads the counts that the pairs step stored."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives.sampling import is_enough, pair_graph
from recsys.parquet import read_frame
from recsys.pipeline.artefacts import Artefact

if TYPE_CHECKING:
    from recsys.alternatives.links import Links


KINDS = ["compared", "viewed", "switched", "bought"]
EARLIER = [f"earlier_{kind}" for kind in KINDS]


def strays(counts: Any, min_coviews: int, stride: int) -> tuple[Any, Any]:
    """Which pairs met only once, and which pairs are in the sample of those. `counts` are pandas's or Spark's.

    They are most of all pairs. None can be a link or a complement, so they count only in sums, where a sample will do.
    """
    is_stray = (counts.compared == 0) & (counts.viewed < min_coviews) & (counts.switched <= 1) & (counts.bought <= 1)
    return is_stray, (counts.a + counts.b) % stride == 0


def load_counts(pairs: Artefact, held_out: bool) -> pd.DataFrame:
    """With `held_out`, exactly what a count before the evaluation's two weeks would have given."""
    counts = read_frame(pairs.path / "pairs.parquet", columns=["a", "b", *(EARLIER if held_out else KINDS)])
    counts = counts.set_axis(["a", "b", *KINDS], axis=1).astype(np.int32)
    counts["viewed"] *= counts.viewed >= pairs.facts["min_coviews"]
    is_stray, is_sampled = strays(counts, pairs.facts["min_coviews"], pairs.facts["stride"])
    counts["weight"] = np.where(is_stray, pairs.facts["stride"], 1).astype(np.int32)
    return counts[counts[KINDS].any(axis=1) & (~is_stray | is_sampled | (not held_out))]


def load_links(pairs: Artefact, catalog: pd.DataFrame, held_out: bool = False) -> "Links":
    from recsys.alternatives.links import Links

    return Links.of(load_counts(pairs, held_out), catalog)


def load_graph(pairs: Artefact, held_out: bool) -> sparse.csr_array:
    """The paper's graph: compared pairs, joined by co-viewed ones while those are too few to train on."""
    counts, products = load_counts(pairs, held_out), pairs.facts["products"]
    sessions = (
        counts.compared
        if is_enough(_linked(counts[counts.compared > 0]), products)
        else counts.compared + counts.viewed
    )
    return pair_graph(counts.a.to_numpy(), counts.b.to_numpy(), sessions.to_numpy(), products)


def _linked(pairs: pd.DataFrame) -> int:
    return len(np.union1d(pairs.a, pairs.b))


def load_recent(pairs: Artefact) -> sparse.csr_array:
    """The pairs that have met since the model date: of counts that were made anew, all of them."""
    ends = read_frame(
        pairs.path / ("recent.parquet" if "since" in pairs.facts else "pairs.parquet"), ["a", "b"]
    ).astype(np.int32)
    return pair_graph(ends.a.to_numpy(), ends.b.to_numpy(), np.ones(len(ends)), pairs.facts["products"])


def load_cases(pairs: Artefact) -> pd.DataFrame:
    return read_frame(pairs.path / "cases.parquet")
