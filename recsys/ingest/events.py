"""The cells of a shop's event files to canonical rows, with Spark."""

from collections.abc import Sequence
from typing import get_args

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recsys.config.events import ANY_OTHER, IGNORE, RETURN, EventName, EventSource
from recsys.ingest.header import MAX_FIELD_CHARACTERS, column_name
from recsys.ingest.set_aside import CANCELLED, IGNORED, LEFT_OUT
from recsys.ingest.timestamps import parse_timestamp

CANONICAL = ("timestamp", "user_id", "item_id", "event", "session_id")
ABOUT_PRODUCTS = ("title", "category", "brand", "price")
# Spark decodes bytes that are not UTF-8 to this character.
_UNDECODABLE = "\ufffd"
# Any other value is masked in messages: in a shifted row it may be a user id.
_EVENT_WORDS = "view|impress|shown|click|cart|basket|purchase|order|buy|compar|checkout|search|wish"
_LIKE_AN_EVENT = f"^[a-z_ -]{{0,20}}({_EVENT_WORDS})[a-z_ -]{{0,20}}$"
_CHARACTERS_LISTED = 10_000
_CALLED_OFF = r"(?i)^(wc-)?(cancell?ed|refunded|returned|voided|void|failed)$"
_NOT_POSITIVE = r"^['(]?[-\u2212]|^\(|-$|^0*[.,]?0+$"


def _meaning(source: EventSource) -> Column:
    """Of the event's name. A name that means nothing stays as it is."""
    names = {name: name for name in source.events} | {
        column_name(own): meant for own, meant in source.mapping.names.items()
    }
    written = F.regexp_replace(F.lower("event"), r"[\s_-]+", "_")
    meaning = F.when(written == "", F.lit(source.event or ""))
    for name, meant in names.items():
        meaning = meaning.when(written == name, meant)
    return meaning.otherwise(F.lit(names[ANY_OTHER]) if ANY_OTHER in names else written)


def parse_events(
    cells: DataFrame, source: EventSource, day_first: bool | None, anonymous: Sequence[str], extra: Sequence[str] = ()
) -> DataFrame:
    """Canonical rows with their `file`, `day` and `extra` cells.

    One that is broken or left out has a `problem`, and a broken one also the `value` at fault and its `line`.
    """

    def identity(column: str) -> Column:
        return F.when(~F.lower(column).isin(["", *(marker.lower() for marker in anonymous)]), F.col(column))

    rows = cells.withColumns({"moment": parse_timestamp(F.col("timestamp"), day_first), "event": _meaning(source)})
    event, known = F.col("event"), source.events
    event_name = F.when(event.rlike(_LIKE_AN_EVENT), event).otherwise(_shape("event"))
    is_called_off = (event == "purchase") & (
        F.col("quantity").rlike(_NOT_POSITIVE) | F.col("status").rlike(_CALLED_OFF)
    )
    problems = [
        (F.octet_length("line") > MAX_FIELD_CHARACTERS, f"of over {MAX_FIELD_CHARACTERS:,} bytes", F.lit("")),
        (F.col("is_malformed"), "with more fields than the header, or no JSON object", F.lit("")),
        (event.isin(IGNORE, *set(get_args(EventName)).difference(source.events)), IGNORED, F.lit("")),
        ((event == RETURN) | is_called_off, CANCELLED, F.lit("")),
        (F.concat(*CANONICAL[1:]).contains(_UNDECODABLE), "not in UTF-8", F.lit("")),
        (F.isnull("moment"), "with an unreadable timestamp", _shape("timestamp")),
        (F.col("item_id").isin("", "(not set)") & F.lit(("item_id",) in source.needs), "without an item_id", F.lit("")),
        (~event.isin(*known), f"with an event other than {', '.join(known)} (see {source.key}.names)", event_name),
    ]
    problem = F.coalesce(*(F.when(is_broken, F.lit(reason)) for is_broken, reason, _ in problems))
    value = F.coalesce(*(F.when(is_broken, at_fault) for is_broken, _, at_fault in problems))
    return rows.select(
        "file",
        F.col("moment").alias("timestamp"),
        F.to_date("moment").alias("day"),
        identity("user_id").alias("user_id"),
        "item_id",
        "event",
        identity("session_id").alias("session_id"),
        *extra,
        problem.alias("problem"),
        value.alias("value"),
        F.when(~problem.isin(*LEFT_OUT), F.substring("line", 1, _CHARACTERS_LISTED)).alias("line"),
    )


def _shape(column: str) -> Column:
    """A cell with its digits and letters masked. It goes into logs, and in a shifted row it may be a user id."""
    return F.regexp_replace(F.regexp_replace(column, r"\p{L}", "a"), r"\d", "9")


def tally_files(rows: DataFrame) -> DataFrame:
    """For each file, its good rows by day and its broken rows by problem, with a checksum that ignores order."""
    day = F.when(F.isnull("problem"), F.col("day")).alias("day")
    row_hash = F.xxhash64("timestamp", *(F.coalesce(column, F.lit("")) for column in CANONICAL[1:]))
    return rows.groupBy("file", day, "problem").agg(
        F.count("*").alias("rows"),
        F.sum(row_hash.cast("decimal(38,0)")).alias("checksum"),
        F.min("value").alias("value"),
    )


def broken_rows(rows: DataFrame, per_file: int) -> DataFrame:
    """Some of each file's broken lines, for each problem."""
    place = F.row_number().over(Window.partitionBy("file", "problem").orderBy("line"))
    return (
        rows.where(F.isnotnull("line"))
        .select("file", "problem", "line", place.alias("place"))
        .where(F.col("place") <= per_file)
    )
