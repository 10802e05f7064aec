"""Writes the tables of docs/configuration.md from the config's types, defaults and docstrings."""

import ast
import inspect
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from recsys.config.events import EventSource
from recsys.config.experiments import Experiment
from recsys.config.section import Section
from recsys.config.settings import Config

MANUAL = Path(__file__).parents[1] / "docs" / "configuration.md"
_GENERATED = re.compile(r"(?<=recsys/config\. -->\n).*(?=<!-- The rest)", re.DOTALL)
_REPEATED: dict[str, tuple[str, type[Section]]] = {
    "events": ("events", EventSource),
    "experiments": ("experiments.PIPELINE", Experiment),
}
_TYPE_NAMES = {int: "integer", float: "number", Decimal: "number", bool: "boolean", tuple: "list", dict: "table"}


def _meanings(section: type[Section]) -> dict[str, str]:
    """Pydantic could read these too, but every command would then start more slowly."""
    [definition] = ast.parse(inspect.getsource(section)).body
    return {
        ast.unparse(setting.target): " ".join(ast.literal_eval(text.value).split())
        for setting, text in pairwise(ast.iter_child_nodes(definition))
        if isinstance(setting, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _type_name(annotation: Any) -> str:
    origin, parts = get_origin(annotation), [part for part in get_args(annotation) if part is not NoneType]
    if origin is Literal:
        return ", ".join(f"`{json.dumps(choice)}`" for choice in parts)
    return (
        _type_name(parts[0])
        if origin in (Annotated, Union, UnionType)
        else _TYPE_NAMES.get(origin or annotation, "text")
    )


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default in (None, "", (), {}) else f"`{json.dumps(to_jsonable_python(field.default))}`"


def _rows(section: type[Section], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, field in section.model_fields.items():
        table, inner = _REPEATED.get(prefix + name, (name, field.annotation))
        if isinstance(inner, type) and issubclass(inner, Section):
            yield from _rows(inner, f"{prefix}{table}.")
        elif prefix + name != "rooms":
            cells = (f"`{prefix}{name}`", _type_name(field.annotation), _default(field), _meanings(section)[name])
            yield prefix.partition(".")[0] or "top level", f"| {' | '.join(cells)} |\n"


def updated_manual() -> str:
    tables = defaultdict[str, str](lambda: "| key | type | default | meaning |\n| --- | --- | --- | --- |\n")
    for title, row in _rows(Config):
        tables[title] += row
    generated = "".join(f"\n## {title.capitalize()}\n\n{table}" for title, table in tables.items())
    return _GENERATED.sub(lambda _: f"{generated}\n", MANUAL.read_text())


if __name__ == "__main__":
    MANUAL.write_text(updated_manual())
