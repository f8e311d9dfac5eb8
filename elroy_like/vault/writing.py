"""The one write path: lock, check, write, commit."""

import json
import os
import re
import shlex
import time
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from elroy_like import files, text
from elroy_like.vault import atomic_writes, changes, ignoring, notes, unchecked
from elroy_like.vault.changes import Change
from elroy_like.vault.git import checkout, git_log
from elroy_like.vault.git.repository import SUBMODULE, GitError
from elroy_like.vault.vault import FORGOTTEN, SUFFIXES, Vault

# What iCloud, Syncthing, Nextcloud, ownCloud and Resilio put in a file's place.
_PLACEHOLDERS = (".{}.icloud", ".syncthing.{}.tmp", "~syncthing~{}.tmp", "{}.nextcloud", "{}.owncloud", "{}.rsls")
_NO_ATTACHMENT = re.compile(
    r"/[.~#]|(?:\.(?:md|tmp|bak|orig|nextcloud|owncloud|rsls)|[/~]|/Thumbs\.db)$", re.IGNORECASE
)
_MOST_ATTACHMENT_BYTES = 50_000_000
TOO_LARGE = f"it is over {_MOST_ATTACHMENT_BYTES // 10**6} MB, which git hosts refuse"


@dataclass(frozen=True)
class Receipt:
    """What a change did: the files that it wrote, and its commit."""

    subject: str
    paths: tuple[str, ...]
    commit: str | None
    deferred: str | None = None  # why the files are saved but not committed yet
    awaits_review: bool = False  # whether all that it wrote is a pending memory


def apply(vault: Vault, change: Change) -> Receipt:
    """Apply a change as one commit. Raises ConflictError, with nothing written, if a file is not as it was read."""
    paths = tuple(edit.path for edit in change.edits)
    with vault.lock():
        recover(vault)
        _check_unchanged(vault, change)
        # A purge has to commit today's files, whatever they hold.
        committed = set(paths if change.operation == "purge" else _checked(vault, paths))
        existing = [edit.path for edit in change.edits if edit.expected and edit.path in committed]
        deferred = _commit_earlier_work(vault, existing)
        _check_unchanged(vault, change)  # git took time, and an editor takes no lock
        entry = _save_pending_commit(vault, change, committed)
        try:
            atomic_writes.write(vault, change.edits)
        except OSError:
            entry.unlink(missing_ok=True)
            raise
        commit = None
        if not deferred:
            try:
                commit = vault.git.commit(sorted(committed), change.message)
                entry.unlink(missing_ok=True)
            except GitError as error:
                deferred = str(error)
    return Receipt(text.shorten(change.subject, changes.SUBJECT_WIDTH), paths, commit, deferred, _awaits_review(change))


def record_edits(vault: Vault, paths: Sequence[str] | None = None) -> Receipt | None:
    """Commit the user's own edits, as theirs: to these files, or to every note."""
    with vault.lock():
        if vault.git.busy():
            return None
        commit_deferred(vault)
        return _commit_edits(vault, uncommitted(vault, *notes.KINDS, "persona.md") if paths is None else paths)


def record_transcripts(vault: Vault, paths: Sequence[str] | None = None) -> None:
    """Commit these transcripts, or all. What git cannot take now, or is not yet checked, goes with a later call."""
    with vault.lock(), suppress(GitError):
        if not vault.git.busy():
            commit_transcripts(vault, paths)


def commit_transcripts(vault: Vault, paths: Sequence[str] | None = None) -> None:
    """Like `record_transcripts`, but raise if git fails. The caller holds the lock."""
    commit_deferred(vault)
    _commit_transcripts(vault, _checked(vault, uncommitted(vault, "conversations") if paths is None else paths))


def commit_deferred(vault: Vault) -> int:
    """Make and count the commits that git was too busy for, or that a kill cut off. The caller holds the lock."""
    recover(vault)
    entries = sorted((vault.state / "uncommitted").glob("*.json"))
    planned = [json.loads(entry.read_bytes()) for entry in entries]
    written = {(path, digest) for plan in planned for path, digest in plan["files"].items()}
    made = 0
    for entry, plan in zip(entries, planned, strict=True):
        # What the user has changed since then is theirs to commit.
        ours = [path for path in plan["files"] if (path, atomic_writes.digest_of(vault.root / path)) in written]
        if ours:
            vault.git.commit(ours, plan["message"])
            made += 1
        entry.unlink()
    return made


def recover(vault: Vault) -> None:
    """Finish or take back the renames that a kill or a full disk cut off. The caller holds the lock."""
    checkout.roll_back_interrupted(vault)
    atomic_writes.finish(vault)


def _awaits_review(change: Change) -> bool:
    if len(change.edits) != 1:
        return False
    path, content = change.edits[0].path, change.edits[0].content or b""
    may_be_pending = path.startswith("memories/") and b"pending" in content  # This saves parsing most notes.
    return may_be_pending and notes.parse(path, content, date.min).status == "pending"


def _check_unchanged(vault: Vault, change: Change) -> None:
    for edit in change.edits:
        if atomic_writes.digest_of(vault.locate(edit.path)) != edit.expected:
            raise changes.conflict(edit.path)


def _commit_earlier_work(vault: Vault, existing: Sequence[str]) -> str | None:
    """Commit what must come before a change. Returns the reason, if git cannot commit now."""
    vault.git.require()
    if busy := vault.git.busy():
        return busy
    try:
        commit_deferred(vault)
        _commit_transcripts(vault, [path for path in existing if path.startswith("conversations/")])
        _commit_edits(vault, existing)
    except GitError as error:
        return str(error)
    return None


def _save_pending_commit(vault: Vault, change: Change, paths: Set[str]) -> Path:
    """Save the commit's message and digests in a file, from which `commit_deferred` can make it later."""
    edits = [edit for edit in change.edits if edit.path in paths]
    digests = {edit.path: None if edit.content is None else files.digest(edit.content) for edit in edits}
    entry = vault.state / "uncommitted" / f"{time.time_ns()}.json"
    files.write_atomically(entry, json.dumps({"message": change.message, "files": digests}).encode())
    return entry


def uncommitted(vault: Vault, *places: str) -> list[str]:
    """The notes and transcripts in these places that differ from the last commit."""
    paths = [path for _, path in vault.git.status("--", *places)]
    ours = [path for path in paths if path.lower().endswith((".md", ".jsonl")) and "/." not in path]
    is_ignored = ignoring.rules_in(vault.root)
    wanted = [path for path in ours if not (ignoring.is_backup(path) or (is_ignored and is_ignored(path)))]
    return [path for path in wanted if not is_placeholder(vault.root / path)]


def attachments(vault: Vault) -> dict[str, str]:
    """The changed files beside the notes, such as pictures. Each has the reason not to commit it, or an empty one."""
    is_ignored = ignoring.rules_in(vault.root) or (lambda path: False)
    changed = [path for _, path in vault.git.status("--", *notes.KINDS) if not _NO_ATTACHMENT.search(path)]
    found = {}
    for path in (path for path in changed if not (ignoring.is_backup(path) or is_ignored(path))):
        place = vault.root / path
        is_large = place.is_file() and place.stat().st_size > _MOST_ATTACHMENT_BYTES
        if is_large and not vault.git.run("check-attr", "filter", "--", path).endswith(": lfs\n"):
            found[path] = TOO_LARGE
        elif not (place.is_symlink() or is_placeholder(place)):
            found[path] = ""
    return found


def is_placeholder(place: Path) -> bool:
    """Whether a file syncing program has taken the file's content away for now, which is no deletion of the user's."""
    return not place.exists() and any(place.with_name(form.format(place.name)).exists() for form in _PLACEHOLDERS)


def untracked(vault: Vault) -> dict[str, str]:
    """The notes that no commit of ours can hold, or the folders that they are in, each with the cause."""
    # Unlike `status`, these do not look at each tracked file.
    listing = ("ls-files", "-z", "--others")
    others = vault.git.paths(*listing, "--", *SUFFIXES)
    ignored = vault.git.paths(*listing, "--ignored", "--exclude-standard", "--", *SUFFIXES) if others else []
    nested = [path for path in others if path.endswith("/") and (vault.root / path / ".git").exists()]
    submodules = [row for row in vault.git.paths("ls-files", "--stage", "-z") if row.startswith(SUBMODULE)]
    nested += [row.partition("\t")[2] + "/" for row in submodules]
    causes = {path: "git is set to ignore it" for path in ignored if "/." not in path}
    causes |= dict.fromkeys(nested, "it has a .git of its own")
    paths = vault.scan() if causes else {}
    folders = {place for place in nested if any(path.startswith(place) for path in paths)}
    return {place: cause for place, cause in causes.items() if place in paths or place in folders}


def describe_untracked(place: str, cause: str) -> str:
    step = "See why with: git check-ignore -v"
    if cause == TOO_LARGE:
        step = "Move it out of the vault, or run: git lfs track"
    elif place.endswith("/"):
        step = "Delete that .git, and run: git rm -r --cached --ignore-unmatch"
    quoted = shlex.quote(place.rstrip("/"))
    return f"{place} is neither in the vault's history nor synced, because {cause}. {step} {quoted}"


def _commit_edits(vault: Vault, paths: Sequence[str]) -> Receipt | None:
    if not paths:
        return None
    what = os.path.basename(paths[0]) if len(paths) == 1 and paths[0] != FORGOTTEN else "notes"
    change = Change("edit", f"Edit {what} by hand", ())
    commit = vault.git.commit(paths, change.message, as_user=True)
    return Receipt(change.subject, tuple(paths), commit) if commit else None


def _checked(vault: Vault, transcripts: Sequence[str]) -> list[str]:
    waiting = unchecked.among(vault, filter(git_log.is_transcript, transcripts))
    return [path for path in transcripts if path not in waiting]


def _commit_transcripts(vault: Vault, paths: Sequence[str]) -> None:
    if paths:
        what = f"conversation {Path(paths[0]).stem}" if len(set(paths)) == 1 else "conversations"
        vault.git.commit(paths, Change("log", f"Log {what}", (), actor="chat").message)
