"""A living room under a budget from 100,000 products, beside the paper's swaps over the whole catalogue."""

import numpy as np

from benchmarks.compose import COMPARED, generate, measure, requests_for
from benchmarks.peers.timing import compared
from recsys.assortments import knapsack, swaps

PRODUCTS = 100_000


def run(scale: float) -> dict:
    rng = np.random.default_rng(0)
    bundle = generate(int(PRODUCTS * scale), rng)
    asked = requests_for(bundle, COMPARED, rng)
    peer, own = (measure(bundle, optimiser, asked) for optimiser in (swaps.solve, knapsack.solve))
    objectives = {"objective": float(own.objective.mean()), "peer_objective": float(peer.objective.mean())}
    below = int((own.objective < peer.objective - 1e-4).sum())
    return compared(
        peer.seconds.sum(), own.seconds.sum(), not below, requests=len(asked), below_peer=below, **objectives
    )
