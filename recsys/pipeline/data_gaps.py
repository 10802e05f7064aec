"""What a shop's data lacks, and what each gap will cost."""

from collections.abc import Iterator, Mapping
from datetime import date

from recsys.config.settings import Config
from recsys.money import NO_PRICE
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_days import count_events, days_before
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.photos import photo_owners
from recsys.pipeline.steps.verticals import load_kinds, pieces

NEEDED = ("catalog", "events", "verticals", "baskets")


def _of(count: int, total: int, noun: str) -> str:
    return f"{count:,} of {total:,} {noun} ({count / total:.1%})"


def data_gaps(config: Config, day: date, inputs: Mapping[str, Artefact]) -> Iterator[str]:
    """Without the assortments' verticals and baskets among the `inputs`, it says nothing about those."""
    catalog = load_catalog(inputs["catalog"], ["title", "description", "price", "category", "available", "images"])
    placed = len(pieces(load_kinds(inputs["verticals"]))) if "verticals" in inputs else len(catalog)
    pictured = {owner for owners in photo_owners(catalog.images, config).values() for owner in owners}
    lacking = {
        "have no text: only behaviour and photos can place them": (
            (catalog.title == "") & (catalog.description == "")
        ).sum(),
        "have no photo: rooms match them by words and behaviour, not by look or colour": len(catalog) - len(pictured),
        "have no price: no room with a budget holds them": (catalog.price == NO_PRICE).sum(),
        "have no category: alternatives are less sure of their kind": (catalog.category == "").sum(),
        "are in no vertical: they get no rooms": len(catalog) - placed,
        "are sold out or hidden: they are not recommended": (~catalog.available).sum(),
    }
    yield from (f"{_of(count, len(catalog), 'products')} {cost}" for cost, count in lacking.items() if count)

    events = count_events(days_before(inputs["events"], day, config.signals.history_days))
    if not events:
        yield "there are no events: all comes from content, and nothing can be evaluated"
        return
    facts = inputs["baskets"].facts if "baskets" in inputs else None
    if facts and (unmatched := facts["events"] - facts["matched_events"]):
        yield f"{_of(unmatched, facts['events'], 'events')} name no product of the catalogue: they teach nothing"
    if facts and (unused := facts["all_baskets"] - facts["baskets"]):
        smallest, largest = config.assortments.basket_limits
        limits = f"{smallest} to {largest} pieces (assortments.basket_size)"
        yield f"{_of(unused, facts['all_baskets'], 'baskets')} are outside {limits}: rooms do not learn from them"
    if not events["view"] + events["compare"]:
        yield "no event is a view or a compare: alternatives come from content"
    if not events["purchase"]:
        yield "no event is a purchase: rooms learn from clicks alone"
