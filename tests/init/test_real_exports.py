"""Real shops' exports, which are not part of the repository. RECSYS_SAMPLES names the folder that holds them."""

import os
from pathlib import Path

import pytest

from tests.shops import Shop

EXPORTS = Path(os.environ.get("RECSYS_SAMPLES", Path(__file__).parents[3] / "shared/data")) / "merchant-exports"


@pytest.mark.skipif(not EXPORTS.is_dir(), reason="the sample exports are absent")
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
