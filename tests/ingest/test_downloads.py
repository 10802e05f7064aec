"""Photos on the web, against a server on loopback. Other addresses are only ever judged or mocked."""

import io
import socket
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from PIL import Image

from recsys.assortments.web_photos import WebPhotos
from recsys.ingest import downloads
from recsys.ingest.downloads import Downloader, NotFetched, Validators, is_allowed
from tests.shops import Shop

LOOPBACK = ["127.0.0.1"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, body, headers = self.server.answers[0] if len(self.server.answers) == 1 else self.server.answers.pop(0)
        is_same = "ETag" in headers and self.headers["If-None-Match"] == headers["ETag"]
        time.sleep(self.server.delay)
        with suppress(ConnectionError):
            self.send_response(304 if is_same else status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if is_same else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(downloads, "RETRIES", downloads.RETRIES.new(backoff_factor=0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.delay, server.url = [], 0, f"http://127.0.0.1:{server.server_port}/a.png"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetch(url, allowed=LOOPBACK):
    return Downloader(allowed, max_bytes=100).fetch(url, Validators())[0]


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "0.0.0.0", "10.1.2.3", "169.254.0.9", "100.64.0.1", "224.0.0.1", "::1", "fe80::1%eth0", "fd00::1",
     "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"],
)  # fmt: skip
def test_a_private_address_is_allowed_only_by_config(address):
    assert not is_allowed("cdn.test", address, ["other.test", "192.168.0.0/16"])
    assert is_allowed("cdn.test", address, ["CDN.test"])


def test_public_addresses_and_listed_networks_are_allowed():
    assert all(is_allowed("cdn.test", address, ["10.0.0.0/8"]) for address in ("10.1.2.3", "11.0.0.1", "2a00::1"))


def test_a_private_host_is_not_reached_by_address_name_or_redirect(server, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **options: resolve("127.0.0.1", *rest, **options))
    inner, outer = (server.url.replace("127.0.0.1", host) for host in ("inner.test", "cdn.test"))
    server.answers = [(302, b"", {"Location": inner})]
    for url, allowed in ((server.url, []), (inner, []), (outer, ["cdn.test"])):
        with pytest.raises(NotFetched, match="private host"):
            fetch(url, allowed)
    assert len(server.asked) == 1


def test_a_passing_failure_is_tried_again(server):
    server.answers = [(503, b"", {}), (302, b"", {"Location": "/b.png"}), (200, b"photo", {})]
    assert (fetch(server.url), server.asked) == (b"photo", ["/a.png", "/a.png", "/b.png"])


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ((404, b"", {}), "HTTP 404"),
        ((200, b"x" * 101, {}), "larger than"),
        ((200, b"cut", {"Content-Length": 9}), "failed"),
        ((302, b"", {"Location": "/a.png"}), "failed"),
        ((302, b"", {"Location": "file:///a.png"}), "address"),
    ],
)
def test_a_bad_answer_is_no_photo(server, answer, problem):
    server.answers = [answer]
    with pytest.raises(NotFetched, match=problem):
        fetch(server.url)


def test_a_silent_host_times_out(server, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.05)
    server.answers, server.delay = [(200, b"photo", {})], 0.5
    with pytest.raises(NotFetched, match="did not answer"):
        fetch(server.url)


def test_a_photo_is_fetched_again_only_once_it_has_changed_and_outlasts_an_outage(server, tmp_path):
    def look(period, *answer, is_known=True):
        server.answers, server.asked = [answer], []
        web = WebPhotos(tmp_path / "seen.sqlite", Downloader(LOOPBACK, 100), period)
        [(_, found)] = web.fetch({0: server.url}, lambda _: is_known)
        return found

    first = look(1, 200, b"old", {"ETag": "1"})
    assert (look(1, 200, b"new", {}), server.asked) == ((first.sha256, None), [])
    assert (look(2, 200, b"old", {"ETag": "1"}), len(server.asked)) == ((first.sha256, None), 1)
    assert look(2, 200, b"old", {"ETag": "1"}, is_known=False) == first
    assert look(3, 503, b"", {}) == (first.sha256, None)
    assert look(3, 200, b"new", {"ETag": "2"}).content == b"new"
    assert "HTTP 404" in str(look(4, 404, b"", {}))


def test_a_step_downloads_only_from_hosts_that_are_allowed_and_logs_no_signature(server, tmp_path):
    photo = io.BytesIO()
    Image.new("RGB", (20, 20), "red").save(photo, "PNG")
    server.answers = [(200, photo.getvalue(), {})]
    files = {"recsys.toml": 'catalog.path = "p.csv"', "p.csv": f"id,title,images\n1,x,{server.url}?sig=s3cret"}
    shop, step = Shop(tmp_path).write(files), ("step", "assortments", "visual_words", "--date", "2024-01-01")
    refusal = shop.error(*step)
    assert ("photos.allowed_hosts" in refusal, "s3cret" in refusal, server.asked) == (True, False, [])
    assert "1 of 1 photos were new" in shop.run(*step, '--set=photos.allowed_hosts=["127.0.0.1"]').stderr
    assert server.asked == ["/a.png?sig=s3cret"]
