"""Reading words as the `Parts` of a time, by searching for forms that cover all of their tokens.

Every token must belong to a form, and no two forms may disagree, or nothing is read. The fields go into one of three
clauses: in "every day from Monday until May", "every day" is the main clause, "Monday" the start and "May" the end.
"""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from elroy_like.times import tokens, vocabulary
from elroy_like.times.errors import NotATimeError, TimeError, not_a_repetition, quoted
from elroy_like.times.forms import Fields, forms
from elroy_like.times.parts import DAY_FIELDS, REPEAT_FIELDS, TIME_FIELDS, WORKDAYS, Clock, Parts, merged
from elroy_like.times.tokens import Word
from elroy_like.times.vocabulary import LANGUAGES, MONTHS, OTHER_LANGUAGES, WEEKDAYS

MAX_CHARACTERS = 200
_MAX_STEPS = 400  # of the search for one reading
# These tokens send what follows them to the start or the end of a range or repetition.
_CLAUSES = {"from": "start", "starting": "start", "between": "start", "to": "end", "until": "end", "dash": "end"}
_MISSPELLABLE = (*MONTHS, *WEEKDAYS, "tomorrow", "tonight", "morning", "afternoon", "evening", "minutes", "weekend")
_SHORTEST_MISSPELLING = 6  # letters
_LEAST_SIMILARITY = 0.82
Clauses = dict[str, Fields]  # the fields of "main", and of "start" and "end" if the words open those
# A field named on the left can stand only with one of those on the right.
_NEEDS = {
    "am_pm": {"clock"},
    "offset": (DAY_FIELDS - {"shift", "rolling"}) | {"clock", "part_of_day", "is_now"},
    "toward": (DAY_FIELDS - {"weekdays"}) | {"is_now"},
    "relation": DAY_FIELDS | {"clock", "part_of_day"},
    "edge": {"period", "month", "year", "season", "part_of_day", "unit"},
    "nth": {"period", "month", "year", "repeats"},
    **{name: {"repeats"} for name in ("month_days", "count", "more_places", "not_weekdays", "times")},
    "after_done": {"unit"},
}
# A field named on the left cannot stand with any of those on the right.
_EXCLUDES = {
    "shift": {"days", "period", "year", "season", "holiday", "nth", "rolling", "month", "either", "is_now", "relation"},
    "rolling": DAY_FIELDS - {"rolling", "weekdays"},
    "week": DAY_FIELDS - {"week", "weekdays", "year"},
    "workdays": DAY_FIELDS - {"workdays"},
    "times": TIME_FIELDS | {"end"},
    "days": {"period", "season", "holiday", "nth"},
    "holiday": {"month", "day", "either", "nth", "season"},
    "season": {"month", "day", "either", "nth", "weekdays"},
    "either": {"month", "day", "nth", "days"},
    "nth": {"day"},
    "is_now": {"clock", "part_of_day", "period", "month", "day", "year", "season", "holiday", "either"},
}


class _SearchState(NamedTuple):
    position: int  # in the line of tokens
    clause: str  # the one that the next fields go into
    clauses: Clauses  # the fields read so far


def read(typed: str, as_repetition: bool = False) -> Parts:
    """Read typed words in the first language that understands all of them, or raise TimeError.

    With `as_repetition`, "2 weeks" is read as "every 2 weeks".
    """
    if len(typed) <= MAX_CHARACTERS:
        for language, words in _in_each_language(" ".join(typed.split()).rstrip("!。！?？")):
            if parts := parse(words, language, as_repetition):
                return parts
    if as_repetition:
        raise not_a_repetition(typed)
    raise _why_not(typed)


def parse(words: Sequence[Word], language: str, as_repetition: bool = False) -> Parts | None:
    """The parts from the first choice of the words' meanings that makes a time, or None."""
    for reading in tokens.readings(words):
        if "between" in reading and "and" in reading:
            reading[reading.index("and")] = "to"
        line = "".join(f"{token} " for token in reading)
        parts = _parse_tokens(line, language)
        if as_repetition and not (parts and parts.repeats):
            parts = _parse_tokens(f"every {line}", language)
        if parts:
            return parts
    return None


def _in_each_language(typed: str) -> Iterator[tuple[str, list[Word]]]:
    """The text as words of each language to try: quick vocabularies, then full ones, then English with typos mended."""
    pieces = tokens.pieces_of(typed)
    for is_full, languages in ((False, (*LANGUAGES, *OTHER_LANGUAGES)), (True, LANGUAGES)):
        for language in languages:
            words = tokens.words_of(pieces, vocabulary.of(language, is_full, with_english=language != "en"))
            if language == "en" or any(map(_shows_its_language, words)):
                yield language, words
    yield "en", [_respelled(word) for word in tokens.words_of(pieces, vocabulary.of("en"))]


def _shows_its_language(word: Word) -> bool:
    """Whether a word suggests its language. A number does not: "once" alone is not the Spanish for eleven."""
    return any(map(str.isalpha, word.folded)) and not all(meaning.startswith("#") for meaning in word.meanings)


def _respelled(word: Word) -> Word:
    """Give a long English word with a typo, such as "wendesday", the meanings of the one word that it resembles."""
    typed = word.folded
    if word.meanings or len(typed) < _SHORTEST_MISSPELLING:
        return word
    similar = [known for known in _MISSPELLABLE if known[0] == typed[0] and abs(len(known) - len(typed)) < 2]
    close = difflib.get_close_matches(typed, similar, n=2, cutoff=_LEAST_SIMILARITY)
    return replace(word, meanings=vocabulary.of("en").meanings[close[0],]) if len(close) == 1 else word


def _why_not(typed: str) -> TimeError:
    """The most helpful error for words that could not be read."""
    words = tokens.words_of(tokens.pieces_of(typed[:MAX_CHARACTERS]), vocabulary.of("en"))
    meanings = [word.meaning for word in words if word.meanings]
    if sum(token in ("am", "pm") for token in meanings) > 1 or sum(":" in token for token in meanings) > 1:
        return TimeError(f"{quoted(typed)} names more than one time of day. Give one.")
    last = meanings[-1] if meanings else ""
    if last in ("before", "after") and parse([*words, Word(0, 0, "", ["now"])], "en"):
        return TimeError(f'{quoted(typed)} does not say {last} what. Add that, as in "2 days {last} 3 March".')
    return NotATimeError(typed)


@lru_cache(maxsize=2048)
def _parse_tokens(line: str, language: str) -> Parts | None:
    """Search depth first for forms that cover the line of tokens and together make a time."""
    stack = [_SearchState(0, "main", {"main": {}})]
    for _ in range(_MAX_STEPS):
        if not stack:
            break
        state = stack.pop()
        if state.position < len(line):
            stack += reversed(list(_next_states(line, state)))
        elif parts := assemble(state.clauses, language):
            return parts
    return None


def _next_states(line: str, state: _SearchState) -> Iterator[_SearchState]:
    """Each way to go on, the preferred first: match a form, open a clause, or skip a dash."""
    position, clause, clauses = state
    for end, fields in _forms_at(line, position):
        target = "main" if fields.keys() & REPEAT_FIELDS else clause
        if (joined := merged(clauses[target], fields)) is not None:
            yield _SearchState(end, target, clauses | {target: joined})
    token_end = line.index(" ", position)
    token = line[position:token_end]
    if (opened := _CLAUSES.get(token)) and not clauses.get(opened):
        yield _SearchState(token_end + 1, opened, clauses | {opened: {}})
    if token == "dash":  # "tomorrow - 9am"
        yield _SearchState(token_end + 1, clause, clauses)


@lru_cache(maxsize=2048)
def _forms_at(line: str, position: int) -> list[tuple[int, Fields]]:
    """For each form that matches at a position, where it ends and the fields that it gives."""
    found = []
    for form in forms():
        if match := form.pattern.match(line, position):
            fields = form.read(*(group.strip() for group in match.groups("")))
            if fields is not None:
                found.append((match.end(), fields))
    return found


def assemble(clauses: Clauses, language: str) -> Parts | None:
    """One time, range or repetition from the clauses' fields, or None if they make none."""
    if not all(fields for clause, fields in clauses.items() if clause != "main"):
        return None
    main = Parts(**clauses["main"])
    start, end = (Parts(**clauses[clause]) if clause in clauses else None for clause in ("start", "end"))
    if main.repeats:
        return _repetition(main, start, end, language)
    first = main.joined(start) if start else main
    if not first:
        return None
    if end and first.given:
        return _range(first, end, language)
    if end:  # "until Friday"
        first = replace(end, is_deadline=True)
    if first.length and not (first.names_day or first.names_time or first.is_now):  # "for 10 minutes"
        first = replace(first, shift=first.length, length=None, is_deadline=True)
    return _settled(first, language)


def _repetition(main: Parts, start: Parts | None, end: Parts | None, language: str) -> Parts | None:
    if main.unit == "second":  # nothing repeats that often, so the word is the ordinal
        return None
    if start and start.given.keys() <= TIME_FIELDS | {"bare_number"}:  # "every day from 3 to 5pm"
        joined, start = main.joined(start), None
        if not joined:
            return None
        main = joined
    if main.bare_number and len(main.bare_number) <= 4 and not main.clock:
        main = _with_number_as_hour(main)
    if end and end.bare_number and main.clock:
        end = _with_number_as_hour(end)
    settled_start = _settled(start, language) if start else None
    settled_end = _settled(end, language) if end else None
    if not _is_coherent(main) or (start and not settled_start) or (end and not settled_end):
        return None
    return replace(main, start=settled_start, end=settled_end)


def _range(first: Parts, last: Parts, language: str) -> Parts | None:
    """A range from its two sides. A bare number takes its kind from the other side: "3 to 5pm", "3 to 5 March"."""
    sides = []
    for side, other in ((first, last), (last, first)):
        if side.bare_number and other.day and not (other.clock or side.day):
            side = replace(side, day=int(side.bare_number), bare_number=None)
        elif side.bare_number and not side.clock and (other.clock or other.bare_number or other.part_of_day):
            side = _with_number_as_hour(side)
        sides.append(_settled(side, language))
    start, end = sides
    if not (start and end) or start.length or end.length:
        return None
    has_common_kind = (start.names_day and end.names_day) or (start.names_time and end.names_time) or start.is_now
    return replace(start, end=end) if has_common_kind else None


def _with_number_as_hour(parts: Parts) -> Parts:
    digits = parts.bare_number or ""
    hour, minute = (digits[:-2], int(digits[-2:])) if len(digits) > 2 else (digits, None)
    return replace(parts, clock=Clock.written(hour, minute), bare_number=None)


def _settled(parts: Parts, language: str) -> Parts | None:
    """The parts with each unclear field given its role, or None if they do not make one time."""
    given = parts.given.keys()
    if parts.bare_number:
        if _is_hour_or_date(parts, parts.bare_number, language):
            return parts  # `moments` decides, with the calendar
        parts = _with_number_placed(parts, parts.bare_number, language)
    parts = _with_shift_placed(parts, language)
    if parts.edge in ("early", "late") and given & {"days", "weekdays"} and not (parts.part_of_day or parts.period):
        parts = replace(parts, part_of_day="morning" if parts.edge == "early" else "evening")
    if parts.either and language != "en" and "." in parts.either and not parts.either.endswith(".00"):
        day, month = map(int, parts.either.split(".")[:2])  # where dates have dots, the day comes first
        if month <= 12:
            parts = replace(parts, day=day, month=month, either=None)
    if _is_a_time_with_a_dot(parts):
        return None  # The search goes on, and reads it as a time of day.
    most_weekdays = len(WORKDAYS) if parts.nth else 1  # "the last workday" is one day
    if len(parts.weekdays or ()) > most_weekdays:
        return None
    says_enough = parts.names_day or parts.names_time or parts.is_now or parts.later
    return parts if says_enough and _is_coherent(parts) else None


def _is_a_time_with_a_dot(parts: Parts) -> bool:
    """Whether the words are like "9.30 in the evening" or "Friday 10.20". "Friday 10.05" may be the tenth of May."""
    _, *minutes = (parts.either or "").split(".")
    if len(minutes) != 1:
        return False
    is_no_likely_date = len(minutes[0]) == 2 and (parts.step or not 1 <= int(minutes[0]) <= 12)
    return bool(parts.part_of_day or (parts.weekdays and is_no_likely_date))


def _is_hour_or_date(parts: Parts, digits: str, language: str) -> bool:
    """Whether the words are like the English "Friday 9", in which the number could be either."""
    has_no_more = parts.given.keys() <= {"bare_number", "weekdays", "is_deadline"}
    return language == "en" and bool(parts.weekdays) and has_no_more and len(digits) <= 2 and int(digits) <= 24


def _with_number_placed(parts: Parts, digits: str, language: str) -> Parts:
    """The parts with their bare number as the day of the month or as the hour, if the other fields say which."""
    given = parts.given.keys()
    has_day = bool(given & {"days", "weekdays", "part_of_day"})
    if len(digits) > 2:  # "tomorrow 0930"
        can_be_hour = has_day or bool(parts.day)
    else:
        if parts.weekdays and not given & {"day", "month", "step", "part_of_day", "period"}:
            is_date = (language != "en" and not parts.clock) or int(digits) > 24  # "Freitag 9", "Friday 25"
        else:
            is_date = bool(parts.period and parts.period[0] == "month" and not parts.day)  # "next month 9"
        if is_date:
            return replace(parts, day=int(digits), bare_number=None)
        can_be_hour = given == {"bare_number"} or (has_day and not parts.day)
    return _with_number_as_hour(parts) if can_be_hour and not parts.clock else parts


def _with_shift_placed(parts: Parts, language: str) -> Parts:
    """The parts with a shift counted from the day named beside it. Only English and Chinese keep the time of day."""
    shift = parts.shift
    if not shift:
        return parts
    if parts.days is not None and not (parts.offset or shift.seconds or shift.is_backwards):
        return replace(parts, offset=shift, shift=None)  # "tomorrow in a week"
    if parts.days == 0:
        parts = parts.without("days")  # "today in 2 hours"
    return parts if language in ("en", "zh") else replace(parts, shift=replace(shift, keeps_time=False))


def _is_coherent(parts: Parts) -> bool:
    """Whether the fields can all describe one time."""
    given = parts.given.keys()
    if parts.bare_number or any(name in given and not given & needed for name, needed in _NEEDS.items()):
        return False
    if any(name in given and given & excluded for name, excluded in _EXCLUDES.items()):
        return False
    if parts.period and parts.period[0] != "year" and given & {"month", "season", "holiday", "either"}:
        return False
    is_exact = parts.clock or parts.is_now or parts.part_of_day in ("noon", "midnight")
    if parts.offset and parts.offset.seconds and not is_exact:
        return False  # hours cannot be counted from a whole day
    if parts.month and parts.weekdays and not given & {"day", "nth", "toward", "repeats"}:
        return False
    if parts.holiday and parts.weekdays and not parts.toward:
        return False  # "Easter Monday" is a holiday of its own
    if parts.clock and parts.month and not (parts.day or parts.nth or parts.edge or parts.repeats):
        return False  # in "at 3 March", 3 is the day
    if parts.year and not (parts.month or parts.either or parts.holiday or parts.season or parts.week):
        return not given & {"weekdays", "days", "day", "part_of_day", "clock", "period"} or bool(
            parts.nth
        )  # "Friday 2030"
    if parts.shift and parts.shift.seconds:
        return not (parts.names_time or parts.weekdays or parts.day)
    return not (parts.later and given - {"later", "is_deadline", "days", "part_of_day", "period", "clock", "am_pm"})
