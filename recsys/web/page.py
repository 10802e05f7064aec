"""Serves the room builder's files."""

from collections.abc import Callable
from importlib.resources import files

from fastapi import FastAPI, Response

_OWN, _SHARED = files("recsys.web") / "static", files("recsys.report") / "templates"
NO_PHOTO = (_SHARED / "no_photo.svg").read_bytes()
_FILES = {
    "/": (_OWN / "builder.html", "text/html"),
    "/builder.js": (_OWN / "builder.js", "text/javascript"),
    "/builder.css": (_OWN / "builder.css", "text/css"),
    "/base.css": (_SHARED / "base.css", "text/css"),
    "/no_photo.svg": (_SHARED / "no_photo.svg", "image/svg+xml"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def _sending(content: bytes, media_type: str) -> Callable[[], Response]:
    return lambda: Response(content, headers=_HEADERS, media_type=media_type)


def add_room_builder(app: FastAPI) -> None:
    for path, (file, media_type) in _FILES.items():
        app.add_api_route(path, _sending(file.read_bytes(), media_type), name="page", include_in_schema=False)
