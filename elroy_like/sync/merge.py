"""Merging two commits of a vault in memory. The working folder never sees a conflict marker or half a merge.

Git's own merge goes by lines and by similarity. It would stop at two `updated_at` lines, and would not follow a
short note into the archive. This one follows a note by its id.
"""

import os
import tempfile
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from pathlib import PurePosixPath

from elroy_like import files, text
from elroy_like.memory.store import ARCHIVE
from elroy_like.vault import header, merging, notes, visibility
from elroy_like.vault.fields import LATEST_WINS, PUBLISHED_WINS
from elroy_like.vault.git.git_log import is_note
from elroy_like.vault.git.repository import SUBMODULE, Entry, Git, Tree
from elroy_like.vault.ids import is_message_id
from elroy_like.vault.ignoring import IGNORE
from elroy_like.vault.notes import Note
from elroy_like.vault.vault import FORGOTTEN

_REGULAR = "100644"
_RETIRED = {"superseded", "archived"}


def new_entry(git: Git, content: bytes) -> Entry:
    return _REGULAR, git.run("hash-object", "-w", "--stdin", stdin=content).strip()


def write_commit(git: Git, parents: Sequence[str], changed: Mapping[str, Entry | None], message: str) -> str:
    """A commit that no branch points to yet: the first parent's files with these changes. None removes a file."""
    lines = []
    for path, entry in sorted(changed.items(), key=lambda change: change[1] is not None):
        mode, blob = entry or ("0", "0" * len(parents[0]))
        lines.append(os.fsencode(f"{mode} {blob}\t{path}\0"))
    with tempfile.TemporaryDirectory() as folder:
        own_index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git.run("read-tree", parents[0], env=own_index)
        git.run("update-index", "-z", "--index-info", stdin=b"".join(lines), env=own_index)
        tree = git.run("write-tree", env=own_index).strip()
    options = [part for parent in parents for part in ("-p", parent)]
    return git.run("commit-tree", tree, *options, stdin=message.encode()).strip()


class _Side:
    """One commit's files, and of those that differ from the merge base, the notes."""

    def __init__(self, git: Git, tree: Tree, paths: set[str]) -> None:
        self.tree = tree
        keys = {path: tree[path][1] for path in sorted(paths & tree.keys())}
        blobs = {key: data for key, _, data in git.objects(k for p, k in keys.items() if tree[p][0] != SUBMODULE)}
        self.files = {path: blobs.get(key, key.encode()) for path, key in keys.items()}
        self.notes = {path: notes.parse(path, data, date.min) for path, data in self.files.items() if is_note(path)}

    @cached_property
    def forgotten(self) -> frozenset[str]:
        return visibility.forgotten_in(self.files.get(FORGOTTEN, b""))

    def moves(self, base: "_Side") -> dict[str, str]:
        """Where each note went that is no longer at its path."""
        new = [note for note in self.notes.values() if note.path not in base.tree]
        places = {key: note.path for note in new for key in (note.id, note.digest)}
        gone = [note for note in base.notes.values() if note.path not in self.tree]
        return {note.path: path for note in gone if (path := places.get(note.id) or places.get(note.digest))}


class Merge:
    """A three-way merge of our commit and theirs. `join` has the steps."""

    def __init__(self, git: Git, base: str | None, ours: str, theirs: str) -> None:
        self.conflicts: list[str] = []  # paths of the second versions that were kept
        self.forgotten_paths: list[str] = []  # of the notes that go because one side forgot them, or their sources
        self._git = git
        self._commits = (ours, theirs)
        old, mine, other = (git.tree(commit) if commit else {} for commit in (base, ours, theirs))
        self._we_changed, self._they_changed = _differing(old, mine), _differing(old, other)
        self._base = _Side(git, old, self._we_changed | self._they_changed)
        self._ours = _Side(git, mine, self._we_changed | {FORGOTTEN})
        self._theirs = _Side(git, other, self._they_changed | {FORGOTTEN})
        self._result: dict[str, bytes | None] = {}  # what differs from our commit

    def commit(self, message: str) -> str:
        """Write the merge as a commit that no branch points to yet."""
        changed = {path: None if data is None else self._entry(path, data) for path, data in self.join().items()}
        return write_commit(self._git, self._commits, changed, message)

    def join(self) -> dict[str, bytes | None]:
        """The merged files that differ from our commit. None stands for a file that is removed."""
        both = self._we_changed & self._they_changed
        self._result = {path: self._theirs.files.get(path) for path in self._they_changed - both}
        our_moves, their_moves = self._ours.moves(self._base), self._theirs.moves(self._base)
        destinations = {moves[path] for moves in (our_moves, their_moves) for path in both if path in moves}
        for path in sorted(both - destinations, key=lambda path: (path != FORGOTTEN, path)):
            if is_note(path):
                if path in our_moves or path in their_moves or not self._joined_as_journal(path):
                    self._join_note(path, our_moves.get(path, path), their_moves.get(path, path))
            elif self._ours.tree.get(path) != self._theirs.tree.get(path):
                self._join_file(path)
        self._drop_twin_merges()
        self._undo_mutual_merges()
        self._undo_stranded_merges()
        self._drop_forgotten()
        return self._result

    def erased_sentences(self) -> set[str]:
        """The sentences that the base's notes had, and that none of ours has."""
        before, after = (
            {part for n in side.notes.values() for part in text.sentences(n.body)} for side in (self._base, self._ours)
        )
        untouched = (note for path, note in self._base.notes.items() if path not in self._we_changed)
        return before - after - {part for note in untouched for part in text.sentences(note.body)}

    def _join_file(self, path: str) -> None:
        base, ours, theirs = (side.files.get(path) for side in (self._base, self._ours, self._theirs))
        if ours is None or theirs is None:  # a change outranks a deletion
            self._result[path] = None if self._is_forgotten(PurePosixPath(path).stem) else ours or theirs
        elif path.endswith((".jsonl", ".gitignore", ".gitattributes", IGNORE)):
            self._result[path] = merging.join_log(base or b"", ours, theirs)
        elif path == "elroy.toml":  # its format and purges were checked
            self._result[path] = theirs
        elif (joined := merging.join_file(base or b"", ours, theirs)) is not None:
            self._result[path] = joined
        else:
            self.conflicts.append(self._add_beside(path, theirs, f"conflict-{files.digest(theirs)[:4]}"))

    def _joined_as_journal(self, path: str) -> bool:
        """Join a day of the journal. Returns False for any other note, and if the headers conflict."""
        if not notes.journal_day(path):
            return False
        base, ours, theirs = (side.files.get(path, b"") for side in (self._base, self._ours, self._theirs))
        mine, other = (merging.logged_lines(self._git, path, *pair) for pair in (self._commits, self._commits[::-1]))
        joined, rivals = merging.join_journal(path, base, ours, theirs, (mine, other))
        if joined is not None:
            self._result[path] = joined or None
        if joined is not None and rivals:
            file = "\n".join([*rivals, ""]).encode()
            self._keep_for_review(
                notes.parse(path, file, date.min),
                file,
                f"this entry was changed on two machines. If it is right, put it in {path}",
            )
        return joined is not None

    def _join_note(self, path: str, our_path: str, their_path: str) -> None:
        base = self._base.notes.get(path)
        ours, theirs = self._ours.notes.get(our_path), self._theirs.notes.get(their_path)
        if not ours and not theirs:
            return
        self._result[their_path] = self._result[our_path] = None
        if base and self._is_forgotten(base.id):
            return
        if not ours or not theirs:
            side, kept = (self._ours, our_path) if ours else (self._theirs, their_path)
            self._after_deletion(base, side.notes[kept], side.files[kept])
        elif not base and ours.get("id") and theirs.get("id") and ours.id != theirs.id:  # two notes, one file name
            self._result[path] = self._ours.files[path]
            self._add_beside(path, self._theirs.files[path], files.digest(theirs.id)[:6])
        elif not base and _is_twin(ours, theirs):
            self._result[path] = self._theirs.files[path]
        else:
            self._join_versions(base, ours, theirs)

    def _after_deletion(self, base: Note | None, note: Note, file: bytes) -> None:
        """Only new words bring back a note that the other clone deleted."""
        if base and base.body_hash == note.body_hash and base.details == note.details and note.kind != "agenda":
            return
        because = "it was edited on one machine and deleted on another"
        waiting = note.kind == "memory" and merging.with_fields(file, {"status": "pending", "review_because": because})
        self._result[note.path] = waiting or file
        self.conflicts.append(note.path)

    def _join_versions(self, base: Note | None, ours: Note, theirs: Note) -> None:
        our_file, their_file = self._ours.files[ours.path], self._theirs.files[theirs.path]
        versions = [(ours, our_file), (theirs, their_file)]
        for (retired, retired_file), (edited, edited_file) in (versions, versions[::-1]):
            is_retired = retired.status in _RETIRED and edited.status == "active"
            if base and base.status == "active" and is_retired and _was_edited(base, edited):
                if retired.get("merged_into") or retired.get("archived_because"):  # the person outranks the tidying
                    self._result[edited.path] = edited_file
                else:
                    self._result[retired.path] = retired_file
                    self._keep_for_review(edited, edited_file, "it was edited on one machine and retired on another")
                return
        before = self._base.files[base.path] if base else b""
        joined = merging.join_note(ours.path, before, our_file, their_file, _field_winner)
        if joined is None:
            self._result[ours.path] = our_file
            self._keep_for_review(theirs, their_file, "it was edited differently on two machines", ours)
        else:
            follows = (base and ours.path == base.path) or theirs.path.startswith(f"{ARCHIVE}/")
            self._result[theirs.path if follows else ours.path] = joined

    def _keep_for_review(self, note: Note, file: bytes, because: str, rival: Note | None = None) -> None:
        new_id = "c" + files.digest(file)[:7]
        is_named_by_file = note.name == PurePosixPath(note.path).stem
        fields: dict[str, object] = {"id": new_id, **({"title": note.name} if is_named_by_file else {})}
        if note.kind == "memory":
            fields |= {"status": "pending", "review_because": because, "conflicts_with": rival and [rival.id]}
        # A header that we cannot change becomes part of the text, so that nothing of it is lost.
        marked = merging.with_fields(file, fields) or header.compose(fields, notes.as_text(file)).encode()
        self.conflicts.append(self._add_beside(note.path, marked, f"conflict-{new_id[:4]}"))

    def _add_beside(self, path: str, content: bytes, label: str) -> str:
        name = PurePosixPath(path)
        beside = str(name.with_name(f"{name.stem}.{label}{name.suffix}"))
        if beside in self._ours.tree or beside in self._theirs.tree:
            return self._add_beside(beside, content, label)
        self._result[beside] = content
        return beside

    def _drop_twin_merges(self) -> None:
        """Keep only the published note where both clones merged the same notes, each under a name of its own."""
        published = {note.id: note for note in self._theirs.notes.values() if note.path not in self._base.tree}
        for note in self._ours.notes.values():
            twin = published.get(note.id)
            if twin and twin.path != note.path and note.path not in self._base.tree and _is_twin(note, twin):
                self._result[note.path] = None

    def _undo_mutual_merges(self) -> None:
        """Bring back our duplicate where each clone archived one in favour of the other, so that none was left."""
        ours, theirs = ({n.id: n.merged_into for n in side.notes.values()} for side in (self._ours, self._theirs))
        links = {key: target for key, target in (*ours.items(), *theirs.items()) if target}
        for old_path, path in self._ours.moves(self._base).items():
            start = self._ours.notes[path].id
            chain = [start]
            while (target := links.get(chain[-1])) and target not in chain:
                chain.append(target)
            if target == start and not theirs.get(start):
                self._result |= {path: None, old_path: self._theirs.files.get(old_path) or self._base.files[old_path]}
                del links[start]

    def _undo_stranded_merges(self) -> None:
        """Bring back a note that one clone merged into another, which the second clone deleted or rewrote."""
        for side, other in ((self._ours, self._theirs), (self._theirs, self._ours)):
            bodies = {note.body_hash for note in other.notes.values()}
            touched = [note for path, note in self._base.notes.items() if other.tree.get(path) != self._base.tree[path]]
            lost_refs = {note.ref for note in touched if note.body_hash not in bodies}
            for old_path, path in side.moves(self._base).items():
                is_untouched = other.tree.get(old_path) == self._base.tree[old_path]
                if is_untouched and side.notes[path].get("merged_into") in lost_refs:
                    self._result |= {path: None, old_path: self._base.files[old_path]}

    def _drop_forgotten(self) -> None:
        """Remove notes that one clone learned from messages, or copied from a note, that the other has forgotten."""
        for note in self._base.notes.values():
            is_removed = note.path not in self._ours.tree or note.path not in self._theirs.tree
            if self._is_forgotten(note.id) or (is_removed and self._lost_its_sources(note, self._forgotten)):
                self.forgotten_paths.append(note.path)
        for side, other in ((self._ours, self._theirs), (self._theirs, self._ours)):
            new_ids = other.forgotten - side.forgotten
            known = {note.id for note in (*self._base.notes.values(), *other.notes.values())}
            for note in side.notes.values() if new_ids else ():
                is_orphan = note.id not in known and self._lost_its_sources(note, new_ids)
                if is_orphan or (note.id in new_ids and self._is_forgotten(note.id)):
                    self._result[note.path] = None
                    self.forgotten_paths.append(note.path)

    def _lost_its_sources(self, note: Note, among: frozenset[str]) -> bool:
        """Whether all that the note was learned from is forgotten, and some of that is `among` these ids."""
        sources = note.get_list("sources")
        cited = [key for key in sources if is_message_id(key)] or sources
        return any(visibility.is_forgotten(key, among) for key in cited) and all(map(self._is_forgotten, cited))

    def _is_forgotten(self, item_id: str) -> bool:
        return visibility.is_forgotten(item_id, self._forgotten)

    @cached_property
    def _forgotten(self) -> frozenset[str]:
        """The forgotten ids after the merge. Their list is the first file to be joined."""
        return visibility.forgotten_in(self._result.get(FORGOTTEN, self._ours.files.get(FORGOTTEN)) or b"")

    def _entry(self, path: str, content: bytes) -> Entry:
        """A file that comes whole from one side keeps its mode and its blob."""
        known = [side.tree[path] for side in (self._theirs, self._ours) if side.files.get(path) == content]
        return known[0] if known else new_entry(self._git, content)


def _differing(old: Tree, new: Tree) -> set[str]:
    return {path for path in {*old, *new} if old.get(path) != new.get(path)}


def _field_winner(key: str, ours: Note, theirs: Note) -> Note | None:
    """The note whose value stays when both clones changed a field, or None if that is a conflict."""
    if key in PUBLISHED_WINS and theirs.get(key):
        return theirs
    if key in LATEST_WINS:
        return max(ours, theirs, key=lambda note: note.get(key))
    if key == "status" and {ours.get(key), theirs.get(key)} == _RETIRED:
        return ours if ours.status == "superseded" else theirs
    return None


def _is_twin(ours: Note, theirs: Note) -> bool:
    """Whether both clones made this note by merging the same notes, and ours was not edited since."""
    return ours.id == theirs.id and bool(ours.get_list("merged_from")) and not ours.get("updated_at")


def _was_edited(base: Note, note: Note) -> bool:
    return (base.body_hash, base.get("expires"), base.priority) != (note.body_hash, note.get("expires"), note.priority)
