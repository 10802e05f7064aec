"""Airflow's real scheduler runs two storefronts: from HDFS, through a standalone Spark, into one Cassandra.

The tests are one story, in order.
"""

import json
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from itertools import count
from types import SimpleNamespace

import httpx
import pytest

from recsys import places
from recsys.demo.shop import write_shop
from recsys.hdfs import HdfsPath
from recsys.pipeline.table import PIPELINES
from recsys.serving.store import PASSWORD_VARIABLE, USERNAME_VARIABLE
from scripts.services.server import read_settings
from tests.airflow import Airflow
from tests.shops import Shop, wait_for, write_files

# The scheduled run is the one of an hour ago, so no other falls due while the tests run.
DUE = (datetime.now(UTC) - timedelta(hours=1)).replace(second=0, microsecond=0)
TODAY = DUE.date()
RETRAIN_DAYS = next(days for days in count(7) if 4 <= (TODAY.toordinal() - 1) % days < 10)
MODEL_DATE = TODAY - timedelta((TODAY.toordinal() - 1) % RETRAIN_DAYS)
COMMON = """
[store.cassandra]
{cassandra}
[airflow]
schedule = "{due.minute} {due.hour} * * *"
retrain_every_days = {retrain}
cassandra_connection = "store"
gpu_pool = "gpus"
"""
FURNITURE = """
shop.name = "demo"
catalog.path = "{hdfs}/shop/products.csv"
events.path = "{hdfs}/events"
storage.artefacts = "{hdfs}/artefacts"
signals.history_days = 60
rooms.living_room.preset = "living_room"
topics = {{count = 12, sweeps = 100, sample = 200}}
[compute]
spark_master = "{master}"
spark_memory = "1g"
[compute.spark_settings]
spark.app.name = "{name}"
spark.cores.max = 1
"""
OUTLET = 'shop.name = "outlet"\ncatalog.path = "products.csv"\nstorage.artefacts = "{hdfs}/artefacts"\n'
OUTLET += 'availability.path = "stock.csv"\nexperiments.alternatives = {{arm = "short", settings.keep = 1}}\n'
OUTLET_PRODUCTS = "id,title\n" + "".join(f"{n},{'oak desk' if n % 2 else 'wool rug'} {n}\n" for n in range(30))


def upload(shop, hdfs):
    """The generated shop, with its events moved to end yesterday, and partitioned by day."""
    header, *lines = (shop.folder / "events.csv").read_text().splitlines(keepends=True)
    (shop.folder / "events.csv").unlink()
    shift = TODAY - timedelta(1) - date.fromisoformat(max(lines)[:10])
    days = defaultdict(lambda: header)
    for line in lines:
        day = date.fromisoformat(line[:10]) + shift
        days[f"dt={day}/part-0.csv"] += f"{day}{line[10:]}"
    write_files(hdfs / "events", days | {"dt=2001-01-01/part-0.csv": "unreadable", "dt=2001-01-02/part-0.csv": ""})
    places.copy_folder(shop.folder, hdfs / "shop")
    places.remove(shop.folder / "images")


@pytest.fixture(scope="module")
def site(tmp_path_factory, cassandra):
    cassandra = cassandra | {"keyspace": f"{cassandra['keyspace']}_site"}
    folder, name = tmp_path_factory.mktemp("production"), cassandra["keyspace"]
    hdfs, spark = HdfsPath.parse(read_settings("hdfs")["address"]) / name, read_settings("spark")
    # Only the DAGs' own tasks go without these, and take the login from the Airflow connection.
    login = {USERNAME_VARIABLE: cassandra["username"], PASSWORD_VARIABLE: cassandra["password"]}
    shop, outlet = Shop(folder / "shop", login), Shop(folder / "outlet", login)
    write_shop(shop.folder, seed=2)
    upload(shop, hdfs)
    store = "\n".join(f"{key} = {json.dumps(cassandra[key])}" for key in ("hosts", "port", "keyspace", "ca_file"))
    common = COMMON.format(cassandra=store, due=DUE, retrain=RETRAIN_DAYS)
    shop.write({"recsys.toml": FURNITURE.format(hdfs=hdfs, master=spark["master"], name=name) + common})
    outlet.write({"recsys.toml": OUTLET.format(hdfs=hdfs) + common, "products.csv": OUTLET_PRODUCTS})
    connection = {"conn_type": "generic", "login": cassandra["username"], "password": cassandra["password"]}
    configs = [each.folder / "recsys.toml" for each in (shop, outlet)]
    with Airflow(folder / "airflow", configs, {"AIRFLOW_CONN_STORE": json.dumps(connection)}) as airflow:
        airflow.start()
        airflow.ask("POST", "pools", name="gpus", slots=1)
        kinds = (*PIPELINES, "rollback", "retention", "freshness")
        expected = {"outlet_availability", *(f"{each}_{kind}" for each in ("demo", "outlet") for kind in kinds)}
        wait_for(lambda: airflow.dag_ids() == expected, 240, pause=1)
        yield SimpleNamespace(airflow=airflow, shop=shop, outlet=outlet, hdfs=hdfs, spark=spark, name=name)


def share_of_same_style(shop, pairs):
    style = {row["id"]: row["style"] for row in shop.table("planted.csv")}
    return sum(style[a] == style[b] for a, b in pairs) / len(pairs)


def test_the_scheduler_runs_both_dags_from_hdfs_into_cassandra(site):
    airflow, shop = site.airflow, site.shop
    runs = [airflow.unpause(f"demo_{pipeline}") for pipeline in PIPELINES]
    alternatives, _ = (run.wait() for run in runs)
    assert "files of partitions outside the run's window" in alternatives.log("events")
    assert "trees; validation gives" in alternatives.log("ranker")
    assert alternatives.tasks()["network"]["pool"] == "gpus"
    finished = httpx.get(f"{site.spark['ui']}/json/", trust_env=False).json()["completedapps"]
    assert sum(app["name"] == site.name for app in finished) >= 4

    live = shop.live("alternatives")
    assert (live["date"], live["metrics"]["test_end"]) == (str(TODAY), str(MODEL_DATE))
    events = airflow.ask("GET", "assets/events?source_dag_id=demo_alternatives")["asset_events"]
    assert [event["extra"] for event in events] == [{"version": live["id"], "date": str(TODAY), "arm": "main"}]
    best = [(row["item_id"], row["other_id"]) for row in shop.export("alternatives") if row["rank"] == "1"]
    assert len(best) > 300
    assert share_of_same_style(shop, best) > 0.8

    rooms = shop.export("assortments")
    assert len(rooms) > 100
    assert all(len(set(room["verticals"])) == 7 for room in rooms if room["budget"] is None)
    assert share_of_same_style(shop, [(room["seed"][0], item) for room in rooms for item in room["items"][2:]]) > 0.5
    assert shop.live("assortments")["metrics"]["multimodal"]["assortments"] > 100
    assert shop.json("compose", *rooms[0]["seed"])["verticals"][0] == rooms[0]["verticals"][0]


def test_a_backfill_runs_backwards_and_leaves_the_live_pointer(site):
    airflow, shop, live = site.airflow, site.shop, site.shop.live("alternatives")
    span = {"from_date": (DUE - timedelta(4)).isoformat(), "to_date": (DUE - timedelta(2)).isoformat()}
    airflow.ask("POST", "backfills", dag_id="demo_alternatives", run_backwards=True, max_active_runs=2, **span)
    earliest, _, latest = (run.wait() for run in airflow.runs("demo_alternatives", "backfill"))
    assert latest.get()["start_date"] < earliest.get()["start_date"]
    assert "has a later date" in earliest.log("publish")
    assert earliest.tasks()["network"]["priority_weight"] == 1

    versions = [version for version in shop.json("versions") if version["pipeline"] == "alternatives"]
    assert [version["date"] for version in versions] == [str(TODAY - timedelta(back)) for back in (3, 2, 1, 0)]
    assert {version["origin"]["model"] for version in versions} == {live["origin"]["model"]}
    assert shop.live("alternatives")["id"] == live["id"]


def test_a_rollback_holds_raises_the_alert_and_is_released(site):
    airflow, shop = site.airflow, site.shop
    oldest = shop.json("versions")[0]["id"]
    airflow.trigger("demo_rollback", pipeline="alternatives", to=oldest).wait()
    assert (shop.json("show", "alternatives", "P0001")["version"], shop.live("alternatives")["held"]) == (oldest, True)

    alert = airflow.unpause("demo_freshness").wait("failed")
    assert {name: task["state"] for name, task in alert.tasks().items()} == {
        "alternatives": "failed",
        "assortments": "success",
    }
    assert "days old. A rollback holds it" in alert.log("alternatives")

    airflow.trigger("demo_rollback", pipeline="alternatives", action="release").wait()
    assert not shop.live("alternatives")["held"]


def test_a_second_storefront_has_its_own_versions_and_its_own_gate(site):
    airflow, outlet, before = site.airflow, site.outlet, site.shop.json("versions")
    airflow.unpause("outlet_alternatives").wait()
    live = outlet.live("alternatives")
    assert live["products"] == 30
    assert len(outlet.json("show", "alternatives", "1", "--arm", "short")["alternatives"]) == 1

    best = outlet.json("show", "alternatives", "1")["alternatives"][0]["other_id"]
    outlet.write({"stock.csv": f"sku,qty\n{best},0\n"})
    assert "1 products sold out" in airflow.unpause("outlet_availability").wait().log("apply")
    assert outlet.json("show", "alternatives", "1")["alternatives"][0]["other_id"] != best

    outlet.write({"products.csv": "id,title\n1,oak desk\n2,oak desk\n"})
    refused = airflow.trigger("outlet_alternatives").wait("failed")
    assert refused.tasks()["publish"]["try_number"] == 1
    assert "fell from 30 to 2" in refused.log("publish")
    assert outlet.live("alternatives") == live
    for task in ("publish", "short.publish"):
        link = refused.get(f"/taskInstances/{task}/links")["extra_links"]["Report"]
        assert httpx.get(airflow.address + link, trust_env=False).status_code == 401
        report = airflow.as_a_browser(link)
        assert "was refused by the gate" in report.text
        assert ("arm short" in report.text, report.headers["Content-Security-Policy"]) == ("." in task, "sandbox")
    assert airflow.as_a_browser(link.replace("outlet", "demo")).status_code == 404

    airflow.trigger("outlet_alternatives", date=str(TODAY), skip_gate=True).wait()
    assert outlet.live("alternatives")["products"] == 2
    assert site.shop.json("versions") == before


def test_bad_input_fails_a_run_without_a_retry(site):
    site.outlet.write({"products.csv": "id,name\n1,oak desk\n"})
    run = site.airflow.trigger("outlet_alternatives").wait("failed")
    assert run.tasks()["catalog"]["try_number"] == 1
    assert "missing column" in run.log("catalog")


def test_retention_leaves_what_is_live_and_its_rollback_target(site):
    airflow, shop = site.airflow, site.shop
    config = shop.folder / "recsys.toml"
    config.write_text(config.read_text() + "[retention]\nkeep_days = 0\nidle_hours = 0.0001\n")
    assert "artefacts: removed" in airflow.unpause("demo_retention").wait().log("remove")
    assert [version["date"] for version in shop.json("versions")] == [str(TODAY - timedelta(3)), *[str(TODAY)] * 2]
    assert (site.hdfs / "artefacts/demo/neighbors").glob("*") == []
    assert (site.hdfs / "artefacts/outlet/neighbors").glob("*") != []
    assert len(shop.json("compose", "P0001")["items"]) >= 7
    shop.run("rollback", "alternatives")
    assert shop.json("show", "alternatives", "P0001")["alternatives"]
