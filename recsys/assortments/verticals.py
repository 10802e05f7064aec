"""Which kind of piece a product is, from phrases in its title and category."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from recsys.config.rooms import Room
from recsys.text import words
from recsys.workers import by_blocks

NO_KIND = ""
_PRODUCTS_PER_BLOCK = 25_000
_LIST_MARKS = re.compile(r"[,&+(|]| [-–/] ")
_AND, _FOR, _WITH = "and", "for", "with"
_JOINERS = {_AND, _FOR, _WITH}

Words = tuple[str, ...]


class _Match(NamedTuple):
    """Ordered so that the greatest wins: the longest, and then the last, as in "recliner sofa"."""

    length: int
    start: int
    phrase: Words


@lru_cache(100_000)
def stem(word: str) -> str:
    """Without an English plural."""
    return re.sub(r"(?<=ch|sh|ss)es$|(?<=\w\w[^s])s$", "", word)


def _stems(text: str) -> Words:
    return tuple(map(stem, words(_LIST_MARKS.sub(" and ", text))))


class _Phrases:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = set(map(_stems, phrases))
        self._first_words = {phrase[0] for phrase in self._phrases if phrase}
        self._lengths = sorted({len(phrase) for phrase in self._phrases})

    def find(self, text: Words) -> list[_Match]:
        return [
            _Match(length, start, text[start : start + length])
            for start in range(len(text))
            if text[start] in self._first_words
            for length in self._lengths
            if start + length <= len(text) and text[start : start + length] in self._phrases
        ]


class _Reading(NamedTuple):
    match: _Match | None
    is_accessory: bool
    before_extras: Words


class _Matcher:
    def __init__(self, room: Room) -> None:
        kinds = {kind: (name, phrases) for name in room.verticals for kind, phrases in room.kinds(name).items()}
        self._kind_of = {_stems(phrase): kind for kind, (_, phrases) in kinds.items() for phrase in phrases}
        self._phrases = _Phrases(phrase for _, phrases in kinds.values() for phrase in phrases)
        self._accessories = _Phrases(room.accessories)
        self._excluded = {
            kind: _Phrases((*room.exclude, *room.verticals[name].exclude)) for kind, (name, _) in kinds.items()
        }
        self._category = lru_cache(100_000)(self._read_category)

    def _read_category(self, category: str) -> tuple[list[list[Words]], Words, _Reading]:
        """What each level lists, and the deepest level that says something, with what it says."""
        levels = [_stems(level) for level in reversed(category.split(" > "))]
        readings = ((level, self._read(level)) for level in levels if self._is_telling(level))
        telling = ((level, reading) for level, reading in readings if reading.match or reading.is_accessory)
        return list(map(_listed, levels)), *next(telling, ((), self._read(())))

    def kind(self, title: str, category: str) -> str:
        by_title, (levels, level, by_category) = self._read(_stems(title)), self._category(category)
        if by_title.is_accessory or by_category.is_accessory:
            return NO_KIND
        best = by_title.match or by_category.match
        if best is None:
            return NO_KIND
        # A level such as "TV stands & bookcases" names several things, so it cannot overrule a title.
        if by_category.match and by_category.match.length > best.length and _AND not in level:
            best = by_category.match
        kind = self._kind_of[best.phrase]
        excluded = self._excluded[kind]
        # "Kitchen & dining" rules a chair out, but "Home & garden" does not.
        in_excluded_level = any(all(map(excluded.find, listed)) for listed in levels)
        return NO_KIND if in_excluded_level or excluded.find(by_title.before_extras) else kind

    def _is_telling(self, level: Words) -> bool:
        """Whatever is in "Sofas & loveseats" is a piece, but not whatever is in "Bed & bath"."""
        return all(map(self._phrases.find, _listed(level))) or not self._phrases.find(level)

    def _read(self, text: Words) -> _Reading:
        """What a text is about ends at the first joiner after a phrase: "sofa with cushions" is about a sofa."""
        matches = self._phrases.find(text)
        after_first = matches[0].start + matches[0].length if matches else 0
        end = next((position for position in range(after_first, len(text)) if text[position] in _JOINERS), len(text))
        best = max((match for match in matches if match.start < end), default=None)
        after_best = best.start + best.length if best else 0
        is_for_one = best is not None and _FOR in text[: best.start]
        is_accessory = is_for_one or any(
            # A "wardrobe 2 door" is no door.
            found.start >= after_best and not (found.start > after_best and text[found.start - 1].isdecimal())
            for found in self._accessories.find(text[:end])
        )
        extras = text.index(_WITH, after_first) if _WITH in text[after_first:] else len(text)
        return _Reading(best, is_accessory, text[:extras])


def _listed(text: Words) -> list[Words]:
    return [tuple(item.split()) for item in " ".join(text).split(f" {_AND} ")]


def assign_kinds(room: Room, titles: Sequence[str], categories: Sequence[str]) -> list[str]:
    """Each product's kind in the room (a vertical, or a part of one), or NO_KIND. The longest phrase wins.

    Of a product's several categories, joined by a bar, the first that gives it a kind counts.
    """
    matcher = _Matcher(room)
    products = list(zip(titles, categories, strict=True))

    def assign(rows: slice) -> list[str]:
        return [
            next(filter(None, (matcher.kind(title, category) for category in listed.split("|"))), NO_KIND)
            for title, listed in products[rows]
        ]

    kinds = list(chain.from_iterable(by_blocks("finding verticals", len(products), _PRODUCTS_PER_BLOCK, assign)))
    looser = {
        name: vertical.model_copy(update={"phrases": vertical.fallback, "fallback": ()})
        for name, vertical in room.verticals.items()
        if vertical.fallback and name not in kinds
    }
    return (
        assign_kinds(room.model_copy(update={"verticals": room.verticals | looser}), titles, categories)
        if looser
        else kinds
    )


def count_verticals(room: Room, kinds: Iterable[str]) -> dict[str, int]:
    counts = Counter(kinds)
    return {vertical: sum(counts[kind] for kind in room.kinds(vertical)) for vertical in room.verticals}


def has_place(kinds: pd.DataFrame) -> np.ndarray:
    """Whether each product has one in some room. With no rooms, all do."""
    return (kinds != NO_KIND).any(axis=1).to_numpy() if len(kinds.columns) else np.ones(len(kinds), bool)


def first_kinds(kinds: pd.DataFrame) -> np.ndarray:
    """Each product's kind in the first room that has a place for it."""
    kind = np.full(len(kinds), NO_KIND, object)
    for _, in_room in kinds.items():
        kind = np.where(kind == NO_KIND, in_room, kind)
    return kind


def number_types(kinds: np.ndarray, categories: pd.Series) -> np.ndarray:
    """A product's type is its kind in a room, or else its category."""
    return pd.factorize(pd.Series(np.where(kinds == NO_KIND, categories, kinds)).replace("", None))[0]
