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
    pins: dict[str, tuple[str, ...]] = {}
    exclusions: dict[str, tuple[str, ...]] = {}
    price_band: Annotated[tuple[Ratio, Ratio], ascending("[lowest, highest], such as [0.5, 2]")] | None = None
    same_category: bool = False
    max_per_brand: PositiveInt | None = None


class Availability(Section):
    path: str = ""
    snapshot: bool = False
    columns: dict[Role, Patterns] = {}
