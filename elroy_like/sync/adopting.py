"""Taking the remote's history after a purge elsewhere. What only this clone has is first copied beside the vault."""

from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.forget.purge import cleanup, purge_ids
from elroy_like.sync import merge
from elroy_like.vault import changes, notes, records, transcripts, visibility
from elroy_like.vault.changes import Change
from elroy_like.vault.forgotten import in_step
from elroy_like.vault.git import checkout, git_log
from elroy_like.vault.git.repository import Git
from elroy_like.vault.ids import MessageId
from elroy_like.vault.records import Record
from elroy_like.vault.vault import FORGOTTEN, Vault
from elroy_like.workspace import Workspace


def adopt(space: Workspace, theirs: str, their_purges: Sequence[str]) -> Path | None:
    """Move to the remote's commit and destroy the old history. Returns the folder of what was set aside, if any."""
    vault, git = space.vault, space.vault.git
    aside = vault.root.with_name(f"{vault.root.name}-unsynced-{space.now():%Y%m%d-%H%M%S}")
    unsynced, forgotten_paths = _unsynced(vault, theirs, their_purges)
    for path, content in unsynced.items():
        aside.mkdir(mode=0o700, exist_ok=True)
        files.write_atomically(aside / path, content)
    target = _commit_forgetting(git, theirs, unsynced[FORGOTTEN], forgotten_paths) if FORGOTTEN in unsynced else theirs
    try:
        with git.purging():
            checkout.move_to(vault, target, overwrites=True)
            git.run("reset", "--quiet")  # What is staged would keep old versions alive.
            (git.folder / purge_ids.FORMER_STAMPS).unlink(missing_ok=True)
            for line in cleanup.destroy_remains(space):
                space.reporter.notice(line)
    except (ElroyError, OSError):
        if unsynced:  # The next try may find nothing left to set aside, and so would not name the folder.
            space.reporter.notice(f"What only this clone had was copied to {aside}.")
        raise
    if kept := git.run("for-each-ref", "--format=%(refname:short)", "--no-merged=HEAD").split():
        space.reporter.notice(f"These branches or tags still hold the old history: {', '.join(kept)}. Delete them.")
    return aside if unsynced else None


def _commit_forgetting(git: Git, theirs: str, forgotten_list: bytes, paths: Sequence[str]) -> str:
    """A commit on top of the remote's that forgets what only this clone had forgotten.

    The vault moves straight to it, so that no failure half way can leave those things in use again.
    """
    changed = {**dict.fromkeys(paths), FORGOTTEN: merge.new_entry(git, forgotten_list)}
    message = Change("forget", "Forget again what was forgotten here", ()).message
    return merge.write_commit(git, [theirs], changed, message)


def _unsynced(vault: Vault, theirs: str, their_purges: Sequence[str]) -> tuple[dict[str, bytes], list[str]]:
    """The files that only this clone changed, merged with the remote's, and the paths of the notes it has forgotten."""
    git, own_purges = vault.git, vault.purges()
    first = next((key for key in their_purges if key not in own_purges), "")
    base = purge_ids.last_shared(git, first) or git.run("merge-base", "HEAD", theirs, check=False).strip() or None
    joined = merge.Merge(git, base, theirs, git.run("rev-parse", "HEAD").strip())
    changed, their_tree = joined.join(), git.tree(theirs)
    erased = joined.erased_sentences()
    forgotten = visibility.forgotten_in(git.run_bytes("show", f"{theirs}:{FORGOTTEN}", check=False))
    found = {}
    for path, content in changed.items():
        if not content or path == "elroy.toml":
            continue
        published = git.run_bytes("show", f"{theirs}:{path}") if path in their_tree else b""
        if git_log.is_transcript(path):
            content = in_step(vault, path, _with_new_turns(path, published, content, forgotten), forgotten)
        elif git_log.is_note(path):
            content = _without_sentences(content, erased)
        if content != published:
            found[path] = content
    differing = git.paths("diff", "--name-only", "--no-renames", "-z", "HEAD", theirs)
    places = {path: vault.root / path for path in checkout.uncommitted_among(git, differing)}
    found |= {path: place.read_bytes() for path, place in places.items() if place.is_file()}
    return found, joined.forgotten_paths


def _without_sentences(note: bytes, erased: Set[str]) -> bytes:
    """Remove purged sentences. A line that both clones changed is kept whole, and so may still hold one."""
    content = notes.as_text(note)
    present = sorted(erased & set(text.sentences(content)), key=len, reverse=True)
    for sentence in present:
        content = content.replace(sentence, "")
    return changes.encode_like(note, content) if present else note


def _with_new_turns(path: str, published: bytes, joined: bytes, forgotten: Set[str]) -> bytes:
    """The remote's transcript, and the turns that it lacks. A reply that rests on something purged is blank."""
    merged, theirs = transcripts.parse(path, joined), transcripts.parse(path, published)
    if visibility.original_of(merged.id) in forgotten:
        return published
    marks = [(mark.message, mark.note_id or mark.target) for mark in merged.marks]
    hidden = visibility.hidden(marks, lambda ref: (), forgotten)
    gone = {MessageId(key).local for key in hidden if MessageId(key).conversation == merged.id}
    added: list[Record] = []
    for record in (record for record in merged.records if record not in theirs.records):
        if isinstance(record, records.TextRecord):
            if record.id not in theirs.by_local_id:
                added.append(replace(record, text="") if record.id in gone else record)
        elif added and gone.isdisjoint(_messages_named_by(record)):
            added.append(record)
    if not published:
        added = [*(record for record in merged.records[:1] if isinstance(record, records.ImportRecord)), *added]
    return published + records.encode(added)


def _messages_named_by(record: Record) -> Sequence[str]:
    if isinstance(record, records.CallRecord):
        return [record.message]
    if isinstance(record, records.MarkRecord | records.RatingRecord | records.LearnedRecord):
        return record.messages
    return []
