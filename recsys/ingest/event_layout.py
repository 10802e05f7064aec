"""What an event file's first lines say about it: its type, and which columns play which role."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from recsys.config.events import EventSource, Role
from recsys.errors import BadInput
from recsys.ingest.header import (
    CODECS,
    LINES_SEARCHED,
    MAX_FIELD_CHARACTERS,
    SEPARATORS,
    Header,
    Required,
    column_name,
    find_columns,
    open_text,
    read_header,
)
from recsys.ingest.records import file_type_of, nested_records
from recsys.places import Place, stamps

YEAR_LAST = r"^(\d\d?)[/-](\d\d?)[/-](\d{4})\b"
_RECORDS_SEARCHED = 200


@dataclass(frozen=True)
class Layout:
    """`columns` gives each role its columns: normalised names in delimited text, and else dotted paths as spelled."""

    file_type: str
    columns: tuple[tuple[Role, tuple[str, ...]], ...]
    separator: str = ""
    header: tuple[str, ...] = ()


@dataclass(frozen=True)
class EventFile:
    """`lines_above` are those before the data."""

    path: Place
    layout: Layout
    lines_above: tuple[str, ...]
    may_be_day_first: bool


def _required(source: EventSource) -> list[Required]:
    columns = source.mapping.columns
    own = [patterns for patterns in source.columns.values() if patterns]
    needed = [*(sum((columns[role] for role in roles), ()) for roles in source.needs), *own]
    return list(dict.fromkeys([*needed, *([] if source.event else [columns["event"]])]))


def rows_at_most(paths: Sequence[Place]) -> int:
    """A rough bound from the files' sizes."""
    is_packed = (path.suffix in (*CODECS, ".parquet") for path in paths)
    return sum(size // (6 if packed else 35) for (_, size, _), packed in zip(stamps(paths), is_packed, strict=True))


def inspect_file(path: Place, name: str, source: EventSource) -> EventFile | None:
    """None if it is empty."""
    if path.name.startswith((".", "_")):
        raise BadInput(f"{name}: Spark skips files whose names start with a dot or an underscore. Rename it.")
    file_type = source.file_type or file_type_of(path)
    if file_type == "xml":
        raise BadInput(f"{name}: events cannot be XML. Give delimited text, JSON Lines or Parquet.")
    return _delimited(path, name, source) if file_type == "csv" else _nested(path, name, source, file_type)


def _delimited(path: Place, name: str, source: EventSource) -> EventFile | None:
    with open_text(path, name) as text:
        header = None if source.header else read_header(text, name, _required(source))
        lines = [text.readline(MAX_FIELD_CHARACTERS) for _ in range(LINES_SEARCHED)]
    if source.header and any(map(str.strip, lines)):
        header = _given_header(source, name, lines)
    if header is None:
        return None
    columns = {role: tuple(find_columns(patterns, header.columns)) for role, patterns in source.mapping.columns.items()}
    rows = (next(csv.DictReader([line], header.columns, delimiter=header.separator), {}) for line in lines)
    times = [row.get(columns["timestamp"][0]) or "" for row in rows]
    layout = Layout("csv", tuple(columns.items()), header.separator, header.columns)
    return EventFile(path, layout, header.lines, _may_be_day_first(times))


def _given_header(source: EventSource, name: str, lines: Sequence[str]) -> Header:
    columns = tuple(map(column_name, source.header))
    for names in _required(source):
        if not find_columns(names, columns):
            raise BadInput(
                f'{source.key}.header names no column "{" or ".join(names)}". Give one of its columns that name.'
            )
    for separator in SEPARATORS:
        if any(len(cells) == len(columns) for cells in csv.reader(lines, delimiter=separator)):
            return Header(separator, columns, ())
    raise BadInput(f"{name}: no line has the {len(columns)} fields of {source.key}.header. Name every column there.")


def _nested(path: Place, name: str, source: EventSource, file_type: str) -> EventFile | None:
    """A field that the first records lack may come later, so only a plain one is missed."""
    mapping = source.mapping
    records = list(islice(nested_records(path, name, file_type), _RECORDS_SEARCHED))
    if not records:
        return None
    spelled = {column_name(key): key for record in records for key in record}
    for names in _required(source):
        if not find_columns(names, list(spelled)) and not any("." in own for own in names):
            raise BadInput(f'{name}: missing column "{" or ".join(names)}". Set {source.key}.columns.')

    def paths(patterns: Sequence[str]) -> tuple[str, ...]:
        found = ([spelled[c] for c in find_columns([own], list(spelled))] or [own] for own in patterns)
        return tuple(path for own in found for path in own)

    columns = {role: paths(patterns) for role, patterns in mapping.columns.items()}
    times = [str(record.get(columns["timestamp"][0])) for record in records]
    return EventFile(path, Layout(file_type, tuple(columns.items())), (), _may_be_day_first(times))


def _may_be_day_first(times: Sequence[str]) -> bool:
    return any(re.match(YEAR_LAST, time.strip()) for time in times)
