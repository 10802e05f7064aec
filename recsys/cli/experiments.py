"""split and experiment."""

from argparse import Namespace
from datetime import timedelta

from recsys.cli.showing import print_json
from recsys.config.experiments import MAIN_ARM
from recsys.pipeline.dates import today
from recsys.pipeline.table import PIPELINES
from recsys.serving.arms import apply_split
from recsys.serving.connect import open_store


def split(arguments: Namespace) -> None:
    config = arguments.file.load()
    with open_store(config) as store:
        for pipeline in PIPELINES:
            apply_split(store, pipeline, config.running_experiment(pipeline))
            pointers = store.pointers(pipeline)
            for arm in config.arms(pipeline):
                if pointer := pointers.get(arm):
                    share = 1 - sum(own.share for own in pointers.values()) if arm == MAIN_ARM else pointer.share
                    print(f"{pipeline:<12}  {arm}: {100 * share:.4g}% of visitors get {pointer.live}")
                else:
                    print(f"{pipeline:<12}  {arm}: nothing is live until `recsys run {pipeline}`")


def experiment(arguments: Namespace) -> None:
    from recsys.pipeline.read_out import read_out
    from recsys.report import markdown

    before = arguments.date or today(arguments.file.load().shop) + timedelta(1)
    result = read_out(arguments.file, arguments.pipeline, arguments.since, before)
    print_json(result) if arguments.json else print(markdown.read_out(result))
