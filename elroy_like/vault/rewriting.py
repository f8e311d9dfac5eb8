"""Rewriting git's history, and destroying what it no longer reaches.

The new history is made under the refs of a scratch repository, and must end in the very tree that the old one does.
So the index and the user's files are never touched, and a kill leaves the old history or the new.
"""

import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.vault.git import Git, GitError
from elroy_like.vault.history import History, Step

_STASH = "refs/stash"
_STASHED = "refs/elroy-stash/"
# Files of git's that hold old messages, names or contents, or that keep old objects alive.
_LEFTOVERS = (
    *("*_EDITMSG", "*_MSG", "ORIG_HEAD", "FETCH_HEAD", "REBASE_HEAD", "AUTO_MERGE", "MERGE_RR", "next-index-*.lock"),
    *("rr-cache", "lost-found", "filter-repo", "gitk.cache", "elroy-rewriting", "sharedindex.*", "fast_import_crash_*"),
    *("objects/info/commit-graph*", "objects/pack/*.keep", "objects/pack/.tmp-*", "objects/pack/multi-pack-index*"),
)


@dataclass(frozen=True)
class Rewrite:
    contents: Mapping[tuple[str, str], bytes | None]  # by (path, blob); None removes the file
    names: Mapping[str, str]
    messages: Mapping[str, str]  # by commit
    tag_message: Callable[[str], str]
    is_erased: Callable[[str], bool]  # of an author's name or address


@dataclass(frozen=True)
class Rewritten:
    commits: int  # that were changed in themselves
    alike: Mapping[str, str]  # the old and the new hash of each commit that does to the files just what it did


def require_rewritable(git: Git) -> None:
    if busy := git.busy():
        raise ElroyError(f"Nothing was purged, because {busy}. Finish that, and try again.")
    obstacles = {
        "shallow": "this clone lacks part of its history. Run: git fetch --unshallow",
        "commondir": "the vault is a second work tree of another repository. Purge in the first.",
        "worktrees/*": "the repository has a second work tree. Remove it with: git worktree remove",
        "objects/info/alternates": "the repository borrows objects from another. Clone it anew with --dissociate.",
    }
    for pattern, cause in obstacles.items():
        if any(git.folder.glob(pattern)):
            raise ElroyError(f"Nothing was purged, because {cause}")


def tips(git: Git) -> dict[str, str]:
    """The object of each branch, tag and other ref, and of each entry in the stash under a name of ours."""
    rows = git.run("for-each-ref", "--format=%(refname) %(objectname) %(symref)").split("\n")
    found = {fields[0]: fields[1] for row in rows if len(fields := row.split()) == 2}
    if found.pop(_STASH, None):
        found |= {f"{_STASHED}{n}": commit for n, (commit, _) in enumerate(_stash(git))}
    return found


def rewrite(git: Git, log: History, orders: Rewrite) -> Rewritten:
    """The caller is within `git.purging()`."""
    refs = tips(git)
    peeled = git.run("cat-file", "--batch-check", stdin="".join(f"{key}^{{}}\n" for key in refs.values()).encode())
    targets = {ref: row.split()[0] for ref, row in zip(refs, peeled.splitlines(), strict=True)}
    scratch = git.folder / "elroy-rewriting"
    shutil.rmtree(scratch, ignore_errors=True)
    _make_bare(scratch)
    blobs = _store(git, scratch, orders.contents)
    people, signed = _people(git, refs, orders.is_erased)
    tags = _tags(git, refs, orders)
    steps = defaultdict(list)
    for step in log.steps():
        steps[step.commit].append(step)
    touched = {
        commit
        for commit, own in steps.items()
        if any(s.path in orders.names or (s.path, s.new) in blobs or (s.path, s.old) in blobs for s in own)
    }
    changed = touched | signed | orders.messages.keys() | {targets[f"refs/tags/{name}"] for name in tags}
    after = set(changed)
    for commit in reversed(log.commits.values()):
        if not after.isdisjoint(commit.parents):
            after.add(commit.hash)
    moving = {ref: key for ref, key in refs.items() if targets[ref] in after}
    alike = {key: key for key in log.commits.keys() - after}
    if moving:
        # A ref, a stash or a merge needs the commits that it names, even if they are left empty.
        needed = {*targets.values(), *(p for c in log.commits.values() if len(c.parents) > 1 for p in c.parents)}
        plain = [key for key in touched - needed if len(log.commits[key].parents) == 1]
        kept = {parent for key in after & log.commits.keys() for parent in log.commits[key].parents} - after
        work = {
            "refs": [*moving, *(f"^{key}" for key in kept)],
            "blobs": [(path, old, new) for (path, old), new in blobs.items()],
            "void": [key for key in plain if _is_void(steps[key], blobs, orders.names)],
            "names": orders.names,
            "messages": orders.messages,
            "tags": tags,
            "people": people,
        }
        _swap(git, moving, _filter(git, scratch, moving, work), orders)
        hashes = map(str.split, (scratch / "filter-repo" / "commit-map").read_text().splitlines())
        alike |= {old: new for old, new in hashes if old in after and old not in touched}
    return Rewritten(len(changed & log.commits.keys()), alike)


def destroy_unreachable(git: Git) -> None:
    """With the reflogs and git's scratch files. The stash's log is the stash, so it stays."""
    drop_remote_refs(git)
    git.run("update-index", "--clear-resolve-undo", "--no-split-index", "--no-untracked-cache", check=False)
    for path in [path for pattern in _LEFTOVERS for path in git.folder.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    never = [f"gc.{_STASH}.{setting}=never" for setting in ("reflogExpire", "reflogExpireUnreachable")]
    always = [f"gc.{setting}=now" for setting in ("reflogExpire", "reflogExpireUnreachable")]
    git.run("reflog", "expire", "--all", env=_configured(*never, *always))
    # With no loose object left, `prune` need not walk the whole history once more.
    git.run("maintenance", "run", "--quiet", "--task=loose-objects", check=False)
    git.run("prune-packed", "--quiet")
    git.run("repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index")
    git.run("prune", "--expire=now")
    for pack in git.folder.glob("objects/pack/*.pack"):
        if not pack.with_suffix(".idx").exists():  # git cannot read it, and so never removes it
            pack.unlink()


def drop_remote_refs(git: Git) -> None:
    """They hold the old history, and the next fetch makes them again."""
    names = git.run("for-each-ref", "--format=%(refname)", "refs/remotes", "refs/prefetch", "refs/original").split()
    if names:
        git.run("update-ref", "--no-deref", "--stdin", stdin=os.fsencode("".join(f"delete {n}\n" for n in names)))


def _store(git: Git, scratch: Path, contents: Mapping[tuple[str, str], bytes | None]) -> dict[tuple[str, str], str]:
    """The blob that takes each one's place, or an empty hash."""
    distinct = [data for data in set(contents.values()) if data is not None]
    stream = b"".join(
        b"blob\nmark :%d\ndata %d\n%s\nget-mark :%d\n" % (n, len(data), data, n) for n, data in enumerate(distinct, 1)
    )
    hashes = git.run("fast-import", "--quiet", stdin=stream, env=_within(git, scratch)).split()
    by_content = dict(zip(distinct, hashes, strict=True))
    return {key: "" if data is None else by_content[data] for key, data in contents.items()}


def _is_void(steps: Sequence[Step], blobs: Mapping[tuple[str, str], str], names: Mapping[str, str]) -> bool:
    """Whether nothing is left of what a commit did."""
    before, after = (
        {names.get(path, path): new for path, blob in side if (new := blobs.get((path, blob), blob))}
        for side in ([(s.path, s.old) for s in steps], [(s.path, s.new) for s in steps])
    )
    return before == after


def _people(git: Git, refs: Mapping[str, str], is_erased: Callable[[str], bool]) -> tuple[dict[str, str], set[str]]:
    """Stand-ins for the names and addresses that go, and the commits that bear them."""
    listed = "".join(f"{key}\n" for key in refs.values()).encode()
    output = git.run(
        "rev-list", "--no-commit-header", "--format=%H%x00%an%x00%ae%x00%cn%x00%ce", "--stdin", stdin=listed
    )
    rows = [row.split("\0") for row in output.split("\n") if row]
    everyone = {each for row in rows for each in row[1:]} - {
        "elroy-like",
        "elroy-like@localhost",
        "you",
        "you@localhost",
    }
    people = {each: "you@localhost" if "@" in each else "you" for each in everyone if is_erased(each)}
    return people, {row[0] for row in rows if not people.keys().isdisjoint(row[1:])}


def _tags(git: Git, refs: Mapping[str, str], orders: Rewrite) -> dict[str, str]:
    """New messages, for the annotated tags that need them."""
    names = {key: ref.removeprefix("refs/tags/") for ref, key in refs.items() if ref.startswith("refs/tags/")}
    found = {}
    for key, kind, data in git.objects(names):
        head, _, message = os.fsdecode(data).partition("\n\n")
        if kind == "tag" and ((new := orders.tag_message(message)) != message or orders.is_erased(head)):
            found[names[key]] = new
    return found


def _filter(git: Git, scratch: Path, refs: Mapping[str, str], work: Mapping[str, object]) -> dict[str, str]:
    created = os.fsencode("".join(f"create {ref} {key}\n" for ref, key in refs.items()))
    git.run("update-ref", "--stdin", stdin=created, env=_within(git, scratch))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # The user's settings for git are left out: some change the stream that the filter reads.
    quiet = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_NO_REPLACE_OBJECTS": "1"}
    done = subprocess.run(
        [sys.executable, "-P", str(Path(__file__).with_name("filtering.py"))],
        input=json.dumps(work).encode(),
        capture_output=True,
        cwd=scratch,
        env=inherited | _within(git, scratch) | quiet | _configured("core.compression=1"),
        pass_fds=git.inherited,
    )
    if done.returncode:
        # When the filter dies, fast-import has the last word, and it only says that its input ended.
        said = done.stderr.decode(errors="replace").partition("fatal: stream ends early")[0].strip()
        cause = text.shorten(said.rpartition("\n")[2], 200) or f"status {done.returncode}"
        raise GitError(f"git-filter-repo failed ({cause}), so the history is as it was. Run: elroy-like doctor")
    rows = git.run("for-each-ref", "--format=%(refname) %(objectname)", env=_within(git, scratch)).split("\n")
    return {ref: key for ref, _, key in (row.partition(" ") for row in rows) if ref in refs}


def _swap(git: Git, old: Mapping[str, str], new: Mapping[str, str], orders: Rewrite) -> None:
    branch = git.run("symbolic-ref", "HEAD").strip()
    trees = {git.run("rev-parse", f"{side[branch]}^{{tree}}") for side in (old, new) if branch in side}
    if len(trees) > 1 or old.keys() != new.keys():
        raise GitError("The rewritten history did not end in today's files, so it was not used. Run: elroy-like doctor")
    if any(ref.startswith(_STASHED) for ref in old):
        entries = _stash(git)
        for n, (commit, message) in reversed(list(enumerate(entries))):  # added first, so that none is ever missing
            subject = orders.tag_message(message)
            git.run("update-ref", "--create-reflog", "-m", subject, _STASH, new.get(f"{_STASHED}{n}", commit))
        for n in reversed(range(len(entries), len(_stash(git)))):
            git.run("reflog", "delete", "--rewrite", f"{_STASH}@{{{n}}}")
    # Each ref must still be where it was, or a commit that the user made meanwhile would be lost.
    updates = "".join(f"update {ref} {new[ref]} {key}\n" for ref, key in old.items() if not ref.startswith(_STASHED))
    git.run("update-ref", "--stdin", stdin=os.fsencode(updates))


def _stash(git: Git) -> list[tuple[str, str]]:
    """(commit, message), newest first."""
    rows = git.run("log", "--walk-reflogs", "--format=%H %gs", _STASH, "--").split("\n")
    return [(commit, message) for commit, _, message in (row.partition(" ") for row in rows if row)]


def _make_bare(scratch: Path) -> None:
    """By hand, since `git init` would take the user's defaults, and the vault's folder as its work tree."""
    (scratch / "refs").mkdir(parents=True)
    (scratch / "HEAD").write_text("ref: refs/heads/main\n")
    (scratch / "config").write_text("[core]\nrepositoryformatversion = 0\nbare = true\n")


def _within(git: Git, scratch: Path) -> dict[str, str]:
    """For git to work on the scratch repository's refs and the vault's objects."""
    return {"GIT_DIR": str(scratch), "GIT_OBJECT_DIRECTORY": str(git.folder / "objects")}


def _configured(*settings: str) -> dict[str, str]:
    found = {"GIT_CONFIG_COUNT": str(len(settings))}
    for n, setting in enumerate(settings):
        found[f"GIT_CONFIG_KEY_{n}"], _, found[f"GIT_CONFIG_VALUE_{n}"] = setting.partition("=")
    return found
