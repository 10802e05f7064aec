import json
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

from recsys import places
from recsys.config.catalog import Catalog
from recsys.config.events import EventSource
from recsys.config.settings import Sessions
from recsys.errors import BadInput
from recsys.ingest import events
from recsys.ingest.catalog import derive_catalog
from recsys.ingest.derived_catalog import describe_products
from recsys.ingest.event_cells import path_of, split_lines
from recsys.ingest.event_layout import inspect_file
from recsys.ingest.set_aside import CANCELLED, IGNORED
from recsys.ingest.timestamps import evident_day_first, parse_timestamp
from recsys.money import NO_PRICE
from recsys.signals.spark import to_pandas

MOMENT = 1709389800  # 2024-03-02 14:30 UTC
MIDNIGHT = 1709337600


def parse(spark, folder, content, suffix=".csv", **settings):
    path, source = folder / f"day [1] of 2+{suffix}", EventSource(path="x", **settings)
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    cells = split_lines(spark, [inspect_file(path, "events.csv", source)], source.mapping)
    rows = events.parse_events(cells, source, None, Sessions().anonymous).collect()
    assert {path_of(row.file) for row in rows} == {path}
    return rows


def test_spellings_of_a_time(spark):
    expected = dict.fromkeys(
        [
            *("2024-03-02T14:30:00Z", "2024-03-02 14:30", "2024-03-02 14:30:00.000 UTC", "2024-03-02T15:30:00+01:00"),
            *(
                "2024-03-02 15:30:00 +0100",
                "2024/03/02 14:30:00",
                "02.03.2024 14:30",
                "02/03/2024 14:30",
                "20240302143000",
            ),
            *("2 Mar 2024 14:30", "March 2, 2024 2:30 PM", "Sat, 02 Mar 2024 14:30:00 GMT", "2024-03-02 2:30:00pm"),
            *(f"{MOMENT}", f"{MOMENT}.0", "1.7093898E9", f"{MOMENT}000", f"{MOMENT}000000", f"{MOMENT}000000000"),
        ],
        MOMENT,
    )
    expected |= dict.fromkeys(["2024-03-02", "20240302", "02-Mar-2024"], MIDNIGHT)
    expected |= dict.fromkeys(
        ["", "14:30", "2024", "now", "45353.6", "2024-02-30", "1970-01-01", "2/3/24", "2024-03-02 14:30:00 BST"], None
    )
    texts = spark.createDataFrame([(text,) for text in expected], "text string")
    assert dict(texts.select("text", F.unix_seconds(parse_timestamp(F.col("text"), True))).collect()) == expected


def test_day_and_month_are_never_guessed(spark):
    def rows(*texts):
        return spark.createDataFrame([(text,) for text in texts], "timestamp string")

    assert evident_day_first(rows("01/02/2024", "13/02/2024 10:00"), "f") is True
    assert evident_day_first(rows("01/02/2024", "02/13/2024"), "f") is False
    with pytest.raises(BadInput, match=r"01/02/2024.*events\.day_first"):
        evident_day_first(rows("01/02/2024", "03/02/2024"), "f")
    assert rows("01/02/2024").select(parse_timestamp(F.col("timestamp"), None)).first()[0] is None


def test_a_file_as_people_save_it(spark, tmp_path):
    text = "\ufeffClicks of March\r\n\r\nItem ID;Event;User-ID;Timestamp\r\n"
    text += '007; View ;NA;2024-03-02\r\n;;;\r\n"1e5";cart;u;2024-03-02\r\n'
    found = [(row.item_id, row.event, row.user_id, row.session_id, row.problem) for row in parse(spark, tmp_path, text)]
    assert found == [("007", "view", None, None, None), ("1e5", "cart", "u", None, None)]


def test_a_source_can_name_its_one_event(spark, tmp_path):
    [row] = parse(spark, tmp_path, "timestamp,user_id,item_id\n2024-03-02,u,NA\n", event="purchase")
    assert (row.event, row.item_id) == ("purchase", "NA")


def test_each_broken_row_says_why(spark, tmp_path):
    broken = {
        b"soon,u,a,view": "timestamp",
        b"2024-03-02,u,,view": "item_id",
        b"2024-03-02,u,a,like": "event other than",
        b"2024-03-02,u,a,view,more": "more fields",
        b"2024-03-02,u,\xe9,view": "UTF-8",
    }
    good = b"2024-03-02,u,a,view\n" * 1000
    rows = parse(spark, tmp_path, b"timestamp,user_id,item_id,event\n" + good + b"\n".join(broken))
    assert next(row.value for row in rows if row.problem) == "aaaa"
    for row, reason in zip([row for row in rows if row.problem], broken.values(), strict=True):
        assert reason in row.problem


def test_a_file_without_a_header_does_not_leak_its_first_row(tmp_path):
    (tmp_path / "e.csv").write_text("2024-03-02,alice,a,view\n")
    with pytest.raises(BadInput, match='missing column "timestamp"') as refusal:
        inspect_file(tmp_path / "e.csv", "e.csv", EventSource(path="x"))
    assert "alice" not in str(refusal.value)


def canonical(rows):
    return [
        (row.problem or (int(row.timestamp.timestamp()), row.user_id, row.session_id, row.item_id, row.event))
        for row in rows
    ]


def ga4_event(name, *items):
    parameters = [
        {"key": "page", "value": {"string_value": "home", "int_value": None}},
        {"key": "ga_session_id", "value": {"string_value": None, "int_value": 77}},
    ]
    event = {
        "event_timestamp": MOMENT * 10**6,
        "event_name": name,
        "user_pseudo_id": "1.20",
        "event_params": parameters,
    }
    return event | {"items": [{"item_id": item, "price": 1.5} for item in items]}


def test_parquet_as_hive_writes_it_is_read_from_hdfs_too(spark, place):
    logged = {"timestamp": pa.array([MOMENT * 10**9], pa.timestamp("ns")), "user_id": ["ann"], "item_id": ["007"]}
    pq.write_table(pa.table(logged), content := pa.BufferOutputStream(), use_deprecated_int96_timestamps=True)
    places.write(place / "orders.parquet", content.getvalue().to_pybytes())
    source = EventSource(path="x", event="purchase")
    cells = split_lines(spark, [inspect_file(place / "orders.parquet", "orders", source)], source.mapping)
    rows = events.parse_events(cells, source, None, ()).select(F.unix_seconds("timestamp"), "item_id", "problem")
    assert list(map(tuple, rows.collect())) == [(MOMENT, "007", None)]


@pytest.mark.parametrize("suffix", [".json", ".parquet"])
def test_ga4s_export_gives_a_row_for_each_item(spark, tmp_path, suffix):
    logged = [ga4_event("page_view"), ga4_event("purchase", "007", "b"), ga4_event("view_item", "(not set)")]
    logged += [ga4_event("add_to_cart", "b"), ga4_event("refund", "b")]
    content = "\n".join(map(json.dumps, logged)) if suffix == ".json" else None
    pq.write_table(pa.Table.from_pylist(logged), tmp_path / "day [1] of 2+.parquet")
    kept = [(MOMENT, "1.20", "77", *rest) for rest in (("007", "purchase"), ("b", "purchase"), ("b", "cart"))]
    expected = [IGNORED, *kept[:2], "without an item_id", kept[2], CANCELLED]
    assert canonical(parse(spark, tmp_path, content, suffix, format="ga4")) == expected


def test_json_lines_keep_long_ids_and_list_a_cut_line(spark, tmp_path):
    line = '{"When": "2024-03-02 14:30", "who": {"id": 1234567890123456789}, "item_id": 15, "event": "Product Viewed"}'
    settings = {"columns": {"timestamp": "when", "user_id": "who.id"}, "names": {"product viewed": "view"}}
    good, cut = canonical(parse(spark, tmp_path, f"\ufeff{line}\n\n{line[:25]}", ".jsonl", **settings))
    assert (good, "no JSON object" in cut) == ((MOMENT, "1234567890123456789", None, "15", "view"), True)


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize("unit", ["ns", "us"])
def test_parquets_times_are_in_the_shops_zone_unless_they_have_one(spark, tmp_path, unit, zone):
    times = pa.array([MOMENT] * 2, pa.timestamp("s", zone)).cast(pa.timestamp(unit, zone))
    table = {"timestamp": times, "user_id": [15076.0, float("nan")], "item_id": [10, 20], "event": ["view"] * 2}
    pq.write_table(pa.table(table), tmp_path / "day [1] of 2+.parquet")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        found = canonical(parse(spark, tmp_path, None, ".parquet"))
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    moment = MOMENT - (0 if zone else 9 * 3600)
    assert found == [(moment, "15076", None, "10", "view"), (moment, None, None, "20", "view")]


def test_personalizes_interactions(spark, tmp_path):
    text = f"USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE\nu,a,{MOMENT},Click\nu,a,{MOMENT},AddToCart\nu,a,{MOMENT},Like\n"
    found = parse(spark, tmp_path, text, format="personalize", names={"like": "ignore"})
    assert [row.problem or row.event for row in found] == ["view", "cart", IGNORED]


def test_order_lines_leave_out_returns_and_cancellations(spark, tmp_path):
    lines = ["2;paid", "1,0;", ";", "0,5;", "-2;paid", "0;", "(3);", "1;Cancelled", "1;wc-refunded"]
    text = "Order No;SKU;Date;Qty;State\n" + "".join(f"9;a;02.03.2024 14:30;{line}\n" for line in lines)
    columns = {"session_id": "Order No", "item_id": "sku", "timestamp": "date", "quantity": "qty", "status": "state"}
    found = canonical(parse(spark, tmp_path, text, columns=columns, event="purchase"))
    assert found == [(MOMENT, None, "9", "a", "purchase")] * 4 + [CANCELLED] * 5


def test_a_file_without_a_header_takes_one_from_the_config(spark, tmp_path):
    settings = {"header": ["session_id", "timestamp", "item_id", "other"], "event": "view"}
    assert canonical(parse(spark, tmp_path, f"1;{MOMENT};a;0\n", **settings)) == [(MOMENT, None, "1", "a", "view")]
    with pytest.raises(BadInput, match="no line has the 4 fields"):
        parse(spark, tmp_path, f"1;{MOMENT};a\n", **settings)


def test_a_catalogue_is_derived_from_the_commonest_titles_and_recent_prices(spark):
    sold = [("MUG", "9,00", 1), ("MUG", "9,00", 2), ("MUG", "9,00", 3), ("damaged", "0,0", 300), ("", "-4", 300)]
    sold += [("MUG", "2,50", 290), ("Mug", "2,10", 295), ("MUG", "30,00", 299)]
    rows = [("a", title, "", "", price, date(2024, 1, 1) + timedelta(day)) for title, price, day in sold]
    rows += [("b", "", "", "", "", date(2024, 1, 1)), ("POST", "Postage", "", "", "1", date(2024, 1, 1))]
    table = spark.createDataFrame(
        rows, "item_id string, title string, category string, brand string, price string, day date"
    )
    reading = derive_catalog(to_pandas(describe_products(table)), Catalog(exclude=["POST"]))
    assert reading.catalog[["id", "title", "price"]].to_numpy().tolist() == [["a", "MUG", 25_000], ["b", "", NO_PRICE]]
    assert (reading.excluded, reading.rows) == (1, 3)
