"""Reads one version, pinned when the reader is made, so that a publish in mid-read changes nothing."""

from collections.abc import Iterator

from msgspec.structs import replace

from recsys.errors import BadInput
from recsys.money import total
from recsys.serving.records import Assortment, Listing, Pointer, Spare, Version
from recsys.serving.store import Store


def live_pointer(store: Store, pipeline: str) -> Pointer:
    pointer = store.pointer(pipeline)
    if pointer is None:
        raise BadInput(f"no version of {pipeline} is live yet. Run `recsys run {pipeline}` first.")
    return pointer


def stored_version(store: Store, pipeline: str, version_id: str) -> Version:
    for version in store.versions(pipeline):
        if version.id == version_id:
            return version
    raise BadInput(f'{pipeline} has no version "{version_id}". `recsys versions` lists them.')


def _repaired(room: Assortment, unavailable: set[str], page: str) -> Assortment | None:
    """With a spare for each unavailable piece, or None if one has no spare left."""
    items, prices, spares = [], [], []
    for item_id, price, own in zip(room.items, room.prices, room.spares, strict=True):
        choices = [c for c in (Spare(item_id, price), *own) if c.item_id == page or c.item_id not in unavailable]
        if not choices:
            return None
        items.append(choices[0].item_id)
        prices.append(choices[0].price)
        spares.append(choices[1:])
    return replace(room, items=items, price=total(prices), prices=prices, spares=spares)


def _without(listing: Listing, unavailable: set[str]) -> Listing:
    """An unavailable product keeps its own page."""
    if not unavailable:
        return listing
    return replace(
        listing,
        alternatives=[found for found in listing.alternatives if found.other_id not in unavailable],
        assortments=list(filter(None, (_repaired(room, unavailable, listing.item_id) for room in listing.assortments))),
    )


class LiveReader:
    def __init__(self, store: Store, pipeline: str) -> None:
        self._store = store
        self.version = stored_version(store, pipeline, live_pointer(store, pipeline).live)

    def listing(self, item_id: str) -> Listing:
        listing = self._store.listing(self.version.pipeline, self.version.id, item_id)
        if listing is None:
            raise BadInput(
                f'unknown item "{item_id}": it was not in the catalogue of version {self.version.id}. '
                f"Check the id, or run `recsys run {self.version.pipeline}` if the product is new."
            )
        named = {found.other_id for found in listing.alternatives}
        for room in listing.assortments:
            named.update(room.items, (spare.item_id for spares in room.spares for spare in spares))
        return _without(listing, self._store.unavailable(list(named)) if named else set())

    def listings(self) -> Iterator[Listing]:
        unavailable = self._store.unavailable()
        return (_without(found, unavailable) for found in self._store.listings(self.version.pipeline, self.version.id))

    def assortments(self) -> Iterator[Assortment]:
        """Each assortment once, though those of a seed pair may show on both of its pages."""
        pairs_seen = set()
        for listing in self.listings():
            pairs = {(room.room, *room.seed) for room in listing.assortments if len(room.seed) > 1}
            yield from (room for room in listing.assortments if (room.room, *room.seed) not in pairs_seen)
            pairs_seen.update(pairs)
