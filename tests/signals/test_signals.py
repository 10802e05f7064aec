"""Each Spark signal against plain Python, on one random log."""

from collections import Counter, defaultdict
from datetime import date, datetime, time, timedelta
from itertools import combinations
from random import Random
from typing import NamedTuple

import numpy as np
import pytest

from recsys.config.events import CLICKS
from recsys.errors import BadInput
from recsys.signals import baskets, pairs
from recsys.signals.jaccard import session_jaccard
from recsys.signals.products import clicks, number_products, product_table, refuse_unmatched

END = date(2024, 7, 1)
TEST_START = END - timedelta(60)
PRODUCTS = 20


class Event(NamedTuple):
    timestamp: datetime
    day: date
    user_id: str | None
    session: int
    product: int
    event: str


@pytest.fixture(scope="module")
def log():
    rng = Random(0)
    rows = []
    for session in range(300):
        day, user = (
            END - timedelta(rng.choice([1, 91, 92, rng.randint(1, 200)])),
            rng.choice([None, *"abcdefghijklmnopq"]),
        )
        for minute in range(rng.randint(1, 8)):
            event = rng.choice(["view", "view", "compare", "cart", "purchase"])
            rows.append(
                Event(datetime.combine(day, time(12, minute)), day, user, session, rng.randrange(PRODUCTS), event)
            )
    return rows


@pytest.fixture(scope="module")
def events(spark, log):
    schema = "timestamp timestamp, day date, user_id string, session long, product int, event string"
    return spark.createDataFrame(log, schema).cache()


def products_by(log, key, *kinds):
    groups = defaultdict(set)
    for row in log:
        if row.event in kinds:
            groups[key(row)].add(row.product)
    return groups


def test_pair_counts(events, log):
    expected = defaultdict(Counter)
    for session, day in {(row.session, row.day) for row in log}:
        did = products_by([row for row in log if row.session == session], lambda row: row.event, *CLICKS, "purchase")
        for pair in combinations(sorted(set().union(*did.values())), 2):
            both = {"compared": "compare", "viewed": "view", "bought": "purchase"}
            kinds = [kind for kind, event in both.items() if did[event] >= set(pair)]
            kinds += ["switched"] * (len(did["purchase"] & set(pair)) == 1)
            expected[pair].update(kinds + [f"earlier_{kind}" for kind in kinds if day < TEST_START])
    found = {
        (row.pop("a"), row.pop("b")): +Counter(row)
        for row in pairs.count_pairs(events, 2, TEST_START).toArrow().to_pylist()
    }
    assert found == {
        pair: n for pair, n in expected.items() if n["viewed"] >= 2 or n["compared"] + n["switched"] + n["bought"]
    }


def test_cases_from_compares(events, log):
    sessions = products_by(log, lambda row: row.session, "compare").values()
    expected = [(anchor, sorted(group - {anchor})) for group in sessions if len(group) > 1 for anchor in group]
    assert sorted(map(tuple, pairs.in_one_session(events, "compare", 10_000).collect())) == sorted(expected)


def test_bought_after_viewing(events, log):
    expected = defaultdict(set)
    for view, buy in combinations(log, 2):
        if (
            (view.event, buy.event) == ("view", "purchase")
            and view.session == buy.session
            and view.product != buy.product
        ):
            expected[view.session, view.product].add(buy.product)
    found = [(row.anchor, row.wanted) for row in pairs.bought_after_viewing(events, 10_000).collect()]
    assert sorted(found) == sorted((anchor, sorted(bought)) for (_, anchor), bought in expected.items())
    assert pairs.bought_after_viewing(events, 7).count() == 7


def test_baskets(events, log):
    groups = products_by(log, lambda row: (row.user_id or row.session, ((END - row.day).days - 1) // 91), "purchase")
    expected = sorted(sorted(products) for products in groups.values() if 3 <= len(products) <= 6)
    assert len(expected) > 5
    assert sorted(row.products for row in baskets.baskets(events, END, 3, 6).collect()) == expected


def test_visits_and_baskets_of_one_shopper_share_a_fold(events, log):
    expected = sorted(
        sorted(s) for s in products_by(log, lambda row: row.session, "view", "compare").values() if len(s) > 1
    )
    found = baskets.visits(events).collect()
    assert sorted(row.products for row in found) == expected
    assert {row.fold for row in found} == set(range(baskets.FOLDS))
    own = events.where(events.user_id == "a")
    assert len({row.fold for row in baskets.visits(own).union(baskets.baskets(own, END, 2, 99)).collect()}) == 1


def test_best_partners(spark, events, log):
    couches, tables = range(5), range(5, 12)
    sessions = products_by(log, lambda row: row.session, "view", "compare").values()
    counted = [(sum({a, b} <= clicked for clicked in sessions), a, b) for a in couches for b in tables]
    found = baskets.best_partners(clicks(events), *(product_table(spark, np.array(side)) for side in (couches, tables)))
    assert {row.product: (row.sessions, row.first, row.second) for row in found.collect()} == {
        product: max(pair for pair in counted if product in pair[1:]) for product in range(12)
    }


def test_jaccard(spark, events, log):
    sessions = [
        clicked for clicked in products_by(log, lambda row: row.session, "view", "compare").values() if len(clicked) > 1
    ]
    asked = list(combinations(range(PRODUCTS + 2), 2))  # the last two were never clicked
    expected = {
        (a, b): sum({a, b} <= s for s in sessions) / max(1, sum(bool({a, b} & s) for s in sessions)) for a, b in asked
    }
    found = session_jaccard(clicks(events), spark.createDataFrame(asked, "a int, b int")).collect()
    assert {(row.a, row.b): row.jaccard for row in found} == pytest.approx(expected)


def test_events_of_other_ids_are_refused_even_beside_good_ones(spark):
    rows = [("SKU-1-RED", "purchase")] * 90 + [("SKU-1", "purchase")] * 10 + [("SKU-1", "view")] * 900 + [("x", "cart")]
    logged = spark.createDataFrame([(*row, "ann") for row in rows], "item_id string, event string, user_id string")
    events = number_products(logged, {"SKU-1": 0})
    with pytest.raises(BadInput, match="Swap it with item_id") as refusal:
        refuse_unmatched(number_products(logged.toDF("user_id", "event", "item_id"), {"SKU-1": 0}), {"SKU-1": 0}, 0.1)
    assert "ann" not in str(refusal.value)
    assert refuse_unmatched(events, {"SKU-1": 0}, min_share=0.1) == 91
    with pytest.raises(BadInput, match=r'90 of 100 purchase events.*"SKU-1-RED"'):
        refuse_unmatched(events, {"SKU-1": 0}, min_share=0.2)
