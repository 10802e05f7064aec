"""The read-out of an A/B test: its statistics in simulation, and the command on a log."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.ab_simulation import lifts, simulate, visitors
from recsys.evaluation.experiment import Sums, lift, sample_ratio
from tests.shops import Shop


def test_a_a_tests_are_significant_about_one_time_in_twenty():
    assert simulate(1500, 6000, 0).significant.between(0.035, 0.065).all()


def test_a_planted_lift_is_found():
    found = simulate(100, 100_000, 0.1)
    assert found.lift.between(0.09, 0.11).all()
    assert (found.significant > 0.95).all()
    assert (found.covered > 0.88).all()


def test_too_few_successes_are_not_measured_and_a_lost_tenth_of_one_arm_is_noticed():
    assert lift(Sums(900, 9, 9, 900, 9, 900, 9), Sums(900, 90, 90, 900, 90, 900, 90)) is None
    assert [sample_ratio(9000, challenger, 0.25).is_sound for challenger in (3020, 2700)] == [True, False]


CONFIG = """
[experiments.alternatives]
arm = "paper"
[[experiments.alternatives.log]]
path = "log/"
names = { shown = "impression" }
[[experiments.alternatives.log]]
path = "orders.csv"
event = "purchase"
columns = { timestamp = "Date", user_id = "Customer", quantity = "Qty" }
"""
START, END = pd.Timestamp("2024-03-02"), pd.Timestamp("2024-03-04")
# None of these may change a figure.
DISTRACTIONS = [
    "2024-03-01,early,impression,main,",
    "2024-03-09,late,impression,main,",
    "2024-03-03,other,impression,retired,",
    "2024-03-03,rooms,impression,main,assortments",
    "2024-03-03,paper7,click,,assortments",
    "2024-03-01,paper7,click,,",
    "2024-03-09,paper7,click,,",
    "2024-03-03,unexposed,click,,",
    "2024-03-03,,impression,main,",
    "2024-03-03,main7,view,,",
    "2024-03-03,both,impression,main,",
    "2024-03-03,both,impression,PAPER,",
    *(f"{START + pd.Timedelta(seconds=60 + n)},bot,impression,main," for n in range(2001)),
]


@pytest.mark.usefixtures("warm_jvm")
def test_the_command_finds_a_planted_lift_and_counts_as_a_plain_loop_does(tmp_path):
    rng = np.random.default_rng(2)
    arms = {"main": visitors(20_000, 0, rng), "paper": visitors(20_000, 0.1, rng)}
    lines, orders = [], ["Date;Customer;Qty", "01.03.2024;main7;1", "03.03.2024;main7;-1", "03.04.2024;main7;1"]
    for arm, table in arms.items():
        for number, impressions, clicks, bought in table.itertuples():
            for event, count in (("Shown", impressions), ("click", clicks)):
                seconds = int(START.timestamp()) + 60 + np.arange(count)
                lines += [f"{second},{arm}{number},{event},{arm},alternatives" for second in seconds]
            orders += [f"0{2 + number % 4}.03.2024;{arm}{number};{units}" for units in (1, 2)] * bought
    lines.append(f"{END},paper0,impression,paper,")
    arms["paper"].loc[0, "impressions"] += 1
    header = "timestamp,user_id,event,arm,pipeline"
    files = {"log/a.csv": [header, *lines], "log/b.csv": [header, *lines[:99], *DISTRACTIONS], "orders.csv": orders}
    shop = Shop(tmp_path).write({"recsys.toml": CONFIG} | {name: "\n".join(own) for name, own in files.items()})

    result = json.loads(shop.run("experiment", "alternatives", "--json").stdout)
    assert result["visitors"] == {"main": 20_000, "paper": 20_000}
    assert result["left_out"] == {"saw both arms": 1, "are bots": 1}
    assert (result["first_day"], result["last_day"], result["sample_ratio"]["is_sound"]) == (
        "2024-03-02",
        "2024-03-04",
        True,
    )
    for name, expected in lifts(*arms.values()).items():
        found = result[name]["lift"]
        assert (found["low"], found["high"]) == pytest.approx((expected.low, expected.high))
        assert 0 < found["low"] < 0.1 < found["high"]

    text = shop.run("experiment", "alternatives", "--set", "experiments.alternatives.share=0.4").stdout
    assert "SAMPLE RATIO MISMATCH" in text
    assert "better" not in text
    assert "log is missing" in shop.error("experiment", "assortments")
