"""What `recsys check` tests. It reads the inputs through the real steps, so a later run reuses the work."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from recsys.assortments.mallet_jars import mallet_jars
from recsys.config.settings import Config
from recsys.device import use_gpu
from recsys.errors import BadInput, Failure
from recsys.ingest.files import is_download
from recsys.ingest.set_aside import SetAside, refuse_too_many
from recsys.java import find_java
from recsys.pipeline.command import interpreter
from recsys.pipeline.runner import Run
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.steps.photos import photo_owners
from recsys.pipeline.table import PIPELINES
from recsys.places import locate
from recsys.serving.connect import open_store

# For each framework: a step that uses it, and a program that prints how many GPUs it sees.
_GPU_PROBES = {
    "TensorFlow": ("network", "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"),
    "PyTorch": ("visual_words", "import torch; print(torch.cuda.device_count())"),
}
INPUTS = ("events", "catalog", "verticals", "signals")


class Finding(NamedTuple):
    subject: str
    is_fine: bool
    detail: str


def findings(run: Run) -> Iterator[Finding]:
    config = run.config
    yield Finding("config", True, str(run.file.path))
    checks: dict[str, Callable[[], str]] = {
        "java": lambda: str(find_java()),
        "mallet": lambda: str(mallet_jars(config.compute.mallet_jars)[0]),
        "store": partial(_store, config),
        **{name.lower(): partial(_gpu, config, name) for name in _GPU_PROBES},
        "events": partial(_events, run),
        "catalog": lambda: run.artefact("catalog").summary,
        "photos": partial(_photos, run),
        "verticals": lambda: run.artefact("verticals").summary,
        "signals": lambda: run.artefact("baskets").summary,
    }
    if config.topics.engine != "mallet":
        del checks["mallet"]
    needs = {"photos": {"catalog"}, "verticals": {"catalog"}, "signals": {"events", "catalog", "verticals"}}
    failed: set[str] = set()
    for subject, check in checks.items():
        if not needs.get(subject, set()) & failed:
            try:
                yield Finding(subject, True, check())
            except Failure as failure:
                failed.add(subject)
                yield Finding(subject, False, str(failure) or "see the error above")


def _store(config: Config) -> str:
    with open_store(config) as store:
        pointers = {pipeline: store.pointer(pipeline) for pipeline in PIPELINES}
    live = ", ".join(f"{pipeline} {pointer.live}" for pipeline, pointer in pointers.items() if pointer)
    place = ", ".join(config.store.cassandra.hosts) or config.store.path
    return f"{place}; live: {live or 'nothing yet'}"


def _gpu(config: Config, framework: str) -> str:
    step, program = _GPU_PROBES[framework]
    python = interpreter(config, step)
    answer = subprocess.run([python, "-P", "-c", program], capture_output=True, text=True, check=False)
    if answer.returncode:
        raise BadInput(f"{python} cannot load {framework}. Install it, or set compute.python.{step}.")
    sees_gpu = answer.stdout.split()[-1] != "0"
    return f"will use the {'GPU' if use_gpu(config.compute.device, framework, sees_gpu) else 'CPU'}"


def _events(run: Run) -> str:
    run.settle_date()
    return f"{run.artefact('events').summary}; the default date is {run.date}"


def _photos(run: Run) -> str:
    owners = photo_owners(load_catalog(run.artefact("catalog"), ["images"]).images, run.config)
    paths = [path for path in owners if not is_download(path)]
    missing = [SetAside(path, "missing") for path in paths if not locate(path).is_file()]
    max_share = run.config.limits.max_set_aside
    refuse_too_many("the catalogue's images", "photos", len(paths), {"missing": len(missing)}, missing, max_share)
    on_the_web = f"; {len(owners) - len(paths):,} on the web, which a run downloads" if len(owners) > len(paths) else ""
    return f"{len(paths):,} files, of which {len(missing):,} are missing{on_the_web}"
