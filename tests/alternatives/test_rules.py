from datetime import date

import pytest

from recsys.alternatives.rules import Merchandiser
from recsys.config.catalog import Catalog
from recsys.config.rules import Rules
from recsys.ingest.catalog import CatalogFile, read_catalog

PRODUCTS = """id,title,price,category,brand,group_id,available,variant_ids
a,Sofa,100,Sofas,,G,,a-sku
twin,Sofa,100,Sofas,,G,,
b,,50,Sofas,Acme,,,
gone,,100,Sofas,,,no,
c,,200,Beds|Sofas,ACME,,,c-sku
d,,200.01,Beds,Other,,,
e,,,Sofas,,,,
"""


@pytest.fixture
def edit(tmp_path):
    (tmp_path / "p.csv").write_text(PRODUCTS)
    catalog = read_catalog([CatalogFile("", tmp_path / "p.csv", tmp_path)], Catalog(variants="separate"), date.min)[0]

    def edit(anchor=0, keep=9, **rules):
        found = [(other, 0.5, "") for other in range(len(catalog)) if other != anchor]
        return " ".join(own.other_id for own in Merchandiser(Rules(**rules), catalog, keep).edit(anchor, found))

    return edit


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "b gone c d e"),
        ({"keep": 2}, "b gone c"),
        ({"blocked": ["c-sku", "unknown"]}, "b gone d e"),
        ({"blocked": ["G"], "anchor": 2}, "gone c d e"),
        ({"exclusions": {"b": ["a"], "a-sku": ["e"]}}, "gone c d"),
        ({"price_band": [0.5, 2]}, "b gone c"),
        ({"price_band": [0.5, 2], "anchor": 6}, "a twin b gone c d"),
        ({"same_category": True}, "b gone c e"),
        ({"max_per_brand": 1}, "b gone d e"),
        ({"pins": {"a": ["d", "c", "e"]}, "price_band": [0, 1], "blocked": ["e"], "max_per_brand": 1}, "d c gone"),
    ],
)
def test_each_rule(edit, options, expected):
    assert edit(**options) == expected
