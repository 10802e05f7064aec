"""demo, init, check, run, step and evaluate."""

import shlex
from argparse import Namespace

from recsys.config.load import ConfigFile
from recsys.errors import BadInput
from recsys.pipeline import reports
from recsys.pipeline.runner import Run
from recsys.pipeline.table import PIPELINES
from recsys.progress import log
from recsys.report import markdown


def run(arguments: Namespace) -> None:
    arms, day = [arguments.arm] if arguments.arm else arguments.file.load().arms(arguments.pipeline), arguments.date
    for arm in arms:
        if len(arms) > 1:
            log(f"the arm {arm}:")
        with Run(arguments.file, arguments.pipeline, day, arguments.model_date, arm=arm) as pipeline:
            print(pipeline.everything(), flush=True)
            day = pipeline.date


def step(arguments: Namespace) -> None:
    dates = (arguments.date, arguments.model_date)
    with Run(arguments.file, arguments.pipeline, *dates, arguments.run, arguments.arm) as pipeline:
        print(pipeline.in_this_process(arguments.step, dict(arguments.input)))


def evaluate(arguments: Namespace) -> None:
    from recsys.cli.showing import print_json
    from recsys.evaluation.alternatives import side_by_side

    backtests = []
    for recipe in ("paper", "learned"):
        overrides = [*arguments.file.overrides, f"alternatives.recipe={recipe}"]
        if recipe != arguments.file.load().alternatives.recipe:
            overrides.append("alternatives.min_score=default")  # a cut-off suits only the recipe that it was set for
        log(f"the {recipe} recipe:")
        with Run(ConfigFile(arguments.file.path, overrides), "alternatives", arguments.date) as pipeline:
            pipeline.settle_date()
            backtests.append(pipeline.artefact("backtest").facts)
    metrics = side_by_side(backtests)
    print_json(metrics) if arguments.json else print(markdown.by_popularity(metrics))


def init(arguments: Namespace) -> None:
    from recsys.init.survey import write_config

    path = arguments.folder / "recsys.toml" if arguments.folder else arguments.file.path
    write_config(ConfigFile(path, arguments.file.overrides), arguments.catalog, arguments.events)
    print(f"Wrote {path}. Read its guesses, and then run `recsys check` beside it.")


def check(arguments: Namespace) -> None:
    from recsys.pipeline.check import INPUTS, findings
    from recsys.pipeline.data_gaps import NEEDED, data_gaps

    with Run(arguments.file, "assortments") as pipeline:
        found = list(findings(pipeline))
        gaps = []
        if all(finding.is_fine for finding in found if finding.subject in INPUTS):
            gaps = list(data_gaps(pipeline.config, pipeline.date, {name: pipeline.artefact(name) for name in NEEDED}))
    for finding in found:
        print(f"{'ok' if finding.is_fine else 'FAILS':<6}{finding.subject:<12}{finding.detail}")
    if gaps:
        print("\nGaps in the data, and what they cost:", *gaps, sep="\n  ")
    if failures := [f"{finding.subject}: {finding.detail}" for finding in found if not finding.is_fine]:
        raise BadInput("a run would fail.\n" + "\n".join(failures))


def demo(arguments: Namespace) -> None:
    from recsys.demo.shop import EXAMPLE_ITEM, write_shop

    file = ConfigFile(write_shop(arguments.folder, arguments.seed), arguments.file.overrides)
    log(f"{arguments.folder} holds a made-up shop, generated from seed {arguments.seed}")
    written = []
    for pipeline in PIPELINES:
        with Run(file, pipeline) as run:
            run.everything()
            written.append(reports.find(run.artefacts, run.id))
    print("Both pipelines ran on the generated shop. Try:")
    config = shlex.quote(str(file.path))
    for command in (
        *(f"show {pipeline} {EXAMPLE_ITEM}" for pipeline in PIPELINES),
        f"compose {EXAMPLE_ITEM} --budget 3000",
        "serve  # the API, and a room builder to try in a browser",
    ):
        print(f"  recsys --config {config} {command}")
    print("Open the reports in a browser. Their figures are from generated data:", *written, sep="\n  ")
