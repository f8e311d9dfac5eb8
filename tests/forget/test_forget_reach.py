"""How far a forget reaches, how far an edit does, and what happens while either is under way."""

import json
from contextlib import closing

import pytest
from agent import said
from auditing import traces
from provider import Call

from elroy_like.chat import compaction, turn
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.window import Window
from elroy_like.errors import ElroyError
from elroy_like.forget import plan as forgetting
from elroy_like.ui.terminal import Terminal

WORD = "Zorblaxian"


def test_names_that_an_import_made_up_never_match(me, tmp_path):
    def talk(key, *texts):
        messages = [{"uuid": f"{key}{n}", "sender": "human", "text": words} for n, words in enumerate(texts)]
        return {"uuid": key, "name": "A chat", "created_at": "2026-05-16", "chat_messages": messages}

    (export := tmp_path / "export").mkdir()
    chats = [talk("a", "I keep bees."), talk("b", "My uncle Claude is ill.", "I like plums.")]
    (export / "conversations.json").write_text(json.dumps(chats))
    (export / "memories.json").write_text(json.dumps([{"conversations_memory": "Lives in Ghent."}]))
    me.run("import", export)
    me.run("history", me.json("list")[0]["id"])
    for word in ("Claude", "elroy", "assistant", "memories", "user"):
        assert "Found nowhere" in me.run("forget", "--matching", word, "--purge", "--yes").out
    assert sorted(said(me)) == ["I keep bees.", "I like plums."]
    assert me.memories() == ["Lives in Ghent."]
    assert traces(me, "uncle") == []
    assert me.json("import", export)["added"] == {}


@pytest.mark.parametrize("options", [(), ("--purge",)])
def test_matching_takes_whole_words_unless_told_otherwise(me, options):
    others = ["Buy bananas.", "My manager is from Canada."]
    for words in ("Ana keeps bees.", "This is ANA's hat.", "我和Ana去爬山", *others):
        me.remember(words)
    me.run("forget", "--matching", "Ana", *options, "--yes")
    assert me.memories() == others
    me.run("forget", "--matching", "nana", "--inside-words", *options, "--yes")
    assert me.memories() == others[1:]


@pytest.mark.parametrize("options", [(), ("--purge",)])
@pytest.mark.parametrize(("written", "questions"), [(f"{WORD} is closed today.", 2), ("Tomas sings.", 1)])
def test_a_plan_that_has_grown_is_confirmed_again(me, monkeypatch, options, written, questions):
    me.remember(f"{WORD} is my clinic.")
    asked = []

    def agree_once(terminal, question, yes=False):
        asked.append(question)
        if len(asked) == 1:
            me.write("memories/new.md", written)
        return len(asked) == 1

    monkeypatch.setattr(Terminal, "confirm", agree_once)
    shown = me.run("forget", "--matching", WORD, *options, status=questions - 1).out
    assert len(asked) == questions
    assert me.memories() == sorted([written, f"{WORD} is my clinic."][:questions])
    assert ("memory new" in " ".join(shown.split())) == (questions == 2)


def test_a_note_that_was_edited_since_the_plan_is_not_forgotten_unseen(me, space):
    note = me.remember("Ana keeps bees.")
    plan = forgetting.for_request(space, forgetting.ForgetRequest([note["id"]]))
    me.replace(note["path"], "bees.", "bees. She also sings.")
    with pytest.raises(forgetting.PlanGrewError):
        forgetting.apply(space, plan)


def purging_first(me, answer):
    def respond(request):
        me.spawn("forget", "--matching", WORD, "--purge", "--yes")
        return answer

    return respond


@pytest.mark.parametrize("answer", [f"It is {WORD}.", Call("remember", {"text": f"{WORD} is my clinic."})])
@pytest.mark.parametrize("head", ["", "---\nid: clinic\n---\n"])
def test_a_reply_that_a_purge_overtook_is_not_kept(me, space, provider, answer, head):
    me.write("memories/clinic.md", f"{head}I go on Mondays. {WORD} is my clinic.")
    provider.queue("chat", purging_first(me, answer))
    with closing(Conversation(space)) as chat, pytest.raises(ElroyError, match="forgotten meanwhile"):
        list(turn.take(chat, "Which is my clinic?"))
    assert traces(me, WORD) == []


def test_a_summary_that_a_purge_overtook_is_not_kept(me, space, provider):
    provider.queue("summary", purging_first(me, f"The user goes to {WORD}."))
    with closing(Conversation(space)) as chat:
        list(turn.take(chat, f"I go to {WORD}."))
        list(turn.take(chat, "thanks"))
        compaction.trim(Window(chat), chat, overflowed=True)
        compaction.compact_if_due(chat)
    assert provider.requests["summary"]
    assert traces(me, WORD) == []


@pytest.mark.parametrize("what", [("sugar",), ("--matching", "diabetes")])
def test_a_reply_that_the_profile_informed_goes(me, provider, what):
    me.write("memories/health.md", "---\nid: sugar\npriority: high\n---\nI have type 2 diabetes.")
    provider.queue("chat", "Go easy, with your sugar illness.", "Paris.")
    me.chat("May I have cake?", "What is the capital of France?")
    me.run("forget", *what, "--purge", "--yes")
    assert traces(me, "illness") == []
    assert "Paris." in said(me)


def test_a_reply_that_never_used_a_note_outlives_its_edit_but_not_its_forgetting(me, provider):
    note = me.remember("My day rate is 650.")
    provider.queue("chat", "Send the invoice within a day.", "650.")
    assert "recalled" in me.chat("How should I invoice my day rate?").err
    me.chat("What is my day rate?")
    me.replace(note["path"], "650", "720")
    assert "Send the invoice within a day." in me.recall("invoice")
    assert "650" not in str(me.recall("650"))
    me.run("forget", note["id"], "--yes")
    assert "Send the invoice within a day." not in me.recall("invoice")


def test_an_edit_hides_only_the_replies_that_repeated_that_sentence(me, provider):
    me.write("memories/bike.md", "---\nid: bike\n---\nMy bike is green. Its lock opens with a brass key.")
    provider.queue("chat", "Green.", "With a brass key.")
    me.chat("What colour is my bike?")
    me.chat("How does my bike's lock open?")
    me.replace("memories/bike.md", "green", "red")
    assert {"Green.", "With a brass key."}.intersection(me.recall("bike")) == {"With a brass key."}


@pytest.mark.parametrize("target", ["HEAD", "HEAD~1"])
def test_an_open_chat_keeps_its_turns_through_a_hard_reset(me, space, target):
    with closing(Conversation(space)) as chat:
        list(turn.take(chat, "I like plums."))
        me.git("add", "-A")
        me.git("commit", "-m", "All")
        list(turn.take(chat, "I like pears."))
        me.git("reset", "--hard", target)
    assert said(me) == ["I like plums.", "OK.", "I like pears.", "OK."]
    assert not me.git("status", "--porcelain")
