"""HDFS and a standalone Spark, through the command line."""

import gzip
import io
import socket
from uuid import uuid4

import pytest
from PIL import Image

from recsys import hdfs as hdfs_module
from recsys import places
from recsys.errors import BadInput, Failure
from recsys.hdfs import HdfsPath
from scripts.services.server import read_settings
from tests.shops import Shop, write_files

HEADER = "timestamp,user_id,item_id,event\n"


def test_only_the_window_is_read_and_no_raw_event_reaches_the_driver(tmp_path, hdfs):
    """Over 3 MB of random user ids pass through a driver that may receive 1 MB."""
    clicks = HEADER + "".join(
        f"2024-03-03T12:00:00Z,{user},{item},view\n" for user in (uuid4().hex for _ in range(100_000)) for item in "ab"
    )
    places.write(hdfs / "e/dt=2024-03-03/part 1%.csv.gz", gzip.compress(clicks.encode(), 1))
    one_view = {f"dt=2024-03-0{day}/p.csv": f"{HEADER}2024-03-0{day},ann,a,view\n" for day in (1, 2, 4)}
    write_files(hdfs / "e", one_view | {"dt=2024-02-28/p.csv": "unreadable", "dt=2024-03-05/p.csv": "unreadable"})
    config = f"""
        catalog.path = "products.csv"
        events.path = "{hdfs}/e"
        storage.artefacts = "{hdfs}/a"
        signals.history_days = 2
        compute.spark_master = "{read_settings("spark")["master"]}"
        [compute.spark_settings]
        "spark.driver.maxResultSize" = "1m"
        # Nothing is shipped to executors, because they never start Python.
        "spark.pyspark.python" = "/no/python"
    """
    shop = Shop(tmp_path, {"PYSPARK_PYTHON": "/no/python"})
    shop.write({"recsys.toml": config, "products.csv": "id,title\na,desk\nb,table\n"})
    log = shop.run("step", "alternatives", "pairs", "--date", "2024-03-04").stderr
    assert "skipped 2 files of partitions" in log
    assert "read 200,001 events from 2 days" in log
    assert "1 co-viewed pairs" in log


@pytest.mark.usefixtures("warm_jvm")
def test_the_default_date_and_its_window_follow_the_newest_partition(tmp_path):
    days = {f"e/2024-03-0{day}.csv": f"{HEADER}2024-03-0{day},ann,a,view\n" for day in range(1, 7)}
    config = 'catalog.path = "products.csv"\nevents.path = "e/{date}.csv"\nsignals.history_days = 2'
    exported = Shop(tmp_path).write(days | {"recsys.toml": config}).export("events")
    assert [row["timestamp"][8:10] for row in exported] == ["04", "05", "06"]


def test_photos_are_read_only_from_an_hdfs_that_the_config_names(tmp_path, hdfs):
    photo = io.BytesIO()
    Image.new("RGB", (20, 20), "red").save(photo, "PNG")
    places.write(hdfs / "a.png", photo.getvalue())
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        stranger.setblocking(False)
        images = ["a.png", f"{hdfs}/a.png", "gone:1.png", f"hdfs://127.0.0.1:{stranger.getsockname()[1]}/a.png"]
        shop = Shop(tmp_path).write(
            {
                "recsys.toml": f'[catalog]\npath = "products.csv"\nphoto_folder = "{hdfs}"',
                "products.csv": "id,title,images\n" + "".join(f"{n},x,{image}\n" for n, image in enumerate(images)),
            }
        )
        log = shop.run("step", "assortments", "visual_words", "--date", "2024-01-01").stderr
        with pytest.raises(BlockingIOError):
            stranger.accept()
    assert "1 of 2 photos were new; set aside photos: 1 missing" in log
    assert "1 photos are not read" in log


def test_an_outage_is_no_missing_file_and_can_be_retried(monkeypatch):
    monkeypatch.setattr(hdfs_module, "FAILOVER_ATTEMPTS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        file = HdfsPath.parse(f"hdfs://127.0.0.1:{closed.getsockname()[1]}/a.csv")
        for look in (file.exists, file.read_bytes, lambda: places.stamp(file)):
            with pytest.raises(Failure, match="HDFS failed: Connection refused") as failure:
                look()
            assert not isinstance(failure.value, BadInput)


def test_a_plain_user_can_glob_past_a_marker_file(tmp_path, hdfs):
    write_files(hdfs, {"_SUCCESS": "", "a/products.csv": "id,title\na,desk\n"})
    shop = Shop(tmp_path, {"HADOOP_USER_NAME": "guest"}).write(
        {"recsys.toml": f'catalog.path = "{hdfs}/*/products.csv"'}
    )
    assert [row["id"] for row in shop.export("catalog")] == ["a"]


def test_a_missing_right_and_a_bad_address_are_named(tmp_path, hdfs):
    write_files(hdfs, {"products.csv": "id,title\na,desk\n"})
    shop = Shop(tmp_path, {"HADOOP_USER_NAME": "guest"})
    shop.write({"recsys.toml": f'catalog.path = "{hdfs}/products.csv"\nstorage.artefacts = "{hdfs}/a"'})
    assert "Permission denied: user=guest, access=WRITE" in shop.error("run", "alternatives")
    for setting, message in {
        "storage.artefacts=hdfs:///a": "hdfs://host:port/path",
        "storage.artefacts=s3://bucket": "a local folder, or one on hdfs://",
        f"storage.cache={hdfs}": "must be on a local disk",
        "compute.spark_master=cluster": "spark://host:7077",
        "compute.spark_settings.spark.submit.deployMode=cluster": 'must be "client"',
        "compute.spark_settings.spark.authenticate.secret=x": "spark-defaults.conf",
    }.items():
        assert message in shop.error("versions", "--set", setting)
