"""Dates and times as they are written in files."""

import re
import unicodedata
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, tzinfo

Moment = date | datetime  # a whole day, or a time of day on one


def parse(value: str) -> date | datetime:
    """Read a written date, or date and time. The ValueError says why a value is neither, or is ambiguous."""
    value = unicodedata.normalize("NFKC", value).strip().removeprefix("[[").removesuffix("]]")
    try:
        if re.fullmatch(r"\d{10}|\d{13}", value):  # other tools write epoch seconds or milliseconds
            return datetime.fromtimestamp(int(value[:10]), UTC)
        moment = date.fromisoformat(value) if len(value) <= 10 else datetime.fromisoformat(value)
    except ValueError:
        moment = _parse_spelled(value)
    if is_too_far_off(moment):
        raise ValueError(f"{value} is too far off; give a nearer date, or none")
    return moment


def _parse_spelled(value: str) -> date | datetime:
    """Read a date that is not in ISO 8601, such as "3 March 2027"."""
    from dateutil import parser

    spelled = re.sub(r"(\d{4})年\s*(\d+)月\s*(\d+)[日号]", r"\1-\2-\3 ", value)
    year_first = bool(re.match(r"\d{4}", spelled))
    try:
        # Two different defaults show which parts the value itself gave.
        first = parser.parse(spelled, default=datetime(2000, 1, 1, 0), tzinfos=_only_offsets)
        second = parser.parse(spelled, default=datetime(2004, 3, 3, 1), tzinfos=_only_offsets)
        swapped = parser.parse(spelled, default=first, dayfirst=not year_first, tzinfos=_only_offsets)
    except (ValueError, OverflowError):
        raise ValueError(f"{value} is not a date") from None
    if first.date() != second.date():
        raise ValueError(f"{value} is not a whole date; write it as YYYY-MM-DD")
    if swapped.date() != first.date():
        raise ValueError(f"{value} could be {swapped.date()} or {first.date()}; write it as YYYY-MM-DD")
    return first if first.hour == second.hour else first.date()


def _only_offsets(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("abbreviations such as CST name several zones")
    return offset


def is_too_far_off(moment: date) -> bool:
    """Whether a date is so near an end of the calendar that a change of zone could overflow."""
    return not MINYEAR < moment.year < MAXYEAR


def day_of(moment: date | datetime) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def instant(moment: date | datetime, zone: tzinfo) -> datetime:
    """A moment as a time with a zone. A day stands for its start, and a time without a zone is local to `zone`."""
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time(), zone)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
