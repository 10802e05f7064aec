"""Prices as shops write them. The whole column settles what a point and a comma mean."""

import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import regex

from recsys.errors import BadInput
from recsys.money import MAX_AMOUNT, NO_PRICE, to_units

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč"
_PRICE = regex.compile(rf"(?P<before>{_CURRENCY})? ?(?P<number>[0-9.,][0-9., '’]*?) ?(?P<after>{_CURRENCY})?")
_NUMBER = {
    mark: regex.compile(
        rf"(?=.*[0-9])([0-9]*|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{2,3}})*{grouping}[0-9]{{3}})(?:[{mark}]([0-9]*))?"
    )
    for mark, grouping in ((".", "[, '’]"), (",", "[. '’]"))
}
# Too many currencies use "$" or "kr" to list them.
_SIGNS = {"€": ("EUR",), "£": ("GBP", "EGP"), "¥": ("JPY", "CNY")}
_CODES = ("EUR", "GBP", "JPY")
_ABSENT = {"", "-", "na", "n/a", "nan", "null", "none"}


def parse_prices(texts: Sequence[str], decimal_mark: str | None, name: str, currencies: set[str]) -> list[int | None]:
    """Each price in units; NO_PRICE if it is absent or zero; None if it is no price at all.

    `currencies` are those met so far, and gains these.
    """
    matches = {text: match for text in dict.fromkeys(texts) if (match := _PRICE.fullmatch(_plain(text)))}
    currencies.update(match[side] or "" for match in matches.values() for side in ("before", "after"))
    refuse_mixed_currencies(currencies, name)
    readings = {mark: {text: _units(match["number"], mark) for text, match in matches.items()} for mark in _NUMBER}
    units = readings[decimal_mark or _evident_mark(readings["."], readings[","], name)]
    return [NO_PRICE if text.lower() in _ABSENT else units.get(text) for text in texts]


def _plain(text: str) -> str:
    """Without full-width digits, or the exponent that a spreadsheet may write."""
    text = unicodedata.normalize("NFKC", text)
    if regex.fullmatch(r"[0-9](\.[0-9]+)?[eE][+-][0-9]{2}", text):
        return f"{Decimal(text):.4f}"
    return text


def _units(number: str, decimal_mark: str) -> int | None:
    match = _NUMBER[decimal_mark].fullmatch(number)
    if not match:
        return None
    amount = Decimal(f"0{''.join(filter(str.isdigit, match[1]))}.{match[2] or 0}")
    return (to_units(round(amount, 4)) or NO_PRICE) if amount <= MAX_AMOUNT else None


def _evident_mark(by_point: dict[str, int | None], by_comma: dict[str, int | None], name: str) -> str:
    need_point = [text for text in by_point if by_point[text] and not by_comma[text]]
    need_comma = [text for text in by_point if by_comma[text] and not by_point[text]]
    either = [text for text in by_point if by_point[text] and by_comma[text] and by_point[text] != by_comma[text]]
    if either and bool(need_point) == bool(need_comma):
        raise BadInput(
            f'{name}: in the price "{either[0]}" the mark could be for decimals or for thousands. '
            'Set catalog.decimal_mark to "." or ",".'
        )
    return "," if len(need_comma) > len(need_point) else "."


def refuse_mixed_currencies(currencies: set[str], name: str) -> None:
    named = sorted(currency for currency in currencies if currency)
    # "$15" beside "15 USD" is one currency written in two ways.
    codes = [currency for currency in named if regex.fullmatch("[A-Z]{3}", currency)]
    is_misfit = any(
        (sign in _SIGNS or code in _CODES) and code not in _SIGNS.get(sign, ())
        for code in codes
        for sign in named
        if sign != code
    )
    if len(codes) > 1 or len(named) - len(codes) > 1 or is_misfit:
        raise BadInput(f"{name}: prices mix currencies ({', '.join(named)}). Convert them to one.")
