"""Starts Spark, and reports how far its jobs have come."""

import math
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from recsys.config.compute import Compute
from recsys.errors import Failure
from recsys.java import find_java
from recsys.progress import Progress

_ON_THIS_MACHINE = re.compile(r"local|spark://(localhost|127\.0\.0\.1):")
_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "WARN",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # A text that is no time must become null, and never an error about Spark 2's parser.
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    # The code that Spark generates for parsing is past the size that the JVM compiles unasked, and ran at half speed.
    "spark.driver.defaultJavaOptions": "-XX:+UseParallelGC -XX:-DontCompileHugeMethods",
    "spark.executor.defaultJavaOptions": "-XX:-DontCompileHugeMethods",
    # Hadoop's checksum files double the files written, and break on a name with a colon.
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    # Else a table of a million ids becomes part of the plan, which is copied by every rule.
    "spark.sql.execution.arrow.localRelationThreshold": "1m",
    # The pairs of a million products come close to the default of 1g. The driver's memory is the limit.
    "spark.driver.maxResultSize": "0",
    # The rest cut fixed costs that would dominate a small shop's run.
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "5000",
    "spark.shuffle.sort.bypassMergeThreshold": "1",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}
FEW_ROWS = 500_000
_FOR_FEW_ROWS = {
    # The JVM's optimising compiler would take more processor time than the job.
    "spark.driver.defaultJavaOptions": "-XX:+UseParallelGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
    "spark.sql.shuffle.partitions": "8",
}


@contextmanager
def spark_session(compute: Compute, timezone: str, scratch: Path, rows: float = math.inf) -> Iterator[SparkSession]:
    """`rows` is about how many it will read."""
    java = find_java().resolve()
    if (java.parent.parent / "lib").is_dir():  # else a launcher stub, which Spark finds on PATH by itself
        os.environ["JAVA_HOME"] = str(java.parent.parent)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.pop("SPARK_LOCAL_DIRS", None)  # it would override spark.local.dir
    settings = _SETTINGS | {
        "spark.driver.memory": compute.spark_memory,
        # Shuffle files hold user ids, so they go where a step's leftovers are removed.
        "spark.local.dir": str(scratch / "spark"),
    }
    if rows < FEW_ROWS:
        settings |= _FOR_FEW_ROWS
    if _ON_THIS_MACHINE.match(compute.spark_master):
        os.environ["SPARK_LOCAL_IP"] = settings["spark.driver.host"] = "127.0.0.1"
    settings |= compute.spark_settings | {"spark.sql.session.timeZone": timezone}
    builder = SparkSession.builder.appName("recsys").master(compute.spark_master)
    try:
        spark = builder.config(map=dict(settings)).getOrCreate()
    except (Py4JError, PySparkException) as error:
        raise Failure(f"Spark did not start: {_cause(error)[:500]}\nCheck the Spark settings of [compute].") from error
    finished = threading.Event()
    watcher = threading.Thread(target=_watch, args=(spark, finished), daemon=True)
    watcher.start()
    try:
        yield spark
    except (Py4JError, PySparkException, ConnectionError) as error:
        if not isinstance(error, Py4JJavaError | PySparkException) or not _cause(error):
            raise Failure("Spark's Java process has ended. Was memory short? Run again.") from error
        if "OutOfMemoryError" in _cause(error):
            raise Failure(
                "Spark ran out of memory. Raise compute.spark_memory, or on a cluster the executors'."
            ) from error
        raise
    finally:
        finished.set()
        watcher.join()
        with suppress(Py4JError, ConnectionError):
            spark.stop()


def _cause(error: Exception) -> str:
    """The text of a Java error has to be asked of the JVM, which may have ended."""
    with suppress(Py4JError, ConnectionError):
        return str(error)
    return ""


def to_pandas(table: DataFrame) -> pd.DataFrame:
    """Only counts and samples come to the driver, never raw events."""
    return table.toArrow().to_pandas()


def _watch(spark: SparkSession, finished: threading.Event) -> None:
    """Spark plans as it goes, so the total grows with each stage."""
    tracker = spark.sparkContext.statusTracker()
    tasks: dict[int, int] = {}
    with Progress("Spark tasks", 0) as progress, suppress(Py4JError, ConnectionError):
        while not finished.wait(0.5):
            active = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
            tasks |= {stage.stageId: stage.numTasks for stage in active}
            total = sum(tasks.values())
            progress.reach(total - sum(stage.numTasks - stage.numCompletedTasks for stage in active), total)
