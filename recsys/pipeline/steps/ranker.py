"""The ranker step."""

from typing import TYPE_CHECKING

import pandas as pd

from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.catalog import load_descriptions
from recsys.pipeline.steps.content import load_content
from recsys.pipeline.steps.network import NETWORK, load_thinned_vectors
from recsys.pipeline.steps.stored_pairs import load_links
from recsys.pipeline.task import Outcome, Task
from recsys.progress import log

if TYPE_CHECKING:
    from recsys.alternatives.links import Links
    from recsys.alternatives.ranker import Ranker


def load_ranker(artefact: Artefact) -> "Ranker | None":
    from recsys.alternatives.ranker import Ranker

    return Ranker.load(artefact.path) if artefact.facts["is_trained"] else None


def train(task: Task) -> Outcome:
    if task.config.alternatives.recipe == "paper":
        return Outcome("the paper's recipe ranks by cosine", {"is_trained": False})
    catalog, ranker = load_descriptions(task.inputs["model_catalog"]), None
    if task.inputs["network"].facts["source"] == NETWORK:
        ranker = learn(task, catalog, task.inputs["network"], load_links(task.inputs["pairs"], catalog))
    if ranker is None:
        summary = "there are too few events to learn from, so lists come from content, and from what links there are"
        return Outcome(summary, {"is_trained": False})
    ranker.save(task.output)
    linked, unlinked = ranker.cut_offs
    if ranker.trust < 1:
        log(f"there are few events, so lists lean on content: what was learned counts for {ranker.trust:.0%}")
    summary = (
        f"{ranker.trees.num_trees():,} trees; validation gives a cut-off of {linked:.3f}, "
        f"or {unlinked:.3f} for a product with no link"
    )
    return Outcome(summary, {"is_trained": True, "validation_losses": ranker.validation_losses})


def learn(task: Task, catalog: pd.DataFrame, network: Artefact, links: "Links") -> "Ranker | None":
    from recsys.alternatives import candidates, ranker
    from recsys.alternatives.memo import Memo

    settings, seed, memo = task.config.alternatives.learned, task.config.random_seed, Memo(len(catalog), network.path)
    vectors = load_content(task.inputs["model_content"]) | {candidates.NETWORK: load_thinned_vectors(network)}
    signals = candidates.signals(catalog, vectors, links.thinned(seed)[0], engine=settings.neighbors, memo=memo)
    return ranker.train(list(signals.values()), links, settings.max_trees, seed)
