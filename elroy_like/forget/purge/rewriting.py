"""Rewriting git's history.

The new commits are made under no ref, and must end in the very tree that the old ones do. So the index and the user's
files are never touched, and a kill leaves the old history or the new.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass

from elroy_like.errors import ElroyError
from elroy_like.forget.purge import purge_ids
from elroy_like.vault.git.git_log import History, HistoryStep
from elroy_like.vault.git.packs import Folder, Pack
from elroy_like.vault.git.repository import Entry, Git, GitError

_Blobs = Mapping[tuple[str, str], str]  # the blob that replaces each (path, blob); empty if the file is removed
STASH = "refs/stash"
_STASHED = "refs/elroy-stash/"
_SHORT_HASH = 7
_HASH = re.compile(r"\b[0-9a-f]{7,64}\b")
_PERSON = re.compile(r"(author|committer|tagger) (.*?) ?<(.*?)>(.*)")
_SIGNATURE = re.compile(r"^-----BEGIN [A-Z]+ (?:SIGNATURE|MESSAGE)-----\n.*", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Rewrite:
    contents: Mapping[tuple[str, str], bytes | None]  # by (path, blob); None removes the file
    renames: Mapping[str, str]  # from old path to new
    messages: Mapping[str, str]  # by commit
    tag_message: Callable[[str], str]
    is_erased: Callable[[str], bool]  # whether an author's name or address must go


@dataclass(frozen=True)
class Rewritten:
    commits: int  # how many changed in content, message or author
    equivalent: Mapping[str, str]  # from old hash to new, for each commit that changes the files just as it did before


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
    if found.pop(STASH, None):
        found |= {f"{_STASHED}{n}": commit for n, (commit, _) in enumerate(_stash(git))}
    return found


def rewrite(git: Git, log: History, changes: Rewrite) -> Rewritten:
    """Remake the affected commits, and move every ref to the new ones. The caller is within `git.purging()`."""
    refs = tips(git)
    peeled = git.run("cat-file", "--batch-check", stdin="".join(f"{key}^{{}}\n" for key in refs.values()).encode())
    targets = {row.split()[0] for row in peeled.splitlines()}
    pack = Pack(git)
    blobs = {key: "" if data is None else pack.add("blob", data) for key, data in changes.contents.items()}
    steps, touched = defaultdict(list), set()
    for step in log.steps():
        steps[step.commit].append(step)
        if step.path in changes.renames or (step.path, step.new) in blobs or (step.path, step.old) in blobs:
            touched.add(step.commit)
    stored = {key: os.fsdecode(data) for key, _, data in git.objects(log.commits)}
    heads = {key: content.partition("\n\n")[0] for key, content in stored.items()}
    by_erased_people = {key for key, head in heads.items() if _without_people(head, changes.is_erased) != head}
    changed = touched | by_erased_people | changes.messages.keys()
    remade: dict[str, str] = {}  # the commits that get a new hash, parents first
    for commit in reversed(log.commits.values()):
        if commit.hash in changed or not remade.keys().isdisjoint(commit.parents):
            remade[commit.hash] = stored[commit.hash]
    # A ref, a stash or a merge needs the commits that it names, even if they are left empty.
    needed = {*targets, *(parent for c in log.commits.values() if len(c.parents) > 1 for parent in c.parents)}
    droppable = [key for key in touched - needed if len(log.commits[key].parents) == 1]
    emptied = {key for key in droppable if _becomes_empty(steps[key], blobs, changes.renames)}
    hashes = _make_commits(git, pack, log, changes, blobs, remade, emptied)
    new = {ref: _new_target(git, pack, key, hashes, changes) for ref, key in refs.items()}
    pack.save()
    if moving := {ref: key for ref, key in refs.items() if new[ref] != key}:
        with purge_ids.changing_hashes(git, hashes):
            _move_refs(git, moving, new, changes)
    equivalent = {key: hashes.get(key, key) for key in log.commits.keys() - touched}
    return Rewritten(len(changed & log.commits.keys()), equivalent)


def _make_commits(
    git: Git, pack: Pack, log: History, changes: Rewrite, blobs: _Blobs, stored: Mapping[str, str], emptied: Set[str]
) -> dict[str, str]:
    """Remake the `stored` commits and return their new hashes. An `emptied` one is dropped, and gets its parent's."""
    hashes: dict[str, str] = {}
    by_start: dict[str, list[str]] = defaultdict(list)
    children = Counter(parent for key in stored for parent in log.commits[key].parents[:1])
    roots: dict[str, Folder] = {}  # of the commits whose children are still to come

    def updated_mention(mention: re.Match[str]) -> str:
        """The new hash for an earlier commit that a message names, as an undo's does."""
        keys = [key for key in by_start.get(mention[0][:_SHORT_HASH], ()) if key.startswith(mention[0])]
        return hashes[keys[0]][: len(mention[0])] if len(keys) == 1 else mention[0]

    for key, content in stored.items():
        parents, root = log.commits[key].parents, Folder()
        for parent in parents[:1]:
            root = roots.pop(parent) if parent in roots else pack.change(root, git.tree(parent))
            children[parent] -= 1
            if children[parent]:
                roots[parent] = root
        if key in emptied:
            hashes[key] = hashes.get(parents[0], parents[0])
        else:
            root = pack.change(root, _file_changes(log, key, blobs, changes.renames))
            head, _, message = content.partition("\n\n")
            lines = [f"tree {root.hash}", *(f"parent {hashes.get(parent, parent)}" for parent in parents)]
            lines += filter(_PERSON.match, _without_people(head, changes.is_erased).split("\n"))
            lines += [] if key in changes.messages else re.findall(r"^encoding .*", head, re.MULTILINE)
            message = _HASH.sub(updated_mention, changes.messages.get(key, message))
            hashes[key] = pack.add("commit", os.fsencode("\n".join([*lines, "", message])))
            by_start[key[:_SHORT_HASH]].append(key)
        if children[key]:
            roots[key] = root
    return hashes


def _file_changes(log: History, key: str, blobs: _Blobs, renames: Mapping[str, str]) -> dict[str, Entry | None]:
    """What a commit does to each path once it is rewritten."""
    entries = [(renames.get(path, path), mode, blobs.get((path, old), old)) for path, mode, old in log.entries(key)]
    return {path: None for path, _, _ in entries} | {path: (mode, blob) for path, mode, blob in entries if blob}


def _new_target(git: Git, pack: Pack, key: str, hashes: Mapping[str, str], changes: Rewrite) -> str:
    """What a ref to this object must point to now. An annotated tag is made anew if anything in it changes."""
    if key in hashes:
        return hashes[key]
    [(_, kind, data)] = git.objects([key])
    if kind != "tag":
        return key
    head, _, message = os.fsdecode(data).partition("\n\n")
    target = head.split()[1]
    new_head = _without_people(head, changes.is_erased).replace(target, _new_target(git, pack, target, hashes, changes))
    if new_head == head and changes.tag_message(message) == message:
        return key
    return pack.add("tag", os.fsencode(f"{new_head}\n\n{changes.tag_message(_SIGNATURE.sub('', message))}"))


def _without_people(head: str, is_erased: Callable[[str], bool]) -> str:
    """A commit's or tag's header with stand-ins for the names and addresses that are erased."""

    def replaced(person: re.Match[str]) -> str:
        role, name, address, time = person.groups()
        if not (is_erased(name) or is_erased(address)):
            return person[0]
        name = "you" if is_erased(name) else name
        address = "you@localhost" if is_erased(address) else address
        return f"{role} {name} <{address}>{time}"

    return _PERSON.sub(replaced, head)


def _becomes_empty(steps: Sequence[HistoryStep], blobs: _Blobs, renames: Mapping[str, str]) -> bool:
    """Whether nothing is left of what a commit did."""
    before, after = (
        {renames.get(path, path): new for path, blob in side if (new := blobs.get((path, blob), blob))}
        for side in ([(s.path, s.old) for s in steps], [(s.path, s.new) for s in steps])
    )
    return before == after


def _move_refs(git: Git, old: Mapping[str, str], new: Mapping[str, str], changes: Rewrite) -> None:
    branch = git.run("symbolic-ref", "HEAD").strip()
    trees = {git.run("rev-parse", f"{side[branch]}^{{tree}}") for side in (old, new) if branch in side}
    if len(trees) > 1:
        raise GitError("The rewritten history did not end in today's files, so it was not used. Run: elroy-like doctor")
    if any(ref.startswith(_STASHED) for ref in old):
        entries = _stash(git)
        if git.uses_reftable:
            # There an entry goes on naming the one before it, and would keep the old stash alive. This one is deleted.
            oldest = new.get(f"{_STASHED}{len(entries) - 1}", entries[-1][0])
            git.run("update-ref", "-m", "[purged]", STASH, f"{oldest}^")
        for n, (commit, message) in reversed(list(enumerate(entries))):  # added first, so that none is ever missing
            subject = changes.tag_message(message)
            git.run("update-ref", "--create-reflog", "-m", subject, STASH, new.get(f"{_STASHED}{n}", commit))
        for n in reversed(range(len(entries), len(_stash(git)))):
            git.run("reflog", "delete", "--rewrite", f"{STASH}@{{{n}}}")
    # Each ref must still be where it was, or a commit that the user made meanwhile would be lost.
    updates = "".join(f"update {ref} {new[ref]} {key}\n" for ref, key in old.items() if not ref.startswith(_STASHED))
    git.run("update-ref", "--stdin", stdin=os.fsencode(updates))


def _stash(git: Git) -> list[tuple[str, str]]:
    """(commit, message), newest first."""
    rows = git.run("log", "--walk-reflogs", "--format=%H %gs", STASH, "--").split("\n")
    return [(commit, message) for commit, _, message in (row.partition(" ") for row in rows if row)]
