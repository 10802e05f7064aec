"""Small copies of the catalogue's photos, so that a page asks no other host for anything."""

import io

from recsys.assortments.photos import MAX_BYTES, BrokenPhoto, PhotoSources, on_white, read_photo
from recsys.config.settings import Config
from recsys.ingest.downloads import Downloader, NotFetched, Validators
from recsys.ingest.files import is_download
from recsys.places import locate

_QUALITY = 75


class Thumbnails:
    """They read only what the pipeline's steps may, and pass on nothing but pixels."""

    def __init__(self, config: Config, side: int) -> None:
        self._side, self._sources = side, PhotoSources(config)
        self._downloader = Downloader(config.photos.allowed_hosts, MAX_BYTES)

    def make(self, path: str) -> bytes | None:
        """A square WebP, or None if there is no such photo. A host's passing failure is raised."""
        if not path or not self._sources.allow(path):
            return None
        try:
            content = self._downloader.fetch(path, Validators())[0] if is_download(path) else read_photo(locate(path))
            picture, encoded = on_white(content or b"", self._side), io.BytesIO()
        except BrokenPhoto:
            return None
        except NotFetched as problem:
            if problem.may_pass:
                raise
            return None
        picture.save(encoded, "WEBP", quality=_QUALITY)
        return encoded.getvalue()
