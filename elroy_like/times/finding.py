"""Finding times inside sentences, without taking ordinary words for them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from functools import cache
from itertools import groupby

from elroy_like import text
from elroy_like.times import days, periods, tokens, vocabulary
from elroy_like.times.days import Period
from elroy_like.times.errors import TimeError
from elroy_like.times.evidence import MAX_WORDS, NAMES, TIME_WORDS, Phrase, is_evident, readable
from elroy_like.times.parts import Parts
from elroy_like.times.tokens import Piece, Word
from elroy_like.times.vocabulary import LANGUAGES, OTHER_LANGUAGES

_SEARCHED_CHARACTERS = 2000  # of a question
_PLAINLY_ENGLISH = 0.2  # the share of English function words
_ABBREVIATION_LETTERS = 3
_WORDS_FOR_AT = {"de": {"um"}, "es": {"las"}, "it": {"alle"}}  # with a number, each makes a time by itself


def phrases(sentence: str, now: datetime) -> list[tuple[int, int]]:
    """The spans of the longest runs of words that name a time or a repetition, with their leading prepositions."""
    return [(found.start, found.end) for found in find(sentence) if _period(found.parts, now.date(), guess=True)]


def days_named(note: str, written_on: date) -> list[Period]:
    """The days and periods that a note names. One with no year is the next such one after the note was written."""
    named = (found.parts for found in find(note) if found.parts.names_day and not found.parts.repeats)
    return list(dict.fromkeys(period for parts in named if (period := _period(parts, written_on))))


def asked_about(question: str, today: date, looking_back: bool = True) -> Period | None:
    """The period that a search asks about. Of several, the most exact kind counts."""
    languages = ("en",) if question.isascii() and text.looks_english(question) else None
    found = [phrase.parts for phrase in find(question[:_SEARCHED_CHARACTERS], languages, is_full=False)]
    for parts in sorted(found, key=lambda parts: (not parts.month, not parts.season, bool(parts.year))):
        is_a_period = parts.names_day and not (parts.repeats or parts.holiday)
        if is_a_period and (period := _searched(parts, today) if looking_back else _period(parts, today)):
            return period
    return None


def find(sentence: str, languages: Sequence[str] | None = None, is_full: bool = True) -> list[Phrase]:
    """The phrases of a sentence that name a time, in order. Of two that overlap, the longer is kept.

    Without `is_full`, holidays and other languages' spelled numbers are not loaded.
    """
    pieces = tokens.pieces_of(sentence)
    candidates = [
        phrase
        for language in languages or _languages(sentence, pieces)
        for phrase in _in_language(sentence, pieces, vocabulary.of(language, is_full))
    ]
    chosen: list[Phrase] = []
    for phrase in sorted(candidates, key=lambda phrase: phrase.start):
        if not chosen or phrase.start >= chosen[-1].end:
            chosen.append(phrase)
        elif phrase.end - phrase.start > chosen[-1].end - chosen[-1].start:
            chosen[-1] = phrase
    return chosen


def has_time_words(words: str) -> bool:
    """Whether any English or Chinese word is one that times are made of, whether or not it makes one here."""
    pieces = tokens.pieces_of(words)
    known = vocabulary.of("zh" if text.is_unspaced(words) else "en", is_full=True)
    marks = TIME_WORDS | {"every", "later", "before", "after", "until", "easter", "pm", "now", "start", "end"}
    return any(
        len(word.folded) > 1 and (marks & set(word.meaning.split()) or ":" in word.meaning)
        for word in tokens.words_of(pieces, known)
        if word.meanings and word.folded not in ("start", "end", "lunch", "breakfast")
    )


def has_unit(sentence: str) -> bool:
    """Whether any word is a unit of time, such as "hours", in a language that the sentence shows signs of."""
    pieces = tokens.pieces_of(sentence)
    known = [vocabulary.of(language, is_full=True) for language in _languages(sentence, pieces)]
    meanings = [meaning for each in known for word in tokens.words_of(pieces, each) for meaning in word.meanings]
    return not set(vocabulary.UNITS).isdisjoint(" ".join(meanings).split())


def _period(parts: Parts, today: date, guess: bool = False, looking_back: bool = False) -> Period | None:
    """The days that the parts name, or None if they name none. A repetition counts as today."""
    if parts.repeats or (guess and parts.either):
        return Period(today, today)
    with suppress(TimeError, ValueError, OverflowError):
        return periods.from_parts(parts, today, looking_back)
    # A wrong weekday beside a date leaves it a date.
    return _period(parts.without("weekdays"), today, guess, looking_back) if parts.weekdays and parts.day else None


def _searched(parts: Parts, today: date) -> Period | None:
    """The period to search. People remember roughly, so "the first week of May" is widened to May.

    Likewise "3 weeks ago" is that whole week.
    """
    if parts.period and parts.period[0] == "weekend":
        parts = replace(parts, period=("week", parts.period[1]))
    if not (exact := _period(parts, today, looking_back=True)):
        return None
    wide = exact
    if parts.shift:
        wide = days.around(exact.first, parts.shift.unit)
    elif parts.month and (parts.nth or parts.offset or parts.toward):
        wide = _period(parts.without("nth", "offset", "toward", "weekdays"), today, looking_back=True) or exact
    is_yearless = bool(parts.month or parts.season) and not (parts.year or parts.period)
    is_to_come = exact.first > today and not parts.year
    return None if is_to_come else Period(min(exact.first, wide.first), max(exact.last, wide.last), is_yearless)


def _languages(sentence: str, pieces: Sequence[Piece]) -> list[str]:
    """English, and each language that has one of its own time words in the text."""
    present = {piece.folded for piece in pieces}
    if text.english_share(text.words(sentence)) >= _PLAINLY_ENGLISH:  # "Set a 7" is a date in Portuguese.
        present = {word for word in present if len(word) > _ABBREVIATION_LETTERS or not word.isascii()}
    languages = ["en"]
    if text.is_unspaced(sentence):
        has_kana = any("\u3040" <= piece <= "\u30ff" for piece in present)
        languages.append("ja" if has_kana else "zh")
    others = [language for language in (*LANGUAGES, *OTHER_LANGUAGES) if language not in ("en", "zh")]
    return languages + [language for language in others if present & _distinctive_words(language)]


@cache
def _distinctive_words(language: str) -> set[str]:
    """The time words that show a text to be in this language: those that are neither very short nor English too."""
    english = vocabulary.of("en").meanings
    found = set(_WORDS_FOR_AT.get(language, ()))
    for spelling, meanings in vocabulary.of(language).meanings.items():
        longest = max(spelling, key=len)
        is_time_word = any(token in TIME_WORDS or token == "military" for token in " ".join(meanings).split())
        is_hangul = "\uac00" <= longest <= "\ud7ff"
        if is_time_word and (len(longest) > 2 or is_hangul) and (longest,) not in english:
            found.add(longest)
    return found


def _in_language(sentence: str, pieces: Sequence[Piece], known: vocabulary.Vocabulary) -> Iterator[Phrase]:
    """The longest evident phrase in each run of known words, and then those in what is left of the run."""
    for is_known, group in groupby(tokens.words_of(pieces, known), key=lambda word: bool(word.meanings)):
        if not is_known:
            continue
        runs = _split_at_full_stops(sentence, list(group), known.language)
        while runs:
            run = runs.pop()
            if not any(map(_can_carry_a_time, run)):
                continue
            for phrase in readable(run, known.language):
                if is_evident(phrase, sentence, known):
                    yield phrase
                    runs.append([word for word in run if word.end <= phrase.start])
                    runs.append([word for word in run if word.start >= phrase.end])
                    break


def _can_carry_a_time(word: Word) -> bool:
    """Whether a word is more than a connective. A run such as "in the" need not load the grammar."""
    return word.folded != "s" and any(
        token in TIME_WORDS or token in ("later", "easter", "quarter") or not token.isalpha()
        for meaning in word.meanings
        for token in meaning.split()
    )


def _split_at_full_stops(sentence: str, words: Sequence[Word], language: str) -> list[list[Word]]:
    """Split a run of words where a sentence ends, and where it grows too long to search."""
    runs: list[list[Word]] = [[]]
    for word in words:
        previous = runs[-1][-1] if runs[-1] else word
        is_short_name = len(previous.folded) < 5 and previous.meaning in (*NAMES, "am", "pm")
        is_abbreviation = is_short_name or (previous.folded.isdecimal() and language != "en")  # "3. Mai"
        is_stop = word.folded == "." and not is_abbreviation and sentence[word.end : word.end + 1].isspace()
        if is_stop or len(runs[-1]) > 2 * MAX_WORDS:
            runs.append([])
        runs[-1].append(word)
    return runs
