"""Load, verify, gate, then one pointer switch. Readers see the old version or the new, never a mix."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from msgspec import json
from msgspec.structs import astuple, replace

from recsys.digest import digest
from recsys.errors import BadInput, Failure, Refused
from recsys.serving.claims import claim_for_use, rollback_target
from recsys.serving.reader import live_pointer, stored_version
from recsys.serving.records import Listing, Origin, Pointer, Version
from recsys.serving.store import Store

ROLLBACK_DEPTH = 30


@dataclass(frozen=True)
class Draft:
    """A version before it is stored. `listings` can be called repeatedly, so that rows stream."""

    pipeline: str
    date: date
    origin: Origin
    events: int
    quality: float | None
    metrics: dict[str, Any]
    listings: Callable[[], Iterable[Listing]]


class _Tally(NamedTuple):
    products: int
    covered: int
    checksum: int


def _tally(listings: Iterable[Listing]) -> _Tally:
    """Counts, and a checksum that does not depend on the rows' order."""
    products = covered = checksum = 0
    for listing in listings:
        products += listing.variant_of is None
        covered += bool(listing.alternatives or listing.assortments)
        checksum += int.from_bytes(hashlib.sha256(json.encode(listing)).digest())
    return _Tally(products, covered, checksum)


def load(store: Store, draft: Draft) -> Version:
    """Store a draft beside the live version, and record it once its rows read back unchanged."""
    tally = _tally(draft.listings())
    version_id = f"{draft.date}-{digest(tally, astuple(draft.origin))[:10]}"
    counts = (tally.products, tally.covered, draft.events)
    version = Version(draft.pipeline, version_id, draft.date, draft.origin, *counts, draft.quality, draft.metrics)
    claim_for_use(store, draft.pipeline, version_id)
    if version_id not in {stored.id for stored in store.versions(draft.pipeline)}:
        store.write_listings(draft.pipeline, version_id, draft.listings())
        if _tally(store.listings(draft.pipeline, version_id)) != tally:
            raise Failure(f"version {version_id} did not read back from the store as written. It is not live.")
    store.add_version(version)
    return version


def go_live(
    store: Store,
    version: Version,
    objections: Callable[[Version], list[str]],
    before_switch: Callable[[], None] = lambda: None,
) -> str:
    """Point readers at a loaded version, unless a hold or a later date stands in the way. Returns what happened.

    `objections` is the gate: it is given the live version, and says why this one should not replace it.
    """
    while True:
        pointer = store.pointer(version.pipeline)
        if pointer:
            live = stored_version(store, version.pipeline, pointer.live)
            if live.id == version.id:
                return "is live already"
            if pointer.held:
                return f"is stored but not live: a rollback holds {live.id} until `recsys release {version.pipeline}`"
            if live.date > version.date:
                return f"is stored but not live: the live {live.id} has a later date"
            if failed := objections(live):
                raise Refused(
                    f"the gate refused version {version.id}, and {live.id} stays live:\n"
                    + "".join(f"  {objection}\n" for objection in failed)
                    + "Repair the input, or publish on purpose: run again with --set gate.enabled=false, "
                    "or in Airflow with the param skip_gate."
                )
        before_switch()
        earlier = (*pointer.earlier, pointer.live)[-ROLLBACK_DEPTH:] if pointer else ()
        if store.swap_pointer(version.pipeline, pointer, Pointer(version.id, _without(earlier, version.id))):
            return "is live"


def rollback(store: Store, pipeline: str, to: str | None = None) -> Pointer:
    """Switch to `to`, or to the version that was live before, and hold it against later runs."""
    while True:
        pointer = live_pointer(store, pipeline)
        target = to or rollback_target(pointer, (version.id for version in store.versions(pipeline)))
        if target is None:
            raise BadInput(
                f"no stored version of {pipeline} was live before {pointer.live}. "
                "Pick one of `recsys versions` with --to."
            )
        claim_for_use(store, pipeline, stored_version(store, pipeline, target).id)
        stored_version(store, pipeline, target)  # retention may have removed it before the claim
        was_live = (*pointer.earlier, pointer.live)
        earlier = was_live[: was_live.index(target)] if target in was_live else was_live[-ROLLBACK_DEPTH:]
        held = Pointer(target, earlier, held=True)
        if store.swap_pointer(pipeline, pointer, held):
            return held


def release(store: Store, pipeline: str) -> bool:
    """End a rollback's hold, so that the next run can go live. Returns whether there was one."""
    while (pointer := live_pointer(store, pipeline)).held:
        if store.swap_pointer(pipeline, pointer, replace(pointer, held=False)):
            return True
    return False


def _without(version_ids: tuple[str, ...], unwanted: str) -> tuple[str, ...]:
    return tuple(version_id for version_id in version_ids if version_id != unwanted)
