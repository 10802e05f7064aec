from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from recsys.config.settings import Gate
from recsys.evaluation import gate
from recsys.serving.records import Alternative, Listing, Origin, Version
from tests.rooms import stored_room

DAY = date(2024, 3, 4)  # a Monday
ORIGIN = Origin("paper", "network/1", "", "")
LIVE = Version("alternatives", "v", DAY, ORIGIN, products=1000, covered=800, events=90_000, quality=0.2, metrics={})
RETRAINED = replace(ORIGIN, model="network/2")


def history(volume=lambda day: 3000, missing=0):
    days = (DAY - timedelta(back) for back in range(1 + missing, 60))
    return {day: volume(day) for day in days if volume(day)}


def objections(days=None, churned=0.3, live=LIVE, **changes):
    return gate.objections(Gate(), replace(live, **changes), live, history() if days is None else days, churned)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"days": history(missing=2)}, "the newest event is 3 days old (2024-03-01)"),
        ({"days": history() | {DAY - timedelta(1): 40}}, "2024-03-03 has 40 events, where a quiet day has 3,000"),
        ({"products": 499}, "products fell from 1,000 to 499 (gate.min_input = 0.5)"),
        ({"events": 0, "days": {}}, "events fell from 90,000 to 0"),
        ({"covered": 399}, "recommendations fell from 800 to 399"),
        ({"covered": 0, "origin": replace(ORIGIN, recipe="other")}, "recommendations fell from 800 to 0"),
        ({"covered": 0, "live": replace(LIVE, covered=3)}, "recommendations fell from 3 to 0"),
        ({"churned": 0.9}, "90.0% of what the pages show"),
        ({"churned": 1.0, "origin": RETRAINED}, "gate.max_retrained_churn"),
        ({"quality": 0.09, "origin": RETRAINED}, "the offline metric fell from 0.2 to 0.09"),
    ],
)
def test_each_fault_is_named_with_its_numbers(case, message):
    [objection] = objections(**case)
    assert message in objection


@pytest.mark.parametrize(
    "case",
    [
        {"products": 600, "covered": 500, "events": 50_000, "quality": 0.11, "origin": RETRAINED},
        {"churned": 0.9, "origin": RETRAINED},
        {"days": history(missing=1)},
        {"days": history(lambda day: 3000 * (day.weekday() < 5))},  # shut at weekends
        {"days": history(lambda day: 120 if day.weekday() == 6 else 3000)},  # quiet on Sundays
        {"days": {}, "live": replace(LIVE, events=0)},
        {"quality": None, "churned": None, "origin": RETRAINED},
        {"quality": 0.01},  # the same model, so no retraining to refuse
        {"covered": 100, "churned": 1.0, "quality": 0.0, "origin": replace(RETRAINED, recipe="other")},
        {"products": 2, "covered": 2, "live": replace(LIVE, products=9, covered=9)},
    ],
)
def test_ordinary_change_passes(case):
    assert objections(**case) == []


def test_churn_counts_replaced_products_and_not_a_change_of_length():
    def page(*others):
        return Listing("a", "", None, [Alternative(str(other), 1, "") for other in others])

    def room(*items):
        return Listing("a", "", None, assortments=[stored_room(dict.fromkeys(["a", *items]))])

    assert gate.churn([(page(1, 2, 3, 4), page(4, 5, 6, 7))] * 20 + [(page(1), page()), (None, page(1))]) == 0.75
    assert gate.churn([(page(*range(40)), page(0, 1))] * 20) == 0
    assert gate.churn([(room("b", "c"), room("b", "d"))] * 20) == 0.5
    assert gate.churn([(page(1), page(2))] * 19) is None
