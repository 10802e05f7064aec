"""Both engines' time and held-out perplexity for multimodal topics, on a shop's own products.

usage: topics.py RECSYS_TOML

A fifth of the products are withheld. Half of each one's words are folded in, and the other half are predicted.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import sparse

from recsys.assortments import matrix_topics, text_words
from recsys.assortments.mallet import Mallet
from recsys.assortments.mallet_jars import mallet_jars
from recsys.assortments.topics import TEXT, VISUAL, TopicModel
from recsys.config.load import ConfigFile
from recsys.pipeline.runner import Run
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.photos import load_packed_words


def perplexity(model: TopicModel, counts: dict[str, sparse.csr_array]) -> float:
    rng = np.random.default_rng(1)
    shown = {side: rng.binomial(matrix.toarray(), 0.5) for side, matrix in counts.items()}
    mixtures = model.fold_in({side: sparse.csr_array(matrix) for side, matrix in shown.items()})
    hidden = {side: counts[side].toarray() - shown[side] for side in counts}
    likelihood = sum((hidden[side] * np.log(mixtures @ model.word_shares[side])).sum() for side in counts)
    return float(np.exp(-likelihood / sum(matrix.sum() for matrix in hidden.values())))


def main(path: Path) -> None:
    with Run(ConfigFile(path), "assortments") as run:
        run.settle_date()
        documents = text_words.documents(load_catalog(run.artefact("catalog")))
        visual = sparse.csr_array(np.unpackbits(load_packed_words(run.artefact("visual_words")), axis=1))
    config, is_withheld = run.config, np.random.default_rng(0).random(len(documents)) < 0.2
    counts = {VISUAL: visual, TEXT: text_words.count_words(documents, text_words.learn_vocabulary(documents))}
    shown, withheld = ({side: c[rows] for side, c in counts.items() if c.nnz} for rows in (~is_withheld, is_withheld))
    with tempfile.TemporaryDirectory() as folder:
        mallet = Mallet(mallet_jars(config.compute.mallet_jars), config.compute.mallet_memory, Path(folder))
        engines = {
            "mallet": lambda: mallet.train(shown, {"both": list(shown)}, config.topics, 1)["both"],
            "matrix": lambda: matrix_topics.train(shown, config.topics, 1, config.compute.device),
        }
        for name, train in engines.items():
            started = time.monotonic()
            model = train()
            print(f"{name}: {time.monotonic() - started:.1f} s, perplexity {perplexity(model, withheld):,.0f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
