"""Estimates of how many of a model's tokens a text takes."""

import string
import textwrap

from elroy_like.text.tokeniser import sentences

_PLAIN = (string.ascii_letters + string.whitespace + "_").encode()
_PLAIN_PER_TOKEN = 3.8
_TOKENS_PER_SYMBOL = 0.7  # digits and punctuation
_TOKENS_PER_NON_ASCII = 1.5
_LONGEST_TOKEN = 8  # No token has so many characters.


def count_tokens(text: str) -> int:
    """Estimate a text's tokens, erring high. This needs no tokenizer, and holds for Chinese, digits and code too."""
    ascii_only = text.encode("ascii", "ignore")
    symbols = len(ascii_only.translate(None, _PLAIN))
    plain = len(ascii_only) - symbols
    non_ascii = len(text) - len(ascii_only)
    return int(plain / _PLAIN_PER_TOKEN + _TOKENS_PER_SYMBOL * symbols + _TOKENS_PER_NON_ASCII * non_ascii) + 1


def clip_tokens(text: str, limit: int) -> str:
    """The start of the text that fits in a number of tokens, with an ellipsis if it was cut."""
    text = text[: _LONGEST_TOKEN * (limit + 1)]
    while len(text) > 1 and (size := count_tokens(text)) > limit:
        fitting = int(len(text) * limit / size * 0.97)  # a little under, so that one round is usually enough
        text = text[: max(0, min(len(text) - 2, fitting))] + "…"
    return text


def in_pieces(text: str, limit: int) -> list[str]:
    """All of a text, in runs of sentences of about `limit` tokens. Only a sentence of twice that size is cut."""
    if count_tokens(text) <= limit:
        return [text]
    pieces, size = [""], 0
    for sentence in sentences(text):
        tokens = count_tokens(sentence)
        for part in [sentence] if tokens <= 2 * limit else textwrap.wrap(sentence, len(sentence) * limit // tokens):
            if size and size + count_tokens(part) > limit:
                pieces, size = [*pieces, ""], 0
            pieces[-1], size = f"{pieces[-1]} {part}".strip(), size + count_tokens(part)
    return pieces
