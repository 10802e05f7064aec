"""Rows to products: variants fold into theirs, and the rows of one id merge."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from recsys.ingest.product_rows import Row
from recsys.ingest.set_aside import SetAside
from recsys.money import NO_PRICE
from recsys.text import words

# Groups are no variants where this share of their rows, and this many, have another title than the first.
_UNRELATED_SHARE, _UNRELATED_ROWS = 1 / 3, 5


def _are_related(first: Row, second: Row) -> bool:
    """Whether half of the shorter title is in the other."""
    if first.title == second.title:
        return True
    own, other = set(words(first.title)), set(words(second.title))
    return 2 * len(own & other) >= min(len(own), len(other))


def unrelated_group(rows: Iterable[Row]) -> str | None:
    """An example in words, if the groups hold different products, as where a feed puts its categories there."""
    first_of: dict[str, Row] = {}
    later = [row for row in rows if row.group_id and first_of.setdefault(row.group_id, row) is not row]
    unlike = [row for row in later if not _are_related(first_of[row.group_id], row)]
    if len(unlike) < max(_UNRELATED_ROWS, _UNRELATED_SHARE * len(later)):
        return None
    group = unlike[0].group_id
    return f'the group "{group}" holds unrelated products, such as "{first_of[group].title}" and "{unlike[0].title}"'


def merge_repeats(rows: Iterable[Row], set_aside: list[SetAside]) -> list[Row]:
    by_id: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.is_offer and by_id[row.id] and not _are_related(by_id[row.id][0], row):
            set_aside.append(SetAside(row.where, "with the id of another product", row.id))
        else:
            by_id[row.id].append(row)
    # A sorted spreadsheet may have moved the row with the title down.
    return [_merge(sorted(repeats, key=lambda row: not row.title)) for repeats in by_id.values()]


def name_parents(rows: list[Row], has_variant_rows: bool) -> None:
    """Give a parent and its variants one `group_id`: the parent's id. A flat feed's group may equal an id by chance."""
    by_id = {other: row for row in rows for other in row.variant_ids if has_variant_rows} | {
        row.id: row for row in rows
    }
    for parent in rows:
        for variant in parent.variants:
            if variant in by_id and not by_id[variant].group_id:
                by_id[variant].group_id = parent.id
    for row in [row for row in rows if row.group_id]:
        named = by_id.get(row.group_id)
        if named and named.group_id in ("", named.id) and (has_variant_rows or _are_related(named, row)):
            row.group_id = named.group_id = named.id
            row.is_hidden |= named.is_hidden


def fold_variants(rows: list[Row]) -> Iterator[Row]:
    """A product has its group's id, or its first variant's where another product has that."""
    groups: dict[tuple[bool, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[bool(row.group_id), row.group_id or row.id].append(row)
    ids = {row.id for row in rows}
    for (is_group, key), members in groups.items():
        if not is_group:
            yield members[0]
            continue
        members.sort(key=lambda row: row.id != key)
        product, has_parent = _merge(members), members[0].id == key
        title = product.title if has_parent else _shared_title([row.title for row in members if row.title])
        variant_ids = _distinct([row.id, *row.variant_ids] for row in members)
        yield replace(product, id=product.id if key in ids else key, title=title, group_id="", variant_ids=variant_ids)


def keep_unambiguous_ids(products: list[Row]) -> None:
    """A product's own id always names it, and an id that two products answer to names neither."""
    holders = Counter(chain.from_iterable({product.id, *product.variant_ids} for product in products))
    for product in products:
        product.variant_ids = [other for other in product.variant_ids if other != product.id and holders[other] == 1]
        # A variant may have its group's id. One that all rows repeat names no variant.
        is_one_variants = sum(product.id in offer["ids"] for offer in product.offers) == 1 < len(product.offers)
        own = {*product.variant_ids, *([product.id] if is_one_variants else [])}
        for offer in product.offers:
            offer["ids"] = [other for other in offer["ids"] if other in own]


def _distinct(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(filter(None, dict.fromkeys(chain.from_iterable(lists))))


def _shared_title(titles: Sequence[str]) -> str:
    """The first, less the words that tell variants apart."""
    split = [title.split() for title in titles] or [[]]
    everywhere = set.intersection(*({word.strip(",") for word in title} for title in split))
    kept = [word for word in split[0] if word.strip(",") in everywhere]
    is_enough = 2 * len(kept) >= len(split[0]) > len(kept)
    return " ".join(kept).strip(" ,-–/|") if is_enough else " ".join(split[0])


def _merge(rows: list[Row]) -> Row:
    """The first row leads. The product costs what its cheapest available row costs, or with none its cheapest."""
    if len(rows) == 1:
        return rows[0]
    offers = [row for row in rows if row.is_offer] or rows
    in_stock = [row for row in offers if row.available]
    texts: dict[str, Any] = {
        field: next(filter(None, (getattr(row, field) for row in rows)), "")
        for field in ("title", "description", "brand", "group_id")
    }
    lists: dict[str, Any] = {
        field: _distinct(getattr(row, field) for row in rows)
        for field in ("categories", "images", "variant_ids", "variants")
    }
    names = _distinct(row.attributes for row in rows)
    return replace(
        rows[0],
        **texts,
        **lists,
        price=min((row.price for row in in_stock or offers if row.price != NO_PRICE), default=NO_PRICE),
        available=bool(in_stock),
        is_offer=offers[0].is_offer,
        offers=[offer for row in offers for offer in row.offers],
        attributes={n: ", ".join(_distinct(row.attributes.get(n, "").split(", ") for row in rows)) for n in names},
    )
