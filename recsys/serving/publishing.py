"""Load, verify, gate, then one pointer switch. Readers see the old version or the new, never a mix."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from msgspec import json
from msgspec.structs import astuple, replace

from recsys.config.experiments import MAIN_ARM
from recsys.digest import digest
from recsys.errors import BadInput, Failure, Refused
from recsys.serving.claims import claim_for_use, rollback_target
from recsys.serving.reader import live_pointer, stored_version
from recsys.serving.records import Listing, Origin, Pointer, Version
from recsys.serving.store import Store

ROLLBACK_DEPTH = 30
IS_LIVE, IS_LIVE_ALREADY = "is live", "is live already"


@dataclass(frozen=True)
class Draft:
    """A version before it is stored."""

    pipeline: str
    date: date
    origin: Origin
    events: int
    quality: float | None
    metrics: dict[str, Any]
    listings: Iterable[Listing]


def _hash(body: bytes) -> int:
    """The sum of these does not depend on the rows' order."""
    return int.from_bytes(hashlib.sha256(body).digest())


def load(store: Store, draft: Draft, scratch: Path | None = None) -> Version:
    """Store a draft beside the live version, and record it once its rows read back unchanged.

    A version is named by its content, so the rows wait in `scratch` until all are known.
    """
    with TemporaryFile(buffering=2**20, dir=scratch) as bodies:
        ids, products, covered, checksum = [], 0, 0, 0
        for listing in draft.listings:
            ids.append(listing.item_id)
            bodies.write((body := json.encode(listing)) + b"\n")
            products += listing.variant_of is None
            covered += bool(listing.alternatives or listing.assortments)
            checksum += _hash(body)
        version_id = f"{draft.date}-{digest(checksum, astuple(draft.origin))[:10]}"
        claim_for_use(store, draft.pipeline, version_id)
        if version_id not in {stored.id for stored in store.versions(draft.pipeline)}:
            bodies.seek(0)
            store.write_listings(
                draft.pipeline, version_id, zip(ids, (line[:-1].decode() for line in bodies), strict=True)
            )
            if sum(_hash(body.encode()) for body in store.listings(draft.pipeline, version_id)) != checksum:
                raise Failure(f"version {version_id} did not read back from the store as written. It is not live.")
    counts = (products, covered, draft.events)
    version = Version(draft.pipeline, version_id, draft.date, draft.origin, *counts, draft.quality, draft.metrics)
    store.add_version(version)
    return version


def go_live(
    store: Store,
    version: Version,
    objections: Callable[[Version], list[str]],
    before_switch: Callable[[], None] = lambda: None,
    arm: str = MAIN_ARM,
) -> str:
    """Point an arm at a loaded version, unless a hold or a later date stands in the way. Returns what happened.

    `objections` is the gate: it is given the live version, and says why this one should not replace it. A new arm
    takes its visitors from the main one, and so is judged against that.
    """
    while True:
        pointers = store.pointers(version.pipeline)
        pointer = pointers.get(arm)
        if replaced := pointer or pointers.get(MAIN_ARM):
            live = stored_version(store, version.pipeline, replaced.live)
            if pointer and live.id == version.id:
                return IS_LIVE_ALREADY
            if replaced.held:
                command = release_command(version.pipeline, arm if pointer else MAIN_ARM)
                return f"is stored but not live: a rollback holds {live.id} until `{command}`"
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
        new = Pointer(version.id)
        if pointer:
            earlier = (*pointer.earlier, pointer.live)[-ROLLBACK_DEPTH:]
            new = replace(pointer, live=version.id, earlier=_without(earlier, version.id))
        if store.swap_pointer(version.pipeline, pointer, new, arm):
            return IS_LIVE


def rollback(store: Store, pipeline: str, to: str | None = None, arm: str = MAIN_ARM) -> Pointer:
    """Switch to `to`, or to the version that was live before, and hold it against later runs."""
    while True:
        pointer = live_pointer(store.pointers(pipeline), pipeline, arm)
        # Chosen once. The driver may repeat a switch that went through, and report only that the repeat did not.
        target = to = to or rollback_target(pointer, (version.id for version in store.versions(pipeline)))
        if target is None:
            raise BadInput(
                f"no stored version of {pipeline} was live before {pointer.live}. "
                "Pick one of `recsys versions` with --to."
            )
        claim_for_use(store, pipeline, stored_version(store, pipeline, target).id)
        stored_version(store, pipeline, target)  # retention may have removed it before the claim
        was_live = (*pointer.earlier, pointer.live)
        earlier = was_live[: was_live.index(target)] if target in was_live else was_live[-ROLLBACK_DEPTH:]
        held = replace(pointer, live=target, earlier=earlier, held=True)
        if store.swap_pointer(pipeline, pointer, held, arm):
            return held


def release(store: Store, pipeline: str, arm: str = MAIN_ARM) -> bool:
    """End a rollback's hold, so that the next run can go live. Returns whether there was one."""
    while (pointer := live_pointer(store.pointers(pipeline), pipeline, arm)).held:
        if store.swap_pointer(pipeline, pointer, replace(pointer, held=False), arm):
            return True
    return False


def release_command(pipeline: str, arm: str) -> str:
    return f"recsys release {pipeline}" + ("" if arm == MAIN_ARM else f" --arm {arm}")


def _without(version_ids: tuple[str, ...], unwanted: str) -> tuple[str, ...]:
    return tuple(version_id for version_id in version_ids if version_id != unwanted)
