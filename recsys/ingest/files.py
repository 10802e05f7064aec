"""From a path in the config to the files that it names."""

import re
import string
from contextlib import suppress
from datetime import date
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import urlopen

from recsys.errors import BadInput, Failure
from recsys.hdfs import SCHEME
from recsys.places import Place, locate, matches

DATE = "{date}"
ANY_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
MAX_DOWNLOAD_BYTES = 20 * 2**30
_SKIPPED = re.compile(r"^[._]|\.(_COPYING_|tmp)$")


class NoFiles(BadInput):
    """A path names no file, or none yet."""


def is_url(path: str) -> bool:
    return bool(re.match(r"[a-zA-Z][\w+.-]+://", path))


def without_secrets(url: str) -> str:
    """Feed addresses often carry a token, in the path as well as the query, so only the host is shown."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.hostname}/..."


def without_query(path: str) -> str:
    """A photo's address for a log, less the login and the query, which may hold a signature."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", path) if is_url(path) else path


def is_hdfs(path: str) -> bool:
    return path.startswith(SCHEME)


def is_download(path: str) -> bool:
    return is_url(path) and not is_hdfs(path)


def find_files(folder: Path, path: str, key: str) -> list[Place]:
    """The files of a file name, folder or glob. `{date}` matches any date.

    Hidden files, markers such as `_SUCCESS`, and files that are still being uploaded are left out.
    """
    if is_download(path):
        raise BadInput(f"{key}: cannot read {without_secrets(path)}. Give a file, folder or glob, here or on hdfs://.")
    named = locate(path, folder)
    matched = [named] if named.exists() else _matches(folder, path)
    found = (file for match in matched for file in (match.rglob("*") if match.is_dir() else [match]))
    files = {
        str(file): file
        for file in found
        if file.is_file() and not any(map(_SKIPPED.search, set(file.parts) - set(named.parts)))
    }
    if not files:
        hint = "" if is_hdfs(path) else ", which is relative to the config file"
        raise NoFiles(f"{named}: no such file. Fix {key}{hint}.")
    return sorted(files.values(), key=lambda file: file.parts)


def shown_name(folder: Path, file: Place) -> str:
    """A file's name in messages: as short as a config in `folder` would write it."""
    return str(file).removeprefix(f"{folder}/")


def _matches(folder: Path, path: str) -> list[Place]:
    return matches(path.replace(DATE, ANY_DATE), folder)


def snapshot_path(folder: Path, path: str, day: date) -> str | None:
    """`path` with `{date}` set to the latest snapshot on or before `day`, or None if every snapshot is later."""
    if DATE not in path or is_download(path):
        return path.replace(DATE, day.isoformat())
    named = {found for match in _matches(folder, path) for found in re.findall(ANY_DATE, str(match))}
    for snapshot in sorted((found for found in named if found <= day.isoformat()), reverse=True):
        with suppress(NoFiles):  # one that is still being uploaded does not count
            find_files(folder, path.replace(DATE, snapshot), "")
            return path.replace(DATE, snapshot)
    return None


def download(url: str, folder: Path) -> Path:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or parts.username:
        raise BadInput(f"catalog.path: cannot read {without_secrets(url)}. Give a plain http, https or hdfs address.")
    target = folder / f"download{''.join(Path(parts.path).suffixes[-2:])}"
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
