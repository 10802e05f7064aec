"""The canonical catalogue's columns, and what is read off them."""

import numpy as np
import pandas as pd

CANONICAL = (
    "id",
    "title",
    "description",
    "category",
    "brand",
    "price",
    "images",
    "group_id",
    "variant_ids",
    "available",
)
# The stored table's list of all categories. `category` is the first of them.
CATEGORIES = "categories"
# Stored too, but no part of the canonical table.
INTERNAL = (CATEGORIES, "hidden", "offers")


def attribute_columns(catalog: pd.DataFrame) -> list[str]:
    return [column for column in catalog.columns if column not in (*CANONICAL, *INTERNAL)]


def joined_text(catalog: pd.DataFrame, columns: list[str]) -> list[str]:
    return [" ".join(filter(None, cells)) for cells in zip(*(catalog[column] for column in columns), strict=True)]


def variant_groups(group_ids: pd.Series) -> np.ndarray:
    """A number that a product shares with its variants alone. A blank group is no group."""
    codes, _ = pd.factorize(group_ids)
    return np.where(group_ids == "", len(codes) + np.arange(len(codes)), codes).astype(np.int64)


def first_photos(catalog: pd.DataFrame) -> list[str]:
    """For each product, the one that the shop lists first, or ""."""
    return [next(iter(paths), "") for paths in catalog.images]


def product_of(catalog: pd.DataFrame) -> dict[str, int]:
    """The row of every id that a product answers to: its own, which come first, and its variants'."""
    own = {item_id: row for row, item_id in enumerate(catalog.id)}
    return own | {item_id: row for row, variant_ids in enumerate(catalog.variant_ids) for item_id in variant_ids}
