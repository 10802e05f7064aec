"""availability and retention."""

from argparse import Namespace
from pathlib import Path

from recsys.errors import BadInput
from recsys.ingest.files import find_files


def availability(arguments: Namespace) -> None:
    from recsys.pipeline.availability import apply_files, configured_files

    file = arguments.file
    paths = find_files(Path.cwd(), arguments.stock, "FILE") if arguments.stock else configured_files(file)
    # The setting describes the configured file, and says nothing about one that is given by hand.
    is_snapshot = arguments.snapshot or (not arguments.stock and file.load().availability.snapshot)
    if is_snapshot and len(paths) > 1:
        raise BadInput(f"{arguments.stock or 'availability.path'} names {len(paths)} files, and a snapshot is one.")
    print(apply_files(file, paths, is_snapshot, arguments.force))


def retention(arguments: Namespace) -> None:
    from recsys.pipeline.retention import Retention

    for line in Retention(arguments.file, arguments.dry_run).apply():
        print(line, flush=True)
