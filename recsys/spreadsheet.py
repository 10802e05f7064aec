"""CSV files that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

# Ids such as -42 or @home cannot call anything, and programs need them unchanged.
_FORMULA = re.compile(r"[=\t\r]|[-+@](?![\w.-]*\Z)")


def as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], raw: bool = False) -> None:
    """Unless `raw`, a cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header if raw else map(as_text, header))
        writer.writerows(rows if raw else (map(as_text, row) for row in rows))
