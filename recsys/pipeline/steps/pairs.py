"""The steps that count pairs, and reading what they stored."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives.sampling import is_enough, pair_graph
from recsys.evaluation.alternatives import ENOUGH_CASES, MAX_CASES, TEST_DAYS
from recsys.parquet import read_frame
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_days import Day, count_clicks, count_events, days_before
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.patching import is_large
from recsys.pipeline.table import ADDED_PAIRS, PAIRS
from recsys.pipeline.task import Outcome, Task

if TYPE_CHECKING:
    from recsys.alternatives.links import Links

_KINDS = ["compared", "viewed", "switched", "bought"]
_EVENTS_PER_STRIDE = 2_000_000
_EARLIER = [f"earlier_{kind}" for kind in _KINDS]


class Tables(NamedTuple):
    """`clicks` are those before the evaluation's two weeks, and `cases` come from those weeks."""

    pairs: pd.DataFrame
    clicks: pd.DataFrame
    cases: pd.DataFrame


def strays(counts: Any, min_coviews: int, stride: int) -> tuple[Any, Any]:
    """Which pairs met only once, and which pairs are in the sample of those. `counts` are pandas's or Spark's.

    They are most of all pairs. None can be a link or a complement, so they count only in sums, where a sample will do.
    """
    is_stray = (counts.compared == 0) & (counts.viewed < min_coviews) & (counts.switched <= 1) & (counts.bought <= 1)
    return is_stray, (counts.a + counts.b) % stride == 0


def load_counts(pairs: Artefact, held_out: bool) -> pd.DataFrame:
    """With `held_out`, exactly what a count before the evaluation's two weeks would have given."""
    counts = read_frame(pairs.path / "pairs.parquet", columns=["a", "b", *(_EARLIER if held_out else _KINDS)])
    counts = counts.set_axis(["a", "b", *_KINDS], axis=1).astype(np.int32)
    counts["viewed"] *= counts.viewed >= pairs.facts["min_coviews"]
    is_stray, is_sampled = strays(counts, pairs.facts["min_coviews"], pairs.facts["stride"])
    counts["weight"] = np.where(is_stray, pairs.facts["stride"], 1).astype(np.int32)
    return counts[counts[_KINDS].any(axis=1) & (~is_stray | is_sampled | (not held_out))]


def load_links(pairs: Artefact, catalog: pd.DataFrame, held_out: bool = False) -> "Links":
    from recsys.alternatives.links import Links

    return Links.of(load_counts(pairs, held_out), catalog)


def load_graph(pairs: Artefact, held_out: bool) -> sparse.csr_array:
    """The paper's graph: compared pairs, joined by co-viewed ones while those are too few to train on."""
    counts, products = load_counts(pairs, held_out), pairs.facts["products"]
    sessions = (
        counts.compared
        if is_enough(_linked(counts[counts.compared > 0]), products)
        else counts.compared + counts.viewed
    )
    return pair_graph(counts.a.to_numpy(), counts.b.to_numpy(), sessions.to_numpy(), products)


def _linked(pairs: pd.DataFrame) -> int:
    return len(np.union1d(pairs.a, pairs.b))


def load_recent(pairs: Artefact) -> sparse.csr_array:
    """The pairs that have met since the model date: of counts that were made anew, all of them."""
    ends = read_frame(
        pairs.path / ("recent.parquet" if "since" in pairs.facts else "pairs.parquet"), ["a", "b"]
    ).astype(np.int32)
    return pair_graph(ends.a.to_numpy(), ends.b.to_numpy(), np.ones(len(ends)), pairs.facts["products"])


def load_cases(pairs: Artefact) -> pd.DataFrame:
    return read_frame(pairs.path / "cases.parquet")


def count(task: Task) -> Outcome:
    products = len(load_catalog(task.inputs["model_catalog"], ["id"]))
    days = days_before(task.inputs["events"], task.date, task.config.signals.history_days)
    test_start, min_coviews = task.date - timedelta(TEST_DAYS), task.config.signals.min_coviews
    columns = (["a", "b", *_KINDS, *_EARLIER], ["product", "count"], ["anchor", "wanted"])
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
    counts = read_frame(earlier.path / "pairs.parquet", ["a", "b", *_KINDS]).astype(np.int32)
    a, b = moved[counts.a], moved[counts.b]
    counts = counts.assign(a=np.minimum(a, b).astype(np.int32), b=np.maximum(a, b).astype(np.int32))
    counts, recent = counts[counts.a >= 0], _count_since_model_date(task)

    def keys(pairs: pd.DataFrame) -> pd.Index:
        return pd.Index(pairs.a.to_numpy(np.int64) * len(ids) + pairs.b.to_numpy())

    place = keys(recent).get_indexer(keys(counts))
    counts.loc[place >= 0, _KINDS] += recent[_KINDS].to_numpy()[place[place >= 0]]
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
        return pd.DataFrame(columns=["a", "b", *_KINDS], dtype=np.int32)
    from recsys.pipeline.steps.event_window import event_window
    from recsys.signals.pairs import count_pairs
    from recsys.signals.spark import to_pandas

    with event_window(task, days, task.inputs["catalog"]) as events:
        counts = count_pairs(events, task.config.signals.min_coviews, task.date, count_events(days).total())
        return to_pandas(counts.select("a", "b", *_KINDS))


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
