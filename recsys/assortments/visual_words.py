"""A product's visual words: the ResNet channels that any of its photos excites (Iqbal et al., section 3.2)."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from recsys.assortments.looks import describe_colours
from recsys.assortments.photos import BrokenPhoto, decode_photo, read_photo
from recsys.assortments.web_photos import Fetched, WebPhotos
from recsys.ingest.files import is_download, without_query
from recsys.ingest.set_aside import SetAside
from recsys.places import locate
from recsys.progress import blocks
from recsys.vector_cache import VectorCache

if TYPE_CHECKING:
    from recsys.assortments.resnet import ChannelMeans

CHANNELS = 256 + 512 + 1024 + 1024
_PHOTOS_PER_BLOCK = 256


class Photo(NamedTuple):
    position: int
    means: np.ndarray
    colours: np.ndarray
    is_scene: bool


class PhotoReader:
    """Channel means and colours of photos. The network is loaded only when a photo is not in the cache."""

    def __init__(self, load_network: Callable[[], "ChannelMeans"], cache: VectorCache, web: WebPhotos) -> None:
        self._load_network, self._cache, self._web = load_network, cache, web
        self.computed = 0
        self.set_aside: list[SetAside] = []

    @cached_property
    def network(self) -> "ChannelMeans":
        return self._load_network()

    def read(self, paths: Sequence[str]) -> Iterator[Photo]:
        """Each photo that is not broken."""
        with ThreadPoolExecutor() as threads:
            for block in blocks("reading photos", len(paths), _PHOTOS_PER_BLOCK):
                hashes, contents = {}, dict[bytes, bytes]()
                fetched = dict(self._fetch(dict(enumerate(paths[block], block.start))))
                for position, photo in sorted(fetched.items()):
                    if isinstance(photo, Exception):
                        self.set_aside.append(SetAside(without_query(paths[position]), str(photo)))
                    else:
                        hashes[position] = photo.sha256
                        contents |= {} if photo.content is None else {photo.sha256: photo.content}
                known = self._cache.find(hashes.values())
                new = {sha256: content for sha256, content in contents.items() if sha256 not in known}
                problems = self._compute(new, threads)
                known |= self._cache.find(new)
                for position, sha256 in hashes.items():
                    if sha256 in known:
                        vector = known[sha256]
                        yield Photo(position, vector[:CHANNELS], vector[CHANNELS:-1], bool(vector[-1]))
                    else:
                        self.set_aside.append(SetAside(without_query(paths[position]), problems[sha256]))

    def _fetch(self, paths: dict[int, str]) -> Iterator[tuple[int, Fetched | Exception]]:
        urls = {position: path for position, path in paths.items() if is_download(path)}
        yield from self._web.fetch(urls, lambda sha256: bool(self._cache.find([sha256])))
        for position in paths.keys() - urls.keys():
            try:
                content = read_photo(locate(paths[position]))
            except BrokenPhoto as problem:
                yield position, problem
            else:
                yield position, Fetched(hashlib.sha256(content).digest(), content)

    def _compute(self, contents: dict[bytes, bytes], threads: ThreadPoolExecutor) -> dict[bytes, str]:
        """Add photos to the cache, decoding ahead of the network. Returns what is wrong with the broken ones."""
        decoding = {sha256: threads.submit(decode_photo, content) for sha256, content in contents.items()}
        problems = {}

        def decoded() -> Iterator[tuple[bytes, np.ndarray]]:
            for sha256, future in decoding.items():
                try:
                    yield sha256, future.result()
                except BrokenPhoto as problem:
                    problems[sha256] = str(problem)

        photos = decoded()
        vectors: dict[bytes, np.ndarray] = {}
        for first in photos:
            hashes, pixels = zip(first, *islice(photos, self.network.batch - 1), strict=True)
            both = np.hstack([self.network(np.stack(pixels)), [describe_colours(photo) for photo in pixels]])
            vectors.update(zip(hashes, both, strict=True))
        self._cache.add(vectors)
        self.computed += len(vectors)
        return problems


def calibrate(means: np.ndarray, active_share: float) -> np.ndarray:
    """The paper gives no threshold. Each channel gets the one that `active_share` of the sampled photos pass."""
    if not len(means):
        return np.full(CHANNELS, np.inf, np.float32)
    return np.quantile(means.astype(np.float32), 1 - active_share, axis=0).astype(np.float32)


def packed_words(
    photos: Iterable[Photo], owners: Sequence[Sequence[int]], products: int, thresholds: np.ndarray
) -> np.ndarray:
    """A row of bits for each product: the union of its photos' words. `owners` lists each photo's products."""
    bits = np.zeros((products, CHANNELS // 8), np.uint8)
    for photo in photos:
        bits[list(owners[photo.position])] |= np.packbits(photo.means > thresholds)
    return bits
