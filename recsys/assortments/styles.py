"""Topics as the styles that people see and ask for."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from recsys.assortments.problem import Scorer
from recsys.assortments.text_words import count_words
from recsys.errors import BadInput, suggestion
from recsys.text import words

_WORDS_KEPT, _WORDS_IN_NAME = 8, 3
_MIN_EXCESS = 0.03


class Style(NamedTuple):
    """`examples` are the products most aligned with the topic."""

    topic: int
    name: str
    words: list[str]
    examples: list[int]


def _telling_words(names: list[list[str]], attributes: list[list[str]]) -> tuple[sparse.csr_array, list[str]]:
    """Which products have which words. One that nearly always opens a title names a series, and no style."""
    documents = [list({*name, *others}) for name, others in zip(names, attributes, strict=True)]
    holders, openers = Counter(chain(*documents)), Counter(name[0] for name in names if name)
    vocabulary = sorted(word for word, count in holders.items() if count > 1 and openers[word] < 0.8 * count)
    return count_words(documents, vocabulary), vocabulary


@dataclass(frozen=True)
class Styles:
    """A topic tends to hold one type of piece, so a product of any type has a style by how it scores with its examples.

    `affinities` has that for each product and style, in standard deviations.
    """

    all: list[Style]
    affinities: np.ndarray

    @classmethod
    def describe(
        cls,
        mixtures: np.ndarray,
        examples: list[list[int]],
        names: list[list[str]],
        attributes: list[list[str]],
        scorer: Scorer,
    ) -> Self:
        """A style's words are those that its products have more often than others do."""
        held, vocabulary = _telling_words(names, attributes)
        styles: list[Style] = []
        for topic, products in enumerate(examples):
            if products:
                lead = np.square(mixtures[:, topic])
                excess = (lead / lead.sum() - 1 / len(lead)) @ held
                top = [vocabulary[word] for word in np.argsort(-excess)[:_WORDS_KEPT] if excess[word] > _MIN_EXCESS]
                name = " ".join(top[:_WORDS_IN_NAME])
                if not name or name in {style.name for style in styles}:
                    name = f"{name or 'style'} {topic}"
                styles.append(Style(topic, name, top, products))
        fits = scorer.fits([style.examples for style in styles]) if styles else np.empty((0, len(mixtures)))
        affinities = (fits - fits.mean(axis=1, keepdims=True)) / (fits.std(axis=1, keepdims=True) + 1e-9)
        return cls(styles, np.ascontiguousarray(affinities.T, np.float16))

    def save(self, folder: Path) -> None:
        (folder / "styles.json").write_text(json.dumps(self.all))
        np.save(folder / "affinities.npy", self.affinities)

    @classmethod
    def load(cls, folder: Path) -> Self:
        styles = [Style(*style) for style in json.loads((folder / "styles.json").read_text())]
        return cls(styles, np.load(folder / "affinities.npy"))

    def of(self, products: list[int]) -> Style | None:
        return self.all[int(self.affinities[products].sum(axis=0, dtype=np.float32).argmax())] if self.all else None

    def find(self, asked: str) -> Style:
        """By its number or name, or else the style that has all the words asked for nearest its top."""
        wanted = words(asked)
        for style in self.all:
            if wanted in ([str(style.topic)], words(style.name)):
                return style
        holding = [style for style in self.all if wanted and set(wanted) <= set(style.words)]
        if not holding:
            hint = suggestion(asked, sorted({word for style in self.all for word in style.words}))
            hint = f"{hint} " if hint.startswith("Did") else ""
            raise BadInput(f'there is no style "{asked}". {hint}`recsys styles` lists them.')
        return min(holding, key=lambda style: sum(map(style.words.index, wanted)))
