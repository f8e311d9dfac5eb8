"""The events and to-dos of an iCalendar file, each read by itself so that a bad one never stops the rest."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from typing import Any

import icalendar
from icalendar.timezone import tzp

from elroy_like import files, text
from elroy_like.agenda import body, items
from elroy_like.times import dates, rules
from elroy_like.times.dates import Moment
from elroy_like.times.rules import Rule
from elroy_like.vault.schedule import Schedule, in_zone

_EDGE = re.compile(r"^(BEGIN|END):(VEVENT|VTODO|VTIMEZONE|VJOURNAL|VCALENDAR)$", re.MULTILINE | re.IGNORECASE)
_ALARM = re.compile(r"^BEGIN:VALARM\n(?:(?!BEGIN:|END:).*\n)*+END:VALARM\n", re.MULTILINE | re.IGNORECASE)
# A zone's clocks change yearly. dateutil would walk through any denser rule from the year 1601 on.
_DENSE = re.compile(r"^RRULE:.*(?:FREQ=(?!YEARLY)|BY(?:HOUR|MINUTE|SECOND)=\d+,)", re.MULTILINE | re.IGNORECASE)
# What icalendar raises on a value that it cannot read.
_UNREADABLE = (ValueError, OverflowError, TypeError, KeyError, AttributeError, RecursionError)


@dataclass(frozen=True)
class Component:
    """A VEVENT or VTODO as the file gives it."""

    uid: str
    title: str
    description: str
    is_event: bool
    status: str
    sequence: int  # the calendar's version number, or -1 if it gives none
    schedule: Schedule | None
    is_floating: bool  # its times name no zone, and follow the user
    replaces: Moment | None  # the occurrence of a series that it changes (RECURRENCE-ID)
    and_future: bool  # whether it changes all later occurrences too
    lead: timedelta  # from a to-do's start, which its rule counts from, to its deadline
    details: dict[str, Any]  # header fields
    unknown_zone: str  # the name of a zone that it uses and the file does not define


def read(data: bytes, home: tzinfo, skip: Callable[[str, str], None]) -> Iterator[Component]:
    """Yield the file's components, calling `skip(what, why)` for each bad one. A bad file raises ValueError."""
    blocks = _blocks(data)
    tzp.use_zoneinfo()  # forgets the zones that other files defined
    for name, block in blocks:
        if name == "VTIMEZONE" and not _DENSE.search(block):
            with suppress(*_UNREADABLE):  # an event that needs a bad zone is reported later
                _parse(block)  # parsing registers the zone
    zone, is_cancelled = None, False
    for name, block in blocks:
        if name == "VCALENDAR":
            zone = tzp.timezone(named) if (named := _raw(block, "X-WR-TIMEZONE")) else None
            is_cancelled = _raw(block, "METHOD").upper() == "CANCEL"
        elif name == "VJOURNAL":
            skip(_raw(block, "SUMMARY"), "a journal entry is not an event or a to-do")
        elif name != "VTIMEZONE":
            try:
                found = _component(block, zone, home)
                yield replace(found, status="cancelled") if is_cancelled else found
            except _UNREADABLE as error:
                skip(_raw(block, "SUMMARY") or _raw(block, "UID"), text.shorten(str(error), 160))


def uids(data: bytes) -> set[str]:
    """The UIDs in a file, those of entries that cannot be read included."""
    return {_raw(block, "UID") for _, block in _blocks(data)} - {""}


def _blocks(data: bytes) -> list[tuple[str, str]]:
    """Split a file into the name and unfolded text of each component."""
    # A line may be folded in the middle of a letter's bytes.
    if (content := files.decode_foreign(re.sub(rb"(?<![\r\n])[\r\n]++[ \t]", b"", data))) is None:
        raise ValueError("it is not saved as UTF-8")
    content = re.sub(r"\n[ \t]", "", re.sub(r"\r+\n?", "\n", content))
    content = "\n".join(line.rstrip() for line in content.split("\n"))
    edges = [(match[1].upper(), match[2].upper(), match) for match in _EDGE.finditer(content)]
    if not edges:
        raise ValueError("it is not an iCalendar file")
    if edges[0][1] == "VCALENDAR" and "END:VCALENDAR" not in content[edges[-1][2].start() :].upper():
        raise ValueError("it is cut short, with no END:VCALENDAR")
    return [
        (name, content[begin.start() : end.end() if edge == "END" else end.start()])
        for (opening, name, begin), (edge, _, end) in pairwise(edges)
        if opening == "BEGIN"
    ]


def _parse(block: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return icalendar.Component.from_ical(block.encode())


def _raw(block: str, name: str) -> str:
    match = re.search(rf"^{name}(?:;[^:\n]*)?:(.*)", block, re.MULTILINE | re.IGNORECASE)
    return match[1].strip() if match else ""


def _component(block: str, default: tzinfo | None, home: tzinfo) -> Component:
    source = _parse(_ALARM.sub("", block))
    is_event = source.name == "VEVENT"
    start, end = (next(iter(_times(source, key, default)), None) for key in ("DTSTART", "DTEND" if is_event else "DUE"))
    if is_event and not start:
        raise ValueError("it has no DTSTART")
    if start and not end and "DURATION" in source:
        length = _all(source, "DURATION")[0]
        if isinstance(length, icalendar.vBroken) or not isinstance(length := length.dt, timedelta):
            raise ValueError("its DURATION is not a length of time")
        end = (start if isinstance(start, datetime) or not length.seconds else datetime.combine(start, time())) + length
    start = start or end
    zone = next((moment.tzinfo for moment in (start, end) if isinstance(moment, datetime) and moment.tzinfo), None)
    schedule = _schedule(source, start, end or start, zone, default, home) if start else None
    lead = schedule.length if schedule and not is_event else timedelta()
    title = body.one_line(_text(source, "SUMMARY")) or "(no title)"
    stated = _text(source, "STATUS").upper()
    is_done = not is_event and (stated == "COMPLETED" or (not stated and "COMPLETED" in source))
    status_unless_done = "cancelled" if stated == "CANCELLED" else "open"
    sequence = _all(source, "SEQUENCE")
    zone_names = [value.params.get("TZID") for value in _all(source, "DTSTART") + _all(source, "DUE")]
    after_done = _text(source, "X-ELROY-REPEAT-AFTER-DONE")
    return Component(
        uid=_text(source, "UID") or files.digest(f"{title} {start}"),
        title=title,
        description=_text(source, "DESCRIPTION"),
        is_event=is_event,
        status="done" if is_done else status_unless_done,
        sequence=int(sequence[0]) if sequence and isinstance(sequence[0], int) else -1,
        schedule=schedule and replace(schedule, length=schedule.length - lead),
        is_floating=not zone,
        replaces=next(iter(_times(source, "RECURRENCE-ID", default)), None),
        and_future="THISANDFUTURE" in [str(key.params.get("RANGE")).upper() for key in _all(source, "RECURRENCE-ID")],
        lead=lead,
        details={
            "location": body.one_line(_text(source, "LOCATION")),
            "url": _text(source, "URL"),
            "tags": [str(tag) for line in _all(source, "CATEGORIES") for tag in getattr(line, "cats", ()) if tag],
            "when": _text(source, "X-ELROY-WHEN"),
            "alarm_minutes": _alarms(block, is_event),
            **({"repeat": after_done, "repeat_from": "done"} if after_done else {}),
        },
        unknown_zone=str(zone_names[0] or "") if zone_names and not zone and isinstance(start, datetime) else "",
    )


def _alarms(block: str, is_event: bool) -> list[int]:
    """How many minutes before an event's start, or a to-do's deadline, each of its alarms goes off."""
    minutes = set()
    for written in _ALARM.findall(block):
        with suppress(*_UNREADABLE):  # a bad alarm, or one at a fixed time, does not cost the event
            alarm = _parse(written)
            if _text(alarm, "ACTION").upper() != "NONE" and not (is_event and alarm.TRIGGER_RELATED.upper() == "END"):
                minutes.add(-alarm.TRIGGER // timedelta(minutes=1))
    return [ahead for ahead in sorted(minutes) if 0 < ahead <= items.MAX_ALARM_MINUTES][: items.MAX_ALARMS]


def _schedule(
    source: Any, start: Moment, end: Moment, own_zone: tzinfo | None, default: tzinfo | None, home: tzinfo
) -> Schedule:
    zone = own_zone or home
    if isinstance(start, datetime) or isinstance(end, datetime):
        start, end = (dates.instant(moment, zone) for moment in (start, end))
    if end < start:  # an event's times are swapped, and a to-do keeps only its deadline
        start, end = (end, start) if source.name == "VEVENT" else (end, end)
    schedule = Schedule(start, zone if isinstance(start, datetime) else home)
    also = [in_zone(moment, zone) for moment in _times(source, "RDATE", default)]
    if isinstance(start, datetime):
        also = [dates.instant(moment, zone) for moment in also]
    lines = (value if isinstance(value, str) else value.to_ical().decode() for value in _all(source, "RRULE"))
    return replace(
        schedule,
        rules=tuple(_rule(rule, start, own_zone) for rule in dict.fromkeys(map(str, lines)) if rule),
        also=tuple(dict.fromkeys(also if isinstance(start, datetime) else map(dates.day_of, also))),
        skipped=tuple(_times(source, "EXDATE", default)),
        length=schedule.wall_time(end) - schedule.wall_time(start),
    )


def _rule(written: str, start: Moment, zone: tzinfo | None) -> Rule:
    """Parse an RRULE. An UNTIL of another kind than the start is read as recurring-ical-events reads it."""
    try:
        rule = rules.parse(re.sub(r"COUNT=-\d+", "", written))  # some programs' way to say no count
    except ValueError as error:
        raise ValueError(f"RRULE: {error}") from None
    if not rule.until or not isinstance(start, datetime):
        return replace(rule, until=rule.until and dates.day_of(rule.until))
    return replace(rule, until=dates.instant(rule.until, UTC).replace(tzinfo=UTC if zone else None))


def _times(source: Any, key: str, default: tzinfo | None) -> list[Moment]:
    """A property's dates and times. Floating and UTC times go into `default`, the calendar's X-WR-TIMEZONE."""
    found: list[Moment] = []
    for value in _all(source, key):
        if isinstance(value, icalendar.vBroken):
            found += [_spelled(key, part, value) for part in str(value).split(",") if part.strip()]
            continue
        for part in getattr(value, "dts", [value]):
            moment = part.dt[0] if isinstance(part.dt, tuple) else part.dt  # a period's start
            is_day = str(value.params.get("VALUE")).upper() == "DATE" and moment.timetuple()[3:6] == (0, 0, 0)
            found.append(dates.day_of(moment) if is_day else moment)
    if not all(isinstance(moment, date) and 1 < moment.year < 9999 for moment in found):
        raise ValueError(f"{key} is not a date")
    return [in_zone(moment, default) if default and _is_floating_or_utc(moment) else moment for moment in found]


def _is_floating_or_utc(moment: Moment) -> bool:
    return isinstance(moment, datetime) and (not moment.tzinfo or str(moment.tzinfo) == "UTC")


def _spelled(key: str, written: str, value: Any) -> Moment:
    """Read a date that is not in iCalendar's own form, such as 2027-03-22."""
    try:
        moment = dates.parse(written)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
    zone = tzp.timezone(value.params["TZID"]) if value.params.get("TZID") else None
    return in_zone(moment, zone) if zone else moment


def _all(source: Any, key: str) -> list[Any]:
    value = source.get(key, [])
    return value if isinstance(value, list) else [value]


def _text(source: Any, key: str) -> str:
    return text.printable(str(next(iter(_all(source, key)), ""))).strip()
