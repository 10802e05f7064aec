"""Removes the versions and artefacts that nothing needs, and stored events whose source has changed."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from recsys import places
from recsys.config.load import ConfigFile
from recsys.errors import Failure
from recsys.pipeline import reports
from recsys.pipeline.artefacts import Artefacts
from recsys.pipeline.event_days import stored_days
from recsys.pipeline.event_files import source_files
from recsys.pipeline.ledger import MAX_PAUSE, pausing_steps, read_runs
from recsys.pipeline.table import (
    CATALOG,
    EVENT_DAYS,
    EVENT_FILES,
    EVENTS,
    MODEL_CATALOG,
    PAIRS,
    PIPELINES,
    RECENT_PAIRS,
)
from recsys.places import Place
from recsys.serving import claims
from recsys.serving.connect import open_store

_KINDS = {EVENT_DAYS, EVENT_FILES, *(name for steps in PIPELINES.values() for name in steps)}
_KEY, _RANDOM = r"(\d{4}-\d\d-\d\d-)?[0-9a-f]{16}", r"[0-9a-f]{32}"
# What a step at work may be making or reusing, besides artefacts of its own name.
_ALSO_WORKS_ON = {
    EVENTS.name: (EVENT_DAYS, EVENT_FILES),
    MODEL_CATALOG.name: (CATALOG.name,),
    RECENT_PAIRS.name: (PAIRS.name,),
}


class Retention:
    def __init__(self, file: ConfigFile, dry_run: bool = False) -> None:
        self._config, self._folder, self._dry_run = file.load(), file.folder, dry_run
        self._artefacts = Artefacts(self._config)
        settings, now = self._config.retention, datetime.now(UTC)
        self._idle_before = now - timedelta(hours=settings.idle_hours)
        self._old_before = min(now - timedelta(settings.keep_days), self._idle_before)
        self._removed = "would remove" if dry_run else "removed"

    def apply(self) -> Iterator[str]:
        """Yields an account of it, a line at a time."""
        origins: set[str] = set()
        with open_store(self._config) as store:
            for pipeline in PIPELINES:
                gone = [
                    version_id
                    for version_id in claims.expired_versions(store, pipeline, self._old_before)
                    if self._dry_run or claims.remove_version(store, pipeline, version_id, self._old_before)
                ]
                kept = [version.origin for version in store.versions(pipeline) if version.id not in gone]
                origins.update(*((origin.model, origin.bundle, origin.evaluation) for origin in kept))
                yield f"{pipeline}: kept {len(kept):,} versions; {self._removed} {', '.join(gone) or 'none'}"
        yield from self._sweep(origins)

    def _sweep(self, origins: set[str]) -> Iterator[str]:
        root = self._artefacts.root
        with nullcontext() if self._dry_run else pausing_steps(self._artefacts):
            deadline = datetime.now(UTC) + MAX_PAUSE / 2
            runs = read_runs(self._artefacts)
            running = [run for run in runs if run.is_running(self._idle_before)]
            recent = {found for run in runs if run.last_active >= self._old_before for found in run.artefact_ids}
            unchanged = {file.tally_id for file in source_files(self._config, self._folder)}
            needed = origins | recent | unchanged | self._event_data(recent, unchanged)
            in_use = self._event_data({found for run in running for found in run.artefact_ids})
            busy = {
                kind for run in running for step in run.working_on for kind in (step, *_ALSO_WORKS_ON.get(step, ()))
            }

            unneeded = [found for found in self._stored_ids() if found not in needed]
            doomed = [found for found in unneeded if found not in in_use and _kind(found) not in busy]
            scratch = self._scratch(is_busy=bool(busy))
            leftovers = [
                *(run.folder for run in runs if run.last_active < self._old_before),
                *self._pins_to(set(doomed)),
                *(own for own in self._artefacts.checkpoints.glob("*") if not running),
                *reports.expired(self._artefacts, self._old_before),
                *(folder for folder, is_abandoned in scratch.items() if is_abandoned),
            ]
            # Renaming is quick, so steps wait only for that, and never meet half an artefact.
            for place in () if self._dry_run else (*(root / found for found in doomed), *leftovers):
                if datetime.now(UTC) > deadline:
                    raise Failure("retention has held up other steps for too long, and stops. Run it again to go on.")
                with suppress(FileNotFoundError):
                    if isinstance(place, type(root)):
                        places.move(place, root / "trash" / uuid4().hex)
                    else:
                        places.remove(place)
        for place in () if self._dry_run else _named(root / "trash", _RANDOM):
            places.remove(place)

        kinds = ", ".join(f"{count:,} {kind}" for kind, count in sorted(Counter(map(_kind, doomed)).items()))
        yield f"artefacts: {self._removed} {kinds or 'none'}"
        held = {
            "outdated days or files of events": sum(
                _kind(found) in (EVENT_DAYS, EVENT_FILES) for found in set(unneeded) - set(doomed)
            ),
            "scratch folders, which may hold user ids,": list(scratch.values()).count(False),
        }
        names = ", ".join(run.folder.name for run in running)
        yield from (f"{n:,} {what} stay until these runs end, or fall idle: {names}" for what, n in held.items() if n)

    def _stored_ids(self) -> list[str]:
        """Only names that a step gives: a shop may keep its own `events` or `catalog` folder here."""
        root = self._artefacts.root
        return [f"{kind}/{place.name}" for kind in _KINDS for place in _named(root / kind, _KEY)]

    def _event_data(self, artefact_ids: set[str], unchanged: set[str] | None = None) -> set[str]:
        """The days that events artefacts name; with `unchanged`, only those read from no other files than these."""
        listings = (self._artefacts.find(found) for found in artefact_ids if _kind(found) == EVENTS.name)
        days = (day for listing in listings if listing for day in stored_days(listing))
        return {day.artefact_id for day in days if unchanged is None or unchanged.issuperset(day.tally_ids)}

    def _pins_to(self, artefact_ids: set[str]) -> list[Place]:
        return [
            pin for pin in _named(self._artefacts.pins, r".+-[0-9a-f]{16}") if pin.read_bytes().decode() in artefact_ids
        ]

    def _scratch(self, is_busy: bool) -> dict[Place, bool]:
        """Each scratch folder, and whether it is surely one that a killed step left behind."""
        is_abandoned: dict[Place, bool] = {}
        for parent in {self._artefacts.shared_scratch, self._artefacts.local_scratch}:
            for folder in _named(parent, _RANDOM):
                with suppress(FileNotFoundError):
                    is_abandoned[folder] = not is_busy or places.written_at(folder) < self._idle_before
        return is_abandoned


def _named(folder: Place, pattern: str) -> list[Place]:
    return [place for place in folder.glob("*") if re.fullmatch(pattern, place.name)]


def _kind(artefact_id: str) -> str:
    return artefact_id.partition("/")[0]
