"""Each shop's export, in a few rows that hold its traps."""

import gzip
import json
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recsys.config.catalog import Catalog
from recsys.errors import BadInput
from recsys.ingest.catalog import CatalogFile, read_catalog
from recsys.ingest.catalog_table import product_of
from recsys.ingest.markup import plain_text
from recsys.money import to_amount

DAY = date(2024, 3, 15)


def read(folder, content, name="products.csv", day=DAY, **settings):
    if content is not None:
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_catalog([CatalogFile(name, folder / name, folder)], Catalog(path=name, **settings), day)


def offers(reading):
    return {row.id: (to_amount(row.price), row.available) for row in reading.catalog.itertuples()}


VARIANTS = """id,title,group_id,price,available,color
a1,Oslo red sofa,A,10,no,red
a2,Oslo blue sofa,A,30,yes,blue
a3,Oslo grey sofa,A,20,yes,grey
b1,Lamp,B,7,no,
b2,Lamp,B,5,no,
c,Rug,,1,,
d,Mat,,2,,
"""


def test_variants_fold_into_a_product_that_answers_to_their_ids(tmp_path):
    reading = read(tmp_path, VARIANTS)
    assert offers(reading) == {"A": (20, True), "B": (5, False), "c": (1, True), "d": (2, True)}
    assert reading.catalog.loc[0, ["title", "color"]].tolist() == ["Oslo sofa", "red, blue, grey"]
    assert product_of(reading.catalog)["b2"] == 1
    assert (reading.rows, reading.variants) == (7, 3)
    assert read(tmp_path, VARIANTS, variants="separate").catalog.group_id.tolist() == [*"AAABB", "", ""]
    assert set(read(tmp_path, VARIANTS, variants="ignore").catalog.group_id) == {""}


def test_a_group_that_happens_to_have_another_products_id_does_not_swallow_it(tmp_path):
    catalog = read(tmp_path, "id,title,group_id\n1,Rug,\n2,Red sofa,1\n3,Blue sofa,1\n4,Lamp,\n5,Lamp tall,4\n").catalog
    assert product_of(catalog) == {"1": 0, "2": 1, "3": 1, "4": 2, "5": 2}


def test_a_variant_may_have_its_groups_id_and_null_is_no_group(tmp_path):
    catalog = read(tmp_path, "id,title,group_id\nA,Tee,A\nB,Tee,A\nc,Sofa,NULL\nd,Lamp,NULL\n").catalog
    assert [[offer["ids"] for offer in own] for own in catalog.offers] == [[["A"], ["B"]], [[]], [[]]]


def test_a_hidden_parent_hides_its_variants_even_with_a_bad_price(tmp_path):
    text = "ID,SKU,Name,Published,Regular price,In stock?,Parent\n1,S,Sofa,'-1,ask,1,\n2,'007,Sofa red,1,5,1,S\n"
    assert offers(read(tmp_path, text, format="woocommerce", variants="separate")) == {
        "S": (None, False),
        "007": (5, False),
    }


def test_two_files_may_not_have_two_currencies(tmp_path):
    for name in ("USD", "JPY"):
        (tmp_path / name).write_text(f"id,title,price\n{name},a,1 {name}\n")
    with pytest.raises(BadInput, match="mix currencies"):
        read_catalog([CatalogFile(name, tmp_path / name, tmp_path) for name in ("USD", "JPY")], Catalog(), DAY)


def test_groups_of_unrelated_products_are_never_folded_unasked(tmp_path):
    text = "id,title,group_id\n" + "".join(f"{n},{title},home\n" for n, title in enumerate("abcdefg"))
    with pytest.raises(BadInput, match='"home" holds unrelated products'):
        read(tmp_path, text)
    assert len(read(tmp_path, text, variants="fold").catalog) == 1


def test_a_variants_id_excludes_its_product(tmp_path):
    assert read(tmp_path, VARIANTS, exclude=["a2", "c"]).catalog.id.tolist() == ["B", "d"]


def test_a_feed_may_repeat_a_column_of_photos_and_open_a_title_with_a_quotation(tmp_path):
    feed = "id\ttitle\timage_link\tadditional_image_link\tadditional_image_link\tdescription\n"
    feed += '1\t"Oslo" sofa, 80"\ta.jpg\t\tc.jpg\t"Two\n""real"" lines"\n2\t"Rug"\td.jpg\te.jpg\tf.jpg\t\n'
    catalog = read(tmp_path, feed, format="google").catalog
    assert catalog[["title", "description"]].values.tolist() == [['"Oslo" sofa, 80"', 'Two "real" lines'], ["Rug", ""]]
    assert [[path[-5] for path in own] for own in catalog.images] == [[*"ac"], [*"def"]]


def test_json_may_give_photos_and_prices_as_objects(tmp_path):
    images = [{"src": "https://shop.example/a.jpg", "width": 9}, {"src": "https://shop.example/b.jpg"}]
    product = {"id": 1, "title": "Rug", "images": images, "price": {"amount": 12.5, "currency": "eur"}}
    reading = read(tmp_path, json.dumps(product), "p.jsonl")
    assert reading.catalog.images[0] == [image["src"] for image in images]
    assert (offers(reading), reading.currencies) == ({"1": (12.5, True)}, ["EUR"])


def test_a_repeated_id_merges_its_categories(tmp_path):
    reading = read(tmp_path, "id,title,category\n1,Stool,Bar > Stools\n1,Stool,Kitchen|Bar > Stools\n")
    assert (reading.catalog.categories[0], reading.repeats) == (["Bar > Stools", "Kitchen"], 1)


@pytest.mark.parametrize(
    "header",
    [
        "Handle,Title,Body (HTML),Status,Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,"
        "Variant Inventory Policy,Variant Price,Image Src",
        "URL handle,Title,Description,Status,Option1 value,SKU,Inventory tracker,Inventory quantity,"
        "Continue selling when out of stock,Price,Product image URL",
    ],
)
def test_shopify(tmp_path, header):
    rows = """
tee,Tee,<p>Soft</p>,active,S,T-S,shopify,0,deny,10,1.jpg
tee,,,,L,T-L,shopify,-1,deny,12,
tee,,,,,,,,,,2.jpg
mug,Mug,,active,Default Title,,,0,deny,5,
cap,Cap,,active,Default Title,,shopify,0,continue,6,
new,New,,draft,Default Title,,shopify,9,deny,7,
"""
    reading = read(tmp_path, header + rows, format="shopify")
    assert offers(reading) == {"tee": (10, False), "mug": (5, True), "cap": (6, True), "new": (7, False)}
    tee = reading.catalog.iloc[0]
    assert (tee.description, tee.variant_ids, len(tee.images)) == ("Soft", ["T-S", "T-L"], 2)
    assert (reading.catalog.options.tolist(), reading.hidden) == (["S, L", "", "", ""], 1)


def test_woocommerce(tmp_path):
    text = r"""ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Sale price,Date sale price ends,Regular price,Categories,Images,Parent
2,variation,,Tee - Red,1,visible,1,8,2024-03-15 23:59:59,10,,,id:1
3,variation,t-b,Tee - Blue,0,visible,1,,,5,,,tee
1,variable,tee,Tee,1,visible,1,,,,"Tops > Tees\, Vests, Sale","http://a.test/w_1,h_2.jpg, http://a.test/b.jpg",
4,simple,,Secret,1,hidden,1,,,9,,,
5,simple,cap,Cap &amp; Bells,1,visible,backorder,,,9,,,
"""  # noqa: E501
    reading = read(tmp_path, text, format="woocommerce")
    assert offers(reading) == {"tee": (8, True), "4": (9, False), "cap": (9, True)}
    tee = reading.catalog.iloc[0]
    assert (tee.title, tee.categories, len(tee.images)) == ("Tee", ["Tops > Tees, Vests", "Sale"], 2)
    assert (sorted(tee.variant_ids), reading.catalog.title[2]) == (["1", "2", "3", "t-b"], "Cap & Bells")
    assert offers(read(tmp_path, text, day=date(2024, 3, 16), format="woocommerce"))["tee"] == (10, True)


def test_magento(tmp_path):
    text = """sku,store_view_code,product_type,name,visibility,price,is_in_stock,categories,base_image,additional_attributes,configurable_variations
H-S,,simple,Hat-S,Not Visible Individually,9,0,,,"has_options=0,color=Red",
H-L,,simple,Hat-L,Not Visible Individually,11,1,,,"color=Blue, dark,size=L",
H,,configurable,Hat,"Catalog, Search",1,1,"Root/Men/Hats,Root",/h/a.jpg,,"sku=H-S,size=S|sku=H-L,size=L"
H-S,de,simple,Mütze,,,,,,,
part,,simple,Spare,Not Visible Individually,2,1,,,,
"""  # noqa: E501
    reading = read(tmp_path, text, format="magento")
    assert offers(reading) == {"H": (11, True), "part": (2, False)}
    hat = reading.catalog.iloc[0]
    assert (hat.categories, hat.images, hat.color) == (["Men > Hats"], [str(tmp_path / "h/a.jpg")], "Red, Blue, dark")
    assert not reading.set_aside


FEED = """<?xml version="1.0" encoding="ISO-8859-1"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:g="http://base.google.com/ns/1.0"><title>Shop</title>
<entry><g:id>007</g:id><id>tag:other</id><title>Stühl</title><g:description><![CDATA[<b>Oak</b> seat]]></g:description>
<g:shipping><g:price>4.90 USD</g:price></g:shipping><g:price>20.00 EUR</g:price><g:sale_price>15.00 EUR</g:sale_price>
<g:sale_price_effective_date>2024-03-01T13:00-0800/2024-03-20T15:30-0800</g:sale_price_effective_date>
<g:additional_image_link>b.jpg</g:additional_image_link><g:additional_image_link>c.jpg</g:additional_image_link>
<g:image_link>a.jpg</g:image_link><g:availability>preorder</g:availability></entry></feed>"""


@pytest.mark.parametrize(("day", "price"), [(DAY, 15), (date(2024, 2, 29), 20), (date(2024, 3, 21), 20)])
def test_googles_feed_and_its_sale(tmp_path, day, price):
    reading = read(tmp_path, gzip.compress(FEED.encode("latin-1")), "feed.xml.gz", day, format="google")
    assert offers(reading) == {"007": (price, True)}
    [row] = reading.catalog.itertuples()
    assert (row.title, row.description, [path[-5] for path in row.images]) == ("Stühl", "Oak seat", list("abc"))


def test_json_lines_and_parquet_read_like_delimited_text(tmp_path):
    records = [
        {"SKU": 1234567890123456789, "info": {"Name": "Sofa"}, "price": 10.5, "images": ["a.jpg", "b.jpg"]},
        {"SKU": 7, "info": {"Name": "Lamp"}, "price": None, "images": []},
    ]
    columns = {"id": "SKU", "title": "info.name"}
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "p.parquet")
    text = "sku,info.name,price,images\n1234567890123456789,Sofa,10.50,a.jpg|b.jpg\n7,Lamp,,\n"
    expected = read(tmp_path, text, columns=columns).catalog.to_dict("list")
    assert read(tmp_path, None, "p.parquet", columns=columns).catalog.to_dict("list") == expected
    lines = read(tmp_path, "\n".join([*map(json.dumps, records), "", "{cut"]), "p.jsonl", columns=columns)
    assert (lines.catalog.to_dict("list"), [row.where for row in lines.set_aside]) == (expected, ["p.jsonl line 4"])


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("f.xml", FEED[:-9], {"format": "google"}, "not well-formed XML"),
        ("f.xml", '<?xml version="1.0" encoding="Shift_JIS"?><rss/>', {}, "XML in UTF-8"),
        ("f.csv", "id,title,image_link,availability\n1,a,,out of stock", {}, 'the format "google"'),
        ("f.csv", "id,title,price\n1,a,10 USD\n2,b,€10", {}, "mix currencies"),
        ("f.json", '[{"id": 1}]', {}, "Save it as JSON Lines"),
        ("f.jsonl", '{"sku": 1}', {}, 'missing column "id"'),
        ("f.parquet", "id,title", {}, "cannot be read as Parquet"),
        ("f.csv", "id,title\n1,a", {"columns": {"price": "cost"}}, 'missing column "cost"'),
        ("f.csv", "id,title,price,currency\n1,a,1,EUR\n2,b,1,usd", {}, "mix currencies"),
        ("f.csv", "id,title,price,sale_price\n1,a,2 EUR,1 USD", {}, "mix currencies"),
        ("f.csv", "id,title,sale_price,to\n1,a,1,3/4/24", {"columns": {"sale_ends": "to"}}, "catalog.day_first"),
    ],
)
def test_what_cannot_be_read_names_the_cause(tmp_path, name, content, settings, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, content, name, **settings)


def test_one_date_settles_the_order_of_all_sale_dates(tmp_path):
    text = "id,title,price,sale_price,to\n1,a,2,1,3/4/24\n2,b,2,1,3/25/24\n3,c,2,1,soon\n4,d,2,3,\n"
    text += "5,e,2,1,14-Mar-2024\n6,f,2,1,March 15 2024\n"
    reading = read(tmp_path, text, columns={"sale_ends": "to"})
    assert {item: price for item, (price, _) in offers(reading).items()} == {"1": 2, "2": 1, "4": 2, "5": 2, "6": 1}
    assert len(reading.set_aside) == 1


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("<p>Oak</p><ul><li>w<b>id</b>e&nbsp;top</li><li>a &lt; b</li></ul>", "Oak wide top a < b"),
        ("<style>p {}</style>one<br>two<script>x()</script><!-- note -->", "one two"),
        ("&lt;p&gt;Escaped &amp;amp; more&lt;/p&gt;", "Escaped & more"),
        ("for rooms <a or >b, R&D&copy", "for rooms <a or >b, R&D&copy"),
    ],
)
def test_html_becomes_text(written, text):
    assert plain_text(written) == text
