"""Keeps the availability table current, from catalogues and from files of stock and prices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from recsys.serving.records import Offer, Stock


class Change(NamedTuple):
    """What a file says about one id. None leaves that part as it is."""

    in_stock: bool | None
    price: float | None


def after_catalog(known: Mapping[str, Stock], listed: Iterable[Stock]) -> dict[str, Stock]:
    """A catalogue counts only where it differs from the last one, since a file of stock may be fresher than both.

    A product that has left the catalogue is withheld.
    """
    stocks = {}
    for stock in listed:
        if (before := known.get(stock.item_id)) and before.listed == stock.listed:
            stock = before if before.is_withheld == stock.is_withheld else replace(stock, current=before.current)
        elif before:
            stock = replace(stock, current=list(_carried_over(stock, before)))
        stocks[stock.item_id] = stock
    return stocks | {item_id: replace(known[item_id], is_withheld=True) for item_id in known.keys() - stocks.keys()}


def _carried_over(stock: Stock, before: Stock) -> Iterator[Offer]:
    """Variants with no id of their own are matched in order."""
    earlier = defaultdict(list)
    for old, now in zip(before.listed, before.current, strict=True):
        earlier[old.ids].append((old, now))
    for new in stock.listed:
        old, now = earlier[new.ids].pop(0) if earlier[new.ids] else (new, new)
        yield Offer(
            new.ids,
            now.in_stock if new.in_stock == old.in_stock else new.in_stock,
            now.price if new.price == old.price else new.price,
        )


def after_file(known: Mapping[str, Stock], changes: Mapping[str, Change], is_snapshot: bool) -> dict[str, Stock]:
    """A product's id stands for all its variants, in whatever the file says of none of them.

    A snapshot names all that is in stock.
    """

    def changed(stock: Stock) -> Iterator[Offer]:
        lines = [next((changes[own] for own in offer.ids if own in changes), None) for offer in stock.current]
        is_a_variant = any(stock.item_id in offer.ids for offer in stock.current)
        whole = None if is_a_variant else changes.get(stock.item_id)
        stocked, priced = (any(line and line[part] is not None for line in lines) for part in (0, 1))
        for offer, line in zip(stock.current, lines, strict=True):
            of_stock, of_price = line if stocked else whole or line, line if priced else whole
            in_stock = of_stock.in_stock if of_stock else (False if is_snapshot else None)
            price = of_price.price if of_price else None
            yield Offer(offer.ids, offer.in_stock if in_stock is None else in_stock, price or offer.price)

    return {item_id: replace(stock, current=list(changed(stock))) for item_id, stock in known.items()}


def known_ids(stocks: Mapping[str, Stock]) -> set[str]:
    return {*stocks, *(own for stock in stocks.values() for offer in stock.current for own in offer.ids)}


def differing(stocks: Mapping[str, Stock], known: Mapping[str, Stock]) -> list[Stock]:
    return [stock for item_id, stock in stocks.items() if stock != known.get(item_id)]


def count_available(stocks: Mapping[str, Stock]) -> int:
    return sum(stock.is_available for stock in stocks.values())
