"""Reads Parquet with no Python object in Arrow's threads.

`pandas.read_parquet` hands them a Python file. One that lets go of it while Python ends aborts the process.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns)


def read_frame(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    return read_table(path, columns).to_pandas()


def read_batches(path: Path, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        yield from file.iter_batches(10_000, columns=columns)


def plain_columns(path: Path) -> list[str]:
    return [field.name for field in pq.read_schema(path) if not pa.types.is_nested(field.type)]


def parse_frame(content: bytes) -> pd.DataFrame:
    return pq.ParquetFile(pa.BufferReader(content), pre_buffer=False).read(use_threads=False).to_pandas()
