"""The one measure of how far two texts overlap, and the one guess at a text's language. Neither takes a model."""

from collections.abc import Callable, Sequence, Set
from difflib import get_close_matches
from typing import TypeVar

import regex

from elroy_like.text.tokeniser import RUN, STOP_WORDS, terms, words

T = TypeVar("T")
_SHORTEST_MISSPELT, _LIKENESS = 5, 0.8
_ONLY_HAN = regex.compile(r"\p{Han}+")
_NAME = regex.compile(r"(?<=[\p{L}\p{N},:] )\p{Lu}[\p{L}\p{M}]+(?:[ -]\p{Lu}[\p{L}\p{M}]+)*")


def overlap(part: str | Set[str], whole: str | Set[str]) -> float:
    """The share of the terms of `part` that `whole` has too, or 0 if it has none. Each is a text, or a set of terms."""
    sought, present = (set(terms(each)) if isinstance(each, str) else each for each in (part, whole))
    return len(sought & present) / len(sought) if sought else 0.0


def closest(wanted: str, among: Sequence[T], text_of: Callable[[T], str], least_share: float = 0.5) -> T | None:
    """The candidate whose text has over `least_share` of the wanted terms, and more of them than any other has."""
    shares = [overlap(wanted, text_of(candidate)) for candidate in among]
    best = max(shares, default=0)
    return among[shares.index(best)] if best > least_share and shares.count(best) == 1 else None


def is_like_one_of(word: str, known: Set[str]) -> bool:
    """Whether a word is among some others, or is there with a slip of the keyboard."""
    return word in known or (len(word) >= _SHORTEST_MISSPELT and bool(get_close_matches(word, known, 1, _LIKENESS)))


def english_share(found: Sequence[str]) -> float:
    """The share of English function words among a text's words. Other languages have a few too, such as "in"."""
    return sum(len(word) > 1 and word.isascii() and word in STOP_WORDS for word in found) / max(1, len(found))


def looks_english(text: str) -> bool:
    """Whether the text may be English: it is mostly ASCII, and is very short or has an English function word."""
    start = text[:400]
    letters = [letter for letter in start if letter.isalpha()]
    if sum(not letter.isascii() for letter in letters) > 0.15 * len(letters):
        return False
    found = words(start)
    return len(found) < 6 or english_share(found) > 0


def looks_chinese(text: str) -> bool:
    """Whether most of the text's words are Chinese. A name in another script does not make it so."""
    runs = RUN.findall(text[:400])
    han = sum(len(unspaced) for unspaced, _ in runs if _ONLY_HAN.fullmatch(unspaced))
    return han > sum(len(unspaced) or word.isalpha() for unspaced, word in runs) / 2


def is_translation(text: str, source: str) -> bool:
    """Whether a text has so few of its source's words that it must be in another language."""
    own = set(words(text))
    return bool(own) and overlap(own, set(words(source))) < 1 / 3


def names(text: str) -> list[str]:
    """The runs of capitalised words inside an English text's sentences. German capitalises every noun."""
    return list(dict.fromkeys(_NAME.findall(text))) if looks_english(text) else []
