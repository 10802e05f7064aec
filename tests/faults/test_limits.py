"""Input past a stated limit is refused by a process that may take little more memory than it starts with."""

import gzip
import struct
import subprocess
import sys
import zlib
from datetime import date

import pytest

from recsys.config.catalog import Catalog
from recsys.ingest.catalog import CatalogFile, read_catalog

CAPPED = """
import datetime, resource, sys, pathlib, psutil
from recsys.assortments.photos import BrokenPhoto, decode_photo, read_photo
from recsys.config.catalog import Catalog
from recsys.errors import BadInput
from recsys.ingest.catalog import CatalogFile, read_catalog

resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 300 * 2**20, -1))
for path in map(pathlib.Path, sys.argv[1:]):
    try:
        if path.suffix == ".png":
            decode_photo(read_photo(path))
        else:
            read_catalog([CatalogFile(path.name, path, path.parent)], Catalog(), datetime.date.max)
        print("accepted")
    except (BadInput, BrokenPhoto) as refusal:
        print(refusal)
"""


def gibibyte(start, piece):
    """As the members of a gzip file, which takes a megabyte."""
    return gzip.compress(start) + gzip.compress(piece * (2**24 // len(piece))) * 64


def png(side):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), b"IDAT" + zlib.compress(b""))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(own) - 4) + own + struct.pack(">I", zlib.crc32(own)) for own in chunks
    )


def test_each_is_refused_with_its_limit(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    files = {
        "line.csv.gz": (gibibyte(b"id,title\n1,", b"x"), "a line has over 10,000,000 characters"),
        "line.jsonl.gz": (gibibyte(b'{"id": 1, "title": "', b"x"), "a line has over 10,000,000 characters"),
        "text.xml.gz": (gibibyte(b"<rss><item><title>", b"x"), "10,000,000 bytes pass without the end of an item"),
        "deep.xml.gz": (gibibyte(b"<rss>", b"<a>"), "nested over 50 deep"),
        "entities.xml": (f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e10;</a>'.encode(), "amplification"),
        "wide.png": (png(10_000), "larger than 80,000,000 pixels"),
        "wider.png": (png(100_000), "larger than 80,000,000 pixels"),
        "heavy.png": (png(1) + bytes(50 * 2**20), "larger than 50 MiB"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    done = subprocess.run([sys.executable, "-c", CAPPED, *files], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for answer, (_, expected) in zip(done.stdout.splitlines(), files.values(), strict=True):
        assert expected in answer


@pytest.mark.parametrize(
    ("name", "bad", "reason"),
    [
        ("a.csv", f"1,{'x' * 1_000_001}", "with broken quoting or size"),
        ("a.jsonl", f'{{"id": 1, "title": "{"x" * 1_000_001}"}}', "with over 1,000,000 characters in a field"),
        ("a.jsonl", f'{{"id": 1, "title": {"[" * 400}{"]" * 400}}}', "nested over 50 deep"),
    ],
    ids=["long cell", "long value", "deep value"],
)
def test_one_row_past_a_limit_is_set_aside(tmp_path, name, bad, reason):
    (tmp_path / name).write_text(
        f"id,title\n{bad}\n2,desk\n" if name == "a.csv" else f'{bad}\n{{"id": 2, "title": "desk"}}\n'
    )
    reading = read_catalog([CatalogFile(name, tmp_path / name, tmp_path)], Catalog(), date.max)
    assert (reading.catalog.id.tolist(), [row.reason for row in reading.set_aside]) == (["2"], [reason])
