"""Everything that scoring and composing need. It loads without Spark, TensorFlow or PyTorch."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from recsys.config.rooms import Room
from recsys.errors import BadInput

PRODUCT_COLUMNS = ["id", "title", "price", "category", "has_words", "is_candidate"]


@dataclass(frozen=True)
class Bundle:
    """Row i of `products`, `points` and `kinds` is one product.

    `kinds` has a column for each room. `bought_with` counts baskets for each (category, other), most first.
    """

    products: pd.DataFrame
    points: np.ndarray
    rooms: dict[str, Room]
    kinds: pd.DataFrame
    bought_with: pd.DataFrame
    set_size: int

    def save(self, folder: Path) -> None:
        folder.mkdir()
        pd.concat([self.products, self.kinds.add_prefix("kind:")], axis=1).to_parquet(folder / "products.parquet")
        self.bought_with.to_parquet(folder / "bought_with.parquet")
        np.save(folder / "points.npy", self.points)
        rooms = {name: room.model_dump() for name, room in self.rooms.items()}
        (folder / "settings.json").write_text(json.dumps({"rooms": rooms, "set_size": self.set_size}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = json.loads((folder / "settings.json").read_text())
        table = pd.read_parquet(folder / "products.parquet")
        return cls(
            table[PRODUCT_COLUMNS],
            np.load(folder / "points.npy"),
            {name: Room.model_validate(room) for name, room in settings["rooms"].items()},
            table.drop(columns=PRODUCT_COLUMNS).rename(columns=lambda column: column.removeprefix("kind:")),
            pd.read_parquet(folder / "bought_with.parquet"),
            settings["set_size"],
        )

    @cached_property
    def ids(self) -> list[str]:
        return self.products.id.tolist()

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {item_id: row for row, item_id in enumerate(self.ids)}

    def rows(self, item_ids: Iterable[str]) -> list[int]:
        try:
            return [self._row_of[item_id] for item_id in item_ids]
        except KeyError as unknown:
            raise BadInput(
                f'unknown item "{unknown.args[0]}": it is not in the live version\'s catalogue. '
                "Check the id, or run `recsys run assortments` if the product is new."
            ) from None
