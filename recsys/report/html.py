"""A report as one HTML file, with its photos inside and no script."""

import base64
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from recsys.config.settings import Config
from recsys.errors import Failure
from recsys.ingest.downloads import CONNECTIONS, NotFetched
from recsys.report.content import Report
from recsys.report.thumbnails import Thumbnails

PHOTO_SIDE = 176
# No photo is begun later than this, so that a slow host cannot hold a run up.
PHOTO_SECONDS = 20


def _address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _embedded(paths: Sequence[str], config: Config) -> dict[str, str]:
    thumbnails, deadline = Thumbnails(config, PHOTO_SIDE), time.monotonic() + PHOTO_SECONDS

    def make(path: str) -> bytes | None:
        with suppress(NotFetched, Failure):
            return thumbnails.make(path) if time.monotonic() < deadline else None
        return None

    with ThreadPoolExecutor(CONNECTIONS) as threads:
        made = dict(zip(paths, threads.map(make, paths), strict=True))
    return {path: _address("image/webp", content) for path, content in made.items() if content}


def render(report: Report, config: Config) -> str:
    pages = Environment(
        loader=PackageLoader("recsys.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    currency = report.version.origin.currency or ""

    def money(amount: float | None) -> str:
        if amount is None:
            return ""
        return f"{amount:,.2f} {currency}" if currency[-1:].isalpha() else f"{currency}{amount:,.2f}"

    pages.filters |= {"money": money, "spelled": format}
    pages.globals["photos"] = _embedded(report.photos, config)
    pages.globals["no_photo"] = _address(
        "image/svg+xml", (files("recsys.report") / "templates/no_photo.svg").read_bytes()
    )
    return pages.get_template("report.html").render(vars(report))
