"""Opens the store that the config names."""

from contextlib import closing

from recsys.config.settings import Config
from recsys.serving.sqlite import SqliteStore
from recsys.serving.store import PATIENT_SECONDS, Store


def open_store(config: Config, timeout: float = PATIENT_SECONDS) -> closing[Store]:
    if config.store.cassandra.hosts:
        from recsys.serving.cassandra_store import CassandraStore  # the driver is slow to import

        return closing(CassandraStore(config.store.cassandra, config.shop.name, timeout))
    return closing(SqliteStore(config.store.path, config.shop.name, timeout))
