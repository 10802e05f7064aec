import threading
from datetime import date
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from recsys.errors import BadInput
from recsys.ingest.files import find_files, snapshot_path
from tests.shops import Shop


def test_a_folder_and_a_glob_skip_marker_files(tmp_path):
    Shop(tmp_path).write(
        dict.fromkeys(["e/a.csv", "e/day=1/b.csv", "e/_SUCCESS", "e/.a.crc", "e/_temporary/c.csv"], "")
    )
    expected = [tmp_path / "e/a.csv", tmp_path / "e/day=1/b.csv"]
    for path in ("e", "e/*", "e/**/*.csv"):
        assert find_files(tmp_path, path, "key") == expected


def test_a_missing_file_names_its_key(tmp_path):
    with pytest.raises(BadInput, match=r"gone\.csv: no such file\. Fix events\.path"):
        find_files(tmp_path, "gone.csv", "events.path")


def test_a_snapshot_is_the_latest_that_is_not_after_the_date(tmp_path):
    Shop(tmp_path).write({"c/2024-03-01.csv": "", "c/2024-03-05.csv": ""})
    found = [snapshot_path(tmp_path, "c/{date}.csv", date(2024, *day)) for day in ((2, 29), (3, 4), (3, 5))]
    assert found == [None, "c/2024-03-01.csv", "c/2024-03-05.csv"]


def test_a_catalogue_at_a_url_keeps_its_token_secret(tmp_path):
    shop = Shop(tmp_path).write({"site/feed.csv": "id,title\na,Sofa\n,broken\n"})
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        shop.write({"recsys.toml": f'[catalog]\npath = "http://127.0.0.1:{server.server_port}/feed.csv?key=s3cret"'})
        log = shop.run("export", "catalog", "--out", "out.csv").stderr
        (tmp_path / "site/feed.csv").unlink()
        error = shop.error("export", "catalog", "--out", "out.csv")
        server.shutdown()
    assert [row["id"] for row in shop.table("out.csv")] == ["a"]
    assert "404" in error
    stored = b"".join(file.read_bytes() for file in (tmp_path / ".recsys").rglob("*") if file.is_file())
    assert "s3cret" not in log + error
    assert b"s3cret" not in stored
