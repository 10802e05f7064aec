"""How often the read-out finds a planted lift, and how often it finds one where there is none. Generated data.

usage: ab_simulation.py [TESTS] [VISITORS]
"""

import sys

import numpy as np
import pandas as pd

from recsys.evaluation.experiment import Lift, Sums, lift


def visitors(count: int, uplift: float, rng: np.random.Generator) -> pd.DataFrame:
    """A few see far more than most, and each has a readiness of their own, so one visitor's clicks are alike."""
    impressions = np.ceil(rng.lognormal(1.2, 1.1, count)).astype(int)
    readiness = rng.beta(0.8, 9, count) * (1 + uplift)
    clicks = rng.binomial(impressions, np.minimum(readiness, 1))
    return pd.DataFrame({"impressions": impressions, "clicks": clicks, "bought": rng.random(count) < readiness})


def sums(hits: np.ndarray, chances: np.ndarray) -> Sums:
    hits = hits.astype(float)
    return Sums(len(hits), np.sum(hits > 0), hits.sum(), chances.sum(), hits @ hits, chances @ chances, hits @ chances)


def lifts(main: pd.DataFrame, challenger: pd.DataFrame) -> dict[str, Lift]:
    arms = (main, challenger)
    return {
        "click_through": lift(*(sums(own.clicks.to_numpy(), own.impressions.to_numpy()) for own in arms)),
        "conversion": lift(*(sums(own.bought.to_numpy(), np.ones(len(own))) for own in arms)),
    }


def simulate(tests: int, count: int, uplift: float) -> pd.DataFrame:
    """For each measure: the mean lift, the share of tests that are significant, and of intervals with the truth."""
    rng = np.random.default_rng(1)
    found = [
        (name, own.estimate, own.p_value < 0.05, own.low <= uplift <= own.high)
        for _ in range(tests)
        for name, own in lifts(visitors(count // 2, 0, rng), visitors(count // 2, uplift, rng)).items()
    ]
    return pd.DataFrame(found, columns=["measure", "lift", "significant", "covered"]).groupby("measure").mean()


def main(tests: str = "2000", count: str = "60000") -> None:
    for uplift in (0, 0.1):
        print(f"a planted lift of {uplift:.0%}:", simulate(int(tests), int(count), uplift).round(4), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
