"""Immutable folders of results. This module alone commits them."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recsys.config.settings import Config
from recsys.errors import BadInput

FORMAT = 1
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Artefact:
    """`id` is "step/key". `facts` is what later steps need to know without opening a file."""

    id: str
    path: Path
    summary: str
    facts: Mapping[str, Any]


class Artefacts:
    def __init__(self, config: Config) -> None:
        self.root = config.storage.artefacts / config.shop.name

    def find(self, artefact_id: str) -> Artefact | None:
        """The artefact, if it is there and whole."""
        if not re.fullmatch(r"\w+/[\w-]+", artefact_id):
            raise BadInput(f'"{artefact_id}" is no artefact id. Give one as a step prints it, such as pairs/7f3a91c2.')
        path = self.root / artefact_id
        try:
            manifest = json.loads((path / MANIFEST).read_text())
            if manifest["format"] > FORMAT:
                raise BadInput(f"{path} has format {manifest['format']}, and this release knows {FORMAT}. Upgrade.")
            is_whole = all((path / name).stat().st_size == size for name, size in manifest["files"].items())
        except (FileNotFoundError, ValueError):
            return None
        return Artefact(artefact_id, path, manifest["summary"], manifest["facts"]) if is_whole else None

    def get(self, artefact_id: str) -> Artefact:
        artefact = self.find(artefact_id)
        if artefact is None:
            raise BadInput(f"{self.root / artefact_id} is missing or damaged. Check storage.artefacts, or run again.")
        return artefact

    def discard(self, artefact_id: str) -> None:
        """For an artefact that is damaged, or that names a damaged one, so that the next run builds it again."""
        shutil.rmtree(self.root / artefact_id, ignore_errors=True)

    def commit(self, artefact_id: str, folder: Path, summary: str, facts: Mapping[str, Any]) -> Artefact:
        """Move a finished scratch folder into place. If another run got there first, its artefact stands."""
        sizes = {str(file.relative_to(folder)): file.stat().st_size for file in folder.rglob("*") if file.is_file()}
        manifest = {"format": FORMAT, "summary": summary, "facts": facts, "files": sizes}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))
        path = self.root / artefact_id
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not self.find(artefact_id):
            self.discard(artefact_id)
        try:
            folder.rename(path)
        except OSError:
            if not self.find(artefact_id):
                raise
        return self.get(artefact_id)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """On the artefacts' own file system, so that a commit is one rename."""
        parent = self.root / "scratch"
        try:
            parent.mkdir(parents=True, exist_ok=True)
            folder = tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise BadInput(f"{parent}: cannot write there ({error.strerror}). Check storage.artefacts.") from None
        with folder as name:
            yield Path(name)

    def pin(self, name: str, artefact_id: str) -> None:
        """Remember an artefact under a name."""
        (self.root / "pins").mkdir(exist_ok=True)
        with self.scratch() as scratch:
            (scratch / name).write_text(artefact_id)
            (scratch / name).replace(self.root / "pins" / name)

    def pinned(self, name: str) -> Artefact | None:
        pin = self.root / "pins" / name
        return self.find(pin.read_text()) if pin.exists() else None
