"""HTML in a shop's texts to plain text."""

import html
import re
from html.parser import HTMLParser

# Without one of these, "<" is just a character, as in "for rooms <20 m²".
_TAG = re.compile(r"</[a-z]\w*\s*>|<(br|hr|p|li|img|div|meta)\b[^<>]*>|<!--", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w+;")
_INLINE = {"a", "b", "em", "font", "i", "small", "span", "strong", "sub", "sup", "u"}


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_code = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._is_code = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._is_code = False
        self.parts.append("" if tag in _INLINE else " ")

    def handle_data(self, data: str) -> None:
        self.parts.append("" if self._is_code else data)


def without_entities(text: str) -> str:
    """Only whole ones: html.unescape would also turn "R&D&copy" into "R&D©"."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def plain_text(text: str) -> str:
    if "<" not in text and "&" not in text and "  " not in text and text.isprintable():
        return text.strip()
    # Some exports escape their HTML once more.
    unescaped = without_entities(text)
    if not _TAG.search(unescaped):
        return " ".join(unescaped.split())
    parser = _Text()
    parser.feed((text if _TAG.search(text) else unescaped).replace("<![", "<! ["))  # the parser refuses odd sections
    parser.close()
    return " ".join("".join(parser.parts).split())
