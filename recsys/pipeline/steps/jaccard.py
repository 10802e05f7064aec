"""The jaccard step."""

import numpy as np
import pandas as pd

from recsys.assortments.verticals import first_kinds, number_types
from recsys.config.events import CLICKS
from recsys.evaluation.assortments import JACCARD_DAYS, assortment_jaccard, baseline_sets, scored_pairs
from recsys.pipeline.event_days import count_clicks, days_before
from recsys.pipeline.steps.baskets import load_gatherings
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.stored_sets import load_sets
from recsys.pipeline.steps.verticals import load_kinds, pieces
from recsys.pipeline.task import Outcome, Task

OWN_SETS = "own"
_SETS_SAMPLED = 20_000


def _sets_to_score(task: Task, variant: str) -> tuple[list[np.ndarray], dict[str, list[np.ndarray]]]:
    """The seeds of a sample of the best sets, and their members: as built, and by each baseline."""
    sets = load_sets(task.inputs["sets"], variant)
    sampled = np.random.default_rng(0).permutation(np.flatnonzero(sets.rank == 0))[:_SETS_SAMPLED]
    catalog = load_catalog(task.inputs["catalog"], ["category", "available"])
    types = number_types(first_kinds(load_kinds(task.inputs["verticals"])), catalog.category)
    sales = load_gatherings(task.inputs["baskets"], "baskets").members.sum(axis=0)
    seeds, members = (np.split(own.indices, own.indptr[1:])[:-1] for own in (sets.seed[sampled], sets.members[sampled]))
    return seeds, {OWN_SETS: members, **baseline_sets(seeds, members, types, catalog.available.to_numpy(), sales)}


def measure(task: Task) -> Outcome:
    # Nearly all sets are then the same, and the gate asks for it only at a retraining.
    if task.earlier and task.inputs["sets"].facts["is_patched"]:
        return Outcome(task.earlier.summary, {**task.earlier.facts, "can_be_patched": False})
    days = days_before(task.inputs["events"], task.date, min(JACCARD_DAYS, task.config.signals.history_days))
    logged = count_clicks(days)
    variants = {variant: _sets_to_score(task, variant) for variant in task.inputs["sets"].facts["variants"] if logged}
    pairs = {
        pair
        for seeds, methods in variants.values()
        for sets in methods.values()
        for seed, members in zip(seeds, sets, strict=True)
        for pair in scored_pairs(seed.tolist(), members.tolist())
    }
    if not pairs:
        summary = "no clicks in the last two months, or no pairs, so Jaccard is not measured"
        return Outcome(summary, {"clicks": 0, "means": {}})

    from recsys.pipeline.steps.event_window import event_window
    from recsys.signals.jaccard import session_jaccard
    from recsys.signals.products import only
    from recsys.signals.spark import to_pandas

    with event_window(task, days, task.inputs["catalog"], check_ids=False) as events:
        asked = events.sparkSession.createDataFrame(pd.DataFrame(sorted(pairs), columns=["a", "b"], dtype=np.int32))
        of_pieces = only(events, pieces(load_kinds(task.inputs["verticals"])))
        scored = to_pandas(session_jaccard(of_pieces.where(events.event.isin(*CLICKS)), asked))
    scores = scored.set_index(["a", "b"]).jaccard.to_dict()
    means = {
        variant: {name: assortment_jaccard(seeds, sets, scores) for name, sets in methods.items()}
        for variant, (seeds, methods) in variants.items()
    }
    summary = f"{np.sum(scored.jaccard > 0):,} of {len(scored):,} pairs were clicked together in {len(days)} days"
    return Outcome(
        summary, {"clicks": logged, "means": means, "can_be_patched": task.inputs["sets"].facts["can_be_patched"]}
    )
