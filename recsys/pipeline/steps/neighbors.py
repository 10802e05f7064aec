"""The neighbors step, and making lists by either recipe."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recsys.alternatives.neighbors import NOTHING, Lists, merged, nearest
from recsys.alternatives.reasons import Reason
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.content import load_content
from recsys.pipeline.steps.network import NETWORK, WORDS, load_vectors
from recsys.pipeline.steps.pairs import load_counts
from recsys.pipeline.steps.ranker import load_ranker
from recsys.pipeline.task import Outcome, Task

if TYPE_CHECKING:
    from recsys.alternatives.ranker import Ranker

# The paper's cut-off suits its network, whose loss pushes cosines towards 0 or 1. Word vectors score far lower.
_CUT_OFF = {NETWORK: 0.8, WORDS: 0.4}
_REASON = {NETWORK: Reason.DESCRIBED_LIKE_RIVALS, WORDS: Reason.SIMILAR_DESCRIPTION}


def load_lists(artefact: Artefact) -> Lists:
    return Lists(*(np.load(artefact.path / f"{name}.npy") for name in Lists._fields))


def find(task: Task) -> Outcome:
    inputs, keep = task.inputs, task.config.list_depth
    catalog = load_catalog(inputs["catalog"])
    asked = (np.arange(len(catalog)), catalog.available.to_numpy(), keep)
    if task.config.alternatives.recipe == "paper":
        lists = paper_lists(task, inputs["embeddings"], *asked)
        if not catalog.available.all():
            lists = merged(lists, paper_lists(task, inputs["embeddings"], asked[0], ~asked[1], keep))
    else:
        evidence = (load_counts(inputs["recent_pairs"], held_out=False), inputs["content"], inputs["embeddings"])
        lists = learned_lists(task, catalog, load_ranker(inputs["ranker"]), *evidence, *asked, keeps_others=True)
    for name, array in lists._asdict().items():
        np.save(task.output / f"{name}.npy", array)
    lengths = np.sum(lists.products != NOTHING, axis=1)
    return Outcome(
        f"{np.count_nonzero(lengths):,} of {len(catalog):,} products have an alternative above the cut-off; "
        f"the median list has {np.median(lengths):.0f}"
    )


def _cut_off(task: Task, default: float) -> float:
    configured = task.config.alternatives.min_score
    return default if configured is None else configured


def paper_lists(task: Task, embeddings: Artefact, anchors: np.ndarray, is_candidate: np.ndarray, keep: int) -> Lists:
    source = embeddings.facts["source"]
    least = _cut_off(task, _CUT_OFF[source])
    found = nearest(load_vectors(embeddings), anchors, is_candidate, keep, least, "nmslib")
    return Lists(*found, np.full(found.products.shape, _REASON[source], np.int8))


def learned_lists(
    task: Task,
    catalog: pd.DataFrame,
    ranker: "Ranker | None",
    counts: pd.DataFrame,
    content: Artefact,
    embeddings: Artefact,
    anchors: np.ndarray,
    is_candidate: np.ndarray,
    keep: int,
    keeps_others: bool = False,
) -> Lists:
    from recsys.alternatives import candidates, lists
    from recsys.alternatives.links import Links
    from recsys.alternatives.ranker import CutOffs

    links = Links.of(counts, catalog)
    vectors = load_content(content) | ({candidates.NETWORK: load_vectors(embeddings)} if ranker else {})
    signals = list(
        candidates.signals(catalog, vectors, links, keep, task.config.alternatives.learned.neighbors).values()
    )
    score, defaults = (
        (ranker.chances, ranker.cut_offs) if ranker else (candidates.content_scores, lists.CONTENT_CUT_OFFS)
    )
    least = CutOffs(*(_cut_off(task, default) for default in defaults))
    return lists.rank(signals, links, score, anchors, is_candidate, keep, least, keeps_others)
