"""The steps that train the Siamese network and embed products. TensorFlow is imported only for work to do."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recsys.alternatives.checkpoints import Checkpoints
from recsys.alternatives.sampling import Sampler, is_enough
from recsys.alternatives.texts import ProductTexts, Vocabulary, text_hashes
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.catalog import load_descriptions
from recsys.pipeline.steps.stored_pairs import load_graph, load_links
from recsys.pipeline.task import Outcome, Task
from recsys.progress import log

if TYPE_CHECKING:
    import keras

_ENCODER, _VOCABULARY, _VECTORS, _THINNED = "encoder.keras", "vocabulary.json", "vectors.npy", "thinned.npy"
_HASHES = "hashes.npy"
# Where vectors come from. With too few pairs the paper's recipe takes WORDS, and the learned one needs none.
NETWORK, WORDS, NO_VECTORS = "network", "words", "nothing"
_LOSSES_KEPT = 100


def load_vectors(artefact: Artefact) -> np.ndarray:
    return np.load(artefact.path / _VECTORS)


def load_thinned_vectors(artefact: Artefact) -> np.ndarray:
    """From the learned network as it was before it saw the links that are hidden from the ranker."""
    return np.load(artefact.path / _THINNED)


def train(task: Task) -> Outcome:
    return _train(task, load_descriptions(task.inputs["model_catalog"]), held_out=False)


def embed(task: Task) -> Outcome:
    network = task.inputs["network"]
    source = network.facts["source"]
    if source == NO_VECTORS:
        return Outcome("there is no network, so no product gets a vector", {"source": source})
    vectors = _embed(task, load_descriptions(task.inputs["catalog"]), source, network.path)
    summary = f"{vectors.any(axis=1).sum():,} of {len(vectors):,} products get a vector from the {source}"
    if not vectors.any(axis=1).all():
        summary += "; the others have no text, or no word that it knows"
    return Outcome(summary, {"source": source})


def held_out(task: Task) -> Outcome:
    if not task.inputs["pairs"].facts["test"]["cases"]:
        return Outcome("no session of the last two weeks has two products, so there is nothing to test on")
    catalog = load_descriptions(task.inputs["model_catalog"])
    outcome = _train(task, catalog, held_out=True)
    if outcome.facts["source"] == WORDS:
        _embed(task, catalog, outcome.facts["source"], task.output)
    return outcome


def _texts(task: Task, catalog: pd.DataFrame) -> ProductTexts:
    return ProductTexts.of(catalog, with_facts=task.config.alternatives.recipe == "learned")


def _checkpoints(task: Task) -> Checkpoints:
    saved = task.checkpoint.read_bytes() if task.checkpoint.exists() else b""
    return Checkpoints(saved, partial(task.artefacts.put, task.checkpoint), task.config.compute.checkpoint_seconds)


def _train(task: Task, catalog: pd.DataFrame, held_out: bool) -> Outcome:
    return (_train_learned if task.config.alternatives.recipe == "learned" else _train_paper)(task, catalog, held_out)


def _train_learned(task: Task, catalog: pd.DataFrame, held_out: bool) -> Outcome:
    links = load_links(task.inputs["pairs"], catalog, held_out)
    described = f"{links.evidence.nnz // 2:,} links between {np.count_nonzero(links.degrees):,} products"
    if not links.are_enough_to_learn:
        return Outcome(f"{described} are too few to train on", {"source": NO_VECTORS})
    pairs, categories = (found.nnz // 2 for found in (links.complements.products, links.complements.categories))
    log(f"{described}; {pairs:,} pairs of products and {categories:,} of categories are complements")

    from recsys.alternatives.likeness import WORD_CANDIDATES, Words
    from recsys.alternatives.memo import Memo

    # Before TensorFlow starts its threads, since this forks. The steps that follow find it in the artefact.
    look_alikes = Words(catalog, WORD_CANDIDATES, Memo(len(catalog), target=task.output)).nearest

    from recsys.alternatives import contrastive, embedding

    device = embedding.choose_device(task.config.compute.device)
    encoder, vocabulary, vectors, thinned, losses = contrastive.train(
        catalog, links, look_alikes, task.config.alternatives, task.config.random_seed, _checkpoints(task)
    )
    np.save(task.output / _THINNED, thinned)
    _save(task, encoder, vocabulary, catalog, vectors)
    curve = [float(part.mean()) for part in np.array_split(np.array(losses), min(len(losses), _LOSSES_KEPT))]
    summary = f"{len(losses):,} steps on the {device}; the loss went from {curve[0]:.2f} to {curve[-1]:.2f}"
    return Outcome(summary, {"source": NETWORK, "training_losses": curve, "catalog": task.inputs["model_catalog"].id})


def _train_paper(task: Task, catalog: pd.DataFrame, held_out: bool) -> Outcome:
    texts = _texts(task, catalog)
    sampler = Sampler(load_graph(task.inputs["pairs"], held_out), texts.has_text)
    linked = len(sampler.anchors)
    if not is_enough(linked, len(texts.titles)):
        summary = f"only {linked:,} products are in a pair, too few to train on, so vectors come from words alone"
        return Outcome(summary, {"source": WORDS})
    sizes = sampler.component_sizes
    if sampler.follows_paper:
        log(f"{linked:,} linked products in {len(sizes):,} components; the largest holds {sizes.max():,}")
        if sizes.max() > linked / 2:
            log("the paper's recipe treats a component's products as alike, so with one this large expect poor lists")
    else:
        log(f"all {linked:,} linked products are in one component, so positives are direct pairs")

    from recsys.alternatives import embedding, network

    settings = task.config.alternatives.network
    device = embedding.choose_device(task.config.compute.device)
    vocabulary = Vocabulary.learn(texts, sampler.products, settings)
    encoded = vocabulary.encode(texts)
    training = network.train(encoded, len(vocabulary), sampler, settings, task.config.random_seed, _checkpoints(task))
    _save(task, training.encoder, vocabulary, catalog, embedding.embed(training.encoder, encoded))
    summary = f"{training.steps:,} steps on the {device}; best validation loss {training.final_loss:.4f}"
    return Outcome(summary, {"source": NETWORK, "validation_losses": training.validation_losses})


def _save(
    task: Task, encoder: "keras.Model", vocabulary: Vocabulary, catalog: pd.DataFrame, vectors: np.ndarray
) -> None:
    np.save(task.output / _VECTORS, vectors)
    np.save(task.output / _HASHES, text_hashes(catalog))
    encoder.save(task.output / _ENCODER)
    (task.output / _VOCABULARY).write_text(json.dumps(asdict(vocabulary)))


def _embed(task: Task, catalog: pd.DataFrame, source: str, model: Path) -> np.ndarray:
    if source == WORDS:
        from recsys.alternatives.word_vectors import word_vectors

        vectors = word_vectors(_texts(task, catalog), task.config.random_seed)
    else:
        vectors = _from_network(task, catalog, model)
    np.save(task.output / _VECTORS, vectors)
    return vectors


def _from_network(task: Task, catalog: pd.DataFrame, model: Path) -> np.ndarray:
    """Only texts that are new since the model date go through it."""
    known, first = np.unique(np.load(model / _HASHES), return_index=True)
    places = pd.Index(known).get_indexer(text_hashes(catalog))
    vectors, is_new = np.load(model / _VECTORS, mmap_mode="r")[first[places]], places < 0
    if is_new.any():
        from recsys.alternatives import embedding

        embedding.choose_device(task.config.compute.device)
        vocabulary = Vocabulary(**json.loads((model / _VOCABULARY).read_text()))
        encoded = vocabulary.encode(_texts(task, catalog[is_new]))
        vectors[is_new] = embedding.embed(embedding.load_encoder(model / _ENCODER), encoded)
    return vectors
