import numpy as np
import pandas as pd
import pytest

from recsys.alternatives.batches import Batches
from recsys.alternatives.links import Links
from recsys.alternatives.reasons import Reason
from recsys.alternatives.sampling import pair_graph
from recsys.pipeline.steps.stored_pairs import strays


def links_of(rows, categories, prices=()):
    counts = pd.DataFrame(rows, columns=["a", "b", "compared", "viewed", "switched", "bought"])
    return Links.of(
        counts, pd.DataFrame({"category": [*categories, *["other"] * 100]}).assign(price=pd.Series(prices, dtype=float))
    )


def linked(links):
    return {(a, b): Reason(links.reasons[a, b]) for a, b in zip(*links.evidence.nonzero(), strict=True) if a < b}


def test_each_kind_of_event_links_and_gives_its_reason():
    links = links_of(
        [(0, 1, 1, 0, 0, 0), (2, 3, 2, 9, 0, 0), (4, 5, 0, 2, 0, 0), (6, 7, 0, 2, 2, 0), (8, 9, 0, 0, 1, 0)], "x" * 10
    )
    assert list(linked(links).values()) == [
        Reason.COMPARED,
        Reason.OFTEN_COMPARED,
        Reason.VIEWED_TOGETHER,
        Reason.BOUGHT_INSTEAD,
    ]


def test_a_sample_of_stray_pairs_gives_the_links_that_all_of_them_would():
    rng = np.random.default_rng(0)
    a, b = np.triu_indices(300, 1)
    is_rival = a // 5 == b // 5
    bought = ~is_rival & (a < 100) & (b >= 200) & (rng.random(len(a)) < 0.2)
    switched = np.where(is_rival, 3, ~bought & (rng.random(len(a)) < 0.5))
    columns = {"compared": 0, "viewed": 2 * (rng.random(len(a)) < 0.02), "switched": switched, "bought": 1 * bought}
    counts = pd.DataFrame({"a": a, "b": b, **columns})
    catalog = pd.DataFrame({"category": np.repeat([*"xyz"], 100), "price": 1.0})
    is_stray, is_sampled = strays(counts, 2, 7)
    sample = counts.assign(weight=np.where(is_stray, 7, 1))[~is_stray | is_sampled]
    whole, sampled = Links.of(counts, catalog), Links.of(sample, catalog)
    assert len(sample) < len(counts) / 5
    exact, found, unweighted = (
        own.evidence[a[is_rival], b[is_rival]] for own in (whole, sampled, Links.of(sample.assign(weight=1), catalog))
    )
    assert found.all()
    assert found.mean() == pytest.approx(exact.mean(), rel=0.01) != unweighted.mean()
    assert sampled.complements.categories.nnz == whole.complements.categories.nnz == 2


def test_a_case_is_no_alternative_to_a_phone_however_often_they_are_viewed_together():
    rivals = [(0, 1, 0, 20, 9, 0), (2, 3, 0, 20, 9, 0)]
    links = links_of([*rivals, (0, 2, 0, 90, 20, 8), (1, 3, 0, 40, 5, 0)], ["phone", "phone", "case", "case"])
    assert set(linked(links)) == {(0, 1), (2, 3)}
    assert links.complements.include(np.array([1, 2, 0]), np.array([2, 1, 1])).tolist() == [True, True, False]
    # A stray compare changes nothing, and without purchases the prices tell.
    assert (0, 2) not in linked(links_of([*rivals, (0, 2, 1, 90, 20, 8)], ["phone", "phone", "case", "case"]))
    views = [(0, 1, 0, 9, 0, 0), (0, 2, 0, 20, 0, 0)]
    assert set(linked(links_of(views, ["phone", "phone", "case"], [500, 50, 20]))) == {(0, 1)}
    # With no categories, only the pair that was bought together is known.
    assert (0, 2) not in linked(links_of([*rivals, (0, 2, 0, 90, 20, 8)], [""] * 4))


def test_neighbouring_categories_stay_rivals_where_shoppers_often_buy_two_of_a_kind():
    rows = [(0, 1, 0, 50, 40, 10), (2, 3, 0, 50, 40, 10), (0, 2, 0, 200, 160, 40)]
    assert (0, 2) in linked(links_of(rows, ["socks", "socks", "tights", "tights"]))


def test_two_best_sellers_that_meet_by_chance_are_not_linked_but_one_compare_is_enough():
    strong = [(0, 1, 0, 400, 0, 0), (2, 3, 0, 400, 0, 0)]
    assert set(linked(links_of([*strong, (0, 2, 0, 30, 0, 0), (1, 3, 1, 0, 0, 0)], "x" * 4))) == {
        (0, 1),
        (2, 3),
        (1, 3),
    }


def ring(size):
    return links_of([(a, (a + step) % size, 1, 0, 0, 0) for a in range(size) for step in (1, 2)], "x" * size)


def test_thinning_hides_whole_products_and_single_links_the_same_way_each_time():
    links = ring(2000)
    thinned, is_hidden = links.thinned(1)
    assert is_hidden.any()
    assert not thinned.degrees[is_hidden].any()
    assert set(linked(thinned)) == set(linked(links.thinned(1)[0])) < set(linked(links))
    assert 0.64 < thinned.evidence.nnz / links.evidence.nnz < 0.74


def test_a_batch_draws_partners_by_evidence_and_labels_every_link_in_it():
    evidence = pair_graph(np.array([0, 0, 3]), np.array([1, 2, 4]), np.array([81, 1, 1]), 6)
    look_alikes = pair_graph(np.array([0, 1]), np.array([3, 5]), np.ones(2), 6)
    batches, rng, partners = Batches(evidence, look_alikes, 5), np.random.default_rng(0), []
    for _ in range(300):
        products, labels = batches.draw(rng)
        place = products.tolist().index(0)
        partners.append(products[5 + place])
        assert products[10 + place] == 3
        assert 5 not in products
        assert labels.tolist() == [[-1 if a == b else int(evidence[a, b] > 0) for b in products] for a in products]
    assert 0.85 < partners.count(1) / 300 < 0.95
