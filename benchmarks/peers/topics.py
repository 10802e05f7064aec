"""Multimodal topics and every product's mixture, beside Mallet's 1,000 sweeps over all 50,000 products."""

import os
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.peers.timing import compared, timed
from benchmarks.topics import perplexity
from recsys.assortments import matrix_topics
from recsys.assortments.mallet import Mallet
from recsys.assortments.mallet_jars import mallet_jars
from recsys.assortments.topics import PRODUCTS_PER_BLOCK, TEXT, VISUAL, TopicModel
from recsys.assortments.visual_words import CHANNELS, calibrate
from recsys.config.settings import Photos, Topics
from recsys.progress import log

PRODUCTS, WITHHELD, KINDS, STYLES, WORDS = 50_000, 2000, 40, 60, 8000
Counts = dict[str, sparse.csr_array]


def generate(count: int) -> Counts:
    """Not from LDA itself. A photo's channels add up its kind, its style and its own traits, and are cut as real ones
    are. A title has words of its kind, words of its style, and words by Zipf's law.
    """
    rng = np.random.default_rng(0)
    kind, style = ((size * rng.random(count) ** 1.5).astype(int) for size in (KINDS, STYLES))
    means = rng.standard_normal((count, 30), "f") @ rng.standard_normal((30, CHANNELS), "f") / 30**0.5
    for size, drawn in ((KINDS, kind), (STYLES, style)):
        means += rng.standard_normal((size, CHANNELS), "f")[drawn]
    means += rng.standard_normal(means.shape, "f")
    visual = sparse.csr_array(means > calibrate(means[:5000], Photos().active_share), dtype=np.uint8)
    own = (40 * number[:, None] + rng.zipf(1.5, (count, 3)) % 40 for number in (kind, KINDS + style))
    words = np.hstack([*own, WORDS - 1 - rng.zipf(1.2, (count, 4)) % WORDS])
    entries = (np.ones(words.size, np.int32), (np.repeat(np.arange(count), words.shape[1]), words.ravel()))
    return {VISUAL: visual, TEXT: sparse.csr_array(entries, (count, WORDS))}


def run(scale: float) -> dict:
    products = int(PRODUCTS * scale)
    counts = generate(products + WITHHELD)
    withheld, shown = ({side: own[rows] for side, own in counts.items()} for rows in np.s_[:WITHHELD, WITHHELD:])
    settings, both = Topics(), {"both": [VISUAL, TEXT]}
    with tempfile.TemporaryDirectory() as folder:
        mallet = Mallet(mallet_jars(None), "4g", Path(folder))

        def with_mixtures(model: TopicModel) -> TopicModel:
            for start in range(0, products, PRODUCTS_PER_BLOCK):
                model.fold_in({side: own[start : start + PRODUCTS_PER_BLOCK] for side, own in shown.items()})
            return model

        model, seconds = timed(lambda: with_mixtures(mallet.train(shown, both, settings, 1)["both"]))
        matrix, matrix_seconds = timed(lambda: with_mixtures(matrix_topics.train(shown, settings, 1, "cpu")))
        log(f"the default took {seconds:.0f} s, for a perplexity of {perplexity(model, withheld):.0f}; now the peer")
        # Mallet uses one core. Its processor time leaves out our writing and reading of its files.
        before = os.times().children_user
        expected = mallet.train(shown, both, Topics(sweeps=1000, mallet_sample=products), 1)["both"]
        peer_seconds = os.times().children_user - before
    peer = perplexity(expected, withheld)

    def result(own: TopicModel, taken: float) -> dict:
        found = perplexity(own, withheld)
        return compared(peer_seconds, taken, found <= 1.02 * peer, perplexity=round(found), peer_perplexity=round(peer))

    return result(model, seconds) | {"products": products, "matrix_engine": result(matrix, matrix_seconds)}
