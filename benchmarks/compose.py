"""Times composing a living room under a budget from a generated catalogue, beside the paper's swaps on the same task.

usage: python -m benchmarks.compose [PRODUCTS] [REQUESTS]

Every signal is in use, so the model has its full size. Each request has a random seed, and a budget from half to all
of what that seed's room costs without one. A request's time includes its spares.
"""

import sys
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.knapsack import OPTIMISERS
from benchmarks.peers.timing import timed
from recsys.assortments import traits, weights
from recsys.assortments.bundle import Bundle
from recsys.assortments.composer import Composer
from recsys.assortments.gatherings import Gatherings
from recsys.assortments.knapsack import solve_quickly
from recsys.assortments.neighbourhoods import Neighbourhoods
from recsys.assortments.problem import Optimiser, Problem
from recsys.assortments.styles import Styles
from recsys.config.rooms import Room
from recsys.errors import BadInput
from recsys.money import UNITS

# The paper's swaps weigh the whole catalogue, and take too long for every request.
COMPARED = 30
STYLES = 200


def generate(count: int, rng: np.random.Generator) -> Bundle:
    """Looks, words, prices and baskets all follow a product's style, loosely."""
    room = Room.model_validate({"preset": "living_room"})
    kinds = np.array([kind for name in room.verticals for kind in room.kinds(name)])
    types, style = rng.integers(len(kinds), size=count), np.arange(count) % STYLES

    def vectors(size: int) -> np.ndarray:
        return (rng.normal(size=(STYLES, size))[style] + 2 * rng.normal(size=(count, size))).astype(np.float32)

    def words(own: int, common: int) -> list[list[str]]:
        drawn = np.hstack([style[:, None] * 20 + rng.integers(20, size=(count, own)), -rng.zipf(1.3, (count, common))])
        return drawn.astype(str).tolist()

    def gatherings(rows: int) -> Gatherings:
        own = rng.integers(STYLES, size=(rows, 1)) + STYLES * rng.integers(count // STYLES, size=(rows, 5))
        members = np.where(rng.random((rows, 5)) < 0.3, rng.integers(count, size=(rows, 5)), own).ravel()
        held = sparse.csr_array(
            (np.ones(len(members), np.float32), (np.repeat(np.arange(rows), 5), members)), (rows, count)
        )
        return Gatherings(held.sign(), rng.integers(4, size=rows))

    level = rng.normal(6, 0.7, len(kinds))[types] + rng.normal(0, 0.3, STYLES)[style] + rng.normal(0, 0.4, count)
    prices = (np.exp(level) * 100).astype(np.int64) * (UNITS // 100)
    texts = traits.Texts(words(1, 2), words(1, 4), words(2, 40), kinds[types, None].tolist())
    looks, colours = vectors(64), vectors(32)
    content = traits.find_traits(texts, looks, colours, np.exp(vectors(50)), prices, types)
    scorer = weights.learn(content, gatherings(count // 5), gatherings(count), 1).scorer
    ids = np.arange(count).astype(str)
    products = pd.DataFrame(
        {"id": ids, "price": prices, "group": np.arange(count), "is_candidate": True, "crowding": 0}
    )
    products["variant_ids"] = [()] * count
    parts = (pd.DataFrame({"living_room": kinds[types]}), pd.DataFrame(), traits.appearances(looks, colours, types))
    return Bundle(products, scorer, {"living_room": room}, *parts, Styles([], np.empty((count, 0))), 4, 2)


def measure(bundle: Bundle, optimiser: Optimiser, asked: list[tuple[int, int]]) -> pd.DataFrame:
    """The `seconds`, `objective` and `verticals` of each request."""
    solved = []

    def noting(problem: Problem) -> list[list[int]]:
        solved.append((problem, optimiser(problem)))
        return solved[-1][1]

    composer, rows = Composer(bundle, noting), []
    for seed, budget in asked[:1] + asked:
        room, seconds = timed(partial(composer.compose, [seed], budget=budget))
        rows.append((seconds, sum(problem.value(chosen) for problem, chosen in solved), len(set(room.verticals))))
        solved.clear()
    return pd.DataFrame(rows[1:], columns=["seconds", "objective", "verticals"])


def requests_for(bundle: Bundle, count: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Seeds with budgets, less those that cannot be met."""
    composer, asked = Composer(bundle), []
    for seed in rng.integers(len(bundle.ids), size=count).tolist():
        budget = int(composer.compose([seed]).price * UNITS * rng.uniform(0.5, 1))
        with suppress(BadInput):
            composer.compose([seed], budget=budget)
            asked.append((seed, budget))
    return asked


def score_within_parts(bundle: Bundle) -> float:
    """The score of stored rooms from a part of the catalogue, with and without a budget, over that from all of it."""
    near, whole, scores = Neighbourhoods(bundle, bundle.scorer), Composer(bundle, solve_quickly), []
    for group in near.groups(np.arange(len(bundle.ids)))[::10]:
        rows = near.around(group.tolist())
        part = Composer(near.part(rows), solve_quickly)
        for seed in group[:: 1 + len(group) // 10].tolist():
            for budget in (None, 3000 * UNITS):
                with suppress(BadInput):
                    expected = whole.compose([seed], budget=budget).score
                    scores.append((part.compose([int(rows.searchsorted(seed))], budget=budget).score, expected))
    return np.divide(*np.mean(scores, axis=0))


def main(count: int = 100_000, requests: int = 300) -> None:
    rng = np.random.default_rng(0)
    bundle = generate(count, rng)
    asked = requests_for(bundle, requests, rng)
    print(f"{count:,} products; {len(asked)} of {requests} budgets can be met")
    for name, optimiser in OPTIMISERS.items():
        found = measure(bundle, optimiser, asked[:COMPARED] if "swaps" in name else asked)
        median, slow = 1000 * found.seconds.quantile([0.5, 0.99])
        quality = f"objective {found.objective[:COMPARED].mean():.2f} on the first {COMPARED}"
        print(f"  {name}: median {median:.1f} ms, p99 {slow:.1f} ms; {found.verticals.mean():.2f} verticals; {quality}")
    print(f"  rooms from a part of the catalogue score {score_within_parts(bundle):.1%} as much")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
