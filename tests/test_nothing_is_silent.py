"""A fault or a limit makes work wait, or is told. It never drops something without a word."""

import json
import os
from pathlib import Path

import pytest
from agent import Session, repository, said
from person import Person
from provider import Call, Status

from elroy_like import Assistant, ElroyError
from elroy_like.vault import fields


def test_a_mistyped_or_moved_vault_is_an_error(me, home):
    assert "There is no vault" in Person(home / "elroy-lik").run("remember", "Tea.", status=1).err
    me.vault.rename(home / "moved")
    assert "config vault" in me.run("list", status=1).err
    with pytest.raises(ElroyError, match="There is no vault"):
        Assistant()
    assert "There is no vault" in me.run("connect", "codex", "--yes", status=1).err
    assert Session(me, home, "one").turn("Hello there, agent.") == ""
    assert sorted(path.name for path in home.glob("[!.]*")) == ["moved"]
    me.run("init")
    assert me.memories() == []


def test_python_makes_a_further_vault_but_not_the_user_s_own_anew(me, home):
    me.run("config", "vault", me.vault)
    me.vault.rename(home / "moved")
    (home / "link").symlink_to(me.vault.parent)
    for spelling in (me.vault, home / "link" / me.vault.name):
        with pytest.raises(ElroyError, match="There is no vault"):
            Assistant(vault=spelling)
    assert not me.vault.exists()
    with Assistant(vault=home / "vaults/joost") as other:
        other.remember("Tea.")
    assert Person(home / "vaults/joost").memories() == ["Tea."]


def test_a_user_s_first_vault_is_made_wherever_they_say(home):
    assert "Made a vault" in Person(home / "notes").run("remember", "Tea.").err


def test_a_missing_manifest_is_not_called_a_new_vault(me):
    (me.vault / "elroy.toml").unlink()
    told = me.run("list").err
    assert "elroy.toml had gone, and was restored" in told
    assert "Made a vault" not in told


def test_the_lost_middle_of_a_huge_message_is_told(me, home):
    huge = "The build passed again. " * 5000
    Session(me, repository(home, "shop"), "one").send("Stop", last_assistant_message=huge)
    assert "over 100,000 characters" in me.run("doctor", status=None).out
    line = {"type": "user", "sessionId": "two", "message": {"role": "user", "content": huge}}
    (home / "two.jsonl").write_text(json.dumps(line) + "\n")
    assert "over 100,000 characters (1)" in me.run("import", home / "two.jsonl").out


def test_a_failed_nightly_run_is_reported_until_one_succeeds(me, provider):
    me.chat("I keep bees.")
    provider.defaults["learn"] = Status(401)
    me.run("nightly", status=1)
    assert "last nightly run failed" in me.chat("hello").err
    assert "last nightly run failed" in me.run("doctor", status=1).out
    provider.defaults["learn"] = {}
    me.run("nightly")
    assert "nightly" not in me.chat("hello").err
    me.git("checkout", "--detach")
    me.run("nightly", status=1)
    assert "not on a branch" in me.chat("hello").err


def test_a_failed_check_for_reminders_is_reported_until_one_succeeds(me, monkeypatch):
    me.write("agenda/bill.md", "---\ndue: 2020-01-06\n---\n# Pay the gas bill")
    (me.vault / ".elroy/rung.json").mkdir()
    monkeypatch.setattr("elroy_like.agenda.ringing.to_desktop", lambda lines: True)
    me.run("due", "--notify", status=1)
    assert "last check for due reminders failed" in me.run("doctor", status=1).out
    (me.vault / ".elroy/rung.json").rmdir()
    monkeypatch.setattr("elroy_like.agenda.ringing.to_desktop", lambda lines: False)
    me.run("due", "--notify")
    assert "reminders failed. No desktop notification" in me.chat("hello").err
    monkeypatch.setattr("elroy_like.agenda.ringing.to_desktop", lambda lines: True)
    me.run("due", "--notify")
    assert "failed" not in me.chat("hello").err
    me.run("doctor")


def test_doctor_says_what_to_do_about_a_linked_folder(me, home):
    (me.vault / "memories").rename(home / "obsidian")
    (me.vault / "memories").symlink_to(home / "obsidian")
    assert "elroy-like import" in me.run("doctor", status=1).out


def test_a_folder_that_may_not_be_opened_is_named(me):
    me.write("memories/closed/bees.md", "Ana keeps bees.").parent.chmod(0)
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    try:
        assert "memories/closed/: you may not open it" in me.spawn("list", prefix=unprivileged).err
    finally:
        (me.vault / "memories/closed").chmod(0o700)


def test_calls_past_the_limit_are_told(me, provider):
    provider.queue("chat", [Call("calculate", {"expression": f"{number} + 1"}) for number in range(14)])
    assert "2 changes or look-ups did not run" in me.chat("Add them up").err


def too_slow(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    "slow", ["index.catalogue.Catalogue._refresh", "models.registry.ModelRegistry.load_encoders_ahead"]
)
def test_a_turn_is_logged_though_searching_takes_all_the_time(me, home, monkeypatch, slow):
    session = Session(me, repository(home, "shop"), "one")
    with monkeypatch.context() as patch:
        patch.setattr(f"elroy_like.{slow}", too_slow)
        session.turn("Fix the cart.", "The cart is fixed.")
    assert said(me) == ["Fix the cart.", "The cart is fixed."]


def test_a_reply_that_waited_for_an_import_does_not_cost_the_next_message(me, home, space, monkeypatch):
    me.run("remember", "Use tabs.", "--shared")
    session = Session(me, repository(home, "shop"), "one")
    assert "tabs" in session.start()
    with monkeypatch.context() as patch:
        patch.setattr("elroy_like.index.catalogue.Catalogue._refresh", too_slow)
        session.send("UserPromptSubmit", prompt="Fix the cart.")
        with space.vault.lock():
            me.spawn("hook", stdin=session.event("Stop", last_assistant_message="The cart is fixed."))
        session.turn("Now the till.", "The till works.")
    assert said(me) == ["Fix the cart.", "The cart is fixed.", "Now the till.", "The till works."]


def test_after_a_purge_an_agent_s_reply_keeps_what_is_safe_and_the_rest_is_told(me, home, space):
    _ = space.models.embedder, space.models.reranker
    key = me.json("remember", "The staging server is called zorblax.", "--shared")["id"]
    shop = repository(home, "shop")
    session = Session(me, shop, "one")
    assert "zorblax" in session.start()
    assert "Start a new conversation in any connected agent" in me.run("forget", key, "--purge", "--yes").out
    session.turn("Fix the cart.", "The cart is fixed. It runs on zorblax.")
    assert said(me) == ["Fix the cart.", "The cart is fixed."]
    assert "reply were not stored" in me.run("doctor", status=None).out
    Session(me, shop, "two").turn("Go on.", "All tests pass.")
    assert "All tests pass." in said(me)


def test_a_hook_finds_a_long_message(me, home, space):
    _ = space.models.embedder, space.models.reranker
    shop = repository(home, "shop")
    Session(me, shop, "one").turn("The build passed again. " * 1000 + "We chose SQLite for the job queue.")
    assert "SQLite" in Session(me, shop, "two").turn("Which database did we choose for the job queue?")


def test_the_docs_explain_every_header_field():
    docs = "".join((Path(__file__).parents[1] / "docs" / name).read_text() for name in ("vault.md", "agenda.md"))
    assert [name for name in fields.ROLES if f"`{name}`" not in docs] == []
