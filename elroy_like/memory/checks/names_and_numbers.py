"""The names and numbers of a text. Code can check these in any language, whatever a model says."""

from collections.abc import Sequence
from functools import cache

import regex

from elroy_like import prompts, text
from elroy_like.times import vocabulary
from elroy_like.times.vocabulary import MONTHS, WEEKDAYS

_CAPITALISED = regex.compile(r"(?<![\p{Lu}\p{Ll}\p{M}])\p{Lu}[\p{Lu}\p{Ll}\p{M}]+")
_NUMBER = regex.compile(r"(\d{1,3}(?:[,.\u202f]\d{3})+(?!\d)|\d+)(k\b)?")
_ENDING_LETTERS = 2  # letters in which two forms of a name can differ
_MOST_ENTITIES = 8


def missing_from(words: str, source: str) -> list[str]:
    """The names and numbers in `words` that do not occur in `source`.

    Any capitalised word may be a name, unless it is one of the commonest, or a plain word that opens the text.
    """
    known = set(text.words(source))
    names = [name for name in _CAPITALISED.findall(words) if text.fold(name) not in text.STOP_WORDS]
    if names and words.startswith(f"{names[0]} ") and _is_plain(names[0].lower()):
        del names[0]
    missing = [name for name in names if not _occurs(text.fold(name), known)]
    return [*missing, *sorted(_numbers(words) - _numbers(source, loosely=True))]


def all_occur_in(words: str, other: str) -> bool:
    """Whether another note has all the names and numbers of this one. Notes may open with different words."""
    opening = _CAPITALISED.match(words)
    return not missing_from(words, f"{other} {opening[0] if opening else ''}")


def entities(words: str, offered: Sequence[str]) -> list[str]:
    """The names that a model offered and the text really has, or else the text's capitalised words."""
    found = [name for name in map(str.strip, offered) if 0 < len(name) < 60 and text.fold(name) in text.fold(words)]
    if not found:
        found = [name for name in text.names(words) if name.lower() not in (*MONTHS, *WEEKDAYS)]
    return list(dict.fromkeys(found))[:_MOST_ENTITIES]


def _occurs(name: str, known: set[str]) -> bool:
    """Whether a name is among the words, in any inflection: "Lisbon" in "Lisbon's", and "Москва" in "Москве"."""
    if name in known:
        return True
    if name.isascii():
        return text.stem(name) in map(text.stem, known)
    root = name[: max(3, len(name) - _ENDING_LETTERS)]
    return any(word.startswith(root) and abs(len(word) - len(name)) <= _ENDING_LETTERS for word in known)


def _numbers(words: str, loosely: bool = False) -> set[str]:
    """The numbers of a text, in digits. `loosely` adds "one", ordinals and Chinese numerals, which may be none."""
    found = set()
    for digits, thousands in _NUMBER.findall(text.fold(words)):
        whole = regex.sub(r"\D", "", digits).lstrip("0") or "0"
        found.add(whole + "000" if thousands else whole)
        if loosely:
            found.update(part.lstrip("0") or "0" for part in regex.findall(r"\d+", digits))
    for word in text.words(words):
        if number := _spelled(loosely).get(word):
            found.add(number)
    if loosely:
        runs = regex.findall(f"[{''.join(vocabulary.CHINESE_NUMERALS)}]+", words)
        found.update(str(vocabulary.chinese_number(run)) for run in runs)
    return found


def _is_plain(word: str) -> bool:
    """Whether a word is inflected, as in "Prefers", or is one that a model takes from its prompt."""
    return (word.isascii() and text.stem(word) != word) or word in _prompts_words()


@cache
def _prompts_words() -> frozenset[str]:
    written = " ".join([prompts.instructions("learn"), *(answer for _, answer in prompts.examples("note"))])
    return frozenset(regex.findall(r"\b\p{Ll}+\b", written))


@cache
def _spelled(loosely: bool) -> dict[str, str]:
    return {
        word: token.split()[0].removeprefix("#")
        for word, token in vocabulary.english_numbers()
        if loosely or (word != "one" and not token.endswith("th"))
    }
