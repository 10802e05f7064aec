"""The steps that train topics and fold products into them."""

import json

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.assortments import text_words
from recsys.assortments.mallet import Mallet
from recsys.assortments.mallet_jars import mallet_jars
from recsys.assortments.topics import PRODUCTS_PER_BLOCK, TEXT, VARIANTS, VISUAL, TopicModel, lengths_of
from recsys.errors import BadInput
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.catalog import load_descriptions
from recsys.pipeline.steps.photos import load_packed_words, load_sample_rows
from recsys.pipeline.task import Outcome, Task
from recsys.progress import log
from recsys.workers import by_blocks

_VOCABULARY = "vocabulary.json"
_PRODUCTS_PER_WORKER = 80 * PRODUCTS_PER_BLOCK


def load_model(topics: Artefact, variant: str) -> TopicModel:
    return TopicModel.load(topics.path / f"{variant}.safetensors")


def load_vocabulary(topics: Artefact) -> list[str]:
    return json.loads((topics.path / _VOCABULARY).read_text())


def load_mixtures(mixtures: Artefact, variant: str) -> tuple[np.ndarray, np.ndarray]:
    """Each product's topic mixture, and whether any word lies behind it."""
    return np.load(mixtures.path / f"{variant}.npy"), np.load(mixtures.path / f"{variant}_has_words.npy")


def _unpack(packed: np.ndarray) -> sparse.csr_array:
    pictured = np.flatnonzero(packed.any(axis=1))
    rows, words = np.unpackbits(packed[pictured], axis=1).nonzero()
    return sparse.csr_array((np.ones(len(rows), np.uint8), (pictured[rows], words)), (len(packed), 8 * packed.shape[1]))


def _train(task: Task, counts: dict[str, sparse.csr_array], variants: dict[str, list[str]]) -> dict[str, TopicModel]:
    config = task.config
    if config.topics.engine == "mallet":
        mallet = Mallet(mallet_jars(config.compute.mallet_jars), config.compute.mallet_memory, task.scratch)
        return mallet.train(counts, variants, config.topics, config.random_seed)
    from recsys.assortments import matrix_topics

    options = (config.topics, config.random_seed, config.compute.device)
    return {
        name: matrix_topics.train({side: counts[side] for side in used}, *options) for name, used in variants.items()
    }


def train(task: Task) -> Outcome:
    config, sample = task.config, task.inputs["sample"]
    catalog: pd.DataFrame = load_descriptions(task.inputs["model_catalog"])
    documents = text_words.documents(catalog.iloc[load_sample_rows(sample)])
    vocabulary = text_words.learn_vocabulary(documents)
    counts = {VISUAL: _unpack(load_packed_words(sample)), TEXT: text_words.count_words(documents, vocabulary)}
    counts = {language: matrix for language, matrix in counts.items() if matrix.nnz}
    if not counts:
        raise BadInput("no product has a photo or a word to learn topics from. Add titles or images to the catalogue.")
    if VISUAL not in counts:
        log("there are no visual words, so topics come from text alone, and there is no visual variant")
    languages = {variant: [name for name in used if name in counts] for variant, used in VARIANTS.items()}
    models = _train(task, counts, {variant: used for variant, used in languages.items() if used})
    for variant, model in models.items():
        model.save(task.output / f"{variant}.safetensors")
    (task.output / _VOCABULARY).write_text(json.dumps(vocabulary))
    words = " and ".join(f"{matrix.sum():,} {language}" for language, matrix in counts.items())
    summary = f"{config.topics.count} {' and '.join(models)} topics from {words} words of {len(documents):,} products"
    return Outcome(summary, {"variants": list(models)})


def fold_in(task: Task) -> Outcome:
    topics, catalog = task.inputs["topics"], load_descriptions(task.inputs["catalog"])
    packed = load_packed_words(task.inputs["visual_words"])
    models, vocabulary = {name: load_model(topics, name) for name in topics.facts["variants"]}, load_vocabulary(topics)

    def fold(rows: slice) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        counts = {
            VISUAL: _unpack(packed[rows]),
            TEXT: text_words.count_words(text_words.documents(catalog[rows]), vocabulary),
        }
        parts = [
            {language: own[start : start + PRODUCTS_PER_BLOCK] for language, own in counts.items()}
            for start in range(0, rows.stop - rows.start, PRODUCTS_PER_BLOCK)
        ]
        return {
            variant: (
                np.vstack([*map(model.fold_in, parts)]),
                lengths_of({side: counts[side] for side in model.word_shares}) > 0,
            )
            for variant, model in models.items()
        }

    folded, described = list(by_blocks("folding into topics", len(catalog), _PRODUCTS_PER_WORKER, fold)), []
    for variant in models:
        mixtures, has_words = map(np.concatenate, zip(*(block[variant] for block in folded), strict=True))
        np.save(task.output / f"{variant}.npy", mixtures)
        np.save(task.output / f"{variant}_has_words.npy", has_words)
        described.append(f"{has_words.sum():,} in {variant}")
    return Outcome(f"of {len(catalog):,} products, {' and '.join(described)} topics", topics.facts)
