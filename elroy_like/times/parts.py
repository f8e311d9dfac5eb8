"""What words say about a time, before it is resolved against the clock."""

from dataclasses import dataclass, replace
from typing import Any

from dateutil.relativedelta import relativedelta

DAY_FIELDS = frozenset({"year", "month", "day", "either", "weekdays", "days", "period", "season", "holiday", "nth"})
DAY_FIELDS |= {"shift", "rolling", "week", "workdays"}
TIME_FIELDS = frozenset({"clock", "am_pm", "part_of_day"})
WORKDAYS = (0, 1, 2, 3, 4)
SATURDAY, SUNDAY = 5, 6
LAST = -1  # as a position or a day of the month
REPEAT_FIELDS = frozenset({"repeats", "unit", "interval", "count", "after_done"})
# Each unit in months, days and seconds.
LENGTHS = {"second": (0, 0, 1), "minute": (0, 0, 60), "hour": (0, 0, 3600), "day": (0, 1, 0), "week": (0, 7, 0)}
LENGTHS |= {"fortnight": (0, 14, 0), "month": (1, 0, 0), "year": (12, 0, 0), "decade": (120, 0, 0)}


@dataclass(frozen=True)
class Span:
    """A length of time. Months and days count on the calendar, and seconds in real time."""

    months: int = 0
    days: int = 0
    seconds: int = 0
    unit: str = "day"  # the smallest that was named
    keeps_time: bool = True  # whether "in 3 days" is at the present time of day, or is that whole day
    is_later: bool = False  # "3 days later", which may count from another time than now

    @staticmethod
    def of(amount: float, unit: str) -> "Span":
        """So many of a unit. A fraction of a day becomes seconds, and one of a longer unit whole days."""
        months, days, seconds = (amount * length for length in LENGTHS[unit])
        if unit != "day":
            days = round(days + months % 1 * 30)
        return Span(int(months), int(days), round(seconds + days % 1 * 86400), "week" if unit == "fortnight" else unit)

    def __add__(self, other: "Span") -> "Span":
        return Span(self.months + other.months, self.days + other.days, self.seconds + other.seconds, other.unit)

    def __neg__(self) -> "Span":
        return replace(self, months=-self.months, days=-self.days, seconds=-self.seconds)

    @property
    def on_calendar(self) -> relativedelta:
        return relativedelta(months=self.months, days=self.days)

    @property
    def is_backwards(self) -> bool:
        return min(self.months, self.days, self.seconds) < 0


@dataclass(frozen=True)
class Clock:
    """A time of day as it was written. The hour may still need am or pm."""

    hour: int
    minute: int | None = None
    second: int = 0
    is_24_hour: bool = False  # "09:00" and "9 Uhr", which leave no doubt about the half of the day
    minutes_early: int = 0  # "a quarter to"

    @staticmethod
    def written(hour: str, minute: int | None, second: int = 0, is_24_hour: bool = False) -> "Clock":
        """A clock from an hour's token. A leading zero, as in "09", marks the 24-hour clock."""
        if hour.startswith("0"):
            return Clock(int(hour), minute or 0, second, True)
        return Clock(int(hour.lstrip("#")), minute, second, is_24_hour)


@dataclass(frozen=True)
class Parts:
    """Everything that the words say about a time. A field that they do not give is None."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    either: str | None = None  # "03/04": two numbers that could each be the month
    weekdays: tuple[int, ...] | None = None  # Monday is 0
    step: str | None = None  # this, coming, next, afternext or last, said of a weekday, month, season or holiday
    days: int | None = None  # from today: "tomorrow" is 1
    period: tuple[str, int] | None = None  # "next week" is ("week", 1)
    week: int | None = None  # its number in the year, as in ISO 8601
    workdays: int | None = None  # from today
    season: int | None = None  # its first month
    holiday: str | None = None
    nth: tuple[int, str] | None = None  # "the last Friday" is (-1, "weekday"), and "the first week" is (1, "week")
    edge: str | None = None  # start, middle, end, early or late
    shift: Span | None = None  # from now: "in 3 days"
    offset: Span | None = None  # from the other parts: "3 days before"
    rolling: Span | None = None  # "the next 3 days"
    toward: int | None = None  # "the Friday after" a date is 1, and "the Friday before" it is -1
    relation: int | None = None  # "before May" is -1, and "after May" is 1
    is_deadline: bool | None = None  # "until Friday", with no start
    length: Span | None = None  # "for 3 days"
    is_now: bool | None = None
    is_vague: bool | None = None  # "in a few days"
    later: bool | None = None  # the word "later", with no amount
    clock: Clock | None = None
    am_pm: str | None = None
    part_of_day: str | None = None  # morning, noon and so on
    bare_number: str | None = None  # digits with nothing beside it to say whether it is an hour or a day
    repeats: bool | None = None
    unit: str | None = None  # "every 2 weeks" has the unit "week" and the interval 2
    interval: int | None = None
    month_days: tuple[int, ...] | None = None  # "the 1st and the 15th"
    more_places: tuple[int, ...] | None = None  # beside `nth`: the 4 of "the 2nd and 4th Friday"
    not_weekdays: tuple[int, ...] | None = None  # "except Friday"
    times: tuple["Parts", ...] | None = None  # of day, as in "at 8am and 8pm"
    count: int | None = None  # "5 times"
    after_done: bool | None = None  # the repetition counts from the day of completion
    start: "Parts | None" = None  # of a repetition
    end: "Parts | None" = None  # of a range or a repetition

    @property
    def given(self) -> dict[str, Any]:
        """The fields that are set, by name."""
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def names_day(self) -> bool:
        return bool(self.given.keys() & DAY_FIELDS)

    @property
    def names_time(self) -> bool:
        return bool(self.clock or self.part_of_day)

    @property
    def counts_from_today(self) -> bool:
        """Whether the day is relative to today even at the end of a range, as "tomorrow" is and "Friday" is not."""
        return self.days is not None or bool(self.period or self.shift)

    def only(self, names: frozenset[str] | set[str]) -> "Parts":
        return Parts(**{name: value for name, value in self.given.items() if name in names})

    def without(self, *names: str) -> "Parts":
        nothing: dict[str, Any] = dict.fromkeys(names)
        return replace(self, **nothing)

    def joined(self, other: "Parts") -> "Parts | None":
        """What both say, or None if they disagree."""
        fields = merged(self.given, other.given)
        return None if fields is None else Parts(**fields)


def merged(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any] | None:
    """Both sets of fields together, or None if they give one field different values."""
    if any(one.get(name, value) != value for name, value in other.items()):
        return None
    return one | other
