"""The events step. Each file is tallied once and each day is stored once, so a refresh reads only what changed."""

from collections import Counter, defaultdict
from collections.abc import Set
from datetime import timedelta
from itertools import compress
from typing import Any

from recsys.digest import digest
from recsys.errors import BadInput
from recsys.ingest import set_aside
from recsys.ingest.partitions import partition_date, series_of, within_window
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_days import DAY_COUNTS
from recsys.pipeline.event_files import SourceFile, source_files
from recsys.pipeline.table import EVENT_DAYS
from recsys.pipeline.task import Outcome, Task
from recsys.places import written_at
from recsys.progress import log
from recsys.spreadsheet import write_csv


def _needed_files(task: Task) -> tuple[list[SourceFile], int]:
    """The files that may hold events of this run or its models, and how many partitions' files lie outside."""
    config = task.config
    start = task.model_date - timedelta(min(config.signals.history_days, task.model_date.toordinal() - 1))
    listed = source_files(config, task.folder)
    needed: list[SourceFile] = []
    tables = defaultdict(list)
    for file in listed:
        tables[file.source, series_of(file.path)].append(file)
    for own in tables.values():
        dates = [partition_date(file.path, file.source.path, task.folder) for file in own]
        needed += compress(own, within_window(dates, start, task.run_date))
    return needed, len(listed) - len(needed)


def fingerprint(task: Task) -> object:
    files, pruned = _needed_files(task)
    return [file.tally_id for file in files], pruned


def ingest(task: Task) -> Outcome:
    files, pruned = _needed_files(task)
    if not files:
        return Outcome("none are configured, so recommendations come from content alone", {"days": {}})
    from recsys.pipeline.steps.event_reader import EventReader

    with EventReader(task, files) as reader:
        tallies = {file: task.artefacts.find(file.tally_id) for file in files}
        whole = {file: tally for file, tally in tallies.items() if tally}
        whole |= reader.tally([file for file in files if file not in whole])
        problems = _account_for_broken_rows(task, whole)

        day_ids = _day_ids(task, whole)
        days = {day: found for day, day_id in day_ids.items() if (found := task.artefacts.find(day_id))}
        missing = {day: day_id for day, day_id in day_ids.items() if day not in days}
        stored_before = _as_last_stored(task, missing.keys())
        holders = [file for file, tally in whole.items() if missing.keys() & tally.facts["days"].keys()]
        days |= reader.store_days(holders, missing)

    if pruned:
        log(f"skipped {pruned:,} files of partitions outside the run's window")
        if not days:
            raise BadInput(
                f"the partitions for the {task.config.signals.history_days} days before {task.run_date} hold no "
                "events. Give another date, or check events.path."
            )
    if not days:
        if problems:
            raise BadInput(f"no row is a usable event: {set_aside.describe(problems)}. Check events.names.")
        return Outcome("the files hold none, so recommendations come from content alone", {"days": {}})
    facts = {day: {"id": artefact.id, "files": [], **artefact.facts} for day, artefact in days.items()}
    for file, tally in whole.items():
        for day in tally.facts["days"]:
            facts[day]["files"].append(file.tally_id)
    kept = sum(sum(day["events"].values()) for day in facts.values())
    counts = {count: sum(day[count] for day in facts.values()) for count in DAY_COUNTS}
    log(f"read {len(missing):,} new or changed days from {len(holders):,} of {len(files):,} files")
    if stored_before:
        late = sum(max(0, _rows(days[day]) - _rows(before)) for day, before in stored_before.items())
        log(f"{len(stored_before):,} days that were stored before have changed, and gained {late:,} late rows")
    dropped = {"duplicates": counts["duplicates"], f"in {counts['bot_sessions']:,} bot sessions": counts["bots"]}
    left_out = {reason: rows for reason, rows in (dropped | problems).items() if rows}
    rows = kept + sum(left_out.values())
    summary = f"{kept:,} events from {rows:,} rows, on {len(days):,} days, {min(days)} to {max(days)}"
    summary += f"; {counts['anonymous']:,} are anonymous" if counts["anonymous"] else ""
    summary += f"; set aside rows: {set_aside.describe(left_out)}" if left_out else ""
    summary += f"; broken ones are listed in {set_aside.FILE}" if problems.keys() - set_aside.LEFT_OUT else ""
    return Outcome(summary, {"days": facts, "is_pruned": bool(pruned)})


def _as_last_stored(task: Task, days: Set[str]) -> dict[str, Artefact]:
    stored = [own for own in (task.artefacts.root / EVENT_DAYS).glob("*") if own.name[:10] in days] if days else []
    found = (task.artefacts.find(f"{EVENT_DAYS}/{own.name}") for own in sorted(stored, key=written_at))
    return {artefact.place.name[:10]: artefact for artefact in found if artefact}


def _rows(day: Artefact) -> int:
    return sum(day.facts["events"].values()) + day.facts["duplicates"] + day.facts["bots"]


def _day_ids(task: Task, tallies: dict[SourceFile, Artefact]) -> dict[str, str]:
    """A day's id follows from its rows, whichever files hold them, so a file that grew leaves older days alone."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for tally in tallies.values():
        for day, sums in tally.facts["days"].items():
            totals[day].update(sums)
    settings = (task.step.version, task.config.shop.timezone, task.config.sessions.model_dump())
    return {
        day: f"{EVENT_DAYS}/{day}-{digest(settings, sums['rows'], sums['checksum'])}" for day, sums in totals.items()
    }


def _account_for_broken_rows(task: Task, tallies: dict[SourceFile, Artefact]) -> Counter[str]:
    """The rows of each problem. Each file is judged alone, or one ruined day would hide among a year of good ones."""
    reasons: Counter[str] = Counter()
    index: list[tuple[Any, ...]] = []
    for file, tally in tallies.items():
        reasons.update(tally.facts["problems"])
        problems = {why: rows for why, rows in tally.facts["problems"].items() if why not in set_aside.LEFT_OUT}
        total = sum(problems.values()) + sum(day["rows"] for day in tally.facts["days"].values())
        examples = [set_aside.SetAside(file.name, reason, tally.facts["values"][reason]) for reason in problems]
        listing = tally.place / set_aside.FILE
        shown = [*examples[:2], f"The rows are listed in {listing}"]
        set_aside.refuse_too_many(file.name, "rows", total, problems, shown, task.config.limits.max_set_aside)
        index += [(*example, problems[example.reason], listing) for example in examples]
    if index:
        write_csv(task.output / set_aside.FILE, (*set_aside.SetAside._fields, "rows", "listed_in"), index)
    return reasons
