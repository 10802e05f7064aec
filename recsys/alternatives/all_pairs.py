"""Nearest points by comparing every pair in PyTorch, which a GPU does sooner than it would build an index."""

import os

import numpy as np
import torch

from recsys.device import use_gpu
from recsys.progress import blocks, log

_SCORES_PER_BLOCK = {"cuda": 2**29, "cpu": 2**24}


@torch.inference_mode()
def search(points: np.ndarray, queries: np.ndarray, keep: int) -> tuple[np.ndarray, np.ndarray]:
    """On the GPU that the step holds, if it holds one."""
    holds_gpu = bool(os.environ.get("CUDA_VISIBLE_DEVICES"))
    device = "cuda" if use_gpu("cuda" if holds_gpu else "cpu", "PyTorch", torch.cuda.is_available()) else "cpu"
    keep = min(keep, len(points))
    log(f"all pairs are compared on the {device.upper()}")
    known = torch.from_numpy(points).to(device)
    ids, cosines = np.empty((len(queries), keep), np.int32), np.empty((len(queries), keep), np.float32)
    for block in blocks("finding neighbours", len(queries), max(1, _SCORES_PER_BLOCK[device] // len(points))):
        best = (torch.from_numpy(queries[block]).to(device) @ known.T).topk(keep)
        ids[block], cosines[block] = best.indices.cpu().numpy(), best.values.cpu().numpy()
    return ids, cosines
