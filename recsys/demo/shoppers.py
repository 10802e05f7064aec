"""A year of shoppers, each with one favourite style."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random

from recsys.demo.furniture import KINDS, STYLES, Piece

FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)
DAYS = 366
SHOPPERS = 2500
# The chance that a view or a purchase ignores the shopper's style. Compares never do, and stay within one kind.
WHIM = 0.1
BOT_VIEWS = 250

Event = tuple[datetime, str, str, str, str]


def make_events(pieces: list[Piece], rng: Random) -> list[Event]:
    """Rows of (timestamp, user_id, item_id, event, session_id), in order of time."""
    shelves = defaultdict(list)
    for piece in pieces:
        shelves[piece.kind.name, piece.style.name].append(piece.id)
    sessions = (f"s{number}" for number in count(1))
    events: list[Event] = []

    def record(user: str, start: datetime, actions: Iterator[tuple[str, str]]) -> None:
        session = next(sessions)
        for position, (item_id, event) in enumerate(actions):
            events.append((start + timedelta(seconds=40 * position), user, item_id, event, session))

    def visit(style: str, kinds: list[str]) -> Iterator[tuple[str, str]]:
        for kind in kinds:
            shortlist = rng.sample(shelves[kind, style], rng.randint(1, 3))
            yield from ((item_id, "view") for item_id in shortlist)
            stray = rng.choice(shelves[kind, rng.choice(STYLES).name])
            if rng.random() < WHIM:
                yield stray, "view"
            if kind == kinds[0] and len(shortlist) > 1 and rng.random() < 0.6:
                yield from ((item_id, "compare") for item_id in shortlist)
            if rng.random() < 0.5:
                chosen = stray if rng.random() < WHIM else rng.choice(shortlist)
                yield from ((chosen, "cart"), (chosen, "purchase"))

    for number in range(1, SHOPPERS + 1):
        style, first_visit = rng.choice(STYLES).name, rng.randrange(-20, DAYS)
        user = "" if rng.random() < 0.1 else f"u{number}"
        for day in sorted(first_visit + rng.randrange(30) for _ in range(rng.randint(1, 3))):
            if 0 <= day < DAYS:
                start = FIRST_DAY + timedelta(days=day, seconds=rng.randrange(7 * 3600, 22 * 3600))
                record(user, start, visit(style, [kind.name for kind in rng.sample(KINDS, rng.randint(1, 4))]))
    for day in rng.sample(range(DAYS), 3):
        crawled = rng.sample(pieces, BOT_VIEWS)
        record("crawler", FIRST_DAY + timedelta(days=day), ((piece.id, "compare") for piece in crawled))
    return sorted(events)
