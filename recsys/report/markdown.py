"""Results as Markdown that reads in a terminal too."""

from collections.abc import Mapping
from typing import Any

from recsys.config.experiments import MAIN_ARM
from recsys.evaluation.experiment import CONFIDENCE, MIN_SUCCESSES, Measure, ReadOut
from recsys.ingest.set_aside import describe
from recsys.report import metrics
from recsys.report.content import NOT_MEASURED, Table


def _table(table: Table) -> str:
    cells = [list(map(str, row)) for row in (table.header, ["---"] * len(table.header), *table.rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return f"## {table.title}\n\n" + "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def by_popularity(backtests: Mapping[str, Any]) -> str:
    return "\n\n".join([metrics.describe_cases(backtests), *map(_table, metrics.by_popularity(backtests))])


def read_out(result: ReadOut) -> str:
    ratio = result.sample_ratio

    def row(name: str, measure: Measure) -> list[str]:
        rates = [f"{rate:.3%}" for rate in measure.rates.values()]
        if (lift := measure.lift) is None:
            return [name, *rates, NOT_MEASURED, "", "", f"needs {MIN_SUCCESSES} visitors who did so in each arm"]
        finding = "better" if lift.low > 0 else "worse" if lift.high < 0 else "no difference is shown"
        figures = [f"{lift.estimate:+.1%}", f"{lift.low:+.1%} to {lift.high:+.1%}", f"{lift.p_value:.2g}"]
        return [name, *rates, *figures, finding if ratio.is_sound else "void"]

    counts = (("visitors", result.visitors), ("impressions", result.impressions))
    table = Table(
        f"{result.pipeline.capitalize()}, while {result.arm} was shown: {result.first_day} to {result.last_day}",
        ["", MAIN_ARM, result.arm, "lift", f"{CONFIDENCE:.0%} interval", "p", "finding"],
        [
            *([name, *(f"{count:,}" for count in own.values()), "", "", "", ""] for name, own in counts),
            row("click-through", result.click_through),
            row("conversion", result.conversion),
        ],
    )
    check = f"{ratio.observed:.1%} of visitors had {result.arm}, and {ratio.expected:.1%} should"
    check += f" (p = {ratio.p_value:.2g})"
    advice = (
        "Check that both arms are logged alike. Keep other shares and stray impressions out with --since and --date."
    )
    lines = [
        f"The sample ratio is sound: {check}." if ratio.is_sound else f"SAMPLE RATIO MISMATCH: {check}. {advice}",
        *([f"Visitors left out: {describe(result.left_out)}."] if result.left_out else []),
    ]
    return "\n\n".join([_table(table), *lines])
