"""Estimates of how many of a model's tokens a text takes."""

import string

_SPARSE = (string.ascii_letters + string.whitespace + "_").encode()


def count_tokens(text: str) -> int:
    """An estimate that errs high. It needs no tokenizer, and holds for Chinese, digits and code too."""
    wide = len(text) - len(text.encode("ascii", "ignore"))
    dense = len(text.encode("ascii", "ignore").translate(None, _SPARSE))
    return int((len(text) - wide - dense) / 3.8 + 0.7 * dense + 1.5 * wide) + 1


def clip_tokens(text: str, limit: int) -> str:
    """The start of the text, within a number of tokens."""
    text = text[: 8 * limit + 8]  # No token has so many characters.
    while len(text) > 1 and (size := count_tokens(text)) > limit:
        text = text[: max(0, min(len(text) - 2, int(len(text) * limit / size * 0.97)))] + "…"
    return text
