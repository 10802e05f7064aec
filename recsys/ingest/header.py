"""Finds a delimited file's header, and with it the separator, by the columns that the table must have."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import BinaryIO, TextIO

import pyarrow as pa

from recsys.config.formats import CANONICAL_FORMAT, Recognisable
from recsys.errors import BadInput
from recsys.places import Place

SEPARATORS = ",;\t|"
LINES_SEARCHED = 30
MAX_FIELD_CHARACTERS = 1_000_000
_GAPS = re.compile(r"[\s_-]+")
CODECS = {".gz": "gzip", ".bz2": "bz2"}
# A column that a table must have, by any of its names.
Required = Sequence[str]
# Feeds give a list by repeating its column.
_REPEATABLE = re.compile(r"image|photo|picture|^(shipping|tax|product_(detail|highlight)|promotion_id)|destination$")


@dataclass(frozen=True)
class Header:
    """`lines` are the header's own line and any above it, such as a title. A column with no name is ''."""

    separator: str
    columns: tuple[str, ...]
    lines: tuple[str, ...]


class MissingColumns(BadInput):
    """`seen` is a sentence about the line most like a header."""

    def __init__(self, message: str, seen: str) -> None:
        super().__init__(message)
        self.seen = seen


@contextmanager
def open_bytes(path: Place, name: str) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file, pa.input_stream(file, CODECS.get(path.suffix)) as stream:
            yield stream
    except OSError as error:
        raise BadInput(f"{name}: cannot be read ({error}). Replace or repair the file.") from None


@contextmanager
def open_text(path: Place, name: str) -> Iterator[TextIO]:
    csv.field_size_limit(MAX_FIELD_CHARACTERS)
    try:
        with open_bytes(path, name) as stream:
            yield io.TextIOWrapper(stream, "utf-8-sig", newline="")
    except UnicodeDecodeError:
        raise BadInput(f'{name}: not text in UTF-8. Save it as "CSV UTF-8".') from None


def column_name(cell: str) -> str:
    return _GAPS.sub("_", cell.strip().strip('"').lower())


def find_columns(patterns: Sequence[str], columns: Sequence[str]) -> list[str]:
    """In the order of the patterns, which may have wildcards and be spelled as in the file."""
    names = list(map(column_name, patterns))
    return list(dict.fromkeys(c for name in names for c in columns if c and (c == name or fnmatchcase(c, name))))


def read_header(text: TextIO, name: str, required: Sequence[Required]) -> Header | None:
    """Read up to the end of the header. None means that the file is empty."""
    lines: list[str] = []
    closest: tuple[str, ...] = ()

    def likeness(columns: tuple[str, ...]) -> tuple[int, int]:
        return sum(bool(find_columns(names, columns)) for names in required), len(columns)

    while len(lines) < LINES_SEARCHED and (line := text.readline(MAX_FIELD_CHARACTERS)):
        lines.append(line.rstrip("\r\n"))
        for separator in SEPARATORS:
            cells = next(csv.reader(lines[-1:], delimiter=separator, skipinitialspace=True), [])
            columns = tuple(map(column_name, cells))
            if likeness(columns)[0] == len(required):
                counts = Counter(column for column in columns if column and not _REPEATABLE.search(column))
                if repeated := [column for column, count in counts.items() if count > 1]:
                    raise BadInput(f'{name}: two columns are named "{repeated[0]}". Rename or remove one.')
                return Header(separator, columns, tuple(lines))
            closest = max(closest, columns, key=likeness)
    if not any(map(str.strip, lines)):
        return None
    missing = ", ".join(f'"{" or ".join(names)}"' for names in required if not find_columns(names, closest))
    # A line with none of the columns may be data, which holds user ids.
    seen = f"The header has: {', '.join(closest)[:300]}." if likeness(closest)[0] else "No line looks like the header."
    raise MissingColumns(f"{name}: missing column {missing}. {seen} Add or rename columns, or try `recsys init`.", seen)


def recognise_format(columns: Sequence[str], formats: Mapping[str, Recognisable]) -> str:
    for name, known in formats.items():
        if known.recognised_by and all(find_columns([pattern], columns) for pattern in known.recognised_by):
            return name
    return CANONICAL_FORMAT
