"""What the tests of history, forgetting and purging share. The searches here use none of the product's code."""

import subprocess

from elroy_like.memory import store
from elroy_like.vault import changes
from elroy_like.vault.changes import Change


def merge(space, ids, body):
    """As the nightly run does when it rewords: a new note, and its originals archived."""
    originals = [space.catalogue.resolve_note(key) for key in ids]
    sources = [source for note in originals for source in note.get_list("sources")]
    fields = {"merged_from": [note.ref for note in originals], "sources": sources}
    new = changes.create("memories", body, space.now(), fields)
    archived = {"status": "archived", "merged_into": new.note.ref}
    plans = [changes.revise(space.vault.root, n, space.now(), archived, folder=store.ARCHIVE) for n in originals]
    edits = (*new.edits, *(edit for plan in plans for edit in plan.edits))
    space.apply(Change("nightly", f"Merge duplicates: {body}", edits, "nightly"))
    return new.note


def commit(me, subject):
    me.git("add", "-A")
    me.git("commit", "-qm", subject)
    return me.git("rev-parse", "--short", "HEAD")


def traces(me, word):
    """Every place under the home, and every git object, that has the word in any case or common encoding."""
    forms = [word.lower().encode(encoding) for encoding in ("utf-8", "utf-16-le", "unicode_escape")]
    command = ["git", "-C", me.vault, "cat-file", "--batch-all-objects", "--batch"]
    places = {"git objects": subprocess.run(command, capture_output=True, check=True).stdout}
    for path in me.vault.parent.rglob("*"):
        name = str(path.relative_to(me.vault.parent))
        places[name] = name.encode() + (path.read_bytes() if path.is_file() else b"")
    return [name for name, data in places.items() if any(form in data.lower() for form in forms)]


def assert_sound(me):
    done = subprocess.run(["git", "-C", me.vault, "fsck", "--full", "--strict", "--no-reflogs"], capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def recalled(me, query):
    """All that a search gives, paths and titles too."""
    return str(me.json("recall", query, "-k", "50")).lower()
