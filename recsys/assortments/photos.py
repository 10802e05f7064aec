"""A photo file to the square of pixels that ResNet takes."""

import io
import re

import numpy as np
from PIL import Image, ImageOps

from recsys.config.settings import Config
from recsys.hdfs import Denied, HdfsPath
from recsys.ingest.files import is_hdfs, is_url
from recsys.places import Place

SIDE = 224
MAX_BYTES = 50 * 2**20
MAX_PIXELS = 80_000_000
_WEB = re.compile("https?://", re.IGNORECASE)
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")


class BrokenPhoto(Exception):
    """Its message completes "3 photos ..."."""


class PhotoSources:
    """A feed may come from a third party, so it cannot send a step to an HDFS that the config does not name."""

    def __init__(self, config: Config) -> None:
        named = (config.catalog.path, config.catalog.photo_folder, config.storage.artefacts)
        paths = [*map(str, named), *(source.path for source in config.events)]
        self._clusters = tuple(str(HdfsPath.parse(path) / "/") for path in paths if is_hdfs(path))
        self._downloads = config.photos.download

    def allow(self, path: str) -> bool:
        return not is_url(path) or path.startswith(self._clusters) or (self._downloads and bool(_WEB.match(path)))


def read_photo(path: Place) -> bytes:
    try:
        if not path.is_file():
            raise BrokenPhoto("missing")
        if path.stat().st_size > MAX_BYTES:
            raise BrokenPhoto(f"larger than {MAX_BYTES // 2**20} MiB")
        return path.read_bytes()
    except (OSError, Denied):
        raise BrokenPhoto("not readable") from None


def decode_photo(content: bytes) -> np.ndarray:
    return np.asarray(on_white(content, SIDE))


def on_white(content: bytes, side: int) -> Image.Image:
    """Upright, on white, and padded rather than cropped, so that the ends of a long sofa stay in view."""
    too_large = BrokenPhoto(f"larger than {MAX_PIXELS:,} pixels")
    try:
        photo: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if photo.width * photo.height > MAX_PIXELS:
            raise too_large
        photo.draft("RGB", (side, side))  # a JPEG can skip most of its decoding
        photo = ImageOps.exif_transpose(photo)
        if photo.mode.startswith("I;16"):  # converting would clip, not scale
            photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
        if photo.has_transparency_data:
            photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
        return ImageOps.pad(photo.convert("RGB"), (side, side), Image.Resampling.BILINEAR, color="white")
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        raise BrokenPhoto("damaged or not a picture") from None
