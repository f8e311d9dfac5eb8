"""When an agenda item happens, from the words for its time and for its repetition."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, tzinfo

from elroy_like import clock
from elroy_like.times import dates, days, grammar, moments, periods, repeats, rules
from elroy_like.times.dates import Moment
from elroy_like.times.errors import TimeError, cannot_repeat, quoted
from elroy_like.times.parts import DAY_FIELDS, TIME_FIELDS, Parts, Span
from elroy_like.times.repeats import Repetition
from elroy_like.times.rules import Rule


@dataclass(frozen=True)
class Timing:
    """An agenda item's first occurrence, and how it repeats."""

    first: Moment
    ends: Moment | None = None  # of the first occurrence: a time, or its last day
    rule: Rule | None = None
    after_done: bool = False  # the rule counts from the day of completion


def resolve(at: str, every: str, now: datetime, guess: bool = False, former: Moment | None = None) -> Timing:
    """Read the words for an item's time (`at`) and for its repetition (`every`).

    Either text may hold any of the parts. An item that is moved keeps the day of its `former` time, unless they
    name another.
    """
    at, now = moments.in_its_zone(at, now)
    every, now = moments.in_its_zone(every, now)
    typed = at if at == every else f"{every} {at}".strip()
    with moments.within_the_calendar(typed):
        exact = moments.written_in_full(at, now)
        repetition, start = _read("" if exact else at, every, now, guess)
        if exact and start.given:  # "2027-03-22" with "every day at 9am"
            repetition, start = _read(at.replace("T", " "), every, now, guess)
            exact = None
        if isinstance(former, datetime):
            start = moments.near(start, former)
        if former and start.names_time and not (start.names_day or (start.end and start.end.names_day)):
            on_day = replace(start, days=(dates.day_of(former) - now.date()).days)
            begins, _ = periods.start_and_end(on_day, now, guess)
            if not moments.is_past(begins, now):
                start = on_day
        first, ends = (exact, None) if exact or not start.given else _start(start, repetition, now, guess)
        if first:
            moments.refuse_past(first, typed, now)
        if repetition:
            return _repeating(repetition, first, ends, typed, now)
    if not first:
        raise TimeError('No time was given. Try "tomorrow 9am", "3 March" or "in 2 hours".')
    return Timing(first, ends)


def in_the_week_of(typed: str, day: date, now: datetime) -> str:
    """The words with their week named, if they give only a weekday: "Friday" for next week's choir is next week's."""
    with suppress(TimeError):
        parts = grammar.read(typed)
        week = days.around(day, "week").first
        if parts.weekdays and not (parts.given.keys() & {*DAY_FIELDS, "step", "repeats"}) - {"weekdays"}:
            wanted = week + timedelta((parts.weekdays[0] - week.weekday()) % 7)
            dated = f"{typed} {wanted}"
            return dated if wanted >= now.date() and _is_readable(dated) else typed
    return typed


def span(typed: str) -> Span:
    """Read an amount of time, such as "an hour and a half"."""
    with suppress(TimeError):
        parts = grammar.read(typed).without("is_deadline")
        if parts.shift and parts.given.keys() == {"shift"} and not parts.shift.is_backwards:
            return parts.shift
    raise TimeError(f'{quoted(typed)} is not an amount of time. Give one such as "2 hours".')


def is_shift(typed: str) -> bool:
    """Whether the words are such as "an hour later", which for an item counts from its own time, and not from now."""
    with suppress(TimeError):
        return span(typed).is_later
    return False


def is_repeating(typed: str) -> bool:
    """Whether the text is a rule, or words that repeat."""
    if rules.is_rule(typed):
        return True
    try:
        words, _ = moments.in_its_zone(typed, clock.now())
        return bool(grammar.read(words).repeats)
    except TimeError:
        return False


def from_header(written: str, first: Moment, zone: tzinfo, is_anchored: bool) -> Timing:
    """Read the `repeat` field of a note's header. `is_anchored` says whether the header has a due date.

    The repetition starts at `first`, unless its words give a time or it is not anchored.
    """
    now = moments.start_of_day(dates.day_of(first), zone)
    repetition = _repetition(written, now)
    if is_anchored and not repetition.start.given:
        return Timing(first, None, repetition.rule, repetition.after_done)
    start, ends = _start(repetition.start, repetition, now, guess=False) if repetition.start.given else (None, None)
    return _repeating(repetition, start, ends, written, now)


def _repetition(typed: str, now: datetime) -> Repetition:
    if not rules.is_rule(typed):
        return repeats.of(grammar.read(typed, as_repetition=True), typed, now)
    try:
        return Repetition(rules.parse(typed), Parts())
    except ValueError as error:
        raise cannot_repeat(typed, str(error)) from None


def _read(at: str, every: str, now: datetime, guess: bool) -> tuple[Repetition | None, Parts]:
    """The repetition, if there is one, and all that the two texts say about the start."""
    # Beside `every`, `at` may be words that mean something only as a repetition, such as "other Monday".
    if at and (is_repeating(at) or (every and not _is_readable(at) and _is_readable(at, as_repetition=True))):
        repetition = _with_both(at, every, now)
        return repetition, repetition.start
    start = grammar.read(at) if at else Parts()
    if not every:
        return None, start
    one_time = _as_one_time(every) if guess and at else None
    if one_time and (joined := start.joined(one_time)):
        return None, joined
    repetition = _repetition(every, now)
    if start.bare_number:  # "Friday 9"
        start = grammar.read(f"every {at}").without("repeats")
    is_window = start.is_deadline or (start.period == ("week", 0) and not start.weekdays)
    if is_window and not rules.is_rule(every):  # "every day" with "until Friday" or "this week"
        return _read("", f"{every} {at}", now, guess)
    return repetition, _joined(start, repetition.start, at, every)


def _joined(one: Parts, other: Parts, at: str, every: str) -> Parts:
    if not (joined := one.joined(other)):
        raise TimeError(f"{quoted(at)} and {quoted(every)} name different times. Give one.")
    return joined


def _is_readable(typed: str, as_repetition: bool = False) -> bool:
    try:
        return bool(grammar.read(typed, as_repetition))
    except TimeError:
        return False


def _as_one_time(every: str) -> Parts | None:
    """The parts of an `every` that does not repeat, such as "8am" or "tomorrow". Models pass those."""
    try:
        parts = grammar.read(every)
    except TimeError:
        return None
    is_once = parts.days is not None or parts.step in ("this", "next") or (parts.clock and not parts.names_day)
    return parts if is_once and not parts.repeats else None


def _with_both(at: str, every: str, now: datetime) -> Repetition:
    """The repetition in `at`, where `every` is empty, says the same again, or adds to it."""
    if not every or every == at:
        return _repetition(at, now)
    if rules.is_rule(at) or rules.is_rule(every):
        rule, words = (at, every) if rules.is_rule(at) else (every, at)
        return replace(_repetition(rule, now), start=grammar.read(words, as_repetition=True).only(TIME_FIELDS))
    if not (_is_readable(every, as_repetition=True) or _as_one_time(every)):
        # "every 3 weeks" with "after I last did it"
        return _repetition(f"{at} {every}", now)
    other = _as_one_time(every) or grammar.read(every, as_repetition=True)
    return repeats.of(_joined(grammar.read(at, as_repetition=True), other, at, every), at, now)


def _start(start: Parts, repetition: Repetition | None, now: datetime, guess: bool) -> tuple[Moment, Moment | None]:
    """Resolve when the first occurrence starts and, if the words say so, ends."""
    if repetition and start.clock and not (start.names_day or start.end or start.length):
        # The rule names the days, so "at 9" is the morning's whatever the time is now.
        return moments.from_parts(start, now, guess, moments.pick_time(start, now, date.max, guess)), None
    is_in_a_period = repetition and (
        (start.month and repetition.rule.frequency != "YEARLY") or (start.period and repetition.rule.parts)
    )
    if is_in_a_period and not (start.day or start.weekdays or start.edge):  # "every Monday, starting next week"
        start = replace(start, edge="start")
    return periods.start_and_end(start, now, guess)


def _repeating(repetition: Repetition, start: Moment | None, ends: Moment | None, typed: str, now: datetime) -> Timing:
    """The timing of a repetition, with its start and end moved to the first day that fits its rule."""
    rule = repetition.rule
    if repetition.keeps_weekday and start:
        rule = repeats.on_the_weekday_of(rule, dates.day_of(start))
    try:
        first = repeats.anchored(rule, start, now)
    except ValueError as error:
        raise cannot_repeat(typed, str(error)) from None
    if start and ends:
        ends += dates.day_of(first) - dates.day_of(start)
    return Timing(first, ends, rule, repetition.after_done)
