"""What a merchandiser decides, and where stock comes from between refreshes."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field, PositiveInt, field_validator

from recsys.config.catalog import Role
from recsys.config.formats import Patterns
from recsys.config.section import Section

Ratio = Annotated[Decimal, Field(ge=0)]


class Rules(Section):
    blocked: tuple[str, ...] = ()
    pins: dict[str, tuple[str, ...]] = {}
    exclusions: dict[str, tuple[str, ...]] = {}
    price_band: tuple[Ratio, Ratio] | None = None
    same_category: bool = False
    max_per_brand: PositiveInt | None = None

    @field_validator("price_band")
    @classmethod
    def _is_a_range(cls, band: tuple[Decimal, Decimal] | None) -> tuple[Decimal, Decimal] | None:
        if band and band[0] > band[1]:
            raise ValueError("write it as [lowest, highest], such as [0.5, 2]")
        return band


class Availability(Section):
    path: str = ""
    snapshot: bool = False
    columns: dict[Role, Patterns] = {}
