"""Rooms and their verticals, written out or taken from a preset."""

from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, StringConstraints, model_validator

from recsys.config.formats import stored_tables
from recsys.config.section import Budgets, Name, Section, overlay
from recsys.errors import suggestion

Phrase = Annotated[str, StringConstraints(pattern=r"\w")]
MAX_COUNT = 20


def presets() -> dict[str, dict[str, Any]]:
    return stored_tables("presets")


class Vertical(Section):
    """One kind of piece, such as a coffee table, or a set of parts, such as a sofa with a loveseat."""

    phrases: tuple[Phrase, ...] = ()
    fallback: tuple[Phrase, ...] = ()
    exclude: tuple[Phrase, ...] = ()
    min: NonNegativeInt = 0
    max: NonNegativeInt = Field(1, le=MAX_COUNT)
    parts: dict[Name, tuple[Phrase, ...]] = {}
    forms: tuple[Annotated[tuple[Name, ...], Field(min_length=1)], ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.phrases) == bool(self.parts):
            raise ValueError("give either phrases, or parts with forms")
        if self.fallback and self.parts:
            raise ValueError("a fallback goes with phrases, not with parts")
        if {part for form in self.forms for part in form} != set(self.parts):
            raise ValueError("forms must use every part, and only parts")
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self


class Room(Section):
    verticals: dict[Name, Vertical] = Field(min_length=1)
    seed: tuple[Name, ...] = Field((), max_length=2)
    budgets: Budgets | None = None
    exclude: tuple[Phrase, ...] = ()
    accessories: tuple[Phrase, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _expand_preset(cls, table: Any) -> Any:
        if not isinstance(table, dict) or "preset" not in table:
            return table
        name = str(table["preset"])
        if name not in presets():
            raise ValueError(f'there is no preset "{name}". {suggestion(name, presets())}')
        changes = {key: value for key, value in table.items() if key != "preset"}
        return overlay(presets()[name], changes)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name in self.seed:
            if name not in self.verticals:
                raise ValueError(f'seed names "{name}", which is no vertical. {suggestion(name, self.verticals)}')
            if self.verticals[name].max == 0 or self.seed.count(name) > 1:
                raise ValueError(f'the seed vertical "{name}" must be named once and have a max of 1 or more')
        kinds = [kind for name in self.verticals for kind in self.kinds(name)]
        if len(kinds) > len(set(kinds)):
            raise ValueError("a part has the name of another part or vertical")
        return self

    def kinds(self, vertical: str) -> dict[str, tuple[str, ...]]:
        """The phrases of each kind of product in a vertical: its parts, or else the vertical itself."""
        return self.verticals[vertical].parts or {vertical: self.verticals[vertical].phrases}
