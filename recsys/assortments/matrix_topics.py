"""Trains the PolyLDA that Mallet does, by the fold-in's EM with the topics set free, on a CPU or a GPU."""

from collections.abc import Mapping

import numpy as np
import torch
from scipy import sparse
from sklearn.cluster import kmeans_plusplus
from sklearn.preprocessing import normalize

from recsys.assortments.topics import BETA, TopicModel, improve, side_by_side
from recsys.config.settings import Topics
from recsys.device import use_gpu
from recsys.progress import track


@torch.inference_mode()
def train(counts: Mapping[str, sparse.csr_array], settings: Topics, seed: int, device: str) -> TopicModel:
    """Row i of every language is the same product."""
    on = torch.device("cuda" if use_gpu(device, "PyTorch", torch.cuda.is_available()) else "cpu")
    # A small block uses few of the text words, and stays in a CPU's cache.
    size = 4096 if on.type == "cuda" else 256
    lengths = np.sum([matrix.sum(axis=1) for matrix in counts.values()], axis=0)
    described = np.flatnonzero(lengths)
    blocks = [
        [torch.from_numpy(part).to(on) for part in side_by_side({name: c[rows] for name, c in counts.items()}, counts)]
        for rows in np.array_split(described, -(-len(described) // size))
    ]
    widths = [matrix.shape[1] for matrix in counts.values()]

    def to_shares(assigned: torch.Tensor) -> torch.Tensor:
        return torch.cat([side / side.sum(1, keepdim=True) for side in (assigned + BETA).split(widths, 1)], 1)

    shares = to_shares(torch.from_numpy(_start(counts, described, settings.count, seed)).to(on))
    mixtures = [torch.full((len(seen), settings.count), 1 / settings.count, device=on) for _, seen in blocks]
    for _ in track("rounds of EM", range(settings.rounds)):
        assigned = torch.zeros_like(shares)
        for index, (used, seen) in enumerate(blocks):
            before = mixtures[index]
            mixtures[index], surprise = improve(before, seen, shares[:, used], settings.alpha / settings.count)
            assigned.index_add_(1, used, before.T @ surprise)
        shares = to_shares(assigned * shares)
    sides = (side.contiguous().cpu().numpy() for side in shares.split(widths, 1))
    return TopicModel(dict(zip(counts, sides, strict=True)), settings.alpha * len(described) / int(lengths.sum()))


def _start(counts: Mapping[str, sparse.csr_array], described: np.ndarray, topics: int, seed: int) -> np.ndarray:
    """Each topic starts near one product, and these lie far apart: EM seldom splits a topic that holds two styles."""
    joined = sparse.hstack(list(counts.values()), format="csr", dtype=np.float32)[described]
    _, chosen = kmeans_plusplus(sparse.csr_matrix(normalize(joined)), min(topics, len(described)), random_state=seed)
    noise = np.random.default_rng(seed).uniform(0.5, 1.5, (topics, joined.shape[1]))
    start = noise * joined.mean(axis=0)
    start[: len(chosen)] += joined[chosen].toarray()
    return start.astype(np.float32)
