"""Real shops' exports, which are not part of the repository. RECSYS_SAMPLES names the folder that holds them."""

import os
from pathlib import Path

import pytest

from tests.shops import Shop

SAMPLES = Path(os.environ.get("RECSYS_SAMPLES", Path(__file__).parents[3] / "shared/data"))
EXPORTS = SAMPLES / "merchant-exports"
pytestmark = pytest.mark.skipif(not EXPORTS.is_dir(), reason="the sample exports are absent")


@pytest.mark.parametrize(
    ("name", "rows", "products"),
    [
        ("shopify-apparel.csv", 22, 20),
        ("shopify-home-and-garden.csv", 21, 20),
        ("shopify-template-new.csv", 15, 2),
        ("woocommerce-sample-products.csv", 24, 15),  # less nine variations
        ("magento-luma-products.csv", 1994, 147),
        ("google-merchant-hair.xml", 107, 107),  # its four groups are categories
        ("google-merchant-clothing.tsv", 160, 29),  # 22 groups, and seven products in none
        ("ikea-semicolon.csv", 3694, 2962),
    ],
)
def test_each_export_has_its_true_number_of_products(tmp_path, name, rows, products):
    shop = Shop(tmp_path)
    assert f"{products:,} products from {rows:,} rows" in shop.run("init", "--catalog", EXPORTS / name).stderr
    assert len(shop.export("catalog")) == products


REES46 = '["timestamp","event","item_id","category_id","category","brand","price","user_id","session_id"]'


@pytest.mark.parametrize(
    ("name", "answers", "rows", "events"),
    [
        ("clickstream-samples/rees46-2019-oct.csv", [], 5019, 5016),
        ("clickstream-samples/rees46-2019-nov-no-header.csv", [f"header={REES46}"], 683, 683),
        (
            "clickstream-samples/diginetica-train-item-views.csv",
            ["event=view"],
            12391,
            10192,
        ),  # a date alone makes repeats equal
        ("clickstream-samples/retailrocket-events.csv", [], 100, 100),
        (
            "clickstream-samples/yoochoose-clicks.dat",
            ['header=["session_id","timestamp","item_id","category"]', "event=view"],
            1000,
            1000,
        ),
        ("online-retail/by-day", [], 541909, 520757),
    ],
)
@pytest.mark.usefixtures("warm_jvm")
def test_each_log_has_its_true_number_of_events(tmp_path, name, answers, rows, events):
    shop = Shop(tmp_path)
    shop.run("init", "--events", SAMPLES / name, *(f"--set=events.{answer}" for answer in answers))
    assert f"{events:,} events from {rows:,} rows" in shop.run("export", "events", "--out", "events.csv").stderr
    assert len(shop.table("events.csv")) == events
