import numpy as np
import pandas as pd
import pytest

from recsys.alternatives import baselines
from recsys.alternatives.neighbors import NOTHING
from recsys.alternatives.sampling import pair_graph
from recsys.evaluation.alternatives import compare_methods, coverage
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
    vectors = baselines.attribute_vectors(catalog)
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
        "network": lists([9, 8, 7, 6, 5, 1], [4]),
    }
    result = compare_methods(shown, [np.array([1, 5]), np.array([4])])
    assert result["raw"]["network"] == pytest.approx(
        {
            "precision@1": 0.5,
            "precision@5": 0.2,
            "precision@10": 0.15,
            "recall@1": 0.5,
            "recall@5": 0.75,
            "recall@10": 1,
        }
    )
    assert result["raw"]["attribute_based"]["recall@1"] == 0.25
    assert result["common_cases"] == 1
    assert result["commonly_covered"]["network"]["recall@5"] == 0.5


def test_coverage_with_the_network_added():
    found = coverage({"frequently_compared": np.array([1, 1, 0, 0], bool), "network": np.array([0, 1, 1, 0], bool)})
    assert found["frequently_compared"] == {"alone": 0.5, "with_network": 0.75}
