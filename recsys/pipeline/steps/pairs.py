"""The pairs step, and reading what it stored."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives.sampling import is_enough, pair_graph
from recsys.evaluation.alternatives import MAX_CASES, TEST_DAYS
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_days import Day, count_clicks, count_events, days_before
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.task import Outcome, Task
from recsys.progress import log

_PAIRS, _CASES = "pairs.parquet", "cases.parquet"
_NAMES = {"compare": "co-compared", "view": "co-viewed"}


def load_graph(pairs: Artefact, held_out: bool) -> sparse.csr_array:
    """Compared pairs, joined by co-viewed ones while those are too few to train on.

    With `held_out`, only the sessions before the evaluation's two weeks count.
    """
    table = pd.read_parquet(pairs.path / _PAIRS)
    counted = "earlier" if held_out else "sessions"
    products, min_coviews = pairs.facts["products"], pairs.facts["min_coviews"]
    used = table[(table.event == "compare") & (table[counted] > 0)]
    if not is_enough(_linked(used), products):
        used = pd.concat([used, table[(table.event == "view") & (table[counted] >= min_coviews)]])
    return pair_graph(used.a.to_numpy(np.int32), used.b.to_numpy(np.int32), used[counted].to_numpy(), products)


def _linked(pairs: pd.DataFrame) -> int:
    return len(np.union1d(pairs.a, pairs.b))


def load_cases(pairs: Artefact) -> pd.DataFrame:
    return pd.read_parquet(pairs.path / _CASES)


def count(task: Task) -> Outcome:
    ids = load_catalog(task.inputs["model_catalog"], ["id"]).id.tolist()
    days = days_before(task.inputs["events"], task.date, task.config.signals.history_days)
    test_start = task.date - timedelta(TEST_DAYS)
    found: dict[str, pd.DataFrame] = {}
    cases = None
    if count_clicks(days):
        found, cases = _with_spark(task, days, ids, test_start)
    tables = [table.assign(event=event) for event, table in found.items()]
    pairs = pd.concat(tables) if tables else pd.DataFrame(columns=["event", "a", "b", "sessions", "earlier"])
    pairs.sort_values(["event", "a", "b"], ignore_index=True).to_parquet(task.output / _PAIRS)
    cases = pd.DataFrame(columns=["anchor", "bought"]) if cases is None else cases
    cases.to_parquet(task.output / _CASES)

    kinds = " and ".join(f"{len(table):,} {_NAMES[event]}" for event, table in found.items())
    summary = f"{kinds} pairs over {_linked(pairs):,} products" if found else "no views or compares, so no pairs"
    facts = {"products": len(ids), "min_coviews": task.config.signals.min_coviews, "cases": len(cases)}
    return Outcome(summary, facts | {"test_start": str(test_start), "test_end": str(task.date)})


def _with_spark(
    task: Task, days: list[Day], ids: list[str], test_start: date
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame | None]:
    from recsys.pipeline.steps.event_window import event_window
    from recsys.signals.pairs import bought_after_viewing, count_pairs
    from recsys.signals.spark import to_pandas

    logged, min_coviews = count_events(days), task.config.signals.min_coviews
    found, cases, compared = {}, None, 0
    with event_window(task, days, ids) as events:
        if logged["compare"]:
            found["compare"] = to_pandas(count_pairs(events, "compare", 1, test_start))
            compared = _linked(found["compare"].query("earlier > 0"))
        if logged["view"] and not is_enough(compared, len(ids)):
            log(f"too few products were compared, so those viewed together in {min_coviews} or more sessions count")
            found["view"] = to_pandas(count_pairs(events, "view", min_coviews, test_start))
        if count_events([day for day in days if day.date >= test_start]).keys() >= {"view", "purchase"}:
            cases = to_pandas(bought_after_viewing(events.where(events.day >= test_start), MAX_CASES))
    return found, cases
