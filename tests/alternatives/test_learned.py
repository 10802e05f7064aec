"""The learned recipe on planted groups, which share a word that TF-IDF cannot tell from noise."""

from itertools import combinations, repeat
from types import SimpleNamespace

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy import sparse

from benchmarks.peers.siamese import twin_of
from recsys.alternatives import candidates, contrastive, embedding, lists, ranker
from recsys.alternatives.likeness import Words
from recsys.alternatives.links import Links
from recsys.alternatives.memo import Memo
from recsys.alternatives.neighbors import NOTHING
from recsys.alternatives.reasons import Reason
from recsys.alternatives.sampling import pair_graph
from recsys.alternatives.texts import ProductTexts
from recsys.config.alternatives import Alternatives
from recsys.money import NO_PRICE

GROUPS, SIZE = 100, 10
PRODUCTS = GROUPS * SIZE
GROUP = np.arange(PRODUCTS) // SIZE
IS_COLD = np.arange(PRODUCTS) % SIZE == 0
COUNTS = ["a", "b", "compared", "viewed", "switched", "bought"]


def catalogue(titles, **columns):
    blank = dict.fromkeys(["description", "category", "brand"], "") | {"price": NO_PRICE, "available": True}
    return pd.DataFrame({"title": titles, **blank, **columns})


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(0)
    # A group has two names, so half of its pairs share no word. The last product is like nothing else.
    titles = [
        f"name{g}x{n % 2} " + " ".join(f"noise{w}" for w in rng.integers(300, size=3)) for n, g in enumerate(GROUP)
    ]
    catalog = catalogue([*titles, "zebra"])
    pairs = (pair for g in range(GROUPS) for pair in combinations(np.flatnonzero((g == GROUP) & ~IS_COLD), 2))
    links = Links.of(
        pd.DataFrame([(*pair, 1, 0, 0, 0) for pair in pairs if rng.random() < 0.6], columns=COUNTS), catalog
    )
    settings = Alternatives(learned={"batch": 64, "passes": 15, "dimensions": 32}, network={"lstm_units": 8})
    look_alikes = Words(catalog, 30, Memo(len(catalog))).nearest
    encoder, vocabulary, vectors, early, losses = contrastive.train(catalog, links, look_alikes, settings, 1)
    encoded = vocabulary.encode(ProductTexts.of(catalog, with_facts=True))
    signals = candidates.signals(catalog, {candidates.NETWORK: early}, links.thinned(1)[0])
    model = ranker.train(list(signals.values()), links, 200, 1)
    sources = list(candidates.signals(catalog, {candidates.NETWORK: vectors}, links).values())

    def rank(score=model.chances, is_candidate=None, cut_offs=model.cut_offs):
        is_candidate = np.ones(PRODUCTS + 1, bool) if is_candidate is None else is_candidate
        return lists.rank(sources, links, score, np.arange(PRODUCTS + 1), is_candidate, 20, cut_offs)

    return SimpleNamespace(**locals())


def share_right(found, anchors, depth):
    shown = found.products[:PRODUCTS][anchors, :depth]
    return np.mean((shown != NOTHING) & (shown // SIZE == GROUP[anchors, None]))


def test_new_products_find_their_group_far_better_than_by_content(shop):
    assert np.mean(shop.losses[-10:]) < shop.losses[0] / 3
    assert share_right(shop.rank(), IS_COLD, 9) > 0.85
    assert share_right(shop.rank(candidates.content_scores, cut_offs=ranker.CutOffs(0, 0)), IS_COLD, 9) < 0.55


def test_links_come_first_and_missing_ones_are_filled_in_with_a_reason(shop):
    found = shop.rank()
    assert share_right(found, ~IS_COLD, 8) > 0.97
    assert (np.diff(found.scores) <= 0).all()
    for anchor in range(1, 10):
        reasons = dict(zip(found.products[anchor], found.reasons[anchor], strict=True))
        assert {other for other, why in reasons.items() if why == Reason.COMPARED} == set(
            shop.links.evidence[[anchor]].indices
        )
    assert {Reason.SAME_RIVALS, Reason.RIVAL_OF_SIMILAR} <= set(found.reasons.ravel())


def test_the_cut_off_leaves_short_lists_and_not_wrong_ones(shop):
    found = shop.rank()
    anchors, places = np.nonzero(found.products[:PRODUCTS] != NOTHING)
    assert np.mean(found.products[anchors, places] // SIZE == GROUP[anchors]) > 0.9
    assert (found.products[PRODUCTS] == NOTHING).all()


def test_a_new_products_scores_are_the_chance_of_a_link(shop):
    """It would be linked with 60% of its group's established products, and with nothing else.

    The vectors are planted: with a trained network, the mean moves by 0.2 with the seed, and a little with the CPU.
    """
    rng = np.random.default_rng(0)
    planted = rng.normal(size=(GROUPS + 1, 32))[[*GROUP, GROUPS]] + rng.normal(0, 0.5, (PRODUCTS + 1, 32))
    vectors = {candidates.NETWORK: (planted / np.linalg.norm(planted, axis=1, keepdims=True)).astype(np.float32)}
    thinned, whole = (
        list(candidates.signals(shop.catalog, vectors, links).values())
        for links in (shop.links.thinned(1)[0], shop.links)
    )
    chances, asked = ranker.train(thinned, shop.links, 200, 1).chances, np.flatnonzero(IS_COLD)
    found = lists.rank(whole, shop.links, chances, asked, np.ones(PRODUCTS + 1, bool), 20, ranker.CutOffs(0, 0))
    is_in_group = found.products // SIZE == GROUP[asked, None]
    assert found.scores[is_in_group].mean() == pytest.approx(0.6, abs=0.15)
    assert found.scores[~is_in_group].mean() < 0.05


def test_an_unavailable_product_keeps_its_list_and_is_on_none(shop):
    found = shop.rank(is_candidate=np.arange(PRODUCTS + 1) != 1)
    assert 1 not in found.products
    assert found.products[1, 0] != NOTHING


def test_saved_models_answer_the_same_and_padding_changes_nothing(shop, tmp_path):
    shop.model.save(tmp_path)
    assert (shop.rank(ranker.Ranker.load(tmp_path).chances).scores == shop.rank().scores).all()
    shop.encoder.save(tmp_path / "encoder.keras")
    padded = [np.pad(text, ((0, 0), (0, 5))) for text in shop.encoded]
    again = embedding.embed(embedding.load_encoder(tmp_path / "encoder.keras"), padded)
    assert np.allclose(again, shop.vectors, atol=1e-4)


def test_the_packed_network_computes_and_learns_what_keras_own_layers_do():
    rng = np.random.default_rng(0)
    lengths = (rng.integers(1, width + 1, (12, 1)) for width in (4, 9))
    texts = [(rng.integers(1, 30, (12, 9)) * (np.arange(9) < own)).astype(np.int32) for own in lengths]
    texts[0], are_linked = texts[0][:, :5], np.roll(np.eye(12, dtype=np.float32), 1, 0) - np.eye(12, dtype=np.float32)
    packed = contrastive.build_encoder(30, 8, 4, seed=1)
    plain = twin_of(packed)
    for encoder in (packed, plain):
        encoder.layers[-2].rate = 0  # no dropout
    before = embedding.embed(packed, texts)
    assert before == pytest.approx(embedding.embed(plain, texts), abs=1e-5)

    contrastive.Trainer(packed, 0.01, 5).run("steps", repeat((texts, are_linked)), 5)
    adam = keras.optimizers.Adam(contrastive.schedule(0.01, 5))
    for _ in range(5):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(contrastive.in_batch_loss(are_linked, plain(texts)))
        # Dense, since Keras squares each occurrence of a word by itself.
        gradients = map(tf.convert_to_tensor, tape.gradient(loss, plain.trainable_variables))
        adam.apply(list(gradients), plain.trainable_variables)
    assert embedding.embed(packed, texts) == pytest.approx(embedding.embed(plain, texts), abs=1e-3)
    assert np.abs(embedding.embed(packed, texts) - before).max() > 0.1


@pytest.mark.parametrize(
    ("titles", "columns", "expected"),
    [
        (["sofa"], {}, [NOTHING]),
        (["", ""], {}, [NOTHING, NOTHING]),
        # Every near product but one is sold out.
        (["oak desk"] * 199 + ["oak desk, large"], {"available": [False] * 199 + [True]}, [199] * 199 + [NOTHING]),
        (["革のソファ", "布のソファ", "机"], {}, [1, 0, NOTHING]),
        (
            ["acme x1 phone", "acme x1 phone case", "acme x2 phone"],
            {"category": ["phones", "cases", "phones"], "price": [5_000_000, 100_000, 6_000_000]},
            [2, NOTHING, 0],
        ),
    ],
)
def test_content_alone(titles, columns, expected):
    catalog = catalogue(titles, **columns)
    links = Links.of(pd.DataFrame(columns=COUNTS, dtype=np.int32), catalog)
    sources = list(candidates.signals(catalog, {}, links, 5).values())
    everything = (np.arange(len(titles)), catalog.available.to_numpy())
    found = lists.rank(sources, links, candidates.content_scores, *everything, 5, lists.CONTENT_CUT_OFFS)
    assert found.products[:, 0].tolist() == expected


def test_words_that_only_one_product_has_do_not_crowd_out_its_search():
    catalog = catalogue(["oak desk"] * 2, description=[" ".join(f"{side}{n}" for n in range(50)) for side in "ab"])
    assert Words(catalog, 5, Memo(2)).nearest[0, 1] > 0


def test_patched_lists_take_in_new_products_and_new_links_as_whole_ones_do(shop, tmp_path):
    def signals(rows, links, memo):
        vectors = {candidates.NETWORK: shop.vectors[rows]}
        return list(candidates.signals(shop.catalog.iloc[rows], vectors, links, memo=memo).values())

    def links_among(rows, graph):
        pairs = sparse.triu(graph[rows][:, rows]).tocoo()
        counts = pd.DataFrame({"a": pairs.row, "b": pairs.col, "compared": 1}).reindex(columns=COUNTS, fill_value=0)
        return Links.of(counts, shop.catalog.iloc[rows])

    def rank(sources, links, only=None):
        everything = (np.arange(len(links.degrees)), np.ones(len(links.degrees), bool))
        return lists.rank(sources, links, shop.model.chances, *everything, 20, ranker.CutOffs(0.03, 0.03), only=only)

    # Overnight twenty products come, one goes, all change their rows, and two strangers are compared.
    new, gone = np.arange(0, 200, SIZE), 301
    before = np.setdiff1d(np.arange(PRODUCTS), new)
    after = np.random.default_rng(0).permutation(np.delete(np.arange(PRODUCTS), gone))
    met = pair_graph(np.array([501]), np.array([702]), np.ones(1), PRODUCTS + 1)
    then, now = links_among(before, shop.links.evidence), links_among(after, shop.links.evidence + met)
    earlier = rank(signals(before, then, Memo(len(before), target=tmp_path)), then)

    moved, row_of = pd.Index(after).get_indexer(before), pd.Index(after).get_indexer
    sources = signals(after, now, Memo(len(after), tmp_path, moved=moved))
    scored = lists.worth_scoring_again(sources, now, np.sort(row_of(new)), met[after][:, after])
    found = lists.patched(earlier, moved, scored, rank(sources, now, scored))
    whole = rank(signals(after, now, None), now)

    def pairs(made):
        rows, places = np.nonzero(made.products != NOTHING)
        return list(zip(after[rows].tolist(), after[made.products[rows, places]].tolist(), strict=True))

    assert len(set(pairs(found))) == len(pairs(found))
    assert {(501, 702), (702, 501)} <= set(pairs(found))
    assert np.count_nonzero(np.diff(scored.indptr) > 20) < len(after) / 10
    for side in (0, 1):
        wanted = {pair for pair in pairs(whole) if pair[side] in new}
        assert len(wanted & set(pairs(found))) > 0.9 * len(wanted) > 100
    assert len(set(pairs(found)) ^ set(pairs(whole))) < 0.1 * len(pairs(whole))
