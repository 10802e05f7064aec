"""Reads Parquet with no Python object in Arrow's threads.

`pandas.read_parquet` hands them a Python file. One that lets go of it while Python ends aborts the process.
"""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns)


def read_frame(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    return read_table(path, columns).to_pandas()


def parse_frame(content: bytes) -> pd.DataFrame:
    return pq.ParquetFile(pa.BufferReader(content), pre_buffer=False).read(use_threads=False).to_pandas()
