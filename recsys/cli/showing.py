"""show, and how an assortment is printed."""

from argparse import Namespace

from msgspec import json, to_builtins

from recsys.money import spell
from recsys.serving.connect import open_store
from recsys.serving.reader import LiveReader
from recsys.serving.records import Assortment, Listing


def print_json(value: object) -> None:
    print(json.encode(value).decode())


def _product(listing: Listing) -> str:
    return f"{listing.item_id}  {listing.title}  {spell(listing.price)}".rstrip()


def print_assortment(assortment: Assortment, reader: LiveReader) -> None:
    total = "some pieces have no price" if assortment.price is None else f"total {spell(assortment.price)}"
    budget = "" if assortment.budget is None else f" of {spell(assortment.budget)}"
    style = f"; style: {assortment.style}" if assortment.style else ""
    print(f"{assortment.room or 'set'}: {total}{budget}{style}; {assortment.reason}")
    width = max(len(vertical or "") for vertical in assortment.verticals)
    for item_id, vertical, spares in zip(assortment.items, assortment.verticals, assortment.spares, strict=True):
        mark = "*" if item_id in assortment.seed else " "
        instead = f"  (spares: {', '.join(spare.item_id for spare in spares)})" if spares else ""
        print(f"  {mark} {vertical or '':<{width}}  {_product(reader.listing(item_id))}{instead}")


def show(arguments: Namespace) -> None:
    with open_store(arguments.file.load()) as store:
        reader = LiveReader(store, arguments.pipeline, arguments.arm)
        listing = reader.listing(arguments.item)
        results = getattr(listing, arguments.pipeline)
        if arguments.json:
            about = {"item_id": listing.item_id, "title": listing.title, "version": reader.version.id}
            print_json(about | {arguments.pipeline: to_builtins(results)})
            return
        print(f"{_product(listing)}\nversion {reader.version.id}, {reader.version.origin.recipe} recipe")
        for rank, alternative in enumerate(listing.alternatives, 1):
            other = _product(reader.listing(alternative.other_id))
            print(f"{rank:>4}  {alternative.score:.3f}  {other}  ({alternative.reason})")
        for assortment in listing.assortments:
            print()
            print_assortment(assortment, reader)
        if not results and arguments.pipeline == "alternatives":
            print("No alternatives: it has no text, or no available product passes alternatives.min_score.")
        elif not results:
            print("It has no stored assortment. `recsys compose` builds one around any product.")
