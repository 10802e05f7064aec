"""One version's bundle in memory, kept up with stock and prices."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from recsys.assortments.bundle import Bundle
from recsys.assortments.composer import Composer
from recsys.assortments.styles import Style
from recsys.assortments.verticals import has_place
from recsys.client.answers import Choices, Product
from recsys.client.search import TitleSearch
from recsys.config.settings import Config
from recsys.errors import BadInput, Failure, UnknownItem
from recsys.ingest.downloads import NotFetched
from recsys.money import to_amount
from recsys.pipeline.artefacts import Artefacts
from recsys.report.thumbnails import Thumbnails
from recsys.serving.records import Assortment, State, Version
from recsys.serving.store import Store

# Stock that has changed is read again this often at most, and for at most this share of the time.
RESTOCK_SECONDS, RESTOCK_SHARE = 2.0, 0.05
_ATTEMPTS = 4
_PHOTO_SIDE, _PHOTOS_KEPT = 448, 2048


def load_bundle(config: Config, version: Version) -> Bundle:
    with Artefacts(config).get(version.origin.bundle).borrowed() as folder:
        return Bundle.load(folder / str(version.origin.variant))


class _Stocked(NamedTuple):
    composer: Composer
    states: dict[str, State]
    revision: str
    good_until: float


class Showroom:
    def __init__(self, config: Config, store: Store, version: Version) -> None:
        self.version, self._store = version, store
        try:
            self._bundle = load_bundle(config, version)
        except BadInput as error:  # not the caller's input
            raise Failure(str(error)) from None
        self._thumbnail = lru_cache(_PHOTOS_KEPT)(Thumbnails(config, _PHOTO_SIDE).make)
        self._restocking = threading.Lock()
        self._stocked = self._restocked(None)

    def _restocked(self, before: _Stocked | None, is_outdated: bool = False) -> _Stocked:
        started, revision = time.monotonic(), self._store.stock_revision()
        if before and before.revision == revision and not is_outdated:
            return before._replace(good_until=started + RESTOCK_SECONDS)
        states = self._store.states()
        composer = before.composer if before and before.states == states else Composer(self._bundle.today(states))
        return _Stocked(
            composer, states, revision, started + max(RESTOCK_SECONDS, (time.monotonic() - started) / RESTOCK_SHARE)
        )

    def _current(self, outdated: _Stocked | None = None) -> _Stocked:
        """One caller reads the stock again. Others wait for it only if they know theirs to be `outdated`."""
        stocked = self._stocked
        if (outdated or time.monotonic() > stocked.good_until) and self._restocking.acquire(bool(outdated)):
            try:
                if self._stocked.states is (outdated or stocked).states:
                    self._stocked = self._restocked(self._stocked, bool(outdated))
            finally:
                self._restocking.release()
        return self._stocked

    def _verified(self, build: Callable[[Composer], Assortment]) -> Assortment:
        """Its products are looked up once more, so that one which sold out a moment ago is never served."""
        stocked = None
        for _ in range(_ATTEMPTS):
            stocked = self._current(stocked)
            room = build(stocked.composer)
            named = [*room.items, *(spare.item_id for spares in room.spares for spare in spares)]
            if all(stocked.states.get(item_id) == state for item_id, state in self._store.states(named).items()):
                return room
        raise Failure("stock and prices kept changing while the set was composed. Try again.")

    def _style(self, asked: str | None) -> Style | None:
        return None if asked is None else self._bundle.styles.find(asked)

    def compose(
        self,
        items: Sequence[str],
        room: str | None,
        budget: int | None,
        counts: Mapping[str, int] | None,
        style: str | None,
    ) -> Assortment:
        seed, look = self._public_rows(items), self._style(style)
        return self._verified(lambda composer: composer.compose(seed, room, budget, counts, look))

    def swap(
        self,
        items: Sequence[str],
        piece: str,
        room: str | None,
        budget: int | None,
        skip: Sequence[str],
        style: str | None,
        spares: int,
    ) -> Assortment:
        rows, [out], skipped = self._public_rows(items), self._bundle.rows([piece]), self._bundle.rows(skip)
        kept, look = [row for row in dict.fromkeys(rows) if row != out], self._style(style)
        if out not in rows or not kept:
            raise BadInput(f'the items must hold "{piece}", and at least one piece that stays.')
        return self._verified(lambda composer: composer.swap(kept, out, room, budget, skipped, look, spares))

    @cached_property
    def _titles(self) -> TitleSearch:
        return TitleSearch(self._bundle.products)

    @cached_property
    def _is_piece(self) -> np.ndarray:
        return has_place(self._bundle.kinds)

    def search(self, text: str, limit: int) -> list[Product]:
        offered = self._current().composer.bundle.products.is_candidate.to_numpy()
        found = self._describe(self._titles.find(text, offered, self._is_piece, limit))
        return [product for product in found if product.available]

    def products(self, item_ids: Sequence[str]) -> list[Product]:
        return self._describe(self._public_rows(item_ids))

    def photo(self, item_id: str) -> bytes | None:
        [row] = self._public_rows([item_id])
        try:
            return self._thumbnail(self._bundle.products.photo[row])
        except NotFetched:  # and not remembered
            return None

    def choices(self, arm: str) -> Choices:
        rooms = {name: list(room.verticals) for name, room in self._bundle.rooms.items()}
        styles = [style.name for style in self._bundle.styles.all if style.words]
        return Choices(arm, self.version.id, rooms, styles, self.version.origin.currency)

    def _public_rows(self, item_ids: Sequence[str]) -> list[int]:
        """A draft is not for shoppers."""
        rows = self._bundle.rows(item_ids)
        for item_id, row in zip(item_ids, rows, strict=True):
            if self._bundle.products.hidden[row]:
                raise UnknownItem(f'unknown item "{item_id}": the shop does not show it.')
        return rows

    def _describe(self, rows: list[int]) -> list[Product]:
        table = self._bundle.products.iloc[rows]
        states, described = self._store.states(table.id.tolist()), []
        for own in table.itertuples():
            available, price = states.get(own.id, State(own.is_candidate, to_amount(own.price)))
            described.append(Product(own.id, own.title, own.category, price, available, bool(own.photo)))
        return described
