"""Resolving the days that parts name. An open date is the next that fits, or the latest when looking back."""

import calendar
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from elroy_like import region
from elroy_like.times import vocabulary
from elroy_like.times.errors import TimeError
from elroy_like.times.parts import LAST, SATURDAY, SUNDAY, Parts

_SLACK_DAYS = 7  # people tell of a thing in the days around it
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_YEARS_SEARCHED = 9  # 29 February can be eight years off
_MONTHS_SEARCHED = 15  # "Friday the 13th" can be fourteen months off
_NEAR_MISS = 0.7  # the weight of a day that is beside a period, or in it in another year


@dataclass(frozen=True)
class Period:
    """A stretch of days, with both ends included."""

    first: date
    last: date
    yearless: bool = False  # in a search, it is the latest such period, and earlier years' count for less

    def closeness(self, day: date) -> float:
        """How well a day fits the period: 1 inside it, falling to 0 within a week of it."""
        if self.yearless and (years := round((self.first - day).days / 365.25)) > 0:
            return _NEAR_MISS * self._closeness(day + relativedelta(years=years))
        return self._closeness(day)

    def _closeness(self, day: date) -> float:
        distance = max((self.first - day).days, (day - self.last).days, 0)
        return _NEAR_MISS * max(0.0, 1 - distance / (_SLACK_DAYS + 1)) if distance else 1.0


def around(day: date, unit: str, step: int = 0) -> Period:
    """The week, weekend, month, quarter or year that holds a day, moved on by `step` of them.

    For any other unit, the period is the day itself.
    """
    if unit == "week":
        first = day + timedelta(7 * step - (day.weekday() - region.first_weekday()) % 7)
        return Period(first, first + timedelta(6))
    if unit == "weekend":
        monday = day + timedelta(7 * step - day.weekday())
        return Period(monday + timedelta(SATURDAY), monday + timedelta(SUNDAY))
    if months := _MONTHS_IN.get(unit):
        first = day + relativedelta(day=1, months=step * months - (day.month - 1) % months)
        return Period(first, first + relativedelta(months=months, days=-1))
    return Period(day, day)


def named(parts: Parts, today: date, looking_back: bool = False, earliest: date | None = None) -> Period:
    """The day or days that the parts name.

    `earliest` is tomorrow when the time of day has gone by, so that "Friday 9am" on a Friday noon is the next Friday.
    """
    if (parts := in_the_users_order(parts)).either:
        raise _ambiguous(parts, today)
    moved = parts.offset.on_calendar if parts.offset else relativedelta()
    if parts.toward:
        anchor = named(parts.without("toward", "weekdays", "offset"), today, looking_back)
        beside = (anchor.last if parts.toward > 0 else anchor.first) + timedelta(parts.toward)
        return around(_weekday_from(beside, parts, parts.toward) + moved, "day")
    if parts.weekdays and parts.offset and parts.days == 0:  # "Monday, two weeks from today"
        return named(replace(parts, shift=parts.offset, offset=None, days=None), today)
    found = _anchor(parts, today, looking_back, earliest or today)
    comes_round = not parts.given.keys() & {"year", "month", "days", "period", "step", "is_now"}
    if parts.offset and comes_round and not looking_back and found.last + moved < today:
        # "A week before the 15th", said on the 10th, is about next month's 15th.
        found = _anchor(parts, today - moved, looking_back=False, earliest=today - moved)
    return Period(found.first + moved, found.last + moved)


def either_way(parts: Parts) -> list[Parts]:
    """The dates that "03/04" can be, with the day first and then with the month first."""
    one, other = map(int, re.split("[-/.]", parts.either or "")[:2])
    pairs = [(one, other), (other, one)]
    return [replace(parts, either=None, day=day, month=month) for day, month in pairs if day and 1 <= month <= 12]


def in_the_users_order(parts: Parts) -> Parts:
    """The parts with "03/04" read as the user's country writes dates. "3.04" stays open, since it may be a time."""
    if parts.either and parts.either.count(".") != 1 and region.country() and len(both := either_way(parts)) == 2:
        return both[region.writes_month_first()]
    return parts


def _ambiguous(parts: Parts, today: date) -> TimeError:
    written, both = parts.either or "", either_way(parts.only({"either", "year"}))
    if len(both) < 2:
        return TimeError(f'"{written}" is ambiguous. Write a time as {written.replace(".", ":")}, or name the month.')
    choices = " or ".join(str(named(reading, today).first) for reading in both)
    return TimeError(f'"{written}" is ambiguous: it could be {choices}. Give one of those.')


def _anchor(parts: Parts, today: date, looking_back: bool, earliest: date) -> Period:
    """The days that the parts name before any offset, such as "2 days before", is applied."""
    if parts.rolling:
        other = today + parts.rolling.on_calendar
        return Period(min(today, other), max(today, other))
    if parts.shift:
        day = today + parts.shift.on_calendar
        is_within = parts.day or (parts.weekdays and parts.shift.unit == "week")
        return _within(around(day, parts.shift.unit if is_within else "day"), parts)
    if parts.days is not None or parts.is_now:
        return _within(around(today + timedelta(parts.days or 0), "day"), parts)
    if parts.workdays:
        return around(vocabulary.days_off(region.country()).get_nth_working_day(today, parts.workdays), "day")
    if parts.month or parts.season or parts.holiday or parts.week:
        return _in_fitting_year(parts, today, looking_back)
    if parts.year:
        return _within(around(date(parts.year, 1, 1), "year"), parts)
    if parts.period:
        found = _within(around(today, *parts.period), parts)
        if parts.nth and parts.period == ("month", 0) and found.last < today and not looking_back:
            return _within(around(today, "month", 1), parts)  # "the first Monday of the month"
        return found
    if parts.day:
        return _day_of_a_month(parts, today, -1) if looking_back else _day_of_a_month(parts, earliest, 1)
    return around(_weekday(parts, today, looking_back, earliest) if parts.weekdays else earliest, "day")


def _weekday(parts: Parts, today: date, looking_back: bool, earliest: date) -> date:
    if parts.step == "last" or (looking_back and parts.step in (None, "this")):
        return _weekday_from(today if parts.step == "this" else today - timedelta(1), parts, -1)
    if parts.step == "coming":  # never today
        return _weekday_from(today + timedelta(1), parts, 1)
    if parts.step not in ("next", "afternext"):
        return _weekday_from(earliest, parts, 1)
    # Nobody says "next Friday" for tomorrow, unless a new week starts then.
    day = _weekday_from(today + timedelta(1 if today.weekday() == SUNDAY else 2), parts, 1)
    return day + timedelta(7 if parts.step == "afternext" else 0)


def _weekday_from(day: date, parts: Parts, direction: int) -> date:
    """The first day with the parts' weekday, from `day` on, going forwards (1) or backwards (-1)."""
    wanted = (parts.weekdays or (0,))[0]
    return day + timedelta(direction * ((wanted - day.weekday()) * direction % 7))


def _day_of_a_month(parts: Parts, start: date, direction: int) -> Period:
    """The nearest date with the parts' day of the month, and their weekday too in "Friday the 13th"."""
    for step in range(_MONTHS_SEARCHED):
        month = around(start, "month", step * direction)
        if 1 <= (parts.day or 0) <= month.last.day:
            day = month.first.replace(day=parts.day or 1)
            if (day - start).days * direction >= 0 and (not parts.weekdays or day.weekday() in parts.weekdays):
                return Period(day, day)
    raise TimeError(f"That is not a date: no month near now has such a day {parts.day}. Give one that exists.")


def _in_fitting_year(parts: Parts, today: date, looking_back: bool) -> Period:
    """The month, date, season or holiday that the parts name, in their year or else the nearest that fits."""
    if parts.month is not None and not 1 <= parts.month <= 12:
        raise TimeError(f"That is not a date: there is no month {parts.month}. Give one such as 2027-03-22.")
    is_back = parts.step == "last" or (looking_back and parts.step in (None, "this"))
    years: Iterable[int] = range(today.year - 1, today.year + _YEARS_SEARCHED)
    is_fixed = bool(parts.year or parts.period)
    if parts.year:
        years = [parts.year]
    elif parts.period:  # "May next year"
        _, step = parts.period
        years = [today.year + step]
    elif is_back:
        years = range(today.year, today.year - _YEARS_SEARCHED, -1)
    refusal = TimeError("That year has no such holiday or week. Give a date.")
    for year in years:
        try:
            found = _in_year(parts.without("weekdays") if not parts.nth else parts, year)
        except TimeError as error:
            refusal = error
            continue
        if found and (is_fixed or _fits(found, today, parts.step, is_back, looking_back)):
            return _within(found, parts.only({"weekdays"})) if not parts.nth else found
    raise refusal


def _fits(found: Period, today: date, step: str | None, is_back: bool, looking_back: bool) -> bool:
    if is_back:
        return found.first <= today if looking_back else found.last < today
    return found.first > today if step in ("next", "afternext") else found.last >= today


def _in_year(parts: Parts, year: int) -> Period | None:
    if parts.week:
        if parts.week > date(year, 12, 28).isocalendar().week:
            return None
        return Period(date.fromisocalendar(year, parts.week, 1), date.fromisocalendar(year, parts.week, 7))
    if parts.holiday:
        day = vocabulary.day_of_holiday(parts.holiday, year)
        return Period(day, day) if day else None
    first = date(year, parts.season or parts.month or 1, 1)
    if parts.season:  # in the northern hemisphere
        return Period(first, first + relativedelta(months=3, days=-1))
    return _within(around(first, "month"), parts)


def _within(period: Period, parts: Parts) -> Period:
    """Narrow a period to the day, weekday or position that the parts pick. A single day must fit them all."""
    if not (parts.nth or parts.day is not None or parts.weekdays):
        return period
    days = [period.first + timedelta(ahead) for ahead in range((period.last - period.first).days + 1)]
    if parts.nth:
        return _nth(days, parts, *parts.nth)
    if len(days) == 1 and parts.month not in (None, days[0].month):
        raise TimeError("That names two different days. Give one.")
    if parts.day is not None:
        days = [day for day in days if day.day == parts.day]
        if not days:
            name = f"{calendar.month_name[period.first.month]}" + (f" {parts.year}" if parts.year else "")
            where = name if (period.last - period.first).days > 26 else "that time"
            raise TimeError(f"That is not a date: {where} has no day {parts.day}. Give one that exists.")
    fitting = [day for day in days if not parts.weekdays or day.weekday() in parts.weekdays]
    if not fitting:
        wanted = calendar.day_name[(parts.weekdays or (0,))[0]]
        raise TimeError(f"{days[0]} is a {days[0]:%A}, not a {wanted}. Correct the day or the date.")
    if len(fitting) > 1:
        raise TimeError(f"That is ambiguous: it could be {fitting[0]}, {fitting[1]} or more. Give one date.")
    return Period(fitting[0], fitting[0])


def _nth(days: list[date], parts: Parts, place: int, counted: str) -> Period:
    """The week, weekend, day or weekday at a position among the days."""
    if counted == "week":
        choices = [days[-7:]] if place == LAST else [days[start : start + 7] for start in range(0, len(days), 7)]
    elif counted == "weekend":
        choices = [[day, day + timedelta(1)] for day in days if day.weekday() == SATURDAY]
    else:
        choices = [[day] for day in days if counted == "day" or day.weekday() in (parts.weekdays or ())]
    if place > len(choices) or not choices:
        raise TimeError(f"That is not a date: there are only {len(choices)} of those. Give one that exists.")
    chosen = choices[-1] if place == LAST else choices[place - 1]
    if counted != "weekday" and parts.weekdays:  # "Friday of the second week"
        return _within(Period(chosen[0], chosen[-1]), parts.only({"weekdays"}))
    return Period(chosen[0], chosen[-1])
