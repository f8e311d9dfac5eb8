"""Resolving the words that a model says name a time. The date is added beside them, and replaces nothing."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from elroy_like.models.learning import Proposal
from elroy_like.times import days, finding, grammar, moments, periods
from elroy_like.times.days import Period
from elroy_like.times.errors import TimeError
from elroy_like.times.parts import Parts

_LONGEST_PHRASE = 80  # characters


@dataclass(frozen=True)
class Dated:
    text: str
    expires: date | None = None
    due: date | datetime | None = None  # the time of a commitment that could go on the agenda


def resolve(proposal: Proposal, said_at: datetime) -> Dated:
    """A proposal's text with dates added, its expiry and its due time. Words that cannot be read get no date."""
    today, words = said_at.date(), proposal.text
    past, due, until = _parts(proposal.past), _parts(proposal.due), _parts(proposal.until)
    lasts = _period(until, today)
    for phrase, parts, period in (
        (proposal.past, past, _period(past, today, looking_back=True)),
        (proposal.due, due, _period(due, today)),
        (proposal.until, until, lasts),
    ):
        if parts and period and not parts.year:
            words = _with_date(words, phrase, period)
    is_named = proposal.due.casefold() in proposal.text.casefold()
    expires = lasts.last if lasts and lasts.last >= today else None
    return Dated(words, expires, _due_moment(due, said_at) if is_named else None)


def _parts(phrase: str) -> Parts | None:
    if not phrase or len(phrase) > _LONGEST_PHRASE:
        return None
    try:
        parts = grammar.read(phrase)
    except TimeError:
        found = finding.find(phrase)  # The model may have taken a word too many, as in "since last week".
        if len(found) != 1:
            return None
        parts = found[0].parts
    return None if parts.repeats else parts


def _period(parts: Parts | None, today: date, looking_back: bool = False) -> Period | None:
    if parts and (parts.names_day or parts.length):
        with suppress(TimeError, ValueError, OverflowError):
            period = periods.from_parts(parts, today, looking_back)
            if looking_back and parts.shift and not parts.weekdays:  # "Three years ago" is no exact day.
                period = days.around(period.first, parts.shift.unit)
            return None if looking_back and period.first > today else period
    return None


def _due_moment(parts: Parts | None, said_at: datetime) -> date | datetime | None:
    """When a commitment is due. Only a single day makes a commitment: "in March" does not."""
    period = _period(parts, said_at.date())
    if parts and period and period.first == period.last >= said_at.date():
        with suppress(TimeError, ValueError, OverflowError):
            return moments.from_parts(parts, said_at, guess=True)
    return None


def _with_date(words: str, phrase: str, period: Period) -> str:
    found = re.search(re.escape(phrase.rstrip(".。")), words, re.IGNORECASE)
    written = _in_digits(period)
    if not found or written in words:
        return words
    end = found.end()
    if words[end - 1 : end + 1].isascii():  # The date follows a whole word, also in "tomorrow's".
        end += len(re.findall(r"^(?:'s\b|[A-Za-z]*)", words[end:])[0])
    return f"{words[:end]} ({written}){words[end:]}"


def _in_digits(period: Period) -> str:
    """A period in digits, which read alike in every language."""
    first, last = period.first, period.last
    if first == last:
        return str(first)
    if first.day == 1 and (last + timedelta(1)).day == 1 and first.year == last.year:
        if first.month == last.month:
            return f"{first:%Y-%m}"
        if (first.month, last.month) == (1, 12):
            return str(first.year)
    return f"{first} – {last}"
