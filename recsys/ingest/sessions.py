"""Sessions: the shop's own where it logs them, formed from pauses where it does not. None crosses midnight."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

SCHEMA = "timestamp timestamp, user_id string, item_id string, event string, session_id string, session long"


def form_sessions(events: DataFrame, gap_minutes: int) -> DataFrame:
    """Add `session`, a number that is unique across days and users.

    An event with no session id joins the nearest logged session of its user's visit, so that a purchase from an
    order export meets the clicks that led to it. An event with neither user nor session id stands alone.
    """
    # Every window is within one day, so this is the only shuffle. They name the day last, since Spark sorts far
    # sooner when the first key differs between rows.
    events = events.repartition("day")

    # Some trackers number sessions per user. An id that only one user holds also covers the clicks before the login.
    same_id = Window.partitionBy("session_id", "day")
    sole_user = F.when(F.min("user_id").over(same_id) == F.max("user_id").over(same_id), F.min("user_id").over(same_id))
    events = events.withColumn("user_id", F.coalesce("user_id", F.when(F.isnotnull("session_id"), sole_user)))

    in_order = Window.partitionBy("user_id", "day").orderBy("timestamp", "session_id")
    pause = F.unix_seconds("timestamp") - F.unix_seconds(F.lag("timestamp").over(in_order))
    events = events.withColumn("visit", F.count_if(pause > gap_minutes * 60).over(in_order))

    visit = Window.partitionBy("user_id", "day", "visit").orderBy("timestamp", "session_id")
    nearest_id = F.coalesce(
        F.last("session_id", ignorenulls=True).over(visit),
        F.first("session_id", ignorenulls=True).over(
            visit.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
        ),
    )
    within_user = (
        F.when(F.isnotnull("session_id"), F.concat(F.lit("id "), "session_id"))
        .when(F.isnull("user_id"), F.concat(F.lit("alone "), F.row_number().over(in_order)))
        .otherwise(F.coalesce(F.concat(F.lit("id "), nearest_id), F.concat(F.lit("visit "), "visit")))
    )
    return events.withColumn("session", F.xxhash64("day", F.coalesce("user_id", F.lit("")), within_user)).drop("visit")


def flag_noise(events: DataFrame, max_products: int) -> DataFrame:
    """Add `is_duplicate`: an earlier row says the same, as when a tracker retries or two exports overlap. And add
    `is_bot`: the session looked at more products than a person does. A large order is no sign of a bot.
    """
    session, is_purchase = Window.partitionBy("session", "day"), F.col("event") == "purchase"
    # One order serves both, and counts distinct products without holding a bot's whole list for each of its rows.
    in_order = session.orderBy(is_purchase, "item_id", "event", "timestamp", "session_id")
    same_item, same_event, same_time = (
        F.lag(column).over(in_order).eqNullSafe(F.col(column)) for column in ("item_id", "event", "timestamp")
    )
    flags = {"is_duplicate": same_item & same_event & same_time, "is_first_look": ~same_item & ~is_purchase}
    is_bot = F.count_if("is_first_look").over(session) > max_products
    return events.withColumns(flags).withColumn("is_bot", is_bot).drop("is_first_look")


def tally_days(events: DataFrame) -> DataFrame:
    """For each day and kind of event, the `rows` kept and how many are `anonymous`. Under no event stand the rows
    dropped: those of `bots`, from so many `bot_sessions`, and `duplicates`.
    """
    is_bot, is_kept = F.col("is_bot"), ~F.col("is_bot") & ~F.col("is_duplicate")
    return events.groupBy("day", F.when(is_kept, F.col("event")).alias("event")).agg(
        F.count("*").alias("rows"),
        F.count_if(is_kept & F.isnull("user_id")).alias("anonymous"),
        F.count_if(is_bot).alias("bots"),
        F.size(F.collect_set(F.when(is_bot, F.col("session")))).alias("bot_sessions"),
        F.count_if(~is_bot & F.col("is_duplicate")).alias("duplicates"),
    )
