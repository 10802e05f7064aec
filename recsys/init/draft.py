"""A config being written. A guess gives way to what the user has already set."""

from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from recsys.config.load import ConfigFile, apply_override
from recsys.config.settings import Config
from recsys.errors import BadInput

_UNFINISHED = "# Unfinished: answer what `recsys init` asked, and run it again.\n"
_FINISHED = "# Written by `recsys init`. Check its guesses; docs/configuration.md has every setting.\n"


class Draft:
    def __init__(self, file: ConfigFile) -> None:
        self.file = ConfigFile(file.path)
        text = file.path.read_text("utf-8-sig", "replace") if file.path.exists() else _UNFINISHED
        if not text.startswith(_UNFINISHED):
            raise BadInput(f"{file.path} exists, and would be lost. Edit it, remove it, or give another folder.")
        try:
            self._tables: Any = tomlkit.parse(text.removeprefix(_UNFINISHED))
        except TOMLKitError as error:
            raise BadInput(f"{file.path}: not a readable TOML file: {error}") from None
        for override in file.overrides:
            apply_override(override, self._tables)
        if isinstance(self.get("events"), list):
            raise BadInput(f"{file.path}: `recsys init` takes one [events]. Add further sources once it has finished.")

    def get(self, *keys: str) -> Any:
        value = self._tables.unwrap()
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def set(self, keys: tuple[str, ...], value: object, why: str = "", replaces: bool = False) -> None:
        table = self._tables
        for key in keys[:-1]:
            table = table.setdefault(key, tomlkit.table(is_super_table=key == "rooms"))
        if replaces or keys[-1] not in table:
            item = value if isinstance(value, tomlkit.items.Item) else tomlkit.item(value)
            table[keys[-1]] = item.comment(" ".join(why.split())) if why else item

    def set_list(self, keys: tuple[str, ...], explained: dict[str, str], why: str) -> None:
        """A value on each line, with its own comment."""
        values = tomlkit.array()
        for value, comment in explained.items():
            values.add_line(value, comment=comment)
        values.add_line(indent="")
        self.set(keys, values, why)

    def save(self, is_finished: bool = False) -> Config:
        self.write(is_finished)
        return self.file.load()

    def write(self, is_finished: bool = False) -> None:
        path: Path = self.file.path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text((_FINISHED if is_finished else _UNFINISHED) + tomlkit.dumps(self._tables), "utf-8")
        except OSError as error:
            raise BadInput(f"{path}: cannot be written ({error.strerror}). Give another folder.") from None
