"""The steps that count pairs."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from recsys.evaluation.alternatives import ENOUGH_CASES, MAX_CASES, TEST_DAYS
from recsys.parquet import read_frame
from recsys.pipeline.event_days import Day, count_clicks, count_events, days_before
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.patching import is_large
from recsys.pipeline.steps.stored_pairs import EARLIER, KINDS, strays
from recsys.pipeline.table import ADDED_PAIRS, PAIRS
from recsys.pipeline.task import Outcome, Task

_EVENTS_PER_STRIDE = 2_000_000


class Tables(NamedTuple):
    """`clicks` are those before the evaluation's two weeks, and `cases` come from those weeks."""

    pairs: pd.DataFrame
    clicks: pd.DataFrame
    cases: pd.DataFrame


def count(task: Task) -> Outcome:
    products = len(load_catalog(task.inputs["model_catalog"], ["id"]))
    days = days_before(task.inputs["events"], task.date, task.config.signals.history_days)
    test_start, min_coviews = task.date - timedelta(TEST_DAYS), task.config.signals.min_coviews
    columns = (["a", "b", *KINDS, *EARLIER], ["product", "count"], ["anchor", "wanted"])
    tables, kind_of_case = Tables(*(pd.DataFrame(columns=names) for names in columns)), None
    summary = "no views or compares, so no pairs"
    stride = 1 + count_events([day for day in days if day.date < test_start]).total() // _EVENTS_PER_STRIDE
    if count_clicks(days):
        tables, kind_of_case = _with_spark(task, days, test_start, stride)
        pairs = tables.pairs
        summary = (
            f"{np.sum(pairs.compared > 0):,} co-compared and {np.sum(pairs.viewed >= min_coviews):,} co-viewed pairs; "
            f"of {np.sum(pairs.switched > 0):,} pairs one was bought, and of {np.sum(pairs.bought > 0):,} both"
            + (f"; of those that met only once, one in {stride} is kept" if stride > 1 else "")
        )
    for name, table in tables._asdict().items():
        table.to_parquet(task.output / f"{name}.parquet")
    test = {
        "test_start": str(test_start),
        "test_end": str(task.date),
        "cases": len(tables.cases),
        "wanted": kind_of_case,
    }
    return Outcome(summary, {"products": products, "min_coviews": min_coviews, "stride": stride, "test": test})


def count_recent(task: Task) -> Outcome:
    if task.config.alternatives.recipe == "paper":
        return Outcome("the paper's lists use no counts", id=task.inputs["pairs"].id)
    if task.model_date < task.run_date and is_large(task, task.inputs["pairs"].facts["products"]):
        return Outcome(
            "the later days are added to the model date's counts", id=replace(task, step=ADDED_PAIRS).execute()
        )
    inputs = {"model_catalog": task.inputs["catalog"], "events": task.inputs["events"]}
    counted = replace(task, step=PAIRS, model_date=task.run_date, inputs=inputs).execute()
    return Outcome("the lists use all events before the run's date", id=counted)


def add_recent(task: Task) -> Outcome:
    """A pair that met only once in the later days counts only if it is known already."""
    ids, earlier = pd.Index(load_catalog(task.inputs["catalog"], ["id"]).id), task.inputs["pairs"]
    moved = ids.get_indexer(load_catalog(task.inputs["model_catalog"], ["id"]).id)
    counts = read_frame(earlier.path / "pairs.parquet", ["a", "b", *KINDS]).astype(np.int32)
    a, b = moved[counts.a], moved[counts.b]
    counts = counts.assign(a=np.minimum(a, b).astype(np.int32), b=np.maximum(a, b).astype(np.int32))
    counts, recent = counts[counts.a >= 0], _count_since_model_date(task)

    def keys(pairs: pd.DataFrame) -> pd.Index:
        return pd.Index(pairs.a.to_numpy(np.int64) * len(ids) + pairs.b.to_numpy())

    place = keys(recent).get_indexer(keys(counts))
    counts.loc[place >= 0, KINDS] += recent[KINDS].to_numpy()[place[place >= 0]]
    is_known = np.bincount(place[place >= 0], minlength=len(recent)) > 0
    is_stray = strays(recent, task.config.signals.min_coviews, 1)[0]
    pd.concat([counts, recent[~is_known & ~is_stray]], ignore_index=True).to_parquet(task.output / "pairs.parquet")
    met = recent.loc[is_known | ~is_stray, ["a", "b"]]
    met.to_parquet(task.output / "recent.parquet", index=False)
    facts = {**earlier.facts, "products": len(ids), "since": str(task.model_date)}
    return Outcome(f"{len(met):,} pairs have met since {task.model_date}", facts)


def _count_since_model_date(task: Task) -> pd.DataFrame:
    days = days_before(task.inputs["events"], task.date, (task.date - task.model_date).days)
    if not count_clicks(days):
        return pd.DataFrame(columns=["a", "b", *KINDS], dtype=np.int32)
    from recsys.pipeline.steps.event_window import event_window
    from recsys.signals.pairs import count_pairs
    from recsys.signals.spark import to_pandas

    with event_window(task, days, task.inputs["catalog"]) as events:
        counts = count_pairs(events, task.config.signals.min_coviews, task.date, count_events(days).total())
        return to_pandas(counts.select("a", "b", *KINDS))


def _with_spark(task: Task, days: list[Day], test_start: date, stride: int) -> tuple[Tables, str | None]:
    from recsys.pipeline.steps.event_window import event_window
    from recsys.signals import pairs as signals
    from recsys.signals.spark import to_pandas

    tested = count_events([day for day in days if day.date >= test_start]).keys()
    # The paper's test comes first. A shop with too few purchases is tested on what else it logs.
    tests: dict[str, tuple[set[str], Callable[..., Any]]] = {
        "bought later": ({"view", "purchase"}, signals.bought_after_viewing),
        "compared": ({"compare"}, partial(signals.in_one_session, event="compare")),
        "viewed": ({"view"}, partial(signals.in_one_session, event="view")),
    }
    cases, kind_of_case = pd.DataFrame(columns=["anchor", "wanted"]), None
    with event_window(task, days, task.inputs["model_catalog"]) as events:
        counts = signals.count_pairs(events, task.config.signals.min_coviews, test_start, count_events(days).total())
        is_stray, is_sampled = strays(counts, task.config.signals.min_coviews, stride)
        pairs = to_pandas(counts.where(~is_stray | is_sampled))
        clicks = to_pandas(signals.clicks_by_product(events.where(events.day < test_start)))
        for kind, (needed, find_cases) in tests.items():
            if needed <= tested and len(cases) < ENOUGH_CASES:
                found = to_pandas(find_cases(events.where(events.day >= test_start), limit=MAX_CASES))
                cases, kind_of_case = (found, kind) if len(found) > len(cases) else (cases, kind_of_case)
    return Tables(pairs.sort_values(["a", "b"], ignore_index=True), clicks, cases), kind_of_case
