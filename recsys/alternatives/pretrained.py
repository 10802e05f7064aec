"""Vectors from pretrained networks: of a product's text, and of its photos."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from recsys.device import use_gpu
from recsys.errors import BadInput, Failure
from recsys.ingest.catalog_table import attribute_columns, joined_text
from recsys.matrices import is_placeholder
from recsys.progress import blocks, log
from recsys.vector_cache import VectorCache

Encoder = Callable[[list[str]], np.ndarray]
MAX_TOKENS, MAX_CHARACTERS = 128, 2000
PHOTO_DIMENSIONS = 128
_TEXTS_PER_BLOCK = 2048


def load_text_encoder(name_or_folder: str, is_folder: bool, device: str) -> Encoder:
    import torch
    from sentence_transformers import SentenceTransformer

    on_gpu = use_gpu(device, "PyTorch", torch.cuda.is_available())
    try:
        # Safetensors only: the other format of weights is a pickle.
        model = SentenceTransformer(
            name_or_folder, device="cuda" if on_gpu else "cpu", model_kwargs={"use_safetensors": True}
        )
    except Exception as error:  # the hub raises its HTTP client's errors as well as its own
        raise (BadInput if is_folder else Failure)(
            f"cannot load the text encoder {name_or_folder} ({type(error).__name__}). Set "
            "alternatives.learned.text_encoder to the name or folder of a sentence-transformers model in safetensors."
        ) from None
    model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
    log(f"the text encoder runs on the {'GPU' if on_gpu else 'CPU'}")
    return lambda texts: model.encode(texts, batch_size=64, show_progress_bar=False)


def text_vectors(catalog: pd.DataFrame, load_encoder: Callable[[], Encoder], known: VectorCache) -> np.ndarray:
    """A unit vector for each product, or zero without text. The encoder is loaded only for a text that is new."""
    columns = ["title", "brand", "category", *attribute_columns(catalog), "description"]
    texts = [text[:MAX_CHARACTERS] for text in joined_text(catalog, columns)]
    encoder, parts = cache(load_encoder), []
    for block in blocks("encoding texts", len(texts), _TEXTS_PER_BLOCK):
        hashes = [hashlib.sha256(text.encode()).digest() for text in texts[block]]
        found = known.find(hashes)
        if new := {sha256: text for sha256, text in zip(hashes, texts[block], strict=True) if sha256 not in found}:
            known.add(dict(zip(new, encoder()(list(new.values())), strict=True)))
            found |= known.find(new)
        parts.append(np.array([found[sha256] for sha256 in hashes], np.float32))
    return _centred(normalize(np.vstack(parts)), np.array([bool(text) for text in texts]))


def photo_vectors(
    photos: Iterable[tuple[int, np.ndarray]], owners: Sequence[Sequence[int]], products: int, channels: int
) -> np.ndarray:
    """A unit vector for each product, from its photos' channel means; zero without a photo.

    A fixed random projection keeps cosines, and needs no second pass over the photos.
    """
    projection = np.random.default_rng(0).standard_normal((channels, PHOTO_DIMENSIONS), np.float32)
    sums, counts = np.zeros((products, PHOTO_DIMENSIONS), np.float32), np.zeros((products, 1), np.float32)
    for photo, means in photos:
        np.add.at(sums, owners[photo], means.astype(np.float32) @ projection)
        np.add.at(counts, owners[photo], 1)
    vectors = sums / np.maximum(counts, 1)
    return _centred(vectors, (counts[:, 0] > 0) & ~is_placeholder(vectors, np.arange(products)))


def _centred(vectors: np.ndarray, is_described: np.ndarray) -> np.ndarray:
    """Less what the whole catalogue has in common, so that unrelated products have a cosine near 0."""
    usual = vectors[is_described].sum(axis=0) / max(1, int(is_described.sum()))
    return normalize((vectors - usual) * is_described[:, None]).astype(np.float32)
