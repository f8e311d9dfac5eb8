"""Times as people type them. Code takes the time of day and the weekdays; dateparser takes dates and spans."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from dateutil.relativedelta import relativedelta

from elroy_like import dates, text
from elroy_like.agenda import chinese
from elroy_like.agenda.schedule import Moment, last_instant
from elroy_like.errors import ElroyError

DAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_TEENS = ("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = dict(zip(_NUMBERS + _TEENS + _TENS, [*range(1, 20), *range(20, 100, 10)], strict=True))
NUMBER = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_NUMBERS[:9])}))?|{'|'.join(_TEENS + _NUMBERS)})"
_PARTS_OF_DAY = {"morning": 9, "noon": 12, "midday": 12, "afternoon": 15, "evening": 18, "night": 20, "tonight": 20}
_LANGUAGES = ["de", "fr", "es", "pt", "it", "nl", "sv", "pl", "ru", "uk", "tr", "ja", "zh"]
_MAX_CHARACTERS = 200
_SPAN = r"\d+(?:\.\d+)? ?(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?|months?|years?)"
_CLOCKS = (
    r"(?:(?:at|@) ?)?(?<![\d:./-])(?P<hour>\d{1,2})(?:[:.]?(?P<minute>\d\d))?(?::(?P<second>\d\d))? ?(?P<half>[ap])m\b",
    r"(?:(?:at|@|um|à|a las) ?)?(?<![\d:])(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?: uhr)?",
    r"(?:\b(?:um|à|às|om|alle) |(?<=[^\W\d] )|(?<=\d{4} ))(?P<hour>\d{1,2})(?P<exact> ?uhr|h)(?P<minute>\d\d)?\b",
    r"(?:\b(?:at|a las|um|alle) |@ ?)(?P<hour>\d{1,2})(?:\.(?P<minute>\d\d))?(?: o'?clock)?(?![\w/.-])",
    r"(?:\bat |@ ?|(?<=tomorrow )|(?<=day )|(?<=night ))(?P<hour>\d{1,2})(?P<minute>\d\d)(?: ?h(?:rs)?)?(?![\w/.-])",
    r"\b(?P<hour>\d{1,2}) o'?clock",
    r"(?:(?<=tomorrow )|(?<=day )|(?<=night )|(?<=morning )|^(?=\d+$))(?P<hour>\d{1,2})$",
)
_SPELLINGS = {
    r"\b([ap])\.m\.?": r"\1m",
    r"\b(?:tmrw?|tomorow|tommorr?ow)\b": "tomorrow",
    r"\b12 (noon|midnight)\b": r"\1",
    r"\bhalf an? hour\b": "30 minutes",
    r"\ban hour and a half\b": "90 minutes",
    r"\ba quarter of an hour\b": "15 minutes",
    r"\ba couple of\b": "2",
    r"\ba fortnight\b": "2 weeks",
    r"\ban? (?=second|minute|hour|day|week|month|year)": "1 ",
    r"\b(\d+) and a half\b": r"\1.5",
    r"\bhalf past (\d+)": r"\1:30",
    r"\b(?:a )?quarter past (\d+)": r"\1:15",
}


class NotATimeError(ElroyError):
    """The words name no time at all, as opposed to one that is ambiguous, past or impossible."""


def resolve(typed: str, now: datetime) -> Moment:
    """A day or a time that is still to come. A past one is taken as meant only if it is written with its year."""
    moment = read(typed, now)
    if is_past(moment, now) and str(moment.year) not in normalise(typed):
        raise past_error(typed, moment)
    return moment


def is_past(moment: Moment, now: datetime) -> bool:
    return last_instant(moment, now.tzinfo or UTC) < now - timedelta(minutes=1)  # "09:00" at 09:00:20 will do


def past_error(typed: str, moment: Moment) -> ElroyError:
    written = f"{moment:%Y-%m-%d %H:%M}" if isinstance(moment, datetime) else moment
    return ElroyError(f"{_quoted(typed)} is in the past ({written}). Give a time that is still to come.")


def read(typed: str, now: datetime) -> Moment:
    """A day or a time, past or not. Where the words leave the day open, it is the next that fits."""
    if len(typed) > _MAX_CHARACTERS:
        raise _not_a_time(typed)
    rest, zone = _take_zone(unicodedata.normalize("NFKC", typed).strip())
    now = now.astimezone(zone or now.tzinfo)
    try:
        moment = _iso(rest, now) or _spelled(normalise(rest), typed, now)
    except OverflowError:
        moment = date.max
    if not 1 < moment.year < 9999:
        raise ElroyError(f"{_quoted(typed)} is too far off. Give a nearer time.")
    return moment


def normalise(typed: str) -> str:
    words = unicodedata.normalize("NFKC", typed).lower().replace("’", "'")
    words = " ".join((chinese.translate(words) if text.is_unspaced(words) else words).replace(",", " ").split())
    words = re.sub(
        rf"\b{NUMBER}\b", lambda match: str(sum(map(_VALUES.__getitem__, re.split("[ -]", match[0])))), words
    )
    for pattern, plain in _SPELLINGS.items():
        words = re.sub(pattern, plain, words)
    return words.strip(" .!。")


def _take_zone(typed: str) -> tuple[str, tzinfo | None]:
    if named := re.search(r"\s(?:in )?\(?([A-Za-z]{2,}/[A-Za-z_/-]+|UTC|GMT|utc|gmt)\)?$", typed):
        return typed[: named.start()], dates.zone_named(named[1])
    if offset := re.search(r"\s(?:(?:UTC|GMT)([+-][01]?\d)(?::?(\d\d))?|([+-][01]\d):?(\d\d))$", typed):
        hours, minutes = offset[1] or offset[3], offset[2] or offset[4] or "0"
        return typed[: offset.start()], timezone(timedelta(hours=int(hours), minutes=int(hours[0] + minutes)))
    if short := re.search(r"[\dmM]\s(?!SAT|OCT)([A-Z]{1,3}T)$", typed):
        raise ElroyError(f"{short[1]} can stand for several zones. Name one, such as America/New_York.")
    return typed, None


def _iso(typed: str, now: datetime) -> Moment | None:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d(?:[Tt ]\d\d:\d\d[\d:.,+Zz-]*)?|\d{8}(?:T\d+Z?)?|\d{4}-W\d\d-\d", typed):
        return None
    try:
        moment = datetime.fromisoformat(typed.upper()) if len(typed) > 10 else date.fromisoformat(typed)
    except ValueError as error:
        raise ElroyError(f"{typed} is not a date: {error}. Give one that exists.") from None
    if not isinstance(moment, datetime):
        return moment
    if not moment.tzinfo:
        return _on_the_clock(moment.date(), moment.time().replace(microsecond=0), now)
    local = moment.astimezone(now.tzinfo)
    return local if local.utcoffset() == moment.utcoffset() else moment


def _spelled(words: str, typed: str, now: datetime) -> Moment:
    if span := re.fullmatch(rf"(?:in |after |for |\+ ?)?((?:{_SPAN}(?: and | )?)+)(?:from now|later)?", words):
        words = "in " + re.sub(r"(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)", " ", span[1].strip())
        rest, clock, days_on = re.sub(r" ([dw])\b", lambda m: " days" if m[1] == "d" else " weeks", words), None, 0
    else:
        rest, clock, days_on = _take_clock(words, now)
    rest = re.sub(r"^(?:(?:on|at|by|until|till|from|starting|the|for)(?: |$))+|(?: (?:on|at|of))+$", "", rest).strip()
    if not rest and not clock:
        raise _not_a_time(typed)
    # dateparser would take one of them, or drop both.
    if re.search(r"\d ?[ap]m\b|\d:\d\d", rest) or re.search(r"\d ?(?:–|to|or|and) ?[\d:]+ ?[ap]m\b", words):
        raise ElroyError(f"{_quoted(typed)} names more than one time of day. Give one.")
    # With no day named, or only a weekday, a time that has gone by today means the next such day.
    earliest = now.date() + timedelta(bool(clock and not days_on and clock < now.time().replace(second=0)))
    day = _day(rest, typed, now, earliest) if rest else earliest
    if clock:
        return _on_the_clock(dates.day_of(day) + timedelta(days_on), clock, now)
    return day


def _take_clock(words: str, now: datetime) -> tuple[str, time | None, int]:
    """The other words, the time of day, and 1 if that is after the midnight which ends the day named."""
    match = next((found for pattern in _CLOCKS if (found := re.search(pattern, words))), None)
    rest = f"{words[: match.start()]} {words[match.end() :]}" if match else words
    part = re.search(rf"(?:\b(?:in the|at|this) )?\b({'|'.join(_PARTS_OF_DAY)}|midnight)\b", rest)
    if part:
        is_today = part[0].startswith(("this", "tonight"))
        rest = f"{rest[: part.start()]} {'today' if is_today else ''} {rest[part.end() :]}"
    rest, named = " ".join(rest.split()), part[1] if part else ""
    if not match:
        return rest, time(_PARTS_OF_DAY.get(named, 0)) if named else None, int(named == "midnight")
    given = match.groupdict()
    hour, minute, second = (int(given.get(key) or 0) for key in ("hour", "minute", "second"))
    if hour > (12 if given.get("half") else 24) or minute > 59 or second > 59 or (hour == 24 and minute):
        raise ElroyError(f"{_quoted(match[0].strip())} is not a time of day. Give one such as 9:30am or 21:30.")
    if given.get("half"):
        hour = hour % 12 + (12 if given["half"] == "p" else 0)
    elif named in ("night", "tonight", "midnight") and (hour == 12 or hour < 5):
        hour = hour % 12 + 24
    elif named:
        is_late = named != "morning" and hour < (5 if named in ("noon", "midday") else 12)
        hour = hour + 12 if is_late else hour % 12 if named == "morning" and hour == 12 else hour
    elif not given.get("exact") and not given["hour"].startswith("0") and hour < 12:
        # Few mean the small hours, and "at 8" in the afternoon may be tonight or tomorrow.
        is_between = not rest and not given.get("minute") and hour <= now.hour < hour + 12
        if hour < (6 if given.get("minute") else 7) or is_between:
            both = f"{hour:02}:{minute:02} or {hour + 12}:{minute:02}"
            raise ElroyError(f"That time is ambiguous: it could be {both}. Give one of those, or add am or pm.")
    return rest, time(hour % 24, minute, second), hour // 24


def _day(words: str, typed: str, now: datetime, earliest: date) -> Moment:
    today = now.date()
    words = re.sub(r"^(?:this )?weekend$", "sunday" if today.weekday() == 6 else "saturday", words)
    words = re.sub(rf"^next week (?:on )?({WEEKDAY})$|^({WEEKDAY}) (?:of )?next week$", r"\1\2 of week 1", words)
    if match := re.fullmatch(rf"(?:(this|next|coming|this coming) )?({WEEKDAY})(?: of week (\d))?", words):
        wanted = DAY_NAMES.index(match[2][:3])
        if match[3]:
            return today + timedelta(wanted - today.weekday() + 7 * int(match[3]))
        start = today + timedelta(1) if match[1] == "next" else earliest
        return start + timedelta((wanted - start.weekday()) % 7)
    if match := re.fullmatch(r"(?:end|last day) of (?:the |this |(next) )?month", words):
        return today + relativedelta(months=bool(match[1]), day=31)
    if match := re.fullmatch(r"(\d{1,2})(?:st|nd|rd|th)( of next month)?", words):
        months = [earliest + relativedelta(months=n, day=1) for n in range(3)]
        return _first_real([today + relativedelta(months=1, day=1)] if match[2] else months, int(match[1]), earliest)
    if days := {"today": "0", "day after tomorrow": "2", "in 3 days' time": "3"}.get(words):
        return today + timedelta(int(days))
    weekday = re.match(rf"({WEEKDAY})\.? (?:the )?(?=.*\d)", words)
    day = _date(words[weekday.end() :] if weekday else words, typed, now)
    if weekday and DAY_NAMES[day.weekday()] != weekday[1][:3]:
        raise ElroyError(f"{dates.day_of(day)} is a {day:%A}, unlike in {_quoted(typed)}. Correct the day or the date.")
    return day


def _date(words: str, typed: str, now: datetime) -> Moment:
    if match := re.fullmatch(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})", words):
        return _dated(int(match[1]), int(match[2]), int(match[3]), now.date())
    if re.fullmatch(r"\d{1,2}\.(?:00|1[3-9]|[2-5]\d)", words):
        raise ElroyError(
            f"{_quoted(words)} is ambiguous. Write a time as {words.replace('.', ':')}, or name the month."
        )
    if match := re.fullmatch(r"(\d{1,2})([-/.])(\d{1,2})(?:\2(\d{4}|\d\d)?)?", words):
        one, other, year = int(match[1]), int(match[3]), int(f"20{match[4]}"[-4:]) if match[4] else 0
        if one != other and 0 < min(one, other) <= max(one, other) <= 12:
            both = " or ".join(str(_dated(year, *pair, now.date())) for pair in ((other, one), (one, other)))
            raise ElroyError(f"{_quoted(words)} is ambiguous: it could be {both}. Give one of those.")
        return _dated(year, min(one, other), max(one, other), now.date())
    day = r"(\d{1,2})(?:st|nd|rd|th|\.)?"
    if match := re.fullmatch(rf"(?:{day} ?(?:of )?({MONTH})\.?|({MONTH})\.? (?:the )?{day})(?: (\d{{4}}))?", words):
        return _dated(int(match[5] or 0), month_number(match[2] or match[3]), int(match[1] or match[4]), now.date())
    return _by_library(words, typed, now)


def month_number(name: str) -> int:
    return "janfebmaraprmayjunjulaugsepoctnovdec".index(name[:3]) // 3 + 1


def _dated(year: int, month: int, day: int, today: date) -> date:
    """Without a year, the next such date."""
    if not 1 <= month <= 12:
        raise ElroyError(f"That is not a date: there is no month {month}. Give one such as 2027-03-22.")
    years = [year] if year else range(today.year, today.year + 9)
    return _first_real([date(each, month, 1) for each in years], day, date.min if year else today)


def _first_real(months: list[date], day: int, earliest: date) -> date:
    for month in months:
        with suppress(ValueError):
            if month.replace(day=day) >= earliest:
                return month.replace(day=day)
    name = calendar.month_name[months[0].month] + (f" {months[0].year}" if len(months) == 1 else "")
    raise ElroyError(f"That is not a date: {name} has no day {day}. Give one that exists.")


def _by_library(words: str, typed: str, now: datetime) -> Moment:
    from dateparser.date import DateDataParser

    base = now.replace(tzinfo=None)
    settings = {"RELATIVE_BASE": base, "PREFER_DATES_FROM": "future", "RETURN_TIME_AS_PERIOD": True, "TIMEZONE": "UTC"}
    # Trying all of its languages takes seconds, and finds dates in ordinary words.
    readings = (DateDataParser(each, settings=settings).get_date_data(words) for each in (["en"], _LANGUAGES))
    reading = next((each for each in readings if each.date_obj), None)
    if not reading or not reading.date_obj or reading.date_obj.tzinfo or words.isdecimal():
        raise _not_a_time(typed)
    found = reading.date_obj
    if set(re.findall(r"\b\d{3,}$|^\d{3,}(?= to)", words)) - {str(found.year)}:  # it passes over a stray number
        raise _not_a_time(typed)
    if reading.period == "time" or words == "now":
        if found.second == base.second:  # a span: it is counted in real time, not on the clock
            return (now.astimezone(UTC) + (found - base)).astimezone(now.tzinfo)
        return _on_the_clock(found.date(), found.time(), now)
    if reading.period in ("month", "year") and not re.match(r"in \d|next (?:month|year)$", words):
        raise NotATimeError(f"{_quoted(typed)} names no day. Give one, such as 3 March.")
    if re.fullmatch(rf"in (?:{_SPAN}(?: and | )?)+", words):
        return found.replace(tzinfo=now.tzinfo).astimezone(UTC).astimezone(now.tzinfo)
    return found.date()


def _on_the_clock(day: date, clock: time, now: datetime) -> datetime:
    moment = datetime.combine(day, clock, now.tzinfo)
    other = moment.replace(fold=1)
    if moment.utcoffset() == other.utcoffset():
        return moment
    if moment.timestamp() > other.timestamp():
        raise ElroyError(
            f"{clock:%H:%M} does not exist on {day} in {now.tzinfo}: the clocks go forward. Give another time."
        )
    both = " or ".join(each.isoformat(timespec="minutes") for each in (moment, other))
    raise ElroyError(f"{clock:%H:%M} is ambiguous on {day} in {now.tzinfo}: the clocks go back. Give {both}.")


def _not_a_time(typed: str) -> NotATimeError:
    return NotATimeError(f'{_quoted(typed)} is not a date or time. Try "tomorrow 9am", "3 March" or "in 2 hours".')


def _quoted(typed: str) -> str:
    return f'"{text.shorten(typed, 60)}"'
