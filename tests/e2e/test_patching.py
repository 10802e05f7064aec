"""A large shop's days between retrainings. Here eighteen products count as large."""

import json

import pytest

from recsys.parquet import read_frame
from tests.shops import Shop

KINDS, WOODS = ("desk", "bed", "shelf"), ("oak", "steel", "pine", "teak", "glass", "cane")
PRODUCTS = {f"{wood}_{kind}": f"{wood} {kind},{kind},10" for wood in WOODS for kind in KINDS}
CONFIG = """
catalog.path = "products-{date}.csv"
events.path = "events"
refresh.rebuild_up_to = 12
assortments = {spares = 1, keep = 1}
topics = {count = 4, sweeps = 50}
"""
HEADER = "timestamp,user_id,item_id,event\n"


def catalogue(number, products):
    rows = "".join(f"{key},{row}\n" for key, row in products.items())
    return {f"products-2024-03-0{number}.csv": "id,title,category,price\n" + rows}


def day(number, event, *items):
    return {f"events/{number}.csv": HEADER + "".join(f"2024-03-0{number} 10:00,ann,{item},{event}\n" for item in items)}


@pytest.mark.usefixtures("warm_jvm")
def test_new_products_and_new_events_arrive_and_a_product_that_left_is_never_shown(tmp_path):
    shop = Shop(tmp_path).write({"recsys.toml": CONFIG} | catalogue(4, PRODUCTS))
    shop.write(day(3, "view", "oak_desk", "oak_bed"))

    def run(pipeline, date):
        return shop.run("run", pipeline, "--date", f"2024-03-0{date}", "--model-date", "2024-03-04").stderr

    def alternatives(item):
        return {own["other_id"]: own["reason"] for own in shop.json("show", "alternatives", item)["alternatives"]}

    # The model date's results are never published, so the store does not hear of the product that then leaves.
    shop.run("step", "assortments", "jaccard", "--date", "2024-03-04")
    shop.run("step", "alternatives", "neighbors", "--date", "2024-03-04")
    today = {"new": "oak desk large,desk,10"} | {
        key: row for key, row in reversed(PRODUCTS.items()) if key != "teak_bed"
    }
    shop.write(catalogue(5, today) | day(4, "compare", "cane_bed", "glass_shelf"))

    log = run("assortments", 5)
    assert log.count("1 products are new or changed") == 4
    assert "are of products not in the catalogue" not in log  # which a step says when it reads events with Spark
    rooms = shop.export("assortments")
    assert {room["seed"][0] for room in rooms} == set(today)
    assert "teak_bed" not in str(rooms)
    assert all(
        sorted(item.rpartition("_")[2].replace("new", "desk") for item in room["items"]) == sorted(KINDS)
        for room in rooms
    )
    assert next(room for room in rooms if room["seed"] == ["new"])["items"][1].startswith("oak")

    assert "1 pairs have met since 2024-03-04" in run("alternatives", 5)
    assert (next(iter(alternatives("new"))), next(iter(alternatives("oak_desk")))) == ("oak_desk", "new")
    assert alternatives("cane_bed")["glass_shelf"] == "compared by a shopper"
    assert "teak_bed" not in str(shop.export("alternatives"))

    # With a piece gone each day, the second loss is more than one spare can make up for.
    def first_room(date):
        sets = shop.run("step", "assortments", "sets", "--date", f"2024-03-0{date}", "--model-date", "2024-03-04")
        stored = read_frame(shop.folder / ".recsys/artefacts/shop" / sets.stdout.strip() / "multimodal.parquet")
        return next(room["items"] for room in map(json.loads, stored.assortment) if room["seed"] == ["pine_desk"])

    pieces = first_room(5)
    for date, piece in ((6, pieces[1]), (7, pieces[2])):
        del today[piece]
        shop.write(catalogue(date, today))
        assert (first_room(date) == pieces) == (date == 6)

    shop.write(catalogue(8, {key: f"solid {row}" for key, row in today.items()}))
    later = shop.run("step", "assortments", "sets", "--date", "2024-03-08", "--model-date", "2024-03-04").stderr
    assert "16 products are new or changed, so all is built again" in later
