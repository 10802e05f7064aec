"""The part of publishing that both pipelines share: the store, the gate, availability and the report."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cache

import pandas as pd
from msgspec.structs import replace

from recsys.config.experiments import MAIN_ARM
from recsys.errors import Refused
from recsys.evaluation import gate
from recsys.money import to_amount
from recsys.pipeline.steps import report
from recsys.pipeline.steps.catalog import keep_model_catalog, load_offers
from recsys.pipeline.table import PIPELINES
from recsys.pipeline.task import Task
from recsys.progress import log
from recsys.report.content import Verdict
from recsys.serving import publishing, stock
from recsys.serving.arms import apply_split
from recsys.serving.reader import VersionReader
from recsys.serving.records import Offer, Stock, Version
from recsys.serving.store import Store

_PAGES_SAMPLED = 1000


class Publication:
    """One loaded version on its way to the pointer. `withheld` are the catalogue's hidden and blocked rows.

    Its listings may still name products that have `departed` from the catalogue.
    """

    def __init__(
        self,
        task: Task,
        store: Store,
        version: Version,
        ids: pd.Series,
        withheld: set[int],
        departed: Sequence[str],
        events: Mapping[date, int],
    ) -> None:
        self._task, self._store, self._version = task, store, version
        self._ids, self._withheld, self._departed, self._events = ids, withheld, departed, events
        self._pages = cache(self._sample_pages)
        self._judged_by: Version | None = None
        self._objections: list[str] = []

    def carry_out(self) -> None:
        """A refused version has its report too."""
        task, store = self._task, self._store
        update = cache(self._update_availability)
        # A backfill's catalogue may be an old snapshot.
        later = {stored.id for name in PIPELINES for stored in store.versions(name) if stored.date > task.date}
        live = {pointer.live for name in PIPELINES for pointer in store.pointers(name).values()}
        try:
            # Before the switch, since lists hold sold-out products too.
            before_switch = update if later.isdisjoint(live) else lambda: None
            outcome = publishing.go_live(store, self._version, self._gate, before_switch, task.arm)
        except Refused:
            self._report(None)
            raise
        if not later:
            update()
        apply_split(store, task.pipeline, task.config.running_experiment(task.pipeline))
        keep_model_catalog(task)
        log(f"the version {outcome}")
        self._report(outcome)

    def _sample_pages(self, live_id: str | None) -> list[gate.Page]:
        ids, pipeline = self._ids, self._task.pipeline
        return [
            gate.Page(self._store.listing(pipeline, live_id, item_id) if live_id else None, new)
            for item_id in ids.sample(min(len(ids), _PAGES_SAMPLED), random_state=0)
            if (new := self._store.listing(pipeline, self._version.id, item_id))
        ]

    def _gate(self, live: Version) -> list[str]:
        if not self._task.config.gate.enabled:
            log("the gate is off")
            return []
        churned = gate.churn(self._pages(live.id))
        if churned is not None:
            log(f"{churned:.1%} of what the pages show differs from the live version")
        self._judged_by = live
        self._objections = gate.objections(self._task.config.gate, self._version, live, self._events, churned)
        return self._objections

    def _update_availability(self) -> None:
        """It reaches both pipelines' live lists even when this version meets no gate, so it has one of its own."""
        settings = self._task.config.gate

        def listed() -> Iterator[Stock]:
            for row, (item_id, stored) in enumerate(
                zip(self._ids, load_offers(self._task.inputs["catalog"]), strict=True)
            ):
                offers = [Offer(tuple(own["ids"]), own["in_stock"], to_amount(own["price"])) for own in stored]
                yield Stock(item_id, offers, offers, row in self._withheld)

        known = self._store.stocks()
        stocks = {item_id: Stock(item_id, [], [], True) for item_id in self._departed}
        stocks |= stock.after_catalog(known, listed())
        objection = gate.too_much_sold_out(settings, *map(stock.count_available, (stocks, known)))
        if objection and settings.enabled:
            log(f"stock and prices are left as they were: {objection}")
            # New products need a row all the same, and a block holds in any case.
            blocked = set(self._ids[list(self._withheld)])
            stocks |= {i: replace(own, is_withheld=own.is_withheld or i in blocked) for i, own in known.items()}
        self._store.write_stocks(stock.differing(stocks, known))

    def _rival(self) -> Version | None:
        """The live version; or where that is this one, the one before it, or the main arm's."""
        stored = {version.id: version for version in self._store.versions(self._task.pipeline)}
        pointers = self._store.pointers(self._task.pipeline)
        arms = filter(None, map(pointers.get, (self._task.arm, MAIN_ARM)))
        ids = (version_id for own in arms for version_id in (own.live, *reversed(own.earlier)))
        return next((stored[own] for own in ids if own in stored and own != self._version.id), None)

    def _report(self, outcome: str | None) -> None:
        """No `outcome` is a refusal."""
        live, name = self._judged_by or self._rival(), f"Version {self._version.id}"
        pages = self._pages(live.id if live else None)
        verdict = Verdict("good", f"{name} {outcome}.", self._objections, live, gate.churn(pages))
        if outcome is None:
            verdict = verdict._replace(state="bad", sentence=f"{name} was refused by the gate, and is not live.")
        elif self._judged_by:
            verdict = verdict._replace(sentence=f"{name} passed the gate, and {outcome}.")
        elif outcome == publishing.IS_LIVE:
            why = "A first version meets no gate." if self._task.config.gate.enabled else "The gate was off."
            verdict = verdict._replace(sentence=f"{verdict.sentence} {why}")
        elif outcome != publishing.IS_LIVE_ALREADY:
            verdict = verdict._replace(state="held")
        reader = VersionReader(self._store, self._version)
        log(f"report: {report.write(self._task, reader, verdict, pages, self._events)}")
