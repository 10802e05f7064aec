"""The read-out of an A/B test. Visitors are what was randomised, so every interval is computed by visitor."""

from collections.abc import Mapping
from datetime import date
from math import exp, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

from msgspec import Struct

CONFIDENCE = 0.95
# A fair split fails the check once in a thousand tests.
MISMATCH_P_VALUE = 0.001
# With fewer visitors who clicked, or bought, the normal approximation is poor.
MIN_SUCCESSES = 10


class Sums(NamedTuple):
    """Over one arm's visitors, of a ratio's two parts: `hits` out of `chances`. `successes` had any hit."""

    visitors: int
    successes: int
    hits: float
    chances: float
    hits_squared: float
    chances_squared: float
    products: float

    @property
    def rate(self) -> float:
        return self.hits / self.chances

    @property
    def variance_of_log(self) -> float:
        """By the delta method, which allows for one visitor's many impressions being alike."""
        residuals = self.hits_squared - 2 * self.rate * self.products + self.rate**2 * self.chances_squared
        return max(0, residuals) * self.visitors / (self.visitors - 1) / self.hits**2


class Lift(Struct, frozen=True):
    """The challenger's rate over the main arm's, less one."""

    estimate: float
    low: float
    high: float
    p_value: float


class Measure(Struct, frozen=True):
    """`rates` are by arm. `lift` is None where it cannot be measured."""

    rates: dict[str, float]
    lift: Lift | None


class SampleRatio(Struct, frozen=True):
    expected: float
    observed: float
    p_value: float
    is_sound: bool


class ReadOut(Struct, frozen=True):
    """`visitors` are by arm, and those `left_out` by reason."""

    pipeline: str
    arm: str
    first_day: date
    last_day: date
    visitors: dict[str, int]
    impressions: dict[str, int]
    left_out: dict[str, int]
    sample_ratio: SampleRatio
    click_through: Measure
    conversion: Measure


def lift(main: Sums, challenger: Sums) -> Lift | None:
    if min(main.successes, challenger.successes) < MIN_SUCCESSES:
        return None
    error = sqrt(main.variance_of_log + challenger.variance_of_log)
    if not error:
        return None
    change, normal = log(challenger.rate / main.rate), NormalDist()
    margin = normal.inv_cdf((1 + CONFIDENCE) / 2) * error
    estimate, low, high = (exp(change + side * margin) - 1 for side in (0, -1, 1))
    return Lift(estimate, low, high, 2 * normal.cdf(-abs(change) / error))


def measure(sums: Mapping[str, Sums]) -> Measure:
    """The main arm comes first."""
    return Measure({arm: own.rate for arm, own in sums.items()}, lift(*sums.values()))


def sample_ratio(main: int, challenger: int, share: float) -> SampleRatio:
    """Visitors who are missing from one arm are seldom a random few, so a mismatch voids the result."""
    from scipy.stats import binomtest  # slow to import

    p_value = float(binomtest(challenger, main + challenger, share).pvalue)
    return SampleRatio(share, challenger / (main + challenger), p_value, p_value >= MISMATCH_P_VALUE)
