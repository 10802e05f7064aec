"""Product text to words, in any script."""

import unicodedata

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)", regex.VERSION1)
_ASCII_WORDS = "".join(chr(code).lower() if chr(code).isalnum() else " " for code in range(128))


def words(text: str) -> list[str]:
    """Lower-case words in order. Scripts written without spaces give overlapping pairs of characters."""
    if text.isascii():  # five times as fast
        return text.translate(_ASCII_WORDS).split()
    found = []
    for unspaced, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            found.append(word)
        else:
            found.extend(unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1)))
    return found
