"""Reads recsys.toml, applies `--set`, and explains what is wrong with either."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from recsys.config.settings import Config
from recsys.errors import BadInput, suggestion


@dataclass(frozen=True)
class ConfigFile:
    """Where settings come from, in a form that can be handed to another process."""

    path: Path
    overrides: Sequence[str] = ()

    @property
    def folder(self) -> Path:
        return self.path.absolute().parent

    def load(self) -> Config:
        try:
            tables = tomllib.loads(self.path.read_text("utf-8-sig"))
        except FileNotFoundError:
            raise BadInput(
                f"{self.path}: no such file. Write one with `recsys init`, name one with --config, "
                "or try `recsys demo`."
            ) from None
        except (OSError, ValueError) as error:
            raise BadInput(f"{self.path}: not a readable TOML file in UTF-8: {error}") from None
        for override in self.overrides:
            apply_override(override, tables)
        try:
            config = Config.model_validate(tables, context={"folder": self.folder})
        except ValidationError as error:
            raise self._refusal(error, Config, "") from None
        for pipeline, experiment in config.experiments.items():
            section = type(getattr(config, pipeline))
            try:
                section.model_validate(experiment.settings)
            except ValidationError as error:
                raise self._refusal(error, section, f"experiments.{pipeline}.settings.") from None
        return config

    def _refusal(self, error: ValidationError, model: type[BaseModel], prefix: str) -> BadInput:
        return BadInput("\n".join(f"{self.path}: {_explain(problem, model, prefix)}" for problem in error.errors()))


def apply_override(override: str, tables: dict[str, Any]) -> None:
    key, equals, text = override.partition("=")
    if not equals:
        raise BadInput(f"--set {override}: write it as key=value, such as alternatives.keep=20.")
    if "password" in override.lower() and key.strip().startswith("store"):
        raise BadInput("--set would show the password to every process. Use RECSYS_CASSANDRA_PASSWORD, or the file.")
    *parents, last = key.strip().split(".")
    table: Any = tables
    for name in parents:
        is_index = isinstance(table, list) and name.isdecimal() and int(name) < len(table)
        table = table[int(name)] if is_index else table.setdefault(name, {}) if isinstance(table, dict) else None
    if not isinstance(table, dict):
        raise BadInput(
            f"--set {key}: {'.'.join(parents)} is not one table. Number a list's tables, as in events.0.path."
        )
    try:
        table[last] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        table[last] = text


def _explain(problem: ErrorDetails, model: type[BaseModel], prefix: str) -> str:
    key = prefix + ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key}. {suggestion(str(problem['loc'][-1]), _keys_under(model, problem['loc'][:-1]))}"
    if problem["type"] == "missing":
        return f"{key} is missing: add it."
    return f"{key and f'{key}: '}{problem['msg'].removeprefix('Value error, ').rstrip('.?')}."


def _keys_under(model: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    annotation: Any = model
    for part in location:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            annotation = annotation.model_fields[str(part)].annotation
        else:  # tuple[Section, ...] or dict[name, Section]
            annotation = get_args(annotation)[0 if isinstance(part, int) else 1]
    return list(annotation.model_fields)
