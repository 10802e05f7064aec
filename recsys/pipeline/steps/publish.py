"""The publish steps: artefacts to listings, and listings to the store."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Raw, json
from msgspec.structs import replace

from recsys.alternatives.rules import Merchandiser
from recsys.digest import digest
from recsys.ingest.catalog_table import CANONICAL, INTERNAL
from recsys.money import to_amount
from recsys.pipeline.event_days import days_before
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.going_live import Publication
from recsys.pipeline.task import Outcome, Task
from recsys.progress import log
from recsys.serving import publishing
from recsys.serving.connect import open_store
from recsys.serving.records import Listing, Origin
from recsys.workers import by_blocks

_PRODUCTS_PER_BLOCK = 20_000


def alternatives(task: Task) -> Outcome:
    from recsys.alternatives.neighbors import NOTHING
    from recsys.alternatives.reasons import WORDING
    from recsys.evaluation.alternatives import main_metric
    from recsys.pipeline.steps.neighbors import load_lists

    lists, (catalog, merchandiser) = load_lists(task.inputs["neighbors"]), _products(task)

    def edit(rows: slice) -> list[bytes]:
        lengths = np.sum(lists.products[rows] != NOTHING, axis=1).tolist()
        columns = (lists.products[rows], lists.scores[rows].astype(np.float64).round(6), wording[lists.reasons[rows]])
        found = (
            islice(zip(*own, strict=True), length)
            for length, *own in zip(lengths, *(column.tolist() for column in columns), strict=True)
        )
        return [json.encode(list(merchandiser.edit(row, own))) for row, own in enumerate(found, rows.start)]

    wording = pd.Series(WORDING).reindex(range(max(WORDING) + 1)).to_numpy()
    pages = enumerate(chain.from_iterable(by_blocks("listings", len(catalog), _PRODUCTS_PER_BLOCK, edit)))
    model, bundle, evaluation = (task.inputs[name] for name in ("ranker", "network", "evaluate"))
    settings, rules = task.config.alternatives, digest(task.config.rules.model_dump(mode="json"))
    origin = Origin(
        settings.recipe, model.id, bundle.id, evaluation.id, None, rules, settings.keep, task.config.rules.max_per_brand
    )
    return _publish(task, catalog, merchandiser.withheld, origin, main_metric(evaluation.facts), pages)


def assortments(task: Task) -> Outcome:
    from recsys.evaluation.assortments import main_metric
    from recsys.pipeline.steps.stored_sets import load_departed, pages_of

    settings = task.config.assortments
    variant = settings.variant
    if variant not in task.inputs["sets"].facts["variants"]:
        log("there is no visual variant without photos, so the multimodal one is published")
        variant = "multimodal"
    model, bundle, evaluation = (task.inputs[name] for name in ("topics", "bundle", "evaluate"))
    origin = Origin(settings.recipe, model.id, bundle.id, evaluation.id, variant)
    catalog, merchandiser = _products(task)
    pages, departed = pages_of(task.inputs["sets"], variant, len(catalog)), load_departed(task.inputs["sets"])
    return _publish(
        task, catalog, merchandiser.withheld, origin, main_metric(evaluation.facts[variant]), pages, departed
    )


def _products(task: Task) -> tuple[pd.DataFrame, Merchandiser]:
    catalog = load_catalog(
        task.inputs["catalog"], [c for c in (*CANONICAL, *INTERNAL) if c not in ("description", "images", "offers")]
    )
    merchandiser = Merchandiser(task.config.rules, catalog, task.config.alternatives.keep)
    if unknown := sorted(merchandiser.unknown):
        log(f'{len(unknown):,} ids in the rules are not in the catalogue, and have no effect, such as "{unknown[0]}"')
    return catalog, merchandiser


def _publish(
    task: Task,
    catalog: pd.DataFrame,
    withheld: set[int],
    origin: Origin,
    quality: float | None,
    pages: Iterable[tuple[int, bytes]],
    departed: Sequence[str] = (),
) -> Outcome:
    """`pages` has each product's row, and its alternatives or assortments as JSON."""

    def listings() -> Iterator[Listing]:
        ids, titles, prices, variants = (catalog[name].tolist() for name in ("id", "title", "price", "variant_ids"))
        for row, page in pages:
            shown: dict[str, Any] = {} if page == b"[]" else {task.pipeline: Raw(page)}
            yield Listing(ids[row], titles[row], to_amount(prices[row]), **shown)
            yield from (Listing(variant_id, "", None, variant_of=ids[row]) for variant_id in variants[row].tolist())

    evaluation = task.inputs["evaluate"]
    origin = replace(origin, currencies=tuple(task.inputs["catalog"].facts["currencies"]))
    days = days_before(task.inputs["events"], task.date, task.config.signals.history_days)
    events_by_day = {day.date: sum(day.events.values()) for day in days}
    draft = publishing.Draft(
        task.pipeline, task.date, origin, sum(events_by_day.values()), quality, dict(evaluation.facts), listings()
    )
    with open_store(task.config) as store:
        version = publishing.load(store, draft, task.scratch)
        Publication(task, store, version, catalog.id, withheld, departed, events_by_day).carry_out()
    return Outcome(f"{version.covered:,} of {version.products:,} products have {task.pipeline}", id=version.id)
