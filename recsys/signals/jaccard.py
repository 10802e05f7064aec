"""How often two products are clicked in one visit (Iqbal et al., section 4)."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def session_jaccard(clicks: DataFrame, pairs: DataFrame) -> DataFrame:
    """Shared sessions over all sessions, for each pair a < b. A pair never clicked scores 0, not 1.

    Only sessions with clicks on two or more products count.
    """
    asked = F.broadcast(
        pairs.select(F.explode(F.array("a", "b")).alias("product"), F.lit(True).alias("is_asked")).distinct()
    )
    sessions = (
        clicks.join(asked, "product", "left")
        .repartition("session")
        .groupBy("session")
        .agg(
            F.collect_set(F.when(F.col("is_asked"), F.col("product"))).alias("products"),
            (F.min("product") < F.max("product")).alias("counts"),
        )
        .where(F.col("counts") & (F.size("products") > 0))
        .select("products")
        .cache()
    )
    firsts = sessions.select("products", F.explode("products").alias("a"))
    by_product = firsts.groupBy("a").count().cache()

    def totals(name: str) -> DataFrame:
        return by_product.toDF(name, f"sessions_{name}")

    # Sessions are capped in length and a product's partners are not, so pair within sessions first.
    # As one number, since Spark looks those up several times as fast.
    key = (F.shiftleft(F.col("a").cast("long"), 32) + F.col("b")).alias("key")
    met = firsts.select("a", F.explode("products").alias("b")).where(F.col("a") < F.col("b")).select("a", "b", key)
    shared = met.join(F.broadcast(pairs.select(key)), "key", "semi").groupBy("a", "b").count()
    union = F.col("sessions_a") + F.col("sessions_b") - F.col("count")
    scored = (
        shared.join(totals("a"), "a").join(totals("b"), "b").select("a", "b", (F.col("count") / union).alias("jaccard"))
    )
    return pairs.join(scored, ["a", "b"], "left").fillna(0.0, "jaccard")
