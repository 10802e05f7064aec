"""The neighbors step, and making lists by either recipe."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recsys.alternatives.neighbors import NOTHING, Lists, merged, nearest
from recsys.alternatives.reasons import Reason
from recsys.alternatives.texts import text_hashes
from recsys.ingest.catalog_table import first_photos
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.catalog import load_catalog, load_descriptions
from recsys.pipeline.steps.content import load_content
from recsys.pipeline.steps.network import NETWORK, WORDS, load_vectors
from recsys.pipeline.steps.patching import begin_patch, is_large
from recsys.pipeline.steps.ranker import load_ranker
from recsys.pipeline.steps.stored_pairs import load_links, load_recent
from recsys.pipeline.task import Outcome, Task

if TYPE_CHECKING:
    from recsys.alternatives.likeness import Signal
    from recsys.alternatives.links import Links
    from recsys.alternatives.memo import Memo
    from recsys.alternatives.ranker import CutOffs, Ranker

# The paper's cut-off suits its network, whose loss pushes cosines towards 0 or 1. Word vectors score far lower.
_CUT_OFF = {NETWORK: 0.8, WORDS: 0.4}
_REASON = {NETWORK: Reason.DESCRIBED_LIKE_RIVALS, WORDS: Reason.SIMILAR_DESCRIPTION}


def load_lists(artefact: Artefact) -> Lists:
    return Lists(*(np.load(artefact.path / f"{name}.npy") for name in Lists._fields))


def find(task: Task) -> Outcome:
    catalog, facts = load_descriptions(task.inputs["catalog"]), {}
    if task.config.alternatives.recipe == "paper":
        available, asked = catalog.available.to_numpy(), (task, task.inputs["embeddings"], np.arange(len(catalog)))
        lists = paper_lists(*asked, available, task.config.list_depth)
        if not available.all():
            lists = merged(lists, paper_lists(*asked, ~available, task.config.list_depth))
    else:
        facts["can_be_patched"] = is_large(task, len(catalog))
        lists = _todays_lists(task, catalog)
    for name, array in lists._asdict().items():
        np.save(task.output / f"{name}.npy", array)
    lengths = np.sum(lists.products != NOTHING, axis=1)
    return Outcome(
        f"{np.count_nonzero(lengths):,} of {len(catalog):,} products have an alternative above the cut-off; "
        f"the median list has {np.median(lengths):.0f}",
        facts,
    )


def _todays_lists(task: Task, catalog: pd.DataFrame) -> Lists:
    from recsys.alternatives import lists
    from recsys.alternatives.memo import Memo

    inputs, ranker, patch = task.inputs, load_ranker(task.inputs["ranker"]), None
    memo = Memo(
        len(catalog), inputs["network"].path if inputs["network"].facts.get("catalog") == inputs["catalog"].id else None
    )
    if is_large(task, len(catalog)):
        memo, patch = replace(memo, target=task.output), begin_patch(task, _described(task, catalog))
    if patch:
        memo = replace(memo, source=patch.earlier.path, moved=patch.moved)
    links, keep = load_links(inputs["recent_pairs"], catalog), task.config.list_depth
    signals = learned_signals(
        task, catalog, links, inputs["content"], inputs["embeddings"] if ranker else None, keep, memo
    )
    only = lists.worth_scoring_again(signals, links, patch.new, load_recent(inputs["recent_pairs"])) if patch else None
    score, least = scoring(task, ranker)
    found = lists.rank(
        signals,
        links,
        score,
        np.arange(len(catalog)),
        catalog.available.to_numpy(),
        keep,
        least,
        keeps_others=True,
        only=only,
    )
    del signals
    return lists.patched(load_lists(patch.earlier), patch.moved, only, found) if patch else found


def _described(task: Task, catalog: pd.DataFrame) -> pd.DataFrame:
    """A price counts only by its power of two, or a sale would make a large part of the catalogue new."""
    photos = first_photos(load_catalog(task.inputs["catalog"], ["images"]))
    return catalog[["id"]].assign(text=text_hashes(catalog), photo=photos, price=np.frexp(catalog.price.to_numpy())[1])


def _cut_off(task: Task, default: float) -> float:
    configured = task.config.alternatives.min_score
    return default if configured is None else configured


def paper_lists(task: Task, embeddings: Artefact, anchors: np.ndarray, is_candidate: np.ndarray, keep: int) -> Lists:
    source = embeddings.facts["source"]
    least = _cut_off(task, _CUT_OFF[source])
    found = nearest(load_vectors(embeddings), anchors, is_candidate, keep, least, "nmslib")
    return Lists(*found, np.full(found.products.shape, _REASON[source], np.int8))


def learned_signals(
    task: Task,
    catalog: pd.DataFrame,
    links: "Links",
    content: Artefact,
    embeddings: Artefact | None,
    keep: int,
    memo: "Memo",
) -> list["Signal"]:
    from recsys.alternatives import candidates

    vectors = load_content(content) | ({candidates.NETWORK: load_vectors(embeddings)} if embeddings else {})
    return list(
        candidates.signals(catalog, vectors, links, keep, task.config.alternatives.learned.neighbors, memo).values()
    )


def scoring(task: Task, ranker: "Ranker | None") -> tuple[Callable[[pd.DataFrame], np.ndarray], "CutOffs"]:
    from recsys.alternatives import candidates, lists
    from recsys.alternatives.ranker import CutOffs

    score, defaults = (
        (ranker.chances, ranker.cut_offs) if ranker else (candidates.content_scores, lists.CONTENT_CUT_OFFS)
    )
    return score, CutOffs(*(_cut_off(task, default) for default in defaults))
