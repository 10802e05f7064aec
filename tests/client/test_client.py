"""The client, on both stores."""

import hashlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pytest

from recsys.client import BadInput, Client, NotLive, StoreDown, UnknownItem, stock_copy
from recsys.config.experiments import Experiment
from recsys.errors import Refused
from recsys.serving import claims, publishing
from recsys.serving.arms import apply_split, assign
from recsys.serving.connect import open_store
from scripts.services.server import free_ports
from tests.airflow import wait_for
from tests.rooms import stock
from tests.storefront import FORMULA, SCRIPT, Storefront

ROOT = Path(__file__).parents[2]
VISITORS = [str(number) for number in range(400)]


@pytest.fixture(params=["sqlite", "cassandra"])
def shop(request, tmp_path):
    settings = f'shop.name = "s{uuid4().hex}"\n'
    if request.param == "cassandra":
        cassandra = request.getfixturevalue("cassandra")
        settings += "".join(f"store.cassandra.{key} = {json.dumps(value)}\n" for key, value in cassandra.items())
    return Storefront(tmp_path, settings)


@pytest.fixture
def client(shop):
    with Client(shop.path, refresh_seconds=0, timeout=30) as client:
        yield client


def shown(client, visitor=None, **options):
    return "".join(own.other_id for own in client.alternatives("a", visitor, **options).alternatives)


def test_it_follows_publishes_stock_and_rollbacks(shop, client):
    shop.restock()
    with pytest.raises(NotLive):
        shown(client)
    first = shop.publish_alternatives("xyz")
    answer = client.alternatives("a-red", limit=2)
    assert (answer.item_id, answer.arm, answer.version, len(answer.alternatives)) == ("a", "main", first, 2)
    shop.restock(stock("y", in_stock=False))
    shop.publish_alternatives("zyx", day=2)
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: shown(client), range(20))) == {"zx"}
    with open_store(shop.config) as store:
        publishing.rollback(store, "alternatives")
    assert (shown(client), client.alternatives("a").version) == ("xz", first)
    with pytest.raises(UnknownItem):
        client.alternatives("nope")


def test_a_busy_client_reads_stock_from_its_own_copy_until_that_changes(shop, client, monkeypatch):
    shop.publish_alternatives("xy")
    shop.restock(stock("x", in_stock=False))
    assert shown(client) == "y"
    store, asked = client._live.store, []
    states = store.states
    monkeypatch.setattr(store, "states", lambda *ids: asked.append(ids) or states(*ids))
    monkeypatch.setattr(stock_copy, "READS_BEFORE_COPYING", 1)

    def is_answered_from_the_copy(expected):
        asked.clear()
        assert shown(client) == expected
        return not asked

    wait_for(lambda: is_answered_from_the_copy("y"), 30)
    shop.restock(stock("x"), stock("y", in_stock=False))
    wait_for(lambda: is_answered_from_the_copy("x"), 30)


def test_two_arms_are_live_together_and_each_visitor_keeps_one(shop, client):
    main, paper = shop.publish_alternatives("m"), shop.publish_alternatives("p", arm="paper")
    assert {shown(client, visitor) for visitor in VISITORS[:30]} == {"m"}  # it has no share yet
    with open_store(shop.config) as store:
        apply_split(store, "alternatives", Experiment(arm="paper", share=0.25))
        answers = [client.alternatives("a", visitor) for visitor in VISITORS]
        assert {(own.arm, own.version, own.alternatives[0].other_id) for own in answers} == {
            ("main", main, "m"),
            ("paper", paper, "p"),
        }
        chosen = [visitor for visitor, own in zip(VISITORS, answers, strict=True) if own.arm == "paper"]
        assert len(chosen) == pytest.approx(100, abs=25)
        assert (shown(client), shown(client, arm="paper")) == ("m", "p")

        shop.publish_alternatives("q", day=2, arm="paper")
        assert {shown(client, visitor) for visitor in chosen} == {"q"}
        assert claims.expired_versions(store, "alternatives", datetime.now(UTC) + timedelta(1)) == []
        publishing.rollback(store, "alternatives", arm="paper")
        assert (shown(client, chosen[0]), store.pointer("alternatives").held) == ("p", False)

        apply_split(store, "alternatives", None)
        assert (shown(client, chosen[0]), list(store.pointers("alternatives"))) == ("m", ["main"])
    with pytest.raises(BadInput, match='no live arm "paper"'):
        shown(client, arm="paper")


def test_a_new_arm_is_judged_against_the_main_one(tmp_path):
    shop = Storefront(tmp_path)
    main = shop.publish_alternatives("m", day=5)
    shop.publish_alternatives("p", day=4, arm="paper")
    shop.publish_alternatives("p", day=5, arm="other")
    with open_store(shop.config) as store:
        assert set(store.pointers("alternatives")) == {"main", "other"}
        with pytest.raises(Refused, match=f"unlike {main}"):
            publishing.go_live(store, store.versions("alternatives")[-1], lambda live: [f"unlike {live.id}"], arm="b")


def test_assignment_is_the_documented_hash_and_tests_are_independent():
    visitors = [str(number) for number in range(20_000)]

    def group(pipeline, arm, share):
        return {visitor for visitor in visitors if assign(visitor, pipeline, {arm: share}) == arm}

    half = group("alternatives", "b", 0.5)
    assert half == {v for v in visitors if hashlib.sha256(f"alternatives:b:{v}".encode()).hexdigest() < "8"}
    assert group("alternatives", "b", 0.1) < half
    for other in (group("alternatives", "c", 0.5), group("assortments", "b", 0.5)):
        assert len(half & other) == pytest.approx(5000, abs=200)


def test_what_sells_out_leaves_stored_and_composed_rooms_at_once(shop, client):
    shop.publish_rooms()
    assert client.compose(["sectional"]).assortment.items == ["sectional", "coffee table", SCRIPT]
    shop.restock(stock("coffee table", in_stock=False), stock(SCRIPT, price=900))
    assert client.assortments("sectional").assortments[0].items == ["sectional", "cheap coffee table"]
    room = client.compose(["sectional"], budget=1400).assortment
    assert (room.items, room.price) == (["sectional", "Café coffee table", FORMULA], 1350)


@pytest.mark.parametrize("shop", ["sqlite"], indirect=True)
def test_a_swap_changes_one_piece_for_the_next_best_that_the_budget_allows(shop, client):
    shop.publish_rooms()
    items = ["sectional", "cheap coffee table", FORMULA]

    def options(**asked):
        room = client.swap(items, "cheap coffee table", **asked).assortment
        assert (room.items[:-1], room.price) == (["sectional", FORMULA], 1150 + room.prices[-1])
        return [room.items[-1], *(spare.item_id for spare in room.spares[-1])]

    assert options() == ["coffee table", "Café coffee table"]
    assert options(options=1) == ["coffee table"]
    assert options(budget=1449.99) == options(skip=["coffee table"]) == ["Café coffee table"]
    for asked, message in (
        ({"budget": 1300}, "costs 1350.00"),
        ({"skip": ["coffee table", "Café coffee table"]}, "nothing else"),
        ({"budget": float("nan")}, "give an amount"),
        ({"budget": "3,000"}, "give an amount"),
        ({"skip": "coffee table"}, "as a list"),
    ):
        with pytest.raises(BadInput, match=message):
            options(**asked)
    with pytest.raises(UnknownItem, match="does not show"):
        client.compose(["draft armchair"])
    with pytest.raises(BadInput, match="must hold"):
        client.swap(items, "coffee table")


def test_a_store_that_is_down_is_said_so_and_one_that_is_back_is_read(tmp_path):
    shop = Storefront(tmp_path)
    with Client(shop.path, refresh_seconds=0) as client:
        with pytest.raises(StoreDown, match="no such file"):
            shown(client)
        assert not shop.config.store.path.exists()
        shop.publish_alternatives("x")
        assert shown(client) == "x"
        (tmp_path / ".recsys").rename(tmp_path / "gone")
        with pytest.raises(StoreDown):
            shown(client)
        shop.publish_alternatives("y")
        assert shown(client) == "y"
    away = Storefront(tmp_path, f'store.cassandra = {{ hosts = ["127.0.0.1"], port = {free_ports(1)[0]} }}')
    with Client(away.path) as client, pytest.raises(StoreDown, match="cannot be reached"):
        shown(client)


def test_a_plain_install_reads_stored_lists_with_no_framework(tmp_path):
    shop, python = Storefront(tmp_path / "shop"), tmp_path / "venv/bin/python"
    shop.publish_alternatives("xy")

    def run(*command):
        return subprocess.run(command, cwd=shop.folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    uv = Path(sys.executable).with_name("uv")
    run(uv, "venv", "--quiet", "--python", sys.executable, tmp_path / "venv")
    run(uv, "pip", "install", "--quiet", "--system-certs", "--python", python, "-c", ROOT / "requirements.lock", ROOT)
    installed = {line.partition("==")[0] for line in run(uv, "pip", "freeze", "--python", python).splitlines()}
    assert "cassandra-driver" in installed
    assert not installed & {"apache-airflow", "numpy", "pandas", "pyspark", "tensorflow", "torch"}
    program = "import recsys.serving.cassandra_store, recsys.client as c; print(c.Client().alternatives('a'))"
    assert "other_id='y'" in run(python, "-c", program)
