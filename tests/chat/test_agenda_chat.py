"""The agenda in a conversation: tools, reminders, and the task card."""

import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from provider import Call, sent
from screen import Screen

from elroy_like.agenda import items, triggers

SHELF = """---
id: shelf
---
# Build a bookshelf

It must fit the alcove.

- [x] Measure the wall
- [ ] Buy the boards
- [ ] Oil the wood

## Decisions

- 2027-01-02: Oak, since pine sags.
"""


@pytest.fixture
def morning(clock):
    clock("2027-01-20T10:00:00+00:00")


def log_of(me):
    return "".join(path.read_text() for path in (me.vault / "conversations").rglob("*.jsonl"))


def assert_each_begins_with_the_last(requests):
    for before, after in pairwise(requests):
        assert after["messages"][: len(before["messages"])] == before["messages"]


def test_the_model_adds_changes_and_finishes_an_item_and_code_resolves_the_time(me, provider, morning):
    provider.queue("chat", Call("add_agenda_item", {"text": "Call Ana", "at": "明天下午三点"}), "Set.")
    shown = me.chat("Can you set a reminder to call Ana?")
    assert "Remind: Call Ana — Thu 21 Jan 2027 15:00 UTC" in shown.out + shown.err
    (row,) = me.json("agenda")
    provider.queue("chat", Call("change_agenda_item", {"id": row["id"], "at": "Friday", "title": "Ring Ana"}), "Moved.")
    me.chat("Make it Friday")
    assert [(row["title"], row["due"]) for row in me.json("agenda")] == [("Ring Ana", "2027-01-22T15:00:00+00:00")]
    provider.queue("chat", Call("show_agenda", {}), Call("finish_agenda_item", {"id": row["id"]}), "Done.")
    me.chat("ok")
    listed = provider.requests["chat"][-2]["messages"][-1]["content"]
    assert "Ring Ana" in listed
    assert "Fri 22 Jan 2027 15:00" in listed
    assert me.json("agenda") == []


def test_a_bad_time_or_id_goes_back_to_the_model_and_changes_nothing(me, provider, morning):
    memory = me.remember("Ana keeps bees.")
    calls = [Call("add_agenda_item", {"text": "Call", "at": "31 April"})]
    calls += [Call("finish_agenda_item", {"id": key}) for key in (memory["id"], "../elroy.toml", "")]
    provider.queue("chat", calls, "Sorry.")
    me.chat("ok")
    results = [message["content"] for message in provider.requests["chat"][-1]["messages"][-4:]]
    assert "April has no day 31" in results[0]
    assert all("No agenda item" in result for result in results[1:])
    assert me.json("agenda") == []


def test_a_message_that_opens_with_remind_me_to_needs_no_model(me, provider, morning):
    me.chat("Remind me to call Ana every Monday at 9", "提醒我明天下午三点买花")
    assert [(row["title"], row["due"][:16]) for row in me.json("agenda", "--to", "2027-01-31")] == [
        ("买花", "2027-01-21T15:00"),
        ("Call Ana", "2027-01-25T09:00"),
    ]
    assert provider.requests.keys() <= {"keep_out"}
    me.chat("Remind me to pack on 30 February")
    assert len(provider.requests["chat"]) == 1
    assert "pack" not in me.git("log").lower()


def test_a_due_reminder_reaches_the_model_once_even_if_it_has_rung(me, provider, clock, morning):
    me.write("agenda/pills.md", "---\nid: pills\ndue: 2027-01-18T08:00\nrepeat: FREQ=DAILY\n---\n# Take the statin\n")
    me.run("due", "--notify")

    def next_day(request):
        clock("2027-01-21T08:01:00+00:00")
        return "Good."

    provider.queue("chat", "Hello.", "Yes.", Call("finish_agenda_item", {"id": "pills"}), next_day)
    me.chat("hi", "thanks", "yes", "hello")
    assert [sent(request).count("Take the statin") for request in provider.requests["chat"]] == [1, 1, 1, 1, 2]
    assert_each_begins_with_the_last(provider.requests["chat"])
    assert "statin" not in log_of(me)


def test_a_contextual_reminder_comes_up_with_its_subject_and_only_once(me, provider):
    made = me.json("remind", "Buy wood glue", "--when", "I mention the hardware store")
    result = me.chat("How tall is Everest?", "I'm off to the hardware store.", "The hardware store was shut.")
    assert [sent(request).count("Tell the user") for request in provider.requests["chat"]] == [0, 1, 1]
    assert result.err.count("Reminder: Buy wood glue") == 1
    me.run("snooze", made["id"], "tomorrow")
    assert "Reminder" not in me.chat("Back to the hardware store.").err


CUES = {
    "I mention the hardware store": (["Any hardware stores near?"], ["How to store apples?"]),
    "when I talk about Ana or her bees": (["Ana rang", "The bees swarmed"], ["I want to talk about bananas"]),
    "I'm at the supermarket": (["I need to go grocery shopping"], ["The stock market fell", "I'm at work"]),
    "我提到五金店": (["我下午去五金店"], ["我提到过这家书店", "今天天气很好"]),
}


def test_cues_match_by_words_or_meaning(me, space):
    for number, cue in enumerate(CUES):
        me.write(f"agenda/{number}.md", f'---\nwhen: "{cue}"\n---\nIt')
    among = items.open_items(space)
    for cue, (hits, misses) in CUES.items():
        for message in hits + misses:
            assert [item.cue for item in triggers.matching(space, among, message)] == [cue] * (message in hits), message


def test_the_task_card_is_in_every_request_across_three_compactions_and_a_restart(me, provider, monkeypatch):
    monkeypatch.setenv("ELROY_LIKE_CONTEXT_TOKENS", "4000")
    me.write("agenda/shelf.md", SHELF)
    provider.defaults["chat"] = "Here is a long answer about nothing much. " * 90
    me.chat("/focus bookshelf", *["ok"] * 7)
    (path,) = (me.vault / "conversations").rglob("*.jsonl")
    assert path.read_text().count('"type": "compaction"') >= 3
    me.chat(f"/resume {path.stem}", "ok")
    me.chat("ok")  # a new conversation takes the focus up
    assert len(provider.requests["chat"]) == 9
    for request in provider.requests["chat"]:
        assert all(part in sent(request) for part in ("It must fit the alcove", "2. Buy the boards", "pine sags"))
    me.chat("/focus off", "ok")
    assert "alcove" not in sent(provider.requests["chat"][-1]) + log_of(me)


def test_progress_on_the_task_leaves_the_prefix_as_it_was(me, provider):
    me.write("agenda/shelf.md", SHELF)
    progress = {"id": "shelf", "done_steps": [2], "new_steps": ["Hang it"], "decision": "No varnish"}
    finish = Call("finish_agenda_item", {"id": "shelf"})
    provider.queue("chat", "Fine.", Call("record_progress", progress), "Noted.", "Oil.", finish, "Done.")
    me.chat("/focus shelf", "How is the bookshelf going?", "I bought the boards", "What now?", "All built", "thanks")
    requests = provider.requests["chat"]
    assert_each_begins_with_the_last(requests)
    assert [sent(request).count("Task in focus") for request in requests] == [1, 1, 1, 2, 2, 2, 2]
    newest = next(m["content"] for m in requests[3]["messages"] if "What now?" in m.get("content", ""))
    assert "Next steps:\n- 3. Oil the wood\n- 4. Hang it" in newest
    assert "No varnish" in newest
    assert "No task is in focus" in sent(requests[-1])


def test_an_edit_to_the_task_leaves_no_old_words_in_context(me, provider):
    me.write("agenda/shelf.md", SHELF)
    provider.queue("chat", lambda request: me.replace("agenda/shelf.md", "Oak", "Ash") or "Fine.")
    me.chat("/focus shelf", "ok", "ok")
    assert "Ash, since" in sent(provider.requests["chat"][1])
    assert "Oak" not in sent(provider.requests["chat"][1])


def test_a_reminder_that_falls_due_while_typing_leaves_the_typed_text_intact(me, provider):
    with closing(Screen("--vault", str(me.vault), env={"ELROY_LIKE_TIMEZONE": "Asia/Tokyo"})) as screen:
        screen.wait_for("you>")
        screen.type("half a sen")
        screen.wait_for("you> half a sen")
        due = datetime.fromtimestamp(int(time.time()) + 2, UTC)
        me.write("agenda/tea.md", f"---\ndue: {due.isoformat()}\n---\n# Pour the tea\n")
        screen.wait_for("Pour the tea")
        assert datetime.now(UTC) >= due
        assert f"{due + timedelta(hours=9):%H:%M}" in screen.text
        screen.until(lambda text: text.endswith("you> half a sen"))
        screen.type("tence\r")
        screen.wait_for("OK.")
        assert all(part in sent(provider.requests["chat"][0]) for part in ("half a sentence", "Pour the tea"))
