"""Keeps retention from removing a version just as a run or a rollback turns to it.

Each side first writes its claim and then reads the other's, so at least one of them gives way.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from recsys.errors import Failure
from recsys.serving.records import Claim, Pointer
from recsys.serving.store import Store

# A removal that has not ended by then was killed.
LONGEST_REMOVAL = timedelta(hours=6)


def _claim(store: Store, pipeline: str, version_id: str, to_remove: bool) -> tuple[Claim, list[Claim]]:
    """The new claim, and the others on that version."""
    claim = Claim(version_id, uuid4().hex, datetime.now(UTC), to_remove)
    store.add_claim(pipeline, claim)
    return claim, [other for other in store.claims(pipeline) if other.version == version_id and other.id != claim.id]


def _is_removing(claim: Claim) -> bool:
    return claim.to_remove and datetime.now(UTC) - claim.at < LONGEST_REMOVAL


def claim_for_use(store: Store, pipeline: str, version_id: str) -> None:
    if any(map(_is_removing, _claim(store, pipeline, version_id, to_remove=False)[1])):
        raise Failure(f"retention is removing version {version_id}. Run again once it has finished.")


def rollback_target(pointer: Pointer, stored_ids: Iterable[str]) -> str | None:
    """The last version that was live before, and is still stored."""
    stored = set(stored_ids)
    return next((version_id for version_id in reversed(pointer.earlier) if version_id in stored), None)


def expired_versions(store: Store, pipeline: str, before: datetime) -> list[str]:
    """Those last published or rolled back to `before`, unfinished loads too, less each live one and its target."""
    recorded = {version.id for version in store.versions(pipeline)}
    claims = defaultdict(list)
    for claim in store.claims(pipeline):
        claims[claim.version].append(claim)
    pointers = store.pointers(pipeline).values()
    needed = {own for pointer in pointers for own in (pointer.live, rollback_target(pointer, recorded))}
    candidates = (recorded | claims.keys()) - needed
    return sorted(version_id for version_id in candidates if not _is_used(claims[version_id], before))


def remove_version(store: Store, pipeline: str, version_id: str, before: datetime) -> bool:
    """Unless it has been taken up since it was found to have expired."""
    own, others = _claim(store, pipeline, version_id, to_remove=True)
    try:
        if version_id not in expired_versions(store, pipeline, before):
            return False
        store.remove_version(pipeline, version_id)
        for claim in others:
            if not _is_removing(claim):
                store.remove_claim(pipeline, claim)
        return True
    finally:
        store.remove_claim(pipeline, own)


def _is_used(claims: Iterable[Claim], since: datetime) -> bool:
    return any(not claim.to_remove and claim.at >= since for claim in claims)
