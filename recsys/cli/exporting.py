"""export."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from msgspec import json

from recsys.cli.output import replacing
from recsys.money import spell, to_amount
from recsys.pipeline.artefacts import Artefacts
from recsys.pipeline.event_days import days_before
from recsys.pipeline.runner import Run
from recsys.pipeline.steps.catalog import load_catalog
from recsys.progress import track
from recsys.serving.connect import open_store
from recsys.serving.reader import LiveReader
from recsys.spreadsheet import write_csv


def export(arguments: Namespace) -> None:
    writers = {"catalog": _catalog, "events": _events, "alternatives": _alternatives, "assortments": _assortments}
    with replacing(arguments.out, arguments.file) as path:
        writers[arguments.table](arguments, path)


def _catalog(arguments: Namespace, path: Path) -> None:
    catalog = load_catalog(Run(arguments.file, "alternatives").artefact("catalog"))
    table = catalog.assign(
        price=[spell(to_amount(units)) for units in catalog.price],
        images=catalog.images.map("|".join),
        available=catalog.available.map({True: "true", False: "false"}),
    )
    write_csv(path, list(table.columns), table.itertuples(index=False, name=None), arguments.raw)


def _events(arguments: Namespace, path: Path) -> None:
    import pandas as pd

    run = Run(arguments.file, "alternatives")
    days = days_before(run.artefact("events"), run.today + timedelta(1))
    columns = ["timestamp", "user_id", "item_id", "event", "session_id"]

    def rows() -> Iterator[Sequence[object]]:
        for day in track("exporting days", [day for day in days if day.events]):
            events = pd.read_parquet(list(Artefacts(run.config).get(day.artefact_id).path.glob("*.parquet")))
            events = events.sort_values(columns)
            # A formed session has no id of its own. It takes that of the logged one it joined, or else its number.
            logged = events.groupby("session").session_id.transform("first")
            events["session_id"] = logged.where(
                logged.notna(), events.session.map(lambda n: f"formed-{n % 2**64:016x}")
            )
            events["timestamp"] = events.timestamp.dt.strftime("%Y-%m-%dT%H:%M:%S.%fZ").str.replace(".000000", "")
            yield from events[columns].itertuples(index=False, name=None)

    write_csv(path, columns, rows(), arguments.raw)


def _alternatives(arguments: Namespace, path: Path) -> None:
    with open_store(arguments.file.load()) as store:
        rows = (
            (listing.item_id, rank, alternative.other_id, alternative.score)
            for listing in LiveReader(store, "alternatives").listings()
            for rank, alternative in enumerate(listing.alternatives, 1)
        )
        write_csv(path, ("item_id", "rank", "other_id", "score"), rows, arguments.raw)


def _assortments(arguments: Namespace, path: Path) -> None:
    with open_store(arguments.file.load()) as store, path.open("wb") as file:
        file.writelines(
            json.encode(assortment) + b"\n" for assortment in LiveReader(store, "assortments").assortments()
        )
