import numpy as np
import pytest

from recsys.alternatives.sampling import Sampler, pair_graph


def sampler(pairs, products, without_text=()):
    a, b = np.array(pairs).T
    return Sampler(pair_graph(a, b, np.ones(len(a)), products), ~np.isin(np.arange(products), without_text))


def test_one_positive_from_the_component_and_three_negatives_from_others():
    components = [{0, 1, 2, 3, 4, 5}, {6, 7}, {8, 9}]
    drawing = sampler([(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (6, 7), (8, 9)], 12)
    rows, labels = drawing.draw(np.tile(drawing.anchors, 500), np.random.default_rng(0))
    assert labels.tolist() == [[1, 0, 0, 0]] * 5000
    for anchor, positive, *negatives in rows.tolist():
        [own] = [component for component in components if anchor in component]
        assert positive in own - {anchor}
        assert set(negatives) <= set(range(10)) - own
    assert set(rows[rows[:, 0] == 0, 1]) == {1, 2, 3, 4, 5}
    # A component is drawn first, so the small one is as likely as the large.
    assert np.mean(rows[rows[:, 0] == 6, 2:] >= 8) == pytest.approx(0.5, abs=0.05)


def test_a_product_without_text_links_nothing():
    drawing = sampler([(0, 1), (1, 2), (2, 3), (3, 4)], 5, without_text=[2])
    assert drawing.anchors.tolist() == [0, 1, 3, 4]
    assert drawing.component_sizes.tolist() == [2, 2]


def test_one_component_falls_back_to_direct_pairs():
    drawing = sampler([(0, 1), (1, 2), (2, 3)], 6)
    rows, labels = drawing.draw(np.tile(drawing.anchors, 50), np.random.default_rng(0))
    partners = rows[:, 1:]
    assert not drawing.follows_paper
    assert (np.abs(rows[:, 0] - rows[:, 1]) == 1).all()
    assert (labels == ((np.abs(partners - rows[:, :1]) <= 1) & (partners <= 3))).all()
