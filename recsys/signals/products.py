"""Ties events to the catalogue. From here on a product is its row number there."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recsys.config.events import CLICKS
from recsys.errors import BadInput

_ENOUGH_TO_JUDGE = 30


def number_products(events: DataFrame, ids: Mapping[str, int]) -> DataFrame:
    """Add `product`, the row that `ids` gives, which is null for an `item_id` that is not in the catalogue."""
    products = pa.table({"item_id": list(ids), "product": np.fromiter(ids.values(), np.int32)})
    return events.join(F.broadcast(events.sparkSession.createDataFrame(products)), "item_id", "left")


def refuse_unmatched(events: DataFrame, ids: Mapping[str, int], min_share: float) -> int:
    """Returns how many events match no product. Some always do, since products leave the catalogue."""
    unknown = F.when(F.isnull("product"), F.col("item_id"))
    kinds = events.groupBy("event").agg(F.count("*"), F.count(unknown), F.min(unknown)).orderBy("event").collect()
    first_example = min(filter(None, (kind[3] for kind in kinds)), default=None)
    overall = (None, sum(kind[1] for kind in kinds), sum(kind[2] for kind in kinds), first_example)
    # Each kind is judged alone too: orders often come from another system than clicks, with other ids.
    for event, total, unmatched, example in (overall, *kinds):
        if total - unmatched < min_share * total and (event is None or total >= _ENOUGH_TO_JUDGE):
            of_kind = events.where(F.col("event") == event) if event else events
            as_items = number_products(of_kind.select(F.col("user_id").alias("item_id")), ids)
            if as_items.where(F.isnotnull("product")).count() > total / 2:  # the example below would be a user's id
                raise BadInput(f"in {event or 'the'} events, user_id holds the catalogue's ids. Swap it with item_id.")
            raise BadInput(
                f"{unmatched:,} of {total:,} {event or 'logged'} events name an item_id that is not in the catalogue, "
                f'such as "{example}"; catalogue ids look like "{next(iter(ids))}". '
                "Use the same ids in both, or lower limits.min_matched_events."
            )
    return overall[2]


def product_table(spark: SparkSession, products: np.ndarray) -> DataFrame:
    # From an empty pandas table, Spark would start Python on its executors.
    return spark.createDataFrame(pa.table({"product": products.astype(np.int32)}))


def clicks(events: DataFrame) -> DataFrame:
    """Each (session, product) that was viewed or compared, once."""
    return events.where(F.col("event").isin(*CLICKS)).select("session", "product").distinct()


def only(events: DataFrame, products: np.ndarray) -> DataFrame:
    return events.join(F.broadcast(product_table(events.sparkSession, products)), "product", "semi")
