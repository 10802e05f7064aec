"""The learned network's text layer, which does no work on padding and reads each distinct word once a batch."""

from typing import Any

import keras
import tensorflow as tf

from recsys.alternatives.texts import PADDING


class PooledBiLSTM(keras.layers.Layer):  # type: ignore[misc]
    """For each of several texts, the weighted sum of its words' vectors and BiLSTM states, side by side.

    It computes what Keras's Embedding, Bidirectional(LSTM) and a Dense layer for each text's weights would. The words
    of a batch are packed by position, longest text first, so each step of the LSTM takes only the texts that reach it.
    """

    def __init__(self, vocabulary_size: int, dimensions: int, units: int, **options: Any) -> None:
        super().__init__(**options)
        self.vocabulary_size, self.dimensions, self.units = vocabulary_size, dimensions, units

    def build(self, shapes: list[Any]) -> None:
        words = keras.initializers.RandomNormal(stddev=0.1)
        self.embeddings = self.add_weight((self.vocabulary_size, self.dimensions), words)
        self.directions = [keras.layers.LSTMCell(self.units) for _ in range(2)]
        for cell in self.directions:
            cell.build((None, self.dimensions))
        self.attention = self.add_weight((self.dimensions + 2 * self.units, len(shapes)), "glorot_uniform")
        self.attention_bias = self.add_weight((len(shapes),), "zeros")

    def compute_output_shape(self, shapes: list[Any]) -> tuple[None, int]:
        return None, len(shapes) * (self.dimensions + 2 * self.units)

    def call(self, texts: list[Any]) -> Any:
        products, width = tf.shape(texts[0])[0], tf.reduce_max([tf.shape(text)[1] for text in texts])
        rows = tf.concat([tf.pad(text, [[0, 0], [0, width - tf.shape(text)[1]]]) for text in texts], 0)
        lengths = tf.math.count_nonzero(rows - PADDING, 1, dtype=tf.int32)
        order = tf.argsort(lengths, direction="DESCENDING", stable=True)
        is_word = tf.transpose(tf.sequence_mask(tf.gather(lengths, order)))
        sizes = tf.math.count_nonzero(is_word, 1, dtype=tf.int32)
        position, rank = tf.unstack(tf.cast(tf.where(is_word), tf.int32), axis=1)
        row = tf.gather(order, rank)
        mirrored = tf.gather(tf.cumsum(sizes, exclusive=True), tf.gather(lengths, row) - 1 - position) + rank

        distinct, word = tf.unique(tf.gather_nd(rows, tf.stack([row, position], 1)))
        vectors = tf.gather(self.embeddings, distinct)
        forward, backward = (
            _run(cell, tf.gather(vectors @ cell.kernel + cell.bias, words), sizes)
            for cell, words in zip(self.directions, (word, tf.gather(word, mirrored)), strict=True)
        )

        # The backward states stay in their own order, and only their weights are mirrored.
        of_words, of_forward, of_backward = tf.split(self.attention, [self.dimensions, self.units, self.units])
        logits = tf.gather(vectors @ of_words + self.attention_bias, word) + forward @ of_forward
        logits += tf.gather(backward @ of_backward, mirrored)
        weights = tf.nn.softplus(tf.reduce_sum(logits * tf.one_hot(row // products, len(texts)), 1))
        count = tf.shape(rows)[0]
        bags = tf.SparseTensor(tf.cast(tf.stack([row, word], 1), tf.int64), weights, [count, tf.size(distinct)])
        sums = [
            tf.sparse.sparse_dense_matmul(bags, vectors),
            *(
                tf.math.unsorted_segment_sum(states * own[:, None], row, count)
                for states, own in ((forward, weights), (backward, tf.gather(weights, mirrored)))
            ),
        ]
        pooled = (
            tf.concat(sums, 1) * tf.math.rsqrt(tf.math.unsorted_segment_sum(weights**2, row, count) + 1e-6)[:, None]
        )
        return tf.ensure_shape(tf.concat(tf.split(pooled, len(texts)), 1), self.compute_output_shape(texts))


def _run(cell: keras.layers.LSTMCell, inputs: Any, sizes: Any) -> Any:
    """The state after each packed word. `inputs` have met the cell's kernel and bias already."""
    steps, recurrent = tf.size(sizes), tf.convert_to_tensor(cell.recurrent_kernel)
    by_step = tf.TensorArray(tf.float32, steps, element_shape=(None, 4 * cell.units), infer_shape=False)
    by_step = by_step.split(inputs, sizes)

    def step(number: Any, state: Any, memory: Any, states: Any) -> tuple[Any, ...]:
        # Not a slice, whose gradient costs more than the rest of the step.
        state, memory = (tf.split(own, tf.stack([sizes[number], -1]), num=2)[0] for own in (state, memory))
        entering, keeping, new, showing = tf.split(by_step.read(number) + state @ recurrent, 4, 1)
        memory = tf.sigmoid(keeping) * memory + tf.sigmoid(entering) * tf.tanh(new)
        state = tf.sigmoid(showing) * tf.tanh(memory)
        return number + 1, state, memory, states.write(number, state)

    zeros = tf.zeros((sizes[0], cell.units))
    states = tf.TensorArray(tf.float32, steps, element_shape=(None, cell.units), infer_shape=False)
    shapes = (tf.TensorShape(()), *[tf.TensorShape((None, cell.units))] * 2, tf.TensorShape(None))
    return tf.while_loop(lambda number, *_: number < steps, step, (0, zeros, zeros, states), shapes)[-1].concat()
