"""The files of Anthropic's memory tool, as notes in a folder of their own.

A model's whole text is a note's body, under a header of ours. So nothing that it writes can set a field, such as the
priority that would put the note into the profile. A file that is not named .md gets that suffix added on disk.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

from filelock import FileLock

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.memory import audience, review
from elroy_like.text.redaction import redact
from elroy_like.vault import changes, header, notes
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

FOLDER = "memories/anthropic"
_ROOT = PurePosixPath("/memories")
_MOST_CHARACTERS = 1_000_000
_MOST_NAME_BYTES = 200
_LISTED_LEVELS = 2
_AUTHOR = "memory tool"
_WAITS = "The user wrote or edited a file there, so nothing was changed yet. The change waits for their review."


class ToolFiles:
    """The tool's files, by the model's paths under /memories. As in git, a directory exists while it has a file."""

    def __init__(self, space: Workspace) -> None:
        """`space` is the tool's own, since it is narrowed to the folder."""
        self._space = space
        audience.restrict(space, folder=FOLDER)

    def lock(self) -> FileLock:
        """The lock to hold between reading a file and rewriting it."""
        return self._space.vault.lock()

    def listing(self, path: str) -> dict[str, int] | None:
        """The sizes of a directory and of what is in it, or None if there is no such directory."""
        top = _checked(path)
        inside = {name: note for name, note in self._files().items() if top in name.parents}
        sizes = Counter({str(top): 0})
        for name, note in sorted(inside.items()):
            steps = name.relative_to(top).parts
            for place in (top.joinpath(*steps[:depth]) for depth in range(min(len(steps), _LISTED_LEVELS) + 1)):
                sizes[str(place) if place in (top, name) else f"{place}/"] += len(note.body.encode())
        return sizes if inside or top == _ROOT else None

    def read(self, path: str) -> str:
        return header.split(self._stored(self._file(path))).body

    def create(self, path: str, content: str) -> None:
        with self.lock():
            name = _checked(path)
            fields = {"id": notes.new_id(), "created_at": self._space.now(), "origin": "inferred"}
            fields["tool_suffix"] = _suffix_field(name)
            stored = header.compose(fields, _screened(content)).encode(errors="replace")
            self._commit("remember", f"Remember: {name}", [Edit(self._free_path(name), stored)])

    def rewrite(self, path: str, content: str) -> None:
        note = self._file(path)
        if _screened(content) == self.read(path):
            return
        if not audience.may_change(self._space, note):
            review.propose_rewrite(self._space, note, content, _AUTHOR)
            raise ElroyError(_WAITS)
        stored = self._revised(note, {"origin": "inferred", "updated_at": self._space.now()}, content)
        self._commit("update", f"Update: {path}", [Edit(note.path, stored, note.digest)])

    def delete(self, path: str) -> None:
        with self.lock():
            deleted = self._tree(path).values()
            if users := [note for note in deleted if not audience.may_change(self._space, note)]:
                for note in users:
                    review.propose_action(self._space, note, "forget", _AUTHOR)
                raise ElroyError(_WAITS)
            self._commit("delete", f"Delete: {path}", [changes.remove(note) for note in deleted])

    def rename(self, old_path: str, new_path: str) -> None:
        old, new = _checked(old_path), _checked(new_path)
        with self.lock():
            moved = self._tree(old_path)
            if not all(audience.may_change(self._space, note) for note in moved.values()):
                raise ElroyError("The user wrote or edited a file there, so only they can move it.")
            if old in new.parents:
                raise ElroyError(f"{old} cannot be moved into itself.")
            self._free_path(new)
            edits = []
            for name, note in moved.items():
                target = new / name.relative_to(old)
                fields = {"id": note.id, "tool_suffix": _suffix_field(target)}
                edits += [Edit(self._free_path(target), self._revised(note, fields)), changes.remove(note)]
            self._commit("update", f"Rename: {old} to {new}", edits)

    def _files(self) -> dict[PurePosixPath, Note]:
        """The active files. One that the user had forgotten, or that a newer memory ended, is gone."""
        found = {}
        for note in self._space.catalogue.notes("memory", ["active"]):
            name = note.path.removeprefix(f"{FOLDER}/")
            found[_ROOT / (name.removesuffix(".md") if note.get("tool_suffix") else name)] = note
        return found

    def _file(self, path: str) -> Note:
        if note := self._files().get(_checked(path)):
            return note
        raise ElroyError(f"The path {path} does not exist. Please provide a valid path.")

    def _tree(self, path: str) -> dict[PurePosixPath, Note]:
        """A file, or all those in a directory, to be moved or deleted."""
        if (top := _checked(path)) == _ROOT:
            raise ElroyError(f"{_ROOT} itself cannot be deleted or renamed.")
        found = {name: note for name, note in self._files().items() if name.is_relative_to(top)}
        if not found:
            raise ElroyError(f"The path {path} does not exist")
        return found

    def _free_path(self, name: PurePosixPath) -> str:
        if name == _ROOT or any(name.is_relative_to(other) or name in other.parents for other in self._files()):
            raise ElroyError(f"{name} already exists, or a file is in its way. Edit that, or choose another path.")
        place = f"{FOLDER}/{name.relative_to(_ROOT)}{'.md' if _suffix_field(name) else ''}"
        on_disk = self._space.vault.root / place
        if on_disk.resolve() != on_disk or on_disk.exists():
            raise ElroyError(f"A link or another file is in the place of {name}. Choose another path.")
        return place

    def _stored(self, note: Note) -> str:
        return notes.as_text((self._space.vault.root / note.path).read_bytes())

    def _revised(self, note: Note, fields: Mapping[str, object], body: str | None = None) -> bytes:
        try:
            return header.rewrite(self._stored(note), fields, body).encode(errors="replace")
        except ValueError as error:
            raise ElroyError(changes.describe_problem(note.path, str(error))) from None

    def _commit(self, operation: str, subject: str, edits: Sequence[Edit]) -> None:
        self._space.apply(Change(operation, subject, tuple(edits), _AUTHOR))


def _checked(path: str) -> PurePosixPath:
    name = PurePosixPath(path)
    is_odd = "\\" in unquote(path) or not path.isprintable() or len(path) > 4 * _MOST_NAME_BYTES
    parts = unquote(path).split("/")
    has_bad_part = (part.startswith(".") or len(part.encode()) > _MOST_NAME_BYTES for part in parts)
    if is_odd or not name.is_relative_to(_ROOT) or any(has_bad_part):
        raise ElroyError(
            f"{text.shorten(path)!r} is not a plain path under {_ROOT}. No name in it may start with a dot."
        )
    return name


def _suffix_field(name: PurePosixPath) -> str | None:
    return None if name.suffix.lower() == ".md" else "added"


def _screened(content: str) -> str:
    if len(content) > _MOST_CHARACTERS or "\0" in content:
        raise ElroyError(f"A file can hold text of {_MOST_CHARACTERS:,} characters at most. Split it.")
    if redact(content) != content:
        raise ElroyError("That holds a key, a password or a card number, so it was not stored. Leave that out.")
    return content
