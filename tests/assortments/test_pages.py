"""What a product's page holds, and what it promises: budgets, spares, variety."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.assortments.composer import Composer
from recsys.assortments.crowding import spread_out
from recsys.assortments.pages import fill_page
from recsys.money import UNITS
from tests.rooms import bundle, dense_scorer

KINDS = ["sofa", "loveseat", "sectional", "coffee table", "chair", "ottoman"]


def random_shop(seed, recipe, each=8):
    rng = np.random.default_rng(seed)
    titles = [f"{kind} {n}" for kind in KINDS for n in range(each)]
    prices = [None if rng.random() < 0.1 else int(rng.integers(1000, 9999)) / 100 for _ in titles]
    products = dict(zip(titles, zip(rng.uniform(0, 15, len(titles)), prices, strict=True), strict=True))
    return bundle(products, recipe, variants=rng.permutation(titles)[:15].reshape(5, 3).tolist())


def page(shop, seed, keep=3, budgets=()):
    composer = Composer(shop)
    [brief] = composer.briefs([[seed]])
    return [composer.finish(draft) for draft in fill_page(composer, brief, None, keep, [b * UNITS for b in budgets])]


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from(["paper", "learned"]), st.integers(0, 47))
def test_any_choice_of_spares_keeps_the_budget_the_verticals_and_the_variants(seed, recipe, piece):
    shop = random_shop(seed, recipe)
    for room in page(shop, piece, budgets=[150, 250, 400]):
        assert room.items[0] == shop.ids[piece]
        assert room.spares[0] == []
        choices = [
            shop.rows([item, *(s.item_id for s in own)]) for item, own in zip(room.items, room.spares, strict=True)
        ]
        assert all(shop.kinds.living[choice].nunique() == 1 for choice in choices)
        for pieces in map(list, product(*choices)):
            assert len(set(shop.groups[pieces])) == len(pieces)
            assert room.budget is None or min(shop.prices[pieces]) > 0
            assert room.budget is None or shop.prices[pieces].sum() <= room.budget * UNITS


def test_the_slack_goes_first_to_a_piece_with_no_cheaper_spare():
    products = {"sofa": (0, 10), "coffee table a": (0, 10), "coffee table b": (5, 19), "chair a": (0, 10)}
    shop = bundle(products | {"chair b": (1, 12), "chair c": (5, 9)}, "learned")
    room = Composer(shop).compose([0], budget=39 * UNITS)
    assert [[spare.item_id for spare in own] for own in room.spares] == [[], ["coffee table b"], ["chair c"]]
    assert [spare.item_id for spare in Composer(shop).compose([0]).spares[2]] == ["chair b", "chair c"]


@pytest.mark.parametrize("recipe", ["paper", "learned"])
def test_a_page_has_rooms_that_differ_and_one_for_each_budget_that_can_be_met(recipe):
    shop = random_shop(1, recipe, each=20)
    rooms = page(shop, 3, budgets=[5000, 1, 300])
    assert [room.budget for room in rooms] == [None, None, None, 300, 5000]
    assert rooms[0] == Composer(shop).compose([3])
    assert all(2 * len(set(a.items[1:]) & set(b.items[1:])) <= len(b.items) - 1 for a, b in combinations(rooms, 2))


def test_a_look_alike_is_no_new_piece_and_a_lone_piece_may_repeat():
    products = {"sofa": (0, 1), "coffee table": (0, 1), "chair a": (0, 1), "chair b": (1, 1), "chair c": (2, 1)}
    shop = replace(bundle(products, "learned"), appearances=np.eye(5, dtype=np.float32)[[0, 1, 2, 2, 4]])
    assert [room.items[1:] for room in page(shop, 0)] == [["coffee table", "chair a"], ["coffee table", "chair c"]]


def test_a_piece_that_goes_with_everything_does_not_fill_every_room():
    titles = [f"{kind} {n}" for kind in ("sofa", "coffee table") for n in range(40)]
    vectors = np.hstack([np.tile(np.eye(40), (2, 1)), np.ones((80, 1))])
    vectors[40, -1] = 2.3
    shop = replace(bundle(dict.fromkeys(titles, (0, 1)), "learned"), scorer=dense_scorer(vectors))

    def tables(shop):
        return [page(shop, sofa, keep=1)[0].items[1] for sofa in range(40)]

    assert set(tables(shop)) == {"coffee table 0"}
    assert tables(spread_out(shop, np.arange(80) // 40)) == titles[40:]


def test_a_seed_pair_is_a_room_by_itself():
    composer = Composer(bundle({"sofa": (0, 1), "coffee table": (0, 1)}, "paper"))
    assert [draft.products for draft in fill_page(composer, next(composer.briefs([[0, 1]])), None, 3, [])] == [[0, 1]]


def test_tiers_differ_though_one_vertical_has_no_other_piece_in_reach():
    products = {"sofa": (0, 10), "coffee table a": (0, 10), "coffee table b": (0, 900)}
    products |= {f"{kind} {n}": (n, 10) for kind in ("chair", "ottoman") for n in range(9)}
    rooms = page(bundle(products, "learned"), 0, keep=1, budgets=[100, 200])
    assert [room.items[1:] for room in rooms] == [["coffee table a", f"ottoman {n}", f"chair {n}"] for n in range(3)]


@pytest.mark.parametrize("budget", [None, 450 * UNITS])
def test_twenty_chairs_all_suit_the_seed_and_have_spares(budget):
    rng = np.random.default_rng(0)
    chairs = {f"chair {n}": (n % 2 * 20 + rng.random(), int(rng.integers(10, 50))) for n in range(400)}
    shop = bundle({"sofa": (0, 1), "coffee table": (0, 1)} | chairs, "learned")
    room = Composer(shop).compose([0], budget=budget, counts={"chair": 20})
    assert [int(item.split()[1]) % 2 for item in room.items[2:]] == [0] * 20
    assert budget or [len(own) for own in room.spares[2:]] == [2] * 20
