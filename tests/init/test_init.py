import tomllib

import pytest

from tests.shops import Shop

PRODUCTS = "id,title\n1,Sofa\n"


def config(shop, name="recsys.toml"):
    return tomllib.loads((shop.folder / name).read_text())


def test_an_unknown_table_gets_a_column_map_its_attributes_and_its_rooms(tmp_path):
    kinds = ["Desk", "Office Chair", "Bookcase"]
    rows = "".join(f"{n};Oak {kinds[n % 3]};1{n},5;oak;https://shop.test/{n};{n}.jpg\n" for n in range(9))
    shop = Shop(tmp_path).write({"in/p.txt": f"Stock list\nSKU;Product Name;Unit Price;Wood;Page;Photo\n{rows}"})
    shop.run("init", "new", "--catalog", "in/p.txt")
    written = config(shop, "new/recsys.toml")
    assert written["catalog"]["columns"] == {"id": "sku", "title": "product_name", "price": "unit_price", "images": []}
    assert (written["catalog"]["attributes"], list(written["rooms"])) == ({"wood": "wood"}, ["home_office"])
    assert "separated by semicolons" in (tmp_path / "new/recsys.toml").read_text()
    assert shop.export("catalog", "--config", "new/recsys.toml")[1]["price"] == "11.50"
    assert "would be lost" in shop.error("init", "new", "--catalog", "in/p.txt")


def test_an_ambiguous_decimal_mark_is_a_question_and_its_answer_finishes_the_config(tmp_path):
    shop = Shop(tmp_path).write({"p.csv": 'id,title,price\n1,Sofa,"1,299"\n'})
    assert "catalog.decimal_mark" in shop.error("init", "--catalog", "p.csv")
    shop.run("init", "--set", "catalog.decimal_mark=.")
    assert shop.export("catalog")[0]["price"] == "1299.00"


def test_groups_of_unrelated_products_turn_folding_off(tmp_path):
    items = "".join(
        f"<item><id>{n}</id><title>{t}</title><item_group_id>x</item_group_id></item>" for n, t in enumerate("abcdef")
    )
    shop = Shop(tmp_path).write({"feed": f"<rss>{items}</rss>"})
    shop.run("init", "--catalog", "feed")
    assert config(shop)["catalog"] == {"path": "feed", "file_type": "xml", "format": "google", "variants": "ignore"}
    assert "holds unrelated products" in (tmp_path / "recsys.toml").read_text()


def test_a_shops_names_for_events_are_guessed_where_they_can_be_seen(tmp_path):
    rows = "".join(f"1709389800000,u,{name},1\n" for name in ("view", "AddToCart", "transaction", "remove_from_cart"))
    shop = Shop(tmp_path).write({"p.csv": PRODUCTS, "e.csv": f"timestamp,visitorid,event,itemid\n{rows}"})
    shop.run("init", "--catalog", "p.csv", "--events", "e.csv")
    events = config(shop)["events"]
    assert events["columns"] == {"item_id": "itemid", "user_id": "visitorid"}
    assert events["names"] == {"addtocart": "cart", "remove_from_cart": "ignore", "transaction": "purchase"}


@pytest.mark.parametrize(
    ("text", "asked", "answer"),
    [
        (
            "alice,2024-03-02T10:00:00Z,1,view\n",
            'header = ["column_1", "timestamp", "column_3", "event"]',
            'events.header=["user_id", "timestamp", "item_id", "event"]',
        ),
        ("user,date,item\nalice,2024-03-02,1\n", 'event = "view"', "events.event=view"),
    ],
)
def test_what_a_log_does_not_say_is_asked_for_in_lines_of_config(tmp_path, text, asked, answer):
    shop = Shop(tmp_path).write({"p.csv": PRODUCTS, "log.csv": text})
    question = shop.error("init", "--catalog", "p.csv", "--events", "log.csv")
    assert (asked in question, "alice" in question) == (True, False)
    shop.run("init", "--set", answer)


@pytest.mark.usefixtures("warm_jvm")
def test_order_lines_alone_give_a_catalogue_without_postage_and_account_for_every_row(tmp_path):
    lines = ["1,85A,MUG,2,2.5,7", "1,85A,MUG,2,2.5,7", "1,POST,POSTAGE,1,9,7", "C2,85A,MUG,-1,2.5,7", "3,86,TEA,1,4,"]
    text = "InvoiceNo,StockCode,Description,Quantity,UnitPrice,CustomerID,InvoiceDate\n"
    shop = Shop(tmp_path).write({"days/1.csv": text + "".join(f"{line},13/03/2024 10:00\n" for line in lines)})
    shop.run("init", "--events", "days")
    assert config(shop)["catalog"] == {"exclude": ["POST"]}
    assert [(row["id"], row["title"], row["price"]) for row in shop.export("catalog")] == [
        ("85A", "MUG", "2.50"),
        ("86", "TEA", "4.00"),
    ]
    log = shop.run("step", "alternatives", "events", "--date", "2024-03-14").stderr
    for count in ("3 events from 5 rows", "1 duplicates", "1 returns or cancellations", "1 are anonymous"):
        assert count in log
