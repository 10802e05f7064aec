import json
from uuid import uuid4

import pytest
from hypothesis import settings

from recsys.config.settings import Compute
from scripts import services

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cassandra():
    """`store.cassandra` for a new keyspace on the test server."""
    if not services.SETTINGS.exists():
        pytest.fail("Cassandra is not running: start it with `make services`.")
    return json.loads(services.SETTINGS.read_text()) | {"keyspace": f"test_{uuid4().hex[:12]}"}


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from recsys.signals.spark import spark_session

    with spark_session(Compute(spark_memory="1g"), "UTC", tmp_path_factory.mktemp("spark")) as session:
        session.conf.set("spark.sql.shuffle.partitions", "2")
        yield session
