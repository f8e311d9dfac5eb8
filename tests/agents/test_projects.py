"""Which folders are one project, and which notes are that project's."""

import json

import pytest
from agent import Session, repository, said
from learner import proposal
from person import Person
from provider import sent

from elroy_like.memory import projects

DECISION = "We chose SQLite for the job queue."
ASKED = "Which database did we choose for the job queue?"


@pytest.fixture(autouse=True)
def encoders_are_ready(space):
    _ = space.models.embedder, space.models.reranker


def knows(me, folder, words="SQLite"):
    session = Session(me, folder, f"visit to {folder}", "--recall-only")
    return words in session.start("clear") + session.turn(ASKED)


@pytest.mark.parametrize(
    "urls",
    [
        (
            "git@host.test:North/API.git",
            "https://ana:pw@host.test/north/api/",
            "ssh://git@host.test:2222/north/api.git",
        ),
        ("https://north@dev.azure.com/north/shop/_git/api", "git@ssh.dev.azure.com:v3/north/shop/api"),
    ],
)
def test_all_forms_of_a_url_are_one_project(urls):
    [found] = set(map(projects.id_of_url, urls))
    assert found.endswith("/api")
    assert "@" not in found


@pytest.mark.parametrize("kind", ["origins", "no origins", "no git"])
def test_folders_of_one_name_are_apart(me, home, kind):
    north, south = (home / "code" / owner / "api" for owner in ("north", "south"))
    for folder in (north, south):
        folder.mkdir(parents=True)
        if kind != "no git":
            repository(home, folder, kind == "origins" and f"git@host.test:{folder.parent.name}/api.git")
    Session(me, north, "one").turn(DECISION)
    assert knows(me, north)
    assert not knows(me, south)


def test_a_second_clone_a_renamed_checkout_and_a_submodule_are_the_same_project(me, home):
    first = repository(home, "api", "git@host.test:north/api.git")
    Person(first).git("commit", "--allow-empty", "-m", "Start")
    Session(me, first, "one").turn(DECISION)
    assert knows(me, repository(home, "second", "https://host.test/north/api"))
    Person(first).git("clone", ".", str(home / "local clone"))
    assert knows(me, home / "local clone")
    outer = Person(repository(home, "outer"))
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", str(first), "vendor/lib")
    Person(outer.vault / "vendor/lib").git("remote", "set-url", "origin", "ssh://git@host.test/north/api")
    assert knows(me, outer.vault / "vendor/lib")
    assert not knows(me, outer.vault)
    assert knows(me, first.rename(home / "renamed"))


def test_a_repository_of_settings_in_the_home_folder_does_not_join_the_folders_below_it(home):
    Person(home).git("init")
    assert projects.of_folder(home / "one") != projects.of_folder(home / "two")


def test_a_bare_name_stays_with_the_first_repository_that_is_seen_on_any_machine(me, home, remote):
    me.write("memories/queue.md", f"---\nproject: api\n---\n{DECISION}")
    (plain := home / "api").mkdir()
    north, south = (repository(home, f"{owner}/api", f"git@host.test:{owner}/backend") for owner in ("north", "south"))
    assert [knows(me, folder) for folder in (plain, north, south, north)] == [False, True, False, True]
    me.run("sync", remote.vault)
    laptop = Person(home / "laptop").with_a_vault()
    laptop.run("sync", remote.vault)
    assert [knows(laptop, folder) for folder in (south, north)] == [False, True]


def test_the_user_types_the_short_name(me, home, monkeypatch):
    north, south = (repository(home, f"{owner}/api", f"git@host.test:{owner}/api") for owner in ("north", "south"))
    for folder in (north, south):
        Session(me, folder, str(folder)).turn("Run the linter.")
    assert "north/api or host.test/south/api" in me.run("remember", DECISION, "--project", "api", status=1).err
    me.run("remember", "The job queue is in Redis.", "--project", "north/api")
    monkeypatch.chdir(south)
    note = me.json("remember", DECISION, "--project", "api")
    assert "project: api\n" in me.read(note["path"]).replace('"', "")
    assert [knows(me, north), knows(me, south), knows(me, north, "Redis")] == [False, True, True]
    assert len(me.json("list", "--project", "api")) == 2
    assert [hit["text"] for hit in me.json("list", "--project", "south/api")] == [DECISION]


@pytest.mark.parametrize("forgotten", ["north", "api"])
def test_forgetting_a_project_s_name_gives_its_notes_to_no_other(me, home, monkeypatch, forgotten):
    monkeypatch.chdir(repository(home, "one/api", "git@host.test:north/api"))
    me.run("remember", DECISION, "--project", "api")
    me.run("forget", "--matching", forgotten, "--yes")
    assert not knows(me, repository(home, "two/api", "git@host.test:south/api"))


def test_claude_code_s_memory_folders_go_to_their_projects(me, home):
    shop = repository(home, "my.web-shop")
    spelled = "".join(letter if letter.isalnum() else "-" for letter in str(shop))
    for name, words in ((spelled, DECISION), ("-elsewhere-blog", "The job queue is in Redis.")):
        (folder := home / "agent" / name / "memory").mkdir(parents=True)
        (folder / "queue.md").write_text(words)
    me.run("import", home / "agent")
    assert [knows(me, shop), knows(me, shop, "Redis"), knows(me, repository(home, "blog"))] == [True, False, False]
    assert [hit["text"] for hit in me.json("list", "--project", "my.web-shop")] == [DECISION]


def test_a_new_conversation_starts_with_a_hand_over_of_the_last_one_in_its_project(me, home, clock):
    shop = repository(home, "shop")
    clock("2026-10-05T10:00:00+00:00")
    Session(me, shop, "older").turn("Rename the basket.")
    clock("2026-10-06T10:00:00+00:00")
    last = Session(me, shop, "last")
    for step in ("Port the cart.", "Use the old names.", "Now the tests.", "And the totals?"):
        last.turn(step, "The totals still fail." if "totals" in step else "Done.")
    Session(me, repository(home, "blog"), "other").turn("Write the feed.")
    context = Session(me, shop, "new").start()
    assert [
        words for words in ("Port the cart.", "And the totals?", "still fail", "2026-10-06") if words not in context
    ] == []
    assert [words for words in ("basket", "feed", "old names") if words in context] == []


def test_how_the_user_works_follows_them_and_the_rest_of_their_life_does_not(me, home, provider):
    facts = ["I prefer small commits.", "I have epilepsy."]
    me.remember("My neurologist says that small commits suit my epilepsy.")
    Session(me, repository(home, "shop"), "one").turn(" ".join(facts))
    provider.queue("learn", {"memories": [proposal(facts[0], about="style"), proposal(facts[1], about="person")]})
    me.run("nightly")
    assert "neurologist" not in sent(provider.requests["learn"][0])
    elsewhere = Session(me, repository(home, "blog"), "two")
    assert "small commits" in elsewhere.start()
    assert "epilepsy" not in elsewhere.start("clear") + elsewhere.turn("Do I have epilepsy?")


def test_a_folder_that_is_left_out_is_neither_logged_nor_imported(me, home):
    client = repository(home, "client")
    (client / "src").mkdir()
    me.run("connect", "codex", "--leave-out", client, "--yes")
    me.run("remember", DECISION, "--shared")
    assert DECISION in Session(me, client / "src", "one").turn(ASKED)
    Session(me, home, "one").turn("Back to the client's cart.")
    line = {"type": "user", "cwd": str(client), "message": {"content": "Fix the cart."}}
    (home / "two.jsonl").write_text(json.dumps(line))
    me.run("import", home / "two.jsonl", status=None)
    Session(me, repository(home, "client-site"), "three").turn("Fix the menu.")
    assert said(me) == ["Fix the menu.", "OK."]


def test_connect_offers_the_notes_on_how_the_user_works_and_shares_none_unasked(me, home, monkeypatch):
    me.remember("I like short answers and small commits.")
    me.remember("My daughter has asthma.")
    shown = me.run("connect", "codex", "--yes").out
    assert "small commits" in shown
    assert "asthma" not in shown
    assert Session(me, repository(home, "shop"), "one").start() == ""
    monkeypatch.setattr("elroy_like.ui.terminal.Terminal.is_interactive", True, raising=False)
    monkeypatch.setattr("elroy_like.ui.terminal.Terminal.confirm", lambda *_: True)
    me.run("connect", "claude-code")
    assert "small commits" in Session(me, home / "code/shop", "two").start()
