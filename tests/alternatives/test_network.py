import numpy as np
import pytest

from recsys.alternatives import embedding, network
from recsys.alternatives.sampling import Sampler, pair_graph
from recsys.alternatives.texts import PADDING, START, UNKNOWN, ProductTexts, Vocabulary, has_known_word
from recsys.config.alternatives import Network

pytestmark = pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
SMALL = Network(word_dimensions=16, lstm_units=8, batch=32, steps_per_check=25, max_steps=300, learning_rate=0.01)


def test_the_loss_is_equations_3_to_5():
    labels, cosines = np.array([[1.0], [1.0], [0.0], [0.0]]), np.array([[0.75], [-0.5], [0.3], [-0.9]])
    assert np.asarray(network.contrastive_loss(labels, cosines)) == pytest.approx([0.25, 1.5, 0.3, 0])


def test_a_vector_joins_title_and_description_and_ignores_padding():
    encoder = network.build_encoder(10, SMALL)
    text, padded, other = np.array([[1, 5, 6]]), np.array([[1, 5, 6, 0, 0]]), np.array([[1, 6, 5]])
    same, changed = encoder.predict_on_batch([text, padded])[0], encoder.predict_on_batch([text, other])[0]
    assert same[:16] == pytest.approx(same[16:])
    assert changed[:16] == pytest.approx(same[:16])
    assert changed[16:] != pytest.approx(same[16:])


def test_words_that_training_never_sees_twice_are_unknown():
    texts = ProductTexts([["oak", "desk"], ["oak", "bed"], ["pine", "oak", "desk"]], [[], [], []])
    titles, descriptions = Vocabulary.learn(texts, [0, 1], SMALL).encode(texts)
    assert titles.tolist() == [[START, 3, UNKNOWN], [START, 3, UNKNOWN], [START, UNKNOWN, 3]]
    assert descriptions.tolist() == [[START, PADDING]] * 3
    new = ProductTexts([["oak"], ["pine", "desk"], []], [[], [], ["oak"]])
    assert has_known_word(Vocabulary.learn(texts, [0, 1], SMALL).encode(new)).tolist() == [True, False, True]


def planted(rng):
    """Six groups, each known by either of two words among noise. The last 30 products are in no pair."""
    group = np.arange(150) % 6
    titles = [
        list(rng.permutation([f"kind{g}{rng.integers(2)}", *(f"noise{n}" for n in rng.integers(8, size=2))]))
        for g in group
    ]
    texts = ProductTexts(titles, [[] for _ in titles])
    sampler = Sampler(pair_graph(np.arange(114), np.arange(6, 120), np.ones(114), 150), texts.has_text)
    vocabulary = Vocabulary.learn(texts, sampler.products, SMALL)
    return group, vocabulary.encode(texts), len(vocabulary), sampler


def test_cold_products_land_in_their_planted_groups(tmp_path):
    group, texts, words, sampler = planted(np.random.default_rng(0))
    network.train(texts, words, sampler, SMALL, seed=1).encoder.save(tmp_path / "encoder.keras")
    vectors = embedding.embed(embedding.load_encoder(tmp_path / "encoder.keras"), texts)
    passes, is_same = vectors[120:] @ vectors[:120].T >= 0.8, group[120:, None] == group[:120]
    assert passes[is_same].mean() > 0.95
    assert passes[~is_same].mean() < 0.02


def test_training_stops_early_and_keeps_the_best_weights():
    _, texts, words, sampler = planted(np.random.default_rng(0))
    restless = SMALL.model_copy(update={"learning_rate": 0.5, "steps_per_check": 3, "patience": 2})
    training = network.train(texts, words, sampler, restless, seed=1)
    assert training.steps < restless.max_steps
    assert training.validation_losses[-1] > min(training.validation_losses) + 0.001
    assert training.final_loss == pytest.approx(min(training.validation_losses), abs=2e-4)
