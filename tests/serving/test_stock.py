from datetime import date

import pytest

from recsys.config.catalog import Catalog
from recsys.errors import BadInput
from recsys.ingest.stock_files import read_stock
from recsys.serving.records import Offer, Stock
from recsys.serving.stock import Change, after_catalog, after_file


def listed(small=(True, 10), large=(True, 20), is_withheld=False):
    offers = [Offer(("s",), *small), Offer(("l", "17"), *large)]
    return Stock("tee", offers, offers, is_withheld)


KNOWN = {"tee": listed()}
OUT, IN = Change(False, None), Change(True, None)


@pytest.mark.parametrize(
    ("changes", "is_snapshot", "state"),
    [
        ({}, False, (True, 10)),
        ({}, True, (False, 10)),
        ({"s": OUT}, False, (True, 20)),
        ({"s": OUT, "17": OUT}, False, (False, 10)),
        ({"tee": OUT}, False, (False, 10)),
        ({"tee": OUT, "l": IN}, True, (True, 20)),
        ({"tee": OUT, "l": Change(None, 5)}, False, (False, 5)),
        ({"l": Change(None, 5)}, False, (True, 5)),
    ],
)
def test_a_product_is_its_cheapest_variant_in_stock(changes, is_snapshot, state):
    assert after_file(KNOWN, changes, is_snapshot)["tee"].state == state


def test_a_catalogue_overrules_a_file_only_where_it_has_changed():
    stocks = after_file(KNOWN, {"s": OUT, "l": Change(None, 25)}, False)
    assert after_catalog(stocks, [listed()]) == stocks
    stocks = after_catalog(stocks, [listed(small=(False, 10), large=(True, 22))])
    assert stocks["tee"].state == (True, 22)
    assert after_catalog(stocks, [listed()])["tee"].state == (True, 10)


def test_variants_without_ids_stay_sold_out_through_a_refresh():
    offers = [Offer((), True, 1), Offer((), True, 2)]
    tee = Stock("tee", offers, offers, False)
    assert not after_catalog(after_file({"tee": tee}, {"tee": OUT}, False), [tee])["tee"].state.available


def test_a_variant_with_its_groups_id_is_only_itself():
    offers = [Offer(("A",), True, 1), Offer(("B",), True, 2)]
    assert after_file({"A": Stock("A", offers, offers, False)}, {"A": OUT}, False)["A"].state == (True, 2)


def test_no_file_brings_back_what_is_blocked_or_has_left_the_catalogue():
    for stocks in (after_catalog(KNOWN, []), after_catalog(KNOWN, [listed(is_withheld=True)])):
        assert not after_file(stocks, {"tee": IN}, False)["tee"].state.available
        assert after_catalog(stocks, [listed()]) == KNOWN


def test_a_file_says_only_what_its_cells_do(tmp_path):
    def read(text):
        (tmp_path / "s.csv").write_text(text)
        return read_stock(tmp_path / "s.csv", "s.csv", Catalog(), date(2024, 1, 1), ["EUR"], broken)

    broken = []
    lines, rows = read("Stock of May\nSKU;Stock;Price\na;0;\na;3;1,50\nb;;2\nc;out of stock;\nd;soon;9\n")
    assert lines == {"a": (True, 1.5), "b": (None, 2), "c": (False, None), "d": (None, None)}
    assert (rows, len(broken)) == (5, 1)
    assert read("id,available,price\na,no,ask\n")[0] == {"a": (False, None)}
    magento = "sku,name,attribute_set_code,price,special_price,is_in_stock,qty\na,Hat,Top,100,60,1,0\n"
    assert read(magento)[0] == {"a": (True, 60)}
    assert read("id,price\na,5 €\n")[0] == {"a": (None, 5)}
    with pytest.raises(BadInput, match=r"s\.csv and the catalogue: prices mix currencies \(EUR, USD\)"):
        read("id,price\na,5 USD\n")
    with pytest.raises(BadInput, match="missing column"):
        read("sku,colour\na,red\n")
