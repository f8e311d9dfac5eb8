"""Telling whether a text repeats a fact, so that it can be hidden along with that fact."""

import regex

from elroy_like import text

NAME = r"(?<=[\p{L}\p{N},:] )\p{Lu}\p{L}{2,}"
FRAMING = frozenset(text.terms("user remember"))  # words around a fact, and no part of it
_MARKED = regex.compile(rf"{NAME}|\p{{N}}{{3,}}")


def repeats(fact: str, said: str) -> bool:
    """True if `said` has a name or a number of the fact, or half of its words. It errs towards hiding."""
    heard = set(text.terms(said))
    stated = set(text.terms(fact)) - FRAMING
    marked = set(text.terms(" ".join(_MARKED.findall(fact))))
    return bool(marked & heard) or (bool(stated) and 2 * len(stated & heard) >= len(stated))
