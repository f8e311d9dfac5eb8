"""Repetitions, such as "every other Monday at 8am", as a rule and the parts that say when it starts."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from itertools import product

from elroy_like.times import dates, days, moments, rules
from elroy_like.times.dates import Moment
from elroy_like.times.errors import TimeError, cannot_repeat, not_a_repetition, quoted
from elroy_like.times.parts import DAY_FIELDS, LAST, REPEAT_FIELDS, SATURDAY, SUNDAY, TIME_FIELDS, Parts
from elroy_like.times.rules import UNITS, WEEKDAYS, Rule


@dataclass(frozen=True)
class Repetition:
    """A recurrence rule, with what the words say about its start."""

    rule: Rule
    start: Parts  # the first day, the time of day and each occurrence's end, as far as the words give them
    after_done: bool = False  # it counts from the day of completion
    keeps_weekday: bool = False  # "every 3 months on Friday", where the start decides which Friday of the month


def of(parts: Parts, typed: str, now: datetime) -> Repetition:
    """Turn parts that repeat into a rule. `typed` is quoted in errors."""
    unit = parts.unit or _implied_unit(parts, typed)
    if unit not in UNITS:
        raise not_a_repetition(typed)
    if parts.interval == 0:
        raise cannot_repeat(typed, "its INTERVAL cannot be 0")
    if parts.not_weekdays:
        left = tuple(day for day in parts.weekdays or range(7) if day not in parts.not_weekdays)
        if not left or unit not in ("day", "week") or parts.period:
            raise cannot_repeat(typed, "its days do not fit how often it repeats")
        parts = replace(parts, weekdays=left, not_weekdays=None)
    rule, rest = _with_days(Rule(UNITS[unit], parts.interval or 1, parts.count), parts.without(*REPEAT_FIELDS))
    if rest.times:
        rule, rest = (
            _with_times(rule, [moments.times_of_day(each)[0] for each in rest.times], typed),
            rest.without("times"),
        )
    if rest.nth or rest.month_days or (parts.after_done and rule.parts):
        raise cannot_repeat(typed, "its days do not fit how often it repeats")
    start = rest.without("start").joined(rest.start or Parts())
    if not start:
        raise cannot_repeat(typed, "it names two different starts")
    rule, start = _with_ending(rule, start, now, has_start=bool(rest.start))
    try:
        rule = rules.parse(str(rule))
    except ValueError as error:
        raise cannot_repeat(typed, str(error)) from None
    keeps_weekday = bool(rest.weekdays and not rest.day and unit in ("month", "year"))
    return Repetition(rule, start, bool(parts.after_done), keeps_weekday)


def anchored(rule: Rule, start: Moment | None, now: datetime) -> Moment:
    """The first occurrence: at the start, or the first time after it that fits. A ValueError says why there is none."""
    zone = (start.tzinfo if isinstance(start, datetime) else now.tzinfo) or UTC
    since = None
    if not isinstance(start, datetime) and (rule.is_hourly_or_minutely or rule.get("BYHOUR")):
        if start or rule.get("BYHOUR"):
            start, since = moments.start_of_day(start or now.date(), zone), now
        else:
            start = now.replace(second=0) + timedelta(minutes=rule.interval * (60 if rule.frequency == "HOURLY" else 1))
    start = start or now.date()
    wall = dates.instant(start, zone).replace(tzinfo=None)
    if since:
        since = max(wall, since.replace(tzinfo=None))
    # "Every other Monday" begins with the next Monday, in whichever week that is.
    first = next(replace(rule, interval=1).falling_back(wall).expand(wall, zone, since), None)
    if not first:
        raise ValueError("it ends before it begins" if rule.until else "no date fits it")
    return first.replace(tzinfo=zone) if isinstance(start, datetime) else first.date()


def on_the_weekday_of(rule: Rule, day: date) -> Rule:
    """A monthly or yearly rule that stays on this day's weekday, in the same week of the month."""
    place = (day.day - 1) // 7 + 1
    rule = rule.with_part("BYMONTH", str(day.month)) if rule.frequency == "YEARLY" else rule
    return rule.with_part("BYDAY", f"{place if place < 5 else LAST}{WEEKDAYS[day.weekday()]}")


def _implied_unit(parts: Parts, typed: str) -> str:
    """How often parts with no unit repeat: "every 3 March" is yearly. Empty if they cannot repeat."""
    if parts.holiday or parts.year or parts.shift or parts.days is not None:
        return ""
    if parts.either or (parts.month and (parts.day or parts.nth or parts.edge or not parts.weekdays)):
        return "year"
    if parts.nth == (2, "weekday") and not (parts.period or parts.more_places):
        raise TimeError(f'{quoted(typed)} is ambiguous. Say "every other …", or "the second … of the month".')
    if parts.nth or parts.month_days or (parts.day and not parts.weekdays) or (parts.edge and not parts.part_of_day):
        return parts.period[0] if parts.period else "month"
    if parts.weekdays or parts.period == ("weekend", 0):
        return "month" if parts.step == "last" else "week"
    return "day" if (parts.names_time or parts.times or parts.not_weekdays) and not parts.names_day else ""


def _with_days(rule: Rule, parts: Parts) -> tuple[Rule, Parts]:
    """Move the days that the parts name into the rule. Returns the rule, and the parts that are left."""
    if parts.step == "last" and parts.weekdays:  # "every last Friday"
        parts = replace(parts, nth=(LAST, "weekday"), step=None)
    is_leap_day = (parts.month, parts.day, parts.year) == (2, 29, None)
    if rule.frequency == "YEARLY" and is_leap_day:  # It need not wait for a leap year to begin.
        return rule.with_part("BYMONTH", "2").with_part("BYMONTHDAY", "29"), parts.without("month", "day")
    if rule.frequency == "YEARLY" and parts.month and parts.nth:
        rule, parts = rule.with_part("BYMONTH", str(parts.month)), parts.without("month")
    elif rule.frequency == "YEARLY" or (rule.frequency == "MONTHLY" and parts.month):
        return rule, parts
    if rule.frequency in ("MONTHLY", "YEARLY"):
        return _with_days_of_month(rule, parts.without("period") if parts.period == ("month", 0) else parts)
    if parts.period == ("weekend", 0) and not parts.weekdays:
        parts = replace(parts, weekdays=(SATURDAY, SUNDAY), period=None)
    if parts.weekdays and not parts.step:
        return rule.with_part("BYDAY", ",".join(WEEKDAYS[day] for day in parts.weekdays)), parts.without("weekdays")
    return rule, parts


def _with_times(rule: Rule, times: list[timedelta], typed: str) -> Rule:
    """A daily rule that rings at each of these times. It pairs every hour with every minute, so positions pick."""
    if rule.frequency == "WEEKLY" and rule.get("BYDAY") and rule.interval == 1:
        rule = replace(rule, frequency="DAILY")
    if rule.frequency != "DAILY":
        raise cannot_repeat(typed, "only days and weekdays can have several times")
    wanted = {divmod(each.seconds // 60, 60) for each in times}
    hours, minutes = (sorted(set(column)) for column in zip(*wanted, strict=True))
    places = [place for place, pair in enumerate(product(hours, minutes), 1) if pair in wanted]
    picks = {"BYSETPOS": places} if len(places) < len(hours) * len(minutes) else {}
    for name, numbers in {"BYHOUR": hours, "BYMINUTE": minutes, **picks}.items():
        rule = rule.with_part(name, ",".join(map(str, numbers)))
    return rule


def _with_days_of_month(rule: Rule, parts: Parts) -> tuple[Rule, Parts]:
    place, counted = parts.nth or (0, "")
    codes = [WEEKDAYS[day] for day in parts.weekdays or ()]
    if counted == "weekday":
        if len(codes) > 1:  # "the last weekday"
            rule = rule.with_part("BYSETPOS", str(place)).with_part("BYDAY", ",".join(codes))
        else:
            rule = rule.with_part(
                "BYDAY", ",".join(f"{each}{codes[0]}" for each in (place, *(parts.more_places or ())))
            )
        return rule, parts.without("nth", "weekdays", "more_places")
    edge = None if parts.part_of_day and parts.edge in ("early", "late") else parts.edge
    day = place if counted == "day" else parts.day or {"start": 1, "middle": 15, "end": LAST}.get(edge or "")
    if not (parts.month_days or day):
        return rule, parts
    rule = rule.with_part("BYMONTHDAY", ",".join(map(str, parts.month_days or [day])))
    rest = parts.without("nth", "day", "month_days")
    return rule, rest.without("edge") if edge else rest


def _with_ending(rule: Rule, start: Parts, now: datetime, has_start: bool) -> tuple[Rule, Parts]:
    """Move an end, a length or a period such as "this week" from the parts into the rule's UNTIL."""
    end, length = start.end, start.length
    if end and end.names_day:  # "until 3 March"
        if end.names_time and not start.names_time:  # in "until 3 March at 9pm", the time is every day's
            start = replace(start, **end.only(TIME_FIELDS).given)
        last_day = end.without(*TIME_FIELDS)
        since = now.date() if end.counts_from_today else days.named(start, now.date()).first
        until = dates.day_of(moments.from_parts(last_day, now)) if end.period else days.named(last_day, since).last
        return replace(rule, until=until), start.without("end")
    if length and not length.seconds:  # "for 10 days"
        until = days.named(start.only(DAY_FIELDS | {"step"}), now.date()).first + length.on_calendar - timedelta(1)
        return replace(rule, until=until), start.without("length")
    if rule.is_hourly_or_minutely and length:
        begins = moments.from_parts(start.without("length"), now) if start.names_time else now
        until = moments.moved(dates.instant(begins, UTC), length).astimezone(UTC)
        return replace(rule, until=until), start.without("length")
    if rule.is_hourly_or_minutely and end:
        raise TimeError(
            'A repetition within a day cannot end at a time of day. Give a count, as in "every hour, 8 times".'
        )
    is_window = rule.frequency in ("DAILY", "WEEKLY") and not (has_start or start.day or start.edge or start.weekdays)
    if is_window and (start.rolling or start.period or start.month or start.season):  # "every day this week"
        window = days.named(start, now.date())
        first = Parts(days=(window.first - now.date()).days) if window.first > now.date() else Parts()
        # A weekly rule would never repeat within one week, so that week is its first.
        is_once_a_week = rule.frequency == "WEEKLY" and "," not in (rule.get("BYDAY") or "")
        rule = rule if is_once_a_week and (window.last - window.first).days < 7 else replace(rule, until=window.last)
        return rule, replace(start.without(*DAY_FIELDS, "step"), **first.given)
    return rule, start
