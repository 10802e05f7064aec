import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from recsys.assortments import seeds
from recsys.assortments.bundle import Bundle
from recsys.assortments.category_layouts import categories_bought_together
from recsys.assortments.composer import Composer
from recsys.assortments.pages import sets_by_product
from recsys.assortments.verticals import assign_kinds
from recsys.config.rooms import Room
from recsys.errors import BadInput
from recsys.evaluation.assortments import assortment_jaccard, top_products, topics_per_assortment
from recsys.money import NO_PRICE, UNITS

LIVING = {"living": Room.model_validate({"preset": "living_room"})}
# id: (position on one axis of style, price)
FURNITURE = {
    "sofa a": (0, 500), "sofa b": (10, 400), "loveseat a": (0.5, 300), "loveseat b": (10, 200), "sectional a": (4, 650),
    "coffee table a": (0.2, 100.1), "coffee table b": (10, 50.2), "chair a": (0.1, 90), "chair b": (1, 80),
    "chair c": (10, 70), "ottoman a": (10.5, None), "ottoman b": (0.3, 30), "lamp": (0, 10),
}  # fmt: skip


def composer(products=FURNITURE, rooms=LIVING, categories=None, baskets=(), unavailable=(), wordless=()):
    ids = list(products)
    table = pd.DataFrame({"id": ids, "title": ids})
    table["price"] = [NO_PRICE if price is None else round(price * UNITS) for _, price in products.values()]
    table["category"] = categories or ""
    table["has_words"] = ~table.id.isin(wordless)
    table["is_candidate"] = ~table.id.isin(unavailable)
    kinds = pd.DataFrame({name: assign_kinds(room, ids, table.category) for name, room in rooms.items()}, table.index)
    bought = sparse.csr_array(np.array([np.isin(ids, basket) for basket in baskets], float).reshape(-1, len(ids)))
    points = np.array([[position] for position, _ in products.values()], np.float32)
    return Composer(Bundle(table, points, rooms, kinds, categories_bought_together(table.category, bought), 3))


def compose(shop, *ids, budget=None, **counts):
    return shop.compose(shop.bundle.rows(ids), "", None, None if budget is None else round(budget * UNITS), counts)


def test_a_sofa_gets_a_loveseat_and_a_missing_optional_vertical_is_left_out():
    room = compose(composer(), "sofa a")
    assert room.items == ["sofa a", "loveseat a", "coffee table a", "ottoman b", "chair a"]
    assert room.verticals == ["couch_set", "couch_set", "coffee_table", "ottoman", "chair"]
    assert room.price == 1020.1


def test_a_couch_set_is_one_of_its_forms():
    assert [item for item in compose(composer(), "sectional a").items if item[0] in "sl"] == ["sectional a"]
    assert {"sofa b", "loveseat b"} <= set(compose(composer(), "chair c").items)


def test_a_lone_sofa_only_where_the_shop_has_no_other_form():
    def couches(*unavailable):
        room = compose(composer(unavailable=unavailable), "chair a")
        return [item for item, vertical in zip(room.items, room.verticals, strict=True) if vertical == "couch_set"]

    assert couches("loveseat a", "loveseat b") == ["sectional a"]
    assert couches("loveseat a", "loveseat b", "sectional a") == ["sofa a"]


def test_the_shoppers_own_pieces_stay_whatever_they_are():
    room = compose(composer(), "lamp", "chair a", "chair b", "sofa a", "sectional a", "lamp")
    assert room.items == [*room.seed, "coffee table a", "ottoman b"]
    assert room.seed == ["lamp", "chair a", "chair b", "sofa a", "sectional a"]


def test_counts_are_exact():
    room = compose(composer(), "sofa a", "chair c", chair=2, ottoman=0)
    assert room.verticals.count("chair") == 2
    assert "ottoman" not in room.verticals
    assert compose(composer(), "sofa a", budget=1000, chair=3).price == 990.2


def test_an_unpriced_piece_makes_the_total_unknown_and_never_enters_a_budget():
    assert compose(composer(), "sofa b").price is None
    assert "ottoman a" not in compose(composer(), "sofa b", budget=5000).items


def test_the_cheapest_total_is_named_and_is_enough():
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
        (["chair a", "chair b"], {"chair": 1}, "already hold more"),
    ],
)
def test_impossible_requests_name_the_cause(ids, options, message):
    with pytest.raises(BadInput, match=message):
        compose(composer(), *ids, **options)


GIFTS = {"mug": (0, 5), "red mug": (0.1, 5), "tea": (9, 3), "far tea": (20, 1), "tray": (1, 9), "sock": (5, 2)}
SHELVES = ["Mugs", "Mugs", "Food > Tea", "Food > Tea", "Trays", "Socks"]


def test_without_rooms_a_set_takes_the_categories_bought_with_the_seeds_and_then_the_nearest():
    assert compose(composer(GIFTS, {}, SHELVES), "mug").items == ["mug", "tray", "sock"]
    shop = composer(GIFTS, {}, SHELVES, baskets=[["red mug", "far tea"]])
    assert compose(shop, "mug").items == ["mug", "tea", "tray"]
    assert compose(shop, "mug", budget=15).items == ["mug", "far tea", "tray"]
    assert compose(shop, "mug", tea=2).items == ["mug", "tea", "far tea", "tray"]


def test_without_categories_a_set_is_any_few():
    assert compose(composer(GIFTS, {}), "mug").items == ["mug", "red mug", "tray"]


def test_ranking_uses_the_distance_that_builds_rooms(tmp_path):
    composer().bundle.save(tmp_path / "bundle")
    loaded = Composer(Bundle.load(tmp_path / "bundle"))
    rows = loaded.bundle.rows
    assert loaded.rank(rows(["sofa a", "chair b"]), rows(["sofa b", "lamp"])) == pytest.approx([-90.5, -0.5])
    assert compose(loaded, "sofa a") == compose(composer(), "sofa a")


def test_a_product_without_words_ranks_like_a_random_one():
    shop = composer({"room": (0, 1), "near": (2, 1), "far": (10, 1), "blank": (4, 1)}, {}, wordless=["blank"])
    assert shop.rank([0], [3]) == pytest.approx(shop.rank([0], [0, 1, 2]).mean())


def test_seeds_come_from_clicks_then_purchases_then_compatibility():
    shop = composer(unavailable=["loveseat a", "loveseat b"])
    sofa_a, sofa_b, sectional, table_a, table_b = shop.bundle.rows(
        ["sofa a", "sofa b", "sectional a", "coffee table a", "coffee table b"]
    )
    partners = pd.DataFrame(
        [
            ("living", seeds.BOUGHT, sofa_a, 9, sofa_a, table_a),
            ("living", seeds.BOUGHT, table_a, 9, sofa_a, table_a),
            ("living", seeds.CLICKED, sofa_a, 1, sofa_a, table_b),
            ("living", seeds.CLICKED, table_b, 1, sofa_a, table_b),
        ],
        columns=seeds.PARTNER_COLUMNS,
    )
    found = seeds.generate_seeds(shop, partners, np.zeros(len(FURNITURE)), limit=9)
    assert [seed[1:] for seed in found] == [
        ((sofa_a, table_b), seeds.CLICKED, [sofa_a, table_b]),
        ((sofa_a, table_a), seeds.BOUGHT, [table_a]),
        ((sofa_b, table_b), seeds.COMPATIBLE, [sofa_b]),
        ((sectional, table_a), seeds.COMPATIBLE, [sectional]),
    ]
    assert seeds.generate_seeds(shop, partners, np.zeros(len(FURNITURE)), limit=2) == found[:2]


def test_a_page_shows_its_own_set_first():
    shown = sets_by_product([[0], [1], [2]], [[0, 2], [1, 2], [2]], [[0, 2, 9], [1, 2, 9], [2, 9]], keep=2)
    assert shown == {0: [0], 1: [1], 2: [2, 0], 9: [0, 1]}


def test_the_papers_measures_on_a_worked_example():
    jaccard = {(0, 1): 1.0, (0, 2): 0.5, (1, 2): 0.1, (2, 3): 0.0}
    assert assortment_jaccard([[1, 0], [2]], [[1, 0, 2], [2, 3]], jaccard) == pytest.approx((0.3 + 0) / 2)
    mixtures = np.array([[0.95, 0.05, 0, 0], [0.5, 0.5, 0, 0], [0, 0.02, 0.98, 0], [1, 0, 0, 0]])
    assert topics_per_assortment(mixtures, [[0, 3], [0, 1], [1, 2], [0, 2]]) == {1: 1, 2: 2, 3: 1}
    assert top_products(mixtures) == [[3, 0, 1], [1], [2], []]
