"""Reads the log of an A/B test with Spark. It stores nothing."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from functools import reduce
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recsys.config.experiments import MAIN_ARM, Experiment, LogSource
from recsys.config.load import ConfigFile
from recsys.config.settings import Config
from recsys.errors import BadInput
from recsys.evaluation.experiment import ReadOut, Sums, measure, sample_ratio
from recsys.ingest import events, set_aside
from recsys.ingest.event_cells import path_of, split_lines
from recsys.ingest.event_layout import inspect_file
from recsys.ingest.files import find_files, shown_name
from recsys.ingest.timestamps import evident_day_first
from recsys.pipeline.artefacts import Artefacts
from recsys.pipeline.quiet import quiet_frameworks
from recsys.progress import log, logging_as
from recsys.signals import exposures
from recsys.signals.spark import spark_session

_NO_ARM, _NO_VISITOR, _OTHER_PIPELINE = "impressions without an arm", "without a visitor", "of another pipeline"


def read_out(file: ConfigFile, pipeline: str, since: date | None, before: date) -> ReadOut:
    config = file.load()
    experiment = config.experiment(pipeline)
    if experiment is None or not experiment.log:
        raise BadInput(f"experiments.{pipeline}.log is missing: name the site's log of impressions and clicks there.")
    with (
        Artefacts(config).scratch() as scratch,
        quiet_frameworks(scratch / "noise.log") as console,
        logging_as("", console),
        spark_session(config.compute, config.shop.timezone, scratch) as spark,
    ):
        parsed = [rows for source in experiment.log for rows in _parse(spark, config, file.folder, pipeline, source)]
        if not parsed:
            raise BadInput(f"the files of experiments.{pipeline}.log are empty.")
        rows = reduce(DataFrame.unionByName, parsed).drop("line").cache()
        _account_for(rows, file.folder, config.limits.max_set_aside)
        in_period = (F.col("day") >= (since or date.fromtimestamp(0))) & (F.col("day") < before)
        used = F.isnull("problem") & (in_period | (F.col("event") != "impression"))
        return _compare(rows.where(used), pipeline, experiment)


def _parse(spark: SparkSession, config: Config, folder: Path, pipeline: str, source: LogSource) -> Iterator[DataFrame]:
    paths = find_files(folder, source.path, f"experiments.{pipeline}.log.path")
    if not (files := list(filter(None, (inspect_file(path, shown_name(folder, path), source) for path in paths)))):
        return
    cells, day_first = split_lines(spark, files, source.mapping), source.day_first
    if day_first is None and any(file.may_be_day_first for file in files):
        day_first = evident_day_first(cells, source.path, source.key)
    rows = events.parse_events(cells, source, day_first, config.sessions.anonymous, ("arm", "pipeline"))
    is_elsewhere = (F.col("event") != "purchase") & ~F.lower("pipeline").isin("", pipeline)
    problem = (
        F.when(F.isnotnull("problem"), F.col("problem"))
        .when(is_elsewhere, _OTHER_PIPELINE)
        .when(F.isnull("user_id"), _NO_VISITOR)
        .when((F.col("event") == "impression") & (F.col("arm") == ""), _NO_ARM)
    )
    yield rows.withColumns({"problem": problem, "arm": F.lower("arm")})


def _account_for(rows: DataFrame, folder: Path, max_share: float) -> None:
    """Each file is judged alone, as those of events are."""
    sound = {None, *set_aside.LEFT_OUT, _NO_VISITOR, _OTHER_PIPELINE}
    tallies, reasons = events.tally_files(rows).collect(), Counter[str]()
    for file in sorted({tally.file for tally in tallies if tally.problem not in sound}):
        own, name = [tally for tally in tallies if tally.file == file], shown_name(folder, path_of(file))
        broken = [tally for tally in own if tally.problem not in sound]
        examples = [set_aside.SetAside(name, tally.problem, (tally.value or "")[:100]) for tally in broken]
        problems = {tally.problem: tally.rows for tally in broken}
        set_aside.refuse_too_many(name, "rows", sum(tally.rows for tally in own), problems, examples, max_share)
    for tally in tallies:
        reasons.update({tally.problem: tally.rows} if tally.problem else {})
    aside = f"; set aside rows: {set_aside.describe(reasons)}" if reasons else ""
    log(f"read {sum(tally.rows for tally in tallies):,} rows{aside}")


def _compare(rows: DataFrame, pipeline: str, experiment: Experiment) -> ReadOut:
    """The test ran while its own arm was shown. Before and after, everybody saw the main one."""
    arms, moment = (MAIN_ARM, experiment.arm), F.unix_micros("timestamp")
    shown = exposures.impressions_of(rows, experiment.arm)
    [[start, end, first_day, last_day]] = shown.agg(F.min(moment), F.max(moment), F.min("day"), F.max("day")).collect()
    if start is None:
        raise BadInput(_no_impression(experiment.arm))
    visitors = exposures.visitors(rows, experiment.arm, (start, end), experiment.max_daily_impressions)
    counted, left_out = {}, Counter[str]()
    for group in exposures.sums_by_arm(visitors).collect():
        if group.left_out:
            left_out[group.left_out] += Sums(*group.conversion).visitors
        else:
            counted[group.arm] = group
    for arm in set(arms) - counted.keys():
        raise BadInput(_no_impression(arm) + (f" Left out: {set_aside.describe(left_out)}." if left_out else ""))
    clicks, purchases = ({arm: Sums(*counted[arm][name]) for arm in arms} for name in ("click_through", "conversion"))
    buyers = rows.where(F.col("event") == "purchase").select("user_id").distinct().count()
    log(f"{sum(own.successes for own in purchases.values()):,} of the log's {buyers:,} buyers bought during the test")
    return ReadOut(
        pipeline,
        experiment.arm,
        first_day,
        last_day,
        {arm: own.visitors for arm, own in clicks.items()},
        {arm: int(own.chances) for arm, own in clicks.items()},
        dict(left_out),
        sample_ratio(clicks[MAIN_ARM].visitors, clicks[experiment.arm].visitors, experiment.share),
        measure(clicks),
        measure(purchases),
    )


def _no_impression(arm: str) -> str:
    return f'no visitor has an impression of the arm "{arm}" alone in that period. Log the arm of each answer.'
