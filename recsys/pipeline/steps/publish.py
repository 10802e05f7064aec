"""The publish steps: artefacts to listings, and listings to the store."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

from recsys.alternatives.rules import Merchandiser
from recsys.digest import digest
from recsys.ingest.product_rows import CANONICAL, INTERNAL
from recsys.money import to_amount
from recsys.pipeline.event_days import days_before
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.going_live import Release
from recsys.pipeline.task import Outcome, Task
from recsys.progress import blocks, log
from recsys.serving import publishing
from recsys.serving.connect import open_store
from recsys.serving.records import Assortment, Listing, Origin

_PRODUCTS_PER_BLOCK = 1000


def alternatives(task: Task) -> Outcome:
    from recsys.alternatives.neighbors import NOTHING
    from recsys.alternatives.reasons import WORDING
    from recsys.evaluation.alternatives import main_metric
    from recsys.pipeline.steps.neighbors import load_lists

    lists, (catalog, merchandiser) = load_lists(task.inputs["neighbors"]), _products(task)

    def listing(row: int, item_id: str, title: str, price: float | None) -> Listing:
        found = lists.products[row] != NOTHING
        others, scores = lists.products[row, found].tolist(), lists.scores[row, found].astype(np.float64).round(6)
        reasons = (WORDING[reason] for reason in lists.reasons[row, found].tolist())
        return Listing(
            item_id, title, price, list(merchandiser.edit(row, zip(others, scores.tolist(), reasons, strict=True)))
        )

    model, bundle, evaluation = (task.inputs[name] for name in ("ranker", "embeddings", "evaluate"))
    settings, rules = task.config.alternatives, digest(task.config.rules.model_dump(mode="json"))
    origin = Origin(
        settings.recipe, model.id, bundle.id, evaluation.id, None, rules, settings.keep, task.config.rules.max_per_brand
    )
    return _publish(task, catalog, merchandiser.withheld, origin, main_metric(evaluation.facts), listing)


def assortments(task: Task) -> Outcome:
    from recsys.evaluation.assortments import main_metric
    from recsys.pipeline.steps.stored_sets import load_sets

    settings = task.config.assortments
    variant = settings.variant
    if variant not in task.inputs["sets"].facts["variants"]:
        log("there is no visual variant without photos, so the multimodal one is published")
        variant = "multimodal"
    shown = defaultdict(list)
    for owners, text in load_sets(task.inputs["sets"], variant, ["owners", "assortment"]).itertuples(index=False):
        for owner in owners.tolist():
            shown[owner].append(text)
    decode = msgspec.json.Decoder(Assortment).decode

    def listing(row: int, item_id: str, title: str, price: float | None) -> Listing:
        return Listing(item_id, title, price, assortments=list(map(decode, shown.get(row, ()))))

    model, bundle, evaluation = (task.inputs[name] for name in ("topics", "bundle", "evaluate"))
    origin = Origin(settings.recipe, model.id, bundle.id, evaluation.id, variant)
    catalog, merchandiser = _products(task)
    return _publish(task, catalog, merchandiser.withheld, origin, main_metric(evaluation.facts[variant]), listing)


def _products(task: Task) -> tuple[pd.DataFrame, Merchandiser]:
    catalog = load_catalog(
        task.inputs["catalog"], [c for c in (*CANONICAL, *INTERNAL) if c not in ("description", "images")]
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
    listing: Callable[[int, str, str, float | None], Listing],
) -> Outcome:
    products = catalog[["id", "title", "price", "variant_ids"]]

    def listings() -> Iterator[Listing]:
        for rows in blocks("listings", len(products), _PRODUCTS_PER_BLOCK):
            for row, item_id, title, price, variant_ids in products[rows].itertuples():
                yield listing(row, item_id, title, to_amount(price))
                yield from (Listing(variant_id, "", None, variant_of=item_id) for variant_id in variant_ids)

    evaluation = task.inputs["evaluate"]
    origin = replace(origin, currencies=tuple(task.inputs["catalog"].facts["currencies"]))
    days = days_before(task.inputs["events"], task.date, task.config.signals.history_days)
    events_by_day = {day.date: sum(day.events.values()) for day in days}
    draft = publishing.Draft(
        task.pipeline, task.date, origin, sum(events_by_day.values()), quality, dict(evaluation.facts), listings
    )
    with open_store(task.config) as store:
        version = publishing.load(store, draft)

        Release(task, store, version, catalog, withheld, events_by_day).carry_out()
    return Outcome(f"{version.covered:,} of {version.products:,} products have {task.pipeline}", id=version.id)
