"""The file behind --out."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from recsys.config.load import ConfigFile
from recsys.errors import BadInput
from recsys.ingest.files import find_files


def _files_in_use(file: ConfigFile) -> Iterator[Path]:
    config = file.load()
    yield from (file.path, config.store.path)
    for path in filter(None, (config.catalog.path, *(source.path for source in config.events))):
        with suppress(BadInput):
            yield from (found for found in find_files(file.folder, path, "") if isinstance(found, Path))


@contextmanager
def replacing(out: Path, file: ConfigFile, also_in_use: Sequence[Path] = ()) -> Iterator[Path]:
    """A path to write to, which becomes `out` only when the writing has finished. An input is never replaced."""
    if out.is_dir() or not out.parent.is_dir():
        raise BadInput(f"{out}: not a file in a folder that exists. Fix --out.")
    if out.exists() and (not out.is_file() or out.parent == Path("/dev")):  # a pipe, or /dev/stdout
        yield out
        return
    if out.exists() and any(path.exists() and out.samefile(path) for path in (*also_in_use, *_files_in_use(file))):
        raise BadInput(f"{out} is one of the inputs, and would be lost. Give --out another name.")
    target = out.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        yield partial
        partial.replace(target)
    except PermissionError:
        raise BadInput(f"{out}: not allowed to write there. Fix --out.") from None
    finally:
        partial.unlink(missing_ok=True)
