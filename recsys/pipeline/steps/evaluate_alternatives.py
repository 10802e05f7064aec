"""The evaluate step of the alternatives."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives import baselines
from recsys.alternatives.neighbors import NOTHING, nearest
from recsys.evaluation.alternatives import BASELINES, DEPTHS, NETWORK, compare_methods, coverage
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.neighbors import cut_off, load_neighbors
from recsys.pipeline.steps.network import load_vectors
from recsys.pipeline.steps.pairs import load_cases, load_graph
from recsys.pipeline.task import Outcome, Task
from recsys.progress import log
from recsys.report import markdown


def evaluate(task: Task) -> Outcome:
    model_catalog = load_catalog(task.inputs["model_catalog"])
    attributes = baselines.attribute_vectors(model_catalog)
    period = {key: task.inputs["pairs"].facts[key] for key in ("test_start", "test_end")}
    shares = _coverage(task, model_catalog, attributes)
    metrics = period | _precision_and_recall(task, attributes) | {"coverage": shares}
    (task.output / markdown.FILE).write_text(markdown.alternatives_report(metrics), "utf-8")

    log("coverage: " + ", ".join(f"{name.replace('_', ' ')} {share['alone']:.1%}" for name, share in shares.items()))
    if not metrics["raw"]:
        return Outcome("precision and recall are not measured", metrics)
    recalls = ", ".join(f"{name.replace('_', ' ')} {row['recall@10']:.1%}" for name, row in metrics["raw"].items())
    return Outcome(f"recall@10 over {metrics['cases']:,} cases: {recalls}; more in {markdown.FILE}", metrics)


def _precision_and_recall(task: Task, attributes: sparse.csr_array) -> dict[str, Any]:
    cases = load_cases(task.inputs["pairs"])
    if cases.empty:
        return {"cases": 0, "raw": None, "common_cases": 0, "commonly_covered": None}
    held_out, keep = task.inputs["held_out"], max(DEPTHS)
    anchors, anchor_of_case = np.unique(cases.anchor, return_inverse=True)
    vectors = load_vectors(held_out)
    lists = (
        baselines.attribute_based(attributes, anchors, keep),
        baselines.frequently_compared(load_graph(task.inputs["pairs"], held_out=True), anchors, keep),
        nearest(vectors, anchors, np.ones(len(vectors), bool), keep, cut_off(task, held_out)).products,
    )
    by_case = {name: shown[anchor_of_case] for name, shown in zip((*BASELINES, NETWORK), lists, strict=True)}
    return compare_methods(by_case, cases.bought.tolist())


def _coverage(task: Task, model_catalog: pd.DataFrame, attributes: sparse.csr_array) -> dict[str, dict[str, float]]:
    """Of the lists that get published, over the products that the catalogues of both dates hold."""
    ids = load_catalog(task.inputs["catalog"], ["id"]).id
    model_rows = pd.Index(model_catalog.id).get_indexer(ids)
    in_both = model_rows >= 0
    matrices = (attributes, load_graph(task.inputs["pairs"], held_out=False))
    is_covered = {
        name: np.diff(matrix.indptr)[model_rows[in_both]] > 0 for name, matrix in zip(BASELINES, matrices, strict=True)
    }
    is_covered[NETWORK] = load_neighbors(task.inputs["neighbors"]).products[in_both, 0] != NOTHING
    return coverage(is_covered) if in_both.any() else {}
