"""Running either recipe's Keras encoder."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from recsys.alternatives.packed import PooledBiLSTM
from recsys.alternatives.texts import has_known_word
from recsys.device import use_gpu
from recsys.progress import Progress

EMBEDDING_BATCH = 512


def choose_device(wanted: str) -> str:
    """Call before any model is made. Returns the name of the device, for the log."""
    if use_gpu(wanted, "TensorFlow", bool(tf.config.list_physical_devices("GPU"))):
        return "GPU"
    tf.config.set_visible_devices([], "GPU")
    # The two directions run side by side, and a step's matrices are too small to share out further.
    with suppress(RuntimeError):  # TensorFlow has started already
        tf.config.threading.set_intra_op_parallelism_threads(max(1, (os.cpu_count() or 1) // 2))
    return "CPU"


def load_encoder(path: Path) -> keras.Model:
    return keras.saving.load_model(path, {PooledBiLSTM.__name__: PooledBiLSTM}, compile=False)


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
