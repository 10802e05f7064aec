"""What goes together, as shoppers showed it: baskets, and the pairs that seed a room (Iqbal et al., section 3.4)."""

from datetime import date

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recsys.config.events import CLICKS

BASKET_DAYS = 91
FOLDS = 4
# A longer visit is browsing, and says little about any one pair.
MAX_VISIT_PRODUCTS = 20
MAX_VISITS = 500_000
_CLICKS_FOR_VISITS = 15 * MAX_VISITS


def _fold(user: Column, session: Column) -> Column:
    """One for all that a shopper did, so that a model can be tested on shoppers whom it has not seen."""
    return F.pmod(F.xxhash64(user, F.when(user.isNull(), session)), F.lit(FOLDS)).alias("fold")


def baskets(events: DataFrame, until: date, smallest: int, largest: int) -> DataFrame:
    """The distinct `products` that one user bought within three months, counted back from `until`.

    An anonymous shopper's session stands in for the user.
    """
    period = F.floor((F.datediff(F.lit(until), "day") - 1) / BASKET_DAYS)
    return (
        events.where(F.col("event") == "purchase")
        .groupBy("user_id", F.when(F.isnull("user_id"), F.col("session")).alias("session"), period)
        .agg(F.sort_array(F.collect_set("product")).alias("products"))
        .where(F.size("products").between(smallest, largest))
        .select("products", _fold(F.col("user_id"), F.col("session")))
    )


def visits(events: DataFrame, size: int = 0) -> DataFrame:
    """The distinct `products` clicked in each session, for a sample of the sessions that clicked several.

    `size` is about the number of clicks.
    """
    is_sampled = F.pmod("session", F.lit(1 + size // _CLICKS_FOR_VISITS)) == 0
    return (
        events.where(F.col("event").isin(*CLICKS) & is_sampled)
        .groupBy("session")
        .agg(F.sort_array(F.collect_set("product")).alias("products"), F.max("user_id").alias("user_id"))
        .where(F.size("products").between(2, MAX_VISIT_PRODUCTS))
        .orderBy(F.xxhash64("session"))
        .limit(MAX_VISITS)
        .select("products", _fold(F.col("user_id"), F.col("session")))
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
