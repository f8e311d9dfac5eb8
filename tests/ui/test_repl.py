"""The chat, in a pseudo-terminal."""

from contextlib import closing

import pytest
from learner import proposal
from provider import Call, Slow, sent
from screen import Screen


def test_a_chat_from_start_to_end(me, provider):
    me.remember("Ana keeps bees.")
    provider.queue(
        "chat", "**Ana** does, &#27;[2J <b>surely</b>.", Call("remember", {"text": "I own a kayak."}), "Noted."
    )
    with closing(Screen()) as screen:
        screen.enter("Who keeps bees?")
        screen.wait_for("recalled: Ana keeps bees.")
        assert "Ana does, \ufffd[2J <b>surely</b>." in screen.text
        screen.enter("/recalled")
        screen.wait_for("memories/ana-keeps-bees")
        screen.enter("Keep in mind that I own a kayak.")
        screen.wait_for("✓ Remember: I own a kayak.")
        assert me.git("log", "-1", "--format=%h") in screen.text

        provider.queue("chat", Slow(0.5, "A very long story. " * 40), "Two lines.")
        screen.enter("Tell me a story")
        screen.wait_for("A very long")
        screen.type("\x03")
        screen.wait_for("Stopped.")
        screen.enter("\x1b[200~first line\nsecond line\x1b[201~")
        screen.wait_for("Two lines.")
        assert "first line\\nsecond line" in sent(provider.requests["chat"][-1])
        assert "A very long" in sent(provider.requests["chat"][-1])

        screen.until(lambda text: text.endswith("you>"))
        screen.type("/conv")
        screen.wait_for("List past conversations")
        screen.type("\x03")
        assert screen.leave() == 0
    assert me.git("status", "--porcelain") == ""

    with closing(Screen()) as screen:
        screen.wait_for("Resumed")
        screen.until(lambda text: text.endswith("you>"))
        screen.type("\x1b[A")
        screen.until(lambda text: text.endswith("second line"))


@pytest.mark.parametrize(
    ("columns", "env"), [(24, {}), (80, {"TERM": "dumb", "NO_COLOR": "1"})], ids=["narrow", "dumb"]
)
def test_a_poor_terminal(me, provider, columns, env):
    provider.queue("chat", "Hello to you.")
    with closing(Screen(columns=columns, env=env)) as screen:
        screen.enter("hi")
        screen.wait_for("Hello to you.")
        assert screen.leave() == 0


def test_the_first_run_says_what_it_would_download_and_takes_another_model(me, provider, home, monkeypatch):
    monkeypatch.delenv("ELROY_LIKE_CHAT_MODEL")
    monkeypatch.delenv("ELROY_LIKE_API_BASE")
    empty = {"XDG_CACHE_HOME": str(home / "cache"), "HF_HOME": str(home / "hub"), "HF_HUB_OFFLINE": "1"}
    with closing(Screen(env=empty)) as screen:
        screen.wait_for("Press Enter")
        assert "6.2 GB" in screen.text
        screen.type(f"openai/scripted {provider.url}\r")
        screen.enter("hello")
        screen.wait_for("OK.")
    assert me.json("config")["api_base"] == provider.url


def test_a_new_conversation_learns_from_the_last_one_at_once(me, provider):
    provider.defaults["learn"] = {"memories": [proposal("I live in Porto.")]}
    with closing(Screen()) as screen:
        screen.enter("I live in Porto.")
        screen.wait_for("OK.")
        screen.enter("/new")
        screen.wait_for("A new conversation.")
        screen.until(lambda text: screen.type(" \x7f") or "✓ Learn: I live in Porto." in text)  # never idle


def test_a_mistyped_command_gets_help_in_the_chat_s_own_spelling(me):
    result = me.chat("/lsit", "/show", "/help forget", status=1)
    assert "Did you mean /list?" in result.err
    assert "Try '/show --help'" in result.err
    assert "Usage: /forget [OPTIONS] [ID]...\n" in result.out


def test_a_notice_during_a_turn_has_a_line_of_its_own(me, provider):
    me.remember("Ana keeps bees.")
    provider.queue("filter", Slow(0.3, "Not JSON."))
    with closing(Screen()) as screen:
        screen.enter("Who keeps bees?")
        screen.wait_for("recalled:")
        assert "\nThe relevance filter failed" in screen.text
        assert screen.leave() == 0
