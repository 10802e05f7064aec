"""Everything that scoring and composing need. It loads without Spark, TensorFlow or PyTorch."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from recsys.assortments.compatibility import Compatibility
from recsys.assortments.distance import Distance
from recsys.assortments.layout import Pool
from recsys.assortments.problem import Scorer
from recsys.assortments.styles import Styles
from recsys.config.rooms import Room
from recsys.errors import BadInput

PRODUCT_COLUMNS = ["id", "title", "price", "category", "group", "is_candidate", "crowding"]


@dataclass(frozen=True)
class Bundle:
    """Row i of `products`, `kinds` and `appearances` is one product.

    `crowding` is taken off a product's fit when rooms are composed. `kinds` has a column for each room.
    `bought_with` counts baskets for each (category, other), most first. `appearances` are unit vectors of photos.
    """

    products: pd.DataFrame
    scorer: Scorer
    rooms: dict[str, Room]
    kinds: pd.DataFrame
    bought_with: pd.DataFrame
    appearances: np.ndarray
    styles: Styles
    set_size: int
    spares: int

    def save(self, folder: Path) -> None:
        folder.mkdir()
        pd.concat([self.products, self.kinds.add_prefix("kind:")], axis=1).to_parquet(folder / "products.parquet")
        self.bought_with.to_parquet(folder / "bought_with.parquet")
        np.save(folder / "appearances.npy", self.appearances)
        self.scorer.save(folder)
        self.styles.save(folder)
        settings = {
            "recipe": "paper" if isinstance(self.scorer, Distance) else "learned",
            "rooms": {name: room.model_dump(mode="json") for name, room in self.rooms.items()},
            "set_size": self.set_size,
            "spares": self.spares,
        }
        (folder / "settings.json").write_text(json.dumps(settings))

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = json.loads((folder / "settings.json").read_text())
        table = pd.read_parquet(folder / "products.parquet")
        return cls(
            table[PRODUCT_COLUMNS],
            Distance.load(folder) if settings["recipe"] == "paper" else Compatibility.load(folder),
            {name: Room.model_validate(room) for name, room in settings["rooms"].items()},
            table.drop(columns=PRODUCT_COLUMNS).rename(columns=lambda column: column.removeprefix("kind:")),
            pd.read_parquet(folder / "bought_with.parquet"),
            np.load(folder / "appearances.npy"),
            Styles.load(folder),
            settings["set_size"],
            settings["spares"],
        )

    @cached_property
    def ids(self) -> list[str]:
        return self.products.id.tolist()

    @cached_property
    def prices(self) -> np.ndarray:
        return self.products.price.to_numpy(np.int64, copy=True)

    @cached_property
    def groups(self) -> np.ndarray:
        return self.products.group.to_numpy(np.int64, copy=True)

    def pool(self, products: np.ndarray) -> Pool:
        return Pool(products, self.prices, self.groups)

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
