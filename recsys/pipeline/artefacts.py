"""Immutable folders of results, on this machine or on HDFS. This module alone commits them."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from recsys import places
from recsys.config.settings import Config
from recsys.errors import BadInput, Failure
from recsys.hdfs import HdfsPath
from recsys.places import Place

FORMAT = 1
MANIFEST = "manifest.json"
_FULL_BYTES = 2**20
_Folder = TypeVar("_Folder", bound=Place)


@cache
def _downloads() -> str:
    """Removed when the process ends, so a worker keeps no copy that could go stale."""
    folder = tempfile.mkdtemp(prefix="recsys-")
    Finalize(None, shutil.rmtree, (folder, True), exitpriority=0)  # a forked step would skip `atexit`
    return folder


@dataclass(frozen=True)
class Artefact:
    """`id` is "step/key". `facts` is what later steps need to know without opening a file."""

    id: str
    place: Place
    summary: str
    facts: Mapping[str, Any]

    @cached_property
    def path(self) -> Path:
        """Its files on this machine, for libraries that read nothing else."""
        if isinstance(self.place, Path):
            return self.place
        copy = Path(_downloads(), uuid4().hex)
        places.copy_folder(self.place, copy)
        return copy

    @contextmanager
    def borrowed(self) -> Iterator[Path]:
        """Like `path`, for a process that lives too long to keep every copy."""
        try:
            yield self.path
        finally:
            if (copy := vars(self).pop("path", self.place)) != self.place:
                places.remove(copy)


class Artefacts:
    def __init__(self, config: Config) -> None:
        self.root = config.storage.artefacts / config.shop.name
        self.pins = self.root / "pins"
        self.checkpoints = self.root / "checkpoints"
        self.reports = self.root / "reports"
        self.shared_scratch = self.root / "scratch"
        # On the artefacts' own disk if that is local, so that a commit is one rename.
        self.local_scratch = (
            self.shared_scratch
            if isinstance(self.shared_scratch, Path)
            else config.storage.cache / "scratch" / config.shop.name
        )

    def find(self, artefact_id: str) -> Artefact | None:
        """The artefact, if it is there and whole."""
        if not re.fullmatch(r"\w+/[\w-]+", artefact_id):
            raise BadInput(f'"{artefact_id}" is no artefact id. Give one as a step prints it, such as pairs/7f3a91c2.')
        place = self.root / artefact_id
        try:
            manifest = json.loads((place / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise BadInput(f"{place} has format {manifest['format']}, and this release knows {FORMAT}. Upgrade.")
            is_whole = all((place / name).stat().st_size == size for name, size in manifest["files"].items())
        except (FileNotFoundError, ValueError):
            return None
        return Artefact(artefact_id, place, manifest["summary"], manifest["facts"]) if is_whole else None

    def get(self, artefact_id: str) -> Artefact:
        artefact = self.find(artefact_id)
        if artefact is None:
            raise BadInput(
                f"{self.root / artefact_id} is missing, damaged or past its retention. "
                "Check storage.artefacts, or run again from the first step."
            )
        return artefact

    def discard(self, artefact_id: str) -> None:
        """For an artefact that is damaged, or that names a damaged one, so that the next run builds it again."""
        places.remove(self.root / artefact_id)

    def commit(self, artefact_id: str, folder: Place, summary: str, facts: Mapping[str, Any]) -> Artefact:
        """Move a finished scratch folder into place. If another run got there first, its artefact stands."""
        sizes = {name: file.stat().st_size for name, file in places.files_under(folder).items()}
        manifest = {"format": FORMAT, "summary": summary, "facts": facts, "files": sizes}
        places.write(folder / MANIFEST, json.dumps(manifest, indent=1).encode())
        if isinstance(self.root, HdfsPath) and isinstance(folder, Path):
            with self.staging() as staged:
                places.copy_folder(folder, staged / "upload")
                return self._move_in(staged / "upload", artefact_id)
        return self._move_in(folder, artefact_id)

    def scratch(self) -> AbstractContextManager[Path]:
        """A temporary folder on this machine."""
        return _temporary_folder(self.local_scratch)

    def staging(self) -> AbstractContextManager[Place]:
        """A temporary folder beside the artefacts, which Spark's executors can write to as well."""
        return _temporary_folder(self.shared_scratch)

    def pin(self, name: str, artefact_id: str) -> None:
        """Remember an artefact under a name."""
        self.put(self.pins / name, artefact_id.encode())

    def put(self, place: Place, content: bytes) -> None:
        """Write or replace one file under the root, so that nobody sees half of it."""
        with self.staging() as staged:
            places.write(staged / place.name, content)
            places.move(staged / place.name, place, replaces_file=True)

    def pinned(self, name: str) -> Artefact | None:
        pin = self.pins / name
        return self.find(pin.read_bytes().decode()) if pin.exists() else None

    def _move_in(self, folder: Place, artefact_id: str) -> Artefact:
        place = self.root / artefact_id
        if place.exists() and not self.find(artefact_id):
            self.discard(artefact_id)
        try:
            places.move(folder, place)
        except OSError:
            if not self.find(artefact_id):
                raise
        return self.get(artefact_id)


@contextmanager
def writing_to(folder: Place) -> Iterator[None]:
    try:
        yield
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise BadInput(f"{folder}: cannot write there ({error.strerror}). Check [storage].") from None


@contextmanager
def naming_a_full_disk(folder: Path) -> Iterator[None]:
    """Each library reports one in its own way, and some as damaged input."""
    try:
        yield
    except Exception as error:
        if shutil.disk_usage(folder).free < _FULL_BYTES:
            raise Failure(f"the disk that holds {folder.parent} is full. Free some space, and run again.") from error
        raise


@contextmanager
def _temporary_folder(parent: _Folder) -> Iterator[_Folder]:
    folder: Any = parent / uuid4().hex
    with writing_to(parent):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    finally:
        with suppress(OSError, Failure):  # retention sweeps up what is left
            places.remove(folder)
