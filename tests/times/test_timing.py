"""Guesses, ranges and repeating from completion, from the words to the vault and back."""

from datetime import date

import pytest
from time_tables import NOW, plain, table

from elroy_like.agenda import actions, calendars, descriptions, items
from elroy_like.agenda.schedule_fields import NewTime
from elroy_like.times import periods, timing
from elroy_like.times.errors import TimeError

GUESSES = """
tomorrow at 5 | | 2027-02-11T17:00 |
at 8 | | 2027-02-10T20:00 |
at 11 | | 2027-02-10T11:00 |
at 04 | | 2027-02-11T04:00 |
this week | | 2027-02-11 |
in December | | 2027-12-01 |
later | | 2027-02-10T12:07 |
later tonight | | 2027-02-10T20:00 |
03/04 | | 2027-03-04 |
tomorrow | 8am | 2027-02-11T08:00 |
tomorrow at 5 | tomorrow at 5 | 2027-02-11T17:00 |
every day | 8am | 2027-02-11T08:00 | FREQ=DAILY
every day at 8am | every day at 8am | 2027-02-11T08:00 | FREQ=DAILY
Monday at 7pm | Monday | 2027-02-15T19:00 | FREQ=WEEKLY;BYDAY=MO
at noon every day this week | | 2027-02-10T12:00 | FREQ=DAILY;UNTIL=20270214
every thurs 7.30pm this week | | 2027-02-11T19:30 | FREQ=WEEKLY;BYDAY=TH
next week | thursday | 2027-02-18 | FREQ=WEEKLY;BYDAY=TH
at noon this week | daily | 2027-02-10T12:00 | FREQ=DAILY;UNTIL=20270214
every june third | yearly | 2027-06-03 | FREQ=YEARLY
"""


@pytest.mark.parametrize(("at", "every", "first", "rule"), table(GUESSES))
def test_what_a_model_passes_gets_its_likeliest_meaning(at, every, first, rule):
    found = timing.resolve(at, every, NOW, guess=True)
    assert (plain(found.first), str(found.rule or "")) == (first, rule)


RANGES = """
from the 28th to the 30th | 2027-03-28 | 2027-03-30
Friday to Sunday | 2027-02-12 | 2027-02-14
Friday for 3 days | 2027-02-12 | 2027-02-14
March 3-5 | 2027-03-03 | 2027-03-05
28 Dec to 2 Jan | 2027-12-28 | 2028-01-02
vom 3. bis 5. März | 2027-03-03 | 2027-03-05
3-5pm tomorrow | 2027-02-11T15:00 | 2027-02-11T17:00
11 to 1pm | 2027-02-10T11:00 | 2027-02-10T13:00
10pm to 2am | 2027-02-10T22:00 | 2027-02-11T02:00
every Tuesday 3-5pm | 2027-02-16T15:00 | 2027-02-16T17:00
明天下午3点到5点 | 2027-02-11T15:00 | 2027-02-11T17:00
"""


@pytest.mark.parametrize(("at", "first", "ends"), table(RANGES))
def test_a_range_gives_its_start_and_its_end(at, first, ends):
    found = timing.resolve(at, "", NOW)
    assert (plain(found.first), plain(found.ends)) == (first, ends)


PERIODS = """
next year | 2028-01-01 | 2028-12-31
this week | 2027-02-08 | 2027-02-14
May | 2027-05-01 | 2027-05-31
tomorrow | 2027-02-11 | 2027-02-11
the next 3 days | 2027-02-10 | 2027-02-13
from Monday to Thursday | 2027-02-15 | 2027-02-18
until Friday | 2027-02-10 | 2027-02-12
"""


@pytest.mark.parametrize(("words", "first", "last"), table(PERIODS))
def test_a_period_gives_its_first_and_last_day(words, first, last):
    period = periods.read(words, NOW)
    assert (str(period.first), str(period.last)) == (first, last)


@pytest.mark.parametrize("words", ["soonish", "every day", "31 February", "tomorrow to yesterday", ""])
def test_words_that_name_no_period_are_refused(words):
    with pytest.raises(TimeError):
        periods.read(words, NOW)


@pytest.fixture
def wednesday(clock):
    clock("2027-02-10T10:00:00+00:00")


def test_an_event_of_several_days_stays_open_until_its_last(me, space, clock, wednesday):
    receipt = me.run("remind", "Trip", "--at", "Friday to Sunday").out
    assert "Fri 12 Feb 2027 to Sun 14 Feb 2027" in receipt
    assert "until Sun 14 Feb" in me.run("agenda").out
    assert b"DTEND;VALUE=DATE:20270215" in calendars.export(space)
    clock("2027-02-14T18:00:00+00:00")
    assert [row["status"] for row in me.json("agenda")] == ["open"]
    me.run("done", "Trip")
    assert me.json("agenda") == []


def test_an_item_can_repeat_from_the_day_of_completion(me, space, clock, wednesday):
    me.run("remind", "Descale", "--at", "Friday 9am", "--every", "3 weeks after I last did it", "--step", "Rinse")
    assert "every 3 weeks after it is done" in me.run("agenda").out
    assert len(me.json("agenda", "--from", "2027-02-01", "--to", "2027-12-31")) == 1
    clock("2027-02-16T20:00:00+00:00")
    me.run("done", "Descale", "--step", "1")
    assert me.json("done", "Descale")["due"] == "2027-03-09T09:00:00+00:00"
    assert "0/1 steps" in me.run("agenda").out
    exported = calendars.export(space)
    assert b"DUE:20270309T090000Z" in exported or b"DUE;TZID=UTC:20270309T090000" in exported
    assert b"RRULE" not in exported
    me.run("done", "Descale", "--cancel")
    assert me.json("agenda") == []


def test_a_calendar_brings_back_repeating_from_completion(me, space, tmp_path, wednesday):
    added = actions.add(space, "Descale", every="month after completion")
    (tmp_path / "mine.ics").write_bytes(calendars.export(space).replace(added.item.id.encode(), b"other"))
    actions.finish(space, added.item, cancel=True)
    me.run("import", str(tmp_path / "mine.ics"))
    assert descriptions.repetition(items.find(space, "Descale").schedule) == "every month after it is done"


def test_a_header_can_count_from_completion_in_words(me, wednesday):
    me.write("agenda/ferns.md", "---\ndue: 2027-02-01\nrepeat: 10 days after I last did it\n---\n# Ferns")
    assert me.json("done", "Ferns")["due"] == "2027-02-20"


def test_a_change_keeps_what_the_words_leave_unsaid(space, wednesday):
    item = actions.add(space, "Class", "Friday 3-5pm").item
    item = actions.change(space, item, new_time=NewTime("6"), guess=True).item
    assert (item.note.get("due")[:16], item.note.get("ends")[:16]) == ("2027-02-12T18:00", "2027-02-12T20:00")
    item = actions.change(space, item, new_time=NewTime("Monday")).item
    assert (item.note.get("due")[:16], item.note.get("ends")[:16]) == ("2027-02-15T18:00", "2027-02-15T20:00")


def test_a_new_time_keeps_a_weekly_item_on_its_weekday(space, wednesday):
    item = actions.add(space, "Bins", "Friday", "week").item
    assert plain(actions.change(space, item, new_time=NewTime("6pm")).due) == "2027-02-12T18:00"


def test_only_a_guess_snoozes_to_an_unclear_time(space, wednesday):
    item = actions.add(space, "Call", "today").item
    with pytest.raises(TimeError):
        actions.snooze(space, item, "later")
    assert plain(actions.snooze(space, item, "later", guess=True).due) == "2027-02-10T12:00"


def test_a_rule_that_skips_dates_says_so(space, wednesday):
    assert actions.add(space, "Check", every="fifth Friday of the month").due == date(2027, 4, 30)
    assert "are skipped" in space.reporter.seen[0]
