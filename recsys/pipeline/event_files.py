"""The event files at their sources, as they are now."""

from dataclasses import dataclass
from pathlib import Path

from recsys.config.events import EventSource
from recsys.config.settings import Config
from recsys.digest import digest
from recsys.errors import BadInput
from recsys.ingest.files import find_files, shown_name
from recsys.pipeline.table import EVENT_FILES, EVENTS
from recsys.places import Place, stamp


@dataclass(frozen=True)
class SourceFile:
    """`tally_id` names the artefact that holds the file's row counts and checksums by day."""

    source: EventSource
    path: Place
    name: str
    tally_id: str


def source_files(config: Config, folder: Path) -> list[SourceFile]:
    files: dict[Place, SourceFile] = {}
    for source in config.events:
        for path in find_files(folder, source.path, "events.path"):
            name = shown_name(folder, path)
            if path in files:
                raise BadInput(f"{name}: two [[events]] sources name this file. Narrow one path.")
            reading = (
                source.model_dump(exclude={"path"}),
                source.mapping.model_dump(),
                config.shop.timezone,
                config.sessions.anonymous,
            )
            key = digest(EVENTS.version, stamp(path), reading)
            files[path] = SourceFile(source, path, name, f"{EVENT_FILES}/{key}")
    return list(files.values())
