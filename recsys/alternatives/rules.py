"""A merchandiser's rules, applied to finished lists."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

import pandas as pd

from recsys.config.rules import Rules
from recsys.ingest.catalog_table import product_of, variant_groups
from recsys.money import NO_PRICE
from recsys.serving.records import PINNED, Alternative


class Merchandiser:
    """Products are rows of the catalogue. `unknown` has the ids in the rules that name none."""

    def __init__(self, rules: Rules, catalog: pd.DataFrame, keep: int) -> None:
        self._rules, self._keep = rules, keep
        self._ids, self._prices, self._available, self._brands, self._categories = (
            column.tolist()
            for column in (
                catalog.id,
                catalog.price,
                catalog.available,
                catalog.brand.str.casefold(),
                catalog.categories,
            )
        )
        self._groups, self._rows = variant_groups(catalog.group_id).tolist(), product_of(catalog)
        self.unknown: set[str] = set()
        self.withheld = {
            *self._find(rules.blocked),
            *catalog.index[catalog.hidden | catalog.group_id.isin(rules.blocked)],
        }
        self.unknown.difference_update(catalog.group_id)
        self._pins = {a: self._find(others) for name, others in rules.pins.items() for a in self._find([name])}
        self._apart: dict[int, set[int]] = defaultdict(set)
        for name, others in rules.exclusions.items():
            for a, b in ((a, b) for a in self._find([name]) for b in self._find(others)):
                self._apart[a].add(b)
                self._apart[b].add(a)

    def _find(self, item_ids: Iterable[str]) -> list[int]:
        self.unknown.update(item_id for item_id in item_ids if item_id not in self._rows)
        return list(dict.fromkeys(self._rows[item_id] for item_id in item_ids if item_id in self._rows))

    def _suits(self, anchor: int, other: int) -> bool:
        """A rule about something that the anchor lacks does not apply to it."""
        band, price = self._rules.price_band, self._prices[anchor]
        if band and price != NO_PRICE and not band[0] * price <= self._prices[other] <= band[1] * price:
            return False
        own = self._categories[anchor]
        return not (self._rules.same_category and len(own)) or not set(own).isdisjoint(self._categories[other])

    def edit(self, anchor: int, found: Iterable[tuple[int, float, str]]) -> Iterator[Alternative]:
        """Pins first, whatever their price, category or brand. Sold-out products stay among the others, to show when
        they are back.
        """
        rules, pins, apart = self._rules, self._pins.get(anchor, []), self._apart.get(anchor, ())
        if pins or rules.price_band or rules.same_category:
            found = (entry for entry in found if entry[0] not in pins and self._suits(anchor, entry[0]))
        brands, shown, sold_out, limit = Counter[tuple[str, bool]](), 0, 0, rules.max_per_brand
        for other, score, reason in chain(((pin, 1.0, PINNED) for pin in pins), found):
            brand, is_available = self._brands[other] if limit else "", self._available[other]
            if other in self.withheld or other in apart or self._groups[other] == self._groups[anchor]:
                continue
            if limit and brand and brands[brand, is_available] >= limit and reason != PINNED:
                continue
            if is_available or sold_out < self._keep:
                yield Alternative(self._ids[other], score, reason, brand)
                if brand:
                    brands[brand, is_available] += 1
                shown, sold_out = shown + is_available, sold_out + (not is_available)
            if shown == self._keep:
                return
