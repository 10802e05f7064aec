"""Where the catalogue is, and the declarative mapping from a shop's export onto the canonical table."""

from typing import Literal, Self

from pydantic import model_validator

from recsys.config.formats import CANONICAL_FORMAT, Patterns, Recognisable, refuse_unknown, stored_formats
from recsys.config.section import Section, SharedPath

# A row meets it when every column of any one table has one of that column's values. A missing column is empty,
# but a table needs one that is there.
Condition = tuple[dict[str, Patterns], ...]
Role = Literal[
    "id",
    "title",
    "description",
    "category",
    "brand",
    "price",
    "sale_price",
    "sale_starts",
    "sale_ends",
    "sale_period",
    "currency",
    "images",
    "group_id",
    "variant_ids",
    "variants",
    "available",
    "quantity",
]


class CatalogFormat(Recognisable):
    """`columns` gives each role its columns, of which the first with a value counts; images and ids take them all.

    A product is hidden if its first row meets `hidden_if`. A row that meets `disabled_if` cannot be bought, and one
    that meets `no_offer_if` only describes its product. The column `pairs` holds more columns, as "name=value,...".
    An export that `guards_cells` puts an apostrophe before those that a spreadsheet would change.
    """

    columns: dict[Role, Patterns]
    attributes: dict[str, Patterns] | None = None
    blanks: Patterns = ()
    pairs: str = ""
    guards_cells: bool = False
    has_variant_rows: bool = False
    group_prefix: str = ""
    variants_pattern: str = "[^|]+"
    category_list: str = "|"
    category_levels: str = ">"
    has_root_category: bool = False
    images_are_relative: bool = False
    hidden_if: Condition = ()
    disabled_if: Condition = ()
    no_offer_if: Condition = ()
    untracked_if: Condition = ()

    @property
    def has_dated_sales(self) -> bool:
        return any(
            columns for role, columns in self.columns.items() if role.startswith("sale_") and role != "sale_price"
        )


def catalog_formats() -> dict[str, CatalogFormat]:
    return stored_formats("catalog_formats", CatalogFormat)


class Catalog(Section):
    """Without a `path`, the catalogue is derived from the events."""

    path: str = ""
    format: str = CANONICAL_FORMAT
    file_type: Literal["csv", "xml", "jsonl", "parquet"] | None = None
    columns: dict[Role, Patterns] = {}
    attributes: dict[str, Patterns] | None = None
    variants: Literal["fold", "separate", "ignore"] | None = None
    exclude: tuple[str, ...] = ()
    decimal_mark: Literal[".", ","] | None = None
    day_first: bool | None = None
    photo_folder: SharedPath | None = None

    @model_validator(mode="after")
    def _has_a_known_format(self) -> Self:
        refuse_unknown(self.format, catalog_formats())
        return self

    @property
    def mapping(self) -> CatalogFormat:
        """The named format, with this shop's own columns."""
        named = catalog_formats()[self.format]
        attributes = named.attributes if self.attributes is None else self.attributes
        return named.model_copy(update={"columns": named.columns | self.columns, "attributes": attributes})
