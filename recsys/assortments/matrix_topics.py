"""Trains the PolyLDA that Mallet does, by the fold-in's EM with the topics set free, on a CPU or a GPU."""

from collections.abc import Mapping

import numpy as np
import torch
from scipy import sparse
from sklearn.cluster import kmeans_plusplus
from sklearn.preprocessing import normalize

from recsys.assortments.topics import BETA, PRODUCTS_PER_BLOCK, TopicModel, fit, lengths_of
from recsys.config.settings import Topics
from recsys.device import use_gpu
from recsys.progress import log


@torch.inference_mode()
def train(counts: Mapping[str, sparse.csr_array], settings: Topics, seed: int, device: str) -> TopicModel:
    """Row i of every language is the same product."""
    on = torch.device("cuda" if use_gpu(device, "PyTorch", torch.cuda.is_available()) else "cpu")
    log(f"topics train on the {on.type.upper()}")
    lengths = lengths_of(counts)
    described = np.flatnonzero(lengths)
    start, block = (
        _start(counts, described, settings.count, seed),
        4096 if on.type == "cuda" else 2 * PRODUCTS_PER_BLOCK,
    )
    shares = fit(counts, start + BETA, settings, lambda array: torch.from_numpy(array).to(on), block)
    sides = {language: side.contiguous().cpu().numpy() for language, side in shares.items()}
    return TopicModel(sides, settings.alpha * len(described) / int(lengths.sum()))


def _start(counts: Mapping[str, sparse.csr_array], described: np.ndarray, topics: int, seed: int) -> np.ndarray:
    """Each topic starts near one product, and these lie far apart: EM seldom splits a topic that holds two styles."""
    joined = sparse.hstack(list(counts.values()), format="csr", dtype=np.float32)[described]
    _, chosen = kmeans_plusplus(sparse.csr_matrix(normalize(joined)), min(topics, len(described)), random_state=seed)
    noise = np.random.default_rng(seed).uniform(0.5, 1.5, (topics, joined.shape[1]))
    start = noise * joined.mean(axis=0)
    start[: len(chosen)] += joined[chosen].toarray()
    return start.astype(np.float32)
