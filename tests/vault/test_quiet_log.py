"""`git log` shows what was learned and done, and a conversation is logged in it once."""

from contextlib import closing

from agent import Session, repository, said
from learner import proposal

from elroy_like.chat import turn
from elroy_like.chat.conversation import Conversation
from elroy_like.memory.learn import run


def logs(me):
    return [subject for subject in me.subjects() if subject.startswith("Log ")]


def chat_that_learns(space, provider, *facts):
    """Learning runs after each turn, as it does when the user pauses."""
    with closing(Conversation(space)) as conversation:
        for fact in facts:
            provider.defaults["learn"] = {"memories": [proposal(fact)]}
            list(turn.take(conversation, fact))
            run.learn(space)


def test_a_chat_is_logged_once_however_much_it_learns(me, space, provider):
    chat_that_learns(space, provider, "I own a kayak.", "I keep bees.", "I live in Ghent.")
    assert [subject.split()[0] for subject in me.subjects()] == ["Log", "Learn:", "Learn:", "Learn:", "Create"]
    assert me.git("status", "--porcelain") == ""


def test_taking_a_memory_back_leaves_its_conversation_whole(me, space, provider):
    chat_that_learns(space, provider, "I own a kayak.", "I keep bees.")
    [place] = me.vault.glob("conversations/*/*.jsonl")
    whole = place.read_bytes()
    me.run("undo", "--yes")
    me.git("revert", "--no-edit", me.git("log", "--format=%H", "--grep=kayak"))
    assert me.memories() == []
    assert place.read_bytes() == whole


def test_the_next_conversation_commits_what_a_kill_left_but_not_an_open_one(me, space):
    me.conversation("killed", "2026-03-01T10:00:00Z", "I keep bees.", "Nice.")
    elsewhere = Conversation(space)
    elsewhere.log_message("assistant", "Hello.")
    me.run("ask", "Hello there")
    assert len(logs(me)) == 1
    assert me.git("status", "--porcelain", "-uall") == f"?? {elsewhere.path}"
    elsewhere.close()


def test_an_agent_that_ends_after_each_turn_is_logged_once_a_day(me, home, space):
    _ = space.models.embedder, space.models.reranker
    session = Session(me, repository(home, "shop"), "one")
    for part in ("cart", "till", "menu"):
        session.turn(f"Fix the {part}.", f"The {part} is fixed.")
        session.send("SessionEnd")
    assert len(logs(me)) == 1
    assert len(said(me)) == 6
    me.run("nightly")
    assert me.git("status", "--porcelain") == ""
