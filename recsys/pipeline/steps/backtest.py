"""The backtest step: how lists made without the last two weeks would have done in them."""

import numpy as np
import pandas as pd

from recsys.alternatives.neighbors import Lists
from recsys.evaluation.alternatives import BASELINES, DEPTHS, compare_methods, popularity_groups
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.catalog import load_descriptions, load_product_counts
from recsys.pipeline.steps.neighbors import learned_signals, paper_lists, scoring
from recsys.pipeline.steps.network import NETWORK
from recsys.pipeline.steps.ranker import learn
from recsys.pipeline.steps.stored_pairs import load_cases, load_graph, load_links
from recsys.pipeline.task import Outcome, Task

_COVERED = "covered.npy"


def load_covered(backtest: Artefact) -> dict[str, np.ndarray]:
    """For each baseline, whether it has a list for each product of the model date."""
    return dict(zip(BASELINES, np.load(backtest.path / _COVERED), strict=True))


def _learned_lists(
    task: Task, catalog: pd.DataFrame, anchors: np.ndarray, is_candidate: np.ndarray, keep: int
) -> Lists:
    from recsys.alternatives import lists
    from recsys.alternatives.memo import Memo

    network, links = task.inputs["held_out"], load_links(task.inputs["pairs"], catalog, held_out=True)
    ranker = learn(task, catalog, network, links) if network.facts["source"] == NETWORK else None
    memo = Memo(len(catalog), network.path)
    signals = learned_signals(
        task, catalog, links, task.inputs["model_content"], network if ranker else None, keep, memo
    )
    score, least = scoring(task, ranker)
    return lists.rank(signals, links, score, anchors, is_candidate, keep, least)


def measure(task: Task) -> Outcome:
    from recsys.alternatives import baselines, facts

    pairs, recipe = task.inputs["pairs"], task.config.alternatives.recipe
    test = {"recipe": recipe, **pairs.facts["test"]}
    catalog = load_descriptions(task.inputs["model_catalog"])
    attributes = facts.attribute_vectors(catalog)
    np.save(
        task.output / _COVERED, [np.diff(own.indptr) > 0 for own in (attributes, load_graph(pairs, held_out=False))]
    )
    if not test["cases"]:
        unmeasured: dict[str, object] = {"raw": None, "common_cases": 0, "commonly_covered": None, "groups": {}}
        return Outcome("precision and recall are not measured", test | unmeasured)

    held_out, cases = task.inputs["held_out"], load_cases(pairs)
    anchors, anchor_of_case = np.unique(cases.anchor, return_inverse=True)
    keep = max(DEPTHS)
    asked = (anchors, np.ones(len(catalog), bool), keep)
    own = paper_lists(task, held_out, *asked) if recipe == "paper" else _learned_lists(task, catalog, *asked)
    lists = (
        baselines.attribute_based(attributes, anchors, keep),
        baselines.frequently_compared(load_graph(pairs, held_out=True), anchors, keep),
        own.products,
    )
    by_case = {name: shown[anchor_of_case] for name, shown in zip((*BASELINES, recipe), lists, strict=True)}
    groups = popularity_groups(load_product_counts(pairs, "clicks"))[cases.anchor]
    metrics = test | compare_methods(by_case, cases.wanted.tolist(), anchor_of_case, groups)
    recalls = ", ".join(f"{name.replace('_', ' ')} {row['recall@10']:.1%}" for name, row in metrics["raw"].items())
    return Outcome(f"recall@10 over {len(cases):,} cases: {recalls}", metrics)
