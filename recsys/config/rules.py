"""What a merchandiser decides, and where stock comes from between refreshes."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field, PositiveInt

from recsys.config.catalog import Role
from recsys.config.formats import Patterns
from recsys.config.section import Section, ascending

Ratio = Annotated[Decimal, Field(ge=0)]


class Rules(Section):
    blocked: tuple[str, ...] = ()
    """Ids that are never recommended. [Rules](rules.md) has more on all of these."""
    pins: dict[str, tuple[str, ...]] = {}
    """For an id, those that come first."""
    exclusions: dict[str, tuple[str, ...]] = {}
    """For an id, those that never appear with it."""
    price_band: Annotated[tuple[Ratio, Ratio], ascending("[lowest, highest], such as [0.5, 2]")] | None = None
    """The lowest and highest multiple of the product's price."""
    same_category: bool = False
    """Whether an alternative must share a category with its product."""
    max_per_brand: PositiveInt | None = None
    """The most alternatives of one brand in a list."""


class Availability(Section):
    path: str = ""
    """A file, folder or glob of stock and prices, local or on `hdfs://`."""
    snapshot: bool = False
    """Whether that file lists all that is in stock."""
    columns: dict[Role, Patterns] = {}
    """As `catalog.columns`, where the usual names do not fit."""
