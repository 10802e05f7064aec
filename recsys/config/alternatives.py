"""The settings of the alternatives."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from recsys.config.section import Section

Engine = Literal["cells", "nmslib", "torch"]


class Network(Section):
    word_dimensions: PositiveInt = 64
    lstm_units: PositiveInt = 32
    title_words: PositiveInt = 32
    description_words: PositiveInt = 96
    vocabulary: PositiveInt = 100_000
    batch: PositiveInt = 64
    learning_rate: PositiveFloat = 0.003
    max_steps: PositiveInt = 3000
    steps_per_check: PositiveInt = 50
    patience: PositiveInt = 4


class Learned(Section):
    dimensions: PositiveInt = 128
    batch: int = Field(192, ge=2, le=4096)
    learning_rate: PositiveFloat = 0.01
    passes: PositiveFloat = 20
    max_steps: PositiveInt = 3000
    max_trees: PositiveInt = 500
    text_encoder: str = ""
    use_photos: bool = True
    neighbors: Engine = "cells"


class Alternatives(Section):
    recipe: Literal["learned", "paper"] = "learned"
    keep: int = Field(40, ge=1, le=1000)
    min_score: float | None = Field(None, ge=-1, le=1)
    network: Network = Network()
    learned: Learned = Learned()

    @field_validator("min_score", mode="before")
    @classmethod
    def _can_be_unset(cls, score: object) -> object:
        """TOML has no null, so this is how `--set` undoes a file's value."""
        return None if score == "default" else score
