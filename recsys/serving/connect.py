"""Opens the store that the config names."""

from contextlib import closing

from recsys.config.settings import Config
from recsys.serving.sqlite import SqliteStore
from recsys.serving.store import Store


def open_store(config: Config) -> closing[Store]:
    return closing(SqliteStore(config.store.path, config.shop.name))
