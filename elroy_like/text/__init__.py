"""Working with text in any script. Callers write `text.words(...)`, whichever file here defines the name."""

from elroy_like.text.comparing import (
    closest,
    english_share,
    is_like_one_of,
    is_translation,
    looks_chinese,
    looks_english,
    names,
    overlap,
)
from elroy_like.text.display import capitalised, counted, fenced, flatten, printable, shorten, slug
from elroy_like.text.token_counts import clip_tokens, count_tokens, in_pieces
from elroy_like.text.tokeniser import (
    SPACED_LETTER,
    STOP_WORDS,
    fold,
    is_bare_question,
    is_question,
    is_unspaced,
    other_spellings,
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
    "english_share",
    "fenced",
    "flatten",
    "fold",
    "in_pieces",
    "is_bare_question",
    "is_like_one_of",
    "is_question",
    "is_translation",
    "is_unspaced",
    "looks_chinese",
    "looks_english",
    "names",
    "other_spellings",
    "overlap",
    "printable",
    "sentences",
    "shorten",
    "slug",
    "stem",
    "terms",
    "words",
]
