import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from recsys.assortments import seeds
from recsys.assortments.bundle import Bundle
from recsys.assortments.composer import Composer
from recsys.assortments.distance import CLOSE
from recsys.assortments.gatherings import BOUGHT, CLICKED, PARTNER_COLUMNS
from recsys.config.rooms import Room
from recsys.errors import BadInput
from recsys.evaluation.assortments import (
    aligned_products,
    assortment_jaccard,
    baseline_sets,
    catalogue_use,
    topics_per_assortment,
)
from recsys.money import UNITS
from tests.rooms import LIVING, bundle

# id: (position on one axis of style, price)
FURNITURE = {
    "sofa a": (0, 500), "sofa b": (10, 400), "loveseat a": (0.5, 300), "loveseat b": (10, 200), "sectional a": (4, 650),
    "coffee table a": (0.2, 100.1), "coffee table b": (10, 50.2), "chair a": (0.1, 90), "chair b": (1, 80),
    "chair c": (10, 70), "ottoman a": (10.5, None), "ottoman b": (0.3, 30), "lamp": (0, 10),
}  # fmt: skip


@pytest.fixture(params=["paper", "learned"])
def composer(request):
    """One suite for both recipes."""
    return lambda products=FURNITURE, rooms=LIVING, categories=None, **options: Composer(
        bundle(products, request.param, rooms, categories, **options)
    )


def compose(shop, *ids, budget=None, **counts):
    return shop.compose(shop.bundle.rows(ids), None, None if budget is None else round(budget * UNITS), counts)


def test_a_sofa_gets_a_loveseat_and_a_missing_optional_vertical_is_left_out(composer):
    room = compose(composer(), "sofa a")
    assert room.items == ["sofa a", "loveseat a", "coffee table a", "ottoman b", "chair a"]
    assert room.verticals == ["couch_set", "couch_set", "coffee_table", "ottoman", "chair"]
    assert room.price == 1020.1


def test_a_couch_set_is_one_of_its_forms(composer):
    assert [item for item in compose(composer(), "sectional a").items if item[0] in "sl"] == ["sectional a"]
    assert {"sofa b", "loveseat b"} <= set(compose(composer(), "chair c").items)


def test_a_lone_sofa_only_where_the_shop_has_no_other_form(composer):
    def couches(*unavailable):
        room = compose(composer(unavailable=unavailable), "chair a")
        return [item for item, vertical in zip(room.items, room.verticals, strict=True) if vertical == "couch_set"]

    assert couches("loveseat a", "loveseat b") == ["sectional a"]
    assert couches("loveseat a", "loveseat b", "sectional a") == ["sofa a"]


def test_the_shoppers_own_pieces_stay_whatever_they_are(composer):
    room = compose(composer(), "lamp", "chair a", "chair b", "sofa a", "sectional a", "lamp")
    assert room.items == [*room.seed, "coffee table a", "ottoman b"]
    assert room.seed == ["lamp", "chair a", "chair b", "sofa a", "sectional a"]


def test_counts_are_exact(composer):
    room = compose(composer(), "sofa a", "chair c", chair=2, ottoman=0)
    assert room.verticals.count("chair") == 2
    assert "ottoman" not in room.verticals
    assert compose(composer(), "sofa a", budget=1000, chair=3).price == 990.2


def test_an_unpriced_piece_makes_the_total_unknown_and_never_enters_a_budget(composer):
    assert compose(composer(), "sofa b").price is None
    assert "ottoman a" not in compose(composer(), "sofa b", budget=5000).items


def test_the_cheapest_total_is_named_and_is_enough(composer):
    with pytest.raises(BadInput, match=r"cheapest set around these pieces costs 720\.20"):
        compose(composer(), "chair c", budget=720.19)
    assert compose(composer(), "chair c", budget=720.2).items == ["chair c", "sofa b", "loveseat b", "coffee table b"]


@pytest.mark.parametrize(
    ("ids", "options", "message"),
    [
        (["throne"], {}, 'unknown item "throne"'),
        (["ottoman a"], {"budget": 900}, "has no price"),
        (["sofa a"], {"chairs": 2}, 'Did you mean "chair"'),
        (["sofa a"], {"chair": 4}, "needs 4 of chair, but only 3"),
        (["sofa a"], {"couch_set": 4}, "cannot be formed from the pieces given"),
        (["chair a", "chair b"], {"chair": 1}, "already hold more"),
    ],
)
def test_impossible_requests_name_the_cause(composer, ids, options, message):
    with pytest.raises(BadInput, match=message):
        compose(composer(), *ids, **options)


GIFTS = {"mug": (0, 5), "red mug": (0.1, 5), "tea": (9, 3), "far tea": (20, 1), "tray": (1, 9), "sock": (5, 2)}
SHELVES = ["Mugs", "Mugs", "Food > Tea", "Food > Tea", "Trays", "Socks"]


def test_without_rooms_a_set_takes_the_categories_bought_with_the_seeds_and_then_the_nearest(composer):
    assert compose(composer(GIFTS, {}, SHELVES), "mug").items == ["mug", "tray", "sock"]
    shop = composer(GIFTS, {}, SHELVES, baskets=[["red mug", "far tea"]])
    assert compose(shop, "mug").items == ["mug", "tea", "tray"]
    assert compose(shop, "mug", budget=15).items == ["mug", "far tea", "tray"]
    assert compose(shop, "mug", tea=2).items == ["mug", "tea", "far tea", "tray"]


def test_without_categories_a_set_is_any_few(composer):
    assert compose(composer(GIFTS, {}), "mug").items == ["mug", "red mug", "tray"]


def test_a_saved_bundle_ranks_and_composes_alike(composer, tmp_path):
    composer().bundle.save(tmp_path / "bundle")
    loaded = Composer(Bundle.load(tmp_path / "bundle"))
    room, candidates = loaded.bundle.rows(["sofa a", "chair b"]), loaded.bundle.rows(["sofa b", "lamp"])
    far, near = loaded.rank(room, candidates)
    assert [far, near] == composer().rank(room, candidates).tolist()
    assert far < near
    assert compose(loaded, "sofa a") == compose(composer(), "sofa a")


def test_a_variant_of_a_piece_is_never_added_even_from_another_vertical(composer):
    shop = composer(variants=[["sofa a", "loveseat a"], ["chair a", "chair b"], ["coffee table a", "ottoman b"]])
    for budget in (None, 5000):
        room = compose(shop, "sofa a", budget=budget, chair=2)
        assert {"loveseat b", "chair c"} < set(room.items)
        assert not {"coffee table a", "ottoman b"} < set(room.items)
    with pytest.raises(BadInput, match="needs 3 of chair, but only 2"):
        compose(shop, "sofa a", chair=3)


def test_a_sofa_stands_alone_where_its_only_loveseat_is_its_variant(composer):
    shop = composer(dict.fromkeys(["coffee table", "sofa", "loveseat"], (0, 1)), variants=[["sofa", "loveseat"]])
    assert len(compose(shop, "coffee table").items) == 2


def test_a_budget_buys_as_many_sets_as_it_can(composer):
    rooms = {"hall": Room.model_validate({"preset": "living_room", "verticals": {"couch_set": {"max": 2}}})}
    couches = [compose(composer(rooms=rooms), "chair a", budget=b).verticals.count("couch_set") for b in (900, 9000)]
    assert couches[0] <= 2 < couches[1]


def test_a_budget_does_not_prefer_the_dearer_of_two_clashing_pieces(composer):
    shop = composer({"sofa": (0, 1), "coffee table a": (30, 51), "coffee table b": (35, 94)})
    assert compose(shop, "sofa", budget=100).items == ["sofa", "coffee table a"]


def test_the_cheapest_total_counts_no_two_variants(composer):
    shop = composer(variants=[["sofa b", "loveseat b"]], unavailable=["sectional a"])
    with pytest.raises(BadInput, match=r"costs 820\.20"):
        compose(shop, "chair c", budget=820)
    assert compose(shop, "chair c", budget=820.2).price == 820.2


def test_a_budget_passes_over_a_form_that_has_no_price(composer):
    unpriced = FURNITURE | {"loveseat a": (0.5, None), "loveseat b": (10, None)}
    assert compose(composer(unpriced), "sofa a", budget=600).items == ["sofa a", "coffee table b", "ottoman b"]
    with pytest.raises(BadInput, match="only 0 can be offered with a price"):
        compose(composer({"sofa": (0, 1), "coffee table": (0, None)}), "sofa", budget=9)


def test_the_papers_rank_is_minus_the_mean_distance():
    products = {"room": (0, 1), "near": (2, 1), "far": (10, 1), "blank": (4, 1)}
    shop = Composer(bundle(products, "paper", {}, wordless=["blank"]))
    assert shop.rank([0, 1], [2]) == pytest.approx([-82])
    # A product without words ranks like a random one.
    assert shop.rank([0], [3]) == pytest.approx(shop.rank([0], [0, 1, 2]).mean())


def test_a_learned_room_leaves_out_an_optional_piece_that_clashes():
    shop = Composer(bundle({"sofa": (0, 1), "coffee table": (40, 1), "chair": (40, 1), "ottoman": (15, 1)}, "learned"))
    assert compose(shop, "sofa").items == ["sofa", "coffee table", "ottoman"]


def test_a_tight_budget_does_not_trade_the_seeds_style_for_a_cheaper_one():
    kinds = ["coffee table", "side table", "tv stand", "bookcase", "ottoman", "chair"]
    products = {"sofa": (0, 10)} | {f"dear {k}": (0, 10) for k in kinds} | {f"cheap {k}": (24, 6) for k in kinds}
    room = compose(Composer(bundle(products, "learned")), "sofa", budget=50)
    assert [item.split()[0] for item in room.items] == ["sofa", *["dear"] * 4]


def test_seeds_come_from_clicks_then_purchases_then_compatibility():
    shop = Composer(bundle(FURNITURE, "paper", unavailable=["loveseat a", "loveseat b"]))
    sofa_a, sofa_b, sectional, table_a, table_b = shop.bundle.rows(
        ["sofa a", "sofa b", "sectional a", "coffee table a", "coffee table b"]
    )
    partners = pd.DataFrame(
        [
            ("living", BOUGHT, sofa_a, 9, sofa_a, table_a),
            ("living", BOUGHT, table_a, 9, sofa_a, table_a),
            ("living", CLICKED, sofa_a, 1, sofa_a, table_b),
            ("living", CLICKED, table_b, 1, sofa_a, table_b),
        ],
        columns=PARTNER_COLUMNS,
    )
    purchases = np.array([title == "chair b" for title in FURNITURE], int)
    found = seeds.paper_seeds(shop, shop.bundle.scorer, partners, purchases, limit=99)
    assert [seed[1:3] for seed in found[:5]] == [
        ([sofa_a, table_b], CLICKED),
        ([sofa_a, table_a], BOUGHT),
        ([sofa_b, table_b], CLOSE),
        ([sectional, table_a], CLOSE),
        (shop.bundle.rows(["chair b"]), None),
    ]
    assert found[0].owners == [sofa_a, table_b]
    # Every offered product of a vertical owns one seed, by either recipe.
    pieces = sorted(shop.bundle.rows(FURNITURE.keys() - {"lamp", "loveseat a", "loveseat b"}))
    for each in (found, seeds.single_seeds(shop)):
        assert sorted(owner for seed in each for owner in seed.owners) == pieces
    assert seeds.paper_seeds(shop, shop.bundle.scorer, partners, purchases, limit=2) == found[:2]


def as_matrix(sets, products):
    return sparse.csr_array([np.bincount(own, minlength=products) for own in sets])


def test_catalogue_use_counts_places_outside_the_seed():
    assert catalogue_use(as_matrix([[0], [1, 2]], 10), as_matrix([[0, 5, 6], [1, 2, 5, 7]], 10), 10) == {
        "used": 0.3,
        "busiest": 0.5,
    }


def test_the_papers_measures_on_a_worked_example():
    jaccard = {(0, 1): 1.0, (0, 2): 0.5, (1, 2): 0.1, (2, 3): 0.0}
    assert assortment_jaccard([[1, 0], [2]], [[1, 0, 2], [2, 3]], jaccard) == pytest.approx((0.3 + 0) / 2)
    mixtures = np.array([[0.95, 0.05, 0, 0], [0.5, 0.5, 0, 0], [0, 0.02, 0.98, 0], [1, 0, 0, 0]])
    assert topics_per_assortment(mixtures, as_matrix([[0, 3], [0, 1], [1, 2], [0, 2]], 4)) == {1: 1, 2: 2, 3: 1}
    assert aligned_products(mixtures) == [[3, 0, 1], [1], [2], []]


def test_baselines_keep_the_seed_and_the_kinds_and_take_no_piece_twice():
    types, sales = np.array([0, 1, 1, 1, 1, 2]), np.array([0, 1, 9, 5, 3, 0])
    seeds, members = [np.array([0])] * 30, [np.array([0, 1, 4, 5])] * 30
    found = baseline_sets(seeds, members, types, np.arange(6) != 2, sales)
    assert {tuple(own) for own in found["best_sellers"]} == {(0, 3, 4, 5)}
    assert {own[1] for own in found["random_pieces"]} == {1, 3, 4}
    assert all(types[own].tolist() == [0, 1, 1, 2] and own[1] != own[2] for own in found["random_pieces"])
