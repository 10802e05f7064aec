"""A run of stored days as one Spark table of catalogue products' events."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recsys.ingest.catalog_table import product_of
from recsys.ingest.event_cells import spark_pattern
from recsys.ingest.sessions import SCHEMA
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_days import Day, count_events
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.task import Task
from recsys.progress import log
from recsys.signals.products import number_products, refuse_unmatched
from recsys.signals.spark import FEW_ROWS, spark_session


@contextmanager
def event_window(task: Task, days: Sequence[Day], catalog: Artefact, check_ids: bool = True) -> Iterator[DataFrame]:
    config, ids = task.config, product_of(load_catalog(catalog, ["id", "variant_ids"]))
    folders = [task.artefacts.get(day.artefact_id).place for day in days]
    total = count_events(list(days)).total()
    with spark_session(config.compute, config.shop.timezone, task.scratch, total) as spark:
        files = [spark_pattern(file) for folder in folders for file in folder.glob("*.parquet")]
        stored = spark.read.schema(SCHEMA).parquet(*files).drop("session_id")
        events = number_products(stored.withColumn("day", F.to_date("timestamp")), ids)
        if total < FEW_ROWS:  # many small files are slow to open; large ones are read as quickly as a cache
            events = events.cache()
        if check_ids:
            unmatched = refuse_unmatched(events, ids, config.limits.min_matched_events)
            log(f"read {total:,} events from {len(days):,} days; {unmatched:,} are of products not in the catalogue")
        yield events.where(F.isnotnull("product")).drop("item_id")
