"""What the formats of catalogues and of events have in common. Each is a TOML file in this package."""

import tomllib
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator

from recsys.config.section import Section
from recsys.errors import suggestion

CANONICAL_FORMAT = "canonical"
# Names or values, with * and ? as wildcards. One alone needs no brackets.
Patterns = Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class Recognisable(Section):
    """`recsys init` takes a file with all these columns to be in this format."""

    recognised_by: Patterns = ()


F = TypeVar("F", bound=Recognisable)


@cache
def stored_tables(folder: str) -> dict[str, dict[str, Any]]:
    stored = sorted(files("recsys.config").joinpath(folder).iterdir(), key=str)
    return {file.name.removesuffix(".toml"): tomllib.loads(file.read_text("utf-8")) for file in stored}


def stored_formats(folder: str, model: type[F]) -> dict[str, F]:
    return {name: model.model_validate(table) for name, table in stored_tables(folder).items()}


def refuse_unknown(name: str, known: Collection[str]) -> None:
    if name not in known:
        raise ValueError(f'there is no format "{name}". {suggestion(name, known)}')
