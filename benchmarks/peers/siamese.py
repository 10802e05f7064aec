"""Training the learned network and embedding a catalogue, beside the same in Keras's own layers, `fit` and `predict`.

Both start from the same weights, and see the same batches.
Recall is that of products which training never met, among the ten nearest.
"""

from collections.abc import Iterator

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from keras import layers, ops
from scipy import sparse

from benchmarks.peers.timing import apart, compared, timed
from recsys.alternatives import contrastive
from recsys.alternatives.batches import Batches
from recsys.alternatives.contrastive import DROPOUT
from recsys.alternatives.embedding import choose_device, embed
from recsys.alternatives.neighbors import nearest
from recsys.alternatives.texts import PADDING, ProductTexts, Vocabulary
from recsys.config.alternatives import Alternatives

PRODUCTS, STEPS, GROUP_SIZE, WORDS = 50_000, 500, 10, 50_000
SETTINGS = Alternatives()


def plain_encoder(vocabulary_size: int, dimensions: int, lstm_units: int, seed: int) -> keras.Model:
    keras.utils.set_random_seed(seed)
    embedding = layers.Embedding(vocabulary_size, dimensions, keras.initializers.RandomNormal(stddev=0.1))
    bilstm = layers.Bidirectional(layers.LSTM(lstm_units, return_sequences=True))
    texts = [keras.Input((None,), dtype="int32", name=name) for name in ("title", "description")]
    pooled = []
    for text in texts:
        is_word, words = ops.not_equal(text, PADDING), embedding(text)
        states = ops.concatenate([words, bilstm(words, mask=is_word)], axis=-1)
        weights = layers.Dense(1, activation="softplus")(states) * ops.expand_dims(ops.cast(is_word, "float32"), -1)
        pooled.append(ops.sum(states * weights, axis=1) / ops.sqrt(ops.sum(weights * weights, axis=1) + 1e-6))
    return keras.Model(texts, layers.Dense(dimensions)(layers.Dropout(DROPOUT)(ops.concatenate(pooled, axis=-1))))


def twin_of(packed: keras.Model) -> keras.Model:
    """The plain encoder with the same weights."""
    text, last = packed.layers[2], packed.layers[-1]
    plain = plain_encoder(text.vocabulary_size, text.dimensions, text.units, seed=1)
    [embedding], [bilstm], dense = (
        [layer for layer in plain.layers if isinstance(layer, kind)]
        for kind in (layers.Embedding, layers.Bidirectional, layers.Dense)
    )
    embedding.set_weights([text.embeddings.numpy()])
    bilstm.set_weights([weights for cell in text.directions for weights in cell.get_weights()])
    for column, layer in enumerate(dense[:2]):
        layer.set_weights([text.attention.numpy()[:, [column]], text.attention_bias.numpy()[[column]]])
    dense[2].set_weights(last.get_weights())
    return plain


def generate_texts(count: int, rng: np.random.Generator, with_categories: bool) -> ProductTexts:
    """Titles of about 8 words and descriptions of about 70, with long tails. Some of the words are those of a product's
    group, some are those of its group's department, and the rest follow Zipf's law. A category opens each
    description, as in the pipeline.
    """
    group, spelled = np.arange(count) // GROUP_SIZE, pd.Series(range(WORDS)).map("w{}".format).to_numpy()
    own, shared = rng.integers(WORDS, size=(group[-1] + 1, 8)), rng.integers(WORDS, size=(group[-1] // 50 + 1, 30))

    def texts(median: float, spread: float, telling: float) -> list[list[str]]:
        lengths = np.clip(rng.lognormal(np.log(median), spread, count), 1, 2 * SETTINGS.network.description_words)
        of = np.repeat(group, lengths.astype(int))
        source, pick = rng.random(len(of)), rng.integers(120, size=len(of))
        sources = [own[of, pick % 8], shared[of // 50, pick % 30]]
        drawn = np.select([source < telling, source < 2 * telling], sources, rng.zipf(1.15, len(of)) % WORDS)
        return [part.tolist() for part in np.split(spelled[drawn], np.cumsum(lengths.astype(int))[:-1])]

    titles, descriptions = texts(8, 0.4, 0.3), texts(55, 0.7, 0.06)
    for department, description in zip((group // 50).tolist(), descriptions, strict=True) if with_categories else ():
        description[:0] = [f"aisle{department // 40}", f"department{department}"]
    return ProductTexts(titles, descriptions)


class Task:
    """The first product of each group has no link."""

    def __init__(self, products: int, steps: int, with_categories: bool = False) -> None:
        texts, self.steps = generate_texts(products, np.random.default_rng(0), with_categories), steps
        self.vocabulary = Vocabulary.learn(texts, range(products), SETTINGS.network)
        self.encoded = self.vocabulary.encode(texts)
        self.shape = (len(self.vocabulary), SETTINGS.learned.dimensions, SETTINGS.network.lstm_units)
        warm = np.flatnonzero(np.arange(products) % GROUP_SIZE)
        members = sparse.csr_array((np.ones(len(warm)), (warm, warm // GROUP_SIZE)), (products, products))
        self.links = sparse.csr_array(members @ members.T - sparse.diags_array(members.sum(axis=1)))

    def examples(self) -> Iterator[tuple]:
        batches = Batches(self.links, sparse.csr_array(self.links.shape), SETTINGS.learned.batch)
        return contrastive.examples(batches, self.encoded, np.random.default_rng(1))

    def own(self) -> np.ndarray:
        encoder = contrastive.build_encoder(*self.shape, seed=1)
        contrastive.Trainer(encoder, SETTINGS.learned.learning_rate, self.steps).run(
            "steps", self.examples(), self.steps
        )
        return embed(encoder, self.encoded)

    def peer(self) -> np.ndarray:
        encoder = twin_of(contrastive.build_encoder(*self.shape, seed=1))
        schedule = contrastive.schedule(SETTINGS.learned.learning_rate, self.steps)
        encoder.compile(keras.optimizers.Adam(schedule), contrastive.in_batch_loss)
        shapes = tf.nest.map_structure(
            tf.TensorSpec.from_tensor, tf.nest.map_structure(tf.constant, next(self.examples()))
        )
        batches = tf.data.Dataset.from_generator(self.examples, output_signature=shapes).prefetch(2)
        encoder.fit(batches, steps_per_epoch=self.steps, shuffle=False, verbose=0)
        vectors = encoder.predict(list(self.encoded), batch_size=512, verbose=0)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def recall(vectors: np.ndarray) -> float:
    cold = np.arange(0, len(vectors), GROUP_SIZE)
    found = nearest(vectors, cold, np.ones(len(vectors), bool), 10, -1).products
    return float(np.sum(found // GROUP_SIZE == cold[:, None] // GROUP_SIZE) / len(cold) / (GROUP_SIZE - 1))


def race(side: str, scale: float) -> tuple[float, float]:
    """Its seconds and recall. The peer keeps TensorFlow's own choice of threads, which suits it best."""
    if side == "own":
        choose_device("cpu")
    vectors, seconds = timed(getattr(Task(int(PRODUCTS * scale), int(STEPS * scale)), side))
    return seconds, recall(vectors)


def run(scale: float) -> dict:
    (peer_seconds, peer), (seconds, own) = (apart(race, side, scale) for side in ("peer", "own"))
    sizes = {"products": int(PRODUCTS * scale), "steps": int(STEPS * scale)}
    return compared(peer_seconds, seconds, own >= peer - 0.01, **sizes, recall=own, peer_recall=peer)
