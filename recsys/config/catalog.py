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
    """A file, folder or glob, local or on [`hdfs://`](cluster.md), or an HTTP(S) address. `{date}` picks the latest
    snapshot on or before the run's date; in an address it is the run's date. Without it, the catalogue is
    [derived](formats.md#no-catalogue)."""
    format: str = CANONICAL_FORMAT
    """[Whose export](formats.md#catalogues) it is: `canonical`, `google`, `shopify`, `woocommerce` or `magento`."""
    file_type: Literal["csv", "xml", "jsonl", "parquet"] | None = None
    """`csv` is any delimited text. By default it follows from the name."""
    columns: dict[Role, Patterns] = {}
    """The shop's column, or columns, for each role, over the format's. `[]` leaves a role out."""
    attributes: dict[str, Patterns] | None = None
    """Each attribute's column, in place of the format's. A canonical table's are all its other columns."""
    variants: Literal["fold", "separate", "ignore"] | None = None
    """`separate` keeps each as a product, and its group for rooms and rules; `ignore` drops the groups. By default they
    fold, unless groups look unrelated. Shopify's always fold."""
    exclude: tuple[str, ...] = ()
    """Ids that are no products, such as postage. A variant's stands for its product."""
    decimal_mark: Literal[".", ","] | None = None
    """Needed only if the prices do not settle it."""
    day_first: bool | None = None
    """As `events.day_first`, for sales."""
    photo_folder: SharedPath | None = None
    """Where relative paths of photos start, local or on `hdfs://`. By default the catalogue's folder."""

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
