"""Shops that lack a signal, and input that changes or breaks."""

import pytest
from PIL import Image

from tests.shops import Shop, report_of, report_path, steps_that_ran
from tests.storefront import FORMULA, PHONE, SCRIPT, browser_tab

TITLES = [
    f"{wood} {finish} {kind}"
    for wood in ("oak", "steel")
    for finish in ("matt", "gloss")
    for kind in ("desk", "bed", "shelf")
]
PRODUCTS = "id,title,category,price\n" + "".join(f"{n:03},{t},{t.split()[-1]},{10 + n}\n" for n, t in enumerate(TITLES))
CONFIG = '[catalog]\npath = "products.csv"\n[topics]\ncount = 4\nsweeps = 100\n'
CLICKS = "timestamp,user_id,item_id,event\n"


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path).write({"products.csv": PRODUCTS, "recsys.toml": CONFIG})


def test_content_alone_gives_both_kinds_of_recommendation(shop):
    for recipe, fallback in {"paper": "vectors come from words alone", "learned": "lists come from content"}.items():
        assert fallback in shop.run("run", "alternatives", "--set", f"alternatives.recipe={recipe}").stderr
        best = shop.json("show", "alternatives", "000")["alternatives"][0]
        assert (best["other_id"] in ("003", "006"), best["reason"]) == (True, "similar description")
        assert shop.live("alternatives")["metrics"]["raw"] is None
    assert "Not measured" in shop.run("evaluate").stdout

    assert "topics come from text alone" in shop.run("run", "assortments").stderr
    sets = shop.export("assortments")
    assert all(sorted(found["verticals"]) == ["bed", "desk", "shelf"] for found in sets)
    assert len({found["items"][0] for found in sets}) == len(TITLES) < len(sets)
    assert sorted(sets[0]["items"]) == ["000", "001", "002"]
    assert shop.live("assortments")["metrics"]["visual"] is None


def test_matrix_topics_need_no_java_and_a_sold_out_piece_gives_way_to_its_spare(shop):
    shop.write({"recsys.toml": CONFIG + 'engine = "matrix"\n[compute]\nmallet_memory = "1m"\n'})
    shop.run("run", "assortments")
    before = shop.json("show", "assortments", "000")["assortments"][0]
    shop.run("rollback", "assortments", "--to", shop.live("assortments")["id"])
    rows = [f"{row},{not row.startswith(before['items'][1])}" for row in PRODUCTS.splitlines()[1:]]
    shop.write({"products.csv": "\n".join(["id,title,category,price,available", *rows])}).run("run", "assortments")
    after = shop.json("show", "assortments", "000")["assortments"][0]
    assert after["items"] == ["000", before["spares"][1][0]["item_id"], before["items"][2]]
    assert after["price"] == sum(10 + int(item) for item in after["items"])
    assert before["items"][1] not in shop.json("compose", "000")["items"]


def test_bad_input_leaves_the_live_version_and_a_change_is_never_missed(shop):
    shop.run("run", "alternatives")
    before = shop.export("alternatives")
    shop.write({"products.csv": PRODUCTS.replace("title", "name")})
    assert 'products.csv: missing column "title"' in shop.error("run", "alternatives")
    shop.write({"products.csv": PRODUCTS + ",no id,desk,1\n" * 9})
    assert "9 of 21 rows cannot be used: 9 without an id" in shop.error("run", "alternatives")
    shop.write({"products.csv": "id,title\n1,\n"})
    refusal = shop.run("run", "alternatives", exits=3).stderr
    assert "recommendations fell from 12 to 0" in refusal
    assert all(part in report_of(refusal) for part in ("refused by the gate", "recommendations fell from 12 to 0"))
    assert shop.export("alternatives") == before

    shop.write({"products.csv": PRODUCTS + "new,oak matt desk,desk,10\n,no id,desk,1\n"})
    assert "set aside rows: 1 without an id" in shop.run("run", "alternatives").stderr
    assert shop.json("show", "alternatives", "000")["alternatives"][0]["other_id"] == "new"
    [listing] = shop.folder.glob(".recsys/**/set_aside.csv")
    assert shop.table(listing) == [{"where": "products.csv line 15", "reason": "without an id", "value": "no id"}]


def test_stock_and_rules_reach_the_pages_without_retraining_and_outlast_a_rollback(shop):
    def publish(*sold_out, options=()):
        rows = "".join(f"{n},oak desk,{n not in sold_out},{10 + n}\n" for n in range(30))
        return (
            shop.write({"products.csv": f"id,title,available,price\n{rows}"})
            .run("run", "alternatives", *options)
            .stderr
        )

    def shown(item="0"):
        return [found["other_id"] for found in shop.json("show", "alternatives", item)["alternatives"]]

    def apply(text, *options, exits=0):
        done = shop.write({"stock.csv": text}).run("availability", "stock.csv", *options, exits=exits)
        return done.stdout + done.stderr

    everything = {str(n) for n in range(1, 30)}
    publish(7)
    first = shop.live("alternatives")["id"]
    assert (set(shown()), len(shown("7"))) == (everything - {"7"}, 29)
    assert "1 products sold out, 1 are back" in apply("SKU;Qty\n7;12\n8;0\nother;1\n")
    assert set(shown()) == everything - {"8"}

    rules = ["--set=rules.price_band=[1, 2]", '--set=rules.blocked=["3"]', '--set=rules.pins.0=["29"]']
    assert steps_that_ran(publish(7, options=rules)) == {"neighbors", "evaluate"}
    assert (shown()[0], sorted(map(int, shown()[1:]))) == ("29", [1, 2, 4, 5, 6, 7, 9, 10])

    shop.run("rollback", "alternatives", "--to", first)
    assert "0 are back" in apply("id,available\n3,yes\n")
    assert set(shown()) == everything - {"3", "8"}
    assert "available products fell from 28 to 2" in apply("id,available\n1,yes\n2,yes\n", "--snapshot", exits=3)
    assert "ids are unknown" in apply("id,available\nx,no\n", exits=2)
    assert "fell from 28 to 1" in publish(*range(30), options=rules)
    assert set(shown()) == everything - {"3", "8"}
    apply("id,available\n1,yes\n2,yes\n", "--snapshot", "--force")
    assert set(shown()) == {"1", "2"}


@pytest.mark.usefixtures("warm_jvm")
def test_a_shops_own_export_goes_through_init_check_and_run_and_answers_to_its_skus(tmp_path):
    header = "Handle,Title,Option1 Value,Variant SKU,Variant Price,Variant Inventory Tracker,Variant Inventory Qty\n"
    kinds = ["Sofa", "Coffee Table", "Armchair"]
    rows = (f"p{n},Oak {kinds[n % 3]},S,s{n},{10 + n},shopify,1\np{n},,L,l{n},{20 + n},shopify,1\n" for n in range(9))
    orders = "".join(f"{n},{sku},1,2024-03-0{n + 1}\n" for n in range(3) for sku in (f"l{3 * n}", f"s{3 * n + 1}"))
    shop = Shop(tmp_path).write(
        {"export.csv": header + "".join(rows), "o.csv": f"Order ID,SKU,Qty,Date\n{orders}9,x,1,2024-03-01\n"}
    )
    shop.run("init", "--catalog", "export.csv", "--events", "o.csv", "--set", "topics.sweeps=50")
    report = shop.run("check").stdout
    for line in ("9 products from 18 rows", "3 of 3 baskets", "1 of 7 events (14.3%) name no product", "have no photo"):
        assert line in report
    shop.run("run", "assortments")
    assert shop.json("show", "assortments", "l0")["assortments"][0]["items"][0] == "p0"
    shop.write({"stock.csv": "sku,qty\ns0,0\n"}).run("availability", "stock.csv")
    assert shop.json("compose", "s0", "--budget", "100")["prices"][0] == 20


def test_commands_explain_what_is_missing(shop):
    assert "recsys run alternatives" in shop.error("show", "alternatives", "000")
    assert "recsys run assortments" in shop.error("compose", "000")
    assert "catalog.path is missing" in shop.error("run", "alternatives", "--set", 'catalog.path=""')
    assert 'Did you mean "neighbors"' in shop.error("step", "alternatives", "neighbours", "--date", "2024-01-01")
    assert "unknown key topics.cont" in shop.error("run", "alternatives", "--set", "topics.cont=3")
    assert "other.toml: no such file" in shop.error("versions", "--config", "other.toml")
    assert "needs 1 of couch_set" in shop.error("run", "assortments", "--set", "rooms.den.preset=living_room")


def test_an_export_keeps_text_as_text_and_spares_the_inputs(shop):
    shop.write({"products.csv": "id,title,price\n007,=cmd(),1.5\n"})
    [row] = shop.export("catalog")
    assert (row["id"], row["title"], row["price"]) == ("007", "'=cmd()", "1.50")
    assert shop.export("catalog", "--raw")[0]["title"] == "=cmd()"
    assert "one of the inputs" in shop.error("export", "catalog", "--out", "products.csv")


def test_a_report_shows_what_changed_and_keeps_a_shops_text_as_text(shop):
    shop.run("run", "alternatives")
    rows = [f'"<b>{n}\'""","{title} {TITLES[0]}",desk,1\n' for n, title in enumerate([SCRIPT, FORMULA, "{{ 7 * 7 }}"])]
    report = report_path(shop.write({"products.csv": PRODUCTS + "".join(rows)}).run("run", "alternatives").stderr)
    with browser_tab(PHONE) as tab:
        tab.page.goto(report.as_uri())
        assert "passed the gate, and is live" in tab.page.inner_text("#verdict")
        marked = " ".join(tab.page.locator("#changes .marked").all_text_contents())
        assert all(text in marked for text in (FORMULA, "{{ 7 * 7 }}", "<b>0'\""))
        assert tab.page.locator("script, b, [onerror]").count() == 0
        tab.assert_clean(report.as_uri())


def test_broken_photos_are_listed_until_there_are_too_many(shop):
    shop.write({"products.csv": "id,title,images\n" + "".join(f"{n},x,{n}.png\n" for n in range(6)), "5.png": "junk"})
    for n in range(5):
        Image.new("RGB", (20, 20), (50 * n, 0, 0)).save(shop.folder / f"{n}.png")
    step = ("step", "assortments", "visual_words", "--date", "2024-01-01")
    log = shop.run(*step).stderr
    assert "5 of 6 photos were new; set aside photos: 1 damaged" in log
    assert "0 of 6 photos were new" in log
    for n in range(3):
        (shop.folder / f"{n}.png").unlink()
    assert "4 of 6 photos cannot be used: 3 missing; 1 damaged" in shop.error(*step)
    later = shop.run("step", "assortments", "sample", "--date", "2024-01-02", "--model-date", "2024-01-01")
    assert "kept from 2024-01-01" in later.stderr


def test_a_model_keeps_its_catalogue_until_the_next_retraining(shop):
    def model_catalog(day, model_date, *options):
        return shop.run(
            "step", "alternatives", "model_catalog", "--date", day, "--model-date", model_date, *options
        ).stdout

    shop.write({"products.csv": "id,title\n1,never published"})
    unpublished = model_catalog("2024-03-04", "2024-03-04")
    shop.write({"products.csv": PRODUCTS})
    monday = model_catalog("2024-03-05", "2024-03-04")
    assert monday != unpublished
    shop.run("run", "alternatives", "--date", "2024-03-04")
    shop.write(
        {
            "products.csv": PRODUCTS + "new,pine desk,desk,1\n",
            "2024-03-03.csv": PRODUCTS,
            "2024-03-05.csv": "id,title\n1,x",
        }
    )
    assert model_catalog("2024-03-05", "2024-03-04") == monday
    assert model_catalog("2024-03-11", "2024-03-11") != monday
    assert model_catalog("2024-03-06", "2024-03-04", "--set", "catalog.path={date}.csv") == monday


@pytest.mark.usefixtures("warm_jvm")
def test_several_sources_are_ingested_by_day_and_only_changed_days_again(shop):
    def visit(day, user, *items):
        return "".join(f"2024-03-{day}T12:0{n}:00Z,{user},{item},view\n" for n, item in enumerate(items))

    sources = '[shop]\ntimezone = "Asia/Tokyo"\n[[events]]\npath = "clicks"\n'
    sources += '[[events]]\npath = "orders.csv"\nevent = "purchase"\n'
    shop.write(
        {
            "recsys.toml": CONFIG + sources,
            "clicks/a 10:00.csv": CLICKS
            + visit("01", "ann", "000", "003")
            + visit("02", "bob", "000", "003", "006")
            + "junk\n",
            "clicks/b.csv": CLICKS + "2024-03-02T15:30:00Z,cat,001,view\n2099-01-01,cat,001,view\n",
            "clicks/empty.csv": "",
            "orders.csv": "timestamp;user_id;item_id\n01.03.2024 21:10;ann;003\n",
        }
    )
    first = shop.run("step", "alternatives", "pairs", "--date", "2024-03-03")
    for expected in ("read 4 new or changed days", "1 with an unreadable timestamp", "1 events dated in the future"):
        assert expected in first.stderr
    assert "0 co-compared and 1 co-viewed pairs; of 1 pairs one was bought" in first.stderr
    events = shop.export("events")
    assert [row["user_id"] for row in events] == ["ann"] * 3 + ["bob"] * 3 + ["cat"]
    assert events[2] == events[1] | {"timestamp": "2024-03-01T12:10:00Z", "event": "purchase"}

    # In Tokyo, cat's view fell on the 3rd. So the run for the 3rd has not seen it, and is not affected by its removal.
    shop.write({"clicks/b.csv": CLICKS + visit("03", "dan", "000", "006")})
    second = shop.run("step", "alternatives", "pairs", "--date", "2024-03-03")
    assert "read 1 new or changed days from 1 of 4 files" in second.stderr
    assert (second.stdout, steps_that_ran(second.stderr)) == (first.stdout, {"events"})
    assert "cat" not in {row["user_id"] for row in shop.export("events")}

    for stored_day in shop.folder.glob(".recsys/artefacts/shop/event_days/2024-03-01-*/*.parquet"):
        stored_day.unlink()
    assert shop.export("events")[:3] == events[:3]

    shop.write({"clicks/c.csv": CLICKS + "2024-03-04,eve,000,click\n" * 20})
    assert "clicks/c.csv: 20 of 20 rows cannot be used" in shop.error("run", "alternatives")
