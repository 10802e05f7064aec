"""From a path in the config to the files that it names."""

import glob
import os
import re
import string
from datetime import date
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import urlopen

from recsys.errors import BadInput, Failure

DATE = "{date}"
_ANY_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
MAX_DOWNLOAD_BYTES = 20 * 2**30


def is_url(path: str) -> bool:
    return bool(re.match(r"[a-zA-Z][\w+.-]+://", path))


def without_secrets(url: str) -> str:
    """Feed addresses often carry a token, in the path as well as the query, so only the host is shown."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.hostname}/..."


def find_files(folder: Path, path: str, key: str) -> list[Path]:
    """The files of a file name, folder or glob. `{date}` matches any date. Hidden and `_SUCCESS` files are left out."""
    if is_url(path):
        raise BadInput(f"{key}: cannot read {without_secrets(path)}. Give a local file, folder or glob.")
    named = folder / Path(path).expanduser()
    matches = [named] if named.exists() else _matches(folder, path)
    found = (file for match in matches for file in (match.rglob("*") if match.is_dir() else [match]))
    files = [
        file
        for file in found
        if file.is_file() and not any(part.startswith((".", "_")) for part in set(file.parts) - set(named.parts))
    ]
    if not files:
        raise BadInput(f"{named}: no such file. Fix {key}, which is relative to the config file.")
    return sorted({Path(os.path.normpath(file)) for file in files})


def _matches(folder: Path, path: str) -> list[Path]:
    pattern = str(Path(path).expanduser()).replace(DATE, _ANY_DATE)
    return [folder / match for match in glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207


def snapshot_path(folder: Path, path: str, day: date) -> str | None:
    """`path` with `{date}` set to the latest snapshot on or before `day`, or None if every snapshot is later."""
    if DATE not in path or is_url(path):
        return path.replace(DATE, day.isoformat())
    named = {found for match in _matches(folder, path) for found in re.findall(_ANY_DATE, str(match))}
    for snapshot in sorted((found for found in named if found <= day.isoformat()), reverse=True):
        if _matches(folder, path.replace(DATE, snapshot)):
            return path.replace(DATE, snapshot)
    return None


def download(url: str, folder: Path) -> Path:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or parts.username:
        raise BadInput(f"catalog.path: cannot read {without_secrets(url)}. Give a plain http or https address.")
    target = folder / f"download{Path(parts.path).suffix}"
    try:
        with urlopen(quote(url, safe=string.punctuation), timeout=60) as response, target.open("wb") as file:
            while chunk := response.read(2**20):
                file.write(chunk)
                if file.tell() > MAX_DOWNLOAD_BYTES:
                    raise BadInput(
                        f"{without_secrets(url)}: larger than {MAX_DOWNLOAD_BYTES:,} bytes. Check catalog.path."
                    )
            if response.length:
                raise ConnectionError("the download stopped early")
    except (OSError, HTTPException) as error:
        is_permanent = getattr(error, "code", None) in (400, 401, 403, 404, 410)
        # An HTTPException may quote the address.
        cause = error if isinstance(error, OSError) else type(error).__name__
        raise (BadInput if is_permanent else Failure)(f"{without_secrets(url)}: {cause}. Check catalog.path.") from None
    return target
