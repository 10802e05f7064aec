"""The jaccard step."""

import numpy as np
import pandas as pd

from recsys.evaluation.assortments import JACCARD_DAYS, scored_pairs
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_days import count_clicks, days_before
from recsys.pipeline.steps.stored_sets import load_best_sets
from recsys.pipeline.steps.verticals import load_kinds, pieces
from recsys.pipeline.task import Outcome, Task

_JACCARD = "jaccard.parquet"


def load_scores(jaccard: Artefact) -> dict[tuple[int, int], float]:
    """Empty if it was not measured."""
    if not jaccard.facts["clicks"]:
        return {}
    return pd.read_parquet(jaccard.path / _JACCARD).set_index(["a", "b"]).jaccard.to_dict()


def measure(task: Task) -> Outcome:
    days = days_before(task.inputs["events"], task.date, min(JACCARD_DAYS, task.config.signals.history_days))
    sets = pd.concat(load_best_sets(task.inputs["sets"], variant) for variant in task.inputs["sets"].facts["variants"])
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

    with event_window(task, days, task.inputs["catalog"], check_ids=False) as events:
        asked = events.sparkSession.createDataFrame(pd.DataFrame(sorted(pairs), columns=["a", "b"], dtype=np.int32))
        scored = to_pandas(session_jaccard(clicks(only(events, pieces(load_kinds(task.inputs["verticals"])))), asked))
    scored.to_parquet(task.output / _JACCARD)
    summary = f"{np.sum(scored.jaccard > 0):,} of {len(scored):,} pairs were clicked together in {len(days)} days"
    return Outcome(summary, {"clicks": logged})
