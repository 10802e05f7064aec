"""Each pipeline's evaluation as a Markdown page."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

FILE = "report.md"
NOT_MEASURED = "not measured"
_WIDEST_PADDING = 24


def _text(cell: object) -> str:
    """Titles come from the shop, and must not turn into markup."""
    return re.sub(r"[\\`*_\[\]<>|&!]", r"\\\g<0>", str(cell))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Padded, so that it reads in a terminal too."""
    cells = [list(map(_text, row)) for row in (header, ["---"] * len(header), *rows)]
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(*cells, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def _shares(table: Mapping[str, Mapping[str, float]] | None) -> str:
    if not table:
        return f"{NOT_MEASURED.capitalize()}."
    header = ["method", *(measure.replace("_", " ") for measure in next(iter(table.values())))]
    return _table(
        header, ([name.replace("_", " "), *(f"{x:.2%}" for x in row.values())] for name, row in table.items())
    )


def by_popularity(metrics: Mapping[str, Any]) -> str:
    if not metrics["cases"]:
        return f"{NOT_MEASURED.capitalize()}: no session since {metrics['test_start']} has two products."
    sections = [
        f"A case is a product in a session from {metrics['test_start']} until before {metrics['test_end']}, with the "
        f"other products {metrics['wanted']} in that session. No method saw an event of those days. Cold products had "
        "no click before, and the head had half of all clicks. Figures are percentages, with 95% intervals."
    ]
    for name, group in metrics["groups"].items():
        sections.append(f"## {name.capitalize()} products: {group['cases']:,} cases")
        rows = [
            [
                method.replace("_", " "),
                *(f"{100 * x:.1f} ({100 * low:.1f}–{100 * high:.1f})" for x, low, high in row.values()),
            ]
            for method, row in group["methods"].items()
        ]
        sections += [_table(["method", *next(iter(group["methods"].values()))], rows)] if rows else []
    return "\n\n".join(sections)


def alternatives_report(metrics: Mapping[str, Any]) -> str:
    sections = [
        "# Alternatives",
        by_popularity(metrics),
        f"## Precision and recall over all {metrics['cases']:,} cases",
        _shares(metrics["raw"]),
        f"## Precision and recall over the {metrics['common_cases']:,} cases that both baselines cover",
        _shares(metrics["commonly_covered"]),
        "## Share of the catalogue that has a list",
        _shares(metrics["coverage"]),
    ]
    return "\n\n".join(sections) + "\n"


def assortments_report(metrics: Mapping[str, Any], topics: Mapping[str, Sequence[Mapping[str, Any]]]) -> str:
    measured = {name: variant for name, variant in metrics.items() if variant}
    sizes = sorted({size for variant in measured.values() for size in variant["topics_per_assortment"]})

    def summary(name: str, variant: Mapping[str, Any]) -> list[object]:
        figures = ((variant["jaccard"], ".5f"), (variant["auc"], ".3f"))
        spelled = (NOT_MEASURED if figure is None else format(figure, spec) for figure, spec in figures)
        return [name, variant["assortments"], *spelled, *(f"{x:.1%}" for x in variant["catalogue_use"].values())]

    sections = [
        "# Assortments",
        _table(
            ["variant", "assortments", "mean Jaccard", "AUC", "pieces in others' sets", "places of the busiest 1%"],
            (summary(*variant) for variant in measured.items()),
        ),
        "## Assortments by their number of topics",
        _table(
            ["topics", *measured],
            (
                [size, *(variant["topics_per_assortment"].get(size, 0) for variant in measured.values())]
                for size in sizes
            ),
        ),
    ]
    for name, described in topics.items():
        rows = (
            [
                number,
                " ".join(topic["words"]),
                "; ".join(f"{title} ({item_id})" for item_id, title in topic["products"]),
            ]
            for number, topic in enumerate(described)
            if topic["products"]
        )
        sections += [f"## Top products of each {name} topic", _table(["topic", "words", "products"], rows)]
    return "\n\n".join(sections) + "\n"
