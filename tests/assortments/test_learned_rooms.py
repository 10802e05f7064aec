"""Compatibility, on shops where one signal at a time holds a planted answer."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from recsys.assortments import traits, weights
from recsys.assortments.company import SHOPPERS, partners, tastes
from recsys.assortments.compatibility import Compatibility
from recsys.assortments.gatherings import BOUGHT, CLICKED, Gatherings
from recsys.assortments.styles import Styles, style_words
from recsys.errors import BadInput
from recsys.money import NO_PRICE

COUNT, STYLES = 240, 4
STYLE, TYPE = np.arange(COUNT) % STYLES, np.arange(COUNT) // 80
NO_WORDS = [[]] * COUNT


def gatherings(rows=()):
    members = np.array([np.isin(np.arange(COUNT), row) for row in rows], np.float32).reshape(-1, COUNT)
    return Gatherings(sparse.csr_array(members), np.arange(len(rows)) // STYLES % 4)


def rooms_of(style_of, count, among=slice(None)):
    rng, products = np.random.default_rng(0), np.arange(COUNT)[among]
    return gatherings(
        [
            [rng.choice(products[(TYPE[among] == kind) & (style_of[among] == n % STYLES)]) for kind in range(3)]
            for n in range(count)
        ]
    )


def content(**planted):
    """Every signal is noise, with a strong stamp of the product's type. Those named also tell the given style."""
    rng = np.random.default_rng(1)

    def vectors(name):
        stamp = 9 * rng.normal(size=(3, 16))[TYPE] + rng.normal(size=(COUNT, 16))
        return (stamp + (2 * rng.normal(size=(STYLES, 16))[planted[name]] if name in planted else 0)).astype(np.float32)

    def words(name):
        return [[f"{name}{word}"] for word in planted.get(name, rng.integers(30, size=COUNT))]

    prices = 10**TYPE * (100 * planted.get("prices", rng.integers(4, size=COUNT)) + rng.integers(1, 99, COUNT))
    texts = traits.Texts(words("names"), words("attributes"), words("descriptions"), [[str(kind)] for kind in TYPE])
    return traits.find_traits(texts, vectors("looks"), vectors("colours"), vectors("topics") ** 2, prices, TYPE)


def auc(scorer, style_of=STYLE, among=slice(None)):
    """How often a product of the second type in a first-type product's style beats one in another style."""
    firsts, seconds = (np.arange(COUNT)[among][TYPE[among] == kind] for kind in (0, 1))
    shares = []
    for first, scores in zip(firsts, scorer.scores(firsts, seconds), strict=True):
        is_right = style_of[seconds] == style_of[first]
        shares.append(np.mean(scores[is_right, None] > scores[~is_right]))
    return np.mean(shares)


def learn(shop, baskets=None, visits=None):
    return weights.learn(shop, baskets or gatherings(), visits or gatherings(), 1)


@pytest.mark.parametrize("signal", ["names", "attributes", "descriptions", "looks", "colours"])
def test_content_alone_finds_a_planted_style(signal):
    learned = learn(content(**{signal: STYLE}))
    assert (learned.auc, learned.cases) == (None, 0)
    assert auc(learned.scorer) > 0.8


def test_the_prior_gives_way_smoothly_as_baskets_say_that_colour_matters_and_names_do_not():
    shop = content(colours=STYLE, names=np.arange(COUNT) // 4 % 4)
    fits = [learn(shop, rooms_of(STYLE, count)) for count in (0, 2, 20, 400)]
    names = [fit.weights[traits.NAMES] for fit in fits]
    assert names[0] == weights.PRIOR[traits.NAMES][0] == pytest.approx(names[1], abs=1.5)
    assert names[1] > names[2] > names[3]
    assert auc(fits[0].scorer) < 0.8 < 0.97 < auc(fits[3].scorer)


def test_baskets_can_teach_the_price_tier():
    learned = learn(content(prices=STYLE), rooms_of(STYLE, 60))
    assert learned.weights[traits.PRICES] > 3 * weights.PRIOR[traits.PRICES][0]


@pytest.mark.parametrize("evidence", ["baskets", "visits"])
def test_behaviour_finds_a_style_that_no_content_shows(evidence):
    shop = content()
    assert auc(learn(shop).scorer) < 0.6
    learned = learn(shop, **{evidence: rooms_of(STYLE, 1500)})
    assert auc(learned.scorer) > 0.9
    assert learned.scorer.reason([0, 80, 160]) in (SHOPPERS, BOUGHT if evidence == "baskets" else CLICKED)


def test_new_products_follow_the_baskets_of_products_like_them_though_no_word_is_shared():
    shop = content(descriptions=STYLE + STYLES * TYPE)
    is_old = np.arange(COUNT) % 80 < 40
    assert auc(learn(shop).scorer, among=~is_old) < 0.6
    assert auc(learn(shop, rooms_of(STYLE, 300, is_old)).scorer, among=~is_old) > 0.9


def test_random_baskets_do_not_predict_themselves():
    rng = np.random.default_rng(2)
    learned = learn(content(), gatherings([80 * np.arange(3) + rng.integers(80, size=3) for _ in range(400)]))
    assert learned.auc < 0.56
    assert learned.weights[BOUGHT] <= weights.PRIOR[BOUGHT][0]


def test_aimless_visits_do_not_erase_what_content_knows():
    rng = np.random.default_rng(2)
    visits = gatherings([80 * np.arange(3) + rng.integers(80, size=3) for _ in range(3000)])
    assert auc(learn(content(names=STYLE, looks=STYLE), visits=visits).scorer) > 0.95


def test_shoppers_who_never_overlap_each_have_a_taste():
    rng = np.random.default_rng(0)
    rows = [rng.choice(80, 3, replace=False) + 80 * (n < 100) for n in range(700)]
    vectors = tastes(gatherings(rows).members)
    scores = (vectors @ vectors.T)[:160, :160].reshape(2, 80, 2, 80).mean(axis=(1, 3))
    assert scores.diagonal().min() > 0 > scores[0, 1]


def test_a_common_word_that_opens_titles_names_a_style():
    assert style_words([["rustic"], ["glam"]] * 10, [[]] * 20, np.arange(20) // 2 % 2)[1] == ["glam", "rustic"]


def test_a_best_seller_is_no_better_a_partner_for_being_in_every_basket():
    members = gatherings([[n, 80, 160 + n] for n in range(20)] + [[0, 1]]).members
    scores = (partners(members, TYPE) @ partners(members, TYPE).T).toarray()
    assert scores[2, 162] > 1.5 * scores[2, 80] > 0
    assert scores[0, 1] == 0  # of one type


def test_a_product_without_a_photo_or_without_text_is_placed_by_the_other():
    rng = np.random.default_rng(0)
    looks = (rng.normal(size=(STYLES, 8))[STYLE] + 0.1 * rng.normal(size=(COUNT, 8))).astype(np.float32)
    names = [[f"series{style}"] for style in STYLE]
    looks[80], names[81], looks[82], names[82] = 0, [], 0, []
    texts, nothing = traits.Texts(names, NO_WORDS, NO_WORDS, NO_WORDS), np.zeros((COUNT, 4), np.float32)
    scorer = learn(traits.find_traits(texts, looks, nothing, nothing, np.full(COUNT, NO_PRICE), TYPE)).scorer
    no_photo, no_text, neither = scorer.scores([80, 81, 82], np.arange(STYLES))
    assert (no_photo.argmax(), no_text.argmax(), np.ptp(neither)) == (0, 1, 0)


def test_scores_fits_and_reasons_equal_plain_matrix_products(tmp_path):
    rng = np.random.default_rng(0)
    words = sparse.random_array((50, 5000), density=0.01, rng=rng, dtype=np.float32, format="csr")
    signals = {"dense": rng.normal(0, 0.1, (50, 6)).astype(np.float32), "sparse": words, "unused": words}
    parts = {"dense": 2 * signals["dense"] @ signals["dense"].T, "sparse": 0.5 * (words @ words.T).toarray()}
    plain, is_pair = sum(parts.values()), ~np.eye(50, dtype=bool)
    expected = (plain - plain[is_pair].mean()) / plain[is_pair].std()
    Compatibility.combine(signals, {"dense": 2, "sparse": 0.5, "unused": 0}, 50).standardised(np.arange(50)).save(
        tmp_path
    )
    scorer = Compatibility.load(tmp_path)
    assert scorer.scores([3, 1, 3], np.arange(50)) == pytest.approx(expected[[3, 1, 3]], abs=1e-4)
    assert scorer.fits([[7], [1, 2]]) == pytest.approx(np.array([expected[7], expected[1:3].mean(axis=0)]), abs=1e-4)
    for first in range(0, 45, 5):
        rows = list(range(first, first + 5))
        added = {name: (part * is_pair)[np.ix_(rows, rows)].sum() for name, part in parts.items()}
        assert scorer.reason(rows) == max(added, key=added.get)


def test_words_that_tell_a_type_are_no_part_of_a_name():
    catalog = pd.DataFrame({"title": ["Oslo sofa table 55", "Oslo mugs", "Sofa cover"], "category": ["", "Mug", ""]})
    texts = traits.read_texts(catalog.assign(brand="", description=""), ["accent_table", "", ""], ["sofa table"])
    assert texts.names == [["oslo"], ["oslo"], ["sofa", "cover"]]


def test_a_style_is_named_by_its_words_and_reaches_types_that_its_topic_lacks():
    materials = ["oak", "velvet", "steel", "rattan"]
    names = [
        [f"series{'abcd'[style]}{'abcdefghij'[number // 4 % 10]}", materials[style], ("tall", "low", "wide")[kind]]
        for number, (style, kind) in enumerate(zip(STYLE, TYPE, strict=True))
    ]
    mixtures, examples = np.eye(STYLES)[STYLE] * (TYPE == 0)[:, None], [[n, n + 4] for n in range(STYLES)]
    scorer, no_photos = learn(content(looks=STYLE)).scorer, np.empty((COUNT, 0))
    styles = Styles.describe(mixtures, examples, style_words(names, NO_WORDS, TYPE), no_photos, scorer)
    assert [style.name for style in styles.all] == materials
    assert styles.of([81, 161]) == styles.find("Velvet") == styles.find("1") == styles.all[1]
    with pytest.raises(BadInput, match=r'no style "velvt"\. Did you mean "velvet"'):
        styles.find("velvt")
