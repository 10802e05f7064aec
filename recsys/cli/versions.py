"""versions, rollback and release."""

from argparse import Namespace

from msgspec import to_builtins

from recsys.cli.showing import print_json
from recsys.config.experiments import MAIN_ARM
from recsys.pipeline.table import PIPELINES
from recsys.serving import publishing
from recsys.serving.connect import open_store


def versions(arguments: Namespace) -> None:
    rows = []
    with open_store(arguments.file.load()) as store:
        for pipeline in PIPELINES:
            pointers = store.pointers(pipeline)
            for version in store.versions(pipeline):
                rows.append((version, {arm: own.held for arm, own in pointers.items() if own.live == version.id}))
    if arguments.json:
        print_json(
            [
                to_builtins(version) | {"live": MAIN_ARM in held, "held": any(held.values()), "arms": list(held)}
                for version, held in rows
            ]
        )
        return
    for version, held in rows:
        state = "; ".join(
            "live" + f" as {arm}" * (arm != MAIN_ARM) + ", held" * is_held for arm, is_held in held.items()
        )
        recipe = " ".join(filter(None, (version.origin.recipe, version.origin.variant)))
        covered = f"{version.covered:,} of {version.products:,} products"
        print(f"{version.pipeline:<12}  {version.id}  {state:<14}  {recipe}, {covered}")
    if not rows:
        print("Nothing is stored yet. `recsys run` publishes a version.")


def rollback(arguments: Namespace) -> None:
    with open_store(arguments.file.load()) as store:
        pointer = publishing.rollback(store, arguments.pipeline, arguments.to, arguments.arm)
    release = publishing.release_command(arguments.pipeline, arguments.arm)
    print(f"{pointer.live} is live, and stays so until `{release}`.")


def release(arguments: Namespace) -> None:
    with open_store(arguments.file.load()) as store:
        was_held = publishing.release(store, arguments.pipeline, arguments.arm)
    print("Released: the next run can go live." if was_held else "There was no hold to release.")
