"""The file in which the sets step leaves its assortments."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from recsys.matrices import renumber_columns
from recsys.parquet import read_batches, read_table
from recsys.pipeline.artefacts import Artefact

_ROWS_PER_GROUP = 10_000
_DEPARTED, _LISTS = "departed.json", ("owners", "seed", "members")
_PRODUCTS = pa.list_(pa.int32())
_SCHEMA = pa.schema(
    {
        "owners": _PRODUCTS,
        "seed": _PRODUCTS,
        "members": _PRODUCTS,
        "rank": pa.int32(),
        "assortment": pa.large_binary(),
        "dropped": pa.int32(),
    }
)


class SetRow(NamedTuple):
    """Products are catalogue rows, and the `assortment` is JSON. A seed's best set has `rank` 0.

    In a set of an earlier day, so many pieces were `dropped` from `members`, since they have changed or gone.
    """

    owners: list[int]
    seed: list[int]
    members: list[int]
    rank: int
    assortment: bytes
    dropped: int = 0


class Sets(NamedTuple):
    """The same for all sets: a row for each, with a one for each product."""

    owners: sparse.csr_array
    seed: sparse.csr_array
    members: sparse.csr_array
    rank: np.ndarray
    dropped: np.ndarray


def as_batches(rows: Iterator[SetRow]) -> Iterator[pa.RecordBatch]:
    while block := list(islice(rows, _ROWS_PER_GROUP)):
        yield pa.record_batch(list(zip(*block, strict=True)), schema=_SCHEMA)


def write_sets(folder: Path, variant: str, batches: Iterable[pa.RecordBatch]) -> int:
    """Returns how many there were."""
    count = 0
    with pq.ParquetWriter(folder / f"{variant}.parquet", _SCHEMA, compression="zstd", use_dictionary=False) as writer:
        for batch in batches:
            writer.write_batch(batch)
            count += len(batch)
    return count


def _as_matrix(lists: pa.Array, products: int) -> sparse.csr_array:
    """A row for each list, with a one for each of its products, in their order."""
    starts, columns = lists.offsets.to_numpy(), lists.flatten().to_numpy().copy()
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts - starts[0]), (len(lists), products))


def load_sets(sets: Artefact, variant: str) -> Sets:
    table = read_table(sets.path / f"{variant}.parquet", list(Sets._fields))
    owners, seed, members = (_as_matrix(table[name].combine_chunks(), sets.facts["products"]) for name in _LISTS)
    return Sets(owners, seed, members, table["rank"].to_numpy(), table["dropped"].to_numpy())


def carried_over(sets: Artefact, variant: str, is_kept: np.ndarray, moved: np.ndarray) -> Iterator[pa.RecordBatch]:
    """Some of the sets, with each product in the row that it has `moved` to."""
    start = 0
    for batch in read_batches(sets.path / f"{variant}.parquet"):
        batch, start = batch.filter(is_kept[start : start + len(batch)]), start + len(batch)
        lists = (renumber_columns(_as_matrix(batch[name], len(moved)), moved, moved.max() + 1) for name in _LISTS)
        renumbered = [pa.ListArray.from_arrays(own.indptr, own.indices, _PRODUCTS) for own in lists]
        before, after = (own.value_lengths().to_numpy() for own in (batch["members"], renumbered[-1]))
        dropped = batch["dropped"].to_numpy() + before - after
        yield pa.record_batch([*renumbered, batch["rank"], batch["assortment"], dropped], schema=_SCHEMA)


def pages_of(sets: Artefact, variant: str, products: int) -> Iterator[tuple[int, bytes]]:
    """Each product with the JSON list of its assortments, as soon as that is complete."""
    missing = np.bincount(load_sets(sets, variant).owners.indices, minlength=products).tolist()
    yield from ((product, b"[]") for product, count in enumerate(missing) if not count)
    shown = defaultdict(list)
    for batch in read_batches(sets.path / f"{variant}.parquet", ["owners", "assortment"]):
        for owners, text in zip(*batch.to_pydict().values(), strict=True):
            for owner in owners:
                shown[owner].append(text)
                if len(shown[owner]) == missing[owner]:
                    yield owner, b"[%b]" % b",".join(shown.pop(owner))


def write_departed(folder: Path, item_ids: Iterable[str]) -> None:
    (folder / _DEPARTED).write_text(json.dumps(sorted(item_ids)))


def load_departed(sets: Artefact) -> list[str]:
    """Products that have left the catalogue since some of the sets were built."""
    return json.loads((sets.path / _DEPARTED).read_text())
