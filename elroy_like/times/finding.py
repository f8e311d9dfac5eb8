"""Finding times inside sentences, without taking ordinary words for them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cache
from itertools import groupby

from elroy_like import text
from elroy_like.times import days, grammar, periods, tokens, vocabulary
from elroy_like.times.days import Period
from elroy_like.times.errors import TimeError
from elroy_like.times.forms import CONNECTIVES, STEPS
from elroy_like.times.parts import Parts
from elroy_like.times.tokens import Piece, Word
from elroy_like.times.vocabulary import LANGUAGES, MONTHS, OTHER_LANGUAGES, PARTS_OF_DAY, SEASONS, UNITS, WEEKDAYS

_MAX_WORDS = 20  # in one phrase
_NAMES = frozenset((*MONTHS, *WEEKDAYS, *SEASONS))
_TIME_WORDS = _NAMES | {*UNITS, *PARTS_OF_DAY, "today", "tomorrow", "yesterday", "weekend", "workday", "fortnight"}
_LEADING = frozenset((*CONNECTIVES, "from", "starting", "until", "between", "before", "after"))
_POINTING = frozenset((*STEPS, "every", "other", "on", "in", "by", "until", "from", "to", "and", "of", "starting"))
_EDGES = frozenset(("early", "late", "middle", "start", "end"))
_NEVER_FIRST = frozenset(("", "to", "dash", "slash", "and", "subject", "done", "th", "time", "am", "pm", "plus"))
_NEVER_LAST = _LEADING - {"before", "after"} | {
    "",
    "to",
    "dash",
    "slash",
    "and",
    "a",
    "every",
    "other",
    "early",
    "late",
}


@dataclass(frozen=True)
class Phrase:
    start: int
    end: int
    parts: Parts
    words: Sequence[Word]
    language: str

    @property
    def opening(self) -> str:
        """The first token, such as "on" or "for"."""
        return _first_token(self.words[0])

    @property
    def is_led(self) -> bool:
        """Whether it opens with a preposition or an article."""
        return self.opening in _LEADING

    def shorter(self, is_wanted: Callable[["Phrase"], bool]) -> "Phrase | None":
        """The longest stretch of this phrase, or all of it, that reads as a time and is wanted."""
        return next(filter(is_wanted, _readable(self.words, self.language)), None)


def phrases(sentence: str, now: datetime) -> list[tuple[int, int]]:
    """The spans of the longest runs of words that name a time or a repetition, with their leading prepositions."""
    return [(found.start, found.end) for found in find(sentence) if _period(found.parts, now.date(), guess=True)]


def days_named(text: str, written_on: date) -> list[Period]:
    """The days and periods that a note names. One with no year is the next such one after the note was written."""
    named = (found.parts for found in find(text) if found.parts.names_day and not found.parts.repeats)
    return list(dict.fromkeys(period for parts in named if (period := _period(parts, written_on))))


def asked_about(question: str, today: date) -> Period | None:
    """The period that a search asks about, looking back. Of several, the most exact kind counts."""
    languages = ("en",) if question.isascii() and text.looks_english(question) else None
    found = [each.parts for each in find(question[:2000], languages, is_full=False)]
    for parts in sorted(found, key=lambda parts: (not parts.month, not parts.season, bool(parts.year))):
        if parts.names_day and not (parts.repeats or parts.holiday) and (period := _searched(parts, today)):
            return period
    return None


def find(sentence: str, languages: Sequence[str] | None = None, is_full: bool = True) -> list[Phrase]:
    """Phrases in their order. Without `is_full`, holidays and other languages' spelled numbers are not loaded."""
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
    marks = _TIME_WORDS | {"every", "later", "before", "after", "until", "easter", "pm", "now", "start", "end"}
    return any(
        len(word.folded) > 1 and (marks & set(word.meanings[0].split()) or ":" in word.meanings[0])
        for word in tokens.words_of(pieces, known)
        if word.meanings and word.folded not in ("start", "end", "lunch", "breakfast")
    )


def _period(parts: Parts, today: date, guess: bool = False, looking_back: bool = False) -> Period | None:
    if parts.repeats or (guess and parts.either):
        return Period(today, today)
    with suppress(TimeError, ValueError, OverflowError):
        return periods.of(parts, today, looking_back)
    # A wrong weekday beside a date leaves it a date.
    return _period(parts.without("weekdays"), today, guess, looking_back) if parts.weekdays and parts.day else None


def _searched(parts: Parts, today: date) -> Period | None:
    """People remember roughly, so "the first week of May" is searched as May, and "3 weeks ago" as that week."""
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
    others = [language for language in (*LANGUAGES[2:], *OTHER_LANGUAGES) if present & _telling_words(language)]
    has_kana = any("\u3040" <= piece <= "\u30ff" for piece in present)
    return ["en", *(["ja" if has_kana else "zh"] if text.is_unspaced(sentence) else []), *others]


@cache
def _telling_words(language: str) -> frozenset[str]:
    english = vocabulary.of("en").meanings
    return frozenset(
        max(phrase, key=len)
        for phrase, meanings in vocabulary.of(language).meanings.items()
        if any(token in _TIME_WORDS or token == "military" for meaning in meanings for token in meaning.split())
        and (len(longest := max(phrase, key=len)) > 2 or "\uac00" <= longest <= "\ud7ff")
        and (longest,) not in english
    ) | {"de": {"um"}, "es": {"las"}, "it": {"alle"}}.get(language, set())


def _in_language(sentence: str, pieces: Sequence[Piece], known: vocabulary.Vocabulary) -> Iterator[Phrase]:
    for is_known, group in groupby(tokens.words_of(pieces, known), key=lambda word: bool(word.meanings)):
        if not is_known:
            continue
        runs = _split_at_full_stops(sentence, list(group))
        while runs:
            run = runs.pop()
            found = next((each for each in _readable(run, known.language) if _is_evident(each, sentence, known)), None)
            if found:
                yield found
                runs += [[word for word in run if word.end <= found.start], [w for w in run if w.start >= found.end]]


def _split_at_full_stops(sentence: str, words: Sequence[Word]) -> list[list[Word]]:
    runs: list[list[Word]] = [[]]
    for word in words:
        previous = runs[-1][-1].folded if runs[-1] else ""
        is_abbreviation = previous.isdecimal() or (previous.isalpha() and len(previous) < 5 and previous != "week")
        is_stop = word.folded == "." and not is_abbreviation and sentence[word.end : word.end + 1].isspace()
        if is_stop or len(runs[-1]) > 2 * _MAX_WORDS:
            runs.append([])
        runs[-1].append(word)
    return runs


def _readable(run: Sequence[Word], language: str) -> Iterator[Phrase]:
    """Every stretch of the run that reads as a time, the longest first."""
    for length in range(min(len(run), _MAX_WORDS), 0, -1):
        for start in range(len(run) - length + 1):
            words = run[start : start + length]
            if _first_token(words[0]) in _NEVER_FIRST or set(words[-1].meanings) <= _NEVER_LAST:
                continue
            if words[-1].meanings[0] not in _NEVER_LAST and (parts := grammar.parse(words, language)):
                yield Phrase(words[0].start, words[-1].end, parts, words, language)


def _first_token(word: Word) -> str:
    return word.meanings[0].strip().partition(" ")[0]


def _is_evident(phrase: Phrase, sentence: str, known: vocabulary.Vocabulary) -> bool:
    """Whether the words are a time here. Many that can be read as one, such as "sun" and "2 hours", usually are not."""
    parts, words = phrase.parts, phrase.words
    if not all(_is_supported(phrase, at, sentence, known) for at in range(len(words))):
        return False
    if _is_inside_a_word(phrase, sentence):
        return False
    if phrase.language == "zh":
        return _is_evident_in_chinese(phrase, sentence)
    said = parts.said.keys() - {"relation", "is_deadline", "edge"}
    used = {token for word in words for meaning in word.meanings for token in meaning.split()}
    if _has_stray_number(phrase) or (words[-1].meanings[0] in ("before", "after") and not parts.offset):
        return False
    if phrase.language in OTHER_LANGUAGES and not used & (_TIME_WORDS - {*UNITS}) and not parts.shift:
        return False
    is_led = phrase.opening in _LEADING - {"the"} or bool(used & _EDGES)
    following = tokens.pieces_of(sentence[phrase.end : phrase.end + 30])[:1]
    ends_clause = not following or not text.terms(following[0].folded) or not following[0].folded.isalnum()
    if parts.repeats:
        return len(words) > 1 or ends_clause or bool(parts.weekdays)  # not "the daily report"
    if said <= {"is_now", "later"}:
        return bool(parts.later) and len(sentence.rstrip(".!? ")) == phrase.end
    if parts.shift and said <= {"shift", "is_vague", "clock", "half", "part"}:  # not the length in "run for 2 hours"
        return phrase.opening != "for" and bool(used & {"in", "after", "ago", "later", "now"})
    if said <= {"day", "end"} and not (parts.end and parts.end.month):
        is_spelled = any(word.meanings[0].startswith("#") for word in words)
        has_ordinal = "th" in used or phrase.opening == "on"
        return has_ordinal and "the" in used and ends_clause and (is_led or not is_spelled) and phrase.opening != "for"
    if said <= {"clock", "end"} and not (parts.end and parts.end.half):
        is_marked = bool(used & {"oclock", "military", "past", "halfto"}) or any(":" in token for token in used)
        return is_marked or (phrase.opening in ("at", "by", "around") and ends_clause and _is_an_hour(parts))
    if said <= {"part"}:
        return is_led and phrase.opening not in ("for", "of") and words[-1].folded not in ("lunch", "breakfast")
    if said <= {"month"} or said <= {"season"} or said <= {"year"}:
        return is_led and phrase.opening not in ("at", "on") and (not parts.year or bool(used & {"in", "of", "year"}))
    if said <= {"period"} and not used & {*STEPS, "weekend"}:  # not "employee of the month"
        return bool(parts.edge)
    if said <= {"either", "day", "month", "year"} and not used & set(MONTHS):  # not "1/2 cup" or "version 3.14"
        return bool(parts.year and (parts.day or parts.either)) or phrase.opening in ("on", "by", "until")
    return True


def _is_an_hour(parts: Parts) -> bool:
    return bool(parts.clock and parts.clock.hour <= 24 and (parts.clock.minute or 0) < 60)


def _is_inside_a_word(phrase: Phrase, sentence: str) -> bool:
    """As in "v2.3.2027" and "at 5kg"."""
    beside = sentence[max(0, phrase.start - 1) : phrase.start] + sentence[phrase.end : phrase.end + 1]
    is_spaced = not text.is_unspaced(sentence[phrase.start : phrase.end])
    return is_spaced and any(
        character.isascii() and (character.isalnum() or character in "_%$") for character in beside
    )


def _has_stray_number(phrase: Phrase) -> bool:
    """In "a table for 4 on Friday" and "room 12 tomorrow", the number is not the hour."""
    parts = phrase.parts
    numbers = [at for at, word in enumerate(phrase.words) if word.meanings[0].lstrip("#").isdecimal()]
    if not numbers or parts.half or parts.end or not (parts.clock or parts.number):
        return False
    before = [word.meanings[0] for word in phrase.words[: numbers[0]]]
    after = {meaning for word in phrase.words[numbers[0] + 1 : numbers[0] + 3] for meaning in word.meanings}
    is_explained = after & {"oclock", "military", "th", "past", "to", *MONTHS, *UNITS}
    has_colon = any(":" in word.meanings[0] for word in phrase.words)
    is_minutes = phrase.words[numbers[0]].meanings[0][0] == "#" and parts.clock and parts.clock.minute
    return not (is_explained or has_colon or is_minutes) and not (before and before[-1] not in ("for", "of", "in"))


def _is_supported(phrase: Phrase, at: int, sentence: str, known: vocabulary.Vocabulary) -> bool:
    """A short or doubtful word, such as "sat" or "may", needs a number beside it or a word that points at it."""
    word = phrase.words[at]
    meaning = word.meanings[0]
    if phrase.language == "zh":
        return True
    if word.folded == "s" and sentence[word.start - 1 : word.start] in ("'", "’"):
        return bool(phrase.parts.after_done)
    is_capitalised = sentence[word.start].isupper() and bool(sentence[: word.start].strip(" \"'"))
    if len(phrase.words) == 1 and phrase.language not in ("en", "de") and is_capitalised:  # "Dr Hoy"
        return False
    if not (word.folded in known.doubtful or (meaning in _NAMES and len(word.folded) <= 3)):
        return True
    before = [each.meanings[0] for each in phrase.words[:at] if each.meanings[0]]
    after = [each.meanings[0] for each in phrase.words[at + 1 :] if each.meanings[0]]
    if meaning in SEASONS:
        return bool(before)
    if meaning in MONTHS and any(token[0].isdigit() or token.endswith("th") for token in (*before[-1:], *after[:1])):
        return True
    if before and (before[-1] in _POINTING or before[-1] in _EDGES or before[-1] in (*WEEKDAYS, "dash", "slash")):
        return (before[-1], word.folded) != ("this", "may") or is_capitalised
    return len(phrase.words) > 1 and (meaning not in _NAMES or (sentence[word.start].isupper() and bool(after)))


def _is_evident_in_chinese(phrase: Phrase, sentence: str) -> bool:
    """Its words run into their neighbours: 一点水果 is "a little fruit", 3号线 "line 3" and 马上周末 "soon the weekend"."""
    parts, written = phrase.parts, sentence[phrase.start : phrase.end]
    before, after = sentence[max(0, phrase.start - 1) : phrase.start], sentence[phrase.end : phrase.end + 1]
    said = parts.said.keys() - {"relation", "is_deadline"}
    if not text.is_unspaced(written) or said <= {"is_now", "later"} or _has_stray_number(phrase):
        return False
    if (written[0] in "上下" and before in tuple("晚早马线一")) or (
        written[0] in "前后" and before in tuple("以之然目")
    ):
        return False
    if written[0] + before in ("今如", "去过"):
        return False
    if said <= {"clock"} and written.lstrip("在") in ("一点", "一时"):
        return False
    if said <= {"clock"} or said <= {"day"}:
        return after not in tuple("线楼门床点儿房")
    if parts.shift:
        return any(mark in written for mark in "前后过")
    return len(written) > 1 and (bool(parts.repeats) or not said <= {"year"} or "年" in written)
