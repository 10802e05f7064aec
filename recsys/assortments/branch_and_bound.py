"""A quadratic knapsack with a least and a most for each slot, by branch and bound.

A place is one product's worth of a slot. The search fills the places in order, and gives up a branch when even the
best product for each open place, with half of its best pair in every other, would not beat the best set so far.
A Lagrange multiplier on price carries the budget into that bound.

Passes allow more and more departures from the most promising choice (limited discrepancy search, Harvey and Ginsberg
1995). So good sets come early wherever they lie, and a pass that refused no departure has proved the optimum.
A search that runs out of steps ends with single swaps.
"""

from typing import NamedTuple

import numba
import numpy as np

EMPTY = -1
_TOLERANCE = 1e-6


class Knapsack(NamedTuple):
    """Place p takes one of the candidates from `first[p]` to before `last[p]`; it may stay empty unless `required`.

    The places of one slot stand together, required ones first. `together` is symmetric and not negative.
    """

    alone: np.ndarray
    together: np.ndarray
    prices: np.ndarray
    groups: np.ndarray
    first: np.ndarray
    last: np.ndarray
    required: np.ndarray
    budget: int


@numba.njit(cache=True)
def _pairs(sack: Knapsack) -> np.ndarray:
    """What each two candidates add together: minus infinity for variants of one product."""
    together, groups = sack.together, sack.groups
    pairs = np.empty(together.shape)
    for first in range(len(pairs)):
        for second in range(len(pairs)):
            pairs[first, second] = -np.inf if groups[first] == groups[second] else together[first, second]
    return pairs


@numba.njit(cache=True)
def _outlooks(sack: Knapsack, pairs: np.ndarray) -> np.ndarray:
    """For each depth and candidate, half of the most that it could gain with the other places still open."""
    places, count = len(sack.first), len(sack.alone)
    outlooks, best = np.zeros((places + 1, count)), np.empty(count)
    for place in range(places - 1, -1, -1):
        best[:] = 0
        for other in range(sack.first[place], sack.last[place]):
            for candidate in range(count):
                best[candidate] = (
                    pairs[other, candidate] if pairs[other, candidate] > best[candidate] else best[candidate]
                )
        if place == places - 1 or sack.first[place + 1] != sack.first[place]:
            best[sack.first[place] : sack.last[place]] = 0  # one place of its slot is its own
        for candidate in range(count):
            outlooks[place, candidate] = outlooks[place + 1, candidate] + best[candidate] / 2
    return outlooks


@numba.njit(cache=True)
def _reserves(sack: Knapsack) -> np.ndarray:
    """For each depth, no more than what the required places from there on must cost."""
    reserves = np.zeros(len(sack.first) + 1, np.int64)
    for place in range(len(sack.first) - 1, -1, -1):
        later = np.sum(sack.required[place + 1 :] & (sack.first[place + 1 :] == sack.first[place]))
        least = np.sort(sack.prices[sack.first[place] : sack.last[place]])[later] if sack.required[place] else 0
        reserves[place] = reserves[place + 1] + least
    return reserves


# Inline, since handing its arrays over would take as long as its work.
@numba.njit(cache=True, inline="always")
def _bound(sack: Knapsack, depth: int, gains: np.ndarray, outlooks: np.ndarray, left: int, rate: float) -> float:
    """The most that the places from `depth` on can add. `rate` is the worth of a unit of money."""
    plain, priced = 0.0, rate * left
    for place in range(depth, len(sack.first)):
        best = best_priced = -np.inf if sack.required[place] else 0.0
        # Unsigned, which spares the check for an index from the end.
        for candidate in range(np.uint64(sack.first[place]), np.uint64(sack.last[place])):
            promise = gains[depth, candidate] + outlooks[depth, candidate]
            if sack.budget:
                promise = promise if sack.prices[candidate] <= left else -np.inf
                best_priced = max(best_priced, promise - rate * sack.prices[candidate])
            best = promise if promise > best else best
        plain, priced = plain + best, priced + best_priced
    return min(plain, priced) if sack.budget else plain


@numba.njit(cache=True)
def _tightest_rate(sack: Knapsack, gains: np.ndarray, outlooks: np.ndarray) -> float:
    best_rate, best = 0.0, _bound(sack, 0, gains, outlooks, sack.budget, 0.0)
    rate = abs(best) / max(sack.budget, 1)
    for _ in range(24 if sack.budget else 0):
        bound = _bound(sack, 0, gains, outlooks, sack.budget, rate)
        if bound < best:
            best_rate, best = rate, bound
        rate *= 0.7
    return best_rate


@numba.njit(cache=True)
def _value(sack: Knapsack, chosen: np.ndarray) -> float:
    value = 0.0
    for place, candidate in enumerate(chosen):
        if candidate != EMPTY:
            value += _gain(sack, chosen[:place], candidate, EMPTY)
    return value


@numba.njit(cache=True)
def _gain(sack: Knapsack, chosen: np.ndarray, candidate: int, vacated: int) -> float:
    """What a candidate adds to the set without its place `vacated`."""
    gain = float(sack.alone[candidate])
    for place, other in enumerate(chosen):
        if place != vacated and other != EMPTY:
            gain += -np.inf if sack.groups[other] == sack.groups[candidate] else sack.together[other, candidate]
    return gain


@numba.njit(cache=True)
def _swap(sack: Knapsack, chosen: np.ndarray) -> np.ndarray:
    """Make the swap or addition that gains most for its extra cost, until none gains."""
    while True:
        left, best_ratio, best_place, best_candidate = sack.budget, 0.0, EMPTY, EMPTY
        for candidate in chosen:
            left -= 0 if candidate == EMPTY else sack.prices[candidate]
        for place, held in enumerate(chosen):
            worth, refund = (0.0, 0) if held == EMPTY else (_gain(sack, chosen, held, place), sack.prices[held])
            for candidate in range(sack.first[place], sack.last[place]):
                extra = sack.prices[candidate] - refund
                gain = _gain(sack, chosen, candidate, place) - worth if extra <= left else 0.0
                if gain > _TOLERANCE and gain / max(extra, 1) > best_ratio:
                    best_ratio, best_place, best_candidate = gain / max(extra, 1), place, candidate
        if best_place == EMPTY:
            return chosen
        chosen[best_place] = best_candidate


@numba.njit(cache=True)
def search(sack: Knapsack, known: np.ndarray, max_steps: int) -> np.ndarray:
    """The candidate in each place, of a set no worse than the `known` one."""
    places = len(sack.first)
    pairs, count = _pairs(sack), np.uint64(len(sack.alone))
    outlooks, reserves = _outlooks(sack, pairs), _reserves(sack)
    # By depth. A candidate's gain is its worth beside those chosen, or minus infinity once its group is taken.
    gains, value = np.empty((places + 1, len(sack.alone))), np.zeros(places + 1)
    left, departures = np.full(places + 1, sack.budget), np.zeros(places + 1, np.int64)
    untried, tried = np.empty((places, len(sack.alone) + 1)), np.zeros(places + 1, np.int64)
    chosen, best, best_value = np.full(places, EMPTY), known.copy(), _value(sack, known)
    gains[0] = sack.alone
    steps, allowed, rate = 0, 0, _tightest_rate(sack, gains, outlooks)
    while True:
        depth, is_new, is_complete = 0, True, True
        while depth >= 0:
            if depth == places:
                if value[depth] > best_value:
                    best[:], best_value = chosen, value[depth]
                depth, is_new = depth - 1, False
                continue
            first, last = sack.first[depth], sack.last[depth]
            if is_new:
                # So that each set is met once, a place takes only what the slot's last one has yet to try.
                follows = depth > 0 and sack.first[depth - 1] == first
                for candidate in range(np.uint64(first), np.uint64(last)):
                    price = sack.prices[candidate]
                    promise = gains[depth, candidate] + outlooks[depth, candidate] - rate * price
                    is_open = price <= left[depth] - reserves[depth + 1]
                    if follows and (chosen[depth - 1] == EMPTY or untried[depth - 1, candidate] == -np.inf):
                        is_open = False
                    untried[depth, candidate] = promise if is_open else -np.inf
                untried[depth, last] = -np.inf if sack.required[depth] else 0
                tried[depth], is_new = 0, False
            pick, most = first, -np.inf
            for candidate in range(np.uint64(first), np.uint64(last + 1)):
                if untried[depth, candidate] > most:
                    pick, most = np.int64(candidate), untried[depth, candidate]
            if most == -np.inf:
                depth -= 1
                continue
            if departures[depth] + tried[depth] > allowed:
                depth, is_complete = depth - 1, False
                continue
            if steps >= max_steps:
                return _swap(sack, best)
            steps += 1
            untried[depth, pick] = -np.inf
            chosen[depth], value[depth + 1], left[depth + 1] = EMPTY, value[depth], left[depth]
            if pick < last:
                chosen[depth] = pick
                value[depth + 1] += gains[depth, pick]
                left[depth + 1] -= sack.prices[pick]
            for other in range(np.uint64(first), count):
                gains[depth + 1, other] = gains[depth, other] + (pairs[pick, other] if pick < last else 0)
            bound = _bound(sack, depth + 1, gains, outlooks, left[depth + 1], rate)
            if value[depth + 1] + bound > best_value + _TOLERANCE:
                departures[depth + 1] = departures[depth] + tried[depth]
                tried[depth] += 1
                depth, is_new = depth + 1, True
        if is_complete:
            return best
        allowed = 2 * allowed + 1
