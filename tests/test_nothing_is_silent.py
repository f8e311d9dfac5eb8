"""A fault or a limit makes work wait, or is told. It never drops something without a word."""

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
    assert Session(me, home, "one").turn("Hello there, agent.") == ""
    assert sorted(path.name for path in home.glob("[!.]*")) == ["moved"]
    me.run("init")
    assert me.memories() == []


def test_a_user_s_first_vault_is_made_wherever_they_say(home):
    assert "Made a vault" in Person(home / "notes").run("remember", "Tea.").err


def test_a_failed_nightly_run_is_reported_until_one_succeeds(me, provider):
    me.chat("I keep bees.")
    usual, provider.defaults["worth"] = provider.defaults["worth"], Status(401)
    me.run("nightly", status=1)
    assert "last nightly run failed" in me.chat("hello").err
    assert "last nightly run failed" in me.run("doctor", status=1).out
    provider.defaults["worth"] = usual
    me.run("nightly")
    assert "nightly" not in me.chat("hello").err
    me.git("checkout", "--detach")
    me.run("nightly", status=1)
    assert "not on a branch" in me.chat("hello").err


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


def test_a_reply_is_logged_though_the_index_takes_all_the_time(me, home, monkeypatch):
    def too_slow(*_):
        raise KeyboardInterrupt

    session = Session(me, repository(home, "shop"), "one")
    with monkeypatch.context() as patch:
        patch.setattr("elroy_like.index.catalogue.Catalogue._refresh", too_slow)
        session.turn("Fix the cart.", "The cart is fixed.")
    assert said(me) == ["Fix the cart.", "The cart is fixed."]


def test_a_hook_finds_a_long_message(me, home, space):
    _ = space.models.embedder, space.models.reranker
    shop = repository(home, "shop")
    Session(me, shop, "one").turn("The build passed again. " * 1000 + "We chose SQLite for the job queue.")
    assert "SQLite" in Session(me, shop, "two").turn("Which database did we choose for the job queue?")


def test_the_docs_explain_every_header_field():
    docs = "".join((Path(__file__).parents[1] / "docs" / name).read_text() for name in ("vault.md", "agenda.md"))
    assert [name for name in fields.ROLES if f"`{name}`" not in docs] == []
