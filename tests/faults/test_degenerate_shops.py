"""Shops at the edge of what makes sense."""

import numpy as np
import pandas as pd

from tests.faults.watched import CONFIG, IDS, PRODUCTS
from tests.shops import Shop


def refreshed(folder, products):
    shop = Shop(folder).write({"products.csv": products, "recsys.toml": CONFIG})
    for pipeline in ("alternatives", "assortments"):
        shop.run("run", pipeline)
    return shop


def test_one_product_has_an_empty_page(tmp_path):
    shop = refreshed(tmp_path, "id,title,price\nonly,oak desk,10\n")
    assert shop.export("alternatives") == shop.export("assortments") == []
    assert shop.json("compose", "only")["items"] == ["only"]


def test_equal_titles_with_no_photos_and_no_prices(tmp_path):
    shop = refreshed(tmp_path, "id,title\n" + "".join(f"{n},mug\n" for n in range(50)))
    shown = [own["other_id"] for own in shop.json("show", "alternatives", "7")["alternatives"]]
    assert len(set(shown) - {"7"}) == 40
    assert all((len(set(room["items"])), room["price"]) == (4, None) for room in shop.export("assortments"))
    assert '"7" has no price' in shop.error("compose", "7", "--budget", "100")


def test_japanese_and_arabic_are_matched_by_their_words(tmp_path):
    series = {
        "北欧": ("ソファー", "テーブル", ""),
        "和風": ("ソファー", "テーブル", ""),
        "دمشقي": ("أريكة", "طاولة", " "),
        "أندلسي": ("أريكة", "طاولة", " "),
    }
    rows = (
        f"{name}{n},{name}{gap}{kind},{n},10\n"
        for name, (*kinds, gap) in series.items()
        for n, kind in enumerate(kinds)
    )
    shop = refreshed(tmp_path, "id,title,category,price\n" + "".join(rows))
    for name, rival in (("北欧", "和風"), ("دمشقي", "أندلسي")):
        assert shop.json("show", "alternatives", f"{name}0")["alternatives"][0]["other_id"] == f"{rival}0"
        assert shop.json("show", "assortments", f"{name}0")["assortments"][0]["items"] == [f"{name}0", f"{name}1"]


def test_one_user_with_a_million_events_counts_as_one_visit(tmp_path):
    rng, size = np.random.default_rng(0), 1_000_000
    events = {
        "timestamp": 1_709_251_200_000 + 80 * np.arange(size),
        "user_id": "ann",
        "item_id": rng.choice(IDS, size),
        "event": rng.choice(["view", "purchase"], size, p=[0.9, 0.1]),
    }
    pd.DataFrame(events).to_csv(tmp_path / "events.csv", index=False)
    shop = Shop(tmp_path).write({"products.csv": PRODUCTS, "recsys.toml": f'{CONFIG}events.path = "events.csv"\n'})
    log = shop.run("run", "alternatives").stderr
    assert "1,000,000 events from 1,000,000 rows" in log
    assert "0 co-compared and 0 co-viewed pairs" in log
    assert shop.json("show", "alternatives", "oak_desk")["alternatives"][0]["other_id"].endswith("_desk")
