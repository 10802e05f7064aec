"""The first records of a file, and how it stores them."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from recsys.ingest.header import open_text, read_header
from recsys.ingest.records import Record, columns_of, file_type_of, read_records
from recsys.places import Place

_RECORDS_SAMPLED = 20_000


class Sample(NamedTuple):
    """`separator` is None unless the file is delimited text."""

    file_type: str
    separator: str | None
    records: list[Record]

    @property
    def columns(self) -> list[str]:
        return columns_of(self.records)


def sniff_type(path: Place, name: str) -> str:
    """A feed's address often has no telling name, so delimited text is checked by its first character."""
    if (file_type := file_type_of(path)) != "csv":
        return file_type
    with open_text(path, name) as text:
        return {"<": "xml", "{": "jsonl"}.get(text.read(100).lstrip()[:1], "csv")


def take_sample(path: Place, name: str, file_type: str, required: Sequence[Sequence[str]]) -> Sample:
    """A header has one of the names in each of `required`."""
    separator = None
    if file_type == "csv":
        with open_text(path, name) as text:
            header = read_header(text, name, required)
        separator = header.separator if header else None
    records = islice(read_records(path, name, file_type, required, []), _RECORDS_SAMPLED)
    return Sample(file_type, separator, [record for _, record in records])
