"""Each pipeline's metrics, beside the baselines and the live version."""

from collections.abc import Mapping
from typing import Any

from recsys.report.content import NOT_MEASURED, Bars, Metrics, Series, Table, label
from recsys.serving.records import Version

OWN, LIVE = "this version", "live version"


def _shares(title: str, table: Mapping[str, Mapping[str, float]] | None) -> list[Table]:
    rows = [[label(name), *(f"{x:.1%}" for x in row.values())] for name, row in (table or {}).items()]
    return [Table(title, ["method", *map(label, next(iter(table.values())))], rows)] if table else []


def describe_cases(metrics: Mapping[str, Any]) -> str:
    if not metrics["cases"]:
        return f"{NOT_MEASURED.capitalize()}: no session since {metrics['test_start']} has two products."
    return (
        f"A case is a product in a session from {metrics['test_start']} until before {metrics['test_end']}, with the "
        f"other products {metrics['wanted']} in that session. No method saw an event of those days. Cold products had "
        "no click before, and the head had half of all clicks. The tables give percentages, with 95% intervals."
    )


def by_popularity(metrics: Mapping[str, Any]) -> list[Table]:
    return [
        Table(
            f"{name.capitalize()} products: {group['cases']:,} cases",
            ["method", *next(iter(group["methods"].values()))],
            [
                [
                    label(method),
                    *(f"{100 * x:.1f} ({100 * low:.1f}–{100 * high:.1f})" for x, low, high in row.values()),
                ]
                for method, row in group["methods"].items()
            ],
        )
        for name, group in metrics["groups"].items()
        if group["methods"]
    ]


def _labelled(own: Mapping[str, float], recipe: str, live: float | None) -> dict[str, float]:
    """This version first, then the live one, then the baselines."""
    figures = {OWN: own[recipe], LIVE: live, **{label(name): x for name, x in own.items() if name != recipe}}
    return {name: figure for name, figure in figures.items() if figure is not None}


def of_alternatives(version: Version, live: Version | None) -> Metrics:
    metrics, before, bars = version.metrics, live.metrics if live else {}, []
    for table, column, title, note in (
        (
            "raw",
            "recall@10",
            "Recall at ten",
            "How much of what shoppers wanted next was listed.",
        ),
        ("coverage", "alone", "Coverage", "The share of the catalogue that has a list."),
    ):
        if metrics[table]:
            earlier = before[table][before["recipe"]][column] if before.get(table) else None
            figures = _labelled({name: row[column] for name, row in metrics[table].items()}, metrics["recipe"], earlier)
            bars.append(Bars(title, note, figures, ".1%", OWN))
    tables = [
        *by_popularity(metrics),
        *_shares(f"Precision and recall over all {metrics['cases']:,} cases", metrics["raw"]),
        *_shares(
            f"The same over the {metrics['common_cases']:,} that both baselines cover", metrics["commonly_covered"]
        ),
        *_shares("Share of the catalogue that has a list", metrics["coverage"]),
    ]
    other_weeks = before.get("raw") and before["test_end"] != metrics["test_end"]
    note = f" The live version was tested on the two weeks before {before['test_end']}." if other_weeks else ""
    return Metrics(bars, tables, describe_cases(metrics) + note)


def of_assortments(version: Version, live: Version | None) -> Metrics:
    own, before = version.metrics[str(version.origin.variant)], live.metrics[str(live.origin.variant)] if live else {}
    bars = []
    if own["jaccard"] is not None:
        figures = _labelled({OWN: own["jaccard"], **own["baselines"]}, OWN, before.get("jaccard"))
        bars.append(Bars("Clicked together", "Mean Jaccard of the sessions of a room's pieces.", figures, ".4f", OWN))
    if own["auc"] is not None:
        figures = _labelled({OWN: own["auc"], "chance": 0.5}, OWN, before.get("auc"))
        note = "AUC: how often a basket's own piece scores above another shopper's piece of its kind."
        bars.append(Bars("Chosen together", note, figures, ".3f", OWN))

    def row(name: str, variant: Mapping[str, Any]) -> list[str]:
        figures = ((variant["assortments"], ","), (variant["jaccard"], ".5f"), (variant["auc"], ".3f"))
        spelled = (NOT_MEASURED if figure is None else format(figure, spec) for figure, spec in figures)
        return [name, *spelled, *(f"{x:.1%}" for x in variant["catalogue_use"].values())]

    measured = {name: variant for name, variant in (version.metrics | {LIVE: before}).items() if variant}
    header = ["variant", "assortments", "mean Jaccard", "AUC", "pieces in others' sets", "places of the busiest 1%"]
    note = (
        "The baselines keep each room's seed, and fill its places with random pieces or best sellers of the same kinds."
    )
    if version.origin.recipe == "learned":
        note += " The learned recipe trains on these clicks, so its Jaccard checks a run and cannot compare recipes."
    if own["jaccard"] is None:
        note = f"Jaccard is {NOT_MEASURED}: there were no clicks in the last two months."
    return Metrics(
        bars, [Table("Each variant that was built", header, [row(*pair) for pair in measured.items()])], note
    )


def topic_histograms(version: Version) -> list[Series]:
    """A variant whose rooms were not built counts the published rooms in its topics."""
    published = version.metrics[str(version.origin.variant)]
    counted = {
        f"These rooms in {name} topics": histogram for name, histogram in published["in_other_topics"].items()
    } | {f"The {name} variant": own["topics_per_assortment"] for name, own in version.metrics.items() if own}
    histograms = {title: {int(size): n for size, n in own.items()} for title, own in counted.items() if own}
    sizes = [size for own in histograms.values() for size in own]
    return [
        Series(
            title,
            [own.get(size, 0) for size in range(min(sizes), max(sizes) + 1)],
            f"{min(sizes)} topics",
            f"{max(sizes)} topics",
            "columns",
        )
        for title, own in histograms.items()
    ]
