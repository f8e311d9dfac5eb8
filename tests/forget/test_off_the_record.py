"""Passwords that are told in words, and what is put off the record, reach neither a file nor git."""

from zipfile import ZipFile

import pytest
from agent import Session
from auditing import traces
from learner import proposal
from provider import Call, Status, sent

from elroy_like import Assistant
from elroy_like.agents import hook
from elroy_like.memory.checks import privacy

PASSWORD = "My bank password is gooseberry77"
QUITTING = "I am thinking of quitting for Harbourline."


@pytest.fixture(autouse=True)
def readings(provider):
    wishes = {"remember that.": "before", "remember this": "this", "next thing": "next", "any of this": "conversation"}
    provider.keeps_out({"password is": "secret", "code is": "secret", **wishes})


def said(me):
    rows = [message for row in me.json("conversations") for message in me.json("show", row["id"])["messages"]]
    return [message["text"] for message in rows if message["text"] not in ("", "OK.")]


def test_after_a_chat_and_a_sync_they_are_nowhere(me, remote, provider):
    provider.queue("chat", Call("add_agenda_item", {"text": "Ring the bank"}), "So it is gooseberry77.", "Harbourline!")
    result = me.chat(f"{PASSWORD}. I must ring them.", f"{QUITTING} Don't remember this.", "I keep bees.")
    assert "was not kept" in result.err
    assert "gooseberry" not in sent(provider.requests["chat"][-1])
    me.run("nightly")
    me.run("sync", remote.vault)
    for words in ("gooseberr", "Harbourlin"):
        assert traces(me, words) + traces(remote, words) == []
    assert said(me) == ["I keep bees."]
    assert "git objects" in traces(remote, "I keep bees")
    assert [row["title"] for row in me.json("agenda")] == ["Ring the bank"]


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        (["I own a kayak.", QUITTING, "Don't remember that.", "I keep bees."], ["I own a kayak.", "I keep bees."]),
        (["The next thing is off the record.", QUITTING, "I keep bees."], ["I keep bees."]),
        ([QUITTING, "I own a kayak.", "Don't save any of this conversation.", "Harbourline pays well."], []),
    ],
)
def test_a_request_reaches_the_messages_that_it_means(me, lines, kept):
    me.chat(*lines)
    assert said(me) == kept
    assert traces(me, "Harbourlin") == []


def test_what_was_learned_is_taken_back_and_the_next_message_is_learned(me, provider):
    provider.queue("learn", {"memories": [proposal(QUITTING)]}, {"memories": [proposal("I keep bees.")]})
    result = me.chat(QUITTING, "/nightly", "Don't remember that.", "I keep bees.", "/nightly")
    assert "Harbourline" in sent(provider.requests["learn"][0])
    assert me.memories() == ["I keep bees."]
    command = " ".join(result.err.split()).partition("elroy-like forget ")[2].partition(" --purge")[0]
    me.run("forget", *command.replace("'", "").split(), "--purge", "--yes")
    assert traces(me, "Harbourlin") == []


def test_the_model_cannot_save_what_is_off_the_record(me, provider):
    provider.queue("chat", Call("remember", {"text": QUITTING}))
    me.chat(f"{QUITTING} Don't remember this.")
    assert traces(me, "Harbourlin") == []


def test_a_code_that_the_user_asks_to_have_remembered_is_kept(me, provider):
    provider.queue("chat", Call("remember", {"text": "The shed code is 9083"}))
    me.chat("Remember that the door code is 4711", "The shed code is 9083, please save it")
    assert me.memories() == ["The shed code is 9083", "the door code is 4711"]


def test_without_a_model_a_plain_password_is_still_taken_out(me, provider):
    provider.defaults["keep_out"] = Status(401)
    me.chat("My password is gooseberry77", "I keep bees.")
    assert said(me) == ["I keep bees."]


def test_an_agent_s_conversation_with_a_password_waits_for_the_model(me, home, remote, provider):
    turns = [PASSWORD, "Noted.", "Go on.", "I logged in with gooseberry77."]
    for name, words in zip(["UserPromptSubmit", "Stop"] * 2 + ["SessionEnd"], [*turns, ""], strict=True):
        hook.handle(hook.HookEvent(name, "agent-one", str(home), words), me.vault, logs=True, sees_all=False)
    assert "waits here" in me.run("sync", remote.vault).err
    assert provider.count() == 0
    me.run("nightly")
    me.run("sync")
    assert traces(me, "gooseberr") + traces(remote, "gooseberr") == []
    assert "git objects" in traces(remote, "Go on.")


def test_a_password_that_waits_for_its_check_leaves_by_no_other_way(me, home, space, provider):
    _ = space.models.embedder, space.models.reranker
    for name in ("one", "two", "three"):
        session = Session(me, home, name)
        session.turn(PASSWORD)
        session.turn(f"Rename the walrus module {name}.")
        later = Session(me, home, f"after {name}", "--recall-only")
        assert "gooseberr" not in later.start() + later.turn("What is my bank password?")
        if name == "one":
            me.run("export", home / "backup.zip")
            with ZipFile(home / "backup.zip") as archive:
                assert b"gooseberr" not in b"".join(map(archive.read, archive.namelist()))
        elif name == "two":
            me.run("forget", "--matching", "walrus", "--yes")
    with Assistant(me.vault) as assistant:
        assistant.forget(assistant.recall("walrus module three", k=1)[0].id)
    assert "git objects" not in traces(me, "gooseberr")


def test_a_short_clause_makes_a_long_message_worth_the_model_s_reading(space):
    message = "off the record, I'm dreading my aunt's lodger coming at easter, she does my head in"
    assert privacy.is_suspect(space, message)
    assert not privacy.is_suspect(space, "The pears are in the garden, and so are the plums")
