"""Tasks that stand in notes."""

import pytest
from provider import Call, sent

PLANS = """---
tags: [home]  # mine
---
# Plans
- [ ] Renew passport 📅 2027-03-12 ⏫ #admin
- [x] Book the van 📅 2027-03-01 ✅ 2027-02-27
- [ ] Someday
  * [ ] Call Ana [due:: 2027-03-13T09:30]
- TODO [#A] File the return
  DEADLINE: <2027-03-14 Sun>
- [ ] Water plants (due:: [[2027-03-15]])
- [ ] Water plants (due:: [[2027-03-16]])
```
- [ ] An example 📅 2027-03-12
```
"""


@pytest.fixture(autouse=True)
def in_march(clock):
    clock("2027-03-10T10:00:00+00:00")


def rows(me, *options):
    return [(row["title"], row["due"][5:16]) for row in me.json("agenda", *options)]


def test_open_tasks_with_a_date_are_on_the_agenda(me):
    me.write("memories/plans.md", PLANS)
    me.write("memories/archive/plans.md", PLANS)
    me.write("documents/theirs.md", PLANS)
    plants = [("Water plants", "03-15"), ("Water plants", "03-16")]
    assert rows(me) == [("Renew passport", "03-12"), ("Call Ana", "03-13T09:30"), ("File the return", "03-14"), *plants]
    assert rows(me, "--done") == [("Book the van", "03-01")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_done_ticks_the_line_and_changes_no_other_byte(me, encoding):
    own = PLANS.replace("# Plans\n", "# Plans \r\n").rstrip()
    place = me.write("memories/plans.md", own.encode(encoding))
    for wanted in ("passport", "return", me.json("agenda")[-1]["id"]):
        me.run("done", wanted)
    ticked = own.replace("[ ] Renew", "[x] Renew").replace("TODO", "DONE")
    assert place.read_bytes() == ticked.replace(
        "[ ] Water plants (due:: [[2027-03-16", "[x] Water plants (due:: [[2027-03-16"
    ).encode(encoding)
    me.run("undo", "--yes")
    me.run("done", "passport", "--reopen")
    me.run("done", "return", "--reopen")
    assert place.read_bytes() == own.encode(encoding)


def test_a_task_is_moved_where_it_stands(me):
    me.write("memories/plans.md", PLANS)
    me.run("change", "return", "--at", "2027-03-19")
    me.run("snooze", "passport", "Saturday")
    assert me.read("memories/plans.md") == PLANS.replace("03-14 Sun", "03-19 Fri").replace("03-12 ⏫", "03-13 ⏫")
    assert "Edit memories/plans.md" in me.run("change", "passport", "--title", "Visa", status=1).err


def test_a_date_that_does_not_exist_is_named(me):
    me.write("memories/plans.md", "- [ ] Leap 📅 2027-02-30\n")
    assert "2027-02-30" in me.run("agenda").err


def test_the_chat_is_told_of_a_task_and_can_finish_it(me, provider):
    me.write("memories/plans.md", "- [ ] Renew passport 📅 2027-03-12\n")
    provider.queue("chat", "OK.", Call("finish_agenda_item", {"id": "passport"}), "OK.")
    me.chat("hi", "I renewed it")
    assert "Renew passport" in sent(provider.requests["chat"][0])
    assert me.read("memories/plans.md") == "- [x] Renew passport 📅 2027-03-12\n"
