"""The evaluate step of the assortments."""

from typing import Any

import numpy as np

from recsys.assortments.topics import TEXT, VARIANTS
from recsys.evaluation.assortments import (
    aligned_products,
    assortment_jaccard,
    catalogue_use,
    topics_per_assortment,
)
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.jaccard import load_scores
from recsys.pipeline.steps.stored_sets import load_best_sets, load_sets
from recsys.pipeline.steps.topics import load_mixtures, load_model, load_vocabulary
from recsys.pipeline.task import Outcome, Task
from recsys.report import markdown

_TOP_WORDS = 8


def evaluate(task: Task) -> Outcome:
    scores, clicks = load_scores(task.inputs["jaccard"]), task.inputs["jaccard"].facts["clicks"]
    metrics: dict[str, Any] = dict.fromkeys(VARIANTS)
    topics, described = {}, []
    for variant in task.inputs["sets"].facts["variants"]:
        sets = load_best_sets(task.inputs["sets"], variant)
        every = load_sets(task.inputs["sets"], variant, ["owners", "seed", "members"])
        products = len({owner for owners in every.owners for owner in owners.tolist()})
        mixtures, has_words = load_mixtures(task.inputs["mixtures"], variant)
        mean = assortment_jaccard(sets.seed, sets.members, scores) if scores else None
        histogram = topics_per_assortment(mixtures, sets.members)
        metrics[variant] = {
            "assortments": len(every),
            "catalogue_use": catalogue_use(every.seed, every.members, products),
            "catalogue_use_of_best": catalogue_use(sets.seed, sets.members, products),
            "auc": task.inputs["bundle"].facts.get("auc"),
            "jaccard": mean,
            "clicks": clicks,
            "topics_per_assortment": histogram,
        }
        topics[variant] = _describe_topics(task, variant, mixtures * has_words[:, None])
        jaccard = markdown.NOT_MEASURED if mean is None else f"{mean:.5f}"
        used = metrics[variant]["catalogue_use"]["used"]
        described.append(f"{variant}: mean Jaccard {jaccard}, {used:.0%} of the pieces are in others' sets")
    (task.output / markdown.FILE).write_text(markdown.assortments_report(metrics, topics), "utf-8")
    return Outcome(f"{'; '.join(described)}; more in {markdown.FILE}", metrics)


def _describe_topics(task: Task, variant: str, mixtures: np.ndarray) -> list[dict[str, Any]]:
    named = load_catalog(task.inputs["catalog"], ["id", "title"]).to_numpy()
    vocabulary = load_vocabulary(task.inputs["topics"])
    shares = load_model(task.inputs["topics"], variant).word_shares.get(TEXT, np.empty((mixtures.shape[1], 0)))
    return [
        {
            # The least share in a row is that of a word which the topic never took.
            "words": [vocabulary[word] for word in np.argsort(-row)[:_TOP_WORDS] if row[word] > row.min()],
            "products": named[products].tolist(),
        }
        for row, products in zip(shares, aligned_products(mixtures), strict=True)
    ]
