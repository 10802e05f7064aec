"""Products that can stand in for a room's pieces when those sell out."""

from collections import Counter
from itertools import chain

import numpy as np

from recsys.assortments.layout import Pool
from recsys.assortments.problem import Brief

# For each spare wanted, this many of those that fit the seed best are scored against the whole room.
_CONSIDERED = 4


def find_spares(brief: Brief, pieces: dict[int, Pool], slack: int | None, count: int) -> dict[int, list[int]]:
    """Up to `count` for each piece from its own pool, best first. `slack` is what the room leaves of its budget.

    Any choice of them keeps the budget, since each piece has its own share of the slack. No two are variants of each
    other or of a piece.
    """
    if not count:
        return {}
    sharing = Counter(pieces.values())
    room = [*brief.seed, *pieces]
    barred = brief.groups[room]
    caps = dict.fromkeys(pieces) if slack is None else _caps(brief, pieces, barred, slack)
    considered = {
        piece: brief.shortlists.best(pool, barred, caps[piece], count * (_CONSIDERED + sharing[pool] - 1)).tolist()
        for piece, pool in pieces.items()
    }
    scores = brief.scorer.scores(list(chain(*considered.values())), room)
    totals, ranked, start = scores.sum(axis=1), {}, 0
    for column, (piece, candidates) in enumerate(considered.items(), len(brief.seed)):
        rows = slice(start, start + len(candidates))
        ranked[piece] = [candidates[row] for row in np.argsort(scores[rows, column] - totals[rows], kind="stable")]
        start = rows.stop

    spares: dict[int, list[int]] = {piece: [] for piece in pieces}
    taken: set[int] = set()
    for _ in range(count):  # in turns, since two pieces may share a pool
        for piece, candidates in ranked.items():
            for candidate in candidates:
                if brief.groups[candidate] not in taken:
                    taken.add(brief.groups[candidate])
                    spares[piece].append(candidate)
                    break
    return spares


def _caps(brief: Brief, pieces: dict[int, Pool], barred: np.ndarray, slack: int) -> dict[int, int]:
    """The most that each piece's spares may cost. The slack goes first to pieces that have no cheaper spare."""
    caps = {piece: int(brief.prices[piece]) for piece in pieces}
    needs = {
        piece: max(0, int(brief.prices[cheapest]) - caps[piece])
        for piece, pool in pieces.items()
        for cheapest in brief.shortlists.bargains(pool, barred, caps[piece] + slack, 1)[:1]
    }
    for piece in sorted(needs, key=needs.__getitem__):
        if needs[piece] <= slack:
            caps[piece] += needs[piece]
            slack -= needs[piece]
    return {piece: cap + slack // len(pieces) for piece, cap in caps.items()}
