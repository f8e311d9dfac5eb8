"""Goals and reminders by command and in an editor, on an injected clock."""

import json
import subprocess

import pytest
from person import COMMAND

from elroy_like.agenda import actions, items, outlook, ringing
from elroy_like.errors import ElroyError


@pytest.fixture(autouse=True)
def in_berlin(home, monkeypatch, clock):
    monkeypatch.setenv("ELROY_LIKE_TIMEZONE", "Europe/Berlin")
    clock("2027-01-20T10:00:00+01:00")  # a Wednesday


def test_a_reminder_that_could_not_reach_the_desktop_rings_elsewhere(me, space, desktop, tmp_path):
    item(me, "due: 2027-01-20T09:00:00+01:00")
    for program in (tmp_path / "bin").iterdir():
        program.write_text("#!/bin/sh\nexit 1\n")
    assert "No desktop notification" in me.run("due", "--notify").err
    assert me.run("due", "--notify").err == ""
    assert len(ringing.ring(space)) == 1
    assert me.json("due", "--notify") == []


def item(me, header, body="Water the ferns", name="a"):
    me.write(f"agenda/{name}.md", f"---\nid: {name}\n{header}\n---\n# {body}\n")


def dues(me, *period):
    options = [part for pair in zip(("--from", "--to"), period, strict=False) for part in pair]
    return [row["due"] for row in me.json("agenda", *options)]


def test_a_reminder_is_a_plain_file_and_its_receipt_has_the_local_time(me):
    shown = me.run("remind", "Call Ana", "--at", "tomorrow 9am").out
    assert "Remind: Call Ana — Thu 21 Jan 2027 09:00 CET" in shown
    (row,) = me.json("agenda")
    assert (row["title"], row["due"]) == ("Call Ana", "2027-01-21T09:00:00+01:00")
    assert "due: 2027-01-21T09:00:00\ntimezone: Europe/Berlin\n---\n# Call Ana\n" in me.read(row["path"])
    assert me.json("remind", "Call Ana tomorrow at 9am")["due"] == row["due"]
    assert me.json("remind", "Read the Sunday paper")["due"] is None


def test_a_refused_time_is_one_line_and_stores_nothing(me, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_TIMEZONE", "UTC")  # which is in no country
    result = me.run("remind", "Call Ana", "--at", "03/04/2027", status=1)
    assert len(result.err.splitlines()) == 1
    assert "ambiguous" in result.err
    assert me.json("agenda") == []


def test_a_past_date_with_its_year_is_overdue_unless_a_model_gave_it(me, space):
    assert "in the past" in me.run("remind", "Tax", "--at", "yesterday", status=1).err
    assert "in the past, so the item is overdue" in me.run("remind", "Tax", "--at", "2026-12-31T09:00").err
    assert [(row["due"], row["status"]) for row in me.json("due")] == [("2026-12-31T09:00:00+01:00", "overdue")]
    assert "in the past" in me.run("snooze", "Tax", "2027-01-01", status=1).err
    with pytest.raises(ElroyError, match="in the past"):
        actions.add(space, "Vet", "2026-01-21", by="assistant")


def test_an_all_day_item_is_due_all_day_and_rings_in_the_morning(me, space, clock):
    item(me, "due: 2027-01-21")
    clock("2027-01-21T08:59:59+01:00")
    assert len(me.json("due")) == 1
    assert ringing.ring(space) == []
    clock("2027-01-21T09:00:00+01:00")
    assert ringing.ring(space) == ["Reminder: Water the ferns (today) · a"]


def test_each_alarm_rings_once_before_each_occurrence(me, space, clock):
    item(me, "type: event\ndue: 2027-01-20T12:00\nrepeat: daily\nalarm_minutes: [10, 30]")
    rung = {}
    for at in ("20T11:29", "20T11:30", "20T11:40", "20T11:50", "20T12:00", "20T12:01", "21T11:55", "21T11:56"):
        clock(f"2027-01-{at}:00+01:00")
        rung |= dict.fromkeys([at] * len(ringing.ring(space)))
    assert list(rung) == ["20T11:30", "20T11:50", "20T12:00", "21T11:55"]
    assert me.json("due") == []


def test_what_rang_while_the_clock_was_far_ahead_rings_at_its_true_time(me, space, clock):
    item(me, "due: 2027-02-01T09:00")
    for at, rings in (("2031-01-01", 1), ("2027-01-20", 0), ("1970-01-02", 0), ("2027-02-01", 1)):
        clock(f"{at}T10:00:00+01:00")
        assert len(ringing.ring(space)) == rings


def test_three_missed_days_are_shown_once_as_overdue(me, space, clock):
    made = me.json("remind", "Take the pills", "--every", "day", "--at", "08:00")
    clock("2027-01-23T12:00:00+01:00")
    assert [(row["due"], row["status"]) for row in me.json("due")] == [(made["due"], "overdue")]
    assert [row["status"] for row in me.json("agenda")][:2] == ["overdue", "open"]
    assert ringing.ring(space) == [f"Reminder: Take the pills (overdue since Thu 21 Jan 08:00) · {made['id']}"]
    assert me.json("done", made["id"])["due"] == "2027-01-24T08:00:00+01:00"
    assert me.json("due") == []


def test_monthly_on_the_31st_is_due_on_the_last_of_february_and_then_on_31_march(me, clock):
    made = me.json("remind", "Pay the rent", "--every", "month", "--at", "31 January")
    clock("2027-02-03T10:00:00+01:00")
    assert me.json("done", made["id"])["due"] == "2027-02-28"
    assert me.json("done", made["id"])["due"] == "2027-03-31"
    assert "due: 2027-01-31\n" in me.read(made["path"])


def test_weekly_at_eight_stays_at_eight_across_a_clock_change_and_travel(me, monkeypatch):
    me.run("remind", "Bins", "--every", "week", "--at", "22 March 08:00")
    expected = ["2027-03-22T08:00:00+01:00", "2027-03-29T08:00:00+02:00"]
    assert dues(me, "2027-03-22", "2027-03-29") == expected
    monkeypatch.setenv("ELROY_LIKE_TIMEZONE", "America/Los_Angeles")
    assert dues(me, "2027-03-21", "2027-03-28") == expected
    shown = me.run("agenda", "--from", "2027-03-21").out
    assert "Sun 21 Mar" not in shown
    assert "00:00" in shown


def test_without_a_zone_a_reminder_follows_the_user_and_does_not_ring_again(me, space, monkeypatch):
    item(me, "due: 2027-01-20T08:00\nrepeat: FREQ=DAILY")
    assert len(ringing.ring(space)) == 1
    monkeypatch.setenv("ELROY_LIKE_TIMEZONE", "Asia/Tokyo")
    assert dues(me, "2027-01-21", "2027-01-21") == ["2027-01-21T08:00:00+09:00"]
    assert me.json("due", "--notify") == []


def test_the_nights_on_which_clocks_change_have_one_occurrence_each(me):
    item(me, "due: 2027-01-01T02:30\nrepeat: FREQ=DAILY")
    assert dues(me, "2027-03-28", "2027-03-29") == ["2027-03-28T03:30:00+02:00", "2027-03-29T02:30:00+02:00"]
    assert dues(me, "2027-10-31", "2027-10-31") == ["2027-10-31T02:30:00+02:00"]


def test_finishing_early_moves_on_resets_the_steps_and_ends_with_the_series(me):
    made = me.json("remind", "Clean", "--every", "Friday, 2 times", "--step", "Hall", "--step", "Stairs")
    me.run("done", "clean", "--step", "stairs")
    assert "1/2 steps" in me.run("agenda").out
    assert me.json("done", made["id"])["due"] == "2027-01-29"
    assert "0/2 steps" in me.run("agenda").out
    assert me.json("done", made["id"])["due"] is None
    assert me.json("agenda") == []
    assert "already done" in me.run("done", made["id"], status=1).err
    me.git("revert", "--no-edit", "HEAD")
    assert dues(me) == ["2027-01-29"]


def test_a_snooze_holds_back_all_that_falls_in_it_and_then_rings_once(me, space, clock):
    item(me, "due: 2027-01-20T08:00\nrepeat: FREQ=DAILY")
    assert len(ringing.ring(space)) == 1
    assert me.json("snooze", "a", "Friday 11am")["due"] == "2027-01-22T11:00:00+01:00"
    assert dues(me, "2027-01-20", "2027-01-23") == ["2027-01-22T11:00:00+01:00", "2027-01-23T08:00:00+01:00"]
    clock("2027-01-22T10:59:59+01:00")
    assert me.json("due") == ringing.ring(space) == []
    clock("2027-01-22T11:00:00+01:00")
    assert len(ringing.ring(space)) == 1
    assert ringing.ring(space) == []
    assert me.json("done", "a")["due"] == "2027-01-23T08:00:00+01:00"
    assert "not due until" in me.run("snooze", "a", "10m", status=1).err
    assert me.json("snooze", "a", "Monday")["due"] == "2027-01-25T08:00:00+01:00"


@pytest.mark.parametrize(("done_through", "is_snoozed"), [("2027-01-20T08:00", False), ("2027-01-19T08:00", True)])
def test_a_snooze_ends_when_its_occurrence_was_done_on_another_machine(me, done_through, is_snoozed):
    merged = f"done_through: {done_through}\nsnoozed_until: 2027-01-20T18:00:00+01:00"
    item(me, f"due: 2027-01-18T08:00\nrepeat: FREQ=DAILY\n{merged}")
    assert ("snoozed" in me.run("agenda").out) == is_snoozed


def test_an_event_rings_but_is_never_overdue(me, space, clock):
    item(me, "type: Event\ndue: 2027-01-20T10:30\nrepeat: weekly")
    assert ringing.ring(space) == []
    clock("2027-01-20T10:30:00+01:00")
    assert ringing.ring(space) == ["Reminder: Water the ferns (today 10:30) · a"]
    clock("2027-01-28T10:30:00+01:00")
    assert me.json("due") == ringing.ring(space) == []
    assert {row["status"] for row in me.json("agenda", "--from", "2027-01-20")} == {"open"}


def test_ringing_notices_an_edit_and_survives_a_clock_set_back_or_damaged_marks(me, space, clock):
    item(me, "due: 2027-01-21T09:00\nrepeat: FREQ=DAILY")
    assert ringing.ring(space) == []
    me.replace("agenda/a.md", "2027-01-21", "2027-01-20")
    assert len(ringing.ring(space)) == 1
    clock("2027-01-21T09:00:00+01:00")
    assert len(ringing.ring(space)) == 1
    clock("2027-01-20T23:00:00+01:00")
    assert ringing.ring(space) == []
    me.write(".elroy/rung.json", "[half")
    assert len(ringing.deliver(space).rows) == 1


def test_several_processes_ring_it_once_and_its_words_stay_text(me, desktop):
    title = "--help $(touch x) <b>`id`</b>"
    item(me, "due: 2020-01-01T08:00", f"{title}\x1b")
    assert len(me.json("due")) == 1
    assert desktop() == []
    command = [*COMMAND, "--vault", me.vault, "due", "--notify", "--json"]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert sum(len(json.loads(process.communicate()[0])) for process in running) == 1
    (shown,) = desktop()
    assert shown.startswith(f"Reminder: {title} (overdue")
    assert len(me.json("due")) == 1
    assert "\x1b" not in me.run("agenda").out


SPELLINGS = [
    "due: 2027-03-22T08:00\ntimezone: Europe/Berlin\nrepeat: FREQ=WEEKLY;BYDAY=MO\nexcept: [2027-03-29T08:00]",
    "Due: 2027-03-22 08:00:00\nRepeat: RRULE:freq=weekly; byday=mo;\nExcept: 2027-03-29\nStatus: Open",
    "due: '2027-03-22T08:00+01:00'\nrepeat: weekly\nexcept:\n  - 2027-03-29T06:00Z",
    "due: 2027-03-22T07:00Z\ntimezone: europe/berlin\nrepeat: [FREQ=WEEKLY;BYDAY=MO,MO]\nexcept: March 29, 2027",
    "due: 22 March 2027 8am\nrepeat: every Monday\nexcept: 2027-03-29, 2027-05-03\nsnoozed_until:\nwhen: null",
    "due: 2027年3月22日\nrepeat: 每周一早上八点\nexcept: 2027/03/29",
    "due: 2027-03-08T08:00\nrepeat: FREQ=WEEKLY;UNTIL=20270405\ndone_through: 2027-03-15\nexcept: 29.03.2027",
]


@pytest.mark.parametrize("header", SPELLINGS)
def test_a_header_is_read_in_any_usual_spelling(me, header):
    me.write("agenda/Bins.MD", f"---\n{header}\n---\nPut them out.\n".replace("\n", "\r\n").encode("utf-8-sig"))
    assert dues(me, "2027-03-01", "2027-04-05") == ["2027-03-22T08:00:00+01:00", "2027-04-05T08:00:00+02:00"]
    assert me.json("done", "agenda/Bins.MD")["due"] == "2027-04-05T08:00:00+02:00"


DAMAGE = {
    "status: [open": "line 3",
    "due: 2027-02-30": "2027-02-30 is not a date",
    "due: 03/04/2027": "could be",
    "due: {day: 3}": "due: write a date",
    "due: 2027-03-01T08:00\ntimezone: Mars/Olympus": "not a time zone",
    "due: 2027-03-01\nrepeat: FREQ=FORTNIGHTLY": "FREQ must be",
    "due: 2027-03-01\nrepeat: FREQ=SECONDLY": "FREQ must be",
    "due: 2027-03-01\nrepeat: FREQ=YEARLY;BYMONTH=4;BYMONTHDAY=31": "no date fits",
    "due: 2027-03-01\nrepeat: now and then": "not a repetition",
    "due: 2027-03-01\nalarm_minutes: soon": "alarm_minutes: give",
    "due: 2027-03-01\nexcept: [soon]": "except: soon is not a date",
}


@pytest.mark.parametrize("header", DAMAGE)
def test_a_damaged_item_shows_as_damaged_and_is_never_rewritten(me, header):
    item(me, header)
    item(me, "due: 2027-02-01", name="b")
    before = me.read("agenda/a.md")
    result = me.run("agenda", "--to", "2027-02-05")
    assert "Damaged" in result.out
    assert result.err.count("agenda/a.md: ") == 1
    assert DAMAGE[header] in result.err
    assert {row["id"]: row["status"] for row in me.json("agenda")} == {"a": "damaged", "b": "open"}
    assert DAMAGE[header] in me.run("done", "a", status=1).err
    assert me.read("agenda/a.md") == before


def test_a_damaged_item_with_a_readable_time_still_rings(me, space):
    item(me, "title: Trip: Oslo\ndue: 2027-01-20T09:59")
    assert len(ringing.ring(space)) == 1


def test_a_dense_old_rule_is_quick_and_too_long_a_period_is_refused_for_it_alone(me):
    item(me, "due: 1970-01-01T00:00\nrepeat: FREQ=MINUTELY")
    item(me, "due: 2027-02-01", name="b")
    item(me, "due: 1970-01-01T00:00\nrepeat: FREQ=MINUTELY;UNTIL=20200101", name="c")
    assert me.json("done", "c")["due"] is None
    assert len(me.json("due")) == 1
    assert len(dues(me, "2027-01-21", "2027-01-21")) == 1440
    rows = me.json("agenda", "--from", "2027-01-01", "--to", "2999-01-01")
    assert [row["id"] for row in rows] == ["b", "a"]
    assert "over 50,000 times" in rows[1]["problem"]


def test_a_change_touches_only_its_own_lines(me):
    item(me, "# mine\nmood: calm\ndue: 2027-01-19  # firm")
    before = me.read("agenda/a.md").splitlines()
    me.run("done", "a")
    added = [line.split(":")[0] for line in me.read("agenda/a.md").splitlines() if line not in before]
    assert added == ["status", "done_at", "updated_at"]
    assert set(before) <= set(me.read("agenda/a.md").splitlines())


def test_steps_updates_and_decisions_go_where_a_person_would_put_them(me, space):
    item(
        me,
        "status: open",
        "Shelf\n\n* [X] Measure\n* [ ] Saw\n  outside\n\n```\n- [ ] code\n```\n\n## decisions:\n\n- Oak",
    )
    actions.progress(space, items.find(space, "a"), ["saw"], ["Oil\nit"], "Boards came", "No varnish")
    assert items.find(space, "a").note.body == (
        "# Shelf\n\n* [X] Measure\n* [x] Saw\n  outside\n- [ ] Oil it\n\n```\n- [ ] code\n```\n\n## decisions:\n\n"
        "- Oak\n- 2027-01-20: No varnish\n\n## Updates\n\n- 2027-01-20: Boards came"
    )


@pytest.mark.parametrize("edit", [("Okafor", "Lind"), ("\n---\n", "\nstatus: superseded\n---\n")])
def test_an_item_is_flagged_when_a_memory_that_it_rests_on_changes(me, space, edit):
    dentist = me.remember("My dentist is Dr. Okafor.")
    other = me.remember("Call me Bea.")
    made = me.json("remind", "Call the dentist", "--at", "3 March")
    me.replace(other["path"], "Bea", "Beatrix")
    assert "changed_memories" not in me.json("agenda")[0]
    me.replace(dentist["path"], *edit)
    assert me.json("agenda")[0]["changed_memories"] == [dentist["id"]]
    assert f"memory changed: {dentist['id']}" in me.run("agenda").out
    assert outlook.briefing(space) == ["A memory changed, so check: Call the dentist"]
    actions.change(space, items.find(space, made["id"]))
    assert "changed_memories" not in me.json("agenda")[0]


def test_the_briefing_comes_once_a_day_and_only_with_something_to_say(me, space, clock):
    item(me, "due: 2027-03-01", "Far off")
    assert outlook.briefing(space) == []
    item(me, "due: 2027-01-19", "Tax", "b")
    item(me, "due: 2027-01-21T15:00\nrepeat: daily", "Walk", "c")
    item(me, "due: 2027-01-23", "Market", "d")
    clock("2027-01-21T07:00:00+01:00")
    assert outlook.briefing(space) == [
        "Overdue: Tax (since Tue 19 Jan)",
        "Today: Walk (15:00)",
        "Soon: Market (Sat 23 Jan)",
    ]
    assert outlook.briefing(space) == []


def test_the_agenda_commands_load_no_model_and_no_date_library(me):
    item(me, "due: 2020-01-01T08:00\nrepeat: FREQ=DAILY")
    for command in ("agenda", "due"):
        loaded = me.spawn(command, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
        assert "agenda.listing" in loaded
        assert not any(name in loaded for name in ("numpy", "chromadb", "litellm", "apprise", "icalendar"))


def test_an_item_reads_cleanly_wherever_it_is_shown(me):
    added = me.json("remind", "Buy glue", "--when", "when I mention the shop", "--step", "Find the list")
    assert added["path"] == f"agenda/buy-glue-{added['id'][:4]}.md"
    assert "· when I mention the shop" in me.run("agenda").out
    assert me.run("recall", "glue").out.startswith("Buy glue: - [ ] Find the list\n")
    me.run("done", "glue", "--step", "1")
    assert "- [-[ ]-]{+[x]+} Find the list" in me.run("history", "-n", "1").out


def test_a_time_without_a_colon_is_read_and_a_stray_number_refused(me):
    assert "T14:30" in me.json("remind", "Call Ana tomorrow at 1430")["due"]
    for words in ("tomorrow 99999", "in 2 days 1430"):
        assert "not a date or time" in me.run("remind", "Call Ana", "--at", words, status=1).err
