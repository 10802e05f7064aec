"""Precision, recall and coverage, as in Guo et al., section 4."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from recsys.alternatives.neighbors import NOTHING

DEPTHS = (1, 5, 10)
TEST_DAYS = 14
MAX_CASES = 10_000
MIN_CASES_TO_JUDGE = 500
BASELINES = ("attribute_based", "frequently_compared")
NETWORK = "network"

Table = dict[str, dict[str, float]]


def precision_recall(lists: np.ndarray, bought: Sequence[np.ndarray]) -> dict[str, float]:
    """Means over cases: a list shown on an anchor's page, and what was then bought. No list counts as all misses."""
    hits = np.array([np.isin(shown, truth) for shown, truth in zip(lists, bought, strict=True)])
    wanted = np.array([len(truth) for truth in bought])
    precision = {f"precision@{k}": float(np.mean(hits[:, :k].sum(axis=1) / k)) for k in DEPTHS}
    return precision | {f"recall@{k}": float(np.mean(hits[:, :k].sum(axis=1) / wanted)) for k in DEPTHS}


def compare_methods(lists: Mapping[str, np.ndarray], bought: Sequence[np.ndarray]) -> dict[str, object]:
    """Table 4, over all cases, and Table 5, over those whose anchor both baselines cover."""
    common = np.flatnonzero(np.all([lists[name][:, 0] != NOTHING for name in BASELINES], axis=0))

    def table(cases: np.ndarray) -> Table | None:
        truths = [bought[case] for case in cases]
        return {name: precision_recall(shown[cases], truths) for name, shown in lists.items()} if truths else None

    return {
        "cases": len(bought),
        "raw": table(np.arange(len(bought))),
        "common_cases": len(common),
        "commonly_covered": table(common),
    }


def main_metric(metrics: Mapping[str, Any]) -> float | None:
    """The network's recall@10, if there were enough cases for a fall in it to mean something."""
    return metrics["raw"][NETWORK]["recall@10"] if metrics["cases"] >= MIN_CASES_TO_JUDGE else None


def coverage(is_covered: Mapping[str, np.ndarray]) -> Table:
    """The share of the catalogue for which each method has a list, alone and with the network's lists added."""
    return {
        name: {"alone": float(covered.mean()), "with_network": float((covered | is_covered[NETWORK]).mean())}
        for name, covered in is_covered.items()
    }
