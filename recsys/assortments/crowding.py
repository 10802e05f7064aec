"""Keeps a few products that go with everything from filling every room."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from recsys.assortments.bundle import Bundle
from recsys.assortments.composer import Composer
from recsys.assortments.knapsack import solve_quickly
from recsys.assortments.seeds import single_seeds
from recsys.errors import BadInput
from recsys.progress import track

ROUNDS, SAMPLE = 4, 1000
# A product may be in this many times its fair share of rooms, and in this many more by chance.
FAIR_SHARES, CHANCE = 2, 2
# The handicap, in units of score, for each e-fold excess in one round.
STEP = 0.4


def spread_out(bundle: Bundle, types: np.ndarray) -> Bundle:
    """Compose rooms for a sample of seeds, handicap the products that they use too often, and repeat.

    The handicaps are part of the bundle, so that rooms composed later spread out too.
    """
    offered = bundle.products.is_candidate.to_numpy()
    # By a hash of the id, so that the sample barely changes from day to day.
    place = pd.util.hash_array(bundle.products.id.to_numpy())
    seeds = sorted(single_seeds(Composer(bundle)), key=lambda seed: place[seed.products[0]])[:SAMPLE]
    for _ in track("spreading rooms over the catalogue", range(ROUNDS)):
        composer, uses = Composer(bundle, solve_quickly), np.zeros(len(types))
        for seed, brief in zip(seeds, composer.briefs([seed.products for seed in seeds]), strict=True):
            with suppress(BadInput):  # reported when the stored sets are built
                uses[list(composer.draft(composer.pose(brief, seed.room)).pieces)] += 1
        fair = pd.Series(uses).groupby([types, offered]).transform("mean").to_numpy()
        excess = np.log(np.maximum(uses / (FAIR_SHARES * fair + CHANCE), 1))
        if not excess.any():
            break
        bundle = replace(bundle, products=bundle.products.assign(crowding=bundle.products.crowding + STEP * excess))
    return bundle
