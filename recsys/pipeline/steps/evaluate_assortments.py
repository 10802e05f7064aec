"""The evaluate step of the assortments."""

from typing import Any

import numpy as np

from recsys.assortments.topics import VARIANTS
from recsys.evaluation.assortments import catalogue_use, topics_per_assortment
from recsys.pipeline.steps.jaccard import OWN_SETS
from recsys.pipeline.steps.stored_sets import load_sets
from recsys.pipeline.steps.topics import load_mixtures
from recsys.pipeline.task import Outcome, Task
from recsys.report.content import NOT_MEASURED


def evaluate(task: Task) -> Outcome:
    jaccard, built = task.inputs["jaccard"].facts, task.inputs["sets"].facts["variants"]
    mixtures = {
        name: load_mixtures(task.inputs["mixtures"], name)[0] for name in task.inputs["mixtures"].facts["variants"]
    }
    metrics: dict[str, Any] = dict.fromkeys(VARIANTS)
    described = []
    for variant in built:
        sets = load_sets(task.inputs["sets"], variant)
        baselines = dict(jaccard["means"].get(variant, {}))
        mean = baselines.pop(OWN_SETS, None)
        histograms = {name: topics_per_assortment(own, sets.members[sets.rank == 0]) for name, own in mixtures.items()}
        metrics[variant] = {
            "assortments": len(sets.rank),
            "catalogue_use": catalogue_use(sets.seed, sets.members, int(np.count_nonzero(sets.owners.sum(axis=0)))),
            "auc": task.inputs["bundle"].facts.get("auc"),
            "jaccard": mean,
            "baselines": baselines,
            "clicks": jaccard["clicks"],
            "topics_per_assortment": histograms[variant],
            "in_other_topics": {name: own for name, own in histograms.items() if name not in built},
        }
        spelled, used = NOT_MEASURED if mean is None else f"{mean:.5f}", metrics[variant]["catalogue_use"]["used"]
        described.append(f"{variant}: mean Jaccard {spelled}, {used:.0%} of the pieces are in others' sets")
    return Outcome("; ".join(described), metrics)
