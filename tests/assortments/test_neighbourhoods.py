"""Rooms from a part of the catalogue, beside those from all of it."""

import json
import os
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.compose import generate
from recsys.assortments import knapsack, neighbourhoods
from recsys.assortments.composer import Composer
from recsys.assortments.seeds import single_seeds
from recsys.config.settings import Config
from recsys.money import UNITS
from recsys.pipeline.steps import sets
from recsys.workers import in_processes


def test_a_part_gives_nearly_the_same_rooms_with_true_scores_reasons_and_budgets(monkeypatch):
    for name, value in {"SEEDS_PER_GROUP": 30, "PRODUCTS_BY_FIT": 1000, "_LEAST_PER_BAND": 4}.items():
        monkeypatch.setattr(neighbourhoods, name, value)
    bundle = generate(6000, np.random.default_rng(0))
    near, whole = neighbourhoods.Neighbourhoods(bundle, bundle.scorer), Composer(bundle, knapsack.solve_quickly)
    groups, scores = near.groups(np.arange(6000)), []
    assert sorted(np.concatenate(groups)) == list(range(6000))
    for group in groups[:30]:
        rows = near.around(group.tolist())
        assert len(rows) < 4000
        part = Composer(near.part(rows), knapsack.solve_quickly)
        seed, own = [int(group[0])], [int(rows.searchsorted(group[0]))]
        room = part.compose(own, budget=6000 * UNITS)
        pieces = bundle.rows(room.items)
        assert room.price == bundle.prices[pieces].sum() / UNITS <= 6000
        assert (room.score, room.reason) == (
            pytest.approx(whole._score(pieces), abs=1e-3),
            bundle.scorer.reason(pieces),
        )
        scores.append((room.score, whole.compose(seed, budget=6000 * UNITS).score))
    assert np.divide(*np.mean(scores, axis=0)) > 0.97


def test_the_step_gives_each_seed_its_rooms_in_the_catalogues_own_rows(monkeypatch):
    bundle = generate(1000, np.random.default_rng(0))
    for name, value in {"SEEDS_PER_GROUP": 20, "PRODUCTS_BY_FIT": 50, "_LEAST_PER_BAND": 2, "_MATCHES": 2}.items():
        monkeypatch.setattr(neighbourhoods, name, value)
    monkeypatch.setattr(sets, "WHOLE_CATALOGUE", 0)
    monkeypatch.setattr(sets, "SEEDS_PER_GROUP", 20)
    composer = Composer(bundle, knapsack.solve_quickly)
    rows = list(sets._rows(SimpleNamespace(config=Config()), "", composer, single_seeds(composer)[500:600]))
    assert sorted(row.owners[0] for row in rows if row.rank == 0) == list(range(500, 600))
    for row in rows:
        assert (bundle.rows(json.loads(row.assortment)["items"]), row.members[:1]) == (row.members, row.seed)


def test_parallel_work_comes_back_in_order_and_its_failures_too():
    numbers, processes = zip(*in_processes(lambda number: (number, os.getpid()), 20), strict=True)
    assert (numbers, len(set(processes)) > 1) == (tuple(range(20)), True)
    with pytest.raises(ZeroDivisionError):
        list(in_processes(lambda number: 1 / (number - 3), 9))
