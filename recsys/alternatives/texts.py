"""A product's title and description as rows of word numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from sys import intern
from typing import Self

import numpy as np
import pandas as pd

from recsys.config.alternatives import Network
from recsys.ingest.catalog_table import attribute_columns, joined_text
from recsys.text import words

# Every row opens with START, because an LSTM must not meet a row that is all padding.
PADDING, START, UNKNOWN, FIRST_WORD = range(4)


@dataclass(frozen=True)
class ProductTexts:
    titles: list[list[str]]
    descriptions: list[list[str]]

    @classmethod
    def of(cls, catalog: pd.DataFrame, with_facts: bool = False) -> Self:
        """Category, brand and attributes stand in for a missing description, or `with_facts` open every one."""
        stand_ins = _facts(catalog)
        descriptions = (
            f"{facts} {own}" if with_facts else own or facts
            for own, facts in zip(catalog.description, stand_ins, strict=True)
        )
        # Interned, or each occurrence of a word would take 60 bytes.
        return cls(*([list(map(intern, words(text))) for text in texts] for texts in (catalog.title, descriptions)))

    @property
    def documents(self) -> list[list[str]]:
        return [title + text for title, text in zip(self.titles, self.descriptions, strict=True)]

    @property
    def has_text(self) -> np.ndarray:
        return np.array([bool(title or text) for title, text in zip(self.titles, self.descriptions, strict=True)])


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    title_length: int
    description_length: int

    @classmethod
    def learn(cls, texts: ProductTexts, products: Iterable[int], settings: Network) -> Self:
        """From the products that training will see: any other word would keep its random vector.

        A word of a single product is left out too, so that the vector for unknown words gets trained.
        """
        titles, descriptions = [], []
        for product in products:
            titles.append(texts.titles[product][: settings.title_words])
            descriptions.append(texts.descriptions[product][: settings.description_words])
        counts = Counter(
            word for title, text in zip(titles, descriptions, strict=True) for word in dict.fromkeys(title + text)
        )
        common = [word for word, count in counts.most_common(settings.vocabulary) if count > 1]
        return cls(common, _usual_length(titles), _usual_length(descriptions))

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    def encode(self, texts: ProductTexts) -> tuple[np.ndarray, np.ndarray]:
        number = {word: FIRST_WORD + position for position, word in enumerate(self.words)}

        def rows(documents: Sequence[list[str]], length: int) -> np.ndarray:
            encoded = np.full((len(documents), 1 + length), PADDING, np.int32)
            encoded[:, 0] = START
            for row, document in zip(encoded, documents, strict=True):
                row[1 : 1 + len(document)] = [number.get(word, UNKNOWN) for word in document[:length]]
            return encoded

        return rows(texts.titles, self.title_length), rows(texts.descriptions, self.description_length)


def _facts(catalog: pd.DataFrame) -> list[str]:
    return joined_text(catalog, ["category", "brand", *attribute_columns(catalog)])


def text_hashes(catalog: pd.DataFrame) -> np.ndarray:
    """Of all that a product's texts are made from."""
    parts = catalog[["title", "description"]].assign(facts=_facts(catalog))
    return pd.util.hash_pandas_object(parts, index=False, categorize=False).to_numpy()


def has_known_word(encoded: Sequence[np.ndarray]) -> np.ndarray:
    return np.hstack(encoded).max(axis=1) >= FIRST_WORD


def _usual_length(documents: Sequence[list[str]]) -> int:
    """Every row is padded to this, so a few very long texts must not set it."""
    return max(1, int(np.quantile([len(document) for document in documents], 0.99, method="higher")))
