"""The shops that the environment names."""

import os
from pathlib import Path

from recsys.config.load import ConfigFile
from recsys.config.settings import Config
from recsys.errors import BadInput

CONFIG_VARIABLE = "RECSYS_CONFIG"


def configured_shops() -> dict[str, Config]:
    """By the path of their config."""
    paths = [Path(path).absolute() for path in os.environ.get(CONFIG_VARIABLE, "").split(os.pathsep) if path]
    if not paths:
        raise BadInput(f"{CONFIG_VARIABLE} is not set. Set it to the path of recsys.toml wherever Airflow runs.")
    shops: dict[str, tuple[str, Config]] = {}
    for path in paths:
        config = ConfigFile(path).load()
        if (name := config.shop.name) in shops:
            raise BadInput(
                f'{shops[name][0]} and {path} both describe the shop "{name}". Set another shop.name in one.'
            )
        shops[name] = str(path), config
    return dict(shops.values())


def dag_id_of(config: Config, name: str) -> str:
    return f"{config.shop.name}_{name}"
