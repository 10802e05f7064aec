"""The Spark half of the events step."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, reduce
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recsys.config.events import EventSource
from recsys.errors import Failure
from recsys.ingest import events, sessions, set_aside
from recsys.ingest.derived_catalog import describe_products
from recsys.ingest.event_cells import path_of, spark_address, split_lines
from recsys.ingest.event_layout import EventFile, inspect_file, rows_at_most
from recsys.ingest.timestamps import evident_day_first
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_days import DAY_COUNTS
from recsys.pipeline.event_files import SourceFile
from recsys.pipeline.task import Task
from recsys.places import WRITERS
from recsys.signals.spark import spark_session, to_pandas
from recsys.spreadsheet import write_csv

MAX_ROWS_LISTED = 1000


class EventReader(ExitStack):
    """Starts Spark only if there is something to read, and parses each file at most once."""

    def __init__(self, task: Task, files: Sequence[SourceFile]) -> None:
        super().__init__()
        self._task, self._files = task, files
        self._wanted: Sequence[SourceFile] = ()
        self._parsed: list[DataFrame] = []
        self._already_read: set[SourceFile] = set()

    @cached_property
    def _spark(self) -> SparkSession:
        config, rows = self._task.config, rows_at_most([file.path for file in self._wanted or self._files])
        return self.enter_context(spark_session(config.compute, config.shop.timezone, self._task.scratch, rows))

    def tally(self, files: Sequence[SourceFile]) -> dict[SourceFile, Artefact]:
        facts: dict[Any, Any] = {file.path: {"days": {}, "problems": {}, "values": {}} for file in files}
        listed = defaultdict(list)
        if (rows := self._read(files)) is not None:
            for row in events.tally_files(rows).collect():
                own = facts[path_of(row.file)]
                if row.problem:
                    own["problems"][row.problem], own["values"][row.problem] = row.rows, row.value[:100]
                else:
                    own["days"][str(row.day)] = {"rows": row.rows, "checksum": int(row.checksum)}
            if any(own["problems"] for own in facts.values()):
                for row in events.broken_rows(rows, MAX_ROWS_LISTED).toLocalIterator():
                    listed[path_of(row.file)].append((row.problem, row.line))

        def commit(file: SourceFile) -> Artefact:
            folder = self._task.scratch / file.tally_id
            folder.mkdir(parents=True)
            if listed[file.path]:
                write_csv(folder / set_aside.FILE, ("reason", "line"), listed[file.path])
            return self._task.artefacts.commit(file.tally_id, folder, file.name, facts[file.path])

        with ThreadPoolExecutor(WRITERS) as writers:
            return dict(zip(files, writers.map(commit, files), strict=True))

    def store_days(self, files: Sequence[SourceFile], day_ids: Mapping[str, str]) -> dict[str, Artefact]:
        if not day_ids:
            return {}
        self._read(files)
        settings = self._task.config.sessions
        rows = reduce(DataFrame.unionByName, self._parsed)
        rows = rows.where(F.isnull("problem") & F.col("day").cast("string").isin(*day_ids)).select(
            *events.CANONICAL, "day"
        )
        rows = sessions.flag_noise(sessions.form_sessions(rows, settings.gap_minutes), settings.max_products).cache()

        facts: dict[str, Any] = {day: {"events": {}, **dict.fromkeys(DAY_COUNTS, 0)} for day in day_ids}
        for row in sessions.tally_days(rows).collect():
            for count in DAY_COUNTS:
                facts[str(row.day)][count] += row[count]
            if row.event:
                facts[str(row.day)]["events"][row.event] = row.rows
        written = self.enter_context(self._task.artefacts.staging()) / "days"
        kept = rows.where(~F.col("is_bot") & ~F.col("is_duplicate")).select(*events.CANONICAL, "session", "day")
        kept.write.partitionBy("day").parquet(spark_address(written))

        def commit(day: str) -> Artefact:
            if not facts[day]["events"] and not facts[day]["bot_sessions"]:
                raise Failure(f"the events of {day} changed while they were read. Run again.")
            return self._task.artefacts.commit(day_ids[day], written / f"day={day}", f"the events of {day}", facts[day])

        with ThreadPoolExecutor(WRITERS) as writers:
            return dict(zip(day_ids, writers.map(commit, day_ids), strict=True))

    def products(self) -> pd.DataFrame | None:
        """What the events before the task's date say about their products, or None if the files are empty."""
        if (rows := self._read(self._files, events.ABOUT_PRODUCTS)) is None:
            return None
        return to_pandas(describe_products(rows.where(F.isnull("problem") & (F.col("day") < self._task.date))))

    def _read(self, files: Sequence[SourceFile], extra: Sequence[str] = ()) -> DataFrame | None:
        """Parse and keep those of `files` that have not been read yet."""
        by_source, self._wanted = defaultdict(list), files
        for file in files:
            if file not in self._already_read and (found := inspect_file(file.path, file.name, file.source)):
                by_source[file.source].append(found)
        self._already_read.update(files)
        if not by_source:
            return None
        rows = reduce(DataFrame.unionByName, (self._parse(*source, extra) for source in by_source.items())).cache()
        self._parsed.append(rows)
        return rows

    def day_first(self, source: EventSource) -> bool:
        if source.day_first is not None:
            return source.day_first
        # One day's file rarely settles the order, so ask all the files of the source.
        siblings = (inspect_file(file.path, file.name, source) for file in self._files if file.source == source)
        return evident_day_first(split_lines(self._spark, list(filter(None, siblings)), source.mapping), source.path)

    def _parse(self, source: EventSource, files: Sequence[EventFile], extra: Sequence[str]) -> DataFrame:
        day_first = self.day_first(source) if any(file.may_be_day_first for file in files) else source.day_first
        cells = split_lines(self._spark, files, source.mapping)
        return events.parse_events(cells, source, day_first, self._task.config.sessions.anonymous, extra)
