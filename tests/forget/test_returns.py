"""What was forgotten does not come back, and what was not is not lost."""

import asyncio
import json
import shutil
import subprocess
import unicodedata

import pytest
from agent import Session, repository, said
from auditing import commit, recalled, traces
from clones import clone, converge
from mcp import Client
from provider import Call

from elroy_like.agents import mcp_server

TALK = "2026-05-16-aaaaaa"
PATH = f"conversations/{TALK}.jsonl"
VISIT = "I had a scan at Zorblax."


def talk(me):
    me.conversation(TALK, "2026-05-16T10:00:00+00:00", "I keep bees.", "Nice.", VISIT, "Get well.", "I sing.", "Good.")
    commit(me, "Talk")


def test_a_forget_blanks_the_message_in_place_on_every_clone_and_undo_restores_it(me, remote):
    talk(me)
    other, whole = clone(me, remote), me.read(PATH)
    forget = me.json("forget", f"{TALK}#m3", "--yes")["commit"]
    assert "Zorblax" not in me.read(PATH)
    added = '{"type": "message", "id": "m7", "role": "user", "text": "I row."}\n'
    other.write(PATH, whole + added)
    converge(me, other)
    assert "Zorblax" not in other.read(PATH)
    other.run("undo", forget, "--yes")
    converge(other, me)
    assert me.read(PATH) == whole + added


@pytest.mark.parametrize("has_synced", [True, False])
def test_undoing_a_forget_keeps_out_the_part_that_another_clone_forgot_meanwhile(me, remote, has_synced):
    note = me.remember("I keep bees.\nI went to Zorblax.")
    other = clone(me, remote)
    forget = other.json("forget", note["id"], "--yes")["commit"]
    other.run("sync")
    me.run("forget", "--matching", "Zorblax", "--yes")
    if has_synced:
        converge(me, other)
    other.run("undo", forget, "--yes")
    for person in (me, other):
        person.run("sync")
    converge(me, other)
    assert me.memories() == other.memories() == ["I keep bees."]


def test_of_two_forgets_of_one_message_both_must_be_undone(me, remote):
    talk(me)
    other = clone(me, remote)
    commits = [person.json("forget", f"{TALK}#m3", "--yes")["commit"] for person in (me, other)]
    converge(me, other)
    me.run("undo", commits[0], "--yes")
    assert "Zorblax" not in me.read(PATH)
    other.run("undo", commits[1], "--yes")
    converge(me, other)
    assert VISIT in said(me)


def test_the_first_sync_erases_what_was_forgotten_and_nothing_else(me, remote):
    talk(me)
    for wording in ("I am due at Zorblax on Monday.", "Saw Zorblax again."):
        me.write("memories/week.md", f"Bought plums.\n{wording}")
        commit(me, "The week")
    me.run("remember", "Zorblax is on Elm Street.")
    me.run("forget", "--matching", "Zorblax", "--yes")
    me.run("forget", me.remember("I own a kayak.")["id"], "--yes")
    me.remember("I own a kayak.")
    assert "--yes" in me.run("sync", remote.vault, status=1).err
    assert remote.git("for-each-ref") == ""
    me.run("sync", remote.vault, "--yes")
    assert traces(me, "Zorblax") + traces(remote, "Zorblax") == []
    assert me.memories() == ["Bought plums.", "I own a kayak."]
    assert said(me) == ["I keep bees.", "Nice.", "I sing.", "Good."]


def test_the_first_sync_still_joins_two_vaults(me, remote, home):
    me.remember("Ana keeps bees.")
    me.run("sync", remote.vault)
    laptop = type(me)(home / "laptop")
    laptop.write("memories/own.md", "Tomas sings.")
    laptop.run("forget", laptop.remember(VISIT)["id"], "--yes")
    laptop.run("sync", remote.vault, "--yes")
    me.run("sync")
    assert me.memories() == ["Ana keeps bees.", "Tomas sings."]
    assert traces(remote, "Zorblax") == []


@pytest.mark.parametrize(
    "mark", [" (Ana's conflicted copy 2026-05-17)", ".sync-conflict-20260517-101010-ABCDEFG", " 2"]
)
@pytest.mark.parametrize("options", [(), ("--purge",)])
def test_a_conflict_copy_brings_nothing_back(me, remote, mark, options):
    talk(me)
    whole = me.read(PATH)
    me.run("forget", "--matching", "Zorblax", "--yes", *options)
    me.run("list")
    copy = me.write(f"conversations/{TALK}{mark}.jsonl", whole + '{"id": "m7", "text": "I row."}\n')
    assert "zorblax" not in recalled(me, "Zorblax scan")
    me.run("sync", remote.vault, "--yes")
    assert "Zorblax" not in copy.read_text()
    assert "git objects" not in traces(remote, "Zorblax")
    assert "I row." in said(me)


@pytest.mark.parametrize("placeholder", [".bees.md.icloud", ".syncthing.bees.md.tmp", "bees.md.nextcloud"])
def test_a_placeholder_is_no_deletion(me, remote, placeholder):
    note = me.write("memories/bees.md", "Ana keeps bees.")
    me.run("sync", remote.vault)
    note.rename(note.with_name(placeholder))
    me.run("sync")
    assert remote.git("ls-tree", "--name-only", "main:memories").split() == ["archive", "bees.md"]


@pytest.mark.parametrize("how", ["forget", "purge", "delete", "delete and commit"])
def test_an_import_from_a_moved_folder_brings_nothing_back(me, home, how):
    (folder := home / "notes").mkdir()
    (folder / "visit.md").write_text(VISIT)
    (folder / "bees.md").write_text("Ana keeps bees.")
    me.run("import", folder)
    note = next(hit for hit in me.json("list") if hit["text"] == VISIT)
    if how.startswith("delete"):
        (me.vault / note["path"]).unlink()
        if how != "delete":
            me.run("nightly")
    else:
        me.run("forget", note["id"], "--yes", *(["--purge"] if how == "purge" else []))
    me.run("import", folder.rename(home / "old notes"))
    assert me.memories() == ["Ana keeps bees."]


@pytest.mark.parametrize("name", ["backup.ics", "backup.zip"])
def test_an_old_export_leaves_the_vault_s_version_standing(me, home, name):
    choir, scan, gym = (me.json("remind", title, "--at", "2040-01-02 10:00") for title in ("Choir", "Zorblax", "Gym"))
    me.write("agenda/by hand.md", "---\ndue: 2040-01-03\n---\n# Call Zorblax")
    me.run("export", home / name)
    me.replace(choir["path"], "Choir", "Choir, in the new hall")
    (me.vault / gym["path"]).unlink()
    me.run("forget", "--matching", "Zorblax", "--purge", "--yes")
    me.run("import", home / name)
    assert [row["title"] for row in me.json("agenda", "--to", "2040-02-01")] == ["Choir, in the new hall"]
    assert not (me.vault / scan["path"]).exists()


def test_an_old_export_does_not_forget_again_what_was_brought_back(me, home):
    talk(me)
    me.run("forget", f"{TALK}#m3", me.remember("Ana keeps bees.")["id"], "--yes")
    me.run("export", home / "backup.zip")
    me.run("undo", "--yes")
    me.run("import", home / "backup.zip")
    assert me.memories() == ["Ana keeps bees."]
    assert VISIT in said(me)


@pytest.mark.parametrize(("options", "stored"), [((), ["The tests pass."]), (("--purge",), [])])
def test_an_agent_does_not_store_a_forgotten_fact_again(me, home, space, options, stored):
    _ = space.models.embedder, space.models.reranker
    key = me.json("remember", "Our staging server is called Zorblax.", "--shared")["id"]
    session = Session(me, repository(home, "shop"), "one")
    assert "Zorblax" in session.start()
    me.run("forget", key, "--yes", *options)
    session.turn("Deploy it.", "I deployed it to Zorblax. The tests pass.")
    assert said(me) == ["Deploy it.", *stored]


def test_nor_does_a_client_remember_it_again(me, home, space):
    me.run("forget", me.remember(VISIT)["id"], "--yes")

    async def remember(words):
        async with Client(mcp_server.build(space, str(home))) as client:
            await client.call_tool("remember", {"text": words})

    for words in ("The user had a scan at Zorblax.", "Ana keeps bees."):
        asyncio.run(remember(words))
    assert me.memories() == ["Ana keeps bees."]


def test_an_entry_goes_with_the_message_that_put_it_on_a_list(me, provider):
    for entry in ("oat milk", "milk"):
        provider.queue("chat", Call("add_to_list", {"name": "shopping", "entries": [entry]}))
        me.chat(f"We need {entry}")
    [asked] = [hit["id"] for hit in me.json("recall", "milk", "--kind", "message") if hit["text"] == "We need milk"]
    me.run("forget", asked, "--yes")
    [content] = [path.read_text() for path in me.vault.glob("agenda/*.md")]
    assert content.endswith("\n- [ ] oat milk\n")


def test_editing_one_fact_of_a_message_hides_only_that_fact(me, provider):
    facts = ["My dog is Biscuit.", "I live in Ghent."]
    provider.queue("chat", [Call("remember", {"text": fact}) for fact in facts])
    me.chat(" ".join([*facts, "The canal froze. It was cold."]))
    me.replace(next(hit["path"] for hit in me.json("list") if "dog" in hit["text"]), "Biscuit", "Pretzel")
    rest = "I live in Ghent. The canal froze. It was cold."
    assert rest in said(me)
    provider.queue("chat", "The canal froze.")
    assert rest in [hit["text"] for hit in me.json("ask", "What happened to the canal?")["recalled"]]
    assert "The canal froze." in said(me)
    assert "Biscuit" not in str(me.recall("dog Biscuit", "-k", "50"))


def test_forgetting_a_note_in_the_profile_leaves_the_replies_that_did_not_draw_on_it(me, provider):
    me.write("memories/health.md", "---\nid: sugar\npriority: high\n---\nI have type 2 diabetes.")
    others = [
        "Try a lentil soup for dinner.",
        "I have no plans, but a walk is good for you.",
        "Type the command twice.",
    ]
    provider.queue("chat", *others)
    me.chat("What shall I cook?", "What do I have on?", "How do I restart it?")
    assert me.json("forget", "sugar", "--yes")["messages"] == []


def test_a_purge_holds_when_the_manifest_goes_missing(me, remote):
    me.remember(VISIT)
    me.run("sync", remote.vault)
    me.run("forget", "--matching", "Zorblax", "--purge", "--yes")
    (me.vault / "elroy.toml").unlink()
    assert "--overwrite-remote" in me.run("sync", status=1).err
    assert "git objects" not in traces(me, "Zorblax")


def test_a_purge_keeps_what_waits_and_the_choice_of_models(me):
    me.write(".elroy/multilingual", "")
    for number, words in enumerate(("Fix the cart.", VISIT)):
        fields = {"role": "user", "at": "2026-05-16T10:00:00+00:00", "project": None, "hook": True, "text": words}
        me.write(f".elroy/unlogged/{number}.json", json.dumps([f"agent-{number}", fields]))
    me.run("forget", "--matching", "Zorblax", "--purge", "--yes")
    assert (me.vault / ".elroy/multilingual").exists()
    assert said(me) == ["Fix the cart."]
    assert traces(me, "Zorblax") == []


def test_a_purge_reaches_finder_s_files_and_decomposed_names(me):
    name = unicodedata.normalize("NFD", "Zoë Ström")
    me.write(f"memories/{name}.md", "A colleague.")
    me.write(f"memories/{name}/photo.png", b"\x89PNG\0")
    for folder in ("memories", "agenda"):
        me.write(f"{folder}/.DS_Store", b"\0\0\0\1Bud1\0" + f"{name}.md".encode("utf-16-be") + b"Iloc")
    me.git("add", "memories")
    me.git("commit", "-m", "From a Mac")
    assert "Found nowhere" in me.run("forget", "--matching", "Zoë Ström", "--purge", "--yes").out
    assert traces(me, unicodedata.normalize("NFD", "Ström")) == []
    assert me.git("log", "--all", "--oneline", "--", "*.DS_Store", "*.png") == ""


def test_a_picture_beside_a_note_is_synced(me, remote):
    other = clone(me, remote)
    me.write("memories/trip/map.png", b"\x89PNG\0")
    me.write("memories/trip/map.md~", "An editor's backup.")
    me.run("sync")
    other.run("sync")
    assert [path.name for path in (other.vault / "memories/trip").iterdir()] == ["map.png"]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git LFS is not installed")
def test_a_picture_in_git_lfs_is_synced(me, remote, home):
    subprocess.run(["git", "lfs", "install", "--skip-repo"], check=True)
    me.git("lfs", "track", "*.png")
    me.write("memories/map.png", b"\x89PNG\0")
    me.run("sync", remote.vault)
    laptop = type(me)(home / "laptop")
    laptop.run("init")
    laptop.run("sync", remote.vault)
    assert remote.git("show", "main:memories/map.png").startswith("version https://git-lfs")
    assert (laptop.vault / "memories/map.png").read_bytes() == b"\x89PNG\0"
