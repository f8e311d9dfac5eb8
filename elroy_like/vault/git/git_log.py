"""Reading git's log: the commits, what each did to each file, and which versions belong to one note."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.vault import notes
from elroy_like.vault.git.repository import SUBMODULE
from elroy_like.vault.vault import Vault

_OUR_HEADER = re.compile(rb"---\nid: ([a-z]\w{1,79})\n(?:[^\n]*\n){0,60}?---\n")
_REVERTS = re.compile(r"^(?:Elroy-Undoes:|This reverts commit) ([0-9a-f]{40,64})\b", re.MULTILINE)
_RAW = re.compile(r"(\w{40,64})\0|:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0")
_RENAME_SIMILARITY = 0.6  # of their words, for a file without an id to count as renamed and edited
_RENAME_CANDIDATES = 200
_COMMITS_PER_PROCESS = 1000  # Fewer are not worth a git process of their own.
_Row = list[str]  # A `HistoryStep` as it is cached: its fields after the commit, and then the file's new mode.
_ROW_LENGTH = 6
_FEW_COMMITS = 100  # Comparing this many is quicker than reading the cache.


@dataclass(frozen=True)
class Commit:
    hash: str
    parents: tuple[str, ...]
    author: str
    time: str
    message: str

    @property
    def short(self) -> str:
        return self.hash[:7]

    @property
    def at(self) -> datetime:
        return datetime.fromisoformat(self.time)

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    def trailer(self, name: str) -> str:
        match = re.search(rf"^Elroy-{name}: (.*)", self.message, re.MULTILINE)
        return match[1].strip() if match else ""

    @property
    def operation(self) -> str:
        """The operation that made the commit. Empty if the user made it with git."""
        return self.trailer("Operation")

    @property
    def actor(self) -> str:
        return self.trailer("Actor") or "user"

    @property
    def reverts(self) -> list[str]:
        """The commits that it reverses, by `undo` or by `git revert`."""
        return _REVERTS.findall(self.message)


class HistoryStep(NamedTuple):
    """What one commit did to one file. An empty blob hash stands for no file, and an empty id for no note."""

    commit: str
    path: str
    old: str
    new: str
    old_id: str
    new_id: str

    @property
    def ids(self) -> tuple[str, str]:
        return self.old_id, self.new_id


class History:
    """The vault's commits and what each did. That is cached, since comparing thousands of trees takes seconds."""

    def __init__(self, vault: Vault, revisions: Sequence[str] = ("HEAD",)) -> None:
        self._vault = vault
        self._git = vault.git
        self._revisions = revisions
        self._cache = vault.state / "history.json"

    @cached_property
    def commits(self) -> dict[str, Commit]:
        """Every commit by its hash, newest first."""
        listed = "".join(f"{revision}\n" for revision in self._revisions).encode()
        arguments = ("--date-order", "--ignore-missing", "--no-commit-header", "--format=%H%n%P%n%an%n%aI%n%B%x00")
        found = {}
        for entry in self._git.run("rev-list", *arguments, "--stdin", stdin=listed).split("\0\n")[:-1]:
            key, parents, author, time, message = entry.split("\n", 4)
            found[key] = Commit(key, tuple(parents.split()), author, time, message)
        return found

    def named(self, wanted: str) -> Commit:
        """A commit by its hash or by any name that git knows, such as HEAD~2."""
        arguments = ("--quiet", "--verify", "--end-of-options", f"{wanted}^{{commit}}")
        if found := self.commits.get(self._git.run("rev-parse", *arguments, check=False).strip()):
            return found
        raise ElroyError(f"{wanted} is not a commit on this branch. Find one with: elroy-like history")

    def steps(self, commits: Iterable[Commit] | None = None) -> list[HistoryStep]:
        """Return what these commits (or all) did, in their order. A merge is compared with its first parent."""
        wanted = list(self.commits.values() if commits is None else commits)
        if commits is not None and len(wanted) <= _FEW_COMMITS and "_cached_rows" not in vars(self):
            known = self._compare(wanted)
        else:
            known = self._cached_rows
            if missing := [commit for commit in wanted if commit.hash not in known]:
                self._add_to_cache(missing)
        steps = (
            HistoryStep(commit.hash, *row)
            for commit in wanted
            for *row, mode in known[commit.hash]
            if mode != SUBMODULE
        )
        return [step for step in steps if step.old or step.new]

    def entries(self, commit: str) -> list[tuple[str, str, str]]:
        """(path, mode, blob) of all that a commit changed, submodules too. Call `steps` for all commits first."""
        return [(path, mode, new) for path, _, new, _, _, mode in self._cached_rows[commit]]

    def carry_over(self, hashes: Mapping[str, str]) -> None:
        """Rebuild the cache after a rewrite. `hashes` maps old to new, for the commits whose changes are the same."""
        self._save({new: self._cached_rows[old] for old, new in hashes.items()})

    def contents(self, blobs: Iterable[str]) -> dict[str, bytes]:
        return {key: data for key, _, data in self._git.objects(set(blobs) - {""})}

    def deleted(self) -> dict[str, notes.Note | None]:
        """By id, the notes that the user removed, as they last were, and with None the conversations.

        A file that an undo removed is not among them. One that is back again may be.
        """
        gone = [step for step in self.steps() if not step.new and not self.commits[step.commit].reverts]
        versions = {(step.path, step.old) for step in gone}
        missing = {path for code, path in self._git.status() if "D" in code}
        last = self._git.tree("HEAD") if missing else {}
        versions |= {(path, blob) for path, (_, blob) in last.items() if path in missing}
        blobs = self.contents(blob for path, blob in versions if is_note(path))
        found = [parse_version(path, blobs[blob]) for path, blob in versions if is_note(path)]
        conversations = [PurePosixPath(path).stem for path, _ in versions if is_transcript(path)]
        return dict.fromkeys(conversations) | {note.id: note for note in found}

    def follow(self, ids: Collection[str], live: Mapping[str, str]) -> set[tuple[str, str]]:
        """Each (path, id) that these notes have had. `live` gives the id of the note that is at each path now.

        Most notes are followed by their id. One without an id goes by its path, and is followed through renames by
        its content. A copy of a note shares its id in the file, and is left out.
        """
        steps = [step for step in self.steps() if step.old_id or step.new_id]
        pairs = {(step.path, key) for step in steps for key in step.ids if key}
        by_path = {path: notes.id_from_path(path) for path in {path for path, _ in pairs}}
        # A note that gained an id in its header, or lost it, has gone by two ids.
        changed = [step for step in steps if step.old_id != step.new_id and step.old_id and step.new_id]
        aliases = [step.ids for step in changed if by_path[step.path] in step.ids]
        known, new = set[str](), set(ids)
        while new:
            known |= new
            linked = {key for pair in aliases if new.intersection(pair) for key in pair}
            new = (linked | self._earlier_names(new, steps, live)) - known - set(live.values())
        return {
            (path, key)
            for path, key in pairs
            if (key in known or by_path[path] in known) and (live.get(path) != by_path[path] or live[path] in known)
        }

    def _earlier_names(self, ids: set[str], steps: Sequence[HistoryStep], live: Mapping[str, str]) -> set[str]:
        """For those of these notes that have no id, the ids of the files that were renamed to make them."""
        gone = [step for step in steps if step.path not in live and notes.id_from_path(step.path) in step.ids]
        if not gone:
            return set()
        found = set()
        tracked = {step.path for step in steps}
        first_versions = [
            (step.commit, self.contents([step.new])[step.new])
            for step in steps
            if not step.old and step.new_id in ids and step.new_id == notes.id_from_path(step.path)
        ]
        for path, key in live.items():
            if key in ids and path not in tracked and key == notes.id_from_path(path):
                first_versions.append(("", (self._vault.root / path).read_bytes()))
        last = {step.path: step for step in reversed(gone)}.values() if first_versions else ()
        contents = self.contents(step.old or step.new for step in last) | self.contents(step.new for step in last)
        for commit, content in first_versions:
            same = [step for step in last if content.strip() and contents[step.new or step.old] == content]
            # Removed by the same commit, or removed by hand and not committed yet.
            near = [step for step in last if step.commit == commit or step.new][:_RENAME_CANDIDATES]
            scored = [(_similarity(content, contents[step.new or step.old]), step) for step in near]
            similar = [entry for entry in scored if entry[0] >= _RENAME_SIMILARITY]
            if same or similar:
                renamed = same[0] if same else max(similar)[1]
                found.add(notes.id_from_path(renamed.path))
        return found

    @cached_property
    def _cached_rows(self) -> dict[str, list[_Row]]:
        try:
            cached = dict(json.loads(self._cache.read_bytes()))
            # A commit whose rows have another shape is read again.
            return {key: rows for key, rows in cached.items() if not rows or len(rows[0]) == _ROW_LENGTH}
        except (OSError, ValueError, TypeError):
            return {}

    def _add_to_cache(self, commits: Sequence[Commit]) -> None:
        share = max(_COMMITS_PER_PROCESS, len(commits) // (os.cpu_count() or 1) + 1)
        with ThreadPoolExecutor() as pool:
            for found in pool.map(self._compare, (commits[n : n + share] for n in range(0, len(commits), share))):
                self._cached_rows.update(found)
        with self._vault.lock("index"):  # A purge deletes the commits, and then the cache under this lock.
            if not self._git.run("cat-file", "--batch-check", stdin=commits[0].hash.encode()).endswith("missing\n"):
                self._save(self._cached_rows)

    def _save(self, known: Mapping[str, list[_Row]]) -> None:
        with suppress(OSError):
            files.write_atomically(self._cache, json.dumps(known).encode())

    def _compare(self, commits: Sequence[Commit]) -> dict[str, list[_Row]]:
        listed = "".join(" ".join([commit.hash, *commit.parents[:1]]) + "\n" for commit in commits).encode()
        output = self._git.run("diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames", stdin=listed)
        found: dict[str, list[_Row]] = {commit.hash: [] for commit in commits}
        rows: list[_Row] = []
        of_notes = []  # the rows whose ids are filled in below
        for commit, old_mode, new_mode, old, new, path in _RAW.findall(output):
            if commit:
                rows = found[commit]
            else:
                is_old_file = old.strip("0") and old_mode != SUBMODULE
                rows.append([path, old if is_old_file else "", new if new.strip("0") else "", "", "", new_mode])
                if is_note(path) and new_mode != SUBMODULE:
                    of_notes.append(rows[-1])
        blobs = {blob for _, old, new, *_ in of_notes for blob in (old, new) if blob}
        own = {blob: _own_id(data) for blob, _, data in self._git.objects(blobs)}
        for row in of_notes:
            path, old, new, _, _, mode = row
            ids = [(own[blob] or notes.id_from_path(path)) if blob else "" for blob in (old, new)]
            row[:] = [path, old, new, *ids, mode]
        return found


def is_note(path: str) -> bool:
    return path.partition("/")[0] in notes.KINDS and path.lower().endswith(".md") and "/." not in path


def is_transcript(path: str) -> bool:
    return path.startswith("conversations/") and path.lower().endswith(".jsonl") and "/." not in path


def parse_version(path: str, data: bytes) -> notes.Note:
    """Parse a note as a commit has it. Git keeps no time of modification."""
    return notes.parse(path, data, date.min)


def _own_id(data: bytes) -> str:
    if match := _OUR_HEADER.match(data):
        return match[1].decode()
    note = parse_version("memories/.md", data)
    return note.id if note.id == note.fields.get("id") else ""


def _similarity(first: bytes, second: bytes) -> float:
    one, other = (text.words(files.decode(data[:20_000])) for data in (first, second))
    return SequenceMatcher(None, one, other).ratio()
