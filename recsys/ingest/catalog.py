"""A shop's product files to the canonical catalogue."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from recsys.ingest.files import is_url
from recsys.ingest.header import column_name, open_text, read_header
from recsys.ingest.prices import parse_prices
from recsys.ingest.set_aside import SetAside
from recsys.places import Place

REQUIRED = ("id", "title")
CANONICAL = (*REQUIRED, "description", "category", "brand", "price", "images", "group_id", "available")

_AVAILABLE = dict.fromkeys(("", "1", "1.0", "true", "yes", "y", "in_stock", "instock", "available"), True)
_AVAILABLE |= dict.fromkeys(("0", "0.0", "false", "no", "n", "out_of_stock", "outofstock", "sold_out"), False)
_TOTALS = ("total", "totals", "grand_total", "subtotal", "sum")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class CatalogFile(NamedTuple):
    """`name` is for messages. Relative paths of photos start from `photo_folder`."""

    name: str
    path: Place
    photo_folder: Place


def attribute_columns(catalog: pd.DataFrame) -> list[str]:
    return [column for column in catalog.columns if column not in CANONICAL]


def joined_text(catalog: pd.DataFrame, columns: list[str]) -> list[str]:
    return [" ".join(filter(None, cells)) for cells in zip(*(catalog[column] for column in columns), strict=True)]


def variant_groups(group_ids: pd.Series) -> np.ndarray:
    """A number that a product shares with its variants alone. A blank group is no group."""
    codes, _ = pd.factorize(group_ids)
    return np.where(group_ids == "", len(codes) + np.arange(len(codes)), codes).astype(np.int64)


def read_catalog(files: Sequence[CatalogFile], decimal_mark: str | None) -> tuple[pd.DataFrame, list[SetAside]]:
    """The products of `files`, and the rows that were broken.

    `price` is in money units, `images` holds lists of absolute paths or addresses, `available` is boolean, and
    every other column is text.
    """
    set_aside: list[SetAside] = []
    products: dict[str, dict[str, object]] = {}
    for name, path, photo_folder in files:
        rows = list(_rows(path, name, set_aside))
        prices = parse_prices([row.get("price", "") for _, row in rows], decimal_mark, name)
        for (line, row), price in zip(rows, prices, strict=True):
            where = f"{name} line {line}"
            available = _AVAILABLE.get(column_name(row.get("available", "")))
            if not row["id"]:
                set_aside.append(SetAside(where, "without an id", row["title"]))
            elif not row["title"] and column_name(row["id"]).rstrip(":") in _TOTALS:
                set_aside.append(SetAside(where, "of totals", row["id"]))
            elif row["id"] in products:
                set_aside.append(SetAside(where, "with the id of an earlier row", row["id"]))
            elif price is None:
                set_aside.append(SetAside(where, "with an unreadable price", row["price"]))
            elif available is None:
                set_aside.append(SetAside(where, "with `available` neither true nor false", row["available"]))
            else:
                products[row["id"]] = row | {
                    "category": " > ".join(_pieces(row.get("category", ""), ">")),
                    "price": price,
                    "images": [_locate(image, photo_folder) for image in _pieces(row.get("images", ""), "|")],
                    "available": available,
                }
    catalog = pd.DataFrame(products.values())
    return catalog.reindex(columns=[*CANONICAL, *attribute_columns(catalog)], fill_value="").fillna(""), set_aside


def _rows(path: Place, name: str, set_aside: list[SetAside]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each well-formed row, with the line that it starts on."""
    with open_text(path, name) as text:
        header = read_header(text, name, REQUIRED)
        if header is None:
            return
        width = max(position for position, column in enumerate(header.columns) if column) + 1
        reader = csv.reader(text, delimiter=header.separator, strict=True, skipinitialspace=True)
        while True:
            line = len(header.lines) + reader.line_num + 1
            try:
                cells = [" ".join(_CONTROL.sub(" ", cell).split()) for cell in next(reader)]
            except StopIteration:
                return
            except csv.Error as error:
                # An unclosed quote swallows the lines after it, and each of them may have been a product.
                lost = range(line, len(header.lines) + reader.line_num + 1)
                set_aside += (SetAside(f"{name} line {n}", "with broken quoting or size", str(error)) for n in lost)
                continue
            if not any(cells):
                continue
            if len(cells) < width or any(cells[len(header.columns) :]):
                reason = "with more or fewer fields than the header"
                set_aside.append(SetAside(f"{name} line {line}", reason, header.separator.join(cells)))
                continue
            row = {column: cell for column, cell in zip(header.columns, cells, strict=False) if column}
            if any(row[column].lower() != column for column in REQUIRED):  # else the header, repeated
                yield line, row


def _pieces(cell: str, separator: str) -> list[str]:
    return [piece.strip() for piece in cell.split(separator) if piece.strip()]


def _locate(image: str, folder: Place) -> str:
    return image if is_url(image) else str(folder / image.replace("\\", "/"))
