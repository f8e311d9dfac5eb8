"""Carrying out a purge that `plan.make` has worked out.

Today's files are cleaned in an ordinary commit. The history is rewritten to end in those same files. What it no longer
reaches is destroyed, with all derived files. Last, every byte is searched for the text. Each step can be killed, and
running the purge again finishes it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from elroy_like import files
from elroy_like.errors import ElroyError
from elroy_like.forget import editing
from elroy_like.forget.plan import PlanGrewError
from elroy_like.forget.purge import cleanup, plan, purge_ids, rewriting, verify
from elroy_like.forget.purge.plan import Purge
from elroy_like.forget.purge.snapshot import Versions, fingerprint
from elroy_like.forget.purge.verify import Proof
from elroy_like.vault import forgotten, writing
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.git import git_log
from elroy_like.vault.git.git_log import History
from elroy_like.vault.vault import FORGOTTEN, Vault
from elroy_like.workspace import Workspace


@dataclass(frozen=True)
class Purged:
    commits: int  # how many were changed
    proof: Proof
    remotes: Sequence[str]  # which still have the old history
    failures: Sequence[str]  # anything else that could not be done


def apply(space: Workspace, purge: Purge, has_other_clones: bool = True) -> Purged:
    """Carry out a purge. Raises `PlanGrewError` if the vault has changed so that more would go than was shown."""
    vault = space.vault
    with vault.lock():
        rewriting.require_rewritable(vault.git)
        if fingerprint(vault) != purge.snapshot.fingerprint:
            confirmed, purge = purge, plan.make(space, purge.request)
            if not purge.scope <= confirmed.scope:
                raise PlanGrewError
        with vault.git.purging(), space.reporter.progress("Purging"):
            _clean_files(space, purge, has_other_clones)
            purge_ids.record_shared_commits(vault.git)
            cleanup.drop_remote_refs(vault.git)
            past = Versions(vault)
            rewritten, erased = _clean_history(vault, past, purge)
            with vault.lock("index"):
                failures = cleanup.destroy_remains(space, purge.purged_text)
                past.log.carry_over(rewritten.equivalent)
                proof = verify.prove(vault, purge.purged_text, erased, {blob: path for path, blob in past.blobs})
    proof = replace(proof, unread={**_unsearchable_notes(purge), **proof.unread})
    return Purged(rewritten.commits, proof, vault.git.run("remote").split(), failures)


def _clean_files(space: Workspace, purge: Purge, has_other_clones: bool) -> None:
    """Commit today's files without what is purged, with its ids listed as forgotten and the purge's own id."""
    vault, snapshot = space.vault, purge.snapshot
    edits = _file_edits(purge)
    # The last commit, or the index, may hold it where the file no longer does. Then the user's edit is committed.
    current = [(path, blob) for path, blob in snapshot.staged | snapshot.in_last_commit() if path != FORGOTTEN]
    stale = {path for path, _, data in snapshot.versions(current) if purge.eraser.changes(path, data)}
    stale |= purge.renames.keys() & {path for path, _ in current}
    if behind := sorted(stale - {edit.path for edit in edits}):
        writing.record_edits(vault, behind)
    if not (edits or purge.versions or purge.renames or _new_messages(snapshot.log, purge, {})):
        return
    edits += editing.new_ids_for_copies(space, purge.removals.notes, snapshot.live, {edit.path for edit in edits})
    subject = f"Purge {purge.removals.summary}" if purge.removals else "Purge 0 notes of today's, and some history"
    edits += [_list_as_forgotten(space, purge), *([purge_ids.edit(vault)] if has_other_clones else [])]
    change = Change("purge", subject, tuple(edits))
    if deferred := writing.apply(vault, change).deferred:
        cause = deferred.rstrip(".")
        raise ElroyError(f"The files are clean, but the history is not: {cause}. Run the same purge again.")


def _file_edits(purge: Purge) -> list[Edit]:
    edits = []
    for path, data in purge.snapshot.working.items():
        left = data if path == FORGOTTEN else purge.eraser.file(path, data)
        if left is not None and path in purge.renames:
            edits += [Edit(purge.renames[path], left), Edit(path, None, files.digest(data))]
        elif left != data:
            edits.append(Edit(path, left, files.digest(data)))
    return edits


def _list_as_forgotten(space: Workspace, purge: Purge) -> Edit:
    findings = purge.findings
    staying = {note.id for note in purge.snapshot.live} - {note.id for note in purge.removals.notes}
    ids = (editing.own_ids(findings.deleted) - staying) | findings.messages | editing.import_keys(purge.removals.notes)
    ids |= findings.conversations - editing.open_conversations(space, findings.conversations)
    forgotten.make_revertible(space.vault)
    edit = forgotten.add(space.vault, editing.without_covered(ids), space.today())
    return replace(edit, content=purge.eraser.file(FORGOTTEN, edit.content or b""))


def _clean_history(vault: Vault, past: Versions, purge: Purge) -> tuple[rewriting.Rewritten, set[str]]:
    """Rewrite every past version and commit message. Also returns the blobs that must no longer exist."""
    today = past.in_last_commit()
    contents, lost = {}, {}
    for path, blob, data in past.versions():
        left = data if (path, blob) in today else purge.eraser.file(path, data)
        if left != data:
            contents[path, blob] = left
        if git_log.is_note(path) and (left != data or path in purge.renames):
            lost[path, blob] = purge.eraser.lost_words(path, data, purge.renames.get(path, path))
    is_erased = cache(purge.purged_text.stored_in) if purge.request.matching else lambda words: False
    messages = _new_messages(past.log, purge, lost)
    changes = rewriting.Rewrite(contents, purge.renames, messages, purge.eraser.message, is_erased)
    shared = {blob for path, blob in past.blobs if (path, blob) not in contents}
    return rewriting.rewrite(vault.git, past.log, changes), {blob for _, blob in contents} - shared


def _new_messages(log: History, purge: Purge, lost: Mapping[tuple[str, str], set[str]]) -> dict[str, str]:
    """The commit messages that change, by commit. `lost` has the words that each (path, blob) loses."""
    by_commit: dict[str, set[str]] = defaultdict(set)
    for step in log.steps() if lost else ():
        by_commit[step.commit].update(*(lost.get((step.path, blob), ()) for blob in (step.old, step.new)))
    left = {key: purge.eraser.message(commit.message, by_commit[key]) for key, commit in log.commits.items()}
    return {key: message for key, message in left.items() if message != log.commits[key].message}


def _unsearchable_notes(purge: Purge) -> dict[str, str]:
    """The notes whose encoding may hide the text. Old encodings spell ASCII alike, unless they pad it with zeros."""
    is_ascii = all(map(str.isascii, purge.purged_text.texts))
    deleted = {note.version for note in purge.findings.deleted}
    kept = [note for note in purge.snapshot.notes if note.version not in deleted]
    found = [note for note in kept if note.is_misencoded]
    return {note.path: "is or was not UTF-8" for note in found if not is_ascii or "\0" in note.body}
