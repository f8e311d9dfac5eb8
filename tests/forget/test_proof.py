"""The purge's proof, with the text planted in each kind of place; and repositories in git's other formats."""

import bz2
import gzip
import io
import lzma
import os
import subprocess
import zipfile
import zlib

import pytest
from auditing import assert_sound, commit, traces
from clones import converge
from person import Person

from elroy_like import config
from elroy_like.forget.finding.matching import ExactText
from elroy_like.forget.purge import verify
from elroy_like.vault.vault import Vault

WORD = "Zorblaxian"
TEXT = f"Go, go, go, go, go, go, go to the {WORD} clinic.".encode()


def zipped(name, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def dangling(me):
    me.git("hash-object", "-w", me.write("note", TEXT))
    (me.vault / "note").unlink()


def only_in_history(name, content):
    def plant(me):
        me.write(name, content)
        commit(me, "Add")
        (me.vault / name).unlink()
        commit(me, "Remove")
        me.git("gc", "-q")

    return plant


def nested_repository(me):
    inner = Person(me.vault / "memories/inner")
    inner.write("note.md", TEXT)
    inner.git("init")
    commit(inner, "Add")
    (inner.vault / "note.md").unlink()


PLANTINGS = {
    "a file": lambda me: me.write("other.txt", TEXT),
    "a file in UTF-16": lambda me: me.write("other.txt", TEXT.decode().encode("utf-16")),
    "a file's name": lambda me: me.write(f"{WORD}.png", b""),
    "a folder's name": lambda me: me.write(f"pictures/{WORD}/1.png", b""),
    "an empty folder's name": lambda me: (me.vault / WORD).mkdir(),
    "a link's target": lambda me: os.symlink(f"/nowhere/{WORD}", me.vault / "link"),
    "a derived file": lambda me: me.write(".elroy/history.json", TEXT),
    "the settings": lambda me: Person(config.settings_path().parent).write(config.settings_path().name, f"# {WORD}"),
    "gzip": lambda me: me.write("old.gz", gzip.compress(TEXT)),
    "bzip2": lambda me: me.write("old.bz2", bz2.compress(TEXT, 1)),
    "xz": lambda me: me.write("old.xz", lzma.compress(TEXT * 9)),
    "a zip in a zip": lambda me: me.write("old.zip", zipped("inner.zip", zipped("note.md", TEXT))),
    "a docx": lambda me: me.write("letter.docx", zipped("word/document.xml", "<t>Zorbl</t><t>axian</t>")),
    "a PDF's stream": lambda me: me.write("letter.pdf", b"%PDF-1.4\nstream\n" + zlib.compress(TEXT)),
    "an object that nothing reaches": dangling,
    "half an object": lambda me: me.write(".git/objects/ab/tmp_obj_1", zlib.compress(TEXT)),
    "a pack with no index": lambda me: me.write(".git/objects/pack/pack-1.pack", b"PACK\0\0\0\2" + zlib.compress(TEXT)),
    "a packed blob": only_in_history("other.txt", TEXT),
    "a packed tree": only_in_history(f"{WORD}.txt", b""),
    "an archive in history": only_in_history("old.gz", gzip.compress(TEXT)),
    "a commit's message": lambda me: me.git("commit", "--allow-empty", "-m", WORD),
    "a tag's message": lambda me: me.git("tag", "-a", "v1", "-m", WORD),
    "a branch's name": lambda me: [me.git("branch", name) for name in ("Zorbla", WORD)],
    "a reflog": lambda me: me.git("update-ref", "--create-reflog", "-m", TEXT.decode(), "refs/heads/side", "HEAD"),
    "git's settings": lambda me: me.git("config", "branch.main.description", WORD),
    "a repository inside": nested_repository,
}


@pytest.mark.parametrize("place", PLANTINGS)
def test_the_proof_finds_the_text_in(me, place):
    assert verify.prove(Vault(me.vault), ExactText([WORD])).found == []
    PLANTINGS[place](me)
    assert verify.prove(Vault(me.vault), ExactText([WORD])).found != []


@pytest.mark.parametrize(
    "content",
    [b"%PDF-1.4", b"7z\xbc\xaf\x27\x1c", b"# v2 git bundle\n", gzip.compress(TEXT)[:12], zipped("a", "%PDF-")],
    ids=["pdf", "7z", "bundle", "cut gzip", "pdf in a zip"],  # The bytes hold the time, which differs between workers.
)
def test_what_the_proof_cannot_read_is_named(me, content):
    me.write("attachments/closed", content)
    commit(me, "Attach")
    shown = me.run("forget", "--matching", WORD, "--purge", "--yes").out
    assert shown.count("? attachments/closed") == 1
    assert "Found nowhere" not in shown


def test_a_tracked_archive_that_holds_it_is_erased(me):
    me.write("old.zip", zipped("note.md", TEXT))
    commit(me, "Attach")
    assert "Found nowhere" in me.run("forget", "--matching", WORD, "--purge", "--yes").out
    assert not (me.vault / "old.zip").exists()


SHA256, REFTABLE = "--object-format=sha256", "--ref-format=reftable"


@pytest.fixture(params=[(SHA256,), (REFTABLE,), (SHA256, REFTABLE)], ids=["SHA-256", "reftable", "both"])
def modern(request, home):
    """The user, with a vault and a bare repository in that format."""
    for arguments in ([home / "elroy-like"], ["--bare", home / "remote.git"]):
        if subprocess.run(
            ["git", "init", "-q", "-b", "main", *request.param, *arguments], capture_output=True
        ).returncode:
            pytest.skip("This git is too old for that format.")
    person = Person(home / "elroy-like")
    person.run("init")
    return person


def inflated(me):
    """Every zlib stream in git's tables."""
    for data in (path.read_bytes() for path in me.vault.glob(".git/reftable/*")):
        for start in range(len(data)):
            try:
                yield zlib.decompressobj().decompress(data[start:])
            except zlib.error:
                continue


def test_undo_purge_and_sync_in_another_format(modern, home):
    me = modern
    for number in range(12):
        me.remember(f"{WORD} is my clinic." if number == 3 else f"Fact number {number}.")
    me.run("undo", "--yes")
    me.git("tag", "-a", "v1", "-m", "A tag")
    me.write("memories/draft.md", f"Stays.\n{WORD}\n")
    me.git("stash", "push", "-u", "-m", f"{WORD} draft")
    me.git("reset", "-q", "--hard", "HEAD")
    me.run("sync", home / "remote.git")
    ref_format = [REFTABLE] if (me.vault / ".git/reftable").exists() else []
    me.git("clone", "-q", *ref_format, home / "remote.git", home.parent / "other/vault")
    other = Person(home.parent / "other/vault")
    other.remember("Oona tunes the piano.")
    me.remember("Ana keeps bees.")
    converge(me, other)
    assert not ref_format or any(WORD.encode() in stream for stream in inflated(me))

    assert "Found nowhere" in me.run("forget", "--matching", WORD, "--purge", "--yes").out
    me.run("sync", "--overwrite-remote", "--yes")
    other.run("sync", "--adopt-remote", "--yes")
    me.git(f"--git-dir={home / 'remote.git'}", "gc", "-q", "--prune=now")
    for person in (me, other):
        assert traces(person, WORD) == []
        assert not any(WORD.encode() in stream for stream in inflated(person))
        assert len(person.memories()) == 12
    assert_sound(me)
    assert me.git("show", "stash@{0}^3:memories/draft.md") == "Stays."
    undone = me.git("log", "--format=%(trailers:key=Elroy-Undoes,valueonly)")
    assert me.git("log", "-1", "--format=%s", undone) == "Remember: Fact number 11."


def test_the_proof_reads_the_reflog_in_another_format(modern):
    PLANTINGS["a reflog"](modern)
    assert verify.prove(Vault(modern.vault), ExactText([WORD])).found != []


def test_unfinished_work_of_git_is_noticed_in_another_format(modern):
    note = modern.remember("Ana keeps bees.")
    modern.git("checkout", "-q", "--detach")
    assert "not on a branch" in modern.run("forget", note["id"], "--purge", "--yes", status=1).err
    modern.git("checkout", "-q", "main")
    modern.git("revert", "--no-commit", "HEAD")
    assert "middle of a revert" in modern.run("remember", "Tomas sings.").err
