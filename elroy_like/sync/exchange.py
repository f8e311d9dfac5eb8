"""One sync: commit hand edits, pull, push."""

import re
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import Timeout

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.forget import off_the_record
from elroy_like.forget.finding.matching import Facts
from elroy_like.forget.finding.tracing import Traces
from elroy_like.forget.finding.trimming import Trim
from elroy_like.forget.plan import ForgetRequest
from elroy_like.forget.purge import plan
from elroy_like.forget.purge.plan import Purge
from elroy_like.forget.purge.snapshot import Snapshot
from elroy_like.history import lineage
from elroy_like.memory.checks import repetition
from elroy_like.sync import merge
from elroy_like.sync.remote import PushRaceError, Remote, choose
from elroy_like.vault import forgotten, unchecked, visibility, writing
from elroy_like.vault.changes import Change
from elroy_like.vault.git import checkout
from elroy_like.vault.git.git_log import History
from elroy_like.vault.git.repository import PURGE_CUT_OFF
from elroy_like.vault.ignoring import IGNORE
from elroy_like.vault.notes import Note
from elroy_like.vault.vault import FORGOTTEN, FORMAT, KILLED_LOCK_SECONDS, SETTINGS_FILES, Vault, purges_in
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

AfterPurge = Literal["overwrite", "adopt"]
_ATTEMPTS = 3

_STARTER_FILE = re.compile(r"readme.*|licen[cs]e.*|\.git\w+", re.IGNORECASE)  # hosts put these in a new repository


@dataclass
class Synced:
    remote: str
    edits: Receipt | None = None
    pulled: int = 0  # commits
    pushed: int = 0
    conflicts: list[str] = field(default_factory=list)
    set_aside: Path | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # notes and folders that git does not take, with the cause
    unchecked: list[str] = field(default_factory=list)  # conversations that may hold a secret, and so stayed here


def sync(
    space: Workspace,
    named: str | None = None,
    after_purge: AfterPurge | None = None,
    may_erase: Callable[[], bool] = lambda: False,
) -> Synced:
    """Sync with the named remote, or the usual one. `after_purge` says whose history stays if only one side purged."""
    vault = space.vault
    try:
        with vault.lock("sync").acquire(KILLED_LOCK_SECONDS):
            _require_idle(vault)
            if vault.git.purge_was_cut_off() and after_purge != "adopt":
                raise ElroyError(f"{PURGE_CUT_OFF} If it was sync --adopt-remote, run that again.")
            branch = vault.git.run("symbolic-ref", "--short", "HEAD").strip()
            remote = choose(vault, branch, named)
            result = Synced(remote.shown)
            for path in off_the_record.waiting(space):
                off_the_record.clear_the_harmless(space, path)
            if not remote.is_upstream_of(branch) and after_purge != "adopt":
                _erase_the_forgotten(space, remote, branch, may_erase, result)
            with space.reporter.progress("Syncing"):
                for _ in range(_ATTEMPTS - 1):
                    with suppress(PushRaceError):
                        return _exchange(space, remote, branch, after_purge, result)
                return _exchange(space, remote, branch, after_purge, result)
    except Timeout:
        raise ElroyError("Another sync is under way in this vault. Wait for it to end.") from None


def _erase_the_forgotten(
    space: Workspace, remote: Remote, local: str, may_erase: Callable[[], bool], result: Synced
) -> None:
    """Before a history first goes to a remote, purge what was forgotten. A remote that has it already is left be."""
    from elroy_like.forget.purge import apply

    vault = space.vault
    _commit_pending(vault, result)
    if not purge_of_the_forgotten(space):
        return
    branch, theirs = remote.head(local)
    if theirs:
        with remote.fetched(branch) as quarantine:
            base = vault.git.run("merge-base", "HEAD", theirs, env=quarantine, check=False).strip()
        if base and _count(vault, base) > 1:  # Two vaults that were made in one second have the same first commit.
            return
    if not may_erase():
        raise ElroyError("Nothing was sent, and nothing was erased.")
    with vault.lock():
        if purge := purge_of_the_forgotten(space):
            apply.apply(space, purge, has_other_clones=_has_been_shared(vault))


def _has_been_shared(vault: Vault) -> bool:
    return bool(vault.git.run("for-each-ref", "--count=1", "refs/remotes"))


def _exchange(space: Workspace, remote: Remote, local: str, after_purge: AfterPurge | None, result: Synced) -> Synced:
    vault, git = space.vault, space.vault.git
    branch, theirs = remote.head(local)
    replacing = None
    if theirs:
        with remote.fetched(branch) as quarantine, vault.lock():
            _commit_pending(vault, result)
            purges = purges_in(_their_manifest(vault, remote, theirs, quarantine))
            strategy = _strategy(vault, remote, purges, after_purge)
            if strategy == "overwrite":
                replacing = theirs
            else:
                remote.admit(theirs, quarantine)
                remote.exchange_large_files("fetch", theirs)
                result.pulled += _count(vault, f"HEAD..{theirs}")
                if strategy == "adopt":
                    from elroy_like.sync import adopting

                    result.set_aside = adopting.adopt(space, theirs, purges)
                else:
                    result.conflicts += _pull(vault, theirs)
                remote.exchange_large_files("checkout", theirs)
                forgotten.keep_in_step(vault)
    else:
        _commit_pending(vault, result)
    ours = git.run("rev-parse", "HEAD").strip()
    if ours != theirs:
        remote.push(ours, branch, replacing)
        result.pushed = _count(vault, f"{theirs}..{ours}" if theirs and not replacing else ours)
    with vault.lock():
        remote.set_upstream(local, branch, ours)
    result.left_out = writing.untracked(vault) | {path: why for path, why in writing.attachments(vault).items() if why}
    result.unchecked = unchecked.among(vault, writing.uncommitted(vault, "conversations"))
    return result


def _require_idle(vault: Vault) -> None:
    if busy := vault.git.busy():
        raise ElroyError(f"Cannot sync, since {busy}. See how to go on with: elroy-like doctor")


def _commit_pending(vault: Vault, result: Synced) -> None:
    with vault.lock():
        _require_idle(vault)
        forgotten.keep_in_step(vault)
        writing.commit_transcripts(vault)
        result.edits = writing.record_edits(vault) or result.edits
        beside = [path for path, obstacle in writing.attachments(vault).items() if not obstacle]
        writing.record_edits(vault, [FORGOTTEN, *SETTINGS_FILES, IGNORE, *beside])


def _count(vault: Vault, commits: str) -> int:
    return int(vault.git.run("rev-list", "--count", commits))


def _their_manifest(vault: Vault, remote: Remote, commit: str, quarantine: dict[str, str]) -> dict[str, object]:
    if not vault.git.tree(commit, "elroy.toml", env=quarantine):
        if not all(map(_STARTER_FILE.fullmatch, vault.git.tree(commit, env=quarantine))):
            raise ElroyError(f"{remote.shown} holds something other than a vault. Name an empty repository instead.")
        return {"purges": vault.read_manifest().get("purges")}
    try:
        manifest = tomllib.loads(files.decode(vault.git.run_bytes("show", f"{commit}:elroy.toml", env=quarantine)))
        is_newer = int(manifest.get("format", FORMAT)) > FORMAT
    except (ValueError, TypeError):
        raise ElroyError(f"elroy.toml in {remote.shown} is damaged. Correct it in the clone that pushed it.") from None
    if is_newer:
        raise ElroyError(f"{remote.shown} has format {manifest['format']}, and this release reads {FORMAT}. Upgrade.")
    return manifest


def _strategy(vault: Vault, remote: Remote, purges: Sequence[str], chosen: AfterPurge | None) -> AfterPurge | None:
    """Whether to adopt or overwrite the remote's history, or None to merge. Merging would undo a purge."""
    ours, theirs = set(vault.purges()), set(purges)
    if theirs - ours or (chosen == "adopt" and theirs == ours and vault.git.purge_was_cut_off()):
        is_new = not vault.scan() and not ours
        if chosen == "adopt" or is_new:
            return "adopt"
        again = ", and then repeat the purge that was made here" if ours - theirs else ""
        raise ElroyError(
            f"Something was purged from {remote.shown}, and merging this older clone would bring it back. "
            f"Take the remote's history{again}: elroy-like sync --adopt-remote"
        )
    if ours - theirs:
        if chosen == "overwrite":
            return "overwrite"
        raise ElroyError(
            f"Something was purged here that {remote.shown} may still hold, and merging would bring it back. "
            "Replace the remote's history: elroy-like sync --overwrite-remote"
        )
    return None


def _pull(vault: Vault, theirs: str) -> list[str]:
    """Merge their commit and return the conflicts. The working folder only ever moves to a finished commit."""
    git = vault.git
    ours = git.run("rev-parse", "HEAD").strip()
    base = git.run("merge-base", ours, theirs, check=False).strip() or None
    if base == theirs:
        return []
    if base == ours:
        checkout.move_to(vault, theirs)
        return []
    joined = merge.Merge(git, base, ours, theirs)
    checkout.move_to(vault, joined.commit(Change("sync", "Merge the changes of another clone", ()).message))
    return joined.conflicts


def purge_of_the_forgotten(space: Workspace) -> Purge | None:
    """The purge of all that is forgotten and still in git, or None. It follows no fact to anything of today's."""
    listed, cuts = visibility.read_forgotten(space.vault), list(lineage.cut_notes(History(space.vault)))
    if not (listed or cuts):
        return None
    snapshot = Snapshot(space)
    live = {note.version for note in snapshot.live if note.id not in listed}
    gone = {*listed, *(before.id for _, before, after in cuts if not after)}
    past = [note for note in snapshot.notes if note.version not in live]
    deleted = tuple(note for note in past if note.id in gone)
    trims: dict[tuple[str, str], Trim] = {}
    for _, before, after in cuts:
        for note in (note for note in past if after and note.id == before.id and note.id not in gone):
            earlier = trims.get(note.version)
            if after and (trim := _without_what_was_cut(note, earlier, before, after)):
                trims[note.version] = trim
    messages = frozenset(
        each.id for each in snapshot.messages() if each.text and visibility.is_forgotten(each.id, listed)
    )
    conversations = frozenset(each.id for each in snapshot.transcripts if visibility.original_of(each.id) in listed)
    if not (deleted or trims or messages or conversations):
        return None
    facts = Facts(part for trim in trims.values() for part in text.sentences(trim.removed))
    findings = Traces(deleted, tuple(trims.values()), messages, conversations, facts=facts)
    return plan.of_findings(space, ForgetRequest(), snapshot, findings)


def _without_what_was_cut(note: Note, earlier: Trim | None, before: Note, after: Note) -> Trim | None:
    """Trim a past version of a note cut from `before` to `after`. If it had the cut text, it becomes `after`."""
    lost = [part for part in text.sentences(before.body) if part not in text.sentences(after.body)]
    changed = [key for key, value in before.fields.items() if value != after.fields.get(key)]
    fields = {key: after.fields.get(key) for key in changed if note.fields.get(key) == before.fields[key]}
    others = set(text.sentences(note.body)) - set(text.sentences(after.body))
    has_it = any(part == other or repetition.repeats(part, other) for part in lost for other in others)
    if not (has_it or fields):
        return earlier
    # The later forgets come first, and the latest has left the least.
    body = earlier.body if earlier and earlier.removed else after.body if has_it else note.body
    removed = "\n".join(
        filter(None, [earlier.removed if earlier else "", *([*lost, *sorted(others)] if has_it else ())])
    )
    return Trim(note, body, {**fields, **(earlier.fields if earlier else {})}, removed)
