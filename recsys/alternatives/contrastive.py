"""The learned recipe's Siamese BiLSTM: trained on direct links, against every other product of its batch."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from keras import layers, ops
from scipy import sparse

from recsys.alternatives.batches import Batches
from recsys.alternatives.checkpoints import Checkpoints, unpack
from recsys.alternatives.embedding import embed
from recsys.alternatives.links import Links
from recsys.alternatives.packed import PooledBiLSTM
from recsys.alternatives.texts import FIRST_WORD, UNKNOWN, ProductTexts, Vocabulary
from recsys.config.alternatives import Alternatives
from recsys.errors import Failure
from recsys.progress import track

TEMPERATURE = 0.08
# Words are hidden at random, so that no product can be recognised by one rare word, which a new product would lack.
WORD_DROPOUT, DROPOUT = 0.2, 0.1
MIN_STEPS = 100
# The last share of the steps, which sees every link.
FINISH = 0.2
_NEVER = 1e4

# The texts of some products, and which of those are linked.
Example = tuple[tuple[np.ndarray, ...], np.ndarray]


class Training(NamedTuple):
    """`thinned_vectors` are from before the last steps, so they know nothing of the links hidden from the ranker."""

    encoder: keras.Model
    vocabulary: Vocabulary
    vectors: np.ndarray
    thinned_vectors: np.ndarray
    losses: list[float]


def build_encoder(vocabulary_size: int, dimensions: int, lstm_units: int, seed: int) -> keras.Model:
    """Each text is a weighted sum of its words' vectors and BiLSTM states, where each word earns its own weight."""
    keras.utils.set_random_seed(seed)
    texts = [keras.Input((None,), dtype="int32", name=name) for name in ("title", "description")]
    pooled = PooledBiLSTM(vocabulary_size, dimensions, lstm_units)(texts)
    return keras.Model(texts, layers.Dense(dimensions)(layers.Dropout(DROPOUT)(pooled)))


def in_batch_loss(are_linked: Any, vectors: Any) -> Any:
    """For each product, the softmax loss of each of its partners against all that are not. -1 leaves a pair out."""
    vectors = ops.normalize(vectors)
    logits = ops.matmul(vectors, ops.transpose(vectors)) / TEMPERATURE
    is_partner = ops.relu(are_linked)
    strangers = ops.logsumexp(logits - _NEVER * ops.abs(are_linked), axis=1, keepdims=True)
    return ops.sum(is_partner * ops.softplus(strangers - logits), axis=1) / ops.maximum(ops.sum(is_partner, axis=1), 1)


def examples(batches: Batches, encoded: Sequence[np.ndarray], rng: np.random.Generator) -> Iterator[Example]:
    while True:
        products, are_linked = batches.draw(rng)
        rows = tuple(text[products] for text in encoded)
        for row in rows:
            row[(row >= FIRST_WORD) & (rng.random(row.shape) < WORD_DROPOUT)] = UNKNOWN
        yield rows, are_linked


def schedule(learning_rate: float, steps: int) -> keras.optimizers.schedules.LearningRateSchedule:
    return keras.optimizers.schedules.CosineDecay(learning_rate, steps, alpha=0.05)


class FusedAdam(keras.optimizers.Adam):  # type: ignore[misc]
    """In TensorFlow's one pass over a table of word vectors, where Keras makes a dozen."""

    def update_step(self, gradient: Any, variable: keras.Variable, learning_rate: Any) -> None:
        index, step = self._get_variable_index(variable), ops.cast(self.iterations + 1, "float32")
        tables = (variable, self._momentums[index].value, self._velocities[index].value)
        numbers = (self.beta_1**step, self.beta_2**step, learning_rate, self.beta_1, self.beta_2, self.epsilon)
        names = ("var", "m", "v", "beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon")
        arguments = dict(zip(names, (*(table.handle for table in tables), *numbers), strict=True))
        tf.raw_ops.ResourceApplyAdam(**arguments, grad=tf.convert_to_tensor(gradient))


class Trainer:
    """A loop of its own, since training goes on with other batches after a pause."""

    def __init__(
        self, encoder: keras.Model, learning_rate: float, steps: int, checkpoints: Checkpoints | None = None
    ) -> None:
        self._encoder, self._optimiser = encoder, FusedAdam(schedule(learning_rate, steps))
        self._optimiser.build(encoder.trainable_variables)
        texts = [tf.TensorSpec((None, None), tf.int32)] * len(encoder.inputs)
        self._step = tf.function(self._learn, input_signature=[texts, tf.TensorSpec((None, None))], autograph=False)
        self._checkpoints, self._variables = (
            checkpoints or Checkpoints(),
            [*encoder.variables, *self._optimiser.variables],
        )
        state = self._checkpoints.restore(self._variables)
        self.losses: list[float] = [loss for own in unpack(state, "losses") for loss in own.tolist()]
        # The encoder's weights at the pause.
        self.paused = unpack(state, "paused")
        self._steps_met = 0

    def _learn(self, texts: list[Any], are_linked: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = ops.mean(in_batch_loss(are_linked, self._encoder(texts, training=True)))
        self._optimiser.apply(tape.gradient(loss, self._encoder.trainable_variables))
        return loss

    def run(self, what: str, drawn: Iterator[Example], steps: int) -> None:
        with ThreadPoolExecutor(1) as ahead:
            coming = ahead.submit(next, drawn)
            for _ in track(what, range(steps)):
                (texts, are_linked), coming = coming.result(), ahead.submit(next, drawn)
                self._steps_met += 1
                if self._steps_met <= len(self.losses):  # drawn all the same, so that the later batches do not change
                    continue
                self.losses.append(float(self._step(list(texts), are_linked)))
                if not np.isfinite(self.losses[-1]):
                    raise Failure("the network's loss is not a number. Lower alternatives.learned.learning_rate.")
                self._checkpoints.offer(len(self.losses), self._variables, losses=[self.losses], paused=self.paused)


def train(
    catalog: pd.DataFrame,
    links: Links,
    look_alikes: sparse.csr_array,
    all_settings: Alternatives,
    seed: int,
    checkpoints: Checkpoints | None = None,
) -> Training:
    """Most steps see only `links.thinned(seed)`, and the last ones see every link. `look_alikes` have like words."""
    settings, texts = all_settings.learned, ProductTexts.of(catalog, with_facts=True)
    # Of every product: a word that training never meets keeps its random vector, which still matches itself.
    vocabulary = Vocabulary.learn(texts, range(len(catalog)), all_settings.network)
    encoded = vocabulary.encode(texts)
    del texts
    encoder = build_encoder(len(vocabulary), settings.dimensions, all_settings.network.lstm_units, seed)
    rng = np.random.default_rng(seed)
    steps = min(settings.max_steps, max(MIN_STEPS, round(settings.passes * np.sum(links.degrees > 0) / settings.batch)))
    trainer = Trainer(encoder, settings.learning_rate, steps, checkpoints)

    def run(what: str, graph: sparse.csr_array, count: int) -> None:
        trainer.run(what, examples(Batches(graph, look_alikes, settings.batch), encoded, rng), count)

    run("training steps", links.thinned(seed)[0].evidence, steps - int(FINISH * steps))
    trainer.paused = trainer.paused or encoder.get_weights()
    run("finishing steps", links.evidence, int(FINISH * steps))
    finished = encoder.get_weights()
    encoder.set_weights(trainer.paused)
    thinned_vectors = embed(encoder, encoded)
    encoder.set_weights(finished)
    return Training(encoder, vocabulary, embed(encoder, encoded), thinned_vectors, trainer.losses)
