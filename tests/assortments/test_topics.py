import gzip

import numpy as np
import pytest
from scipy import sparse

from recsys.assortments import matrix_topics, text_words
from recsys.assortments.mallet import Mallet, read_state
from recsys.assortments.mallet_jars import mallet_jars
from recsys.assortments.topics import FOLD_IN_ROUNDS, TEXT, VARIANTS, VISUAL, TopicModel
from recsys.config.settings import Topics
from recsys.errors import Failure

SETTINGS = Topics(count=4, alpha=0.4, sweeps=200)


def planted(rng, products):
    """Each of four styles has its own ten visual words and five text words."""
    style = np.arange(products) % 4

    def counts(own_words, length):
        shares = np.kron(np.eye(4), np.ones(own_words)) / own_words
        return sparse.csr_array(rng.multinomial(length, shares[style]))

    return style, {VISUAL: counts(10, 20), TEXT: counts(5, 6)}


def without(counts, rows):
    return sparse.csr_array(counts.toarray() * ~np.isin(np.arange(counts.shape[0]), rows)[:, None])


@pytest.fixture(scope="module", params=["mallet", "matrix"])
def models(request, tmp_path_factory):
    _, counts = planted(np.random.default_rng(0), 200)
    # A missing side must not shift the rows after it.
    counts = {VISUAL: without(counts[VISUAL], [0, 7]), TEXT: without(counts[TEXT], [2, 199])}
    if request.param == "matrix":
        sides = {name: {side: counts[side] for side in used} for name, used in VARIANTS.items()}
        return {name: matrix_topics.train(own, SETTINGS, 0, "cpu") for name, own in sides.items()}
    return Mallet(mallet_jars(), "512m", tmp_path_factory.mktemp("a folder; odd")).train(counts, VARIANTS, SETTINGS, 0)


@pytest.mark.parametrize("variant", VARIANTS)
def test_either_engine_finds_the_planted_styles(models, variant):
    style, counts = planted(np.random.default_rng(1), 40)
    mixtures = models[variant].fold_in(counts)
    topic = mixtures.argmax(axis=1)
    assert len(set(topic)) == len(set(zip(style, topic, strict=True))) == 4
    assert mixtures.max(axis=1).min() > 0.9


def test_either_side_alone_gives_the_same_topic(models):
    _, counts = planted(np.random.default_rng(1), 40)
    by_photo, by_text = (
        models["multimodal"].fold_in(counts | {side: without(counts[side], range(40))}) for side in (TEXT, VISUAL)
    )
    assert (by_photo.argmax(axis=1) == by_text.argmax(axis=1)).all()
    assert by_text.max(axis=1).min() > 0.9


def test_products_outside_mallets_sample_teach_the_topics_their_words(tmp_path):
    rng, style = np.random.default_rng(0), np.arange(600) % 3
    common, rare = 5 * style[:, None] + rng.integers(5, size=(600, 8)), 15 + np.arange(600)[:, None] % 300
    words = np.hstack([common, rare])
    counts = {TEXT: sparse.csr_array((np.ones(words.size, int), (np.repeat(np.arange(600), 9), words.ravel())))}
    settings = Topics(count=3, sweeps=100, alpha=0.3, mallet_sample=30)
    shares = (
        Mallet(mallet_jars(None), "256m", tmp_path).train(counts, {"m": [TEXT]}, settings, 1)["m"].word_shares[TEXT]
    )
    topic_of_style = shares[:, [0, 5, 10]].argmax(axis=0)
    assert len(set(topic_of_style)) == 3
    assert (shares[:, 15:].argmax(axis=0) == topic_of_style[style[:300]]).all()


def test_the_fold_in_equals_em_word_by_word(tmp_path):
    rng = np.random.default_rng(0)
    shares = {VISUAL: rng.dirichlet(np.ones(9), 3), TEXT: rng.dirichlet(np.ones(5), 3)}
    counts = {
        side: rng.poisson(0.6, (6, words.shape[1])) * (np.arange(6) > 0)[:, None] for side, words in shares.items()
    }
    TopicModel(shares, 0.3).save(tmp_path / "model")
    found = TopicModel.load(tmp_path / "model").fold_in({side: sparse.csr_array(c) for side, c in counts.items()})
    for product in range(6):
        mixture = np.full(3, 1 / 3)
        for _ in range(FOLD_IN_ROUNDS):
            assigned = np.full(3, 0.1 * max(1, sum(side[product].sum() for side in counts.values())))
            for side in shares:
                for word, count in enumerate(counts[side][product]):
                    assigned += count * mixture * shares[side][:, word] / (mixture @ shares[side][:, word])
            mixture = assigned / assigned.sum()
        assert found[product] == pytest.approx(mixture, abs=1e-4)


def test_a_short_product_is_no_flatter_than_a_long_one(models):
    _, counts = planted(np.random.default_rng(1), 8)
    longer = {side: 20 * matrix for side, matrix in counts.items()}
    assert models["multimodal"].fold_in(counts) == pytest.approx(models["multimodal"].fold_in(longer), abs=1e-4)


def test_mallets_failures_are_noticed(tmp_path):
    _, counts = planted(np.random.default_rng(0), 8)
    with pytest.raises(Failure, match="Mallet exited with 1"):
        Mallet([], "512m", tmp_path).train(counts, VARIANTS, SETTINGS, 0)
    with pytest.raises(Failure, match="no usable model"):
        read_state(tmp_path / "absent.gz", counts, SETTINGS)
    (tmp_path / "short.gz").write_bytes(gzip.compress(b"#doc lang pos typeindex type topic\n0 0 0 0 1 2\n"))
    with pytest.raises(Failure, match="returned 1 of 160 visual words"):
        read_state(tmp_path / "short.gz", counts, SETTINGS)


def test_text_words_lose_stop_words_and_numbers_but_no_script():
    documents = [["the", "tv", "stand", "with", "55", "4k", "tv"], ["καναπές", "椅子"]]
    vocabulary = text_words.learn_vocabulary(documents)
    assert vocabulary == ["4k", "stand", "tv", "καναπές", "椅子"]
    assert text_words.count_words(documents, vocabulary).toarray().tolist() == [[1, 1, 2, 0, 0], [0, 0, 0, 1, 1]]
