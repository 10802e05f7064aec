"""Vectors from words alone, for a shop with too few compared pairs to train the network."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from recsys.alternatives.texts import ProductTexts

DIMENSIONS = 128


def word_vectors(texts: ProductTexts, seed: int) -> np.ndarray:
    """TF-IDF, cut to its main directions. A product without text gets a zero vector."""
    documents = texts.documents
    if not any(documents):
        return np.zeros((len(documents), 1), np.float32)
    weights = TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32).fit_transform(documents)
    _, _, directions = randomized_svd(weights, min(DIMENSIONS, *weights.shape), random_state=seed)
    return normalize(weights @ directions.T).astype(np.float32)
