"""The days that the events step stored."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

from recsys.config.events import CLICKS
from recsys.pipeline.artefacts import Artefact

# What a stored day counts, besides its events.
DAY_COUNTS = ("anonymous", "duplicates", "bots", "bot_sessions")


@dataclass(frozen=True)
class Day:
    """`tally_ids` stand for the source files that its rows came from, as they were then."""

    date: date
    artefact_id: str
    events: dict[str, int]
    tally_ids: list[str]


def stored_days(events: Artefact) -> list[Day]:
    """In order of date."""
    return [
        Day(date.fromisoformat(day), facts["id"], facts["events"], facts["files"])
        for day, facts in sorted(events.facts["days"].items())
    ]


def days_before(events: Artefact, end: date, span: int | None = None) -> list[Day]:
    """The days before `end`, or those among the last `span`."""
    start = end - timedelta(span) if span and span < end.toordinal() else date.min
    return [day for day in stored_days(events) if start <= day.date < end]


def count_events(days: list[Day]) -> Counter[str]:
    return sum((Counter(day.events) for day in days), Counter())


def count_clicks(days: list[Day]) -> int:
    return sum(day.events.get(event, 0) for day in days for event in CLICKS)
