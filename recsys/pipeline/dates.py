"""The date D of a run, which means: events before the start of day D."""

from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

from recsys.config.settings import Shop
from recsys.errors import BadInput
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.event_days import count_events, days_before, stored_days

USUAL_SILENCE = timedelta(7)
_GAPS_REMEMBERED = 90


def today(shop: Shop) -> date:
    return shop.day_of(datetime.now(UTC))


def refuse_future(day: date, now: date) -> None:
    if day > now:
        raise BadInput(f"the date {day} is in the future. Give {now} or an earlier one.")


def default_date(events: Artefact, now: date) -> date:
    """The day after the newest event that is not in the future, and at most today."""
    past = days_before(events, now + timedelta(1))
    return min(past[-1].date + timedelta(1), now) if past else now


def describe_future_events(events: Artefact, now: date) -> str | None:
    future = [day for day in stored_days(events) if day.date > now]
    if not future:
        return None
    listed = ", ".join(str(day.date) for day in future[:5]) + (", ..." if len(future) > 5 else "")
    return f"set aside {count_events(future).total():,} events dated in the future: {listed}"


def refuse_outside_events(day: date, events: Artefact) -> None:
    """A shop may have quiet days, so D may trail its last event by a week, or by twice its longest recent gap."""
    days = stored_days(events)
    if not days:
        return
    earlier = [stored.date for stored in days_before(events, day)]
    if not earlier:
        raise BadInput(
            f"the date {day} is outside the events' range: they start on {days[0].date}, and a run uses those "
            f"before its date. Run for {days[0].date + timedelta(1)} or later, once that day has come, "
            "or remove [events] to use content alone."
        )
    longest_gap = max(
        (b - a for a, b in pairwise(earlier[-_GAPS_REMEMBERED:]) if (b - a).days < 365), default=timedelta()
    )
    if day - earlier[-1] > max(USUAL_SILENCE, 2 * longest_gap):
        raise BadInput(
            f"the date {day} is outside the events' range: the last one before it is on {earlier[-1]}. "
            f"Give {earlier[-1] + timedelta(1)}, or add the newer events."
        )


def last_retraining(day: date, every_days: int) -> date:
    """From D alone, so that a backfill agrees with the scheduled run. With 7 it is a Monday."""
    return day - timedelta((day.toordinal() - 1) % every_days)
