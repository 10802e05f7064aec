"""Every command and option. A handler is imported only when its command runs."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from datetime import date
from decimal import Decimal, InvalidOperation
from pathlib import Path

from recsys.money import MAX_AMOUNT
from recsys.pipeline.table import PIPELINES


def _date(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f'"{text}" is no date: write it as 2024-04-01') from None
    return day


def _budget(text: str) -> Decimal:
    try:
        if 0 <= Decimal(text) <= MAX_AMOUNT:
            return Decimal(text)
    except InvalidOperation:
        pass
    raise ArgumentTypeError(f'"{text}" is no amount from 0 to {MAX_AMOUNT}: write it as 2500 or 2499.99')


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name:
        raise ArgumentTypeError(f'write "{text}" as NAME=VALUE')
    return name, value


def _add_config_options(parser: ArgumentParser, overrides: str) -> None:
    parser.add_argument("--config", type=Path, default=SUPPRESS, metavar="FILE", help="default: ./recsys.toml")
    parser.add_argument(
        "--set", dest=overrides, action="append", default=[], metavar="KEY=VALUE", help="change a setting"
    )


def parse(argv: Sequence[str] | None) -> Namespace:
    parser = ArgumentParser(prog="recsys", description="Alternative products and whole-room assortments for a shop.")
    _add_config_options(parser, "early_overrides")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, purpose: str, takes_pipeline: bool = False) -> ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose)
        added.set_defaults(handler=handler)
        _add_config_options(added, "overrides")
        if takes_pipeline:
            added.add_argument("pipeline", choices=PIPELINES)
        return added

    demo = command("demo", "running:demo", "generate a shop and run both pipelines on it")
    demo.add_argument("folder", type=Path, nargs="?", default=Path("demo-shop"), metavar="DIR")
    demo.add_argument("--seed", type=int, default=1, help="of the generated shop")

    init = command("init", "running:init", "recognise a shop's files, and write a commented recsys.toml")
    init.add_argument("folder", type=Path, nargs="?", metavar="DIR")
    init.add_argument("--catalog", metavar="PATH", help="a file, folder, quoted glob or address")
    init.add_argument("--events", metavar="PATH", help="a file, folder or quoted glob")

    command("check", "running:check", "test the config, Java, GPU and store, and report on the data")

    run = command("run", "running:run", "run all of a pipeline's steps, through publishing", True)
    evaluate = command("evaluate", "running:evaluate", "compare both recipes' alternatives and the baselines, by time")
    for dated in (run, evaluate):
        dated.add_argument("--date", type=_date, help="use events before this day (default: the day after the newest)")

    step = command("step", "running:step", "run one step, as an Airflow task does", True)
    step.add_argument("step", metavar="STEP")
    step.add_argument("--date", type=_date, required=True)
    for dated in (run, step):
        dated.add_argument("--model-date", type=_date, help="the date that models train on (default: --date)")
    step.add_argument("--run", metavar="ID", help="the longer run that the step is part of, for retention to spare")
    step.add_argument(
        "--input", type=_assignment, action="append", default=[], metavar="STEP=ID", help="an artefact to use"
    )

    show = command("show", "showing:show", "what the site would show for a product, and why", True)
    show.add_argument("item", metavar="ITEM")

    export = command("export", "exporting:export", "write an input as it was understood, or the live version")
    export.add_argument("table", choices=["catalog", "events", *PIPELINES])
    export.add_argument("--out", type=Path, required=True, metavar="FILE")
    export.add_argument("--raw", action="store_true", help="leave cells that a spreadsheet would run as formulas")

    compose = command("compose", "composing:compose", "build a set around the given pieces")
    compose.add_argument("items", nargs="+", metavar="ITEM")
    compose.add_argument("--budget", type=_budget, metavar="N", help="for the whole set, the given pieces included")
    compose.add_argument("--count", type=_assignment, action="append", default=[], metavar="VERTICAL=N")
    compose.add_argument("--room", help="default: the one with a place for most of the pieces")
    compose.add_argument("--style", help="a number or words from `recsys styles`")

    styles = command("styles", "composing:styles", "list the styles that a set can be asked for in")

    rank = command("rank", "composing:rank", "score how well candidates fit rooms")
    rank.add_argument("questions", type=Path, metavar="IN.jsonl")
    rank.add_argument("--out", type=Path, required=True, metavar="OUT.jsonl")

    versions = command("versions", "versions:versions", "list the stored versions, and which are live")
    rollback = command("rollback", "versions:rollback", "switch back to an earlier version, and hold it", True)
    rollback.add_argument("--to", metavar="VERSION", help="default: the one that was live before")
    release = command("release", "versions:release", "end a rollback's hold", True)

    stock = command("availability", "upkeep:availability", "apply a file of stock and prices, with no refresh")
    stock.add_argument("stock", nargs="?", metavar="FILE", help="default: availability.path")
    stock.add_argument("--snapshot", action="store_true", help="what the file does not name is sold out")
    stock.add_argument("--force", action="store_true", help="even if most of the shop would be sold out")

    retention = command("retention", "upkeep:retention", "remove old versions and artefacts, and erased events")
    retention.add_argument("--dry-run", action="store_true", help="only say what would be removed")

    serve = command("serve", "serving:serve", "run the HTTP API and the room builder")
    serve.add_argument("--host", default="127.0.0.1", help="default: %(default)s, which only this machine reaches")
    serve.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    command("split", "experiments:split", "apply the config's A/B tests to the store now, and list the arms")
    experiment = command("experiment", "experiments:experiment", "read an A/B test's lift from the site's log", True)
    experiment.add_argument("--since", type=_date, metavar="DATE", help="default: the arm's first impression")
    experiment.add_argument("--date", type=_date, help="use impressions before this day (default: all)")

    for printer in (evaluate, show, compose, styles, versions, experiment):
        printer.add_argument("--json", action="store_true")
    run.add_argument("--arm", help="only this arm of an A/B test (default: all)")
    for armed in (step, show, export, compose, styles, rank, rollback, release):
        armed.add_argument("--arm", default="main", help="of an A/B test (default: %(default)s)")

    arguments = parser.parse_args(argv, Namespace(config=Path("recsys.toml")))
    # Imported after parsing, so that --help need not wait for it.
    from recsys.config.load import ConfigFile

    arguments.file = ConfigFile(arguments.config, [*arguments.early_overrides, *arguments.overrides])
    return arguments
