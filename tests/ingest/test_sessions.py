from collections import defaultdict

from pyspark.sql import functions as F

from recsys.ingest.sessions import flag_noise, form_sessions


def table(spark, rows):
    events = spark.createDataFrame(rows, "time string, user_id string, session_id string, item_id string, event string")
    return events.withColumn("timestamp", F.to_timestamp(F.concat(F.lit("2024-03-0"), "time"))).withColumn(
        "day", F.to_date("timestamp")
    )


def test_planted_sessions_are_found(spark):
    planted = {
        "pauses under the gap": [("1 10:00", "ann", None), ("1 10:25", "ann", None), ("1 10:55", "ann", None)],
        "after a long pause": [("1 11:26", "ann", None)],
        "before midnight": [("1 23:59", "bob", "s1")],
        "after midnight": [("2 00:01", "bob", "s1")],
        "a logged session outlasts the gap": [("1 08:00", "cat", "s2"), ("1 12:00", "cat", "s2")],
        "a login": [("1 09:00", None, "s3"), ("1 09:01", "dan", "s3")],
        "an order joins its clicks": [("1 09:00", "eve", "s4"), ("1 09:10", "eve", None)],
        "one user's session 1": [("1 09:00", "fay", "1")],
        "another's session 1": [("1 09:00", "gus", "1")],
        "anonymous with a session": [("1 09:00", None, "s5"), ("1 09:05", None, "s5")],
        "anonymous": [("1 09:00", None, None)],
        "another anonymous": [("1 09:00", None, None)],
    }
    rows = [(*event, name, "view") for name, events in planted.items() for event in events]
    found = defaultdict(list)
    for row in form_sessions(table(spark, rows), gap_minutes=30).collect():
        found[row.session].append(row.item_id)
    assert sorted(found.values()) == sorted([name] * len(events) for name, events in planted.items())


def test_a_bot_looks_at_many_products_but_a_wholesaler_only_buys_them(spark):
    rows = [("1 09:00", "bot", None, item, "view") for item in "abcd"] + [("1 09:00", "bot", None, "a", "purchase")]
    rows += [("1 09:00", "keen", None, item, "view") for item in "abcabcabc"]
    rows += [("1 09:00", "wholesaler", None, item, "purchase") for item in "abcdefg"]
    flagged = flag_noise(form_sessions(table(spark, rows), 30), max_products=3)
    assert set(map(tuple, flagged.select("user_id", "is_bot").collect())) == {
        ("bot", True),
        ("keen", False),
        ("wholesaler", False),
    }
