"""The neighbors step."""

import numpy as np

from recsys.alternatives.neighbors import NOTHING, Neighbors, nearest
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.network import NETWORK, WORDS, load_vectors
from recsys.pipeline.task import Outcome, Task

# The paper's cut-off suits its network, whose loss pushes cosines towards 0 or 1. Word vectors score far lower.
CUT_OFF = {NETWORK: 0.8, WORDS: 0.4}
REASON = {NETWORK: "described like products that shoppers compare with it", WORDS: "similar description"}


def load_neighbors(artefact: Artefact) -> Neighbors:
    return Neighbors(*(np.load(artefact.path / f"{name}.npy") for name in Neighbors._fields))


def cut_off(task: Task, vectors: Artefact) -> float:
    configured = task.config.alternatives.min_score
    return CUT_OFF[vectors.facts["source"]] if configured is None else configured


def find(task: Task) -> Outcome:
    embeddings = task.inputs["embeddings"]
    available = load_catalog(task.inputs["catalog"], ["available"]).available.to_numpy()
    least = cut_off(task, embeddings)
    found = nearest(
        load_vectors(embeddings), np.arange(len(available)), available, task.config.alternatives.keep, least
    )
    for name, array in found._asdict().items():
        np.save(task.output / f"{name}.npy", array)
    covered = np.sum(found.products[:, 0] != NOTHING)
    summary = f"{covered:,} of {len(available):,} products have an alternative with a cosine of {least:g} or more"
    return Outcome(summary, {"reason": REASON[embeddings.facts["source"]]})
