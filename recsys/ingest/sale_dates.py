"""The days on which sales start and end. The whole column settles whether the day or the month comes first."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime

from recsys.errors import BadInput

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)(?!\d)")
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)", r"(?P<month>[A-Za-z]{3})[A-Za-z]*", r"(?P<year>\d{4})"
_DAY_THEN_NAME, _NAME_THEN_DAY = (
    re.compile(f"{_DAY}[ -]{_MONTH},?[ -]{_YEAR}"),
    re.compile(f"{_MONTH} {_DAY},? {_YEAR}"),
)


def parse_days(texts: Iterable[str], day_first: bool | None, name: str) -> dict[str, date]:
    """For each text that starts with a date. A time after it is ignored."""
    distinct, days = set(texts), {}
    year_last = {text: match for text in distinct if (match := _YEAR_LAST.match(text))}
    # Nobody puts the month first with dots.
    unsettled = sorted(text for text, match in year_last.items() if match[2] != "." and int(match[1]) != int(match[3]))
    if unsettled and day_first is None:
        day_first, month_first = (any(int(year_last[text][part]) > 12 for text in unsettled) for part in (1, 3))
        if day_first == month_first:
            raise BadInput(
                f'{name}: in the sale date "{unsettled[0]}" either the day or the month could come first. '
                "Set catalog.day_first to true or false."
            )
    for text in distinct:
        with suppress(ValueError):
            if match := _YEAR_FIRST.match(text):
                days[text] = date(*map(int, match.groups()))
            elif match := year_last.get(text):
                day, month = (match[1], match[3]) if day_first or match[2] == "." else (match[3], match[1])
                days[text] = date(int(match[4]) + (2000 if len(match[4]) == 2 else 0), int(month), int(day))
            elif match := _DAY_THEN_NAME.match(text) or _NAME_THEN_DAY.match(text):
                days[text] = datetime.strptime(" ".join(match.group("day", "month", "year")), "%d %b %Y").date()
    return days
