"""The layouts of a configured room."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain, product

import numpy as np

from recsys.assortments.bundle import Bundle
from recsys.assortments.layout import Layout, Pool, Slot
from recsys.assortments.problem import Brief
from recsys.errors import BadInput, suggestion


class RoomLayouts:
    def __init__(self, bundle: Bundle, name: str) -> None:
        self.name: str | None = name
        self.room = bundle.rooms[name]
        self._bundle = bundle
        self._kinds = bundle.kinds[name].to_numpy()
        self._vertical_of = {kind: vertical for vertical in self.room.verticals for kind in self.room.kinds(vertical)}
        offered = bundle.kinds[name].where(bundle.products.is_candidate)
        self._pools = {kind: bundle.pool(np.flatnonzero(offered == kind)) for kind in self._vertical_of}

    def vertical(self, product: int) -> str | None:
        return self._vertical_of.get(self._kinds[product])

    def pool(self, vertical: str) -> Pool:
        parts = [self._pools[kind].products for kind in self.room.kinds(vertical)]
        return self._bundle.pool(np.sort(np.concatenate(parts)))

    def layouts(self, brief: Brief, counts: Mapping[str, int], budgeted: bool) -> list[Layout]:
        """One layout for each way to form the verticals that are sets, such as a sectional or a sofa and loveseat."""
        for name in counts.keys() - self.room.verticals.keys():
            raise BadInput(f'--count: {self.name} has no vertical "{name}". {suggestion(name, self.room.verticals)}')
        ways = [self._ways(name, brief.seed, counts.get(name), budgeted) for name in self.room.verticals]
        return [list(chain(*choice)) for choice in product(*ways)]

    def _ways(self, name: str, seed: list[int], count: int | None, budgeted: bool) -> list[Layout]:
        vertical = self.room.verticals[name]
        least, most = (vertical.min, vertical.max) if count is None else (count, count)
        own = [product for product in seed if self.vertical(product) == name]
        owned = Counter(self._kinds[product] for product in own)
        if count is not None and max(owned.values(), default=0) > count:
            raise BadInput(f"--count {name}={count}: the pieces given already hold more. Raise the count, or drop one.")
        stock = {kind: self._pools[kind].stock(seed, budgeted) for kind in self.room.kinds(name)}

        def formed(form: tuple[str, ...], sets: int) -> Layout | None:
            needed = Counter(form * sets)
            missing = needed - owned
            if owned - needed or any(stock[kind] < number for kind, number in missing.items()):
                return None
            return [Slot(name, self._pools[kind], number, number) for kind, number in missing.items()]

        if vertical.forms:
            for forms in (vertical.forms, [(part,) for part in vertical.parts]):
                ways: list[Layout] = []
                for sets in range(most, least - 1, -1):
                    ways += [way for form in forms if (way := formed(form, sets)) is not None]
                    if ways and not budgeted:
                        break
                if ways:
                    return ways
            if len(own) >= least:  # the shopper's own pieces fit no form, and stay as they are
                return [[]]
        elif stock[name] + len(own) >= least:
            wanted = min(most - len(own), stock[name])
            return [[Slot(name, self._pools[name], max(0, least - len(own)), wanted)] if wanted > 0 else []]
        raise BadInput(
            f"{self.name} needs {least} of {name}, but only {sum(stock.values()) + len(own)} can be offered"
            f"{' with a price, as a budget requires' if budgeted else ''}. "
            f"Ask for fewer, or change rooms.{self.name}.verticals.{name}."
        )
