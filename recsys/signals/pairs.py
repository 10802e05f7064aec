"""The labels for alternatives: products that shoppers weighed against each other."""

from datetime import date

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recsys.config.events import CLICKS

# Bots are gone already, but a wholesaler's order may be longer still, and its pairs grow with the square.
MAX_SESSION_PRODUCTS = 200
_EVENTS_PER_TASK = 100_000
# A product travels as one number, with these in its three lowest bits.
_BITS = {"view": 1, "compare": 2, "purchase": 4}


def count_pairs(events: DataFrame, min_coviews: int, test_start: date, size: int = 0) -> DataFrame:
    """For each pair a < b, the sessions in which both were `compared`, `viewed` or `bought`, and those that `switched`:
    bought one and only looked at the other. `earlier_compared` and so on count the sessions before `test_start`.
    `size` is about the number of events.
    """
    bit = F.coalesce(*(F.when(F.col("event") == event, value) for event, value in _BITS.items()))
    # Partitioned by session alone, so that both groupings share one shuffle.
    sessions = (
        events.where(bit.isNotNull())
        .repartition("session")
        .groupBy("session", (F.col("day") < test_start).alias("is_earlier"), "product")
        .agg(F.bit_or(bit).alias("bits"))
        .groupBy("session", "is_earlier")
        .agg(F.sort_array(F.collect_list(F.col("product").cast("long") * 8 + F.col("bits"))).alias("acts"))
        .where(F.size("acts").between(2, MAX_SESSION_PRODUCTS))
    )
    firsts = sessions.select("is_earlier", "acts", F.posexplode("acts").alias("position", "first")).select(
        "is_earlier",
        "first",
        _product("first").alias("a"),
        F.slice("acts", F.col("position") + 2, F.size("acts")).alias("later"),
    )
    # Partitioned before the pairs are spelled out. So no pair is shuffled, and a task's counts stay in a CPU's cache.
    firsts = firsts.where(F.size("later") > 0).repartition(max(2, size // _EVENTS_PER_TASK), "a")
    pairs = firsts.select("is_earlier", "first", "a", F.explode("later").alias("second"))

    def had(side: str, event: str) -> Column:
        return F.col(side).bitwiseAND(_BITS[event]) > 0

    kinds = {
        "compared": had("first", "compare") & had("second", "compare"),
        "viewed": had("first", "view") & had("second", "view"),
        "switched": had("first", "purchase") != had("second", "purchase"),
        "bought": had("first", "purchase") & had("second", "purchase"),
    }
    # One sum holds both counts: the earlier sessions are in its upper half.
    one = F.when(F.col("is_earlier"), 2**32 + 1).otherwise(1)
    sums = pairs.groupBy("a", _product("second").alias("b")).agg(
        *(F.sum(F.when(happened, one).otherwise(0)).alias(kind) for kind, happened in kinds.items())
    )
    counts = sums.select(
        "a",
        "b",
        *(F.col(kind).bitwiseAND(2**32 - 1).cast("int").alias(kind) for kind in kinds),
        *(F.shiftright(kind, 32).cast("int").alias(f"earlier_{kind}") for kind in kinds),
    )
    return counts.where((F.col("viewed") >= min_coviews) | (F.greatest("compared", "switched", "bought") > 0))


def _product(act: str) -> Column:
    return F.shiftright(act, 3).cast("int")


def clicks_by_product(events: DataFrame) -> DataFrame:
    """The `count` of each product's views and compares."""
    return events.where(F.col("event").isin(*CLICKS)).groupBy("product").count()


def bought_after_viewing(events: DataFrame, limit: int) -> DataFrame:
    """For each session and `anchor` viewed in it, the other products bought afterwards, as `wanted`."""
    views = (
        events.where(F.col("event") == "view")
        .groupBy("session", F.col("product").alias("anchor"))
        .agg(F.min("timestamp").alias("viewed_at"))
    )
    purchases = events.where(F.col("event") == "purchase").select("session", "product", "timestamp")
    cases = (
        views.join(purchases, "session")
        .where((F.col("timestamp") >= F.col("viewed_at")) & (F.col("product") != F.col("anchor")))
        .groupBy("session", "anchor")
        .agg(F.sort_array(F.collect_set("product")).alias("wanted"))
    )
    return _sample(cases, limit)


def in_one_session(events: DataFrame, event: str, limit: int) -> DataFrame:
    """For each session and `anchor` that had `event` in it, the other products that had, as `wanted`."""
    products = F.sort_array(F.collect_set("product")).alias("products")
    sessions = events.where(F.col("event") == event).groupBy("session").agg(products).where(F.size("products") > 1)
    cases = sessions.select("session", "products", F.explode("products").alias("anchor"))
    return _sample(
        cases.select("session", "anchor", F.array_remove("products", F.col("anchor")).alias("wanted")), limit
    )


def _sample(cases: DataFrame, limit: int) -> DataFrame:
    return cases.orderBy(F.xxhash64("session", "anchor")).limit(limit).drop("session")
