"""Event files of any type to one Spark table of text, with a column for each role."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, get_args
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recsys.config.events import EventFormat, Role
from recsys.ingest.event_layout import EventFile, Layout
from recsys.places import Place, locate

_PARAMETER_VALUES = ("string_value", "int_value", "double_value")


def spark_address(place: Place) -> str:
    """With its scheme, since a cluster's Spark takes a bare path to be on HDFS."""
    return f"file://{place}" if isinstance(place, Path) else str(place)


def spark_pattern(place: Place) -> str:
    """Spark takes every path that it reads for a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", spark_address(place))


def path_of(file_uri: str) -> Place:
    """The file behind a value of the `file` column."""
    return locate(unquote(urlsplit(file_uri).path if file_uri.startswith("file:") else file_uri))


def split_lines(spark: SparkSession, files: Sequence[EventFile], mapping: EventFormat) -> DataFrame:
    """One row for each event: `file`, `line`, `is_malformed`, and each role's cell, which is empty if it has none."""
    alike = defaultdict(list)
    for file in files:
        alike[file.layout].append(file)
    tables = (
        _delimited(spark, group, layout) if layout.file_type == "csv" else _nested(spark, group, layout, mapping)
        for layout, group in alike.items()
    )
    return reduce(DataFrame.unionByName, tables)


def _text_lines(spark: SparkSession, files: Sequence[EventFile]) -> DataFrame:
    """As text, so that title lines can be dropped and a broken line can be listed as it was written."""
    lines = spark.read.text([spark_pattern(file.path) for file in files])
    lines = lines.select(F.col("_metadata.file_path").alias("file"), F.col("value").alias("line"))
    return lines.where(F.col("line").rlike(r'[^\s,;|"]'))


def _by_role(lines: DataFrame, layout: Layout, is_malformed: Column, cell: Callable[[str], Column]) -> DataFrame:
    """The first of a role's columns that has a value counts."""

    def first(columns: Sequence[str]) -> Column:
        values = [F.btrim(cell(column), F.lit(" \t\u00a0")) for column in columns]
        return F.coalesce(*(F.nullif(value, F.lit("")) for value in values[:-1]), *values[-1:], F.lit(""))

    columns = dict(layout.columns)
    cells = (first(columns.get(role, ())).alias(role) for role in get_args(Role))
    return lines.select("file", "line", is_malformed.alias("is_malformed"), *cells)


def _delimited(spark: SparkSession, files: Sequence[EventFile], layout: Layout) -> DataFrame:
    above_data = sorted({line for file in files for line in file.lines_above})
    surplus = len(layout.header)
    schema = ", ".join(f"c{position} string" for position in range(surplus + 1))
    options = {"sep": layout.separator, "escape": '"', "ignoreLeadingWhiteSpace": "true"}
    lines = _text_lines(spark, files).where(~F.col("line").isin(above_data))
    lines = lines.withColumn("cells", F.from_csv("line", schema, options))
    is_ragged = F.trim(F.coalesce(F.col(f"cells.c{surplus}"), F.lit(""))) != ""
    return _by_role(lines, layout, is_ragged, lambda column: F.col(f"cells.c{layout.header.index(column)}"))


def _nested(spark: SparkSession, files: Sequence[EventFile], layout: Layout, mapping: EventFormat) -> DataFrame:
    """Every value is read as text, so that a long id keeps its digits."""
    tree: dict[str, Any] = {}
    for path in (path for _, paths in layout.columns for path in paths):
        *parents, leaf = path.split(".")
        if parents == [mapping.parameters]:
            tree[mapping.parameters] = {"key": {}, "value": {kind: {} for kind in _PARAMETER_VALUES}}
        else:
            reduce(lambda branch, name: branch.setdefault(name, {}), (*parents, leaf), tree)

    def schema(branch: dict[str, Any], lists: Sequence[str] = ()) -> T.StructType:
        types = {name: schema(inner) if inner else T.StringType() for name, inner in branch.items()}
        return T.StructType([T.StructField(n, T.ArrayType(own) if n in lists else own) for n, own in types.items()])

    lines = _text_lines(spark, files) if layout.file_type == "jsonl" else _as_json(spark, files, list(tree))
    record = F.from_json(F.ltrim("line", F.lit("\ufeff")), schema(tree, (mapping.each_of, mapping.parameters)))
    lines = lines.withColumn("record", record)
    if mapping.each_of in tree:
        lines = lines.withColumn("element", F.explode_outer(F.col("record")[mapping.each_of]))

    def cell(path: str) -> Column:
        head, *rest = path.split(".")
        if rest and head == mapping.parameters:
            value = F.get(F.filter(F.col("record")[head], lambda pair: pair["key"] == rest[0]), 0)["value"]
            return F.coalesce(*(value[kind] for kind in _PARAMETER_VALUES))
        return reduce(Column.getField, rest, F.col("element") if head == mapping.each_of else F.col("record")[head])

    return _by_role(lines, layout, ~F.col("line").rlike(r"^\W*\{.*\}\s*$"), cell)


def _as_json(spark: SparkSession, files: Sequence[EventFile], wanted: Sequence[str]) -> DataFrame:
    """Parquet's rows as lines of JSON. Files are read by schema, since Spark would give them all the first one's."""
    by_schema = defaultdict(list)
    for file in files:
        with file.path.open("rb") as opened:
            # Spark's and Hive's own timestamps, which Spark reads as such, would pass for nanoseconds.
            stored = pq.ParquetFile(opened, coerce_int96_timestamp_unit="us").schema_arrow
        by_schema[tuple(field for field in stored if field.name in wanted)].append(spark_pattern(file.path))

    def value(field: pa.Field) -> Column:
        column = F.col(f"`{field.name.replace('`', '``')}`")
        if pa.types.is_timestamp(field.type) and field.type.unit == "ns":  # which Spark reads as a number
            epoch = F.lit("1970-01-01 00:00:00Z").cast("timestamp" if field.type.tz else "timestamp_ntz")
            return F.timestamp_add("MICROSECOND", F.call_function("div", column, F.lit(1000)), epoch)
        if pa.types.is_floating(field.type):  # ids with a gap are often stored as floats
            return F.when(
                ~F.isnan(column), F.regexp_replace(column.try_cast("decimal(38,6)").cast("string"), r"\.?0+$", "")
            )
        return column

    options = {
        "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
        "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
    }
    tables = (
        spark.read.parquet(*paths).select(
            F.col("_metadata.file_path").alias("file"),
            F.to_json(F.struct(*(value(field).alias(field.name) for field in fields)), options).alias("line"),
        )
        for fields, paths in by_schema.items()
    )
    return reduce(DataFrame.unionByName, tables)
