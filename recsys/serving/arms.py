"""The arms of an A/B test: which one a visitor gets, and what share each has."""

import hashlib
from collections.abc import Mapping

from msgspec.structs import replace

from recsys.config.experiments import MAIN_ARM, Experiment
from recsys.serving.store import Store


def assign(visitor: str | None, pipeline: str, shares: Mapping[str, float]) -> str:
    """The hash takes in the pipeline and the arm, so that no test inherits another's groups. A larger share keeps
    the visitors of a smaller one.
    """
    for arm, share in shares.items() if visitor else ():
        hashed = hashlib.sha256(f"{pipeline}:{arm}:{visitor}".encode(errors="replace")).digest()
        if int.from_bytes(hashed[:4]) < share * 2**32:
            return arm
    return MAIN_ARM


def apply_split(store: Store, pipeline: str, experiment: Experiment | None) -> None:
    """Give the experiment's arm its share, once it has a version, and retire every other arm but the main one."""
    for arm in store.pointers(pipeline).keys() - {MAIN_ARM, experiment and experiment.arm}:
        store.remove_pointer(pipeline, arm)
    while experiment and (pointer := store.pointer(pipeline, experiment.arm)) and pointer.share != experiment.share:
        store.swap_pointer(pipeline, pointer, replace(pointer, share=experiment.share), experiment.arm)
