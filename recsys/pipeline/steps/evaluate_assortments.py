"""The two steps that evaluate assortments."""

from typing import Any

import numpy as np
import pandas as pd

from recsys.assortments.topics import TEXT, VARIANTS
from recsys.evaluation.assortments import (
    JACCARD_DAYS,
    assortment_jaccard,
    scored_pairs,
    top_products,
    topics_per_assortment,
)
from recsys.pipeline.event_days import count_clicks, days_before
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.sets import load_sets
from recsys.pipeline.steps.topics import load_mixtures, load_model, load_vocabulary
from recsys.pipeline.steps.verticals import load_kinds, pieces
from recsys.pipeline.task import Outcome, Task
from recsys.report import markdown

_JACCARD = "jaccard.parquet"
_TOP_WORDS = 8


def jaccard(task: Task) -> Outcome:
    days = days_before(task.inputs["events"], task.date, JACCARD_DAYS)
    sets = pd.concat(load_sets(task.inputs["sets"], variant) for variant in task.inputs["sets"].facts["variants"])
    pairs = {
        pair for seed, members in zip(sets.seed, sets.members, strict=True) for pair in scored_pairs(seed, members)
    }
    logged = count_clicks(days)
    if not pairs or not logged:
        return Outcome("no clicks in the last two months, or no pairs, so Jaccard is not measured", {"clicks": 0})

    from recsys.pipeline.steps.event_window import event_window
    from recsys.signals.jaccard import session_jaccard
    from recsys.signals.products import clicks, only
    from recsys.signals.spark import to_pandas

    ids = load_catalog(task.inputs["catalog"], ["id"]).id.tolist()
    with event_window(task, days, ids, check_ids=False) as events:
        asked = events.sparkSession.createDataFrame(pd.DataFrame(sorted(pairs), columns=["a", "b"], dtype=np.int32))
        scored = to_pandas(session_jaccard(clicks(only(events, pieces(load_kinds(task.inputs["verticals"])))), asked))
    scored.to_parquet(task.output / _JACCARD)
    summary = f"{np.sum(scored.jaccard > 0):,} of {len(scored):,} pairs were clicked together in {len(days)} days"
    return Outcome(summary, {"clicks": logged})


def evaluate(task: Task) -> Outcome:
    scores, clicks = None, task.inputs["jaccard"].facts["clicks"]
    if clicks:
        scores = pd.read_parquet(task.inputs["jaccard"].path / _JACCARD).set_index(["a", "b"]).jaccard.to_dict()
    metrics: dict[str, Any] = dict.fromkeys(VARIANTS)
    topics, described = {}, []
    for variant in task.inputs["sets"].facts["variants"]:
        sets = load_sets(task.inputs["sets"], variant)
        mixtures, has_words = load_mixtures(task.inputs["mixtures"], variant)
        mean = assortment_jaccard(sets.seed, sets.members, scores) if scores else None
        histogram = topics_per_assortment(mixtures, sets.members)
        metrics[variant] = {
            "assortments": len(sets),
            "jaccard": mean,
            "clicks": clicks,
            "topics_per_assortment": histogram,
        }
        topics[variant] = _describe_topics(task, variant, mixtures * has_words[:, None])
        described.append(f"{variant} {markdown.NOT_MEASURED if mean is None else f'{mean:.5f}'}")
    (task.output / markdown.FILE).write_text(markdown.assortments_report(metrics, topics), "utf-8")
    return Outcome(f"mean Jaccard: {', '.join(described)}; more in {markdown.FILE}", metrics)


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
        for row, products in zip(shares, top_products(mixtures), strict=True)
    ]
