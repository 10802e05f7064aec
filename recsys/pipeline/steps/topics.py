"""The steps that train topics and fold products into them."""

import json

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.assortments import text_words
from recsys.assortments.mallet import Mallet
from recsys.assortments.mallet_jars import mallet_jars
from recsys.assortments.topics import PRODUCTS_PER_BLOCK, TEXT, VARIANTS, VISUAL, TopicModel
from recsys.errors import BadInput
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.catalog import load_descriptions
from recsys.pipeline.steps.patching import begin_patch, is_large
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
    packed, patch = load_packed_words(task.inputs["visual_words"]), None
    if can_be_patched := is_large(task, len(catalog)):
        words = pd.util.hash_pandas_object(pd.DataFrame(packed.view(np.uint64)), index=False, categorize=False)
        patch = begin_patch(task, catalog[["id", *text_words.text_columns(catalog)]].assign(images=words))
    rows, described = patch.new if patch else slice(None), []
    for variant, found in _fold(topics, catalog.iloc[rows], packed[rows]).items():
        mixtures, has_words = map(patch.carry, load_mixtures(patch.earlier, variant), found) if patch else found
        np.save(task.output / f"{variant}.npy", mixtures)
        np.save(task.output / f"{variant}_has_words.npy", has_words)
        described.append(f"{has_words.sum():,} in {variant}")
    summary = f"of {len(catalog):,} products, {' and '.join(described)} topics"
    return Outcome(summary, {**topics.facts, "can_be_patched": can_be_patched})


def _fold(topics: Artefact, catalog: pd.DataFrame, packed: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """What `load_mixtures` gives, by variant."""
    models, vocabulary = {name: load_model(topics, name) for name in topics.facts["variants"]}, load_vocabulary(topics)

    def fold(rows: slice) -> tuple[slice, dict[str, np.ndarray], dict[str, np.ndarray]]:
        counts = {
            VISUAL: _unpack(packed[rows]),
            TEXT: text_words.count_words(text_words.documents(catalog.iloc[rows]), vocabulary),
        }
        starts = range(0, rows.stop - rows.start, PRODUCTS_PER_BLOCK)
        parts = [{side: own[start : start + PRODUCTS_PER_BLOCK] for side, own in counts.items()} for start in starts]
        mixtures = {name: np.vstack([*map(model.fold_in, parts)]) for name, model in models.items()}
        return rows, mixtures, {side: np.diff(own.indptr) > 0 for side, own in counts.items()}

    found = {
        name: (np.empty((len(catalog), model.topics), np.float32), np.empty(len(catalog), bool))
        for name, model in models.items()
    }
    for rows, mixtures, has_side in by_blocks("folding into topics", len(catalog), _PRODUCTS_PER_WORKER, fold):
        for name, (all_mixtures, has_words) in found.items():
            all_mixtures[rows], has_words[rows] = (
                mixtures[name],
                np.any([has_side[side] for side in models[name].word_shares], axis=0),
            )
    return found
