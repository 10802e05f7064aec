"""Whether a new version is fit to replace the live one. Each check yields the numbers that failed."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from recsys.config.settings import Gate
from recsys.serving.records import Listing, Origin, Version

# Counts below these swing too much to judge by.
MIN_PRODUCTS, MIN_EVENTS = 20, 100
CHURN_DEPTH = 10
_DAYS_FOR_GAPS, _DAYS_FOR_VOLUME = 90, 28


class Page(NamedTuple):
    """One product's listing in the live version, if that has it, and in the new one."""

    old: Listing | None
    new: Listing


def objections(
    settings: Gate, new: Version, live: Version, events_by_day: Mapping[date, int], churned: float | None
) -> list[str]:
    """`events_by_day` has the days before the new version's date. What was not measured never objects."""
    found = [*_stale(new.date, sorted(events_by_day)), *_near_empty_day(settings, events_by_day)]
    found += _shrank("products", new.products, live.products, MIN_PRODUCTS, settings, "min_input")
    found += _shrank("events", new.events, live.events, MIN_EVENTS, settings, "min_input")
    is_same_method = _method(new.origin) == _method(live.origin)
    if is_same_method or not new.covered:
        enough = MIN_PRODUCTS if new.covered else 1
        found += _shrank("products with recommendations", new.covered, live.covered, enough, settings, "min_coverage")
    if not is_same_method:
        return found
    was_retrained = new.origin.model != live.origin.model
    # A sound retraining reshuffles near ties, and with them most of a list.
    key = "max_retrained_churn" if was_retrained else "max_churn"
    if churned is not None and churned > getattr(settings, key):
        found.append(f"{churned:.1%} of what the pages show would change (gate.{key} = {getattr(settings, key):g})")
    if was_retrained and new.quality is not None and live.quality and new.quality < settings.min_metric * live.quality:
        found.append(
            f"the offline metric fell from {live.quality:.4g} to {new.quality:.4g} "
            f"(gate.min_metric = {settings.min_metric:g})"
        )
    return found


def _method(origin: Origin) -> tuple[str | None, ...]:
    return origin.recipe, origin.variant, origin.rules


def too_much_sold_out(settings: Gate, available: int, before: int, enough: int = MIN_PRODUCTS) -> str | None:
    return next(_shrank("available products", available, before, enough, settings, "min_input"), None)


def _shrank(what: str, now: int, before: int, enough: int, settings: Gate, key: str) -> Iterator[str]:
    share = getattr(settings, key)
    if before >= enough and now < share * before:
        yield f"{what} fell from {before:,} to {now:,} (gate.{key} = {share:g})"


def _stale(day: date, days: list[date]) -> Iterator[str]:
    """The silence before D may be one day longer than the shop's longest recent gap."""
    gaps = [(later - earlier).days for earlier, later in pairwise(days[-_DAYS_FOR_GAPS:])]
    if gaps and (silence := (day - days[-1]).days) > max(gaps) + 1:
        yield f"the newest event is {silence} days old ({days[-1]}), and the shop's longest recent gap is {max(gaps)}"


def _near_empty_day(settings: Gate, events_by_day: Mapping[date, int]) -> Iterator[str]:
    """Against a quiet day and not an average one, so that a shop's usual Sunday passes."""
    days = sorted(events_by_day)
    usual = sorted(events_by_day[day] for day in days[-1 - _DAYS_FOR_VOLUME : -1])
    quiet = usual[len(usual) // 10] if usual else 0
    if quiet >= MIN_EVENTS and (newest := events_by_day[days[-1]]) < settings.min_last_day * quiet:
        yield (
            f"{days[-1]} has {newest:,} events, where a quiet day has {quiet:,} "
            f"(gate.min_last_day = {settings.min_last_day:g})"
        )


def churn(pages: Iterable[Page]) -> float | None:
    """The mean share of a page's first products that differ between two versions, where both show some.

    A list that is only shorter or longer has not churned.
    """
    shown = ((set(first_shown(old)), set(first_shown(new))) for old, new in pages if old)
    kept = [len(old & new) / min(len(old), len(new)) for old, new in shown if old and new]
    return 1 - mean(kept) if len(kept) >= MIN_PRODUCTS else None


def first_shown(listing: Listing) -> list[str]:
    if listing.assortments:
        return [item_id for item_id in listing.assortments[0].items if item_id != listing.item_id]
    return [alternative.other_id for alternative in listing.alternatives[:CHURN_DEPTH]]
