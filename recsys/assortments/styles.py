"""Topics as the styles that people see and ask for."""

import json
import re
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
_MIN_EXCESS, _MOSTLY, _RARE = 0.03, 0.8, 0.05
_EXAMPLES_PER_SEED = 4
# Sizes, units and Roman numerals.
_MEASURE = re.compile(r".*\d.*|[a-z]{1,2}|[ivx]+")


class Style(NamedTuple):
    """`examples` are the products most aligned with the topic."""

    topic: int
    name: str
    words: list[str]
    examples: list[int]

    def anchors(self, seed: list[int]) -> list[int]:
        """What pieces must suit when this style is asked for. The style outweighs the seed, or it would not show."""
        seeds = max(1, round(len(self.examples) / _EXAMPLES_PER_SEED / len(seed)))
        return seed * seeds + self.examples * max(1, _EXAMPLES_PER_SEED * len(seed) // len(self.examples))


def style_words(
    names: list[list[str]], attributes: list[list[str]], types: np.ndarray
) -> tuple[sparse.csr_array, list[str]]:
    """Which products have which words. A rare word that mostly opens a title names a series, and one that mostly
    keeps to one type names that.
    """
    documents = [list({*name, *others}) for name, others in zip(names, attributes, strict=True)]
    holders, openers = Counter(chain(*documents)), Counter(name[0] for name in names if name)
    series = {word for word, count in openers.items() if _MOSTLY * holders[word] <= count < _RARE * len(names)}
    vocabulary = sorted(
        w for w, count in holders.items() if count > 1 and w not in series and not _MEASURE.fullmatch(w)
    )
    held = count_words(documents, vocabulary)
    members = sparse.csr_array((np.ones(len(types)), (types - types.min(), np.arange(len(types)))))
    by_type = (members @ held).tocoo()
    is_main_type = members.sum(axis=1) > len(types) / 2
    of_one_type = by_type.col[(by_type.data >= _MOSTLY * held.sum(axis=0)[by_type.col]) & ~is_main_type[by_type.row]]
    spanning = np.setdiff1d(np.arange(len(vocabulary)), of_one_type)
    return held[:, spanning], [vocabulary[word] for word in spanning]


def _standardised(rows: np.ndarray) -> np.ndarray:
    return (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1e-6)


@dataclass(frozen=True)
class Styles:
    """A topic tends to hold one type of piece. A product of any type is in its style as far as it scores well with
    its examples, looks like them and has its words: `affinities` has that for each product and style.
    """

    all: list[Style]
    affinities: np.ndarray

    @classmethod
    def describe(
        cls,
        mixtures: np.ndarray,
        examples: list[list[int]],
        words_held: tuple[sparse.csr_array, list[str]],
        appearances: np.ndarray,
        scorer: Scorer,
    ) -> Self:
        """A style's words are those that its products have more often than others do."""
        held, vocabulary = words_held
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
        if not styles:
            return cls([], np.empty((len(mixtures), 0), np.float16))
        # Capped, since a shared series name says little about a style.
        fits = np.minimum(_standardised(scorer.fits([style.examples for style in styles])), 2)
        looks = _standardised(np.array([appearances[style.examples].mean(axis=0) for style in styles]) @ appearances.T)
        named = np.minimum(
            _standardised((count_words([s.name.split() for s in styles], vocabulary) @ held.T).toarray()), 2
        )
        return cls(styles, np.ascontiguousarray((fits + looks + named).T, np.float16))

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
