"""The layouts of a configured room."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain, product

import numpy as np

from recsys.assortments.bundle import Bundle
from recsys.assortments.cheapest import cheapest_filling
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

    def peers(self, product: int) -> Pool:
        """The products that could take its place."""
        if self.vertical(product) is None:
            raise BadInput(f'"{self._bundle.ids[product]}" has no place in {self.name}, so nothing can replace it.')
        return self._pools[self._kinds[product]]

    def layouts(self, brief: Brief, counts: Mapping[str, int], budgeted: bool) -> list[Layout]:
        """One layout for each way to form the verticals that are sets, such as a sectional or a sofa and loveseat."""
        for name in counts.keys() - self.room.verticals.keys():
            raise BadInput(f'{self.name} has no vertical "{name}". {suggestion(name, self.room.verticals)}')
        ways = [self._ways(name, brief, counts.get(name), budgeted) for name in self.room.verticals]
        return [list(chain(*choice)) for choice in product(*ways)]

    def _ways(self, name: str, brief: Brief, count: int | None, budgeted: bool) -> list[Layout]:
        vertical = self.room.verticals[name]
        least, most = (vertical.min, vertical.max) if count is None else (count, count)
        owned = Counter(self._kinds[product] for product in brief.seed if self.vertical(product) == name)
        own, forms = owned.total(), vertical.forms or [(name,)]
        if count is not None and any(n > count * max(form.count(kind) for form in forms) for kind, n in owned.items()):
            raise BadInput(f"the pieces given already hold more of {name} than {count}. Raise the count, or drop one.")
        priced = " with a price, as a budget requires" if budgeted else ""
        fix = f"Ask for fewer, or change rooms.{self.name}.verticals.{name}."
        if not vertical.forms:
            stock = self._pools[name].can_add(brief.seed, budgeted)
            if stock + own < least:
                raise BadInput(
                    f"{self.name} needs {least} of {name}, but only {stock + own} can be offered{priced}. {fix}"
                )
            wanted = min(most - own, stock)
            return [[Slot(name, self._pools[name], max(0, least - own), wanted)] if wanted > 0 else []]

        def formed(form: tuple[str, ...], sets: int) -> Layout | None:
            needed = Counter(form * sets)
            way = [Slot(name, self._pools[kind], n, n, 1 / len(form)) for kind, n in (needed - owned).items()]
            barred = brief.groups[brief.seed]
            if owned - needed or cheapest_filling(way, brief.prices, brief.groups, barred, budgeted) is None:
                return None
            return way

        for tried in (forms, [(part,) for part in vertical.parts]):
            tries = (formed(form, sets) for sets in range(most, least - 1, -1) for form in tried)
            if ways := [way for way in tries if way is not None]:
                return ways
        if own >= least:  # the shopper's own pieces fit no form, and stay as they are
            return [[]]
        source = "the pieces given and the products on offer" if own else "the products on offer"
        raise BadInput(f"{self.name} needs {least} of {name}, which cannot be formed from {source}{priced}. {fix}")
