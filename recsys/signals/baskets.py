"""What goes together, as shoppers showed it: baskets, and the pairs that seed a room (Iqbal et al., section 3.4)."""

from datetime import date

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

BASKET_DAYS = 91


def baskets(events: DataFrame, until: date, smallest: int, largest: int) -> DataFrame:
    """The distinct `products` that one user bought within three months, counted back from `until`.

    An anonymous shopper's session stands in for the user.
    """
    period = F.floor((F.datediff(F.lit(until), "day") - 1) / BASKET_DAYS)
    return (
        events.where(F.col("event") == "purchase")
        .groupBy("user_id", F.when(F.isnull("user_id"), F.col("session")), period)
        .agg(F.sort_array(F.collect_set("product")).alias("products"))
        .where(F.size("products").between(smallest, largest))
        .select("products")
    )


def as_sessions(baskets: DataFrame) -> DataFrame:
    """Baskets in the shape of clicks: (session, product)."""
    numbered = baskets.select(F.monotonically_increasing_id().alias("session"), "products").localCheckpoint()
    return numbered.select("session", F.explode("products").alias("product"))


def best_partners(sessions: DataFrame, firsts: DataFrame, seconds: DataFrame) -> DataFrame:
    """For each product of two verticals, the pair (`first`, `second`) with the other that shares most `sessions`."""
    left = sessions.join(F.broadcast(firsts), "product").withColumnRenamed("product", "first")
    right = sessions.join(F.broadcast(seconds), "product").withColumnRenamed("product", "second")
    pairs = left.join(right, "session").groupBy("first", "second").agg(F.count("*").alias("sessions"))
    return (
        pairs.select(
            F.explode(F.array("first", "second")).alias("product"),
            F.struct("sessions", "first", "second").alias("pair"),
        )
        .groupBy("product")
        .agg(F.max("pair").alias("pair"))
        .select("product", "pair.*")
    )


def sales(events: DataFrame) -> DataFrame:
    """The `count` of each product's purchases."""
    return events.where(F.col("event") == "purchase").groupBy("product").count()
