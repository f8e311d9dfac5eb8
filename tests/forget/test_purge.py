"""`forget --purge`, checked by searches of the tests' own."""

import json
import tomllib
from contextlib import closing

import pytest
from auditing import assert_sound, commit, merge, traces
from provider import Call

from elroy_like.chat import compaction, turn
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.window import Window
from elroy_like.forget.finding.matching import ExactText
from elroy_like.forget.purge import cleanup, verify
from elroy_like.memory.learn import run as learning
from elroy_like.vault.git.packs import Pack
from elroy_like.vault.git.repository import Git
from elroy_like.vault.records import SummaryRecord

WORD = "Zorblaxian"


def purge(me, *what, status=0):
    return me.run("forget", *(what or ("--matching", WORD.upper())), "--purge", "--yes", status=status)


@pytest.mark.parametrize("how", ["matching", "id", "id, forgotten before"])
def test_a_word_that_travelled_is_in_no_byte(me, space, provider, how):
    other = me.remember("Ana keeps bees.")
    said = f"I have a rash called {WORD} fever."
    provider.queue("chat", f"Sorry about the {WORD} fever.", "Plums are fine.")
    provider.defaults["summary"] = f"The user has {WORD} fever."
    with closing(Conversation(space)) as chat:
        for words in (said, "I also grow plums."):
            list(turn.take(chat, words))
        proposal = {"text": said, "message": chat.transcript.messages[0].local_id, "quote": said, "cues": [WORD]}
        provider.queue("learn", {"memories": [proposal]})
        [learned] = learning.learn(space, [chat.path]).notes
        list(turn.take(chat, "thanks"))
        compaction.trim(Window(chat), chat, overflowed=True)
        compaction.compact_if_due(chat)
        assert WORD in chat.transcript.latest(SummaryRecord).text
    provider.queue("chat", Call("recall", {"query": f"{WORD} rash"}), f"It is {WORD} fever.")
    me.chat("What is my rash called?")
    merged = merge(space, [learned.id, me.remember("Takes vitamin D.")["id"]], f"{said} Takes vitamin D.")
    me.git("mv", merged.path, f"memories/{WORD}-and-vitamins.md")
    me.replace(other["path"], "bees", "goats")
    commit(me, f"Rename the {WORD} note")
    me.replace(f"memories/{WORD}-and-vitamins.md", "Takes vitamin D.", f"Takes vitamin D.\n{WORD} is itchy.")
    me.replace(other["path"], "goats", "goats and hens")
    me.write("memories/new.md", "Not committed.")
    assert WORD in str(me.recall(WORD))
    assert len(traces(me, WORD)) > 5
    if "forgotten" in how:
        me.run("forget", learned.id, "--yes")

    space.close()
    shown = purge(me, *([] if how == "matching" else [learned.id])).out

    assert traces(me, WORD) == []
    assert traces(me, learned.body_hash) == []
    assert_sound(me)
    assert "Found nowhere" in shown
    assert "git objects" in shown
    assert "backups" in shown
    assert me.memories() == ["Ana keeps goats and hens.", "Not committed.", "Takes vitamin D."]
    assert me.git("status", "--porcelain").splitlines() == [f"M {other['path']}", "?? memories/new.md"]
    assert [entry["operation"] for entry in me.json("history", other["id"])] == ["edit", "commit", "remember"]
    assert {"I also grow plums.", "Plums are fine."} <= set(me.recall("plums"))
    assert len(tomllib.loads(me.read("elroy.toml"))["purges"]) == 1
    assert "cannot be undone" in me.run("undo", "--yes", status=1).err
    me.chat("Does the chat still work?")


@pytest.mark.parametrize("committed", [True, False])
def test_what_is_only_in_history_is_purged(me, committed):
    edited, deleted = me.remember(f"My dog is {WORD}."), me.remember("The safe opens with 7731 left.")
    me.replace(edited["path"], WORD, "Pretzel")
    (me.vault / deleted["path"]).unlink()
    if committed:
        commit(me, "Tidy")
    purge(me)
    purge(me, deleted["id"])
    assert traces(me, WORD) == traces(me, "safe opens") == traces(me, "safe-opens") == []
    assert [(hit["id"], hit["text"]) for hit in me.json("list")] == [(edited["id"], "My dog is Pretzel.")]
    assert_sound(me)


def test_branches_tags_stashes_and_staged_work_survive_without_it(me, tmp_path):
    me.write("memories/list.md", f"Buy milk.\nSee {WORD}.\n")
    me.write("persona.md", f"Be brief.\nNever mention {WORD}.\n")
    me.write(f"attachments/{WORD}.png", b"\x89PNG\0")
    commit(me, "First")
    me.git("tag", "-a", "v1", "-m", f"Before {WORD}")
    me.git("checkout", "-qb", "side")
    me.write("memories/side.md", f"On the side.\n{WORD} too.\n")
    commit(me, "Side")
    me.git("checkout", "-q", "main")
    me.remember("Between.")
    me.git("merge", "-q", "--no-edit", "side")
    for n in (1, 2):
        me.write("memories/list.md", me.read("memories/list.md") + f"Stashed {n}.\n")
        me.git("stash", "push", "-m", f"{WORD} draft" if n == 1 else "Second draft")
    me.write("memories/amended.md", WORD)
    commit(me, WORD)
    me.git("reset", "-q", "--hard", "HEAD~")
    me.git("clone", "-q", "--bare", ".", str(tmp_path / "remote.git"))
    me.git("remote", "add", "origin", str(tmp_path / "remote.git"))
    me.git("fetch", "-q")
    me.write("memories/staged.md", "Staged.")
    me.git("add", "memories/staged.md")

    assert "origin keeps the old history" in purge(me).out

    assert traces(me, WORD) == []
    assert me.git("show", "v1:memories/list.md") == "Buy milk."
    assert me.read("persona.md") == "Be brief.\n"
    assert me.git("show", "side:memories/side.md") == "On the side."
    assert [me.git("show", f"stash@{{{n}}}:memories/list.md") for n in (0, 1)] == [
        "Buy milk.\nStashed 2.",
        "Buy milk.\nStashed 1.",
    ]
    assert len(me.git("stash", "list").splitlines()) == 2
    assert len(me.git("log", "--merges", "--oneline")) > 0
    assert me.git("status", "--porcelain") == "A  memories/staged.md"
    assert me.git("remote") == "origin"
    carried = json.loads(me.read(".elroy/history.json"))
    (me.vault / ".elroy/history.json").unlink()
    me.run("history", "memories/list.md")
    rebuilt = json.loads(me.read(".elroy/history.json"))
    assert me.git("log", "--format=%H", "--grep=Between") in carried
    assert all(carried[key] == rebuilt[key] for key in carried.keys() & rebuilt.keys())


@pytest.mark.parametrize(
    ("written", "wanted", "trace"),
    [
        ("It is at **Elm** Clinic.", "Elm Clinic", "Clinic"),
        ("It is at [[Elm]] _Clinic_.", "Elm Clinic", "Clinic"),
        ("在**协和**诊所。", "协和诊所", "诊所"),
    ],
)
def test_markdown_between_the_words_does_not_hide_them(me, written, wanted, trace):
    me.write("memories/dentist.md", f"{written}\n\nBring the card.")
    commit(me, "Add one")
    purge(me, "--matching", wanted)
    assert traces(me, trace) == []
    assert me.memories() == ["Bring the card."]


@pytest.mark.parametrize("word", ["协和诊所", "Ström Clinic", "4821"])
def test_every_spelling_in_a_file_is_purged(me, word):
    me.remember(f"{'Some long words come first, and then ' * 2}{word} comes.")
    me.remember(f"{word} is the one.")
    me.write("memories/wide.md", f"Stays.\nAt {word}.".encode("utf-16"))
    me.write("memories/comment.md", f"---\nid: c1  # from {word}\n---\nStays too.")
    me.write("memories/broken.md", f"---\nid: b1\ntitle: Trip: {word}\n---\nStays as well.")
    records = [
        {"type": "import", "title": word},
        {"role": "user", "text": f"I went to {word}"},
        {"role": "user", "text": "Unrelated."},
        {"type": "tool", "message": "gone", "arguments": json.dumps({"text": word})},
    ]
    me.write("conversations/old.jsonl", "".join(json.dumps(r) + "\n" for r in records) + f'{{"text": "half {word}')
    commit(me, "Add some")
    purge(me, "--matching", word)
    if word != "4821":  # a hash may have those digits
        assert traces(me, word) == traces(me, word.replace(" ", "-")) == []
    assert (
        word
        not in me.git("log", "-p", "--format=%s", "--", "memories").split() + me.read("conversations/old.jsonl").split()
    )
    assert me.memories() == ["Stays as well.", "Stays too.", "Stays."]
    assert me.json("show", "old#line3")["text"] == "Unrelated."


def test_a_conversation_a_renamed_bare_note_and_everything_can_be_purged(me):
    me.conversation("talk", "2026-05-16T10:00:00+00:00", f"I saw {WORD} today.", "Good.")
    me.write("memories/quibble.md", "The Quibblewick account is overdrawn.")
    me.remember("Ana keeps bees.")
    commit(me, "Add some")
    me.git("mv", "memories/quibble.md", "memories/bank.md")
    commit(me, "Rename")
    purge(me, "talk", "memories/bank.md")
    assert traces(me, WORD) == traces(me, "quibble") == []
    assert me.memories() == ["Ana keeps bees."]
    purge(me, "--all")
    assert traces(me, "bees") == []
    assert_sound(me)


def test_purging_a_note_spares_its_copy(me):
    note = me.remember(f"{WORD} is my clinic.")
    me.write("memories/made from a copy, and longer.md", me.read(note["path"]).replace(f"{WORD} is my clinic", "Tea"))
    commit(me, "Copy")
    purge(me, note["id"])
    assert traces(me, WORD) == []
    assert me.memories() == ["Tea."]
    assert "Copy" in me.subjects()


def test_the_proof_fails_on_a_file_that_is_not_ours(me):
    me.remember(f"{WORD} is my clinic.")
    me.write("memories/.clinic.md.swp", WORD)
    result = purge(me, status=1)
    assert "Still in memories/.clinic.md.swp" in result.out
    assert "Found nowhere" not in result.out
    assert traces(me, WORD) == ["elroy-like/memories/.clinic.md.swp"]


def test_the_proof_sees_one_name_in_a_run_of_large_trees(me, space):
    for number in range(200):
        me.write(f"memories/note-{number}.md", "")
    for name in ("a", "note-150x", f"note-100-{WORD}", "z"):
        place = me.write(f"memories/{name}.md", "")
        commit(me, "Add")
        place.unlink()
    commit(me, "Remove")
    me.git("gc", "-q")
    assert [place.split()[:2] for place in verify.prove(space.vault, ExactText([WORD])).found] == [["git", "tree"]]


def fail_while(stage, patch):
    run = Git.run

    def run_until_refs_move(git, *arguments, **options):
        if arguments == ("update-ref", "--stdin"):
            raise ZeroDivisionError
        return run(git, *arguments, **options)

    if stage == "making commits":
        patch.setattr(Pack, "save", lambda *_: 1 / 0)
    elif stage == "moving refs":
        patch.setattr(Git, "run", run_until_refs_move)
    else:
        patch.setattr(cleanup, "destroy_remains", lambda *_: 1 / 0)


@pytest.mark.parametrize("how", ["matching", "id"])
@pytest.mark.parametrize("stage", ["making commits", "moving refs", "destroying remains"])
def test_a_purge_that_is_cut_off_loses_nothing_and_can_be_finished(me, space, monkeypatch, stage, how):
    note = me.remember(f"{WORD} is my clinic.")
    kept = me.remember("Ana keeps bees.")
    me.replace(kept["path"], "bees", "hens")
    what = [] if how == "matching" else [note["id"]]
    with monkeypatch.context() as patch:
        fail_while(stage, patch)
        with pytest.raises(ZeroDivisionError):
            purge(me, *what)
    assert me.memories() == ["Ana keeps hens."]
    assert space.vault.git.purge_was_cut_off()
    me.remember("Work goes on.")
    purge(me, *what)
    assert traces(me, WORD) == []
    assert not space.vault.git.purge_was_cut_off()
    assert me.memories() == ["Ana keeps hens.", "Work goes on."]
    assert_sound(me)


def test_a_purge_is_refused_in_the_middle_of_a_merge(me):
    me.remember(f"{WORD} is my clinic.")
    me.write(".git/MERGE_HEAD", me.git("rev-parse", "HEAD"))
    assert "middle of a merge" in purge(me, status=1).err
    assert len(me.memories()) == 1


def test_a_message_that_is_rewritten_may_hold_hashes_and_numbers(me):
    me.remember(f"My dentist is at {WORD} Clinic.")
    bees = me.remember("Ana keeps bees.")
    named = me.git("rev-parse", "HEAD")[:10]
    me.replace(bees["path"], "bees", "goats")
    commit(me, f"Correct {named}, as {WORD} says. Ring 01632960123.")

    purge(me)

    assert traces(me, WORD) == []
    assert_sound(me)
    assert me.memories() == ["Ana keeps goats."]
    assert len(me.json("history", bees["id"])) == 2


@pytest.mark.parametrize(
    ("word", "encoding", "is_searched"),
    [("Müller", "cp1252", False), ("Zorblax", "utf-16-le", False), ("Zorblax", "cp1252", True)],
)
def test_a_note_that_cannot_be_searched_is_named(me, word, encoding, is_searched):
    me.remember(f"I see Dr {word} on Fridays.")
    (me.vault / "memories/old.md").write_bytes(f"Zoë sees Dr {word}.\n".encode(encoding))
    commit(me, "An old note")
    said = me.run("forget", "--matching", word, "--purge", "--yes", status=int(encoding == "utf-16-le")).out
    assert ("Found nowhere" in said, "? memories/old.md" in said) == (is_searched, not is_searched)
    if not is_searched:
        assert "Found nowhere" in me.run("forget", "memories/old.md", "--purge", "--yes").out
    assert not (me.vault / "memories/old.md").exists()
