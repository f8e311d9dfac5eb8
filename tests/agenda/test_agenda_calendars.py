"""Calendars in and out, against the recurring-ical-events library. All events here are fictional."""

from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import icalendar
import pytest
import recurring_ical_events
from exports import write, zipped
from hypothesis import given, settings
from hypothesis import strategies as st

from elroy_like.agenda import calendars, items, listing, ringing
from elroy_like.agenda.calendars import entries, exporting
from elroy_like.errors import ElroyError
from elroy_like.vault import header, notes

HOME = ZoneInfo("America/Denver")
SAMPLES = sorted(Path(__file__).parents[3].glob("shared/samples/calendars/*.ics"))
BERLIN = "TZID=Europe/Berlin"


@pytest.fixture(autouse=True)
def in_denver(home, monkeypatch, clock):
    monkeypatch.setenv("ELROY_LIKE_TIMEZONE", HOME.key)
    clock("2027-02-10T10:00:00-07:00")


def event(*lines, uid="one", title="Choir", kind="VEVENT"):
    return "\r\n".join([f"BEGIN:{kind}", f"UID:{uid}", f"SUMMARY:{title}", *lines, f"END:{kind}"])


def calendar(*parts):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:test", *parts, "END:VCALENDAR", ""]).encode()


def own_zone(name, winter, summer, spring="BYDAY=-1SU;BYMONTH=3"):
    parts = [("STANDARD", summer, winter, "BYDAY=-1SU;BYMONTH=10"), ("DAYLIGHT", winter, summer, spring)]
    blocks = [
        f"BEGIN:{kind}\r\nDTSTART:16010101T020000\r\nTZOFFSETFROM:{old}\r\nTZOFFSETTO:{new}\r\n"
        f"RRULE:FREQ=YEARLY;{rule}\r\nEND:{kind}"
        for kind, old, new, rule in parts
    ]
    return "\r\n".join(["BEGIN:VTIMEZONE", f"TZID:{name}", *blocks, "END:VTIMEZONE"])


def plain(moment):
    if isinstance(moment, datetime):
        moment = (moment if moment.tzinfo else moment.replace(tzinfo=HOME)).astimezone(UTC)
    return moment.isoformat()


def by_library(data, first=date(2018, 1, 1), last=date(2029, 12, 31), kinds=("VEVENT",)):
    icalendar.timezone.tzp.use_zoneinfo()
    span = [datetime(day.year, day.month, day.day, tzinfo=HOME) for day in (first, last + timedelta(1))]
    found = recurring_ical_events.of(icalendar.Calendar.from_ical(data), components=kinds).between(*span)
    return sorted((plain(e["DTSTART"].dt), str(e["SUMMARY"])) for e in found if e.get("STATUS") != "CANCELLED")


def by_agenda(space, first=date(2018, 1, 1), last=date(2029, 12, 31)):
    return sorted((plain(row.due), row.item.title) for row in listing.agenda(space, first, last))


@pytest.fixture
def bring(space):
    return partial(calendars.import_calendar, space)


WEEKLY = (f"DTSTART;{BERLIN}:20270301T190000", f"DTEND;{BERLIN}:20270301T203000", "RRULE:FREQ=WEEKLY;BYDAY=MO;COUNT=12")


def changed(old, new, *lines, future=False, title="Moved"):
    reach = ";RANGE=THISANDFUTURE" if future else ""
    return event(f"RECURRENCE-ID{reach};{BERLIN}:{old}", f"DTSTART;{BERLIN}:{new}", *lines, title=title)


CASES = {
    "exceptions in any zone": [
        event(
            *WEEKLY, "EXDATE:20270308T180000Z,20270329T170000Z", "EXDATE;VALUE=DATE:20270412", "EXDATE:20270419T190000"
        )
    ],
    "further dates and periods": [
        event(*WEEKLY, f"RDATE;{BERLIN}:20270217T100000,20270308T190000", "RDATE;VALUE=PERIOD:20270901T080000Z/PT2H"),
        event(
            "DTSTART;VALUE=DATE:20270301", "RDATE;VALUE=DATE:20270501,20270601", "EXDATE;VALUE=DATE:20270301", uid="b"
        ),
    ],
    "moved and cancelled": [
        changed("20270308T190000", "20270310T180000", "SEQUENCE:1", title="Old"),
        changed("20270308T190000", "20270311T180000", "SEQUENCE:2"),
        event(*WEEKLY, f"EXDATE;{BERLIN}:20270322T190000"),
        changed("20270315T190000", "20270315T190000", "STATUS:CANCELLED"),
        changed("20270322T190000", "20270323T190000", title="Moved, then deleted"),
        event("RECURRENCE-ID:20270405T170000Z", "DTSTART;VALUE=DATE:20270406", title="Now all day"),
    ],
    "this and future": [
        event(*WEEKLY, f"EXDATE;{BERLIN}:20270405T190000"),
        changed("20270315T190000", "20270317T073000", future=True),
        changed("20270412T190000", "20270413T120000", title="Once"),
        changed("20270426T190000", "20270425T190000", future=True, title="Again"),
    ],
    "this and future, to days that no rule names": [
        event(f"DTSTART;{BERLIN}:20270301T190000", "RRULE:FREQ=MONTHLY;BYDAY=1MO"),
        changed("20270503T190000", "20270502T190000", future=True),
    ],
    "only the changed occurrences": [
        changed("20270308T190000", "20270309T190000"),
        changed("20270315T190000", "20270316T190000"),
    ],
    "a newer version of the same UID": [
        event(*WEEKLY, "SEQUENCE:1"),
        event("DTSTART:20270302T100000Z", "RRULE:FREQ=DAILY;COUNT=3", "SEQUENCE:2", title="New"),
    ],
    "floating": [
        event("DTSTART:20270301T080000", "RRULE:FREQ=WEEKLY;UNTIL=20270405T080000", "EXDATE:20270308T080000"),
        event("RECURRENCE-ID:20270315T080000", "DTSTART:20270316T080000", title="Moved"),
    ],
    "the calendar's own zone": [
        "X-WR-TIMEZONE:Australia/Sydney",
        event("DTSTART:20270301T220000Z", "RRULE:FREQ=WEEKLY;COUNT=10", "EXDATE:20270308T220000Z"),
        event("DTSTART:20270301T080000", uid="b"),
    ],
    "forms of UNTIL": [
        event(start, f"RRULE:FREQ=DAILY;UNTIL={until}", uid=f"{start}{until}")
        for start in (f"DTSTART;{BERLIN}:20270301T190000", "DTSTART;VALUE=DATE:20270301", "DTSTART:20270301T190000")
        for until in ("20270305", "20270305T180000Z", "20270305T175959Z", "20270305T183000", "20270101")
    ],
    "Windows and vendors' zone names": [
        event("DTSTART;TZID=Pacific Standard Time:20270301T090000", "RRULE:FREQ=WEEKLY;COUNT=6"),
        event(
            "DTSTART;TZID=/softwarestudio.org/Tzfile/Europe/Paris:20270301T090000", "RRULE:FREQ=WEEKLY;COUNT=6", uid="b"
        ),
    ],
    "zones of the file's own": [
        own_zone("Customized Time Zone", "+0100", "+0200"),
        own_zone("Nowhere", "+0317", "+0417", "BYDAY=2SU;BYMONTH=5"),
        event("DTSTART;TZID=Customized Time Zone:20270301T090000", "RRULE:FREQ=WEEKLY"),
        event("DTSTART;TZID=Nowhere:20270301T090000", "RRULE:FREQ=MONTHLY;COUNT=14", uid="b"),
        event("DTSTART;TZID=Nowhere:20270701T090000", uid="c"),
    ],
    "rules": [
        event(f"DTSTART;{BERLIN}:20270131T023000", *[f"RRULE:{each}" for each in rule.split()], uid=rule)
        for rule in (
            "FREQ=MONTHLY",
            "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1",
            "FREQ=YEARLY;BYWEEKNO=20;BYDAY=MO",
            "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,SU;WKST=SU",
            "FREQ=DAILY;INTERVAL=7;COUNT=-1",
            "FREQ=WEEKLY;BYDAY=MO FREQ=MONTHLY;BYMONTHDAY=1",
        )
    ]
    + [event("DTSTART;VALUE=DATE:16040229", "RRULE:FREQ=YEARLY", uid="birthday")],
}


@pytest.mark.filterwarnings("ignore:Timezone")
@pytest.mark.parametrize("case", [*CASES, *SAMPLES], ids=lambda case: getattr(case, "name", case))
def test_the_agenda_and_its_export_have_the_librarys_occurrences(case, space, bring):
    data = case.read_bytes() if isinstance(case, Path) else calendar(*CASES[case])
    assert not bring(data).skipped
    expected = by_library(data)
    assert expected
    assert by_agenda(space) == expected
    exported = calendars.export(space)
    assert by_library(exported) == expected
    assert not bring(data).receipt
    assert not bring(exported).receipt


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    start=st.datetimes(datetime(2025, 1, 1), datetime(2027, 6, 1)),
    form=st.sampled_from([";VALUE=DATE:%Y%m%d", ":%Y%m%dT%H3000", ":%Y%m%dT%H3000Z", f";{BERLIN}:%Y%m%dT%H3000"]),
    rule=st.sampled_from(
        ["DAILY", "WEEKLY", "WEEKLY;BYDAY=SU,WE", "WEEKLY;BYDAY=MO,FR;BYSETPOS=2", "MONTHLY;BYDAY=-2FR"]
    ),
    interval=st.integers(1, 5),
    ending=st.sampled_from(["", ";COUNT=90", ";UNTIL=20271101T000000Z"]),
    days=st.integers(0, 40),
)
def test_any_period_of_any_series_is_the_librarys(start, form, rule, interval, ending, days):
    data = calendar(event(f"DTSTART{start:{form}}", f"RRULE:FREQ={rule};INTERVAL={interval}{ending}"))
    now = datetime(2027, 2, 10, tzinfo=HOME)
    (entry,) = entries.read(data, now, pytest.fail)
    item = items.of(notes.parse("agenda/a.md", header.compose(entry.fields, entry.body).encode(), now.date()), HOME)
    first, last = date(2027, 3, 1) + timedelta(days), date(2027, 12, 1)
    since, through = (
        datetime(first.year, first.month, first.day, tzinfo=HOME),
        datetime(2027, 12, 1, 23, 59, tzinfo=HOME),
    )
    expected = by_library(data, first, last)
    assert [(plain(moment), "Choir") for moment in item.schedule.between(since, through)] == expected
    assert by_library(exporting.calendar_of([item], now), first, last) == expected


def test_an_event_of_several_days_is_listed_on_each_and_no_other(space, bring):
    data = calendar(
        event("DTSTART;VALUE=DATE:20270301", "DTEND;VALUE=DATE:20270304", "RRULE:FREQ=WEEKLY;COUNT=2", title="Fair"),
        event("DTSTART;TZID=America/Denver:20270302T220000", "DURATION:PT26H", uid="b", title="Ferry"),
    )
    bring(data)
    for day in (date(2027, 2, 28) + timedelta(n) for n in range(12)):
        assert by_agenda(space, day, day) == by_library(data, day, day) == by_library(calendars.export(space), day, day)


def test_past_events_are_listed_but_never_due(me, space, bring):
    bring(calendar(event("DTSTART:20270101T100000Z", "RRULE:FREQ=WEEKLY;COUNT=3")))
    assert [row["status"] for row in me.json("agenda", "--from", "2027-01-01")] == ["open"] * 3
    assert me.json("agenda") == me.json("due") == ringing.ring(space) == []


def test_to_dos_are_due_at_their_deadline(me, bring):
    bring(
        calendar(
            event("DUE;VALUE=DATE:20270201", kind="VTODO", title="Late"),
            event("DUE:20270201T100000Z", "STATUS:COMPLETED", kind="VTODO", uid="b", title="Finished"),
            event(kind="VTODO", uid="c", title="Some day"),
            event(
                "DTSTART;VALUE=DATE:20270301",
                "DUE;VALUE=DATE:20270303",
                "RRULE:FREQ=WEEKLY;BYDAY=MO",
                kind="VTODO",
                uid="d",
            ),
        )
    )
    rows = [(row["title"], row["due"], row["status"]) for row in me.json("agenda")]
    assert rows == [("Late", "2027-02-01", "overdue"), ("Choir", "2027-03-03", "open"), ("Some day", None, "open")]
    assert [row["due"] for row in me.json("agenda", "--from", "2027-03-04", "--to", "2027-03-10")] == ["2027-03-10"]


def test_importing_again_updates_and_keeps_what_the_user_did(me, space, bring):
    task = event("DUE;VALUE=DATE:20270301", "DESCRIPTION:Blue form", kind="VTODO", uid="t", title="Tax")
    bring(calendar(event(*WEEKLY, "SEQUENCE:1"), changed("20270308T190000", "20270309T190000"), task))
    choir = items.find(space, "Choir").note.path
    me.write(choir, me.read(choir) + "\n- [ ] Bring the score\n")
    me.run("done", "Tax")
    newer = event(*WEEKLY, "SEQUENCE:2").replace("T19", "T18")
    result = bring(calendar(newer, task.replace("Blue", "Green")))
    assert (result.added, result.updated) == (0, 3)
    assert by_agenda(space) == by_library(calendar(newer))
    assert "Bring the score" in me.read(choir)
    (tax,) = space.catalogue.notes("agenda", ["done"])
    assert "Green form" in tax.body
    assert bring(calendar(event(*WEEKLY, "SEQUENCE:1"))).skipped == [("Choir", "the vault has a newer version of it")]


def test_a_later_file_can_move_or_cancel_one_occurrence(space, bring):
    moved, cancelled = changed("20270308T190000", "20270309T190000"), changed("20270315T190000", "20270315T190000")
    for data in (calendar(event(*WEEKLY)), calendar(moved), calendar("METHOD:CANCEL", cancelled)):
        bring(data)
    assert by_agenda(space) == by_library(calendar(event(*WEEKLY, f"EXDATE;{BERLIN}:20270315T190000"), moved))


def test_a_dry_run_and_a_forgotten_event_write_nothing(me, space, bring):
    data = calendar(event(*WEEKLY))
    assert bring(data, dry_run=True).added == 1
    assert not by_agenda(space)
    bring(data)
    note = items.find(space, "Choir").note
    (me.vault / note.path).unlink()
    me.write("forgotten.jsonl", f'{{"id": "{note.id}"}}\n')
    assert bring(data).skipped == [(note.id, "you had it forgotten")]
    assert not by_agenda(space)


def test_our_own_items_go_out_from_what_is_left_and_come_back_as_themselves(me, space, bring):
    made = me.json("remind", "Pills; with, water", "--every", "day at 8am, 3 times")
    me.run("done", made["id"])
    me.run("remind", "Glue", "--when", "I mention the hardware store")
    exported = calendars.export(space)
    pills = [at for at, title in by_library(exported, kinds=["VTODO"]) if title == "Pills; with, water"]
    assert pills == ["2027-02-12T15:00:00+00:00", "2027-02-13T15:00:00+00:00"]
    assert bring(exported).unchanged == 2
    assert bring(exported.replace(b"SUMMARY:Glue", b"SUMMARY:Tape")).updated == 1
    assert items.find(space, "Tape").cue == "I mention the hardware store"


def test_alarms_before_the_start_come_in_and_go_out(space, bring):
    triggers = [":-PT15M", ":-P1D", ":PT0S", ";RELATED=END:-PT5M", ";VALUE=DATE-TIME:19760401T005545Z", ":soon"]
    bring(
        calendar(event(*WEEKLY, *(f"BEGIN:VALARM\r\nACTION:DISPLAY\r\nTRIGGER{it}\r\nEND:VALARM" for it in triggers)))
    )
    assert items.find(space, "Choir").alarms == (15, 1440)
    (exported,) = icalendar.Calendar.from_ical(calendars.export(space)).events
    assert [alarm.TRIGGER for alarm in exported.walk("VALARM")] == [timedelta(minutes=-15), timedelta(days=-1)]
    assert not bring(calendars.export(space)).receipt


def test_a_zip_of_calendars_goes_past_a_bad_one_and_is_undone_as_one(me, space, tmp_path):
    contents = {"a.ics": calendar(event(*WEEKLY)), "b.ics": "Dear Ana", "c.ICS": calendar(event(*WEEKLY, uid="two"))}
    result = me.run("import", write(tmp_path, {"all.zip": zipped(contents)}) / "all.zip", status=1)
    assert "b.ics was not imported whole: it is not an iCalendar file" in result.err
    assert len(by_agenda(space)) == 24
    me.run("undo", "--yes")
    assert by_agenda(space) == []


SAVED_AS = {
    "LF": lambda data: data.replace(b"\r\n", b"\n"),
    "CR": lambda data: data.replace(b"\r\n", b"\r"),
    "BOM": lambda data: data.decode().encode("utf-8-sig"),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "folded within a letter": lambda data: data.replace("ö".encode(), b"\xc3\r\n \xb6"),
    "lower case": lambda data: data.replace(b"BEGIN:VEVENT", b"begin:vevent").replace(b"DTSTART", b"dtstart"),
    "blank lines": lambda data: b"\n" + data.replace(b"\r\n", b"\r\n\r\n"),
    "trailing spaces": lambda data: data.replace(b"\r\n", b" \r\n"),
    "dashed dates": lambda data: data.replace(b"20270301T190000", b"2027-03-01T19:00:00"),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_calendar_is_read_however_people_save_it(how, space, bring):
    data = calendar(event(*WEEKLY, title="Chör 合唱"))
    bring(SAVED_AS[how](data))
    assert by_agenda(space) == by_library(data)


def test_a_bad_entry_is_named_and_the_rest_come_in(space, bring):
    bad = [event("DTSTART:20270230T100000", uid="a", title="A"), event("DUE:soon", kind="VTODO", uid="b", title="B")]
    bad += [event("DTSTART:20270301T100000", "RRULE:FREQ=SECONDLY", uid="c", title="C")]
    vague = event("DTSTART;TZID=Atlantis:20270301T100000", uid="../../d", title="../\x1b[31m: #")
    result = bring(calendar(own_zone("Atlantis", "+0100", "+0200").replace("YEARLY", "SECONDLY"), *bad, vague))
    assert [what for what, _ in result.skipped] == ["A", "B", "C"]
    assert by_agenda(space) == [("2027-03-01T17:00:00+00:00", "../[31m: #")]
    assert "Atlantis is not known" in space.reporter.seen[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Dear Ana", "not an iCalendar"),
        (calendar(event(*WEEKLY))[:-30], "cut short"),
        (b"BEGIN:VCALENDAR\n\x81", "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(data, cause, bring):
    with pytest.raises(ElroyError, match=cause):
        bring(data)
