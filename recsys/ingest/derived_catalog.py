"""A catalogue from what events say about their products, for a shop that has none."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

# A price is the median over this many days, up to the last on which the product had one.
RECENT_DAYS = 90


def describe_products(events: DataFrame) -> DataFrame:
    """For each `id`: its commonest title, category and brand, and how often each recent price was written."""

    def commonest(role: str) -> Column:
        return F.coalesce(F.mode(F.nullif(role, F.lit("")), deterministic=True), F.lit("")).alias(role)

    # Prices stay text, since the whole column settles its decimal mark.
    priced = events.where(F.col("price").rlike("[1-9]") & ~F.col("price").rlike("[-(]"))
    is_recent = F.datediff(F.max("day").over(Window.partitionBy("item_id")), "day") < RECENT_DAYS
    counts = priced.withColumn("is_recent", is_recent).where("is_recent").groupBy("item_id", "price").count()
    prices = counts.groupBy("item_id").agg(F.collect_list(F.struct("price", "count")).alias("prices"))
    texts = events.groupBy("item_id").agg(*map(commonest, ("title", "category", "brand")))
    return texts.join(prices, "item_id", "left").withColumnRenamed("item_id", "id").orderBy("id")
