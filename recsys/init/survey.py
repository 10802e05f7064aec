"""Reads the inputs as the config now describes them, and writes down what they turn out to hold."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from recsys.assortments.verticals import assign_kinds, count_verticals
from recsys.config.load import ConfigFile
from recsys.config.rooms import Room, presets
from recsys.errors import BadInput
from recsys.ingest import files
from recsys.ingest.catalog import UnrelatedGroups
from recsys.ingest.event_layout import inspect_file
from recsys.init.draft import Draft
from recsys.init.guesses import guess_fees
from recsys.init.mapping import map_catalog, map_events
from recsys.pipeline.dates import today
from recsys.pipeline.event_files import source_files
from recsys.pipeline.quiet import quiet_frameworks
from recsys.pipeline.steps import catalog as catalog_step
from recsys.pipeline.table import CATALOG
from recsys.pipeline.task import Task
from recsys.places import locate
from recsys.progress import log, logging_as

# A room is proposed where each required vertical has this many products, and this many verticals have any.
_ENOUGH_PRODUCTS, _ENOUGH_VERTICALS = 3, 3
_PHOTOS_TRIED = 20


def write_config(file: ConfigFile, catalog: str | None, events: str | None) -> None:
    """A question ends it with an unfinished file, which a second call completes."""
    draft = Draft(file)
    for table, path in (("catalog", catalog), ("events", events)):
        if path:
            draft.set((table, "path"), _from_folder(path, file.folder))
    if not draft.get("catalog", "path") and not draft.get("events", "path"):
        raise BadInput("give --catalog, --events or both: a file, a folder or a quoted glob.")
    with (
        TemporaryDirectory() as scratch,
        quiet_frameworks(Path(scratch, "noise.log")) as console,
        logging_as("", console),
    ):
        try:
            _survey(draft, Path(scratch))
        except files.NoFiles:
            raise
        except BadInput as question:
            draft.write()
            raise BadInput(f"{question}\nEdit {file.path}, and run `recsys init` there again to finish.") from None
    draft.save(is_finished=True)


def _from_folder(path: str, folder: Path) -> str:
    """A path on the command line starts from the working folder, and one in the config from the config's."""
    if files.is_url(path):
        return path
    absolute = Path(path).expanduser().absolute()
    return str(absolute.relative_to(folder) if absolute.is_relative_to(folder) else absolute)


def _survey(draft: Draft, scratch: Path) -> None:
    def task() -> Task:
        config = draft.save()
        day = today(config.shop)
        return Task("assortments", CATALOG, config, draft.file.folder, day, day, {}, scratch)

    folder = draft.file.folder
    if path := draft.get("events", "path"):
        map_events(draft, {files.shown_name(folder, f): f for f in files.find_files(folder, path, "--events")})
    if path := draft.get("catalog", "path"):
        if not files.is_download(path):
            files.find_files(folder, path, "--catalog")
        name, found = next(iter(catalog_step.sources(task()).items()))
        map_catalog(draft, found, name)
        _check_events(task())
    try:
        reading, _ = catalog_step.read(task())
    except UnrelatedGroups as unrelated:
        draft.set(("catalog", "variants"), "ignore", f"groups are not folded: {unrelated.example}")
        reading, _ = catalog_step.read(task())
    log(reading.describe())
    if not path and (fees := guess_fees(reading.catalog)):
        draft.set_list(("catalog", "exclude"), fees, "these look like postage and fees; delete any that is a product")
    _note_missing_photos(draft, reading.catalog)
    _propose_rooms(draft, reading.catalog)


def _check_events(task: Task) -> None:
    """Raises the question of day and month, where no date settles it."""
    sources = source_files(task.config, task.folder)
    inspected = [inspect_file(file.path, file.name, file.source) for file in sources[:1]]
    if any(file and file.may_be_day_first for file in inspected):
        from recsys.pipeline.steps.event_reader import EventReader

        with EventReader(task, sources) as reader:
            reader.day_first(sources[0].source)


def _note_missing_photos(draft: Draft, catalog: pd.DataFrame) -> None:
    local = [path for paths in catalog.images for path in paths if not files.is_url(path)]
    if local and not any(locate(path).is_file() for path in local[:: max(1, len(local) // _PHOTOS_TRIED)]):
        own = draft.get("catalog", "columns", "images")
        back = f'put "{own}" here' if own else "delete this line"
        why = f"no photo was found, such as {local[0]}: set catalog.photo_folder, and {back}"
        draft.set(("catalog", "columns", "images"), [], why, replaces=True)


def _propose_rooms(draft: Draft, catalog: pd.DataFrame) -> None:
    offered = catalog[catalog.available]
    for name in presets():
        room = Room.model_validate({"preset": name})
        counts = count_verticals(room, assign_kinds(room, offered.title, offered.categories.map("|".join)))
        found = [f"{count:,} {vertical}" for vertical, count in counts.items() if count]
        required = (count for vertical, count in counts.items() if room.verticals[vertical].min)
        if min(required) >= _ENOUGH_PRODUCTS and len(found) >= _ENOUGH_VERTICALS:
            draft.set(("rooms", name, "preset"), name, ", ".join(found))
