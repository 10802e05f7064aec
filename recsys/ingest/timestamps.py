"""Times as shops write them. One without a zone is in Spark's session zone, which is the shop's."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recsys.errors import BadInput
from recsys.ingest.event_layout import YEAR_LAST

_ISO = r"^\d{4}-\d\d?-\d\d?"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"({'|'.join(_MONTHS)})[a-z]*"
# Ten to nineteen digits: seconds, milliseconds, microseconds or nanoseconds since 1970, from 2001 to 2096.
_EPOCH = r"^[1-3]\d{9}(\d{3}){0,3}(\.\d+)?$"
# How Spark spells such a number of JSON, if it has a fraction. A spreadsheet's "E+09" has lost digits.
_JSON_FLOAT = r"^[1-3]\.\d+E(9|12|15)$"
# Not BST, IST or CST: each stands for several zones.
_ZONE = r"Z|(UTC|GMT)?([+-][\d:]+)?|\w+/[\w/]+"
_EARLIEST_YEAR = 1990


def parse_timestamp(text: Column, day_first: bool | None) -> Column:
    """Null where the text is no full date, or where day and month are in an unknown order."""
    is_plain_iso = text.rlike(_ISO + r"([T ][\d:.+Z-]*)?$")
    moment = (
        F.when(is_plain_iso, text.try_cast("timestamp"))
        .when(text.rlike(_EPOCH), F.timestamp_micros(F.rpad(F.replace(text, F.lit(".")), 16, "0").try_cast("long")))
        .when(
            text.rlike(_JSON_FLOAT),
            F.timestamp_micros(F.rpad(F.regexp_replace(text, r"\.|E.*", ""), 16, "0").try_cast("long")),
        )
        .otherwise(_from_other_spelling(text, day_first))
    )
    return F.when(F.year(moment).between(_EARLIEST_YEAR, 9999), moment)


def _from_other_spelling(text: Column, day_first: bool | None) -> Column:
    rewrites = [
        (r"^(\d{4})[/.](\d\d?)[/.](\d\d?)", "$1-$2-$3"),
        (r"^(\d{4})(\d\d)(\d\d)T?(\d\d)(\d\d)(\d\d)", "$1-$2-$3 $4:$5:$6"),
        (r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3"),
        (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""),
        (rf"(?i)^(\d\d?)[ -]{_MONTH},?[ -](\d{{4}})", "$3-$2-$1"),
        (rf"(?i)^{_MONTH} (\d\d?),? (\d{{4}})", "$3-$1-$2"),
        (r"^(\d\d?)\.(\d\d?)\.(\d{4})", "$3-$2-$1"),  # nobody puts the month first with dots
        (r"^(\d{4}-\w+-\d\d?),? (at )?", "$1 "),
    ]
    if day_first is not None:
        rewrites.insert(-1, (YEAR_LAST, "$3-$2-$1" if day_first else "$3-$1-$2"))
    spelled = text
    for pattern, replacement in rewrites:
        spelled = F.regexp_replace(spelled, pattern, replacement)
    for number, month in enumerate(_MONTHS, 1):
        spelled = F.regexp_replace(spelled, f"(?i)-{month}-", f"-{number}-")
    twelve_hour = F.try_to_timestamp(F.regexp_replace(spelled, r"(?i)\h*([ap]m)$", " $1"), F.lit("y-M-d h:m[:s] a"))
    return F.when(text.rlike(r"(?i)[ap]m$"), twelve_hour).otherwise(
        F.regexp_extract(spelled, _ISO + rf"([T ][\d:.]*)?\h*({_ZONE})?$", 0).try_cast("timestamp")
    )


def evident_day_first(rows: DataFrame, name: str, key: str = "events") -> bool:
    """Whether dates such as 01/02/2024 in `rows.timestamp` start with the day, as shown by a number above 12."""
    first, second = (F.regexp_extract("timestamp", YEAR_LAST, group).try_cast("int") for group in (1, 2))
    [evidence] = (
        rows.where(F.col("timestamp").rlike(YEAR_LAST))
        .agg(
            F.bool_or(first > 12).alias("day"),
            F.bool_or(second > 12).alias("month"),
            F.min("timestamp").alias("example"),
        )
        .collect()
    )
    if evidence.day == evidence.month:
        raise BadInput(
            f'{name}: in the timestamp "{evidence.example}" either the day or the month could come first. '
            f"Set {key}.day_first to true or false."
        )
    return evidence.day
