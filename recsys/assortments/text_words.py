"""A product's text words: its title and attributes, less stop words (Iqbal et al., section 3.2)."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.ingest.catalog_table import attribute_columns, joined_text
from recsys.text import words

# Keeps a column of long prose from drowning the title and the photos.
MAX_WORDS = 200


def text_columns(catalog: pd.DataFrame) -> list[str]:
    return ["title", "brand", *attribute_columns(catalog)]


def documents(catalog: pd.DataFrame) -> list[list[str]]:
    return [words(text)[:MAX_WORDS] for text in joined_text(catalog, text_columns(catalog))]


def learn_vocabulary(documents: Sequence[list[str]]) -> list[str]:
    """The distinct words that are neither stop words nor bare numbers.

    little-mallet-wrapper's other cleaning is off: it would delete every script but Latin and Cyrillic, turn all
    numbers into one word, and drop short words such as "tv".
    """
    from little_mallet_wrapper import process_string  # slow: it imports matplotlib and seaborn

    distinct = sorted({word for document in documents for word in document if not word.isdecimal()})
    return process_string(
        " ".join(distinct), lowercase=False, remove_short_words=False, remove_punctuation=False, numbers=None
    ).split()


def count_words(documents: Sequence[list[str]], vocabulary: Sequence[str]) -> sparse.csr_array:
    """A row for each document. scikit-learn would take longer to import than a small shop takes to count."""
    column = {word: position for position, word in enumerate(vocabulary)}
    known = [[column[word] for word in document if word in column] for document in documents]
    starts = np.cumsum([0, *map(len, known)])
    columns = np.fromiter(chain.from_iterable(known), np.int32)
    counts = sparse.csr_array((np.ones(len(columns), np.int32), columns, starts), (len(documents), len(vocabulary)))
    counts.sum_duplicates()
    return counts
