"""`recsys demo` with default settings, and every command on what it stored."""

import json
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from recsys.client import Client
from tests.shops import Shop, report_of, steps_that_ran
from tests.storefront import PHONE, WIDE, browser_tab


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("demo"))
    shop.output = shop.run("demo", ".")
    shop.planted = {row["id"]: row for row in shop.table("planted.csv")}
    return shop


@pytest.mark.parametrize("viewport", [WIDE, PHONE], ids=["wide", "phone"])
def test_it_says_that_it_is_generated_and_ends_by_pointing_at_reports_that_open_offline(demo, viewport):
    assert "generated from seed 1" in demo.output.stderr
    alternatives, rooms = (Path(line.strip()) for line in demo.output.stdout.splitlines()[-2:])
    with browser_tab(viewport) as tab:
        for report, sections in (
            (
                alternatives,
                {
                    "metrics": ["Recall at ten", "frequently compared", "attribute based"],
                    "samples": ["often compared"],
                    "training": ["network's training loss", "ranker's validation loss"],
                },
            ),
            (
                rooms,
                {
                    "metrics": ["best sellers", "random pieces", "AUC"],
                    "samples": ["living room", "coffee table", "of 2,500.00"],
                    "styles": ["visual topics", "multimodal variant", "barnwood"],
                    "training": ["loss of the room score", "matching colours"],
                    "data": ["in no vertical"],
                },
            ),
        ):
            tab.page.goto(report.as_uri())
            assert "is live. A first version" in tab.page.inner_text("#verdict")
            assert "in 3 bot sessions" in tab.page.inner_text("#data")
            for name, phrases in sections.items():
                assert [own for own in phrases if own not in tab.page.text_content(f"#{name}")] == []
            assert tab.page.locator("#samples img[src^='data:image/webp']").count() > 50
            tab.page.get_by_text("All figures").click()
            tab.assert_clean(alternatives.as_uri(), rooms.as_uri())
            assert report.stat().st_size < 3 * 2**20


def test_rooms_are_clicked_together_more_than_both_baselines(demo):
    metrics = demo.live("assortments")["metrics"]["multimodal"]
    assert metrics["jaccard"] > 1.5 * max(metrics["baselines"].values()) > 0


def test_the_log_is_plain_and_free_of_framework_noise(demo):
    lines = demo.output.stderr.splitlines()
    assert len(lines) < 80
    assert all(line.split()[0].replace("_", "").islower() for line in lines[1:])
    assert "in 3 bot sessions" in demo.output.stderr


def test_alternatives_are_the_planted_groups(demo):
    lists = defaultdict(list)
    for row in demo.export("alternatives"):
        lists[row["item_id"]].append(row["other_id"])
        assert int(row["rank"]) == len(lists[row["item_id"]])
        assert 0 < float(row["score"]) <= 1
        assert row["other_id"] != row["item_id"]
    group = {item: (row["kind"], row["style"]) for item, row in demo.planted.items()}
    # Each group has six products, so chance is 5 in 359.
    assert np.mean([sum(group[other] == group[item] for other in lists[item][:5]) / 5 for item in group]) > 0.95
    # Shoppers view and buy across kinds, but those are complements.
    assert all(group[other][0] == group[item][0] for item in group for other in lists[item])


def test_the_evaluation_finds_the_signal_in_both_tables(demo):
    metrics = demo.live("alternatives")["metrics"]
    assert metrics["cases"] > 100
    for table in ("raw", "commonly_covered"):
        # Chance is 10 in 359.
        assert min(row["recall@10"] for row in metrics[table].values()) > 0.15
    assert metrics["coverage"]["frequently_compared"]["with_recipe"] > 0.95


@pytest.mark.usefixtures("warm_jvm")
def test_evaluate_sets_both_recipes_beside_the_baselines_and_publishes_nothing(demo):
    before = demo.json("versions")
    evaluate = ("evaluate", "--set", "alternatives.network.max_steps=200")
    everything = demo.json(*evaluate)["groups"]["all"]
    assert list(everything["methods"]) == ["attribute_based", "frequently_compared", "paper", "learned"]
    for measures in everything["methods"].values():
        assert all(low <= mean <= high for mean, low, high in measures.values())
        assert measures["recall@10"][0] > 0.15
    assert f"All products: {everything['cases']} cases" in demo.run(*evaluate).stdout
    assert demo.json("versions") == before


def share_in_one_style(demo, rooms):
    """Chance is 1 in 6."""
    pairs = (pair for room in rooms for pair in combinations(room["items"], 2))
    return np.mean([demo.planted[a]["style"] == demo.planted[b]["style"] for a, b in pairs])


def assert_complete(demo, rooms):
    others = Counter(["coffee table", "side table", "TV stand", "bookcase", "ottoman", "armchair"])
    for room in rooms:
        kinds = Counter(demo.planted[item]["kind"] for item in room["items"])
        assert kinds in (others + Counter(["sectional"]), others + Counter(["sofa", "loveseat"]))


def test_every_piece_has_complete_rooms_in_its_planted_style(demo):
    rooms = [room for room in demo.export("assortments") if room["budget"] is None]
    assert_complete(demo, rooms)
    pieces = [item for item, row in demo.planted.items() if row["kind"] != "sofa cover"]
    assert {room["items"][0] for room in rooms} == set(pieces)
    assert len(rooms) > 2 * len(pieces)
    assert share_in_one_style(demo, rooms) > 0.95
    added = {item for room in demo.export("assortments") for item in room["items"][1:]}
    metrics = demo.live("assortments")["metrics"]["multimodal"]
    assert metrics["catalogue_use"]["used"] == len(added) / len(pieces)
    assert metrics["catalogue_use"]["used"] > 0.9
    assert metrics["auc"] > 0.8


def test_rooms_keep_their_tiers_with_the_dearest_spares_and_mostly_their_style(demo):
    prices = {row["id"]: Decimal(row["price"]) for row in demo.table("products.csv")}
    rooms = [room for room in demo.export("assortments") if room["budget"]]
    assert {room["budget"] for room in rooms} == {2500, 4000}
    for room in rooms:
        assert Decimal(str(room["price"])) == sum(prices[item] for item in room["items"])
        places = zip(room["items"], room["spares"], strict=True)
        assert sum(max([prices[item], *(prices[s["item_id"]] for s in own)]) for item, own in places) <= room["budget"]
    assert share_in_one_style(demo, rooms) > 0.8


def test_a_style_can_be_asked_for(demo):
    def planted(items):
        return Counter(demo.planted[item]["style"] for item in items).most_common(1)[0]

    style = next(s for s in demo.json("styles") if planted(s["examples"]) == ("coastal", len(s["examples"])))
    assert style["name"] in demo.run("styles").stdout
    room = demo.json("compose", "P0001", "--style", style["name"])
    assert (demo.planted["P0001"]["style"], planted(room["items"])[0]) == ("rustic", "coastal")
    assert (room["items"][0], room["style"]) == ("P0001", style["name"])
    assert "`recsys styles` lists them" in demo.error("compose", "P0001", "--style", "baroque")


def test_show_says_what_and_why(demo):
    first = demo.json("show", "assortments", "P0001")["assortments"][0]
    assert "P0001" in first["seed"]
    text = demo.run("show", "assortments", "P0001").stdout
    assert all(
        part in text for part in (first["reason"], first["style"], first["spares"][1][0]["item_id"], "of 4000.00")
    )
    other = demo.json("show", "alternatives", "P0001")["alternatives"][0]
    text = demo.run("show", "alternatives", "P0001").stdout
    assert other["other_id"] in text
    assert other["reason"] in text
    assert 'unknown item "P9999"' in demo.error("show", "alternatives", "P9999")


def test_compose_builds_the_stored_room_and_keeps_a_budget(demo):
    stored = demo.json("show", "assortments", "P0001")["assortments"][0]
    assert demo.json("compose", *stored["seed"]) == stored
    room = demo.json("compose", "P0001", "--budget", "3000", "--count", "chair=2")
    assert room["price"] <= 3000
    assert room["verticals"].count("chair") == 2
    assert "cheapest set" in demo.error("compose", "P0001", "--budget", "100")


def test_rank_prefers_the_rooms_style(demo):
    by_kind = defaultdict(list)
    for item, row in demo.planted.items():
        by_kind[row["kind"]].append(item)
    rooms = list(zip(by_kind["sofa"], by_kind["coffee table"], strict=True))
    candidates = by_kind["armchair"]
    demo.write({"in.jsonl": "\n".join(json.dumps({"room": room, "candidates": candidates}) for room in rooms)})
    demo.run("rank", "in.jsonl", "--out", "out.jsonl")
    best = [candidates[np.argmax(json.loads(line)["scores"])] for line in (demo.folder / "out.jsonl").open()]
    assert (
        np.mean(
            [demo.planted[a]["style"] == demo.planted[room[0]]["style"] for a, room in zip(best, rooms, strict=True)]
        )
        > 0.7
    )

    demo.write({"in.jsonl": '{"room": ["P0001"], "candidates": []}\n{"room": ["P0001"], "candidates": ["nope"]}'})
    assert 'in.jsonl line 2: unknown item "nope"' in demo.error("rank", "in.jsonl", "--out", "out.jsonl")
    assert len((demo.folder / "out.jsonl").read_text().splitlines()) == len(rooms)


def test_a_rerun_reuses_everything(demo):
    again = demo.run("demo", ".")
    assert steps_that_ran(again.stderr) == set()
    assert again.stderr.count("is live already") == 2


def test_a_changed_setting_reruns_only_what_follows_and_can_be_rolled_back(demo):
    before = demo.live("alternatives")["id"]
    shorter = demo.run("--set", "alternatives.keep=2", "run", "alternatives")
    assert steps_that_ran(shorter.stderr) == {"neighbors", "evaluate"}
    assert len(demo.json("show", "alternatives", "P0001")["alternatives"]) == 2

    demo.run("rollback", "alternatives")
    assert "a rollback holds" in demo.run("run", "alternatives", "--set", "alternatives.keep=2").stderr
    assert (demo.live("alternatives")["id"], demo.live("alternatives")["held"]) == (before, True)
    demo.run("release", "alternatives")
    assert not demo.live("alternatives")["held"]


@pytest.mark.usefixtures("warm_jvm")
def test_the_papers_recipe_goes_live_as_a_second_arm_with_seed_pairs_and_both_variants(demo):
    paper = ("--arm", "paper", "--set", 'experiments.assortments={arm="paper", settings.recipe="paper"}')
    main = demo.live("assortments")["id"]
    log = demo.run("run", "assortments", *paper[2:]).stderr
    assert not steps_that_ran(log) & {"visual_words", "topics", "mixtures"}
    rooms = [room for room in demo.export("assortments", *paper) if room["budget"] is None]
    assert_complete(demo, rooms)
    assert len({item for room in rooms if len(room["seed"]) == 2 for item in room["seed"]}) == 4 * 36
    assert share_in_one_style(demo, rooms) > 0.6
    shown = demo.json("show", "assortments", "P0001", *paper)
    first = shown["assortments"][0]
    assert first["reason"] == "often clicked together"
    assert demo.json("compose", *first["seed"], *paper)["items"] == first["items"]
    with Client(demo.folder / "recsys.toml") as client:
        answers = [client.assortments("P0001", str(visitor)) for visitor in range(40)]
    assert {(own.arm, own.version) for own in answers} == {("main", main), ("paper", shown["version"])}
    report = report_of(log)
    assert all(part in report for part in ("The visual variant", "The multimodal variant", f"against {main}"))

    visual = ("--set", "experiments.assortments.settings.variant=visual")
    assert steps_that_ran(demo.run("run", "assortments", *paper, *visual).stderr) == set()
    [live] = [version for version in demo.json("versions") if version["arms"] == ["paper"]]
    assert live["origin"]["variant"] == "visual"
    assert all(variant["jaccard"] > 0.01 for variant in live["metrics"].values())

    assert f"main: 100% of visitors get {main}" in demo.run("split").stdout
    assert 'no live arm "paper"' in demo.error("show", "assortments", "P0001", "--arm", "paper")


@pytest.mark.parametrize(
    ("day", "message"), [("2023-06-01", "they start on"), ("2025-06-01", "last one before"), ("2999-01-01", "future")]
)
def test_a_date_outside_the_events_leaves_the_live_version(demo, day, message):
    before = demo.json("versions")
    assert message in demo.error("run", "alternatives", "--date", day)
    assert message in demo.error("step", "assortments", "baskets", "--date", day)
    assert demo.json("versions") == before


@pytest.mark.usefixtures("warm_jvm")
def test_check_passes_and_then_says_what_would_fail(demo):
    assert "FAILS" not in demo.run("check").stdout
    assert "gone.csv: no such file" in demo.error("check", "--set", "events.path=gone.csv")


def test_the_demo_never_overwrites_other_files(tmp_path):
    shop = Shop(tmp_path).write({"products.csv": "mine"})
    assert "not empty" in shop.error("demo", ".")
    assert (tmp_path / "products.csv").read_text() == "mine"
