"""Publishing is killed at each stage, loses its store or its disk, and meets other writers."""

import json
import resource
import signal
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from uuid import uuid4

import psutil
import pytest

from recsys.pipeline.runner import Run
from recsys.pipeline.table import PIPELINES
from recsys.serving.connect import open_store
from recsys.serving.reader import LiveReader
from scripts.services import cassandra
from tests.faults.watched import CONFIG, IDS, PRODUCTS, WatchedShop

FIRST_DAY = date(2024, 3, 1)
STORES = {"sqlite": "recsys.serving.sqlite:SqliteStore", "cassandra": "recsys.serving.cassandra_store:CassandraStore"}
# Each stage, and whether the new version is live once it is reached.
STAGES = {
    ("add_claim", "after"): False,
    ("write_listings", "within"): False,
    ("listings", "before"): False,
    ("add_version", "after"): False,
    ("write_stocks", "after"): False,
    ("swap_pointer", "before"): False,
    ("swap_pointer", "after"): True,
}


@dataclass
class Publisher(WatchedShop):
    """Each day's version pins another product to the top of every page."""

    days: int = 0

    @cached_property
    def inputs(self):
        with Run(self.file, "alternatives", FIRST_DAY) as run:
            return [f"--input={name}={run.result(name)}" for name in PIPELINES["alternatives"]["publish"].inputs]

    def next_day(self):
        self.days += 1
        dates = (f"--date={FIRST_DAY + timedelta(self.days)}", f"--model-date={FIRST_DAY}")
        pins = ", ".join(f'{own} = ["{self.pinned}"]' for own in IDS)
        return ["step", "alternatives", "publish", *dates, *self.inputs, f"--set=rules.pins={{{pins}}}"]

    @property
    def pinned(self):
        return IDS[self.days % len(IDS)]

    def publish(self, command=None):
        return self.run(*command or self.next_day()).stdout.strip()

    def paused(self, command, *fault):
        process = self.start(*command, fault=(*fault, "pause"))
        assert process.stdout.readline() == "paused\n", process.communicate()
        return process

    def shows_the_last_day(self):
        with open_store(self.file.load()) as store:
            reader = LiveReader(store, "alternatives")
            return all(reader.listing(own).alternatives[0].other_id == self.pinned for own in IDS if own != self.pinned)

    def store_in(self, settings):
        table = "".join(f"store.cassandra.{key} = {json.dumps(value)}\n" for key, value in settings.items())
        self.write({"recsys.toml": CONFIG + table})


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Publisher(tmp_path_factory.mktemp("shop")).write({"products.csv": PRODUCTS, "recsys.toml": CONFIG})


@pytest.fixture
def shop(built):
    """With a new store."""
    return built.write({"recsys.toml": f'{CONFIG}store.path = "{uuid4().hex}.sqlite"\n'})


def resumed(process, exits=0):
    printed, log = process.communicate("\n", timeout=300)
    assert (process.returncode, "Traceback" in log) == (exits, False), log
    return printed.strip(), log


@pytest.mark.parametrize("store", STORES)
def test_a_kill_at_any_stage_leaves_one_whole_version_and_a_rerun_finishes(shop, store, request):
    if store == "cassandra":
        shop.store_in(request.getfixturevalue("cassandra") | {"keyspace": f"test_{uuid4().hex[:12]}"})
    published = [shop.publish()]
    with shop.read_throughout("alternatives") as seen:
        for stage, is_live in STAGES.items():
            command = shop.next_day()
            shop.failed(shop.start(*command, fault=(STORES[store], *stage, "kill")), -signal.SIGKILL)
            assert shop.shows_the_last_day() == is_live, stage
            published.append(shop.publish(command))
            assert shop.shows_the_last_day(), stage
    assert seen == published == [version["id"] for version in shop.json("versions")]


def test_cassandra_stops_in_mid_load_and_at_the_switch(shop, tmp_path):
    def stop():
        server = psutil.Process(int((tmp_path / "cassandra.pid").read_text()))
        server.kill()
        server.wait()

    shop.store_in(cassandra.start(tmp_path))
    try:
        published = [shop.publish()]
        with shop.read_throughout("alternatives", outages=True) as seen:
            for stage in (("write_listings", "within"), ("swap_pointer", "before")):
                process = shop.paused(command := shop.next_day(), STORES["cassandra"], *stage)
                stop()
                assert "Cassandra failed" in resumed(process, exits=1)[1]
                cassandra.run(tmp_path)
                assert shop.live("alternatives")["id"] == published[-1]
                published.append(shop.publish(command))
                assert shop.shows_the_last_day()
    finally:
        stop()
    assert seen == [version for version in published if version in seen]


def test_a_disk_that_takes_no_more_fails_the_publish_and_not_the_pages(shop):
    before = shop.publish()
    with shop.read_throughout("alternatives") as seen:
        process = shop.paused(command := shop.next_day(), STORES["sqlite"], "write_listings", "within")
        psutil.Process(process.pid).rlimit(resource.RLIMIT_FSIZE, (1, 1))
        assert "Check the file and its disk" in resumed(process, exits=1)[1]
        after = shop.publish(command)
    assert (seen, shop.shows_the_last_day()) == ([before, after], True)


def test_a_reader_can_start_on_a_disk_that_takes_no_more(shop):
    live = shop.publish()
    process = shop.paused(["show", "alternatives", IDS[0]], STORES["sqlite"], "_open", "before")
    psutil.Process(process.pid).rlimit(resource.RLIMIT_FSIZE, (1, 1))
    assert live in resumed(process)[0]


def test_two_runs_of_one_date_at_once_agree_on_one_version(shop):
    before = shop.publish()
    shop.write({"products.csv": PRODUCTS + "new,oak desk,desk,10\n"})
    with shop.read_throughout("alternatives") as seen:
        runs = [shop.start("run", "alternatives", "--date", "2024-12-01") for _ in range(2)]
        [version] = {resumed(run)[0] for run in runs}
    shop.write({"products.csv": PRODUCTS})
    assert seen == [before, version]
    assert shop.json("show", "alternatives", "oak_desk")["alternatives"][0]["other_id"] == "new"


def test_a_rollback_during_a_publish_holds(shop):
    good, bad = shop.publish(), shop.publish()
    with shop.read_throughout("alternatives") as seen:
        process = shop.paused(command := shop.next_day(), STORES["sqlite"], "swap_pointer", "before")
        shop.run("rollback", "alternatives")
        assert f"a rollback holds {good}" in resumed(process)[1]
        shop.run("release", "alternatives")
        repaired = shop.publish(command)
    assert seen == [bad, good, repaired]


def test_retention_during_a_backfill_takes_only_what_nothing_needs(shop):
    backfill, (old, earlier, live) = shop.next_day(), (shop.publish() for _ in range(3))
    with shop.read_throughout("alternatives") as seen:
        process = shop.paused(backfill, STORES["sqlite"], "write_listings", "within")
        # As if all were long past their days, but the backfill's load, which has just begun.
        aged = "UPDATE claims SET body = json_set(body, '$.at', '2020-01-01T00:00:00Z') WHERE body ->> 'version' >= ?"
        with closing(sqlite3.connect(shop.file.load().store.path)) as db, db:
            db.execute(aged, [old])
        assert f"removed {old}\n" in shop.run("retention", "--set", "retention.keep_days=0").stdout
        stored, log = resumed(process)
    assert "has a later date" in log
    assert (seen, [version["id"] for version in shop.json("versions")]) == ([live], [stored, earlier, live])
    shop.run("rollback", "alternatives", "--to", stored)
    assert len(shop.export("alternatives")) > len(IDS)
