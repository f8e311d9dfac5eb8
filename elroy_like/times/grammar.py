"""Reading words as parts of a time. Every token must belong to a form and no two may disagree, or nothing is read."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from elroy_like.times import tokens, vocabulary
from elroy_like.times.errors import NotATimeError, TimeError, quoted
from elroy_like.times.forms import Fields, forms
from elroy_like.times.parts import DAY_FIELDS, REPEAT_FIELDS, TIME_FIELDS, Clock, Parts, merged
from elroy_like.times.tokens import Word
from elroy_like.times.vocabulary import LANGUAGES, MONTHS, OTHER_LANGUAGES, WEEKDAYS

MAX_CHARACTERS = 200
_MAX_STEPS = 400  # of the search for one reading
# These tokens send what follows them to the start or the end of a range or repetition.
_CLAUSES = {"from": "start", "starting": "start", "between": "start", "to": "end", "until": "end", "dash": "end"}
_MISSPELLABLE = (*MONTHS, *WEEKDAYS, "tomorrow", "tonight", "morning", "afternoon", "evening", "minutes", "weekend")
# A part named on the left can stand only with one of those on the right.
_NEEDS = {
    "half": {"clock"},
    "offset": (DAY_FIELDS - {"shift", "rolling"}) | {"clock", "part", "is_now"},
    "toward": (DAY_FIELDS - {"weekdays"}) | {"is_now"},
    "relation": DAY_FIELDS | {"clock", "part"},
    "edge": {"period", "month", "year", "season", "part", "unit"},
    "nth": {"period", "month", "year", "repeats"},
    "month_days": {"repeats"},
    "count": {"repeats"},
    "after_done": {"unit"},
}
# A part named on the left cannot stand with any of those on the right.
_EXCLUDES = {
    "shift": {"days", "period", "year", "season", "holiday", "nth", "rolling", "month", "either", "is_now", "relation"},
    "rolling": DAY_FIELDS - {"rolling", "weekdays"},
    "days": {"period", "season", "holiday", "nth"},
    "holiday": {"month", "day", "either", "nth", "season"},
    "season": {"month", "day", "either", "nth", "weekdays"},
    "either": {"month", "day", "nth", "days"},
    "nth": {"day"},
    "is_now": {"clock", "part", "period", "month", "day", "year", "season", "holiday", "either"},
}


def read(typed: str, as_repetition: bool = False) -> Parts:
    """In the first language that reads all of the words. `as_repetition` reads "2 weeks" as "every 2 weeks"."""
    if len(typed) <= MAX_CHARACTERS:
        for language, words in _in_each_language(" ".join(typed.split()).rstrip("!。！?？")):
            if parts := parse(words, language, as_repetition):
                return parts
    if as_repetition:
        raise TimeError(f'{quoted(typed)} is not a repetition. Try "day", "other Monday" or "FREQ=WEEKLY".')
    raise _why_not(typed)


def parse(words: Sequence[Word], language: str, as_repetition: bool = False) -> Parts | None:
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
    pieces = tokens.pieces_of(typed)
    attempts = [(language, False) for language in (*LANGUAGES, *OTHER_LANGUAGES)]
    for language, is_full in (*attempts, *((language, True) for language in LANGUAGES)):
        words = tokens.words_of(pieces, vocabulary.of(language, is_full, with_english=language != "en"))
        if language == "en" or any(map(_shows_its_language, words)):
            yield language, words
    yield "en", [_respelled(word) for word in tokens.words_of(pieces, vocabulary.of("en"))]


def _shows_its_language(word: Word) -> bool:
    """A number alone does not: "once" is no Spanish eleven."""
    return any(map(str.isalpha, word.folded)) and not all(meaning.startswith("#") for meaning in word.meanings)


def _respelled(word: Word) -> Word:
    """A long English word with a slip in it, such as "wendesday"."""
    if word.meanings or len(word.folded) < 6:
        return word
    similar = [each for each in _MISSPELLABLE if each[0] == word.folded[0] and abs(len(each) - len(word.folded)) < 2]
    close = difflib.get_close_matches(word.folded, similar, 2, 0.82)
    return replace(word, meanings=vocabulary.of("en").meanings[close[0],]) if len(close) == 1 else word


def _why_not(typed: str) -> TimeError:
    words = tokens.words_of(tokens.pieces_of(typed[:MAX_CHARACTERS]), vocabulary.of("en"))
    said = [word.meanings[0] for word in words if word.meanings]
    if sum(token in ("am", "pm") for token in said) > 1 or sum(":" in token for token in said) > 1:
        return TimeError(f"{quoted(typed)} names more than one time of day. Give one.")
    if said[-1:] in (["before"], ["after"]) and parse([*words, Word(0, 0, "", ["now"])], "en"):
        return TimeError(f'{quoted(typed)} does not say {said[-1]} what. Add that, as in "2 days {said[-1]} 3 March".')
    return NotATimeError(typed)


@lru_cache(maxsize=2048)
def _parse_tokens(line: str, language: str) -> Parts | None:
    """A depth-first search for forms that cover the line. Each state is a place, a clause and the fields so far."""
    stack: list[tuple[int, str, dict[str, Fields]]] = [(0, "main", {"main": {}})]
    for _ in range(_MAX_STEPS):
        if not stack:
            break
        at, clause, said = stack.pop()
        if at < len(line):
            stack += reversed(list(_continuations(line, at, clause, said)))
        elif parts := _assembled(said, language):
            return parts
    return None


def _continuations(
    line: str, at: int, clause: str, said: dict[str, Fields]
) -> Iterator[tuple[int, str, dict[str, Fields]]]:
    for end, fields in _forms_at(line, at):
        target = "main" if fields.keys() & REPEAT_FIELDS else clause
        if (joined := merged(said[target], fields)) is not None:
            yield end, target, said | {target: joined}
    token = line[at : line.index(" ", at)]
    if (opened := _CLAUSES.get(token)) and not said.get(opened):
        yield at + len(token) + 1, opened, said | {opened: {}}
    if token == "dash":  # "tomorrow - 9am"
        yield at + len(token) + 1, clause, said


@lru_cache(maxsize=2048)
def _forms_at(line: str, at: int) -> list[tuple[int, Fields]]:
    found = []
    for form in forms():
        if match := form.pattern.match(line, at):
            fields = form.read(*(group.strip() for group in match.groups("")))
            if fields is not None:
                found.append((match.end(), fields))
    return found


def _assembled(said: dict[str, Fields], language: str) -> Parts | None:
    if not all(fields for clause, fields in said.items() if clause != "main"):
        return None
    main = Parts(**said["main"])
    start, end = (Parts(**said[clause]) if clause in said else None for clause in ("start", "end"))
    if main.repeats:
        return _repetition(main, start, end, language)
    first = main.joined(start) if start else main
    if first and end and not first.said:  # "until Friday"
        first, end = replace(end, is_deadline=True), None
    if first and end:
        return _range(first, end, language)
    if first and first.length and not (first.names_day or first.names_time or first.is_now):  # "for 10 minutes"
        first = replace(first, shift=first.length, length=None, is_deadline=True)
    return first and _settled(first, language)


def _repetition(main: Parts, start: Parts | None, end: Parts | None, language: str) -> Parts | None:
    if main.unit == "second":  # nothing repeats that often, so the word is the ordinal
        return None
    if start and start.said.keys() <= TIME_FIELDS | {"number"}:  # "every day from 3 to 5pm"
        joined, start = main.joined(start), None
        if not joined:
            return None
        main = joined
    if main.number and len(main.number) <= 4 and not main.clock:
        main = _with_number_as_hour(main)
    if end and end.number and main.clock:
        end = _with_number_as_hour(end)
    clauses = [clause and _settled(clause, language) for clause in (start, end)]
    if not _is_coherent(main) or [bool(clause) for clause in clauses] != [bool(start), bool(end)]:
        return None
    return replace(main, start=clauses[0], end=clauses[1])


def _range(first: Parts, last: Parts, language: str) -> Parts | None:
    """A bare number on one side is the same kind of thing as the other side: "3 to 5pm", "3 to 5 March"."""
    sides = []
    for side, other in ((first, last), (last, first)):
        if side.number and other.day and not (other.clock or side.day):
            side = replace(side, day=int(side.number), number=None)
        elif side.number and not side.clock and (other.clock or other.number or other.part):
            side = _with_number_as_hour(side)
        sides.append(_settled(side, language))
    start, end = sides
    if not (start and end) or start.length or end.length:
        return None
    has_common_kind = (start.names_day and end.names_day) or (start.names_time and end.names_time) or start.is_now
    return replace(start, end=end) if has_common_kind else None


def _with_number_as_hour(parts: Parts) -> Parts:
    digits = parts.number or ""
    hour, minute = (digits[:-2], int(digits[-2:])) if len(digits) > 2 else (digits, None)
    return replace(parts, clock=Clock.written(hour, minute), number=None)


def _settled(parts: Parts, language: str) -> Parts | None:
    """The parts with a bare number given its role, or None if they do not make one time."""
    said = parts.said.keys()
    if digits := parts.number:
        is_short = len(digits) <= 2
        if is_short and parts.weekdays and not said & {"day", "month", "step", "part", "period"}:
            if (language != "en" and not parts.clock) or int(digits) > 24:
                parts = replace(parts, day=int(digits), number=None)
            elif said <= {"number", "weekdays", "is_deadline"}:  # "Friday 9": only the calendar can tell
                return parts
        elif is_short and parts.period and parts.period[0] == "month" and not parts.day:
            parts = replace(parts, day=int(digits), number=None)
        has_day = bool(said & {"days", "weekdays", "part"})
        can_be_hour = said == {"number"} or (has_day and not parts.day) if is_short else has_day or parts.day
        if parts.number and not parts.clock and can_be_hour:
            parts = _with_number_as_hour(parts)
    if parts.shift and parts.days is not None and not (parts.offset or parts.shift.seconds or parts.shift.is_backwards):
        parts = replace(parts, offset=parts.shift, shift=None)  # "tomorrow in a week"
    elif parts.shift and parts.days == 0:
        parts = parts.without("days")  # "today in 2 hours"
    if parts.shift and language not in ("en", "zh"):
        parts = replace(parts, shift=replace(parts.shift, keeps_time=False))
    if parts.edge in ("early", "late") and said & {"days", "weekdays"} and not (parts.part or parts.period):
        parts = replace(parts, part="morning" if parts.edge == "early" else "evening")
    if parts.either and language != "en" and "." in parts.either and not parts.either.endswith(".00"):
        day, month = map(int, parts.either.split(".")[:2])  # where dates have dots, the day comes first
        parts = replace(parts, day=day, month=month, either=None) if month <= 12 else parts
    if parts.either and parts.either.count(".") == 1 and parts.part:
        return None  # "9.30 in the evening" is a time of day
    says_enough = parts.names_day or parts.names_time or parts.is_now or parts.later
    return (
        parts if says_enough and len(parts.weekdays or ()) < 2 + 4 * bool(parts.nth) and _is_coherent(parts) else None
    )


def _is_coherent(parts: Parts) -> bool:
    said = parts.said.keys()
    if parts.number or any(name in said and not said & needed for name, needed in _NEEDS.items()):
        return False
    if any(name in said and said & excluded for name, excluded in _EXCLUDES.items()):
        return False
    if parts.period and parts.period[0] != "year" and said & {"month", "season", "holiday", "either"}:
        return False
    is_exact = parts.clock or parts.is_now or parts.part in ("noon", "midnight")
    if parts.offset and parts.offset.seconds and not is_exact:
        return False  # hours cannot be counted from a whole day
    if parts.month and parts.weekdays and not said & {"day", "nth", "toward", "repeats"}:
        return False
    if parts.holiday and parts.weekdays and not parts.toward:
        return False  # "Easter Monday" is a holiday of its own
    if parts.clock and parts.month and not (parts.day or parts.nth or parts.edge or parts.repeats):
        return False  # in "at 3 March", 3 is the day
    if parts.year and not (parts.month or parts.either or parts.holiday or parts.season):
        return not said & {"weekdays", "days", "day", "part", "clock", "period"} or bool(parts.nth)  # "Friday 2030"
    if parts.shift and parts.shift.seconds:
        return not (parts.names_time or parts.weekdays or parts.day)
    return not (parts.later and said - {"later", "is_deadline", "days", "part", "period", "clock", "half"})
