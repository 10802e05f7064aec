"""Gathers a run's report, once its version has met the gate. Every part is a sample of fixed size."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta

import pandas as pd

from recsys.assortments.styles import Styles
from recsys.evaluation.gate import Page, first_shown
from recsys.ingest.catalog_table import first_photos
from recsys.money import to_amount
from recsys.pipeline import reports
from recsys.pipeline.data_gaps import data_gaps
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.task import Task
from recsys.places import Place
from recsys.report import html, metrics
from recsys.report.content import Bars, Card, Change, Report, Series, Shelf, Verdict, label
from recsys.serving.reader import VersionReader
from recsys.serving.records import Assortment, Listing

CHANGES, SAMPLES, ALTERNATIVES_SHOWN, PIECES_SHOWN = 5, 12, 7, 12
STYLES, STYLE_EXAMPLES = 100, 4
_DATA_STEPS = ("catalog", "events", "pairs", "verticals", "baskets")
# By step and fact: a curve's title, and what its last value is the end of.
_CURVES = {
    ("network", "training_losses"): ("The Siamese network's training loss", "last step"),
    ("network", "validation_losses"): ("The Siamese network's validation loss", "last check"),
    ("ranker", "validation_losses"): ("The ranker's validation loss", "last tree"),
    ("bundle", "losses"): ("The loss of the room score's weights", "last iteration"),
}


class _Cards:
    def __init__(self, task: Task) -> None:
        self.catalog = load_catalog(task.inputs["catalog"], ["id", "title", "price", "category", "images", "available"])
        self._ids = pd.Index(self.catalog.id)

    def row(self, item_id: str) -> int:
        return int(self._ids.get_loc(item_id))

    def card(self, item_id: str, note: str = "", is_marked: bool = False) -> Card:
        if item_id not in self._ids:
            return Card(item_id, "", None, "", "no longer in the catalogue", is_marked)
        own = self.catalog.iloc[[self.row(item_id)]]
        return Card(item_id, own.title.item(), to_amount(own.price.item()), first_photos(own)[0], note, is_marked)


def write(task: Task, reader: VersionReader, verdict: Verdict, pages: list[Page], events: Mapping[date, int]) -> Place:
    """`pages` are a random sample."""
    version, cards, has_rooms = reader.version, _Cards(task), task.pipeline == "assortments"
    days = [min(events) + timedelta(n) for n in range((max(events) - min(events)).days + 1)] if events else []
    ends = (str(min(days, default="")), str(max(days, default="")))
    report = Report(
        task.config.shop.name,
        task.arm,
        version,
        verdict,
        (metrics.of_assortments if has_rooms else metrics.of_alternatives)(version, verdict.live),
        list(_changes(cards, pages)),
        list(_samples(cards, reader, pages)),
        dict(_styles(task, cards)) if has_rooms else {},
        metrics.topic_histograms(version) if has_rooms else [],
        list(_training(task)),
        {name: task.inputs[name].summary for name in _DATA_STEPS if name in task.inputs},
        list(data_gaps(task.config, task.date, task.inputs)),
        Series("Events a day", [events.get(day, 0) for day in days], *ends, "columns"),
    )
    page = html.render(report, task.config)
    return reports.save(task.artefacts, task.date, task.pipeline, task.arm, task.run_id, page)


def _changes(cards: _Cards, pages: list[Page]) -> Iterator[Change]:
    def side(own: list[str], other: list[str]) -> list[Card]:
        return [cards.card(item_id, is_marked=item_id not in other) for item_id in own[:ALTERNATIVES_SHOWN]]

    changed = []
    for old, new in pages:
        if old and old.variant_of is None:
            before, after = first_shown(old), first_shown(new)
            if share := 1 - len(set(before) & set(after)) / max(len(before), len(after)) if before or after else 0:
                changed.append((share, len(before) + len(after), new.item_id, before, after))
    for share, _, item_id, before, after in sorted(changed, key=lambda change: change[:2], reverse=True)[:CHANGES]:
        yield Change(cards.card(item_id), share, side(before, after), side(after, before))


def _samples(cards: _Cards, reader: VersionReader, pages: list[Page]) -> Iterator[Shelf]:
    covered = cards.catalog.iloc[[cards.row(page.new.item_id) for page in pages if first_shown(page.new)]]
    covered = covered[covered.available]
    in_turns = covered.id.iloc[covered.groupby("category").cumcount().argsort(kind="stable")]
    for number, listing in enumerate(map(reader.listing, in_turns[:SAMPLES])):
        if listing.alternatives:
            others = (cards.card(own.other_id, own.reason) for own in listing.alternatives[:ALTERNATIVES_SHOWN])
            yield Shelf("", [cards.card(listing.item_id, is_marked=True), *others])
        elif listing.assortments:
            # Every other sample is a budget tier, where there is one.
            tiers = [room for room in listing.assortments if room.budget is not None and number % 2]
            yield _room(cards, listing, (tiers or listing.assortments)[0])


def _room(cards: _Cards, listing: Listing, room: Assortment) -> Shelf:
    total = " of ".join(f"{amount:,.2f}" for amount in (room.price, room.budget) if amount)
    caption = (label(room.room or "set"), total, room.style and f"style: {room.style}", room.reason)
    pieces = [
        cards.card(item_id, label(vertical or ""), item_id == listing.item_id)._replace(price=price)
        for item_id, vertical, price in zip(room.items, room.verticals, room.prices, strict=True)
    ]
    return Shelf(" · ".join(filter(None, caption)), pieces[:PIECES_SHOWN])


def _styles(task: Task, cards: _Cards) -> Iterable[tuple[str, list[Shelf]]]:
    bundle = task.inputs["bundle"]
    for variant in bundle.facts["variants"]:
        styles = Styles.load(bundle.path / variant).all[:STYLES]
        examples = (cards.catalog.id.iloc[style.examples[:STYLE_EXAMPLES]] for style in styles)
        shelves = [
            Shelf(f"{style.topic}. {', '.join(style.words) or 'no word stands out'}", list(map(cards.card, ids)))
            for style, ids in zip(styles, examples, strict=True)
        ]
        yield variant, shelves


def _training(task: Task) -> Iterator[Series | Bars]:
    facts = {name: artefact.facts for name, artefact in task.inputs.items()}
    for (step, fact), (title, end) in _CURVES.items():
        if len(losses := facts.get(step, {}).get(fact, ())) > 1:
            yield Series(title, losses, "start", end)
    if weights := facts.get("bundle", {}).get("weights"):
        ranked = dict(sorted(weights.items(), key=lambda weight: -weight[1]))
        yield Bars("What makes pieces go together", "Each signal's learned weight.", ranked, ".1f")
