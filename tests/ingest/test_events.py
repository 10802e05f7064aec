import pytest
from pyspark.sql import functions as F

from recsys.config.settings import EventSource, Sessions
from recsys.errors import BadInput
from recsys.ingest import events
from recsys.ingest.timestamps import evident_day_first, parse_timestamp

MOMENT = 1709389800  # 2024-03-02 14:30 UTC
MIDNIGHT = 1709337600


def parse(spark, folder, content, event=None):
    path = folder / "day [1] of 2+.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    file = events.inspect_file(path, "events.csv", EventSource(path="x", event=event))
    rows = events.parse_events(events.split_lines(spark, [file]), event, None, Sessions().anonymous).collect()
    assert {events.path_of(row.file) for row in rows} == {path}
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
            *(f"{MOMENT}", f"{MOMENT}.0", f"{MOMENT}000", f"{MOMENT}000000", f"{MOMENT}000000000"),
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
        return spark.createDataFrame([(text,) for text in texts], "written_time string")

    assert evident_day_first(rows("01/02/2024", "13/02/2024 10:00"), "f") is True
    assert evident_day_first(rows("01/02/2024", "02/13/2024"), "f") is False
    with pytest.raises(BadInput, match=r"01/02/2024.*events\.day_first"):
        evident_day_first(rows("01/02/2024", "03/02/2024"), "f")
    assert rows("01/02/2024").select(parse_timestamp(F.col("written_time"), None)).first()[0] is None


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
        events.inspect_file(tmp_path / "e.csv", "e.csv", EventSource(path="x"))
    assert "alice" not in str(refusal.value)
