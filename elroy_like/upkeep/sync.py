"""Syncing a vault with a git remote: commit hand edits, pull, push. docs/sync.md gives the rules."""

import re
import tomllib
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

from filelock import Timeout

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.memory.workspace import Workspace
from elroy_like.upkeep import sync_merge, sync_remote
from elroy_like.upkeep.sync_remote import OutrunError, Remote
from elroy_like.vault import history, notes, rewriting, transcripts, writing
from elroy_like.vault.changes import Change
from elroy_like.vault.git import PURGE_CUT_OFF, GitError
from elroy_like.vault.vault import FORGOTTEN, FORMAT, Vault
from elroy_like.vault.writing import Receipt

AfterPurge = Literal["overwrite", "adopt"]
_ATTEMPTS = 3
_LOCK_WAIT_SECONDS = 2  # a killed run's lock lasts until the git that it was starting has started
_FROM_A_HOST = re.compile(r"readme.*|licen[cs]e.*|\.git\w+", re.IGNORECASE)  # what a new repository may come with


@dataclass
class Synced:
    remote: str
    edits: Receipt | None = None
    pulled: int = 0  # commits
    pushed: int = 0
    conflicts: list[str] = field(default_factory=list)
    set_aside: Path | None = None


def sync(space: Workspace, named: str | None = None, after_purge: AfterPurge | None = None) -> Synced:
    vault = space.vault
    try:
        with vault.lock("sync").acquire(_LOCK_WAIT_SECONDS):
            _require_idle(vault)
            if vault.git.purge_was_cut_off() and after_purge != "adopt":
                raise ElroyError(f"{PURGE_CUT_OFF} If it was sync --adopt-remote, run that again.")
            branch = vault.git.run("symbolic-ref", "--short", "HEAD").strip()
            remote = sync_remote.choose(vault, branch, named)
            result = Synced(remote.shown)
            with space.reporter.progress("Syncing"):
                for _ in range(_ATTEMPTS - 1):
                    try:
                        return _exchange(space, remote, branch, after_purge, result)
                    except OutrunError:
                        continue
                return _exchange(space, remote, branch, after_purge, result)
    except Timeout:
        raise ElroyError("Another sync is under way in this vault. Wait for it to end.") from None


def _exchange(space: Workspace, remote: Remote, local: str, after_purge: AfterPurge | None, result: Synced) -> Synced:
    vault, git = space.vault, space.vault.git
    branch, theirs = remote.head(local)
    replacing = None
    if theirs:
        with remote.fetched(branch) as seeing, vault.lock():
            _record(vault, result)
            way = _way(vault, remote, _their_manifest(vault, remote, theirs, seeing), after_purge)
            if way == "overwrite":
                replacing = theirs
            else:
                remote.admit(theirs, seeing)
                result.pulled += _count(vault, f"HEAD..{theirs}")
                if way == "adopt":
                    result.set_aside = _adopt(space, theirs)
                else:
                    result.conflicts += _pull(vault, theirs)
    else:
        _record(vault, result)
    ours = git.run("rev-parse", "HEAD").strip()
    if ours != theirs:
        remote.push(ours, branch, replacing)
        result.pushed = _count(vault, f"{theirs}..{ours}" if theirs and not replacing else ours)
    with vault.lock():
        remote.remember(local, branch, ours)
    return result


def _require_idle(vault: Vault) -> None:
    if busy := vault.git.busy():
        raise ElroyError(f"Cannot sync, since {busy}. See how to go on with: elroy-like doctor")


def _record(vault: Vault, result: Synced) -> None:
    with vault.lock():
        _require_idle(vault)
        writing.record_transcripts(vault)
        result.edits = writing.record_edits(vault) or result.edits
        writing.record_edits(vault, [FORGOTTEN, "elroy.toml", ".gitignore", ".gitattributes"])


def _count(vault: Vault, commits: str) -> int:
    return int(vault.git.run("rev-list", "--count", commits))


def _their_manifest(vault: Vault, remote: Remote, commit: str, seeing: dict[str, str]) -> dict[str, object]:
    tree = sync_merge.read_tree(vault.git, commit, seeing)
    if "elroy.toml" not in tree:
        if not all(map(_FROM_A_HOST.fullmatch, tree)):
            raise ElroyError(f"{remote.shown} holds something other than a vault. Name an empty repository instead.")
        return {"purges": vault.read_manifest().get("purges")}
    try:
        manifest = tomllib.loads(files.decode(vault.git.run_bytes("show", f"{commit}:elroy.toml", env=seeing)))
        is_newer = int(manifest.get("format", FORMAT)) > FORMAT
    except (ValueError, TypeError):
        raise ElroyError(f"elroy.toml in {remote.shown} is damaged. Correct it in the clone that pushed it.") from None
    if is_newer:
        raise ElroyError(f"{remote.shown} has format {manifest['format']}, and this release reads {FORMAT}. Upgrade.")
    return manifest


def _way(vault: Vault, remote: Remote, manifest: dict[str, object], chosen: AfterPurge | None) -> AfterPurge | None:
    """None for a merge. Merging across a purge would bring back the history that it erased."""
    ours, theirs = (_purges(each) for each in (vault.read_manifest(), manifest))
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


def _purges(manifest: dict[str, object]) -> set[str]:
    listed = manifest.get("purges") or []
    return set(map(str, listed if isinstance(listed, list) else [listed]))


def _pull(vault: Vault, theirs: str) -> list[str]:
    """The working folder only ever moves forward to a finished commit, by one git process that outlives ours."""
    git = vault.git
    ours = git.run("rev-parse", "HEAD").strip()
    base = git.run("merge-base", ours, theirs, check=False).strip() or None
    if base == theirs:
        return []
    target, conflicts = theirs, []
    if base != ours:
        merge = sync_merge.Merge(git, base, ours, theirs)
        target = merge.commit(Change("sync", "Merge the changes of another clone", ()).message)
        conflicts = merge.conflicts
    plainly = ("--quiet", "--ff-only", "--no-autostash", "--no-verify-signatures", "--no-overwrite-ignore")
    try:
        git.run("merge", *plainly, target)
    except GitError:
        changed = set(git.paths("diff", "--name-only", "--no-renames", "-z", ours, target))
        status = git.paths("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored")
        if in_the_way := sorted(changed.intersection(line[3:] for line in status)):
            raise ElroyError(
                f"{text.shorten(', '.join(in_the_way), 160)} changed on the remote, and has uncommitted changes here. "
                "Commit them with git, and sync again."
            ) from None
        raise
    return conflicts


def _adopt(space: Workspace, theirs: str) -> Path | None:
    """Replace this clone's history by the remote's. What only this clone has is first copied beside the vault."""
    vault, git = space.vault, space.vault.git
    aside = vault.root.with_name(f"{vault.root.name}-unsynced-{space.now():%Y%m%d-%H%M%S}")
    unsynced = _unsynced(vault, theirs)
    for path, content in unsynced.items():
        aside.mkdir(mode=0o700, exist_ok=True)
        files.write_atomically(aside / path, content)
    with git.purging():
        git.run("reset", "--quiet", "--hard", theirs)
        rewriting.destroy_unreachable(git)
        space.vectors.erase()
    if kept := git.run("for-each-ref", "--format=%(refname:short)", "--no-merged=HEAD").split():
        space.reporter.notice(f"These branches or tags still hold the old history: {', '.join(kept)}. Delete them.")
    return aside if unsynced else None


def _unsynced(vault: Vault, theirs: str) -> dict[str, bytes]:
    """The files that the remote's history never had, less what it lists as forgotten or has blanked."""
    git = vault.git
    published = {line.partition(" ")[0] for line in git.run("rev-list", "--objects", theirs).split("\n")}
    their_tree = sync_merge.read_tree(git, theirs)
    forgotten = git.run_bytes("show", f"{theirs}:{FORGOTTEN}", check=False)
    paths = {path for path, (_, blob) in sync_merge.read_tree(git, "HEAD").items() if blob not in published}
    paths.update(git.paths("diff", "--name-only", "--no-renames", "-z", "HEAD"))
    paths.update(their_tree.keys() & set(git.paths("ls-files", "--others", "-z")))
    found = {}
    for path in sorted(path for path in paths - {"elroy.toml"} if (vault.root / path).is_file()):
        content = (vault.root / path).read_bytes()
        item_id = notes.parse(path, content, date.min).id if history.is_note(path) else Path(path).stem
        if sync_merge.is_listed(item_id, forgotten):
            continue
        if path.endswith(".jsonl") and path in their_tree:
            blanked = git.run_bytes("show", f"{theirs}:{path}")
            added = _added(path, content, blanked)
            content = added and blanked + added
        if content:
            found[path] = content
    return found


def _added(path: str, ours: bytes, theirs: bytes) -> bytes:
    """The records of a log, from the first on whose id the remote lacks."""
    known = {record.get("id") for record in transcripts.parse(path, theirs).records if record.get("id")}
    if path == FORGOTTEN:
        return b"".join(line + b"\n" for line in ours.splitlines() if line not in theirs.splitlines())
    records = transcripts.parse(path, ours).records
    first = next((n for n, r in enumerate(records) if r["type"] == "message" and r["id"] not in known), len(records))
    return transcripts.encode(record for record in records[first:] if record.get("id") not in known)
