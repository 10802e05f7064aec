"""From the log of an A/B test to what each visitor saw and did."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recsys.config.experiments import MAIN_ARM

IN_BOTH_ARMS, BOT = "saw both arms", "are bots"


def _is(event: str) -> Column:
    return F.col("event") == event


def impressions_of(rows: DataFrame, arm: str) -> DataFrame:
    return rows.where(_is("impression") & (F.col("arm") == arm))


def visitors(rows: DataFrame, challenger: str, span: tuple[int, int], max_daily_impressions: int) -> DataFrame:
    """A row for each visitor with an impression within `span`, which is in microseconds since 1970.

    Clicks and purchases count from the visitor's first impression. After the span everybody is back on the main
    arm, so clicks count for another hour and purchases for a week. `left_out` says why a visitor cannot count.
    """
    is_seen = _is("impression") & F.col("arm").isin(MAIN_ARM, challenger) & F.unix_micros("timestamp").between(*span)
    hours_after = (F.unix_micros("timestamp") - span[1]) / 3.6e9
    is_outcome = (_is("click") & (hours_after <= 1)) | (_is("purchase") & (hours_after <= 7 * 24))
    own = rows.where(is_seen | is_outcome).repartition("user_id")
    own = own.dropDuplicates(["user_id", "timestamp", "event", "item_id", "arm"])
    first_seen = F.min(F.when(_is("impression"), F.col("timestamp"))).over(Window.partitionBy("user_id"))
    # A date with no time reads as midnight.
    is_of_that_day = F.col("timestamp") == F.date_trunc("day", "first_seen")
    arm = F.when(_is("impression"), F.col("arm"))
    days = (
        own.withColumn("first_seen", first_seen)
        .where((F.col("timestamp") >= F.col("first_seen")) | is_of_that_day)
        .groupBy("user_id", "day")
        .agg(
            *(F.count_if(_is(event)).alias(f"{event}s") for event in ("impression", "click", "purchase")),
            F.min(arm).alias("arm"),
            F.max(arm).alias("last_arm"),
        )
    )
    left_out = F.when(F.max("impressions") > max_daily_impressions, BOT).when(
        F.min("arm") != F.max("last_arm"), IN_BOTH_ARMS
    )
    return days.groupBy("user_id").agg(
        F.min("arm").alias("arm"),
        F.sum("impressions").alias("impressions"),
        F.sum("clicks").alias("clicks"),
        (F.sum("purchases") > 0).cast("int").alias("bought"),
        left_out.alias("left_out"),
    )


def sums_by_arm(visitors: DataFrame) -> DataFrame:
    """For each `arm` and reason for being `left_out`: the sums of `click_through` and of `conversion`."""

    def sums(hits: Column, chances: Column) -> Column:
        hits, chances = hits.cast("double"), chances.cast("double")
        parts = (hits, chances, hits * hits, chances * chances, hits * chances)
        return F.struct(F.count("*"), F.count_if(hits > 0), *map(F.sum, parts))

    return visitors.groupBy("arm", "left_out").agg(
        sums(F.col("clicks"), F.col("impressions")).alias("click_through"),
        sums(F.col("bought"), F.lit(1)).alias("conversion"),
    )
