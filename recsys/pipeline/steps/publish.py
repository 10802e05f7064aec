"""The publish steps: artefacts to listings, and listings to the store."""

from collections.abc import Callable, Iterator

import msgspec
import numpy as np

from recsys.money import to_amount
from recsys.pipeline.steps.catalog import keep_model_catalog, load_catalog
from recsys.pipeline.task import Outcome, Task
from recsys.progress import blocks, log
from recsys.report import markdown
from recsys.serving import publishing
from recsys.serving.connect import open_store
from recsys.serving.records import Alternative, Assortment, Listing, Origin

_PRODUCTS_PER_BLOCK = 1000


def alternatives(task: Task) -> Outcome:
    from recsys.alternatives.neighbors import NOTHING
    from recsys.pipeline.steps.neighbors import load_neighbors

    ids = load_catalog(task.inputs["catalog"], ["id"]).id.to_numpy()
    neighbors, reason = load_neighbors(task.inputs["neighbors"]), task.inputs["neighbors"].facts["reason"]

    def listing(row: int, item_id: str, title: str, price: float | None) -> Listing:
        found = neighbors.products[row] != NOTHING
        others, scores = ids[neighbors.products[row, found]], neighbors.cosines[row, found].astype(np.float64).round(6)
        results = [
            Alternative(other, score, reason) for other, score in zip(others.tolist(), scores.tolist(), strict=True)
        ]
        return Listing(item_id, title, price, alternatives=results)

    origin = Origin(task.config.alternatives.recipe, task.inputs["embeddings"].id, task.inputs["evaluate"].id)
    return _publish(task, origin, listing)


def assortments(task: Task) -> Outcome:
    from recsys.assortments.pages import sets_by_product
    from recsys.pipeline.steps.sets import load_sets

    settings = task.config.assortments
    variant = settings.variant
    if variant not in task.inputs["sets"].facts["variants"]:
        log("there is no visual variant without photos, so the multimodal one is published")
        variant = "multimodal"
    sets = load_sets(task.inputs["sets"], variant)
    stored = [msgspec.json.decode(text, type=Assortment) for text in sets.assortment]
    shown = sets_by_product(sets.owners, sets.seed, sets.members, settings.keep)

    def listing(row: int, item_id: str, title: str, price: float | None) -> Listing:
        return Listing(item_id, title, price, assortments=[stored[position] for position in shown.get(row, ())])

    origin = Origin(settings.recipe, task.inputs["bundle"].id, task.inputs["evaluate"].id, variant)
    return _publish(task, origin, listing)


def _publish(task: Task, origin: Origin, listing: Callable[[int, str, str, float | None], Listing]) -> Outcome:
    products = load_catalog(task.inputs["catalog"], ["id", "title", "price"])

    def listings() -> Iterator[Listing]:
        for rows in blocks("listings", len(products), _PRODUCTS_PER_BLOCK):
            for row, item_id, title, price in products[rows].itertuples():
                yield listing(row, item_id, title, to_amount(price))

    evaluation = task.inputs["evaluate"]
    with open_store(task.config) as store:
        version = publishing.load(
            store, publishing.Draft(task.pipeline, task.date, origin, dict(evaluation.facts), listings)
        )
        verdict = publishing.go_live(store, version)
    keep_model_catalog(task)
    log(f"report: {evaluation.path / markdown.FILE}")
    summary = f"{version.covered:,} of {version.products:,} products have {task.pipeline}; the version {verdict}"
    return Outcome(summary, id=version.id)
