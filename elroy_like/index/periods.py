"""The stretch of time that a question names: "last week", "in March", "8 May 2023", "上个月"."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from elroy_like import text

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_CALENDAR = (
    r"(?<!\d)(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)",
    r"(?:(?P<year>\d{4})年)?(?P<month>\d\d?|十[一二]?|[一二三四五六七八九])月(?:(?P<day>\d\d?)[日号])?",
    rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? (?:of )?{_YEAR}",
    rf"\b(?:in|during|last|this|of|early|late|mid)[ -]{_MONTH}",
)
_SEASON = (
    r"(?:\b(?:in|during|last|this|about) (?:the )?|(?=[春夏秋冬]天))"
    rf"(?P<season>(?:spring|summer|autumn|fall|winter)\b|[春夏秋冬]天)(?: (?:of )?{_YEAR})?"
)
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12, "春天": 3, "夏天": 6, "秋天": 9, "冬天": 12}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CHINESE_MONTHS = (*"一二三四五六七八九十", "十一", "十二")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_RELATIVE = {
    r"\bday before yesterday\b|前天": ("day", 2),
    r"\byesterday\b|\blast night\b|昨[天晚]": ("day", 1),
    r"\btoday\b|\bthis morning\b|今天": ("day", 0),
    r"\b(?:last|past) week(?:end)?\b(?! of)|上个?(?:周|星期)": ("week", 1),
    r"\bthis week\b|[这本]个?(?:周|星期)": ("week", 0),
    r"\b(?:last|past) month\b|上个?月": ("month", 1),
    r"\bthis month\b|这个月|本月": ("month", 0),
    r"\b(?:last|past) year\b|去年": ("year", 1),
    r"\bthis year\b|今年": ("year", 0),
}
_SLACK_DAYS = 7  # people tell of a thing in the days around it


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    yearless: bool = False  # then it is the latest such period, and earlier years' count for less

    def closeness(self, day: date) -> float:
        """1 inside the period, falling to 0 within a week of it."""
        if self.yearless and (years := round((self.first - day).days / 365.25)) > 0:
            return 0.7 * self._closeness(day + relativedelta(years=years))
        return self._closeness(day)

    def _closeness(self, day: date) -> float:
        distance = max((self.first - day).days, (day - self.last).days, 0)
        return 0.7 * max(0.0, 1 - distance / (_SLACK_DAYS + 1)) if distance else 1.0


def named_in(question: str, today: date) -> Period | None:
    question = text.fold(question)
    for read in (_calendar, _season, _relative):
        with suppress(ValueError, OverflowError):  # 31 February names no period
            if period := read(question, today):
                return period
    year = re.search(rf"\b(?:in|during|of) {_YEAR}|(?<!\d)(\d{{4}})年", question)
    return _span(date(max(2, int(year[1] or year[2])), 1, 1), "year") if year else None


def _calendar(question: str, today: date) -> Period | None:
    for pattern in _CALENDAR:
        if match := re.search(pattern, question):
            parts = match.groupdict()
            names = _CHINESE_MONTHS if text.is_unspaced(parts["month"]) else _MONTHS
            month = int(parts["month"]) if parts["month"].isdigit() else names.index(parts["month"][:3]) + 1
            first = date(int(parts.get("year") or today.year), month, int(parts.get("day") or 1))
            return _latest(_span(first, "day" if parts.get("day") else "month"), bool(parts.get("year")), today)
    return None


def _season(question: str, today: date) -> Period | None:
    """In the northern hemisphere."""
    if not (match := re.search(_SEASON, question)):
        return None
    first = date(int(match["year"] or today.year), _SEASONS[match["season"]], 1)
    return _latest(Period(first, first + relativedelta(months=3, days=-1)), bool(match["year"]), today)


def _relative(question: str, today: date) -> Period | None:
    if match := re.search(rf"\b(\d+|a|{'|'.join(_NUMBERS)}) (day|week|month|year)s? ago\b", question):
        count = int(match[1]) if match[1].isdigit() else 1 if match[1] == "a" else _NUMBERS.index(match[1]) + 1
        return _back(today, match[2], count)
    if match := re.search(rf"\b(?:last|on) ({'|'.join(_WEEKDAYS)})\b", question):
        return _back(today, "day", (today.weekday() - _WEEKDAYS.index(match[1]) - 1) % 7 + 1)
    return next((_back(today, *step) for pattern, step in _RELATIVE.items() if re.search(pattern, question)), None)


def _back(today: date, unit: str, count: int) -> Period:
    starts = {"week": today - timedelta(today.weekday()), "month": today.replace(day=1), "year": date(today.year, 1, 1)}
    return _span(starts.get(unit, today) - _step(unit) * count, unit)


def _span(first: date, unit: str) -> Period:
    return Period(first, first + (_step(unit) - relativedelta(days=1)))


def _step(unit: str) -> relativedelta:
    return relativedelta(years=unit == "year", months=unit == "month", days={"day": 1, "week": 7}.get(unit, 0))


def _latest(period: Period, has_year: bool, today: date) -> Period:
    back = relativedelta(years=0 if has_year or period.first <= today else 1)
    return Period(period.first - back, period.last - back, not has_year)
