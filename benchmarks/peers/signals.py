"""Counting pairs, beside a self-join in the same Spark, with the same cap on a session and the same counts."""

import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from benchmarks.large_shop import GROUP_SIZE, day_of_events
from benchmarks.peers.timing import compared, timed
from recsys.config.compute import Compute
from recsys.config.settings import Sessions
from recsys.signals.pairs import MAX_SESSION_PRODUCTS, count_pairs
from recsys.signals.spark import spark_session, to_pandas

EVENTS, PRODUCTS, DAYS, MIN_COVIEWS = 5_000_000, 50_000, 50, 2
START, TEST_START = date(2024, 1, 1), date(2024, 2, 6)


def write_events(folder: Path, events: int, products: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(DAYS):
        day = day_of_events(events // DAYS, products, rng).rename(columns={"item_id": "product"})
        day = day[day.groupby("session")["product"].transform("nunique") <= Sessions().max_products]  # less the bots
        day = day.assign(day=START + timedelta(number), session=day.session * DAYS + number).astype(
            {"product": "int32"}
        )
        day.to_parquet(folder / f"{number}.parquet", index=False)


def self_join(events: DataFrame) -> DataFrame:
    did = [F.bool_or(F.col("event") == event).alias(event) for event in ("view", "compare", "purchase")]
    acts = events.groupBy("session", "day", "product").agg(*did)
    acts = acts.withColumn("size", F.count("*").over(Window.partitionBy("session")))
    acts = acts.where(F.col("size").between(2, MAX_SESSION_PRODUCTS))
    pairs = acts.alias("x").join(acts.alias("y"), "session").where(F.col("x.product") < F.col("y.product"))
    kinds = {
        "compared": F.col("x.compare") & F.col("y.compare"),
        "viewed": F.col("x.view") & F.col("y.view"),
        "switched": F.col("x.purchase") != F.col("y.purchase"),
        "bought": F.col("x.purchase") & F.col("y.purchase"),
    }
    kinds |= {f"earlier_{kind}": happened & (F.col("x.day") < TEST_START) for kind, happened in kinds.items()}
    counts = pairs.groupBy(F.col("x.product").alias("a"), F.col("y.product").alias("b")).agg(
        *(F.count_if(happened).cast("int").alias(kind) for kind, happened in kinds.items())
    )
    return counts.where((F.col("viewed") >= MIN_COVIEWS) | (F.greatest("compared", "switched", "bought") > 0))


def run(scale: float) -> dict:
    with tempfile.TemporaryDirectory() as folder, spark_session(Compute(), "UTC", Path(folder)) as spark:
        (source := Path(folder, "events")).mkdir()
        write_events(source, int(EVENTS * scale), max(GROUP_SIZE, int(PRODUCTS * scale)))
        events = spark.read.parquet(str(source))
        count = events.count()
        methods = (self_join, lambda rows: count_pairs(rows, MIN_COVIEWS, TEST_START, count))
        for method in methods:  # lets the JVM compile both
            to_pandas(method(events.where(F.col("day") < START + timedelta(3))))
        (expected, peer_seconds), (found, seconds) = (timed(lambda m=m: to_pandas(m(events))) for m in methods)

    def in_order(table: pd.DataFrame) -> pd.DataFrame:
        return table.sort_values(["a", "b"], ignore_index=True)

    return compared(peer_seconds, seconds, in_order(found).equals(in_order(expected)), events=count, pairs=len(found))
