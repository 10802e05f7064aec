"""Visual words from JPEG files, beside torchvision's whole ResNet-50 with hooks, in float32 and batches of 32."""

import tempfile
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np
import torch
from PIL import Image
from torchvision.transforms.functional import normalize, to_tensor

from benchmarks.peers.timing import compared, timed
from recsys.assortments import resnet
from recsys.assortments.photos import MAX_BYTES, on_white
from recsys.assortments.visual_words import PhotoReader, calibrate
from recsys.assortments.web_photos import WebPhotos
from recsys.config.settings import Photos
from recsys.demo.furniture import make_pieces
from recsys.demo.pictures import draw_piece
from recsys.ingest.downloads import Downloader
from recsys.vector_cache import VectorCache

PHOTOS, SIDE, BATCH = 640, 1000, 32


def write_photos(folder: Path, count: int) -> list[str]:
    rng, grain = Random(1), np.random.default_rng(1).integers(-6, 7, (SIDE, SIDE, 3))
    for number, piece in enumerate(rng.choices(make_pieces(rng), k=count)):
        pixels = np.asarray(draw_piece(piece, rng).resize((SIDE, SIDE), Image.Resampling.BICUBIC))
        Image.fromarray((pixels + grain * (pixels < 250)).clip(0, 255).astype(np.uint8)).save(folder / f"{number}.jpg")
    return [str(folder / f"{number}.jpg") for number in range(count)]


@torch.inference_mode()
def stock(model: torch.nn.Module, paths: list[str]) -> np.ndarray:
    """It decodes as the product does, so that both see the same pixels."""
    layers, means = [], []
    hooks = [
        model.get_submodule(f"{name}.conv3").register_forward_hook(lambda _, __, out: layers.append(out.mean((2, 3))))
        for name in resnet.BLOCKS
    ]
    for start in range(0, len(paths), BATCH):
        pixels = [to_tensor(on_white(Path(path).read_bytes(), 224)) for path in paths[start : start + BATCH]]
        model(normalize(torch.stack(pixels), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))
        means.append(torch.cat(layers, 1).numpy())
        layers.clear()
    for hook in hooks:
        hook.remove()
    return np.vstack(means)


def own(network: resnet.ChannelMeans, paths: list[str]) -> np.ndarray:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(VectorCache(Path(folder, "vectors"))) as cache,
        closing(WebPhotos(Path(folder, "addresses"), Downloader((), MAX_BYTES), 0)) as web,
    ):
        return np.array([photo.means for photo in PhotoReader(lambda: network, cache, web).read(paths)])


def compare(paths: list[str]) -> dict:
    settings = Photos()
    model = resnet.pretrained(settings.weights)
    stock(model, paths[:BATCH])
    expected, peer_seconds = timed(lambda: stock(model, paths))
    words, results = expected > calibrate(expected, settings.active_share), []
    for precision in dict.fromkeys([resnet.fastest_precision(torch.device("cpu")), torch.float32]):
        network = resnet.ChannelMeans(settings.weights, "cpu", precision)
        own(network, paths[:BATCH])
        means, seconds = timed(lambda network=network: own(network, paths))
        found = means > calibrate(means, settings.active_share)
        same = float((found & words).sum() / words.sum())
        details = {"runs_on": network.description, "same_words": same, "same_bits": float(np.mean(found == words))}
        results.append(compared(peer_seconds, seconds, same >= 0.99, **details))
    return results[0] | {"photos": len(paths), "in_float32": results[-1]}


def run(scale: float) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        return compare(write_photos(Path(folder), max(BATCH, int(PHOTOS * scale))))
