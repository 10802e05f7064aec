import gzip
from datetime import date

import pytest

from recsys.config.catalog import Catalog
from recsys.errors import BadInput
from recsys.ingest.catalog import CatalogFile, read_catalog
from recsys.ingest.set_aside import refuse_too_many
from recsys.money import NO_PRICE

CLEAN = 'id,title,price,category,color\n007,"Sofa, grey",1299.50,Home > Sofas,grey\nNA,Stühl,20,Chairs,\n'


def read(folder, content, name="products.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_catalog([CatalogFile(name, folder / name, folder)], Catalog(path=name), date(2024, 1, 1))[:2]


def test_ids_stay_text(tmp_path):
    ids = ["007", "1e5", "NA", "null", "1234567890123456789", "1.0"]
    catalog, _ = read(tmp_path, "id,title\n" + "".join(f"{item_id},x\n" for item_id in ids))
    assert catalog.id.tolist() == ids


def test_columns_take_their_canonical_form(tmp_path):
    catalog, _ = read(tmp_path, "id,title,images,available,price,category\na,,x.jpg | /y.jpg,No,0,A>B\nb,t,,,9.99,\n")
    assert catalog.images.tolist() == [[str(tmp_path / "x.jpg"), "/y.jpg"], []]
    assert catalog.available.tolist() == [False, True]
    assert catalog.price.tolist() == [NO_PRICE, 99_900]
    assert catalog.category.tolist() == ["A > B", ""]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Products, as of May\n\n" + CLEAN + "\n,,,,\n",
        "sep=;\nID; Title ;PRICE;Category;Color\n007;Sofa, grey;1.299,50;Home>Sofas;grey\nNA;Stühl;20;Chairs;\n",
        "id\ttitle\tprice\tcategory\tcolor\t\n"
        "007\tSofa, grey\t$1,299.50\tHome > Sofas\tgrey\t\nNA\tStühl\t20 USD\tChairs\t\n",
        ',id,title,price,category,color\n0,007,"Sofa,\ngrey",1299.5,Home > Sofas,grey\n1,NA,Stühl,20.0,Chairs,\n',
        CLEAN + CLEAN.splitlines()[0],
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, saved):
    catalog, broken = read(tmp_path, saved)
    assert not broken
    assert catalog.to_dict("list") == read(tmp_path, CLEAN)[0].to_dict("list")


def test_a_compressed_file(tmp_path):
    assert read(tmp_path, gzip.compress(CLEAN.encode()), "products.csv.gz")[0].id.tolist() == ["007", "NA"]


def test_a_row_of_totals_is_no_product(tmp_path):
    catalog, [broken] = read(tmp_path, CLEAN + "Total,,1319.50,,\n")
    assert (len(catalog), broken.reason) == (2, "of totals")


def test_broken_rows_are_listed_by_line(tmp_path):
    text = (
        'id,title,price\na,ok,1\n,no id,1\na,again,1\nb,odd,cheap\nc,comma, unquoted,1\nd,ok,2\ne,"open,1\nf,lost,1\n'
    )
    catalog, broken = read(tmp_path, text)
    assert catalog.id.tolist() == ["a", "d"]
    assert sorted(row.where for row in broken) == [f"products.csv line {line}" for line in (3, 4, 5, 6, 8, 9)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,name\n1,x\n", 'missing column "title". The header has: id, name'),
        ("id,title,Title\n", 'two columns are named "title"'),
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("broken", "total", "share", "fails"),
    [(100, 1000, 0.1, False), (101, 1000, 0.1, True), (2, 10, 0.1, False), (3, 4, 0.1, True), (1, 1000, 0, True)],
)
def test_too_many_broken_rows(broken, total, share, fails):
    try:
        refuse_too_many("f", "rows", total, {"bad": broken}, [], share)
        failed = False
    except BadInput:
        failed = True
    assert failed == fails
