"""The file in which the sets step leaves its assortments."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from recsys.parquet import read_frame
from recsys.pipeline.artefacts import Artefact

_ROWS_PER_GROUP = 10_000
_PRODUCTS = pa.list_(pa.int32())
_SCHEMA = pa.schema(
    {"owners": _PRODUCTS, "seed": _PRODUCTS, "members": _PRODUCTS, "rank": pa.int32(), "assortment": pa.large_binary()}
)


class SetRow(NamedTuple):
    """Products are catalogue rows, and the `assortment` is JSON. A seed's best set has `rank` 0."""

    owners: list[int]
    seed: list[int]
    members: list[int]
    rank: int
    assortment: bytes


def write_sets(folder: Path, variant: str, rows: Iterator[SetRow]) -> int:
    """Returns how many there were."""
    count = 0
    with pq.ParquetWriter(folder / f"{variant}.parquet", _SCHEMA, compression="zstd") as writer:
        while block := list(islice(rows, _ROWS_PER_GROUP)):
            writer.write_table(pa.table(list(zip(*block, strict=True)), schema=_SCHEMA))
            count += len(block)
    return count


def load_sets(sets: Artefact, variant: str, columns: list[str]) -> pd.DataFrame:
    return read_frame(sets.path / f"{variant}.parquet", columns=columns)


def load_best_sets(sets: Artefact, variant: str) -> pd.DataFrame:
    """The `seed` and `members` of each seed's best set."""
    return load_sets(sets, variant, ["seed", "members", "rank"]).query("rank == 0")
