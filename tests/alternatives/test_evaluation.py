import numpy as np
import pandas as pd
import pytest

from recsys.alternatives import baselines, facts
from recsys.alternatives.neighbors import NOTHING
from recsys.alternatives.sampling import pair_graph
from recsys.evaluation.alternatives import compare_methods, coverage, popularity_groups, with_intervals
from recsys.money import NO_PRICE


def lists(*rows):
    return np.array([[*row, *[NOTHING] * (10 - len(row))] for row in rows])


def test_the_attribute_baseline_ranks_by_shared_values_and_near_numbers():
    catalog = pd.DataFrame(
        [
            ("Home > Sofas", "Acme", "grey", "200"),
            ("Home > Sofas", "Acme", "Grey", "210"),
            ("Home > Sofas", "Acme", "red", "90"),
            ("Home > Beds", "Bolt", "", ""),
            ("Toys", "Cog", "pink", ""),
        ],
        columns=["category", "brand", "color", "width"],
    ).assign(price=NO_PRICE)
    vectors = facts.attribute_vectors(catalog)
    assert (baselines.attribute_based(vectors, np.array([0, 4]), 10) == lists([1, 2, 3], [])).all()
    assert np.diff(vectors.indptr).astype(bool).tolist() == [True, True, True, True, False]


def test_frequently_compared_ranks_by_count():
    graph = pair_graph(np.array([0, 0, 0, 0]), np.array([1, 2, 3, 4]), np.array([2, 9, 5, 1]), 6)
    assert baselines.frequently_compared(graph, np.array([0, 2, 5]), 2).tolist() == [
        [2, 3],
        [0, NOTHING],
        [NOTHING] * 2,
    ]


def test_both_tables_on_a_worked_example():
    shown = {
        "attribute_based": lists([1, 2], [3]),
        "frequently_compared": lists([2], []),
        "learned": lists([9, 8, 7, 6, 5, 1], [4]),
    }
    result = compare_methods(shown, [np.array([1, 5]), np.array([4])], np.arange(2), np.array(["head", "cold"]))
    assert result["groups"]["cold"]["methods"]["learned"]["recall@10"] == [1, 1, 1]
    assert result["groups"]["tail"] == {"cases": 0, "methods": {}}
    assert result["raw"]["frequently_compared"]["coverage"] == 0.5
    assert result["raw"]["learned"] == pytest.approx(
        {
            "precision@1": 0.5,
            "precision@5": 0.2,
            "precision@10": 0.15,
            "recall@1": 0.5,
            "recall@5": 0.75,
            "recall@10": 1,
            "ndcg@10": ((1 / np.log2(6) + 1 / np.log2(7)) / (1 + 1 / np.log2(3)) + 1) / 2,
            "coverage": 1,
        }
    )
    assert result["raw"]["attribute_based"]["recall@1"] == 0.25
    assert result["common_cases"] == 1
    assert result["commonly_covered"]["learned"]["recall@5"] == 0.5


def test_the_head_holds_half_of_the_clicks():
    assert popularity_groups(np.array([0, 4, 1, 3, 2])).tolist() == ["cold", "head", "tail", "head", "tail"]


def test_intervals_hold_the_truth_though_cases_of_an_anchor_go_together():
    rng, anchors, held = np.random.default_rng(0), np.repeat(np.arange(100), 10), 0
    for _ in range(100):
        _, low, high = with_intervals(pd.DataFrame({"hit": (rng.random(100) < 0.3)[anchors] * 1.0}), anchors)["hit"]
        held += low <= 0.3 <= high
    assert 88 <= held <= 99


def test_coverage_with_the_recipe_added():
    found = coverage(
        {"frequently_compared": np.array([1, 1, 0, 0], bool), "learned": np.array([0, 1, 1, 0], bool)}, "learned"
    )
    assert found["frequently_compared"] == {"alone": 0.5, "with_recipe": 0.75}


def test_the_attribute_baseline_is_that_of_comparing_every_pair():
    rng = np.random.default_rng(0)
    columns = {"category": rng.integers(4, size=900).astype(str), "brand": rng.integers(200, size=900).astype(str)}
    vectors = facts.attribute_vectors(pd.DataFrame(columns).assign(price=rng.integers(1, 9999, 900)))
    cosines = (vectors @ vectors.T).toarray() - 9 * np.eye(900)
    found = baselines.attribute_based(vectors, np.arange(900), 10)
    assert np.take_along_axis(cosines, found, axis=1) == pytest.approx(-np.sort(-cosines)[:, :10], abs=1e-5)
