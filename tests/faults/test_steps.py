"""A step is killed, or loses Mallet, HDFS or an artefact. A plain rerun keeps what was finished."""

import select
import shutil
import signal
import socket
import socketserver
import threading
from contextlib import suppress
from itertools import combinations

import pytest

from recsys.errors import Failure
from recsys.java import find_java
from recsys.pipeline.artefacts import naming_a_full_disk
from scripts.services.server import LOOPBACK
from tests.faults.watched import CONFIG, IDS, PRODUCTS, WatchedShop
from tests.shops import steps_that_ran, wait_for

SPARK, MALLET = "SparkSubmit", "PolylingualTopicModel"
NEW_PRODUCT = {"products.csv": PRODUCTS + "new,oak desk,desk,10\n"}


@pytest.fixture
def shop(tmp_path):
    return WatchedShop(tmp_path).write({"products.csv": PRODUCTS, "recsys.toml": CONFIG})


def test_spark_and_training_are_killed_and_the_loss_turns_nan(shop):
    groups = [[f"g{group}p{n}" for n in range(6)] for group in range(30)]
    shop.write(
        {"products.csv": PRODUCTS + "".join(f"{own},{own[:-2]} {own[-2:]},x,10\n" for group in groups for own in group)}
    )
    run = ("run", "alternatives", "--date", "2024-03-20")
    before = shop.run(*run).stdout.strip()
    # The last two weeks have nothing to test on, which spares a second training.
    lone_views = "".join(f"2024-03-19,u{user},g0p0,view\n" for user in range(100))
    pairs = enumerate(pair for group in groups for pair in combinations(group, 2))
    events = "".join(f"2024-03-01 10:00,u{user},{own},compare\n" for user, pair in pairs for own in pair)
    settings = 'events.path = "events.csv"\ncompute.checkpoint_seconds = 0\n'
    settings += "alternatives.learned = {dimensions = 16, max_trees = 20}\n"
    shop.write(
        {
            "events.csv": f"timestamp,user_id,item_id,event\n{events}{lone_views}",
            "recsys.toml": CONFIG + settings,
        }
    )
    checkpoints = shop.folder / ".recsys/artefacts/shop/checkpoints"

    with shop.read_throughout("alternatives") as seen:
        command = shop.start(*run)
        wait_for(lambda: list(shop.folder.glob(".recsys/artefacts/shop/scratch/*/spark/blockmgr-*/*/shuffle*")))
        shop.java(SPARK).parent().kill()
        assert "the step events was killed by signal 9" in shop.failed(command, 1)

        command = shop.start(*run)
        wait_for(lambda: list(checkpoints.glob("network-*")))
        command.kill()
        shop.failed(command, -signal.SIGKILL)

        unstable = shop.start(*run, "--set", "alternatives.learned.learning_rate=1e30")
        assert "the network's loss is not a number" in shop.failed(unstable, 1)
        done = shop.run(*run)
    assert "going on from the checkpoint of step" in done.stderr
    assert steps_that_ran(done.stderr).isdisjoint({"catalog", "events", "pairs"})
    assert seen == [before, done.stdout.strip()]
    assert {own["other_id"] for own in shop.json("show", "alternatives", "g7p0")["alternatives"][:5]} == set(
        groups[7][1:]
    )
    shop.run("retention", "--set", "retention.idle_hours=0.000001")
    assert list(checkpoints.iterdir()) == []


def test_mallet_is_orphaned_dies_or_leaves_nothing_and_an_artefact_is_cut_short(shop):
    before = shop.run("run", "assortments").stdout.strip()
    endless = ("assortments", "--set", "topics.sweeps=100000000")
    shop.write(
        NEW_PRODUCT | {"jdk/bin/java": f'#!/bin/sh\ncase "$*" in *{MALLET}*) exit 0;; esac\nexec {find_java()} "$@"\n'}
    )
    (shop.folder / "jdk/bin/java").chmod(0o755)

    with shop.read_throughout("assortments") as seen:
        command = shop.start("run", *endless)
        wait_for(lambda: shop.java(MALLET)).parent().kill()
        assert "the step topics was killed by signal 9" in shop.failed(command, 1)

        command = shop.start("run", *endless)
        wait_for(lambda: shop.java(MALLET)).kill()
        assert "Mallet exited with -9" in shop.failed(command, 1)

        silent = WatchedShop(shop.folder, {"JAVA_HOME": str(shop.folder / "jdk")})
        assert "Mallet left no usable model" in silent.failed(silent.start("run", "assortments"), 1)
        done = shop.run("run", "assortments")
        assert steps_that_ran(done.stderr) == {"topics", "mixtures", "bundle", "sets", "jaccard", "evaluate"}

        rooms, bundle = shop.export("assortments"), shop.live("assortments")["origin"]["bundle"]
        vectors = shop.folder / ".recsys/artefacts/shop" / bundle / "multimodal/vectors.npy"
        vectors.write_bytes(vectors.read_bytes()[:100])
        assert "is missing, damaged or past its retention" in shop.run("compose", "new", exits=1).stderr
        assert steps_that_ran(shop.run("run", "assortments").stderr) == {"bundle"}
    assert (seen, shop.export("assortments")) == ([before, done.stdout.strip()], rooms)
    assert sorted(shop.json("compose", "new")["verticals"]) == ["bed", "desk", "shelf"]


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to a port on loopback, or while it `is_cut` drops them."""

    daemon_threads, is_cut = True, False

    def __init__(self, port):
        super().__init__((LOOPBACK, 0), None)
        self._port = port
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, address):
        with suppress(OSError), socket.create_connection((LOOPBACK, self._port)) as far:
            while not self.is_cut:
                for source in select.select([near, far], [], [], 0.05)[0]:
                    if not (chunk := source.recv(2**16)):
                        return
                    (far if source is near else near).sendall(chunk)


def test_hdfs_goes_away_in_mid_run(shop, hdfs):
    with Relay(int(hdfs.cluster.rpartition(":")[2])) as relay:
        shop.write(
            {"recsys.toml": f'{CONFIG}storage.artefacts = "hdfs://{LOOPBACK}:{relay.server_address[1]}{hdfs.path}"\n'}
        )
        before = shop.run("run", "alternatives").stdout.strip()
        with shop.write(NEW_PRODUCT).read_throughout("alternatives") as seen:
            command = shop.start("run", "alternatives")
            wait_for(lambda: "pairs/" in command.stderr.readline())
            relay.is_cut = True
            assert "HDFS failed" in shop.failed(command, 1)
            relay.is_cut = False
            done = shop.run("run", "alternatives")
        relay.shutdown()
    assert steps_that_ran(done.stderr).isdisjoint({"catalog", "pairs"})
    assert seen == [before, done.stdout.strip()]
    assert shop.json("show", "alternatives", IDS[0])["alternatives"][0]["other_id"] == "new"


def test_any_failure_on_a_full_disk_is_put_down_to_that(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="short write"), naming_a_full_disk(tmp_path):
        raise ValueError("short write")
    usage = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    with pytest.raises(Failure, match="is full"), naming_a_full_disk(tmp_path):
        raise ValueError("short write")
