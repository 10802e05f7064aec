import re

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from recsys import cells
from recsys.alternatives.neighbors import NOTHING, nearest


def unit_vectors(count, seed=0):
    return normalize(np.random.default_rng(seed).normal(size=(count, 16))).astype(np.float32)


@pytest.fixture(params=["cells", "nmslib", "torch"])
def everyone(request):
    def everyone(vectors, keep, min_cosine=-1, is_candidate=None):
        is_candidate = np.ones(len(vectors), bool) if is_candidate is None else is_candidate
        return nearest(vectors, np.arange(len(vectors)), is_candidate, keep, min_cosine, request.param)

    return everyone


def test_long_lists_match_exact_search(everyone):
    vectors = unit_vectors(2000)
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -2)
    found = everyone(vectors, keep=60)
    exact = np.argsort(-cosines, axis=1)[:, :60]
    assert np.mean([np.isin(a, b).mean() for a, b in zip(exact, found.products, strict=True)]) > 0.99
    assert found.cosines == pytest.approx(np.take_along_axis(cosines, found.products, axis=1), abs=1e-5)
    assert (np.diff(found.cosines) <= 0).all()


def test_the_cut_off_shortens_lists(everyone):
    vectors = unit_vectors(300)
    found = everyone(vectors, keep=40, min_cosine=0.6)
    assert ((found.products != NOTHING).sum(axis=1) == (vectors @ vectors.T >= 0.6).sum(axis=1) - 1).all()


def test_twins_find_each_other_and_then_the_next_group(everyone):
    distinct = unit_vectors(50)
    found = everyone(np.repeat(distinct, 30, axis=0), keep=35)
    group = np.arange(1500) // 30
    assert (found.products[:, :29] // 30 == group[:, None]).all()
    assert (found.products[:, 29:] // 30 == np.argsort(-distinct @ distinct.T)[group, 1:2]).all()
    assert all(len(set(row) - {anchor}) == 35 for anchor, row in enumerate(found.products.tolist()))


def test_an_unavailable_product_has_a_list_and_is_in_none_and_one_without_text_has_neither(everyone):
    vectors = unit_vectors(5)
    vectors[4] = 0
    found = everyone(vectors, keep=4, is_candidate=np.array([False, True, True, True, True]))
    assert [set(row) - {NOTHING} for row in found.products.tolist()] == [{1, 2, 3}, {2, 3}, {1, 3}, {1, 2}, set()]


@pytest.mark.parametrize("noise", [0.3, 1, 100], ids=["clusters", "blurred", "no clusters"])
def test_cells_keep_their_recall_whatever_the_vectors(noise, monkeypatch):
    monkeypatch.setattr(cells, "EXACT_PAIRS", 0)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 24))[rng.integers(300, size=12_000)] + noise * rng.normal(size=(12_000, 24))
    vectors = normalize(vectors).astype(np.float32)
    ids, cosines = cells.search(vectors[:7000], vectors, 20)
    exact = vectors[::10] @ vectors[:7000].T
    assert cosines[::10] == pytest.approx(np.take_along_axis(exact, ids[::10], axis=1), abs=1e-5)
    assert np.mean(cosines[::10] >= np.sort(exact)[:, [-20]] - 1e-5) > 0.98
    assert all(len(set(row)) == 20 for row in ids.tolist())


def test_cells_say_how_many_they_find_where_they_may_not_meet_enough_points(monkeypatch, capsys):
    monkeypatch.setattr(cells, "EXACT_PAIRS", 0)
    monkeypatch.setattr(cells, "MAX_POINTS_MET", 500)
    vectors = normalize(np.random.default_rng(0).normal(size=(6000, 24))).astype(np.float32)
    cosines = cells.search(vectors, vectors, 20)[1][::10]
    recall = np.mean(cosines >= np.sort(vectors[::10] @ vectors.T)[:, [-20]] - 1e-5)
    said = int(re.search(r"(\d+)% of the nearest", capsys.readouterr().err)[1])
    assert said == pytest.approx(100 * recall, abs=4)
    assert said < 90
