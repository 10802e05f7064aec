"""A file of stock and prices, read as a catalogue's rows are."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path

from recsys.config.catalog import Catalog, CatalogFormat, Role, catalog_formats
from recsys.config.formats import CANONICAL_FORMAT
from recsys.errors import BadInput
from recsys.ingest.header import find_columns, recognise_format
from recsys.ingest.prices import refuse_mixed_currencies
from recsys.ingest.product_rows import RowReader
from recsys.ingest.records import columns_of, read_records
from recsys.ingest.set_aside import SetAside
from recsys.money import to_amount
from recsys.places import Place
from recsys.serving.stock import Change

_COLUMNS = {
    "id": ("id", "item_id", "sku", "variant_sku", "variant_id", "product_id"),
    "available": ("available", "availability", "in_stock", "in_stock?", "is_in_stock", "stock_status"),
    "quantity": ("quantity", "qty", "stock", "stock_quantity", "inventory", "inventory_quantity"),
    "price": ("price", "regular_price"),
    "sale_price": ("sale_price",),
    "sale_period": ("sale_price_effective_date",),
    "currency": ("currency",),
}
_ID: tuple[Role, ...] = ("id",)
_STOCK: tuple[Role, ...] = ("available", "quantity")
_PRICE: tuple[Role, ...] = ("price", "sale_price")


def read_stock(
    path: Place, name: str, settings: Catalog, day: date, currencies: Iterable[str], set_aside: list[SetAside]
) -> tuple[dict[str, Change], int]:
    """By id, and the number of rows. An id on several rows, as for several warehouses, is in stock if one says so.

    `currencies` are the catalogue's. A broken row changes nothing.
    """
    plain = CatalogFormat.model_validate({"columns": _COLUMNS | settings.columns})
    formats = catalog_formats() | {CANONICAL_FORMAT: plain}
    ids, telling = (
        [column for known in formats.values() for role in roles for column in known.columns.get(role, ())]
        for roles in (_ID, _STOCK + _PRICE)
    )
    before = len(set_aside)
    records = dict(read_records(path, name, None, [list(dict.fromkeys(ids)), list(dict.fromkeys(telling))], set_aside))
    rows = len(records) + len(set_aside) - before
    present = columns_of(records.values())
    # A shop's whole export says what its catalogue would.
    mapping = plain if settings.columns else formats[recognise_format(present, formats)]

    def columns(*roles: Role) -> list[str]:
        return find_columns([column for role in roles for column in mapping.columns.get(role, ())], present)

    if records and not columns(*_STOCK, *_PRICE):
        raise BadInput(f"{name}: no column gives stock or a price. Name one available, quantity or price.")
    id_columns, stock_columns = columns("id", "variant_ids"), columns(*_STOCK)
    named = (
        record.get(column, "")
        for record in records.values()
        for column in id_columns[: 1 if mapping is plain else None]
    )
    lines = dict.fromkeys(filter(None, named), Change(None, None))
    untitled = mapping.model_copy(
        update={"columns": mapping.columns | {"title": mapping.columns["id"]}, "attributes": {}}
    )
    own_currencies: set[str] = set()
    for row in RowReader(settings, untitled, name, Path(), day, own_currencies).read(records.items(), set_aside):
        is_stated = mapping is not plain or any(map(records[row.where].get, stock_columns))
        for item_id in (row.id, *row.variant_ids) if row.is_offer else ():
            earlier = lines.get(item_id, Change(None, None))
            in_stock = (row.available or bool(earlier.in_stock)) if is_stated else earlier.in_stock
            prices = filter(None, (to_amount(row.price), earlier.price))
            lines[item_id] = Change(in_stock, min(prices, default=None))
    refuse_mixed_currencies({*own_currencies, *currencies}, f"{name} and the catalogue")
    return lines, rows
