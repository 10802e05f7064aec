"""The evaluate step of the alternatives."""

import pandas as pd

from recsys.alternatives.neighbors import NOTHING
from recsys.evaluation.alternatives import coverage
from recsys.pipeline.steps.backtest import load_covered
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.neighbors import load_lists
from recsys.pipeline.task import Outcome, Task
from recsys.report.content import NOT_MEASURED


def evaluate(task: Task) -> Outcome:
    shares = _coverage(task)
    metrics = {**task.inputs["backtest"].facts, "coverage": shares}
    described = ", ".join(f"{name.replace('_', ' ')} {share['alone']:.1%}" for name, share in shares.items())
    return Outcome(f"coverage: {described or NOT_MEASURED}", metrics)


def _coverage(task: Task) -> dict[str, dict[str, float]]:
    """Of the lists that get published, over the products that the catalogues of both dates hold."""
    backtest, (then, now) = (
        task.inputs["backtest"],
        (load_catalog(task.inputs[name], ["id"]).id for name in ("model_catalog", "catalog")),
    )
    model_rows, recipe = pd.Index(then).get_indexer(now), backtest.facts["recipe"]
    in_both = model_rows >= 0
    is_covered = {name: own[model_rows[in_both]] for name, own in load_covered(backtest).items()}
    is_covered[recipe] = load_lists(task.inputs["neighbors"]).products[in_both, 0] != NOTHING
    return coverage(is_covered, recipe) if in_both.any() else {}
