"""The publish steps: artefacts to listings, and listings to the store."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

from recsys.alternatives.rules import Merchandiser
from recsys.digest import digest
from recsys.evaluation import gate
from recsys.ingest.product_rows import CANONICAL, INTERNAL
from recsys.money import to_amount
from recsys.pipeline.event_days import days_before
from recsys.pipeline.steps.catalog import keep_model_catalog, load_catalog
from recsys.pipeline.table import PIPELINES
from recsys.pipeline.task import Outcome, Task
from recsys.progress import blocks, log
from recsys.report import markdown
from recsys.serving import publishing, stock
from recsys.serving.connect import open_store
from recsys.serving.records import Assortment, Listing, Offer, Origin, Stock, Version
from recsys.serving.store import Store

_PRODUCTS_PER_BLOCK = 1000
_CHURN_SAMPLE = 1000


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


def _update_availability(task: Task, store: Store, catalog: pd.DataFrame, withheld: set[int]) -> None:
    """It reaches the live lists of both pipelines even when this version meets no gate, so it has one of its own."""

    def listed() -> Iterator[Stock]:
        for row, item_id, stored in catalog[["id", "offers"]].itertuples():
            offers = [Offer(tuple(own["ids"]), own["in_stock"], to_amount(own["price"])) for own in stored]
            yield Stock(item_id, offers, offers, row in withheld)

    known = store.stocks()
    stocks = stock.after_catalog(known, listed())
    objection = gate.too_much_sold_out(task.config.gate, *map(stock.count_available, (stocks, known)))
    if objection and task.config.gate.enabled:
        log(f"stock and prices are left as they were: {objection}")
        # New products need a row all the same, and a block holds in any case.
        blocked = set(catalog.id[list(withheld)])
        stocks |= {i: replace(own, is_withheld=own.is_withheld or i in blocked) for i, own in known.items()}
    store.write_stocks(stock.differing(stocks, known))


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
    log(f"report: {evaluation.place / markdown.FILE}")
    days = days_before(task.inputs["events"], task.date, task.config.signals.history_days)
    events_by_day = {day.date: sum(day.events.values()) for day in days}
    draft = publishing.Draft(
        task.pipeline, task.date, origin, sum(events_by_day.values()), quality, dict(evaluation.facts), listings
    )
    with open_store(task.config) as store:
        version = publishing.load(store, draft)

        def objections(live: Version) -> list[str]:
            if not task.config.gate.enabled:
                log("the gate is off")
                return []
            churned = gate.churn(
                (store.listing(task.pipeline, live.id, item_id), store.listing(task.pipeline, version.id, item_id))
                for item_id in products.id.sample(min(len(products), _CHURN_SAMPLE), random_state=0)
            )
            if churned is not None:
                log(f"{churned:.1%} of what the pages show differs from the live version")
            return gate.objections(task.config.gate, version, live, events_by_day, churned)

        update = cache(lambda: _update_availability(task, store, catalog, withheld))
        # A backfill's catalogue may be an old snapshot.
        later = {stored.id for name in PIPELINES for stored in store.versions(name) if stored.date > task.date}
        live = {pointer.live for name in PIPELINES if (pointer := store.pointer(name))}
        # Before the switch, since lists hold sold-out products too.
        verdict = publishing.go_live(store, version, objections, update if later.isdisjoint(live) else lambda: None)
        if not later:
            update()
    keep_model_catalog(task)
    log(f"the version {verdict}")
    return Outcome(f"{version.covered:,} of {version.products:,} products have {task.pipeline}", id=version.id)
