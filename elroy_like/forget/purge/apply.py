"""Carrying out a purge.

First the files of today are cleaned, in an ordinary commit. Then the history is rewritten to end in those same files,
and what it no longer reaches is destroyed. Each stage can be killed, and running the purge again finishes it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from elroy_like import files
from elroy_like.errors import ElroyError
from elroy_like.forget import plan as forgetting
from elroy_like.forget.purge import cleanup, plan, purge_ids, rewriting, snapshot, verify
from elroy_like.forget.purge.plan import Purge
from elroy_like.forget.purge.verify import Proof
from elroy_like.vault import forgotten, notes, writing
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.git import git_log
from elroy_like.vault.git.git_log import History
from elroy_like.vault.vault import FORGOTTEN, Vault
from elroy_like.workspace import Workspace


@dataclass(frozen=True)
class Purged:
    commits: int  # that were changed
    proof: Proof
    remotes: Sequence[str]
    unreached: Sequence[str]  # anything else that could not be done


def apply(space: Workspace, purge: Purge) -> Purged:
    """Raises GrownError if the vault has changed so that more would go than the plan shows."""
    vault = space.vault
    with vault.lock():
        rewriting.require_rewritable(vault.git)
        if snapshot.fingerprint(vault) != purge.held.fingerprint:
            confirmed, purge = purge, plan.make(space, purge.request)
            if not purge.scope <= confirmed.scope:
                raise forgetting.GrownError
        with vault.git.purging(), space.reporter.progress("Purging"):
            _clean_files(space, purge)
            shared = purge_ids.shared_commits(vault.git)
            cleanup.drop_remote_refs(vault.git)
            past = snapshot.Versions(vault)
            rewritten, blobs = _clean_history(vault, past, purge)
            with vault.lock("index"):
                unreached = cleanup.destroy_remains(space, purge.needles)
                past.log.carry_over(rewritten.alike)
                proof = verify.prove(vault, purge.needles, blobs, {blob: path for path, blob in past.blobs})
            purge_ids.keep_stamps(vault.git, shared, rewritten.hashes)
    proof = replace(proof, unread={**_garbled(purge), **proof.unread})
    return Purged(rewritten.commits, proof, vault.git.run("remote").split(), unreached)


def _garbled(purge: Purge) -> dict[str, str]:
    """Old encodings all spell ASCII alike, apart from those that pad it with zeros."""
    is_ascii = all(map(str.isascii, purge.needles.texts))
    going = {note.version for note in purge.traces.going}
    found = [note for note in purge.held.notes if notes.NOT_UTF8 in (note.problem or "") and note.version not in going]
    return {note.path: "is or was not UTF-8" for note in found if not is_ascii or "\0" in note.body}


def _clean_files(space: Workspace, purge: Purge) -> None:
    vault, traces = space.vault, purge.traces
    edits = []
    for path, data in purge.held.working.items():
        left = data if path == FORGOTTEN else purge.eraser.file(path, data)
        if left is not None and path in purge.names:
            edits += [Edit(purge.names[path], left), Edit(path, None, files.digest(data))]
        elif left != data:
            edits.append(Edit(path, left, files.digest(data)))
    # The last commit, or the index, may hold it where the file no longer does. Then the user's edit is committed.
    current = [key for key in purge.held.staged | purge.held.in_last_commit() if key[0] != FORGOTTEN]
    stale = {path for path, _, data in purge.held.versions(current) if purge.eraser.file(path, data) != data}
    stale |= purge.names.keys() & {path for path, _ in current}
    if behind := sorted(stale - {edit.path for edit in edits}):
        writing.record_edits(vault, behind)
    if not (edits or purge.versions or purge.names or _messages(purge.held.log, purge, {})):
        return
    edits += forgetting.part_from_copies(space, purge.losses.notes, purge.held.live, {edit.path for edit in edits})
    staying = {note.id for note in purge.held.live} - {note.id for note in purge.losses.notes}
    ids = (forgetting.own_ids(traces.going) - staying) | traces.messages
    ids |= traces.conversations - forgetting.open_conversations(space, traces.conversations)
    forgotten.make_revertible(vault)
    listed = forgotten.add(vault, forgetting.without_covered(ids), space.today())
    listed = replace(listed, content=purge.eraser.file(FORGOTTEN, listed.content or b""))
    subject = f"Purge {purge.losses.summary}" if purge.losses else "Purge 0 notes of today's, and some history"
    if deferred := writing.apply(vault, Change("purge", subject, (listed, purge_ids.edit(vault), *edits))).deferred:
        raise ElroyError(
            f"The files are clean, but the history is not: {deferred.rstrip('.')}. Run the same purge again."
        )


def _clean_history(vault: Vault, past: snapshot.Versions, purge: Purge) -> tuple[rewriting.Rewritten, set[str]]:
    """Also returns the blobs that must be gone."""
    today = past.in_last_commit()
    contents, lost = {}, {}
    for path, blob, data in past.versions():
        left = data if (path, blob) in today else purge.eraser.file(path, data)
        if left != data:
            contents[path, blob] = left
        if git_log.is_note(path) and (left != data or path in purge.names):
            lost[path, blob] = purge.eraser.lost_words(path, data, purge.names.get(path, path))
    is_erased = cache(purge.needles.stored_in) if purge.request.matching else lambda words: False
    orders = rewriting.Rewrite(contents, purge.names, _messages(past.log, purge, lost), purge.eraser.message, is_erased)
    shared = {blob for path, blob in past.blobs if (path, blob) not in contents}
    return rewriting.rewrite(vault.git, past.log, orders), {blob for _, blob in contents} - shared


def _messages(log: History, purge: Purge, lost: Mapping[tuple[str, str], set[str]]) -> dict[str, str]:
    by_commit: dict[str, set[str]] = defaultdict(set)
    for step in log.steps() if lost else ():
        by_commit[step.commit].update(*(lost.get((step.path, blob), ()) for blob in (step.old, step.new)))
    left = {key: purge.eraser.message(commit.message, by_commit[key]) for key, commit in log.commits.items()}
    return {key: message for key, message in left.items() if message != log.commits[key].message}
