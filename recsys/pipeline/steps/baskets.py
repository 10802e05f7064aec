"""The baskets step, and reading what it stored."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.assortments.gatherings import BOUGHT, CLICKED, PARTNER_COLUMNS, Gatherings
from recsys.matrices import renumber_columns
from recsys.parquet import read_frame
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_days import Day, count_clicks, count_events, days_before
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.patching import begin_patch, is_large
from recsys.pipeline.steps.verticals import load_kinds, pieces
from recsys.pipeline.task import Outcome, Task

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# The learned recipe reads the first two tables, and the paper's all but the visits.
_COLUMNS = {
    "baskets": ["products", "fold"],
    "visits": ["products", "fold"],
    "partners": PARTNER_COLUMNS,
    "sales": ["product", "count"],
}
_GATHERINGS = ("baskets", "visits")


def load_gatherings(artefact: Artefact, name: str) -> Gatherings:
    """The "baskets" or the "visits", in an order that is as good as random."""
    return Gatherings(sparse.load_npz(artefact.path / f"{name}.npz"), np.load(artefact.path / f"{name}_folds.npy"))


def _save_gatherings(task: Task, name: str, gatherings: Gatherings) -> None:
    sparse.save_npz(task.output / f"{name}.npz", gatherings.members, compressed=False)
    np.save(task.output / f"{name}_folds.npy", gatherings.folds)


def _as_gatherings(table: pd.DataFrame, products: int) -> Gatherings:
    columns = np.concatenate([np.empty(0, np.int32), *table.products])
    starts = np.cumsum([0, *map(len, table.products)])
    members = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(table), products))
    return Gatherings(members, table.fold.to_numpy(int))


def load_partners(artefact: Artefact) -> pd.DataFrame:
    return read_frame(artefact.path / "partners.parquet")


def collect(task: Task) -> Outcome:
    catalog = load_catalog(task.inputs["catalog"], ["id", "available"])
    can_be_patched = task.config.assortments.recipe == "learned" and is_large(task, len(catalog))
    if can_be_patched and (patch := begin_patch(task, catalog[["id"]])):
        for name in _GATHERINGS:
            members, folds = load_gatherings(patch.earlier, name)
            _save_gatherings(task, name, Gatherings(renumber_columns(members, patch.moved, len(catalog)), folds))
        # Each day starts from the last whole count, so that a product which is missing for a day loses nothing.
        return Outcome(
            patch.earlier.summary, {**patch.earlier.facts, "products": len(catalog), "can_be_patched": False}
        )
    days = days_before(task.inputs["events"], task.date, task.config.signals.history_days)
    tables = {name: pd.DataFrame(columns=columns) for name, columns in _COLUMNS.items()}
    counts = {"matched_events": 0, "all_baskets": 0}
    if logged := count_events(days).total():
        found, counts = _with_spark(task, days, catalog)
        tables |= found
    for name, table in tables.items():
        if name in _GATHERINGS:
            _save_gatherings(task, name, _as_gatherings(table, len(catalog)))
        else:
            table.to_parquet(task.output / f"{name}.parquet")
    smallest, largest = task.config.assortments.basket_limits
    counts["baskets"] = len(tables["baskets"])
    summary = f"{counts['matched_events'] / logged:.1%} of the events are of catalogue products; " if logged else ""
    summary += f"{counts['baskets']:,} of {counts['all_baskets']:,} baskets have {smallest} to {largest} pieces"
    if task.config.assortments.recipe == "learned":
        summary += f"; {len(tables['visits']):,} visits clicked several"
    elif task.config.rooms:
        paired = tables["partners"]["product"].nunique()
        summary += f"; clicks or purchases suggest a seed partner for {paired:,} products"
    return Outcome(
        summary,
        {
            "products": len(catalog),
            "events": logged,
            "is_large": can_be_patched,
            "can_be_patched": can_be_patched,
            **counts,
        },
    )


def _with_spark(task: Task, days: list[Day], catalog: pd.DataFrame) -> tuple[dict[str, pd.DataFrame], dict[str, int]]:
    from pyspark.sql.functions import xxhash64

    from recsys.pipeline.steps.event_window import event_window
    from recsys.signals import baskets as signals
    from recsys.signals.products import only
    from recsys.signals.spark import to_pandas

    kinds = load_kinds(task.inputs["verticals"])
    with event_window(task, days, task.inputs["catalog"]) as all_events:
        events = only(all_events, pieces(kinds))
        baskets = signals.baskets(events, task.date, *task.config.assortments.basket_limits)
        tables = {"baskets": to_pandas(baskets.orderBy(xxhash64("products"), "fold"))}
        if task.config.assortments.recipe == "learned":
            tables["visits"] = to_pandas(signals.visits(events, count_clicks(days)))
        else:
            tables["partners"] = _partners(task, events, kinds[catalog.available])
            tables["sales"] = to_pandas(signals.sales(events))
        every_basket = signals.baskets(events, task.date, 1, len(catalog))
        return tables, {"matched_events": all_events.count(), "all_baskets": every_basket.count()}


def _partners(task: Task, events: "DataFrame", kinds: pd.DataFrame) -> pd.DataFrame:
    from recsys.signals import baskets as signals
    from recsys.signals.products import clicks, product_table
    from recsys.signals.spark import to_pandas

    # A couch and a table are a purchase together, though too small for a basket.
    bought = signals.as_sessions(
        signals.baskets(events, task.date, 2, task.config.assortments.basket_limits[1])
    ).cache()
    partners = []
    for name, room in task.config.rooms.items():
        if len(room.seed) == 2:
            firsts, seconds = (
                product_table(events.sparkSession, kinds.index[kinds[name].isin(list(room.kinds(vertical)))].to_numpy())
                for vertical in room.seed
            )
            for reason, sessions in ((CLICKED, clicks(events)), (BOUGHT, bought)):
                partners.append(
                    to_pandas(signals.best_partners(sessions, firsts, seconds)).assign(room=name, reason=reason)
                )
    return pd.concat(partners)[PARTNER_COLUMNS] if partners else pd.DataFrame(columns=PARTNER_COLUMNS)
