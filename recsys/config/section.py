"""What every table of the config has in common."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_default=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context["folder"] if info.context else "", path.expanduser())


LocalPath = Annotated[Path, AfterValidator(_beside_config)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Share = Annotated[float, Field(ge=0, le=1)]
