"""The catalogue's steps."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from recsys.digest import digest
from recsys.errors import BadInput
from recsys.ingest import files
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_files import source_files
from recsys.pipeline.steps.broken import account_for
from recsys.pipeline.table import CATALOG
from recsys.pipeline.task import Outcome, Task
from recsys.places import Place

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from recsys.ingest.catalog import Reading
    from recsys.ingest.product_rows import Offer

_FILE = "catalog.parquet"


def load_catalog(artefact: Artefact, columns: list[str] | None = None) -> "pd.DataFrame":
    from recsys.parquet import read_frame

    return read_frame(artefact.path / _FILE, columns)


def load_descriptions(artefact: Artefact, *lists: str) -> "pd.DataFrame":
    """All columns but those of lists, which would double its memory, unless they are named."""
    from recsys.parquet import plain_columns

    return load_catalog(artefact, [*plain_columns(artefact.path / _FILE), *lists])


def load_offers(artefact: Artefact) -> Iterator[list["Offer"]]:
    from recsys.parquet import read_batches

    return (offers for batch in read_batches(artefact.path / _FILE, ["offers"]) for offers in batch[0].to_pylist())


def load_product_counts(artefact: Artefact, name: str) -> "np.ndarray":
    """A table of `product` and `count` that Spark made, as a number for each row of the catalogue."""
    from recsys.parquet import read_frame

    counts = read_frame(artefact.path / f"{name}.parquet").set_index("product")["count"]
    return counts.reindex(range(artefact.facts["products"]), fill_value=0).to_numpy("int64")


def sources(task: Task) -> dict[str, Place]:
    path = files.snapshot_path(task.folder, task.config.catalog.path, task.date)
    if path is None:
        raise BadInput(
            f"{task.config.catalog.path}: no snapshot is dated {task.date} or earlier. "
            "Give a later date, or fix catalog.path."
        )
    if not files.is_download(path):
        return {
            files.shown_name(task.folder, file): file for file in files.find_files(task.folder, path, "catalog.path")
        }
    downloaded = next(task.scratch.glob("download*"), None) or files.download(path, task.scratch)
    return {files.without_secrets(path): downloaded}


def _folder_of_photos(task: Task, file: Place) -> Place:
    return task.config.catalog.photo_folder or (task.folder if file.parent == task.scratch else file.parent)


def fingerprint(task: Task) -> object:
    """By content, so that a feed written anew with the same products retrains nothing. Sales depend on the date."""
    if not task.config.catalog.path:
        return [file.tally_id for file in source_files(task.config, task.folder)], str(task.date)
    hashes = []
    for name, path in sources(task).items():
        try:
            with path.open("rb") as file:
                hashes.append((str(_folder_of_photos(task, path)), hashlib.file_digest(file, "sha256").hexdigest()))
        except OSError as error:
            raise BadInput(f"{name}: cannot be read ({error.strerror}). Check its permissions.") from None
    return hashes, task.config.catalog.mapping.has_dated_sales and str(task.date)


def read(task: Task) -> tuple["Reading", str]:
    """The catalogue, and its name in messages."""
    from recsys.ingest.catalog import CatalogFile, derive_catalog, read_catalog

    settings = task.config.catalog
    if settings.path:
        found = [CatalogFile(name, path, _folder_of_photos(task, path)) for name, path in sources(task).items()]
        return read_catalog(found, settings, task.date), found[0].name if len(found) == 1 else settings.path
    from recsys.pipeline.steps.event_reader import EventReader

    with EventReader(task, source_files(task.config, task.folder)) as reader:
        described = reader.products()
    if described is None or described.empty:
        raise BadInput(f"no usable event before {task.date} names a product. Check [events], or set catalog.path.")
    return derive_catalog(described, settings), "the events"


def ingest(task: Task) -> Outcome:
    reading, name = read(task)
    catalog = reading.catalog
    aside = account_for(task, reading.set_aside, name, "rows", reading.rows)
    if catalog.empty:
        raise BadInput(f"{name}: no products. Check catalog.path, and the export that wrote the file.")
    catalog.to_parquet(task.output / _FILE)
    return Outcome(f"{reading.describe()}{aside}", {"currencies": reading.currencies})


def as_of_model_date(task: Task) -> Outcome:
    path = task.config.catalog.path
    if task.date < task.run_date:
        if files.DATE in path and not files.is_download(path) and files.snapshot_path(task.folder, path, task.date):
            snapshot = replace(task, step=CATALOG, run_date=task.date, inputs={}).execute()
            return Outcome("the snapshot of the model date", id=snapshot)
        if pinned := task.artefacts.pinned(_pin(task)):
            return Outcome("models keep the catalogue that they were trained on", id=pinned.id)
    return Outcome("models train on the current catalogue", id=task.inputs["catalog"].id)


def keep_model_catalog(task: Task) -> None:
    """Called after publishing, so that a catalogue which broke a run is replaced as soon as it is repaired."""
    task.artefacts.pin(_pin(task), task.inputs["model_catalog"].id)


def _pin(task: Task) -> str:
    return f"{task.pipeline}-{task.model_date}-{digest(dict(task.config.catalog))}"
