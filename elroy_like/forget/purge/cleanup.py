"""Destroying what is left of an old history, and all that was derived from it, after a purge or an adoption."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from elroy_like.errors import ElroyError
from elroy_like.forget.finding.matching import ExactText
from elroy_like.forget.purge.rewriting import STASH
from elroy_like.vault.git.packs import LONGEST_CHAIN
from elroy_like.vault.git.repository import Git
from elroy_like.workspace import Workspace

# Files of git's that hold old messages, names or contents, or that keep old objects alive.
_SPECIAL_HEADS = ("ORIG_HEAD", "REBASE_HEAD", "AUTO_MERGE")  # In a reftable these are refs.
_LEFTOVERS = (
    *(*_SPECIAL_HEADS, "*_EDITMSG", "*_MSG", "FETCH_HEAD", "MERGE_RR", "next-index-*.lock", "rr-cache", "lost-found"),
    *("filter-repo", "gitk.cache", "sharedindex.*", "fast_import_crash_*", "objects/pack/*.elroy-tmp"),
    *("objects/info/commit-graph*", "objects/pack/*.keep", "objects/pack/.tmp-*", "objects/pack/multi-pack-index*"),
)
# These hold times, counts and ids. Whatever else is in .elroy/ is deleted, and so are these if they hold the text.
_KEPT_STATE = (
    *(
        "locks",
        "usage.jsonl",
        "last-conversation",
        "nightly.json",
        "rung.json",
        "following.json",
        "briefed",
        "learned",
        "compared",
    ),
    *("imports", "unchecked", "unlogged", "given", "multilingual"),
)


def destroy_remains(space: Workspace, purged_text: ExactText | None = None) -> list[str]:
    """Destroy unreachable git objects and derived files, within `git.purging()`. Returns what could not be done."""
    _destroy_unreachable(space.vault.git)
    with space.vault.lock("index"):
        return _delete_derived(space, purged_text or ExactText(()))  # An adoption does not know the text.


def drop_remote_refs(git: Git) -> None:
    """Delete the refs that track a remote. They hold the old history, and the next fetch makes them again."""
    names = git.run("for-each-ref", "--format=%(refname)", "refs/remotes", "refs/prefetch", "refs/original").split()
    if names:
        _delete_refs(git, names)


def _delete_refs(git: Git, names: Iterable[str]) -> None:
    git.run("update-ref", "--no-deref", "--stdin", stdin=os.fsencode("".join(f"delete {name}\n" for name in names)))


def _destroy_unreachable(git: Git) -> None:
    """Delete unreachable objects, reflogs and git's scratch files. The stash's log is the stash, so it stays."""
    drop_remote_refs(git)
    git.run("update-index", "--clear-resolve-undo", "--no-split-index", "--no-untracked-cache", check=False)
    for path in [path for pattern in _LEFTOVERS for path in git.folder.glob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    never = [f"gc.{STASH}.{setting}=never" for setting in ("reflogExpire", "reflogExpireUnreachable")]
    always = [f"gc.{setting}=now" for setting in ("reflogExpire", "reflogExpireUnreachable")]
    git.run("reflog", "expire", "--all", env=_git_environment(*never, *always))
    if git.uses_reftable:  # It only notes a deletion, until its tables are merged into one.
        _delete_refs(git, _SPECIAL_HEADS)
        git.run("pack-refs", "--all")
    # With no loose object left, `prune` need not walk the whole history once more.
    git.run("maintenance", "run", "--quiet", "--task=loose-objects", check=False)
    git.run("prune-packed", "--quiet")
    git.run("repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index", f"--depth={LONGEST_CHAIN}")
    git.run("prune", "--expire=now")
    for pack in git.folder.glob("objects/pack/*.pack"):
        if not pack.with_suffix(".idx").exists():  # git cannot read it, and so never removes it
            pack.unlink()


def _delete_derived(space: Workspace, purged_text: ExactText) -> list[str]:
    failures = []
    if space.settings.chroma_url or (space.vault.state / "chroma").exists():
        try:
            space.vectors.erase()
        except ElroyError as error:
            failures.append(f"The Chroma server still has vectors of it, though no text. {error} Then purge again.")
    for path in space.vault.state.iterdir():
        if path.name not in _KEPT_STATE or (path.is_file() and purged_text.stored_in(path.read_bytes())):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    for path in _debris(space.vault.root, purged_text):
        with suppress(OSError):
            remove = path.rmdir if path.is_dir() else path.unlink
            remove()
    return failures


def _debris(root: Path, purged_text: ExactText) -> Iterator[Path]:
    """What a killed write left, and folders that are named after the text. Those go only if they are empty."""
    for folder, folders, names in os.walk(root, topdown=False):
        if not folder.startswith(f"{root}/.git/"):
            yield from (Path(folder, name) for name in names if name.endswith(".elroy-tmp"))
            if ".DS_Store" in names:  # Finder's, which has the names that the folder's files once had
                yield Path(folder, ".DS_Store")
            if inside := folder.removeprefix(str(root)):
                yield from (Path(folder, name) for name in folders if purged_text.matches_path(f"{inside}/{name}"))


def _git_environment(*settings: str) -> dict[str, str]:
    found = {"GIT_CONFIG_COUNT": str(len(settings))}
    for n, setting in enumerate(settings):
        found[f"GIT_CONFIG_KEY_{n}"], _, found[f"GIT_CONFIG_VALUE_{n}"] = setting.partition("=")
    return found
