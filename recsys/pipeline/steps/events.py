"""The events step. Each file is tallied once and each day is stored once, so a refresh reads only what changed."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recsys.config.settings import EventSource
from recsys.digest import digest
from recsys.errors import BadInput
from recsys.ingest import set_aside
from recsys.ingest.files import find_files
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.files import shown_name, stamp
from recsys.pipeline.task import Outcome, Task
from recsys.progress import log
from recsys.spreadsheet import write_csv


@dataclass(frozen=True)
class SourceFile:
    """`tally_id` names the artefact that holds the file's row counts and checksums by day."""

    source: EventSource
    path: Path
    name: str
    tally_id: str


def _source_files(task: Task) -> list[SourceFile]:
    config = task.config
    files: dict[Path, SourceFile] = {}
    for source in config.events:
        for path in find_files(task.folder, source.path, "events.path"):
            if path in files:
                raise BadInput(f"{shown_name(task, path)}: two [[events]] sources name this file. Narrow one path.")
            reading = (source.event, source.day_first, config.shop.timezone, config.sessions.anonymous)
            key = digest(task.step.version, stamp(path), reading)
            files[path] = SourceFile(source, path, shown_name(task, path), f"event_files/{key}")
    return list(files.values())


def fingerprint(task: Task) -> object:
    return [file.tally_id for file in _source_files(task)]


def ingest(task: Task) -> Outcome:
    files = _source_files(task)
    if not files:
        return Outcome("none are configured, so recommendations come from content alone", {"days": {}})
    from recsys.pipeline.steps.event_reader import EventReader

    with EventReader(task, files) as reader:
        tallies = {file: task.artefacts.find(file.tally_id) for file in files}
        whole = {file: tally for file, tally in tallies.items() if tally}
        whole |= reader.tally([file for file in files if file not in whole])
        broken = _account_for_broken_rows(task, whole)

        day_ids = _day_ids(task, whole)
        days = {day: found for day, day_id in day_ids.items() if (found := task.artefacts.find(day_id))}
        missing = {day: day_id for day, day_id in day_ids.items() if day not in days}
        holders = [file for file, tally in whole.items() if missing.keys() & tally.facts["days"].keys()]
        days |= reader.store_days(holders, missing)

    if not days:
        return Outcome("the files hold none, so recommendations come from content alone", {"days": {}})
    facts = {day: {"id": artefact.id, **artefact.facts} for day, artefact in days.items()}
    kept = sum(sum(day["events"].values()) for day in facts.values())
    bots = sum(day["bot_sessions"] for day in facts.values())
    log(f"read {len(missing):,} new or changed days from {len(holders):,} of {len(files):,} files")
    summary = (
        f"{kept:,} events on {len(days):,} days, {min(days)} to {max(days)}; dropped {bots:,} bot sessions{broken}"
    )
    return Outcome(summary, {"days": facts})


def _day_ids(task: Task, tallies: dict[SourceFile, Artefact]) -> dict[str, str]:
    """A day's id follows from its rows, whichever files hold them, so a file that grew leaves older days alone."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for tally in tallies.values():
        for day, sums in tally.facts["days"].items():
            totals[day].update(sums)
    settings = (task.step.version, task.config.shop.timezone, task.config.sessions.model_dump())
    return {day: f"event_days/{day}-{digest(settings, sums['rows'], sums['checksum'])}" for day, sums in totals.items()}


def _account_for_broken_rows(task: Task, tallies: dict[SourceFile, Artefact]) -> str:
    """Each file is judged alone, or one ruined day would hide among a year of good ones."""
    reasons: Counter[str] = Counter()
    index: list[tuple[Any, ...]] = []
    for file, tally in tallies.items():
        problems, values = tally.facts["problems"], tally.facts["values"]
        total = sum(problems.values()) + sum(day["rows"] for day in tally.facts["days"].values())
        examples = [set_aside.SetAside(file.name, reason, values[reason]) for reason in problems]
        listing = tally.path / set_aside.FILE
        shown = [*examples[:2], f"The rows are listed in {listing}"]
        set_aside.refuse_too_many(file.name, "rows", total, problems, shown, task.config.limits.max_set_aside)
        reasons.update(problems)
        index += [(*example, problems[example.reason], listing) for example in examples]
    if not index:
        return ""
    write_csv(task.output / set_aside.FILE, (*set_aside.SetAside._fields, "rows", "listed_in"), index)
    return f"; set aside rows: {set_aside.describe(reasons)}; listed in {set_aside.FILE}"
