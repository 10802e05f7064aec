"""The steps that train the Siamese network and embed products. TensorFlow is imported only if there is a network."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from recsys.alternatives.sampling import Sampler, is_enough
from recsys.alternatives.texts import ProductTexts, Vocabulary, has_known_word
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.pairs import load_graph
from recsys.pipeline.task import Outcome, Task
from recsys.progress import log

_ENCODER, _VOCABULARY, _VECTORS = "encoder.keras", "vocabulary.json", "vectors.npy"
NETWORK, WORDS = "network", "words"


def load_vectors(artefact: Artefact) -> np.ndarray:
    return np.load(artefact.path / _VECTORS)


def train(task: Task) -> Outcome:
    return _train(task, ProductTexts.of(load_catalog(task.inputs["model_catalog"])), held_out=False)


def embed(task: Task) -> Outcome:
    network = task.inputs["network"]
    source = network.facts["source"]
    vectors = _embed(task, ProductTexts.of(load_catalog(task.inputs["catalog"])), source, network.path)
    summary = f"{vectors.any(axis=1).sum():,} of {len(vectors):,} products get a vector from the {source}"
    if not vectors.any(axis=1).all():
        summary += "; the others have no text, or no word that it knows"
    return Outcome(summary, {"source": source})


def held_out(task: Task) -> Outcome:
    if not task.inputs["pairs"].facts["cases"]:
        return Outcome("nothing was bought after a view in the last two weeks, so there is nothing to test on")
    texts = ProductTexts.of(load_catalog(task.inputs["model_catalog"]))
    outcome = _train(task, texts, held_out=True)
    _embed(task, texts, outcome.facts["source"], task.output)
    return outcome


def _train(task: Task, texts: ProductTexts, held_out: bool) -> Outcome:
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

    from recsys.alternatives import network

    settings = task.config.alternatives.network
    device = network.choose_device(task.config.compute.device)
    vocabulary = Vocabulary.learn(texts, sampler.products, settings)
    training = network.train(vocabulary.encode(texts), len(vocabulary), sampler, settings, task.config.random_seed)
    training.encoder.save(task.output / _ENCODER)
    (task.output / _VOCABULARY).write_text(json.dumps(asdict(vocabulary)))
    summary = f"{training.steps:,} steps on the {device}; best validation loss {training.final_loss:.4f}"
    return Outcome(summary, {"source": NETWORK, "validation_losses": training.validation_losses})


def _embed(task: Task, texts: ProductTexts, source: str, model: Path) -> np.ndarray:
    if source == WORDS:
        from recsys.alternatives.word_vectors import word_vectors

        vectors = word_vectors(texts, task.config.random_seed)
    else:
        from recsys.alternatives import network

        network.choose_device(task.config.compute.device)
        vocabulary = Vocabulary(**json.loads((model / _VOCABULARY).read_text()))
        encoded = vocabulary.encode(texts)
        vectors = network.embed(network.load_encoder(model / _ENCODER), encoded)
        # All products without a known word look the same to the network, and would be each other's alternatives.
        vectors[~has_known_word(encoded)] = 0
    np.save(task.output / _VECTORS, vectors)
    return vectors
