"""The settings of the alternatives."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from recsys.config.section import Section

Engine = Literal["cells", "nmslib", "torch"]


class Network(Section):
    word_dimensions: PositiveInt = 64
    """The size of a word's vector."""
    lstm_units: PositiveInt = 32
    """For each direction. The paper's vector is four times as long. The learned recipe shares it."""
    title_words: PositiveInt = 32
    """The most words read from a title. The learned recipe shares it."""
    description_words: PositiveInt = 96
    """The most words read from a description. The learned recipe shares it."""
    vocabulary: PositiveInt = 100_000
    """The most distinct words. The learned recipe shares it."""
    batch: PositiveInt = 64
    """Anchors in a step, each with four pairs."""
    learning_rate: PositiveFloat = 0.003
    """RMSprop's."""
    max_steps: PositiveInt = 3000
    """The training budget."""
    steps_per_check: PositiveInt = 50
    """Steps between measurements of the validation loss."""
    patience: PositiveInt = 4
    """Checks without a gain before training stops."""


class Learned(Section):
    dimensions: PositiveInt = 128
    """The size of a word's and of a product's vector."""
    batch: int = Field(192, ge=2, le=4096)
    """Anchors in a step, each with a partner and a hard negative."""
    learning_rate: PositiveFloat = 0.01
    """Adam's, at the start."""
    passes: PositiveFloat = 20
    """How often each linked product is an anchor. There are at least 100 steps."""
    max_steps: PositiveInt = 3000
    """The network's training budget."""
    max_trees: PositiveInt = 500
    """The ranker's. It stops earlier when validation does not improve."""
    text_encoder: str = ""
    """A sentence-transformers model in safetensors, by name on huggingface.co or as a folder, such as
    `"sentence-transformers/all-MiniLM-L6-v2"`. It [adds little](results.md#what-each-part-adds)."""
    use_photos: bool = True
    """With photos, this needs ResNet-50's weights, as the assortments do."""
    neighbors: Engine = "cells"
    """How near vectors are found: by k-means cells on the CPU, by NMSLIB, or by comparing all pairs in PyTorch, which
    makes `ranker`, `neighbors` and `backtest` GPU steps."""


class Alternatives(Section):
    recipe: Literal["learned", "paper"] = "learned"
    """See [Alternatives](alternatives.md)."""
    keep: int = Field(40, ge=1, le=1000)
    """The longest list, up to 1,000."""
    min_score: float | None = Field(None, ge=-1, le=1)
    """The lowest [score](alternatives.md#scores) kept. By default, which `"default"` also asks for, the learned recipe
    takes it from validation, and the paper's is a cosine of 0.8."""
    network: Network = Network()
    learned: Learned = Learned()

    @field_validator("min_score", mode="before")
    @classmethod
    def _can_be_unset(cls, score: object) -> object:
        """TOML has no null, so this is how `--set` undoes a file's value."""
        return None if score == "default" else score
