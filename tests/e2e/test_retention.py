"""Erasing a user, and retention beside a running refresh."""

import subprocess
import sys
import time

import pytest

from recsys import places
from recsys.config.load import ConfigFile
from recsys.parquet import parse_frame
from recsys.pipeline.artefacts import Artefacts
from recsys.pipeline.ledger import Ledger, pausing_steps
from tests.shops import Shop, steps_that_ran, write_files

PRODUCTS = "id,title\n" + "".join(f"{n},oak desk {n}\n" for n in range(6))
AT_ONCE = ("--set", "retention.keep_days=0", "--set", "retention.idle_hours=0.000001")


def day(number, *users):
    rows = (f"2024-03-0{number}T12:00:00Z,{user},{item},view\n" for user in users for item in (0, 1))
    return "timestamp,user_id,item_id,event\n" + "".join(rows)


def traces(user, *folders):
    def text(file):
        content = file.read_bytes()
        return parse_frame(content).to_csv().encode() if file.suffix == ".parquet" else content

    files = (entry for folder in folders for entry in places.files_under(folder).items())
    return {name.split("/")[1] for name, file in files if user.encode() in text(file)}


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path).write({"products.csv": PRODUCTS, "recsys.toml": 'catalog.path = "products.csv"\n'})


@pytest.mark.usefixtures("warm_jvm")
def test_an_erased_user_leaves_no_trace_once_no_run_needs_the_day(shop, hdfs):
    config = f'catalog.path = "products.csv"\nevents.path = "{hdfs}/e/{{date}}.csv"\nstorage.artefacts = "{hdfs}/a"'
    shop.write({"recsys.toml": config})
    broken_line = "2024-03-02,view,0,erase-me\n"
    files = {"2024-03-01.csv": day(1, "ann"), "2024-03-02.csv": day(2, "bob", "erase-me") + broken_line}
    write_files(hdfs / "e", files | {"2024-03-03.csv": day(3, "erase-me")})
    shop.run("step", "alternatives", "events", "--date", "2024-03-04", "--run", "slow")
    write_files(hdfs / "a/shop/scratch", {f"{'0' * 32}/shuffle": "erase-me"})
    stored = (hdfs / "a", shop.folder / ".recsys")
    assert traces("erase-me", *stored) == {"event_days", "event_files", "scratch"}

    write_files(hdfs / "e", {"2024-03-02.csv": day(2, "bob"), "2024-03-03.csv": day(3)})
    assert "would remove 2 event_files" in shop.run("retention", "--dry-run").stdout
    assert "2 outdated days or files of events stay until these runs end, or fall idle: slow" in (
        shop.run("retention").stdout
    )
    assert traces("erase-me", *stored) == {"event_days"}

    refresh = shop.run("step", "alternatives", "publish", "--date", "2024-03-04", "--run", "slow").stderr
    assert "read 1 new or changed days from 1 of 3 files" in refresh
    shop.run("retention")
    assert traces("erase-me", *stored) == set()
    assert traces("bob", *stored) == {"event_days"}
    assert steps_that_ran(shop.run("run", "alternatives", "--date", "2024-03-04").stderr) == set()


def test_old_artefacts_go_but_not_those_of_a_step_at_work(shop):
    old = shop.run("step", "alternatives", "catalog", "--date", "2024-03-01").stdout.strip()
    artefacts = Artefacts(ConfigFile(shop.folder / "recsys.toml").load())
    write_files(artefacts.root, {"catalog/2024-03-01/products.csv": "", f"catalog/{'0' * 16}/unrecorded": ""})
    with Ledger(artefacts, "busy").working_on("model_catalog", ()), artefacts.scratch() as scratch:
        assert "artefacts: removed none\n1 scratch folders, which may" in shop.run("retention").stdout
        assert scratch.exists()
    assert "artefacts: removed 1 catalog" in shop.run("retention").stdout
    assert artefacts.find(old)
    shop.run("retention", *AT_ONCE)
    assert list(places.files_under(artefacts.root)) == ["catalog/2024-03-01/products.csv"]


def test_a_step_waits_while_retention_chooses(shop):
    artefacts = Artefacts(ConfigFile(shop.folder / "recsys.toml").load())
    command = [sys.executable, "-m", "recsys", "step", "alternatives", "events", "--date=2024-03-01", "--run=late"]
    with pausing_steps(artefacts):
        step = subprocess.Popen(command, cwd=shop.folder)
        while not (artefacts.root / "_runs/late/working/events").exists():
            assert step.poll() is None
            time.sleep(0.05)
        with pytest.raises(subprocess.TimeoutExpired):
            step.wait(1)
    assert step.wait(60) == 0
