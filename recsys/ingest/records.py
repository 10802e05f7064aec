"""A file of any supported type as records of text, by normalised column name."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO, TextIO, cast
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

import pyarrow as pa
import pyarrow.parquet as pq

from recsys.errors import BadInput
from recsys.ingest.header import CODECS, MAX_FIELD_CHARACTERS, Required, column_name, open_bytes, open_text, read_header
from recsys.ingest.set_aside import SetAside
from recsys.places import Place

# Joins the values of a list, or of an XML element that repeats.
LIST_MARK = "|"
Record = dict[str, str]
# Of one line or XML item, and of the objects or elements within each other.
MAX_RECORD_CHARACTERS, MAX_NESTING = 10_000_000, 50
_FILE_TYPES = {".xml": "xml", ".rss": "xml", ".atom": "xml", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_FILE_TYPES |= {".parquet": "parquet"}
# Tab-separated feeds quote nothing, so a cell there may start with a word in quotes.
_OPENS_WITH_QUOTATION = re.compile(r'(?<![^\t])"[^"\t]+"[^"\t\r\n][^\t\r\n]*')
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def file_type_of(path: Place) -> str:
    """By its name. Anything unknown is taken for delimited text."""
    name = path.name.removesuffix(path.suffix) if path.suffix in CODECS else path.name
    return _FILE_TYPES.get(name[name.rfind(".") :].lower(), "csv")


def read_records(
    path: Place, name: str, file_type: str | None, required: Sequence[Required], set_aside: list[SetAside]
) -> Iterator[tuple[str, Record]]:
    """Each well-formed record, with where it is. `required` finds the header of delimited text."""
    file_type = file_type or file_type_of(path)
    if file_type == "csv":
        return _delimited(path, name, required, set_aside)
    objects = _feed(path, name) if file_type == "xml" else _objects(path, name, file_type, set_aside)
    return _within_limits(objects, set_aside)


def _within_limits(
    objects: Iterable[tuple[str, Mapping[str, object]]], set_aside: list[SetAside]
) -> Iterator[tuple[str, Record]]:
    for where, values in objects:
        if _is_too_deep(values):
            set_aside.append(SetAside(where, f"nested over {MAX_NESTING} deep"))
        elif max(map(len, (record := _flat(values)).values()), default=0) > MAX_FIELD_CHARACTERS:
            set_aside.append(SetAside(where, f"with over {MAX_FIELD_CHARACTERS:,} characters in a field"))
        else:
            yield where, record


def _is_too_deep(values: Mapping[str, object]) -> bool:
    level: list[Any] = [values]
    for _ in range(MAX_NESTING):
        inside = (own for outer in level for own in (outer.values() if isinstance(outer, dict) else outer))
        if not (level := [own for own in inside if isinstance(own, dict | list)]):
            return False
    return True


def _lines(text: TextIO, name: str) -> Iterator[str]:
    """A file with no line breaks is refused before it is all in memory."""
    for line in iter(partial(text.readline, MAX_RECORD_CHARACTERS + 1), ""):
        if len(line) > MAX_RECORD_CHARACTERS:
            raise BadInput(
                f"{name}: a line has over {MAX_RECORD_CHARACTERS:,} characters. Put one record on each line."
            )
        yield line


def columns_of(records: Iterable[Mapping[str, object]]) -> list[str]:
    """Those that any record has, in the order first met."""
    return list(dict.fromkeys(column for record in records for column in record))


def nested_records(path: Place, name: str, file_type: str) -> Iterator[dict[str, object]]:
    """The well-formed records of JSON Lines or Parquet, as they are stored."""
    return (values for _, values in _objects(path, name, file_type, []))


def _text(value: object) -> str:
    if isinstance(value, str) and value.isprintable() and "  " not in value:  # nearly all, and ten times as fast
        return value.strip()
    if isinstance(value, list):
        return LIST_MARK.join(filter(None, map(_text, value)))
    if isinstance(value, float):  # a column of whole numbers with a gap is often stored as floats
        return "" if value != value else repr(value).removesuffix(".0")
    return "" if value is None else " ".join(_CONTROL.sub(" ", str(value)).split())


def _flat(values: Mapping[str, object], prefix: str = "") -> Record:
    """A nested object's keys become "outer.inner", and so do those of a list of objects."""
    record: Record = {}
    for key, value in values.items():
        column = prefix + column_name(key)
        if isinstance(value, list) and (objects := [own for own in value if isinstance(own, dict)]):
            value = {name: [own.get(name) for own in objects] for name in columns_of(objects)}
        record |= _flat(value, f"{column}.") if isinstance(value, dict) else {column: _text(value)}
    return record


def _objects(
    path: Place, name: str, file_type: str, set_aside: list[SetAside]
) -> Iterator[tuple[str, dict[str, object]]]:
    return _json_lines(path, name, set_aside) if file_type == "jsonl" else _parquet(path, name)


def _json_lines(path: Place, name: str, set_aside: list[SetAside]) -> Iterator[tuple[str, dict[str, object]]]:
    with open_text(path, name) as text:
        for number, line in enumerate(_lines(text, name), 1):
            if number == 1 and (line.lstrip().startswith("[") or line.strip() == "{"):
                raise BadInput(
                    f"{name}: this is one JSON document. Save it as JSON Lines, with an object on each line."
                )
            values = None
            with suppress(ValueError, RecursionError):
                values = json.loads(line, parse_int=str, parse_constant=lambda _: None)
            if isinstance(values, dict):
                yield f"{name} line {number}", values
            elif line.strip():
                set_aside.append(SetAside(f"{name} line {number}", "that are no JSON object", line.strip()))


def _parquet(path: Place, name: str) -> Iterator[tuple[str, dict[str, object]]]:
    try:
        with path.open("rb") as file:
            rows = (row for batch in pq.ParquetFile(file).iter_batches(1024) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"{name} row {number}", {key: own for key, own in row.items() if not key.startswith("__index_")}
    except (OSError, pa.ArrowInvalid) as error:
        raise BadInput(f"{name}: cannot be read as Parquet ({error}). Replace it.") from None


def _tag(element: Element) -> str:
    return column_name(element.tag.rpartition("}")[2])


def _items(file: BinaryIO, name: str) -> Iterator[Element]:
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
    depth = unread = 0
    while chunk := file.read(2**16):
        parser.feed(chunk)
        if (unread := unread + len(chunk)) > MAX_RECORD_CHARACTERS:
            raise BadInput(f"{name}: {MAX_RECORD_CHARACTERS:,} bytes pass without the end of an item. Check the feed.")
        for event, element in cast(Iterator[tuple[str, Element]], parser.read_events()):
            if (depth := depth + (1 if event == "start" else -1)) > MAX_NESTING:
                raise BadInput(f"{name}: elements are nested over {MAX_NESTING} deep. Check the feed.")
            if event == "end" and _tag(element) in ("item", "entry"):
                yield element
                element.clear()
                unread = 0
    parser.close()


def _feed(path: Place, name: str) -> Iterator[tuple[str, Mapping[str, object]]]:
    """The items of RSS or Atom. Nested elements, such as a shipping price, are left out."""
    with open_bytes(path, name) as file:
        try:
            for number, item in enumerate(_items(file, name), 1):
                values: dict[tuple[bool, str], list[str | None]] = {}
                for child in item:
                    # Google's own elements come last, and so win over the feed's plain id or title.
                    own = values.setdefault(("base.google.com" in child.tag, _tag(child)), [])
                    own.append(" ".join(child.itertext()) if _tag(child) == "description" else child.text)
                yield f"{name} item {number}", {column: values[g, column] for g, column in sorted(values)}
        except (ParseError, ValueError, LookupError) as error:
            raise BadInput(f"{name}: not well-formed XML in UTF-8 ({error}). Export the feed again.") from None


def _delimited(
    path: Place, name: str, required: Sequence[Required], set_aside: list[SetAside]
) -> Iterator[tuple[str, Record]]:
    with open_text(path, name) as text:
        header = read_header(text, name, required)
        if header is None:
            return
        width = max(position for position, column in enumerate(header.columns) if column) + 1
        lines = map(_quote_quotations, _lines(text, name)) if header.separator == "\t" else _lines(text, name)
        reader = csv.reader(lines, delimiter=header.separator, strict=True, skipinitialspace=True)
        while True:
            line = len(header.lines) + reader.line_num + 1
            try:
                cells = [_text(cell) for cell in next(reader)]
            except StopIteration:
                return
            except csv.Error as error:
                # An unclosed quote swallows the lines after it, and each of them may have been a product.
                lost = range(line, len(header.lines) + reader.line_num + 1)
                set_aside += (SetAside(f"{name} line {n}", "with broken quoting or size", str(error)) for n in lost)
                continue
            if not any(cells):
                continue
            if len(cells) < width or any(cells[len(header.columns) :]):
                reason = "with more or fewer fields than the header"
                set_aside.append(SetAside(f"{name} line {line}", reason, header.separator.join(cells)))
                continue
            named = [(column, cell) for column, cell in zip(header.columns, cells, strict=False) if column]
            if any(column_name(cell) != column for column, cell in named):  # else the header, repeated
                record: Record = {}
                for column, cell in named:
                    record[column] = f"{record[column]}{LIST_MARK}{cell}" if record.get(column) else cell
                yield f"{name} line {line}", record


def _quote_quotations(line: str) -> str:
    return _OPENS_WITH_QUOTATION.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', line)
