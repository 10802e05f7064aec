"""The pairs step, and reading what it stored."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.alternatives.sampling import pair_graph
from recsys.evaluation.alternatives import MAX_CASES, TEST_DAYS
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_days import Day, count_events, days_before
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.task import Outcome, Task
from recsys.progress import log

_PAIRS, _CASES = "pairs.parquet", "cases.parquet"


def load_graph(pairs: Artefact, held_out: bool) -> sparse.csr_array:
    """With `held_out`, only the sessions before the evaluation's two weeks."""
    table = pd.read_parquet(pairs.path / _PAIRS)
    sessions = table["earlier" if held_out else "sessions"].to_numpy(np.int64)
    evidence = np.where(sessions >= pairs.facts["min_sessions"], sessions, 0)
    return pair_graph(table.a.to_numpy(np.int32), table.b.to_numpy(np.int32), evidence, pairs.facts["products"])


def load_cases(pairs: Artefact) -> pd.DataFrame:
    return pd.read_parquet(pairs.path / _CASES)


def count(task: Task) -> Outcome:
    ids = load_catalog(task.inputs["model_catalog"], ["id"]).id.tolist()
    days = days_before(task.inputs["events"], task.date, task.config.signals.history_days)
    test_start = task.date - timedelta(TEST_DAYS)
    pairs, cases = pd.DataFrame(columns=["a", "b", "sessions", "earlier"]), pd.DataFrame(columns=["anchor", "bought"])
    min_sessions, summary = 1, "no views or compares, so no pairs"
    if count_events(days).keys() & {"view", "compare"}:
        event, min_sessions, pairs, cases = _with_spark(task, days, ids, test_start, cases)
        linked = len(np.union1d(pairs.a, pairs.b))
        summary = (
            f"{len(pairs):,} {'co-compared' if event == 'compare' else 'co-viewed'} pairs over {linked:,} products"
        )
    pairs.sort_values(["a", "b"], ignore_index=True).to_parquet(task.output / _PAIRS)
    cases.to_parquet(task.output / _CASES)
    period = {"test_start": str(test_start), "test_end": str(task.date)}
    return Outcome(summary, {"products": len(ids), "min_sessions": min_sessions, "cases": len(cases), **period})


def _with_spark(
    task: Task, days: list[Day], ids: list[str], test_start: date, cases: pd.DataFrame
) -> tuple[str, int, pd.DataFrame, pd.DataFrame]:
    from pyspark.sql import functions as F

    from recsys.pipeline.steps.event_window import event_window
    from recsys.signals.pairs import bought_after_viewing, count_pairs
    from recsys.signals.spark import to_pandas

    logged = count_events(days)
    with event_window(task, days, ids) as events:
        for event, min_sessions in (("compare", 1), ("view", task.config.signals.min_coviews)):
            if logged[event]:
                signal = event, min_sessions
                pairs = to_pandas(count_pairs(events, event, test_start).where(F.col("sessions") >= min_sessions))
                if len(pairs):
                    break
        if signal[0] == "view":
            log(f"no products were compared, so pairs are those viewed together in {signal[1]} or more sessions")
        if count_events([day for day in days if day.date >= test_start]).keys() >= {"view", "purchase"}:
            cases = to_pandas(bought_after_viewing(events.where(F.col("day") >= test_start), MAX_CASES))
    return *signal, pairs, cases
