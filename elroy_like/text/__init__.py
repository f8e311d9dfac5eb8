"""Working with text in any script. Callers write `text.words(...)`, whichever file here defines the name."""

from elroy_like.text.display import capitalised, counted, fenced, flatten, printable, shorten, slug
from elroy_like.text.token_counts import clip_tokens, count_tokens, in_pieces
from elroy_like.text.tokeniser import (
    SPACED_LETTER,
    STOP_WORDS,
    closest,
    fold,
    is_bare_question,
    is_like_one_of,
    is_translation,
    is_unspaced,
    looks_chinese,
    looks_english,
    names,
    sentences,
    stem,
    terms,
    words,
)

__all__ = [
    "SPACED_LETTER",
    "STOP_WORDS",
    "capitalised",
    "clip_tokens",
    "closest",
    "count_tokens",
    "counted",
    "fenced",
    "flatten",
    "fold",
    "in_pieces",
    "is_bare_question",
    "is_like_one_of",
    "is_translation",
    "is_unspaced",
    "looks_chinese",
    "looks_english",
    "names",
    "printable",
    "sentences",
    "shorten",
    "slug",
    "stem",
    "terms",
    "words",
]
