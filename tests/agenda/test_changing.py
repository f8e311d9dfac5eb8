"""`change`, single occurrences, reopening, alarms and clashes, and times by the user's country."""

import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import icalendar
import pytest
import recurring_ical_events
from provider import Call, sent

from elroy_like.agenda import actions, calendars, items, listing
from elroy_like.agenda.schedule_fields import NewTime

LONDON = ZoneInfo("Europe/London")


@pytest.fixture(autouse=True)
def in_london(home, monkeypatch, clock):
    monkeypatch.setenv("ELROY_LIKE_TIMEZONE", "Europe/London")
    clock("2027-01-18T10:00:00+00:00")  # a Monday


def dues(me, last="2027-02-04"):
    return [row["due"][5:16] for row in me.json("agenda", "--to", last)]


@pytest.fixture
def choir(me):
    return me.json("remind", "Choir", "--every", "Wednesday 7-9pm")["id"]


def test_one_occurrence_moves_and_moves_back(me, choir):
    assert "only this once" in me.run("change", choir, "--on", "this week", "--at", "Friday").out
    me.run("change", "choir", "--on", "next week", "--at", "Tuesday 6pm")
    assert dues(me) == ["01-22T19:00", "01-26T18:00", "02-03T19:00"]
    me.run("change", choir, "--on", "Friday", "--at", "Wednesday")
    assert dues(me) == ["01-20T19:00", "01-26T18:00", "02-03T19:00"]
    assert len(list((me.vault / "agenda").iterdir())) == 1


def test_an_occurrence_with_a_title_of_its_own_becomes_an_item(me, choir):
    me.run("change", choir, "--on", "2027-01-27", "--title", "Concert")
    assert [row["title"] for row in me.json("agenda", "--to", "2027-02-04")] == ["Choir", "Concert", "Choir"]
    me.run("undo", "--yes")
    assert len(list((me.vault / "agenda").iterdir())) == 1


def test_a_skipped_week_stays_skipped_when_the_series_moves_and_can_be_brought_back(me, choir):
    me.run("done", choir, "--cancel", "--on", "next week")
    me.run("change", choir, "--at", "Thursday 6pm")
    assert dues(me) == ["01-21T18:00", "02-04T18:00"]
    me.run("done", "choir", "--reopen", "--on", "next week")
    assert dues(me) == ["01-21T18:00", "01-28T18:00", "02-04T18:00"]


def test_a_day_without_an_occurrence_is_named(me, choir):
    assert "Its next is on Wed 20 Jan" in me.run("done", choir, "--on", "Thursday", status=1).err


def test_finishing_one_occurrence_leaves_the_earlier_ones_open(me):
    me.run("remind", "Bins", "--every", "Tuesday")
    me.run("done", "bins", "--on", "2027-01-26")
    assert dues(me) == ["01-19", "02-02"]
    assert [(row["due"], row["status"]) for row in me.json("agenda", "--done")] == [("2027-01-26", "done")]


def test_what_was_done_is_listed_and_can_be_reopened(me, clock):
    for title in ("Invoice", "Passport"):
        me.run("remind", title, "--at", "Friday")
    me.run("done", "invoice")
    me.run("done", "passport", "--cancel")
    assert [(row["title"], row["done_at"][:10]) for row in me.json("agenda", "--done")] == [("Invoice", "2027-01-18")]
    assert me.json("agenda", "--done", "--to", "yesterday") == []
    for title in ("invoice", "passport"):
        me.run("done", title, "--reopen")
    assert (dues(me), me.json("agenda", "--done")) == (["01-22", "01-22"], [])


def test_snoozing_a_repeating_event_moves_its_next_occurrence(me, choir, clock):
    me.run("snooze", choir, "Thursday")
    clock("2027-01-25T10:00:00+00:00")
    me.run("snooze", choir, "2027-02-05")
    assert dues(me, "2027-02-10") == ["02-03T19:00", "02-05T19:00", "02-10T19:00"]


def test_alarms_are_set_replaced_and_removed(me):
    made = me.json("remind", "Ferry", "--at", "Friday 9am", "--alarm", "15m", "--alarm", "a day before")
    assert "rings 1 day and 15 minutes before too" in me.run("agenda").out
    me.run("change", "ferry", "--alarm", "2 hours")
    assert "rings 2 hours before too" in me.run("agenda").out
    me.run("change", "ferry", "--alarm", "none")
    assert "alarm" not in me.read(made["path"])
    assert "has none" in me.run("remind", "Someday", "--alarm", "15m", status=1).err


def test_a_clash_is_named_and_a_neighbour_is_none(me, choir):
    assert "clashes with “Choir”, Wed 27 Jan 2027 19:00 to 21:00" in me.run("remind", "Film", "--at", "27 Jan 8pm").out
    assert "clash" not in me.run("remind", "Pub", "--at", "Wednesday 9-11pm").out
    assert [row["title"] for row in me.json("change", "pub", "--at", "8pm")["clashes"]] == ["Choir"]


def test_the_receipt_of_a_repeating_reminder_has_its_repetition(me):
    [receipt, _] = me.run("remind", "Pills", "--every", "day at 8am and 8pm").out.splitlines()
    assert "every day at 08:00 and 20:00" in receipt


@pytest.mark.parametrize(
    ("options", "last", "days"),
    [
        (["--every", "month", "--at", "31 January"], "2027-04-30", ["01-31", "02-28", "03-31", "04-30"]),
        (["--every", "month on the 15th and 30th"], "2027-03-31", ["01-30", "02-15", "02-28", "03-15", "03-30"]),
        (["--every", "29 February"], "2029-03-01", ["02-28", "02-29", "02-28"]),
    ],
)
def test_a_day_that_a_month_lacks_falls_back_to_its_last(me, options, last, days):
    me.run("remind", "Rent", *options)
    assert dues(me, last) == days


@pytest.mark.parametrize("title", ["View flat 4a", "Watch 28 Days Later", "Buy USA Today", "Fix flat 7p"])
def test_a_title_keeps_a_doubtful_time(me, title):
    me.run("remind", title)
    me.run("remind", f"{title} tomorrow at 9am")
    assert [(row["title"], row["due"]) for row in me.json("agenda")] == [
        (title, "2027-01-19T09:00:00+00:00"),
        (title, None),
    ]


@pytest.mark.parametrize(
    ("country", "words", "day"),
    [
        ("", "03/04/2027", "2027-04-03"),
        ("US", "03/04/2027", "2027-03-04"),
        ("", "Mother's Day", "2027-03-07"),
        ("US", "Mother's Day", "2027-05-09"),
        ("AU", "Father's Day", "2027-09-05"),
        ("CA", "Thanksgiving", "2027-10-11"),
        ("", "in 50 working days", "2027-03-31"),
    ],
)
def test_the_country_decides_dates_and_holidays(me, monkeypatch, country, words, day):
    monkeypatch.setenv("ELROY_LIKE_COUNTRY", country)
    assert me.json("remind", "Call", "--at", words)["due"] == day


def test_as_of_takes_the_words_of_any_other_time(me):
    me.write("memories/old.md", "---\ncreated_at: 2027-01-01\n---\nAna keeps bees.")
    me.remember("Ana sold the bees.")
    assert me.recall("bees", "--as-of", "yesterday") == ["Ana keeps bees."]


def test_the_chat_changes_one_occurrence_and_undo_takes_back_the_whole_turn(me, provider, choir):
    calls = [
        Call("change_agenda_item", {"id": "choir", "on": "this week", "at": "Friday"}),
        Call("cancel_agenda_item", {"id": "choir", "on": "next week"}),
        Call("add_agenda_item", {"text": "Dinner", "at": "Friday 8pm", "alarm": "1 hour"}),
    ]
    provider.queue("chat", calls, "OK.")
    me.run("ask", "Move this week's choir to Friday, skip it next week, and add dinner on Friday at 8.")
    assert dues(me) == ["01-22T19:00", "01-22T20:00", "02-03T19:00"]
    assert "It clashes" in sent(provider.requests["chat"][-1])
    me.run("undo", "--yes")
    assert dues(me) == ["01-20T19:00", "01-27T19:00", "02-03T19:00"]


RULES = ["day", "weekday except Friday", "other Monday", "2nd and 4th Friday", "month on the 30th", "month on the 31st"]
RULES += ["3 days, 40 times", "Tuesday and Sunday until 2027-12-01", "last day of the month"]


@pytest.mark.parametrize("seed", range(9))
def test_an_export_has_the_agendas_occurrences_whichever_were_changed(space, seed):
    chance, first, last = random.Random(seed), date(2027, 1, 19), date(2027, 12, 31)
    time = chance.choice(["", " at 9am", " 6-8pm", " at 2:30am"])
    item = actions.add(space, "Choir", every=RULES[seed], at=time.strip()).item
    for step in range(8):
        item = items.with_id(space, item.id)
        own = [row.due for row in listing.agenda(space, first, last) if row.item.id == item.id]
        days = [due for due in own if due.month in (3, 4, 10, 11)] or own  # The clocks change then.
        on = (old := chance.choice(days)).isoformat()
        new = datetime(old.year, old.month, old.day, chance.randrange(3, 23), 15) + timedelta(chance.randint(0, 9))
        match chance.choice(["move", "move", "rename", "skip", "finish"]):
            case "move":
                changed = actions.change(space, item, new_time=NewTime(new.isoformat()), on=on)
                assert changed.due == new.replace(tzinfo=LONDON)
            case "rename":
                actions.change(space, item, f"Concert {step}", on=on)
            case verb:
                actions.finish(space, item, verb == "skip", on=on)
        assert old not in [row.due for row in listing.agenda(space, first, last) if row.item.id == item.id]
    exported = recurring_ical_events.of(
        icalendar.Calendar.from_ical(calendars.export(space)), components=["VEVENT", "VTODO"]
    )
    span = [datetime(day.year, day.month, day.day, tzinfo=LONDON) for day in (first, last + timedelta(1))]
    theirs = [
        (plain(each.get("DUE", each.get("DTSTART")).dt), str(each["SUMMARY"])) for each in exported.between(*span)
    ]
    ours = [(plain(row.due), row.item.title) for row in listing.agenda(space, first, last)]
    assert ours
    assert sorted(each for each in theirs if "2027-01-19" <= each[0] < "2028") == sorted(ours)


def plain(moment):
    return (moment.astimezone(UTC) if isinstance(moment, datetime) else moment).isoformat()


@pytest.mark.parametrize(
    ("kind", "left"),
    [("event", [("01-28T19:30", "open")]), ("task", [("01-21T19:30", "overdue"), ("01-28T19:30", "open")])],
)
def test_an_event_from_the_chat_is_over_once_it_has_happened_and_a_task_is_overdue(me, provider, clock, kind, left):
    provider.queue("chat", Call("add_agenda_item", {"text": "Choir", "at": "Thursdays 7.30pm", "kind": kind}), "Set.")
    me.chat("choir is on thursdays at 7.30pm")
    clock("2027-01-22T10:00:00+00:00")
    assert [(row["due"][5:16], row["status"]) for row in me.json("agenda", "--to", "2027-01-31")] == left


def test_an_event_with_no_time_is_still_to_be_arranged(me, provider, clock):
    provider.queue("chat", Call("add_agenda_item", {"text": "Haircut", "kind": "event"}), "Set.")
    me.chat("put a haircut on my agenda")
    me.run("change", "Haircut", "--at", "tomorrow 9am")
    clock("2027-01-22T10:00:00+00:00")
    assert [row["status"] for row in me.json("agenda")] == ["overdue"]


@pytest.mark.parametrize(
    ("now", "following"), [("01-20T20:00", "01-27"), ("01-21T09:00", "01-27"), ("01-27T12:00", "02-03")]
)
def test_done_finishes_the_nearest_occurrence_of_an_event(me, choir, clock, now, following):
    clock(f"2027-{now}:00+00:00")
    me.run("done", choir)
    assert dues(me)[0] == f"{following}T19:00"
