"""Between retrainings, a large shop's step starts from its last result, and works only on what has changed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from recsys.parquet import read_frame
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.task import Task
from recsys.progress import log

# With more of the products new, the others' results are too far out of date.
MAX_NEW_SHARE = 0.2
_FILE = "patch_keys.parquet"


class Patch(NamedTuple):
    """`moved` has the row that each product of the `earlier` result has now, or -1 if it has changed or gone.

    `new` are the rows of all other products, and `departed` the ids that have left the catalogue.
    """

    earlier: Artefact
    moved: np.ndarray
    new: np.ndarray
    departed: list[str]

    def carry(self, values: np.ndarray, of_new: np.ndarray | float) -> np.ndarray:
        """A value for each of today's products, from the earlier `values` and those `of_new` products."""
        stayed = self.moved >= 0
        today = np.empty((stayed.sum() + len(self.new), *values.shape[1:]), values.dtype)
        today[self.moved[stayed]], today[self.new] = values[stayed], of_new
        return today


def is_large(task: Task, products: int) -> bool:
    return products > task.config.refresh.rebuild_up_to


def begin_patch(task: Task, described: pd.DataFrame) -> Patch | None:
    """None if the step must build everything. `described` has each product's `id`, and all that makes it a new one.

    It also leaves what the next day's step needs for the same question.
    """
    keys = pd.util.hash_pandas_object(described, index=False, categorize=False)
    pd.DataFrame({"id": described.id, "key": keys}).to_parquet(task.output / _FILE)
    if task.earlier is None:
        return None
    before = read_frame(task.earlier.path / _FILE)
    moved = pd.Index(keys).get_indexer(before.key)
    new = np.flatnonzero(np.bincount(moved[moved >= 0], minlength=len(keys)) == 0)
    if len(new) > MAX_NEW_SHARE * len(keys):
        log(f"{len(new):,} products are new or changed, so all is built again")
        return None
    log(f"starting from {task.earlier.id}: {len(new):,} products are new or changed")
    missing = before.id[moved < 0]
    return Patch(task.earlier, moved, new, missing[~missing.isin(described.id.iloc[new])].tolist())
