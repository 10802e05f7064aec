"""The labels for alternatives: products that shoppers weighed against each other."""

from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def count_pairs(events: DataFrame, event: str, min_sessions: int, test_start: date) -> DataFrame:
    """For each pair a < b, the `sessions` in which both had `event`, and how many were `earlier` than `test_start`."""
    sessions = (
        events.where(F.col("event") == event)
        .groupBy("session", (F.col("day") < test_start).alias("is_earlier"))
        .agg(F.sort_array(F.collect_set("product")).alias("products"))
    )
    firsts = sessions.select("is_earlier", "products", F.posexplode("products").alias("position", "a"))
    later = F.slice("products", F.col("position") + 2, F.size("products"))
    pairs = firsts.select("is_earlier", "a", F.explode(later).alias("b"))
    counts = pairs.groupBy("a", "b").agg(F.count("*").alias("sessions"), F.count_if("is_earlier").alias("earlier"))
    return counts.where(F.col("sessions") >= min_sessions)


def bought_after_viewing(events: DataFrame, limit: int) -> DataFrame:
    """For each session and `anchor` viewed in it, the other products `bought` afterwards: an even sample of `limit`."""
    views = (
        events.where(F.col("event") == "view")
        .groupBy("session", F.col("product").alias("anchor"))
        .agg(F.min("timestamp").alias("viewed_at"))
    )
    purchases = events.where(F.col("event") == "purchase").select("session", "product", "timestamp")
    return (
        views.join(purchases, "session")
        .where((F.col("timestamp") >= F.col("viewed_at")) & (F.col("product") != F.col("anchor")))
        .groupBy("session", "anchor")
        .agg(F.sort_array(F.collect_set("product")).alias("bought"))
        .orderBy(F.xxhash64("session", "anchor"))
        .limit(limit)
        .drop("session")
    )
