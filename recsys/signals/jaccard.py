"""How often two products are clicked in one visit (Iqbal et al., section 4)."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F


def session_jaccard(clicks: DataFrame, pairs: DataFrame) -> DataFrame:
    """Shared sessions over all sessions, for each pair (a, b). A pair never clicked scores 0, not 1.

    Only sessions with clicks on two or more products count.
    """
    clicks = clicks.withColumn("size", F.count("*").over(Window.partitionBy("session"))).where(F.col("size") >= 2)

    def side(name: str) -> DataFrame:
        return clicks.select("session", F.col("product").alias(name))

    def totals(name: str) -> DataFrame:
        return side(name).groupBy(name).agg(F.count("*").alias(f"sessions_{name}"))

    # Sessions are capped in length and a product's partners are not, so pair within sessions first.
    shared = side("a").join(side("b"), "session").join(F.broadcast(pairs), ["a", "b"], "semi").groupBy("a", "b").count()
    union = F.col("sessions_a") + F.col("sessions_b") - F.col("count")
    scored = (
        shared.join(totals("a"), "a").join(totals("b"), "b").select("a", "b", (F.col("count") / union).alias("jaccard"))
    )
    return pairs.join(scored, ["a", "b"], "left").fillna(0.0, "jaccard")
