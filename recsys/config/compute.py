"""The settings of what runs the steps: devices, interpreters, Mallet and Spark."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, field_validator

from recsys.config.section import LocalPath, Section


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads spark.executor.cores, unquoted, as tables within tables."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            texts = value if isinstance(value, list) else [str(value).lower() if isinstance(value, bool) else value]
            yield prefix + key, ",".join(map(str, texts))


class Compute(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU if there is one."""
    python: dict[str, LocalPath] = {}
    """An interpreter by step, such as `{network = "/opt/tf/bin/python"}`. It needs `recsys` installed. TensorFlow and
    PyTorch want different CUDA versions."""
    checkpoint_seconds: float = Field(60, ge=0)
    """How often a network in training is saved, for a step that is killed to go on from."""
    gpu_locks: LocalPath | None = None
    """Where steps lock their GPUs. Containers on one host must share it. By default the temporary folder."""
    mallet_jars: LocalPath | None = None
    """The folder of Mallet's jars. Missing ones are fetched into it. By default in the Python environment."""
    mallet_memory: str = Field("2g", pattern=r"^\d+[mg]$")
    """The heap of each of the two Mallet processes."""
    spark_master: str = "local[*]"
    """Or `"local[4]"` for four cores, `"spark://host:7077"`, `"yarn"` or `"k8s://..."`."""
    spark_memory: str = Field("4g", pattern=r"^\d+[mg]$")
    """The Spark driver's heap."""
    spark_settings: dict[str, str] = {}
    """[Spark's own settings](cluster.md#spark), such as `"spark.executor.memory" = "8g"`."""

    @field_validator("spark_master")
    @classmethod
    def _is_a_master(cls, master: str) -> str:
        if not re.fullmatch(r"local(\[(\*|[1-9]\d*)\])?|yarn|(spark|k8s)://\S+", master):
            raise ValueError('write "local[*]", "local[4]", "spark://host:7077", "yarn" or "k8s://https://host:port"')
        return master

    @field_validator("spark_settings", mode="before")
    @classmethod
    def _as_spark_properties(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        settings = dict(_dotted(table))
        for key, value in settings.items():
            if not key.startswith("spark."):
                raise ValueError(f'"{key}" is no Spark setting: their names start with "spark."')
            if re.search(r"(?i)(secret|password|token|[._]key)$|account\.key\.", key):
                raise ValueError(f"{key} would show in Spark's arguments: put it in spark-defaults.conf instead")
            if key == "spark.submit.deployMode" and value != "client":
                raise ValueError(f'{key} must be "client": the driver is the process of the step')
        return settings
