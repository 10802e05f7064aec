"""The Siamese BiLSTM of Guo et al., section 3, in Keras."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from recsys.alternatives.packed import PooledBiLSTM
from recsys.alternatives.sampling import NEGATIVES, Sampler
from recsys.alternatives.texts import has_known_word
from recsys.config.alternatives import Network
from recsys.device import use_gpu
from recsys.errors import Failure
from recsys.progress import Progress

VALIDATION_SHARE = 0.1
MIN_VALIDATION_DRAWS, MAX_VALIDATION_ANCHORS = 256, 2000
EMBEDDING_BATCH = 512


@dataclass(frozen=True)
class Training:
    encoder: keras.Model
    validation_losses: list[float]
    final_loss: float
    steps: int


def choose_device(wanted: str) -> str:
    """Call before any model is made. Returns the name of the device, for the log."""
    if use_gpu(wanted, "TensorFlow", bool(tf.config.list_physical_devices("GPU"))):
        return "GPU"
    tf.config.set_visible_devices([], "GPU")
    # The two directions run side by side, and a step's matrices are too small to share out further.
    with suppress(RuntimeError):  # TensorFlow has started already
        tf.config.threading.set_intra_op_parallelism_threads(max(1, (os.cpu_count() or 1) // 2))
    return "CPU"


def build_encoder(vocabulary_size: int, settings: Network) -> keras.Model:
    """One branch: a product's vector joins the BiLSTM's final states for its title and for its description."""
    embedding = layers.Embedding(vocabulary_size, settings.word_dimensions, mask_zero=True)
    bilstm = layers.Bidirectional(layers.LSTM(settings.lstm_units))
    texts = [keras.Input((None,), dtype="int32", name=name) for name in ("title", "description")]
    return keras.Model(texts, layers.Concatenate()([bilstm(embedding(text)) for text in texts]))


def load_encoder(path: Path) -> keras.Model:
    return keras.saving.load_model(path, {PooledBiLSTM.__name__: PooledBiLSTM}, compile=False)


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
    texts: tuple[np.ndarray, np.ndarray], vocabulary_size: int, sampler: Sampler, settings: Network, seed: int
) -> Training:
    """RMSprop on fresh samples until the validation loss stops falling. The encoder keeps its best weights."""
    keras.utils.set_random_seed(seed)
    rng = np.random.default_rng(seed)
    held_back = int(np.clip(VALIDATION_SHARE * len(sampler.anchors), 1, MAX_VALIDATION_ANCHORS))
    validation_anchors, training_anchors = np.split(rng.permutation(sampler.anchors), [held_back])
    tables = [tf.constant(text) for text in texts]

    def batches(anchors: np.ndarray) -> tf.data.Dataset:
        drawn = tf.data.Dataset.from_tensor_slices(sampler.draw(anchors, rng)).batch(settings.batch)
        return drawn.map(lambda products, labels: (tuple(tf.gather(table, products) for table in tables), labels))

    # A small shop's validation anchors repeat, with other partners, to steady the loss.
    validation = batches(np.resize(validation_anchors, max(held_back, MIN_VALIDATION_DRAWS)))
    encoder = build_encoder(vocabulary_size, settings)
    siamese = _siamese(encoder, texts)
    siamese.compile(keras.optimizers.RMSprop(settings.learning_rate), contrastive_loss)
    steps_per_check = min(settings.steps_per_check, settings.max_steps)
    with Progress("training steps", settings.max_steps) as progress:
        history = siamese.fit(
            batches(rng.choice(training_anchors, settings.max_steps * settings.batch)),
            steps_per_epoch=steps_per_check,
            epochs=settings.max_steps // steps_per_check,
            validation_data=validation,
            shuffle=False,
            verbose=0,
            callbacks=[
                keras.callbacks.EarlyStopping(patience=settings.patience, min_delta=1e-4, restore_best_weights=True),
                keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: progress.advance()),
            ],
        )
    losses = history.history["val_loss"]
    final_loss = siamese.evaluate(validation, verbose=0)
    if not np.isfinite(final_loss):
        raise Failure("the network's loss is not a number. Lower alternatives.network.learning_rate.")
    return Training(encoder, losses, final_loss, len(losses) * steps_per_check)


def embed(encoder: keras.Model, texts: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """A unit vector for each product, or zero if it has no known word: all such products look the same."""
    vectors = np.empty((len(texts[0]), encoder.output_shape[-1]), np.float32)
    inputs = [tf.TensorSpec((None, text.shape[1]), tf.int32) for text in texts]
    encode = tf.function(lambda *own: ops.normalize(encoder(list(own))), autograph=False).get_concrete_function(*inputs)

    def fill(start: int) -> int:
        own = tuple(text[start : start + EMBEDDING_BATCH] for text in texts)
        vectors[start : start + EMBEDDING_BATCH] = encode(*own).numpy() * has_known_word(own)[:, None]
        return len(own[0])

    with Progress("embedding products", len(vectors)) as progress, ThreadPoolExecutor(2) as threads:
        for done in threads.map(fill, range(0, len(vectors), EMBEDDING_BATCH)):
            progress.advance(done)
    return vectors
