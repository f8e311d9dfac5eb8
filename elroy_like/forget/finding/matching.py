"""Telling whether a text holds what is to be forgotten: literally, by its subject, or as a fact said again."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import Protocol

import regex

from elroy_like import files, text
from elroy_like.memory.checks import repetition
from elroy_like.times.vocabulary import MONTHS, WEEKDAYS
from elroy_like.vault.fields import RESERVED

_IMPORTERS = "claude|chatgpt|elroy|markdown|agent"
_FOLDERS = "memories|agenda|documents|conversations"
_SUBFOLDERS = "archive|anthropic|claude|elroy|undated"
_RECORD_KEYS = (
    "type|id|role|at|text|speaker|message|messages|call|name|arguments|result|refs|ids|passages|former|candidates|kept"
    "|filter|widened|searched|parallel|stated|used|given|covers|through|summaries|outcomes|note|source|source_id|title"
    "|on|forget|project|hook|rating|is_page|parts|opened|automatic"
)
_VALUES = (
    "user|assistant|message|summary|mark|recall|tool|profile|agenda|focus|compaction|learned|relearn|import|rating"
    "|fact|preference|event|decision|how-to|conclusion|thread|instruction|inferred|external|high|medium|low"
    "|active|pending|superseded|archived|open|done|cancelled"
)
_GENERATED = re.compile(
    "|".join(
        (
            # What imports make up: ids, titles, origins and commit subjects.
            rf"\b(?:{_IMPORTERS})-[0-9a-f]{{12}}",
            r"[Ww]hat[ -][Cc]laude[ -]remembered(?:[ -]of[ -]a[ -]project)?|Elroy's persona|elroys-persona",
            rf'^source: "?(?:{_IMPORTERS})"?\r?$|"source": "(?:{_IMPORTERS})"',
            r'^source_id: "?(?:memory|agenda|reminder|goal|name|persona) ',
            r"\bImport [\d,]+ [\w, ]+ from (?:Claude Code|Codex|Claude|ChatGPT|Elroy|Markdown|iCalendar|a chat export)",
            # Our folders: in a path, in a git tree, and in git's index.
            rf"(?<![\w-])(?:{_FOLDERS})/(?:(?:{_SUBFOLDERS})(?:/|$))?",
            rf"(?<=40000 )(?:{_FOLDERS}|{_SUBFOLDERS})$|(?:{_FOLDERS}|{_SUBFOLDERS})\0-?\d+ \d+\n",
            # The frame of a header, of a record and of a commit message.
            rf"^(?:type|status|origin|priority): (?:{_VALUES})\r?$|^(?:{'|'.join(sorted(RESERVED))}):",
            rf'"(?:type|role)": "(?:{_VALUES})"|"(?:{_RECORD_KEYS})":|"model": "[^"]*"|"rating": "(?:good|bad)"',
            r"^Elroy-(?:Operation|Actor): [\w-]+$|^Elroy-\w+:",
            r"elroy-like(?:@localhost)?|\.elroy(?:ignore)?\b|elroy\.toml|elroy-(?:tmp|set)\b|forgotten\.jsonl",
        )
    ),
    re.MULTILINE,
)
_ESCAPE = re.compile(r"\\+(?:u(d[89ab]..)\\+u(d[c-f]..)|u([0-9a-f]{4})|([nrt])|(?=[\"/]))", re.IGNORECASE)
_NAME_OR_NUMBER = regex.compile(rf"{repetition.NAME}|\p{{N}}+")
_FIRST_WORD = regex.compile(r"^\W*(\p{Lu}\p{L}+)")  # It may be a name, so it counts as one.
_COMMON_TERMS = repetition.FRAMING | set(text.terms(" ".join([*MONTHS, *WEEKDAYS, "tomorrow yesterday"])))
_MARKUP = r"[*_`~=\[\]]{0,6}"  # of emphasis, code, highlights and links
_NO_LETTERS = regex.compile(r"[^\p{L}\p{N}\p{M}]+")
_LONGEST_MARKED_UP = 200  # characters
_RARE_LETTERS = 8  # a word this long is seldom used twice by chance
_WORDS_OF_A_NAME = 3
_SAID_AGAIN = 0.8  # the share of a fact's words that a repetition has
_SLUG_SHARE = 0.7  # A slug that keeps less of a text's length does not stand for it.


def plain(words: str) -> str:
    """The form in which texts are compared: any case, any spacing, composed or not."""
    folded = words.lower() if words.isascii() else unicodedata.normalize("NFKC", words).casefold()
    return " ".join(folded.replace("’", "'").split())


def readable(data: bytes | str) -> str:
    """Stored text in its plain form, followed by a copy with the escapes of JSON and YAML decoded if it has any."""
    stored = data if isinstance(data, str) else files.decode(data)
    unescaped = _ESCAPE.sub(_unescape, stored).replace("''", "'") if "\\" in stored or "''" in stored else stored
    return plain(stored if unescaped == stored else f"{stored} {unescaped}")


def _unescape(match: re.Match[str]) -> str:
    high, low, single, whitespace = match.groups("")
    try:
        return " " if whitespace else bytes.fromhex(high + low + single).decode("utf-16-be")
    except ValueError:
        return match[0]


class TextMatcher(Protocol):
    """A way to recognise what is to be forgotten."""

    def matches(self, words: str) -> bool:
        """Whether it occurs in something that a person said or wrote."""

    def matches_path(self, path: str) -> bool:
        """Whether it occurs in a file's name."""


class ExactText:
    """Matches any of some texts literally, in any case, and with Markdown's marks between their words."""

    def __init__(self, texts: Iterable[str], whole_words: bool = False) -> None:
        self.texts = sorted({plain(phrase) for phrase in texts} - {""})
        self._whole_words = whole_words
        self._marked_up = {phrase: _with_markup(phrase) for phrase in self.texts if len(phrase) <= _LONGEST_MARKED_UP}
        slugs = {phrase: _hyphenated(phrase) for phrase in self.texts}
        self._slugs = [slug for phrase, slug in slugs.items() if len(slug) >= _SLUG_SHARE * len(phrase)]
        # A short number occurs by chance within hashes, ids and times, so there it counts only as a word.
        self._numbers = [phrase for phrase in self.texts if re.fullmatch(r"[0-9a-f\W]{1,11}", phrase)]
        # A whole sentence is the user's, even if it quotes one of our names.
        self._is_short = all(len(phrase.split()) <= _WORDS_OF_A_NAME for phrase in self.texts)

    def matches(self, words: str) -> bool:
        found = plain(words) if self.texts else ""
        return any(self._occurs(phrase, found) for phrase in self.texts)

    def matches_path(self, path: str) -> bool:
        return self._in_path(path) and self._in_path(without_generated_names(path))

    def stored_in(self, data: bytes | str) -> bool:
        """Whether a whole file or git object holds one of the texts, also in its ids or behind escapes."""
        stored = data if isinstance(data, str) else files.decode(data)
        return self._stored_in(stored) and (not self._is_short or self._stored_in(without_generated_names(stored)))

    def _occurs(self, phrase: str, found: str) -> bool:
        if marked_up := self._marked_up.get(phrase):
            found = marked_up.sub(lambda match: phrase, found)
        if phrase not in found:
            return False
        return not self._whole_words or any(match[0] == phrase for match in _word_pattern(phrase).finditer(found))

    def _in_path(self, path: str) -> bool:
        if self._numbers:
            return self._stored_in(path)
        letters = plain(path).replace("'", "")
        likely = [slug for slug in self._slugs if all(word in letters for word in slug.split("-"))]
        return self.matches(path) or any(self._occurs(slug, _hyphenated(letters)) for slug in likely)

    def _stored_in(self, stored: str) -> bool:
        found = readable(stored) if self.texts else ""
        return any(
            self._occurs(phrase, found)
            and (phrase not in self._numbers or re.search(rf"(?<![a-z\d.]){re.escape(phrase)}(?![a-z\d])", found))
            for phrase in self.texts
        )


def _with_markup(phrase: str) -> re.Pattern[str] | None:
    """A pattern that finds "elm clinic" in "**elm** clinic" too. A single word has none."""
    pattern = re.escape(phrase[0])
    for before, character in pairwise(phrase):
        is_gap = " " in (before, character) or text.is_unspaced(before + character)
        pattern += (_MARKUP if is_gap else "") + re.escape(character)
    return re.compile(pattern) if _MARKUP in pattern else None


def _word_pattern(phrase: str) -> "regex.Pattern[str]":
    """A pattern for the phrase and the rest of the words that it begins and ends in. Chinese has no such bounds."""
    before, after = (
        f"{text.SPACED_LETTER}{{0,40}}" if regex.match(f"(?V1){text.SPACED_LETTER}", end) else ""
        for end in (phrase[0], phrase[-1])
    )
    return regex.compile(f"(?V1){before}{regex.escape(phrase)}{after}")


class Subject:
    """Matches a text that has all the words of a subject, in any form and order."""

    def __init__(self, words: str) -> None:
        self._terms = set(text.terms(words))
        self._root = max(map(_root, self._terms), key=len, default="")

    def matches(self, words: str) -> bool:
        return bool(self._root) and self._root in text.fold(words) and self._terms <= set(text.terms(words))

    def matches_path(self, path: str) -> bool:
        return self.matches(path.rpartition("/")[2].rpartition(".")[0])


class Facts:
    """Matches a text that repeats one of these sentences, in other forms of the same words."""

    def __init__(self, sentences: Iterable[str], kept: str = "") -> None:
        """`kept` is the text that stays. A rare word of the sentences is `distinctive` unless that has it too."""
        self.sentences = list(dict.fromkeys(sentences))
        self._facts: list[tuple[set[str], set[str], int]] = []  # terms, names and numbers, how many terms must recur
        roots: set[str] = set()
        for sentence in self.sentences:
            terms = set(text.terms(sentence)) - repetition.FRAMING
            if len(terms) >= 2:
                needed = ceil(len(terms) * _SAID_AGAIN)
                names = " ".join([*_FIRST_WORD.findall(sentence), *_NAME_OR_NUMBER.findall(sentence)])
                self._facts.append((terms, terms & set(text.terms(names)), needed))
                roots.update(sorted(map(_root, terms), key=len)[needed - 1 :])  # a repeat has one of these at least
        self._roots = [(list(map(_root, terms)), needed) for terms, _, needed in self._facts]
        self._any_root = re.compile("|".join(map(re.escape, roots)) or "(?!)")
        staying, rare = text.fold(kept), _rare_words(self.sentences)
        self.distinctive = {term: word for term, word in rare.items() if _root(term) not in staying}

    def matches(self, words: str) -> bool:
        """Whether the text repeats a fact: most of its words, and all its names and numbers."""
        folded = text.fold(words)
        if not self._any_root.search(folded) or not any(
            sum(map(folded.__contains__, roots)) >= needed for roots, needed in self._roots
        ):
            return False
        # In a long text, any few words may meet by chance.
        parts = text.sentences(words)
        spans = [set(text.terms(" ".join(parts[n : n + 2]))) for n in range(len(parts))]
        return any(
            names <= span and len(terms & span) >= needed for terms, names, needed in self._facts for span in spans
        )

    def matches_path(self, path: str) -> bool:
        return self.hinted_at(path.rpartition("/")[2]) or self.matches(path.rpartition("/")[2])

    def hinted_at(self, words: str) -> bool:
        """Whether the text has a name, a number or a rare word of the facts that no other note has."""
        return bool(self.distinctive) and not self.distinctive.keys().isdisjoint(text.terms(words))


@dataclass(frozen=True)
class Reworded:
    """Matches the facts as a merge may have reworded them."""

    facts: Facts
    loosely: bool  # whether half of a fact's words are enough

    def matches(self, words: str) -> bool:
        if self.facts.matches(words) or self.facts.hinted_at(words):
            return True
        terms = set(text.terms(words))
        return self.loosely and any(text.overlap(fact, terms) >= 0.5 for fact in self.facts.sentences)

    def matches_path(self, path: str) -> bool:
        return self.facts.matches_path(path)


def _rare_words(sentences: Sequence[str]) -> dict[str, str]:
    """The names, numbers and long words of the sentences, by their stems."""
    found: dict[str, str] = {}
    for sentence in sentences:
        names = [word for word in _NAME_OR_NUMBER.findall(sentence) if len(word) >= 3]
        for word in (*names, *regex.findall(rf"[\p{{L}}\p{{N}}]{{{_RARE_LETTERS},}}", sentence)):
            if not text.is_unspaced(word):
                found |= {term: word for term in text.terms(word) if term not in _COMMON_TERMS}
    return found


def _root(term: str) -> str:
    """What all the words with this stem begin with: a stem's last letter may be the stemmer's own."""
    return term[:-1] if len(term) > 3 else term


def _hyphenated(words: str) -> str:
    return _NO_LETTERS.sub("-", words.replace("'", "")).strip("-")


def without_generated_names(stored: str) -> str:
    """The text with a NUL in place of each name that this program made up. Nobody said those, so none matches."""
    return _GENERATED.sub("\0", stored)


def is_generated(stored: str) -> bool:
    return not without_generated_names(stored).strip("\0")
