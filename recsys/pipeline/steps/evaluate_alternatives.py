"""The evaluate step of the alternatives."""

import numpy as np
import pandas as pd

from recsys.alternatives import baselines
from recsys.alternatives.neighbors import NOTHING
from recsys.evaluation.alternatives import BASELINES, coverage
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.neighbors import load_lists
from recsys.pipeline.steps.pairs import load_graph
from recsys.pipeline.task import Outcome, Task
from recsys.report.content import NOT_MEASURED


def evaluate(task: Task) -> Outcome:
    shares = _coverage(task)
    metrics = {**task.inputs["backtest"].facts, "coverage": shares}
    described = ", ".join(f"{name.replace('_', ' ')} {share['alone']:.1%}" for name, share in shares.items())
    return Outcome(f"coverage: {described or NOT_MEASURED}", metrics)


def _coverage(task: Task) -> dict[str, dict[str, float]]:
    """Of the lists that get published, over the products that the catalogues of both dates hold."""
    model_catalog, recipe = load_catalog(task.inputs["model_catalog"]), task.inputs["backtest"].facts["recipe"]
    model_rows = pd.Index(model_catalog.id).get_indexer(load_catalog(task.inputs["catalog"], ["id"]).id)
    in_both = model_rows >= 0
    matrices = (baselines.attribute_vectors(model_catalog), load_graph(task.inputs["pairs"], held_out=False))
    is_covered = {
        name: np.diff(matrix.indptr)[model_rows[in_both]] > 0 for name, matrix in zip(BASELINES, matrices, strict=True)
    }
    is_covered[recipe] = load_lists(task.inputs["neighbors"]).products[in_both, 0] != NOTHING
    return coverage(is_covered, recipe) if in_both.any() else {}
