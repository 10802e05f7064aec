"""The Siamese BiLSTM of Guo et al., section 3, in Keras."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from recsys.alternatives.checkpoints import Checkpoints, unpack
from recsys.alternatives.sampling import NEGATIVES, Sampler
from recsys.config.alternatives import Network
from recsys.errors import Failure
from recsys.progress import Progress

VALIDATION_SHARE = 0.1
MIN_VALIDATION_DRAWS, MAX_VALIDATION_ANCHORS = 256, 2000
_LEAST_GAIN = 1e-4


@dataclass(frozen=True)
class Training:
    encoder: keras.Model
    validation_losses: list[float]
    final_loss: float
    steps: int


def build_encoder(vocabulary_size: int, settings: Network) -> keras.Model:
    """One branch: a product's vector joins the BiLSTM's final states for its title and for its description."""
    embedding = layers.Embedding(vocabulary_size, settings.word_dimensions, mask_zero=True)
    bilstm = layers.Bidirectional(layers.LSTM(settings.lstm_units))
    texts = [keras.Input((None,), dtype="int32", name=name) for name in ("title", "description")]
    return keras.Model(texts, layers.Concatenate()([bilstm(embedding(text)) for text in texts]))


def contrastive_loss(is_alternative: Any, cosine: Any) -> Any:
    """Equations 3 to 5, averaged over each anchor's pairs. The paper's text also names cross-entropy; they differ."""
    return ops.mean(is_alternative * ops.abs(1 - cosine) + (1 - is_alternative) * ops.relu(cosine), axis=-1)


def _siamese(encoder: keras.Model, texts: tuple[np.ndarray, np.ndarray]) -> keras.Model:
    """The cosines between an anchor and each partner. The anchor is encoded once for its four pairs."""
    group = 2 + NEGATIVES
    inputs = [keras.Input((group, text.shape[1]), dtype="int32") for text in texts]
    vectors = encoder([ops.reshape(text, (-1, text.shape[-1])) for text in inputs])
    vectors = ops.reshape(ops.normalize(vectors), (-1, group, vectors.shape[-1]))
    return keras.Model(inputs, ops.sum(vectors[:, :1] * vectors[:, 1:], axis=-1))


def train(
    texts: tuple[np.ndarray, np.ndarray],
    vocabulary_size: int,
    sampler: Sampler,
    settings: Network,
    seed: int,
    checkpoints: Checkpoints | None = None,
) -> Training:
    """RMSprop on fresh samples until the validation loss stops falling. The encoder keeps its best weights."""
    keras.utils.set_random_seed(seed)
    rng = np.random.default_rng(seed)
    held_back = int(np.clip(VALIDATION_SHARE * len(sampler.anchors), 1, MAX_VALIDATION_ANCHORS))
    validation_anchors, training_anchors = np.split(rng.permutation(sampler.anchors), [held_back])
    tables = [tf.constant(text) for text in texts]

    def batches(drawn: Sequence[np.ndarray]) -> tf.data.Dataset:
        dataset = tf.data.Dataset.from_tensor_slices(tuple(drawn)).batch(settings.batch)
        return dataset.map(lambda products, labels: (tuple(tf.gather(table, products) for table in tables), labels))

    # A small shop's validation anchors repeat, with other partners, to steady the loss.
    validation = batches(sampler.draw(np.resize(validation_anchors, max(held_back, MIN_VALIDATION_DRAWS)), rng))
    drawn = sampler.draw(rng.choice(training_anchors, settings.max_steps * settings.batch), rng)
    encoder = build_encoder(vocabulary_size, settings)
    siamese, optimiser = _siamese(encoder, texts), keras.optimizers.RMSprop(settings.learning_rate)
    siamese.compile(optimiser, contrastive_loss)
    optimiser.build(siamese.trainable_variables)
    checkpoints, variables = checkpoints or Checkpoints(), [*encoder.variables, *optimiser.variables]
    state, steps = checkpoints.restore(variables), min(settings.steps_per_check, settings.max_steps)
    losses, best_weights = [loss for own in unpack(state, "losses") for loss in own.tolist()], unpack(state, "best")
    with Progress("training steps", settings.max_steps) as progress:
        while len(losses) < settings.max_steps // steps and len(losses) - _best(losses) <= settings.patience:
            done = len(losses) * steps
            part = slice(done * settings.batch, (done + steps) * settings.batch)
            siamese.fit(batches([own[part] for own in drawn]), shuffle=False, verbose=0)
            losses.append(siamese.evaluate(validation, verbose=0))
            if not np.isfinite(losses[-1]):
                raise Failure("the network's loss is not a number. Lower alternatives.network.learning_rate.")
            best_weights = encoder.get_weights() if _best(losses) == len(losses) - 1 else best_weights
            checkpoints.offer(done + steps, variables, losses=[losses], best=best_weights)
            progress.reach(done + steps, settings.max_steps)
    encoder.set_weights(best_weights)
    return Training(encoder, losses, losses[_best(losses)], len(losses) * steps)


def _best(losses: Sequence[float]) -> int:
    """The last check that brought a real gain."""
    best = 0
    for check, loss in enumerate(losses):
        best = check if loss < losses[best] - _LEAST_GAIN else best
    return best
