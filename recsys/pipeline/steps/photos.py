"""The two steps that look at photos. PyTorch is imported only if a photo is not in the cache."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recsys.assortments.looks import (
    COLOUR_BINS,
    COLOUR_DIMENSIONS,
    LOOK_DIMENSIONS,
    Projection,
    level_scenes,
    main_photos,
)
from recsys.assortments.photos import MAX_BYTES, PhotoSources
from recsys.assortments.visual_words import CHANNELS, Photo, PhotoReader, calibrate, packed_words
from recsys.assortments.web_photos import WebPhotos
from recsys.config.settings import Config
from recsys.digest import digest
from recsys.errors import BadInput
from recsys.ingest.catalog_table import variant_groups
from recsys.ingest.downloads import Downloader
from recsys.ingest.files import is_download
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.broken import account_for
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.task import Outcome, Task
from recsys.places import locate, stamps
from recsys.progress import log
from recsys.vector_cache import VectorCache

if TYPE_CHECKING:
    from recsys.assortments.resnet import ChannelMeans

_WORDS, _ROWS, _THRESHOLDS = "words.npy", "rows.npy", "thresholds.npy"
# Raise it when a photo's channel means or colours would change.
_CACHE_VERSION = 4
_PHOTOS_CALIBRATED = 8000


def load_packed_words(artefact: Artefact) -> np.ndarray:
    return np.load(artefact.path / _WORDS)


def load_looks(visual_words: Artefact) -> tuple[np.ndarray, np.ndarray]:
    """Each product's look and colours; zeros without a photo."""
    return np.load(visual_words.path / "looks.npy"), np.load(visual_words.path / "colours.npy")


def load_sample_rows(sample: Artefact) -> np.ndarray:
    return np.load(sample.path / _ROWS)


def photo_owners(images: pd.Series, config: Config) -> dict[str, list[int]]:
    """Each photo that can be read, with the positions of the products that show it."""
    sources, owners = PhotoSources(config), defaultdict(list)
    for position, paths in enumerate(images):
        for path in paths:
            if sources.allow(path):
                owners[path].append(position)
    return dict(owners)


def _sampled(task: Task) -> pd.DataFrame:
    """Chosen by a hash of the id, so that the sample barely changes when the catalogue does."""
    catalog = load_catalog(task.inputs["model_catalog"], ["id", "images"])
    order = np.argsort(pd.util.hash_array(catalog.id.to_numpy()), kind="stable")
    return catalog.iloc[np.sort(order[: task.config.topics.sample])]


def _weights(task: Task) -> str | Path:
    weights = task.config.photos.weights
    if not weights.endswith(".safetensors"):
        return weights
    if not (path := task.folder / Path(weights).expanduser()).is_file():
        raise BadInput(f"{path}: no such file. Fix photos.weights.")
    return path


@cache
def _network_key(weights: str | Path) -> str:
    return digest(
        _CACHE_VERSION, hashlib.sha256(weights.read_bytes()).hexdigest() if isinstance(weights, Path) else weights
    )


def _period(task: Task) -> int:
    return task.run_date.toordinal() // task.config.photos.recheck_days


def fingerprint(task: Task, images: pd.Series) -> str:
    """Photos on the web cannot be looked at for free, so they count as changed in each new period."""
    owners = photo_owners(images, task.config)
    files = [locate(path) for path in owners if not is_download(path)]
    return digest(_network_key(_weights(task)), stamps(files), len(files) < len(owners) and _period(task))


def sample_fingerprint(task: Task) -> str:
    return fingerprint(task, _sampled(task).images)


def catalog_fingerprint(task: Task) -> str:
    return fingerprint(task, load_catalog(task.inputs["catalog"], ["images"]).images)


@contextmanager
def photo_reader(task: Task) -> Iterator[PhotoReader]:
    def load_network() -> "ChannelMeans":
        from recsys.assortments.resnet import ChannelMeans

        network = ChannelMeans(_weights(task), task.config.compute.device)
        log(f"ResNet-50 runs on the {network.description}")
        return network

    folder, downloader = task.config.storage.cache, Downloader(task.config.photos.allowed_hosts, MAX_BYTES)
    with (
        closing(VectorCache(folder / f"photos-{_network_key(_weights(task))}.sqlite")) as known,
        closing(WebPhotos(folder / "addresses.sqlite", downloader, _period(task))) as web,
    ):
        yield PhotoReader(load_network, known, web)


def _describe(task: Task, reader: PhotoReader, photos: int, words: np.ndarray) -> str:
    aside = account_for(task, reader.set_aside, "the catalogue's images", "photos", photos)
    return f"{words.any(axis=1).sum():,} have visual words; {reader.computed:,} of {photos:,} photos were new{aside}"


def _calibrate(task: Task, photos: list[Photo]) -> np.ndarray:
    """Saves the projections of looks and colours, and returns the channels' thresholds."""
    means = np.reshape([photo.means for photo in photos], (-1, CHANNELS))
    colours = np.reshape([photo.colours for photo in photos], (-1, COLOUR_BINS))
    Projection.fit(means, LOOK_DIMENSIONS, standardise=True).save(task.output / "looks.safetensors")
    Projection.fit(colours, COLOUR_DIMENSIONS, standardise=False).save(task.output / "colours.safetensors")
    return calibrate(means, task.config.photos.active_share)


def sample(task: Task) -> Outcome:
    products = _sampled(task)
    owners = photo_owners(products.images, task.config)
    paths = list(owners)
    with photo_reader(task) as reader:
        thresholds = _calibrate(task, list(reader.read(paths[:: 1 + len(paths) // _PHOTOS_CALIBRATED])))
        reader.set_aside.clear()  # the next reading meets them again
        words = packed_words(reader.read(paths), list(owners.values()), len(products), thresholds)
    for name, array in ((_WORDS, words), (_ROWS, products.index.to_numpy()), (_THRESHOLDS, thresholds)):
        np.save(task.output / name, array)
    return Outcome(f"of {len(products):,} sampled products, {_describe(task, reader, len(owners), words)}")


def visual_words(task: Task) -> Outcome:
    from recsys.matrices import is_placeholder

    catalog = load_catalog(task.inputs["catalog"], ["images", "group_id"])
    images, owners = catalog.images, photo_owners(catalog.images, task.config)
    if unread := sum(path not in owners for paths in images for path in paths):
        log(
            f"{unread:,} photos are not read: photos.download is off, or they are on an HDFS that the config does not "
            "name. Their products rely on other photos or on text"
        )
    calibration, paths, readable = task.inputs["sample"].path, list(owners), {}
    to_look, to_colours = (Projection.load(calibration / f"{name}.safetensors") for name in ("looks", "colours"))
    # The last row stays zero, for products without a photo.
    looks, colours = (np.zeros((len(paths) + 1, to.axes.shape[1]), np.float32) for to in (to_look, to_colours))
    is_scene = np.zeros(len(paths) + 1, bool)

    def project(photo: Photo) -> Photo:
        readable[paths[photo.position]] = photo.position
        is_scene[photo.position] = photo.is_scene
        looks[photo.position], colours[photo.position] = to_look(photo.means), to_colours(photo.colours)
        return photo

    with photo_reader(task) as reader:
        photos = map(project, reader.read(paths))
        words = packed_words(photos, list(owners.values()), len(images), np.load(calibration / _THRESHOLDS))
    main = main_photos(images, readable, is_scene)
    if (has_none := is_placeholder(looks[main], variant_groups(catalog.group_id)) & looks[main].any(axis=1)).any():
        log(f"{has_none.sum():,} products share a picture with many others, which counts as having none")
        main[has_none], words[has_none] = -1, 0
    np.save(task.output / "looks.npy", level_scenes(looks[main], is_scene[main]))
    np.save(task.output / "colours.npy", colours[main])
    np.save(task.output / _WORDS, words)
    return Outcome(f"of {len(images):,} products, {_describe(task, reader, len(owners), words)}")
