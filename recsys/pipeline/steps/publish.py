"""The publish steps: artefacts to listings, and listings to the store."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import msgspec
import numpy as np

from recsys.evaluation import gate
from recsys.money import to_amount
from recsys.pipeline.event_days import days_before
from recsys.pipeline.steps.catalog import keep_model_catalog, load_catalog
from recsys.pipeline.table import PIPELINES
from recsys.pipeline.task import Outcome, Task
from recsys.progress import blocks, log
from recsys.report import markdown
from recsys.serving import publishing
from recsys.serving.connect import open_store
from recsys.serving.records import Alternative, Assortment, Listing, Origin, Version
from recsys.serving.store import Store

_PRODUCTS_PER_BLOCK = 1000
_CHURN_SAMPLE = 1000


def alternatives(task: Task) -> Outcome:
    from recsys.alternatives.neighbors import NOTHING
    from recsys.alternatives.reasons import WORDING
    from recsys.evaluation.alternatives import main_metric
    from recsys.pipeline.steps.neighbors import load_lists

    ids = load_catalog(task.inputs["catalog"], ["id"]).id.to_numpy()
    lists = load_lists(task.inputs["neighbors"])

    def listing(row: int, item_id: str, title: str, price: float | None) -> Listing:
        found = lists.products[row] != NOTHING
        others, scores = ids[lists.products[row, found]], lists.scores[row, found].astype(np.float64).round(6)
        reasons = (WORDING[reason] for reason in lists.reasons[row, found].tolist())
        return Listing(item_id, title, price, list(map(Alternative, others.tolist(), scores.tolist(), reasons)))

    model, bundle, evaluation = (task.inputs[name] for name in ("ranker", "embeddings", "evaluate"))
    quality = main_metric(evaluation.facts)
    return _publish(task, Origin(task.config.alternatives.recipe, model.id, bundle.id, evaluation.id), quality, listing)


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
    return _publish(task, origin, main_metric(evaluation.facts[variant]), listing)


def _update_availability(task: Task, store: Store, available: dict[str, bool]) -> None:
    """It reaches the live lists of both pipelines even when this version meets no gate, so it has one of its own."""
    if any(stored.date > task.date for pipeline in PIPELINES for stored in store.versions(pipeline)):
        return  # a backfill's catalogue may be an old snapshot
    if objection := gate.too_much_sold_out(task.config.gate, available, store.unavailable()):
        log(f"availability is left as it was: {objection}")
    else:
        publishing.update_availability(store, available)


def _publish(
    task: Task, origin: Origin, quality: float | None, listing: Callable[[int, str, str, float | None], Listing]
) -> Outcome:
    products = load_catalog(task.inputs["catalog"], ["id", "title", "price", "available"])

    def listings() -> Iterator[Listing]:
        for rows in blocks("listings", len(products), _PRODUCTS_PER_BLOCK):
            for row, item_id, title, price, _ in products[rows].itertuples():
                yield listing(row, item_id, title, to_amount(price))

    evaluation = task.inputs["evaluate"]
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

        verdict = publishing.go_live(store, version, objections)
        _update_availability(task, store, dict(zip(products.id, products.available, strict=True)))
    keep_model_catalog(task)
    log(f"the version {verdict}")
    return Outcome(f"{version.covered:,} of {version.products:,} products have {task.pipeline}", id=version.id)
