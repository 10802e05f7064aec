"""What a request may hold, and how much."""

from decimal import Decimal
from typing import Annotated

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field

from recsys.client.client import MAX_ID_CHARACTERS, MAX_OPTIONS, MAX_PIECES
from recsys.config.rooms import MAX_COUNT
from recsys.money import MAX_AMOUNT

MAX_BODY_BYTES, MAX_HEAD_BYTES = 64 * 1024, 16 * 1024
MAX_TEXT_CHARACTERS, MAX_SKIPPED = 256, 500

_VISITOR = "Any stable id. It decides the arm of an A/B test; without one, that is main."
_ARM = "Asks for this arm, whoever the visitor is."

Id = Annotated[str, Field(max_length=MAX_ID_CHARACTERS)]
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
IdInPath = Annotated[str, Path(max_length=MAX_ID_CHARACTERS, description="A product's id, or a variant's.")]
Visitor = Annotated[str | None, Query(max_length=MAX_TEXT_CHARACTERS, description=_VISITOR)]
Arm = Annotated[str | None, Query(max_length=MAX_TEXT_CHARACTERS, description=_ARM)]


class SetRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    items: list[Id] = Field(min_length=1, max_length=MAX_PIECES)
    budget: Decimal | None = Field(None, ge=0, le=MAX_AMOUNT, description="For the whole set, the items included.")
    room: Text | None = Field(None, description="By default, the one with a place for most of the items.")
    style: Text | None = Field(None, description="A style's name, or words of it.")
    visitor: Text | None = Field(None, description=_VISITOR)
    arm: Text | None = Field(None, description=_ARM)


class ComposeRequest(SetRequest):
    counts: dict[Text, Annotated[int, Field(ge=0, le=MAX_COUNT)]] = Field(
        {}, max_length=MAX_COUNT, description="How many of a vertical the set has, the items included."
    )


class SwapRequest(SetRequest):
    piece: Id = Field(description="The one of the items to replace.")
    skip: list[Id] = Field([], max_length=MAX_SKIPPED, description="Products that were turned down already.")
    options: int = Field(6, ge=1, le=MAX_OPTIONS, description="The new piece and its spares, together.")
