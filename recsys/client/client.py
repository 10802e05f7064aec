"""The client."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import TYPE_CHECKING, Self

from recsys.client.answers import Alternatives, Assortments, Choices, Composed, Product
from recsys.client.live import LiveVersions
from recsys.config.load import ConfigFile
from recsys.config.rooms import MAX_COUNT
from recsys.config.settings import Config
from recsys.errors import BadInput
from recsys.money import MAX_AMOUNT, to_units
from recsys.serving.reader import VersionReader
from recsys.serving.records import Version

if TYPE_CHECKING:
    from recsys.client.showroom import Showroom

MAX_PIECES, MAX_OPTIONS, MAX_ID_CHARACTERS = 100, 24, 1000


class Client:
    """Reads what is live, with today's stock and prices. Make one for each process, after any fork; threads share it.

    A `visitor` is any stable id, and decides the arm of an A/B test. Without one it is "main". `arm` overrules both.
    A new version is seen within `refresh_seconds`, and a store that is silent for `timeout` seconds is down.
    """

    def __init__(
        self, config: str | Path | Config = "recsys.toml", *, refresh_seconds: float = 1.0, timeout: float = 2.0
    ) -> None:
        self.config = config if isinstance(config, Config) else ConfigFile(Path(config)).load()
        self._live = LiveVersions(self.config, refresh_seconds, timeout)
        self._loading = threading.Lock()
        self._showrooms: dict[str, Showroom] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._live.close()

    def live(self, pipeline: str) -> dict[str, Version]:
        """The version of each arm."""
        return {arm: reader.version for arm, reader in self._live.readers(pipeline).items()}

    def alternatives(
        self, item_id: str, visitor: str | None = None, *, limit: int | None = None, arm: str | None = None
    ) -> Alternatives:
        arm, reader = self._live.choose("alternatives", visitor, arm)
        listing = reader.listing(_checked_id(item_id))
        return Alternatives(arm, reader.version.id, listing.item_id, listing.alternatives[: _checked_limit(limit)])

    def assortments(
        self, item_id: str, visitor: str | None = None, *, limit: int | None = None, arm: str | None = None
    ) -> Assortments:
        arm, reader = self._live.choose("assortments", visitor, arm)
        listing = reader.listing(_checked_id(item_id))
        return Assortments(arm, reader.version.id, listing.item_id, listing.assortments[: _checked_limit(limit)])

    def compose(
        self,
        items: Sequence[str],
        visitor: str | None = None,
        *,
        budget: float | Decimal | None = None,
        counts: Mapping[str, int] | None = None,
        room: str | None = None,
        style: str | None = None,
        arm: str | None = None,
    ) -> Composed:
        """A set around `items`. The `budget` and the `counts` of verticals include them."""
        for name, count in (counts or {}).items():
            if not isinstance(count, int) or not 0 <= count <= MAX_COUNT:
                raise BadInput(f"the count of {name} is {count}: give a whole number from 0 to {MAX_COUNT}.")
        _check_pieces(items)
        arm, showroom = self._showroom(visitor, arm)
        return Composed(arm, showroom.version.id, showroom.compose(items, room, _units(budget), counts, style))

    def swap(
        self,
        items: Sequence[str],
        piece: str,
        visitor: str | None = None,
        *,
        budget: float | Decimal | None = None,
        skip: Sequence[str] = (),
        options: int = 6,
        room: str | None = None,
        style: str | None = None,
        arm: str | None = None,
    ) -> Composed:
        """The set `items` with another product of its kind for `piece`, and none of those to `skip`.

        The new one comes last. With its spares it makes up to `options` choices, each within the `budget`.
        """
        if not 1 <= options <= MAX_OPTIONS:
            raise BadInput(f"options is {options}: ask for 1 to {MAX_OPTIONS}.")
        _check_pieces(items)
        arm, showroom = self._showroom(visitor, arm)
        swapped = showroom.swap(items, piece, room, _units(budget), _checked_list(skip), style, options - 1)
        return Composed(arm, showroom.version.id, swapped)

    def search(self, text: str, *, limit: int = 20, arm: str | None = None) -> list[Product]:
        """Available pieces with every word of `text` in their title, category or id. No words give a varied few."""
        return self._showroom(None, arm)[1].search(text, _checked_limit(limit) or 0)

    def products(self, item_ids: Sequence[str], *, arm: str | None = None) -> list[Product]:
        return self._showroom(None, arm)[1].products(_checked_list(item_ids))

    def photo(self, item_id: str, *, arm: str | None = None) -> bytes | None:
        """A small WebP of the product's first photo."""
        return self._showroom(None, arm)[1].photo(item_id)

    def choices(self, *, arm: str | None = None) -> Choices:
        arm, showroom = self._showroom(None, arm)
        return showroom.choices(arm)

    def _showroom(self, visitor: str | None, arm: str | None) -> tuple[str, "Showroom"]:
        arm, reader = self._live.choose("assortments", visitor, arm)
        return arm, self._showrooms.get(reader.version.id) or self._load(reader)

    def _load(self, reader: VersionReader) -> "Showroom":
        from recsys.client.showroom import Showroom

        with self._loading:
            if reader.version.id not in self._showrooms:
                live = {version.id for version in self.live("assortments").values()}
                self._showrooms = {name: own for name, own in self._showrooms.items() if name in live}
                self._showrooms[reader.version.id] = Showroom(self.config, self._live.store, reader.version)
            return self._showrooms[reader.version.id]


def _checked_id(item_id: str) -> str:
    if not isinstance(item_id, str) or len(item_id) > MAX_ID_CHARACTERS:
        raise BadInput(f"an item's id is text of up to {MAX_ID_CHARACTERS:,} characters.")
    return item_id


def _checked_limit(limit: int | None) -> int | None:
    if limit is not None and limit < 1:
        raise BadInput(f"the limit is {limit}: give 1 or more.")
    return limit


def _checked_list(item_ids: Sequence[str]) -> Sequence[str]:
    if isinstance(item_ids, str):
        raise BadInput(f'give the ids as a list, such as ["{item_ids}"].')
    return item_ids


def _check_pieces(items: Sequence[str]) -> None:
    if not 1 <= len(_checked_list(items)) <= MAX_PIECES:
        raise BadInput(f"{len(items):,} pieces were given. Give 1 to {MAX_PIECES} to build around.")


def _units(budget: float | Decimal | None) -> int | None:
    if budget is None:
        return None
    with suppress(InvalidOperation):
        if 0 <= (amount := Decimal(str(budget))) <= MAX_AMOUNT:
            return to_units(amount)
    raise BadInput(f"the budget is {budget}: give an amount from 0 to {MAX_AMOUNT}.")
