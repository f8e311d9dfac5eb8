"""Cutting text into words, each with its place in the text and the tokens that it may stand for."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from elroy_like.times import vocabulary
from elroy_like.times.vocabulary import UNSPACED, WEEKDAYS, Vocabulary

_PIECE = re.compile(
    r"\d+(?: ?[:：] ?\d\d){1,2}|\d+-\d+-\d+(?![\d:])|\d+(?: ?/ ?\d+){1,2}|\d+\.\d+(?:\.\d+)?|\d+"
    rf"|(?:[^\W\d_{UNSPACED}][\u0300-\u036f]*)+|[^ \t\u00a0\u3000]"
)
_MARKS = {"-": "dash", "–": "dash", "—": "dash", "~": "dash", "/": "slash", "+": "plus", "°": "th"}
_MARKS |= dict.fromkeys(",.'’、", "")
_INSIDE_PHRASES = frozenset("-.'’")
_MAX_READINGS = 96


@dataclass(frozen=True)
class Piece:
    """A number, a run of letters, or a single mark or Chinese character, with its place in the text."""

    start: int
    end: int
    folded: str


@dataclass(frozen=True)
class Word:
    """One or more pieces that the vocabulary knows as a unit, or a single piece that it does not know."""

    start: int
    end: int
    folded: str
    meanings: Sequence[str]  # each is some tokens with spaces between; there are none for an unknown word

    @property
    def meaning(self) -> str:
        """The likeliest meaning of a known word."""
        return self.meanings[0]


def pieces_of(written: str) -> list[Piece]:
    """Cut text into pieces, in the same way for every language."""
    return [Piece(match.start(), match.end(), _fold(match[0])) for match in _PIECE.finditer(written)]


def words_of(pieces: Sequence[Piece], known: Vocabulary) -> list[Word]:
    """Group pieces into words, always taking the longest that the vocabulary has."""
    words: list[Word] = []
    at = 0
    while at < len(pieces):
        end, meanings = _longest_phrase(pieces, at, known)
        if not meanings and known.language == "zh":
            end, meanings = _chinese_numerals(pieces, at, words)
        if not meanings:
            end, meanings = at + 1, _number_or_mark(pieces, at)
        folded = " ".join(piece.folded for piece in pieces[at:end])
        words.append(Word(pieces[at].start, pieces[end - 1].end, folded, meanings))
        at = end
    return words


def readings(words: Sequence[Word]) -> Iterator[list[str]]:
    """The words as tokens, once for each choice among their meanings."""
    for choice in islice(product(*(word.meanings for word in words)), _MAX_READINGS):
        yield " ".join(choice).split()


def _fold(piece: str) -> str:
    if piece.isdecimal() and not piece.isascii():
        return "".join(str(unicodedata.decimal(digit)) for digit in piece)
    return vocabulary.fold(piece.replace(" ", ""))


def _follows_number(pieces: Sequence[Piece], at: int) -> bool:
    if at > 1 and pieces[at - 1].folded == "." and pieces[at].end - pieces[at].start == 1:  # 1.º
        return pieces[at - 1].end == pieces[at].start and _follows_number(pieces, at - 1)
    return at > 0 and pieces[at - 1].end == pieces[at].start and pieces[at - 1].folded[-1:].isdecimal()


def _longest_phrase(pieces: Sequence[Piece], start: int, known: Vocabulary) -> tuple[int, Sequence[str]]:
    """The longest phrase of the vocabulary that starts here: where it ends, and its meanings."""
    end, meanings = start + 1, []
    if _follows_number(pieces, start):
        meanings = known.meanings.get(("~", pieces[start].folded), [])
    phrase: tuple[str, ...] = ()
    for at in range(start, len(pieces)):
        if phrase and pieces[at].folded in _INSIDE_PHRASES:
            continue
        phrase += (pieces[at].folded,)
        if phrase not in known.prefixes:
            break
        if phrase in known.meanings:
            as_suffix = meanings if at == start else []
            end, meanings = at + 1, as_suffix + known.meanings[phrase]
    return end, meanings


def _number_or_mark(pieces: Sequence[Piece], at: int) -> Sequence[str]:
    folded = pieces[at].folded
    if folded[:1].isdecimal() and folded.isascii():
        return [folded]
    if folded == "." and _follows_number(pieces, at):  # "2. Mai"
        return ["", "th"]
    return [_MARKS[folded]] if folded in _MARKS else []


def _chinese_numerals(pieces: Sequence[Piece], start: int, before: Sequence[Word]) -> tuple[int, Sequence[str]]:
    """The run of Chinese numerals that starts here: where it ends, and its meanings."""
    end = start
    while end < len(pieces) and pieces[end].folded in vocabulary.CHINESE_NUMERALS:
        end += 1
    numerals = "".join(piece.folded for piece in pieces[start:end])
    following = pieces[end].folded if end < len(pieces) else ""
    previous = next((word for word in reversed(before) if word.folded not in ("、", ",", "和", "到", "至")), None)
    follows_weekday = previous and previous.meanings and previous.meaning.endswith(WEEKDAYS)
    if numerals and follows_weekday and following not in ("点", "时") and set(numerals) <= set("一二三四五六"):
        return end, [" ".join(WEEKDAYS["一二三四五六".index(numeral)] for numeral in numerals)]  # 每周一三五
    number = vocabulary.chinese_number(numerals) if numerals else None
    return end, [] if number is None else [f"#{number}"]
