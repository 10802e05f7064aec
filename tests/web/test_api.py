"""A real `recsys serve`, over HTTP."""

import asyncio
import socket
import threading
from io import BytesIO
from urllib.parse import quote, urlsplit

import httpx
import jsonschema
import psutil
import pytest
from fastapi import HTTPException
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from recsys.web.api import Lane
from scripts.services.server import free_ports
from tests.airflow import wait_for
from tests.shops import Shop
from tests.storefront import FORMULA, SCRIPT, Storefront, served


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Storefront(tmp_path_factory.mktemp("api"))
    shop.versions = shop.publish_alternatives("xyz"), shop.publish_rooms()
    return shop


@pytest.fixture(scope="module")
def http(shop):
    with served(shop.path) as address, httpx.Client(base_url=address, trust_env=False, timeout=120) as http:
        yield http


def test_it_listens_on_loopback_alone(http):
    listening = {own.laddr.ip for own in psutil.net_connections() if own.laddr.port == http.base_url.port}
    assert listening == {"127.0.0.1"}


def test_every_answer_is_as_the_openapi_document_says(http):
    document = http.get("/openapi.json").json()
    room = {"items": ["sectional", SCRIPT], "budget": 2000}
    for method, route, path, body, status in (
        ("get", "/v1/alternatives/{item_id}", f"/v1/alternatives/{quote(FORMULA, safe='')}?visitor=7", None, 200),
        ("get", "/v1/alternatives/{item_id}", "/v1/alternatives/nope", None, 404),
        ("get", "/v1/assortments/{item_id}", "/v1/assortments/sectional", None, 200),
        ("post", "/v1/compose", "/v1/compose", room | {"counts": {"chair": 2}}, 200),
        ("post", "/v1/compose", "/v1/compose", room | {"budget": 1}, 422),
        ("post", "/v1/swap", "/v1/swap", room | {"piece": SCRIPT}, 200),
        ("get", "/v1/search", "/v1/search?q=table", None, 200),
        ("get", "/v1/products", "/v1/products?id=sectional", None, 200),
        ("get", "/v1/choices", "/v1/choices", None, 200),
        ("get", "/health", "/health", None, 200),
    ):
        answer = http.request(method, path, json=body)
        assert answer.status_code == status, answer.text
        schema = document["paths"][route][method]["responses"][str(status)]["content"]["application/json"]["schema"]
        jsonschema.validate(answer.json(), schema | {"components": document["components"]})
    assert {method for methods in document["paths"].values() for method in methods} == {"get", "post"}


def test_a_list_says_which_arm_and_version_answered(shop, http):
    assert http.get("/v1/alternatives/a-red?limit=1").json() == {
        "arm": "main",
        "version": shop.versions[0],
        "item_id": "a",
        "alternatives": [{"other_id": "x", "score": 0.5, "reason": "why"}],
    }


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        ('{"items": ["nope"]}', 404, "unknown item"),
        ('{"items": []}', 422, "body.items"),
        ('{"items": ["sectional"], "budget": NaN}', 422, "body.budget"),
        ('{"items": ["sectional"], "budget": 5}', 422, "too small"),
        ('{"items": ["sectional"], "bugdet": 5}', 422, "body.bugdet"),
        ('{"items": ["sectional"], "counts": {"chiar": 2}}', 422, 'Did you mean "chair"'),
        ('{"items": ["sectional"], "arm": "b"}', 422, "no live arm"),
        ('{"items": ["\\ud800"]}', 422, "body.items"),
        ('{"items": [' + '"a",' * 100 + '"a"]}', 422, "at most 100"),
        ("{", 422, "JSON"),
        ("[" * 30_000, 400, "body"),
    ],
    ids=range(11),
)
def test_a_bad_request_is_told_why(http, content, status, message):
    answer = http.post("/v1/compose", content=content, headers={"Content-Type": "application/json"})
    assert (answer.status_code, message in answer.json()["detail"]) == (status, True), answer.text


def test_endless_bodies_and_heads_are_cut_short(http):
    chunks = (b" " * 10_000 for _ in range(10))
    for content in (" " * 70_000, chunks):
        assert (
            http.post("/v1/compose", content=content, headers={"Content-Type": "application/json"}).status_code == 413
        )
    with socket.create_connection(("127.0.0.1", http.base_url.port), 10) as connection:
        connection.sendall(b"GET /" + b"a" * 20_000)
        assert connection.recv(100).split()[1] in (b"400", b"431")


def test_search_and_photos_show_only_what_shoppers_may_see(http):
    def found(text):
        return [own["item_id"] for own in http.get("/v1/search", params={"q": text}).json()["products"]]

    assert found("TABLE cafe") == ["Café coffee table"]
    assert found("coffee table")[0] == "coffee table"
    assert set(found("armchair")) == {SCRIPT, FORMULA, "far armchair"}
    assert found("(.*") == []
    assert Image.open(BytesIO(http.get("/v1/photo?id=sectional").content)).getpixel((224, 224))[0] > 240
    assert http.get("/v1/photo?id=far armchair").text.startswith("<svg")  # its file is no picture
    assert [http.get(f"/v1/{what}?id=draft armchair").status_code for what in ("photo", "products")] == [404, 404]


def test_metrics_count_requests_by_route(shop, http):
    def scraped():
        families = text_string_to_metric_families(http.get("/metrics").text)
        return {(own.name, *own.labels.values()): own.value for family in families for own in family.samples}

    http.get("/v1/assortments/nope")
    before = scraped()
    for path in ("/v1/assortments/gone", "/v1/assortments/coffee table", "/made/up"):
        http.get(path)
    after, key = scraped(), ("recsys_requests_total", "assortments", "404")
    assert (after[key] - before[key], after["recsys_store_up",]) == (1, 1)
    assert after["recsys_lists_total", "main", "true", "assortments"] == 1
    assert after["recsys_version_age_days", "main", "assortments", shop.versions[1]] > 100
    assert not any("made" in label or "gone" in label for key in after for label in key)


def test_a_publish_and_a_rollback_reach_a_running_server(shop, http):
    def live():
        composed = http.post("/v1/compose", json={"items": ["sectional"]}).json()
        return http.get("/v1/alternatives/a").json()["version"], composed["version"], composed["assortment"]["items"][1]

    newer = (
        shop.publish_alternatives("z", day=2),
        shop.publish_rooms({"sectional": (0, 1), "new coffee table": (0, 1)}, 2),
    )
    wait_for(lambda: live() == (*newer, "new coffee table"), 30)
    for pipeline in ("alternatives", "assortments"):
        Shop(shop.folder).run("rollback", pipeline)
    wait_for(lambda: live() == (*shop.versions, "coffee table"), 30)


def test_a_store_that_is_down_is_a_503_that_names_no_host(tmp_path):
    [port] = free_ports(1)
    shop = Storefront(tmp_path, f'store.cassandra = {{ hosts = ["127.0.0.1"], port = {port} }}')
    with served(shop.path) as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as http:
        for path in ("/v1/alternatives/a", "/v1/search", "/health"):
            assert (http.get(path).status_code, http.get(path).json()) == (503, {"detail": "the store is down"})
        assert "recsys_store_up 0.0" in http.get("/metrics").text
        assert "cannot listen" in Shop(tmp_path).error("serve", "--port", urlsplit(address).port)


def test_a_full_lane_refuses_at_once_and_then_takes_work_again():
    async def crowd():
        lane, released = Lane(threads=1, max_waiting=1), threading.Event()
        admitted = [asyncio.create_task(lane.run(released.wait)) for _ in range(2)]
        await asyncio.sleep(0)
        with pytest.raises(HTTPException, match="429"):
            await lane.run(released.wait)
        released.set()
        return [*await asyncio.gather(*admitted), await lane.run(released.wait)]

    assert asyncio.run(crowd()) == [True] * 3
