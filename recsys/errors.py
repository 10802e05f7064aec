"""Failures that reach the user as one message and an exit code."""

from collections.abc import Iterable
from difflib import get_close_matches


class Failure(Exception):
    """Something went wrong that another attempt may get past."""

    exit_code = 1


class BadInput(Failure):
    """The input is wrong, so a retry is useless. The message names the cause and the fix."""

    exit_code = 2


class UnknownItem(BadInput):
    """The live version has no product of that id."""


class NotLive(BadInput):
    """No version has been published yet."""


class StoreDown(Failure):
    """The store cannot be reached, or cannot be read."""


class Refused(Failure):
    """A version was not fit to go live."""

    exit_code = 3


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the likely spelling of `word`, or else every choice."""
    choices = sorted(known)
    if close := get_close_matches(word, choices, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {', '.join(choices)}."
