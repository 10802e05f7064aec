"""What every table of the config has in common."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator, ValidationInfo

from recsys.errors import BadInput
from recsys.hdfs import SCHEME
from recsys.money import MAX_AMOUNT
from recsys.places import Place, locate


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_default=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


def _folder(info: ValidationInfo) -> Path:
    """The config file's, which relative paths start from."""
    return Path(info.context["folder"] if info.context else "")


def _on_this_machine(path: Path, info: ValidationInfo) -> Path:
    if path.parts and path.parts[0] == "hdfs:":
        raise ValueError("this must be on a local disk, not on HDFS")
    return _folder(info) / path.expanduser()


def _here_or_on_hdfs(path: object, info: ValidationInfo) -> Place:
    if not isinstance(path, str) or ("://" in path and not path.startswith(SCHEME)):
        raise ValueError("give a local folder, or one on hdfs://")
    try:
        return locate(path, _folder(info))
    except BadInput as error:
        raise ValueError(str(error)) from None


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlay(base[key], value) if both_tables else value
    return merged


def ascending(how_to_write: str) -> AfterValidator:
    """For a range given as its two ends."""

    def check(ends: tuple[Any, Any]) -> tuple[Any, Any]:
        if ends[0] > ends[1]:
            raise ValueError(f"write it as {how_to_write}")
        return ends

    return AfterValidator(check)


LocalPath = Annotated[Path, AfterValidator(_on_this_machine)]
SharedPath = Annotated[Place, PlainValidator(_here_or_on_hdfs)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Budgets = Annotated[tuple[Annotated[Decimal, Field(ge=Decimal("0.0001"), le=MAX_AMOUNT)], ...], Field(max_length=10)]
Share = Annotated[float, Field(ge=0, le=1)]
