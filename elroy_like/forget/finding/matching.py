"""Telling whether a text holds what is to be forgotten: literally, by its subject, or as a fact said again."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Protocol

import regex

from elroy_like import files, text
from elroy_like.forget.finding import generated_names
from elroy_like.memory.checks import repetition
from elroy_like.times.vocabulary import MONTHS, WEEKDAYS

_ESCAPE = re.compile(r"\\+(?:u(d[89ab]..)\\+u(d[c-f]..)|u([0-9a-f]{4})|([nrt])|(?=[\"/]))", re.IGNORECASE)
_NAMED = regex.compile(rf"{repetition.NAME}|\p{{N}}+")
_OPENING = regex.compile(r"^\W*(\p{Lu}\p{L}+)")  # it may be a name, and then all turns on it
_UNTELLING = repetition.FRAMING | set(text.terms(" ".join([*MONTHS, *WEEKDAYS, "tomorrow yesterday"])))
_RARE_LETTERS = 8  # a word this long is seldom used twice by chance
_WORDS_OF_A_NAME = 3
_SAID_AGAIN = 0.8  # of a fact's words


def plain(words: str) -> str:
    """The form in which texts are compared: any case, any spacing, composed or not."""
    folded = words.lower() if words.isascii() else unicodedata.normalize("NFKC", words).casefold()
    return " ".join(folded.replace("’", "'").split())


def readable(data: bytes | str) -> str:
    """Stored text in its plain form, with the escapes of JSON and YAML read."""
    stored = data if isinstance(data, str) else files.decode(data)
    unescaped = _ESCAPE.sub(_unescape, stored).replace("''", "'") if "\\" in stored or "''" in stored else stored
    return plain(stored if unescaped == stored else f"{stored} {unescaped}")


def _unescape(match: re.Match[str]) -> str:
    try:
        return bytes.fromhex("".join(part or "" for part in match.groups()[:3])).decode("utf-16-be") or " " * bool(
            match[4]
        )
    except ValueError:
        return match[0]


class Wording(Protocol):
    def within(self, words: str) -> bool:
        """In what someone said or wrote."""

    def names(self, path: str) -> bool:
        """In a file's name."""


class Literal:
    """Any of some texts, in any case."""

    def __init__(self, texts: Iterable[str], whole_words: bool = False) -> None:
        self.texts = sorted({plain(each) for each in texts} - {""})
        self._whole_words = whole_words
        self._slugs = [slug for each in self.texts if (slug := _hyphenated(each)) and len(slug) >= 0.7 * len(each)]
        # A short number occurs by chance within hashes, ids and times, so there it counts only as a word.
        self._numbers = [each for each in self.texts if re.fullmatch(r"[0-9a-f\W]{1,11}", each)]
        # A whole sentence is the user's, even if it quotes one of our names.
        self._is_short = all(len(each.split()) <= _WORDS_OF_A_NAME for each in self.texts)

    def within(self, words: str) -> bool:
        found = plain(words) if self.texts else ""
        return any(self._occurs(each, found) for each in self.texts)

    def names(self, path: str) -> bool:
        return self._names(path) and self._names(generated_names.without(path))

    def stored_in(self, data: bytes | str) -> bool:
        """In a whole file or object, with its ids and its escapes."""
        stored = data if isinstance(data, str) else files.decode(data)
        return self._stored_in(stored) and (not self._is_short or self._stored_in(generated_names.without(stored)))

    def longer_words(self, words: str) -> list[str]:
        """The words that it matches only a part of, as "Ana" does of "bananas"."""
        found = [match[0] for each in self.texts for match in _around(each).finditer(plain(words))]
        return [] if self._whole_words else [word for word in found if word not in self.texts]

    def _occurs(self, wanted: str, found: str) -> bool:
        if wanted not in found:
            return False
        return not self._whole_words or any(match[0] == wanted for match in _around(wanted).finditer(found))

    def _names(self, path: str) -> bool:
        if self._numbers:
            return self._stored_in(path)
        return self.within(path) or any(self._occurs(slug, _hyphenated(plain(path))) for slug in self._slugs)

    def _stored_in(self, stored: str) -> bool:
        found = readable(stored) if self.texts else ""
        return any(
            self._occurs(each, found)
            and (each not in self._numbers or re.search(rf"(?<![a-z\d.]){re.escape(each)}(?![a-z\d])", found))
            for each in self.texts
        )


def _around(wanted: str) -> "regex.Pattern[str]":
    """The text with the rest of the words that it begins and ends in. Chinese has no such bounds."""
    before, after = (
        f"{text.SPACED_LETTER}{{0,40}}" if regex.match(f"(?V1){text.SPACED_LETTER}", end) else ""
        for end in (wanted[0], wanted[-1])
    )
    return regex.compile(f"(?V1){before}{regex.escape(wanted)}{after}")


class Subject:
    """All the words of a subject, in any form and order."""

    def __init__(self, words: str) -> None:
        self._terms = set(text.terms(words))
        self._root = max(map(_root, self._terms), key=len, default="")

    def within(self, words: str) -> bool:
        return bool(self._root) and self._root in text.fold(words) and self._terms <= set(text.terms(words))

    def names(self, path: str) -> bool:
        return self.within(path.rpartition("/")[2].rpartition(".")[0])


class Facts:
    """Sentences that are going, to be known again in other words of the same stems."""

    def __init__(self, sentences: Iterable[str], kept: str = "") -> None:
        """`kept` is the text that stays. A word that it has too does not give a fact away."""
        self.sentences = list(dict.fromkeys(sentences))
        self._facts: list[tuple[set[str], set[str], int]] = []
        roots: set[str] = set()
        for sentence in self.sentences:
            terms = set(text.terms(sentence)) - repetition.FRAMING
            if len(terms) >= 2:
                needed = ceil(len(terms) * _SAID_AGAIN)
                marked = " ".join([*_OPENING.findall(sentence), *_NAMED.findall(sentence)])
                self._facts.append((terms, terms & set(text.terms(marked)), needed))
                roots.update(sorted(map(_root, terms), key=len)[needed - 1 :])  # a repeat has one of these at least
        self._quick = re.compile("|".join(map(re.escape, roots)) or "(?!)")
        staying = text.fold(kept)
        self.telling = {term: word for term, word in _rare(self.sentences).items() if _root(term) not in staying}

    def within(self, words: str) -> bool:
        """Whether it says one of them: most of its words, and all its names and numbers."""
        folded = text.fold(words)
        if not self._quick.search(folded) or not any(
            sum(_root(term) in folded for term in terms) >= needed for terms, _, needed in self._facts
        ):
            return False
        # In a long text, any few words may meet by chance.
        parts = text.sentences(words)
        spans = [set(text.terms(" ".join(parts[n : n + 2]))) for n in range(len(parts))]
        return any(
            marked <= heard and len(terms & heard) >= needed for terms, marked, needed in self._facts for heard in spans
        )

    def names(self, path: str) -> bool:
        return self.hinted_at(path.rpartition("/")[2]) or self.within(path.rpartition("/")[2])

    def hinted_at(self, words: str) -> bool:
        """Whether it has a name, a number or a rare word of theirs that nothing else in the vault's notes has."""
        return bool(self.telling) and not self.telling.keys().isdisjoint(text.terms(words))


@dataclass(frozen=True)
class Reworded:
    """The facts as a merge may have reworded them."""

    facts: Facts
    loosely: bool

    def within(self, words: str) -> bool:
        terms = set(text.terms(words))
        halves = (2 * len(terms.intersection(own := text.terms(each))) >= len(own) > 0 for each in self.facts.sentences)
        return self.facts.within(words) or self.facts.hinted_at(words) or (self.loosely and any(halves))

    def names(self, path: str) -> bool:
        return self.facts.names(path)


def _rare(sentences: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for sentence in sentences:
        marked = [word for word in _NAMED.findall(sentence) if len(word) >= 3]
        for word in (*marked, *regex.findall(rf"[\p{{L}}\p{{N}}]{{{_RARE_LETTERS},}}", sentence)):
            if not text.is_unspaced(word):
                found |= {term: word for term in text.terms(word) if term not in _UNTELLING}
    return found


def _root(term: str) -> str:
    """What all the words with this stem begin with: a stem's last letter may be the stemmer's own."""
    return term[:-1] if len(term) > 3 else term


def _hyphenated(words: str) -> str:
    return "-".join(regex.findall(r"[\p{L}\p{N}\p{M}]+", words.replace("'", "")))
