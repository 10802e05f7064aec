"""The verticals step."""

import numpy as np
import pandas as pd

from recsys.assortments.verticals import assign_kinds, count_verticals, has_place
from recsys.errors import BadInput
from recsys.parquet import read_frame
from recsys.pipeline.artefacts import Artefact
from recsys.pipeline.steps.catalog import load_catalog
from recsys.pipeline.task import Outcome, Task

_FILE = "kinds.parquet"


def load_kinds(verticals: Artefact) -> pd.DataFrame:
    """A row for each product, and a column for each room."""
    return read_frame(verticals.path / _FILE).reset_index(drop=True)


def pieces(kinds: pd.DataFrame) -> np.ndarray:
    """The products that have a place in some room; with no rooms, all of them."""
    return np.flatnonzero(has_place(kinds))


def assign(task: Task) -> Outcome:
    catalog = load_catalog(task.inputs["catalog"], ["id", "title", "category", "categories", "available"])
    kinds = pd.DataFrame(index=pd.Index(catalog.id))
    described = []
    for name, room in task.config.rooms.items():
        kinds[name] = assign_kinds(room, catalog.title, catalog.categories.map("|".join))
        counts = count_verticals(room, kinds[name][catalog.available.to_numpy()])
        for vertical, count in counts.items():
            if count < (needed := max(room.verticals[vertical].min, vertical in room.seed)):
                raise BadInput(
                    f"{name} needs {needed} of {vertical}, but {count} available products match its phrases. "
                    f"Set rooms.{name}.verticals.{vertical} to phrases that your titles or categories use."
                )
        listed = (
            f"{count:,} {vertical}" if count else f"no {vertical} (left out)" for vertical, count in counts.items()
        )
        described.append(f"{name}: {', '.join(listed)}")
    kinds.to_parquet(task.output / _FILE)
    categories = catalog.category[catalog.category != ""].nunique()
    without_rooms = (
        f"no room is configured, so each of the {categories:,} categories is a vertical"
        if categories > 1
        else "no room is configured and there are no categories to tell apart, so sets have no verticals"
    )
    return Outcome("; ".join(described) or without_rooms)
