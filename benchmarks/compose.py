"""Times composing a room under a budget from a shop's live bundle, beside the paper's swaps on the same objective.

usage: compose.py RECSYS_TOML [REQUESTS]

Each request has a random seed, and a budget from half to all of what that seed's room costs without one.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from recsys.assortments import swaps
from recsys.assortments.bundle import Bundle
from recsys.assortments.composer import Composer
from recsys.assortments.seeds import single_seeds
from recsys.config.load import ConfigFile
from recsys.errors import BadInput
from recsys.money import UNITS
from recsys.pipeline.artefacts import Artefacts
from recsys.serving.connect import open_store
from recsys.serving.reader import LiveReader

# The paper's swaps weigh the whole catalogue, and take too long for every request.
COMPARED = 30


def main(path: Path, requests: int) -> None:
    config = ConfigFile(path).load()
    with open_store(config) as store:
        origin = LiveReader(store, "assortments").version.origin
    bundle = Bundle.load(Artefacts(config).get(origin.bundle).path / origin.variant)
    composer, rng = Composer(bundle), np.random.default_rng(0)
    seeds, asked = single_seeds(composer), []
    for index in rng.integers(len(seeds), size=requests):
        seed = seeds[index].products
        budget = int(composer.compose(seed).price * UNITS * rng.uniform(0.5, 1))
        with suppress(BadInput):
            composer.compose(seed, budget=budget)
            asked.append((seed, budget))

    print(f"{len(bundle.ids):,} products; {len(asked)} of {requests} budgets can be met")
    for name, method, cases in (
        ("branch and bound", composer, asked),
        ("the paper's swaps", Composer(bundle, swaps.solve), asked[:COMPARED]),
    ):
        times, rooms = [], []
        for seed, budget in cases:
            started = time.perf_counter()
            rooms.append(method.compose(seed, budget=budget))
            times.append(1000 * (time.perf_counter() - started))
        median, slow = np.percentile(times, [50, 99])
        verticals = np.mean([len(set(room.verticals)) for room in rooms])
        score = np.mean([room.score for room in rooms[:COMPARED]])
        print(f"{name}: median {median:.1f} ms, p99 {slow:.1f} ms; {verticals:.2f} verticals; score {score:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 500)
