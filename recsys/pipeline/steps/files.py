"""What several steps read or write in the same way."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from recsys.ingest import set_aside
from recsys.ingest.set_aside import SetAside
from recsys.pipeline.task import Task
from recsys.spreadsheet import write_csv


def shown_name(task: Task, path: Path) -> str:
    """A file's name in messages: as short as the config would write it."""
    return str(path.relative_to(task.folder) if path.is_relative_to(task.folder) else path)


def stamp(path: Path) -> tuple[str, int, int]:
    """What tells a changed file from an unchanged one without reading it."""
    try:
        status = path.stat()
    except OSError:
        return str(path), -1, -1
    return str(path), status.st_size, status.st_mtime_ns


def account_for(task: Task, broken: Sequence[SetAside], name: str, noun: str, total: int) -> str:
    """Fail if too much is broken, else list it in the artefact. Returns a clause for the step's summary."""
    reasons = Counter(entry.reason for entry in broken)
    set_aside.refuse_too_many(name, noun, total, reasons, broken, task.config.limits.max_set_aside)
    if not broken:
        return ""
    write_csv(task.output / set_aside.FILE, SetAside._fields, broken)
    return f"; set aside {noun}: {set_aside.describe(reasons)}, such as {broken[0]}; listed in {set_aside.FILE}"
