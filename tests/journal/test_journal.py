"""`log`, `journal`, and changing, undoing, forgetting and syncing single entries."""

import random
from decimal import Decimal

import pytest
from auditing import traces
from clones import clone, converge

DAY = "memories/journal/2027-01-20.md"


@pytest.fixture(autouse=True)
def wednesday(clock):
    clock("2027-01-20T10:30:00+00:00")


def log(me, words, spent, at="08:15"):
    return me.json("log", words, "--at", at, "--set", f"spent={spent}")["id"]


def texts(me, period="today"):
    return [entry["text"] for entry in me.json("journal", period)]


def spent(me):
    return sum(Decimal(str(row["sum"])) for row in me.json("total", "spent"))


def test_an_entry_is_one_line_in_its_days_note(me):
    me.run("log", "Coffee at the station", "--at", "08:15", "--set", "spent=3.80 GBP")
    assert me.read(DAY) == "- 08:15 Coffee at the station [spent:: 3.80 GBP]\n"
    assert me.json("journal") == [
        {
            "at": "2027-01-20T08:15:00+00:00",
            "text": "Coffee at the station",
            "fields": {"spent": "3.80 GBP"},
            "path": DAY,
        }
    ]
    assert "Coffee at the station" in me.recall("station coffee")[0]


@pytest.mark.parametrize(
    ("words", "at"),
    [
        ("", "2027-01-20T10:30:00+00:00"),
        ("yesterday", "2027-01-19"),
        ("last night", "2027-01-19"),
        ("Friday 9pm", "2027-01-15T21:00:00+00:00"),
        ("at nine", "2027-01-20T09:00:00+00:00"),
        ("23:30", "2027-01-19T23:30:00+00:00"),
        ("2 hours ago", "2027-01-20T08:30:00+00:00"),
        ("3 days ago", "2027-01-17"),
        ("24 December", "2026-12-24"),
        ("2027-01-02T23:30:00-05:00", "2027-01-03T04:30:00+00:00"),
    ],
)
def test_a_time_is_read_looking_back(me, words, at):
    assert me.json("log", "Run", "--at", words)["at"] == at


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["log", "Run", "--at", "whenever"], "whenever"),
        (["log", "Run", "--at", "last week"], "last week"),
        (["log", "Run", "--set", "distance"], "distance"),
        (["log", "Run", "--set", "pace=5] [spent:: 9"], "5] [spent:: 9"),
        (["log", "x" * 3000], "2,000"),
        (["log", " "], "nothing to log"),
        (["journal", "the other day or so"], "the other day or so"),
        (["total", "spent", "--period", "blorp"], "blorp"),
    ],
)
def test_what_cannot_be_read_is_named_and_nothing_is_written(me, arguments, named):
    assert named in me.run(*arguments, status=1).err
    assert not (me.vault / "memories" / "journal").exists()


def test_a_text_of_several_lines_stays_one_entry(me):
    me.run("log", "Lunch\n- 09:00 with \x1b[31mAna")
    assert me.read(DAY) == "- 10:30 Lunch - 09:00 with [31mAna\n"


def test_a_note_that_was_written_by_hand_keeps_its_bytes(me):
    own = "\ufeff---\r\nmood: fine # for once\r\ncreated: 2027-02-01\r\n---\r\n"
    own += "# Wednesday\r\n* **8:05pm** - Swim (laps:: 20)\r\n- [ ] Ring Ana\r\n"
    place = me.write(DAY, own)
    me.run("log", "Tea")
    assert place.read_bytes() == f"{own}- 10:30 Tea\r\n".encode()
    found = [(entry["at"][11:16], entry["text"], entry["fields"]) for entry in me.json("journal")]
    assert found == [("10:30", "Tea", {}), ("20:05", "Swim", {"laps": "20"})]


def test_an_entry_is_refused_where_it_would_not_count(me):
    me.write(DAY, "```\nan open block\n")
    assert "code block" in me.run("log", "Tea", status=1).err


def test_equal_entries_outlast_the_nightly_run(me, provider, clock):
    provider.relates("known")
    for day in ("Monday", "Tuesday", "Tuesday"):
        log(me, "Coffee", "3.80", f"{day} 08:15")
    me.write("memories/journal/2026-01-01.md", "---\nid: one\n---\n- Coffee [spent:: 1]\n")
    clock("2028-01-20T10:30:00+00:00")
    me.run("nightly")
    assert spent(me) == Decimal("12.40")
    assert not provider.requests["reconcile"]


def test_an_entry_is_corrected_by_its_id(me):
    petrol = log(me, "Petrol", "42.50")
    log(me, "Tea", 2)
    petrol = me.json("log", "--correct", petrol, "--set", "Spent=45")["id"]
    assert me.read(DAY) == "- 08:15 Petrol [spent:: 45]\n- 08:15 Tea [spent:: 2]\n"
    me.run("log", "--correct", petrol, "--at", "yesterday")
    assert (texts(me), texts(me, "yesterday")) == (["Tea"], ["Petrol"])
    me.run("undo", "--yes")
    assert (texts(me), texts(me, "yesterday")) == (["Petrol", "Tea"], [])
    assert me.json("log", "--correct", log(me, "Run", 0, "Friday"), "--at", "9am")["at"] == "2027-01-15T09:00:00+00:00"


def test_any_entry_is_undone_alone_and_only_once(me):
    log(me, "Coffee", 3)
    first = me.git("rev-parse", "HEAD")
    log(me, "Coffee", 3)
    log(me, "Bus", 2)
    me.run("undo", first, "--yes")
    assert texts(me) == ["Coffee", "Bus"]
    assert "nothing left" in me.run("undo", first, "--yes", status=1).err
    me.run("undo", "--yes")
    me.run("undo", "--yes")
    assert not (me.vault / DAY).exists()


def test_one_of_two_equal_entries_is_forgotten(me):
    coffee = log(me, "Coffee", 3)
    log(me, "Coffee", 3)
    log(me, "Coffee", 3, "yesterday 08:15")
    me.run("forget", coffee, "--yes")
    assert spent(me) == 6
    me.run("forget", DAY, "--yes")
    assert texts(me, "yesterday") == ["Coffee"]
    me.run("undo", "--yes")
    me.run("undo", "--yes")
    assert spent(me) == 9


def test_a_purged_entry_leaves_no_trace_of_any_version(me):
    clinic = log(me, "Zorblat clinic", 80)
    log(me, "Bus", 2)
    clinic = me.json("log", "Checkup", "--correct", clinic, "--set", "spent=85")["id"]
    me.run("forget", clinic, "--purge", "--yes")
    assert not traces(me, "Zorblat")
    assert texts(me) == ["Bus"]


def test_two_machines_log_on_one_day_without_a_conflict(me, remote):
    other = clone(me, remote)
    for person in (me, other):
        log(person, "Coffee", 3)
    log(other, "Bus", 2)
    converge(me, other)
    assert sorted(texts(me)) == ["Bus", "Coffee", "Coffee"]
    assert [path.name for path in (me.vault / "memories" / "journal").iterdir()] == ["2027-01-20.md"]


def test_a_day_that_was_copied_to_both_machines_counts_once(me, remote):
    other = clone(me, remote)
    for person in (me, other):
        person.write(DAY, "# Wednesday\n- 08:15 Coffee [spent:: 3]\n")
    converge(me, other)
    assert spent(me) == 3


def test_an_entry_that_both_machines_edited_counts_once_and_the_other_version_waits(me, remote):
    log(me, "Coffee", 3)
    other = clone(me, remote)
    me.replace(DAY, "3]", "4]")
    other.replace(DAY, "3]", "5]")
    log(me, "Bus", 20)
    converge(me, other)
    assert spent(me) == 25
    assert [each["text"] for each in me.json("review")] == ["- 08:15 Coffee [spent:: 4]"]


def test_an_entry_that_one_machine_forgot_and_the_other_edited_does_not_return(me, remote):
    clinic = log(me, "Clinic", 80)
    other = clone(me, remote)
    me.run("forget", clinic, "--yes")
    other.replace(DAY, "80", "85")
    converge(me, other)
    assert (texts(me), len(me.json("review"))) == ([], 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_total_is_the_plain_sum_whatever_is_logged_edited_undone_and_synced(me, remote, seed):
    """Entries are often equal. Between two syncs, the machines do not both take away one of the same kind."""
    chance, people = random.Random(seed), [me, clone(me, remote)]
    seen = [[], []]  # by machine, its entries: a day, a line, an amount, and the commit that logged it
    taken = [set(), set()]
    for step in range(40):
        n = chance.randrange(2)
        person, own = people[n], seen[n]
        free = [entry for entry in own if entry[:2] not in taken[1 - n]]
        action = chance.choice(["log"] * 4 + ["edit", "undo", "forget", "sync"]) if free else "log"
        if action == "log":
            day, amount = f"2027-01-{chance.choice((18, 19))}", Decimal(chance.choice(("3.80", "0.10", "1234.57")))
            log(person, "Coffee", amount, f"{day} 08:15")
            own.append((day, f"- 08:15 Coffee [spent:: {amount}]", amount, person.git("rev-parse", "HEAD")))
        elif action == "sync":
            converge(*people)
            seen = [[*{*seen[0], *seen[1]} - {each for gone in taken for each in gone}] for _ in people]
            seen, taken = [sorted(listed) for listed in seen], [set(), set()]
        else:
            own.remove(entry := chance.choice(free))
            taken[n] |= {entry, entry[:2]}
            own += take_away(person, entry, action, step)
        for machine, listed in zip(people, seen, strict=True):
            assert spent(machine) == sum(entry[2] for entry in listed)
    converge(*people)
    assert spent(me) == sum(entry[2] for entry in {*seen[0], *seen[1]} - taken[0] - taken[1])


def take_away(person, entry, action, step):
    """Returns the entries that take its place."""
    day, line, amount, commit = entry
    path = f"memories/journal/{day}.md"
    if action == "edit":
        new = line.replace(str(amount), f"{step}.01")
        person.write(path, person.read(path).replace(line, new, 1))
        return [(day, new, Decimal(f"{step}.01"), "")]
    if action == "undo" and commit:
        person.run("undo", commit, "--yes")
    else:
        row = next(row for row in person.run("journal", day).out.splitlines() if f":: {amount}]" in row)
        person.run("forget", row.split()[0], "--yes")
    return []
