import json
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE
from uuid import uuid4

import pytest
from hypothesis import settings

from recsys.config.compute import Compute
from recsys.hdfs import HdfsPath
from scripts.services.server import read_settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cassandra():
    """`store.cassandra` for a new keyspace on the test server."""
    return read_settings("cassandra") | {"keyspace": f"test_{uuid4().hex[:12]}"}


@pytest.fixture
def hdfs():
    """A new folder on the test cluster."""
    return HdfsPath.parse(read_settings("hdfs")["address"]) / f"test_{uuid4().hex[:12]}"


@pytest.fixture(params=["local", "hdfs"])
def place(request, tmp_path):
    """A new folder on each kind of file system."""
    return request.getfixturevalue("hdfs") if request.param == "hdfs" else tmp_path / "place"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from recsys.signals.spark import spark_session

    with spark_session(Compute(spark_memory="1g"), "UTC", tmp_path_factory.mktemp("spark"), rows=0) as session:
        session.conf.set("spark.sql.shuffle.partitions", "2")
        yield session


@pytest.fixture(scope="session")
def jvm_variables(tmp_path_factory):
    command = [sys.executable, "-m", "tests.warm_jvm", tmp_path_factory.mktemp("jvm")]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], stdin=PIPE, stdout=PIPE) as keeper:
        yield json.loads(keeper.stdout.readline())


@pytest.fixture
def warm_jvm(jvm_variables, monkeypatch):
    """The test's steps start their Spark in a JVM that is running already, which takes a fraction of the time."""
    for name, value in jvm_variables.items():
        monkeypatch.setenv(name, value)
