"""Putting incoming items into the vault: only what is new or changed, in commits that `undo` reverses together."""

import json
import os
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.memory import store
from elroy_like.sources import file_sets, incoming
from elroy_like.sources.incoming import Chat, ChatMessage, Copy, Draft, Incoming, Skipped
from elroy_like.text.redaction import redact
from elroy_like.vault import changes, forgotten, header, notes, transcripts, visibility, writing
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.git.git_log import History
from elroy_like.vault.ids import MessageId
from elroy_like.vault.notes import Note
from elroy_like.vault.records import ImportRecord, MessageRecord, Record, encode
from elroy_like.vault.vault import FORGOTTEN
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

BATCH_FILES = 2000
_BATCH_BYTES = 16_000_000
_BATCH_SECONDS = 30  # an interruption loses no more work than this
LEFT = "left its source"
_FORGOTTEN = "you had it forgotten"
_DELETED = "you deleted it from the vault, and git can bring it back"
_DIFFERS = "the vault's own version differs, and is kept"
# Where an item lies and when it was touched are not part of what it says. Stored hashes depend on this very list.
_NOT_FINGERPRINTED = ("id", "source", "source_id", "source_hash", "created_at", "updated_at")
_NOUNS = {"memory": ("memory", "memories"), "agenda": ("agenda item", "agenda items")}


@dataclass
class Summary:
    """What an import or an ingest did."""

    format: str
    run: str | None = None  # shared by its commits
    added: Counter[str] = field(default_factory=Counter)  # by kind
    updated: Counter[str] = field(default_factory=Counter)
    left: Counter[str] = field(default_factory=Counter)  # archived or cancelled, since their source lost them
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # parts of conversations, by reason
    conversations: list[str] = field(default_factory=list)  # the paths of the source's, new or not
    receipts: list[Receipt] = field(default_factory=list)


def counted(kinds: Counter[str]) -> str:
    """Counts by kind in words, such as `3 memories, 1 agenda item`."""
    return ", ".join(text.counted(count, *_NOUNS.get(kind, (kind, ""))) for kind, count in kinds.items())


def take(
    space: Workspace,
    found: Iterable[Incoming],
    operation: str,
    summary: Summary,
    origin: str,
    dry_run: bool,
    folder: Path | None = None,
) -> Summary:
    """Store what is `found`. `origin` names the source, so that a run that was cut off goes on as one operation.

    The notes that came from the `folder`, and are no longer in it, are archived.
    """
    unfinished = space.vault.state / "imports" / files.digest(origin)
    summary.run = run = unfinished.read_text() if unfinished.exists() else secrets.token_hex(4)
    if not dry_run:
        writing.record_transcripts(space.vault, [])  # commits whatever a kill left written but uncommitted
        files.write_atomically(unfinished, run.encode())
    writer = _Writer(space, summary, Change(operation, "", (), "import", run), dry_run)
    for item in found:
        writer.add(item)
    writer.finish(folder)
    if not dry_run:
        unfinished.unlink(missing_ok=True)
    return summary


class _Writer:
    """Compares incoming items with the vault, and commits the differences in batches."""

    def __init__(self, space: Workspace, summary: Summary, change: Change, dry_run: bool) -> None:
        self._space = space
        self._root = space.vault.root
        self._summary = summary
        self._change = change
        self._dry_run = dry_run
        self._forgotten = visibility.read_forgotten(space.vault)
        self._notes = {note.id: note for note in space.catalogue.notes()}
        self._hashes = Counter(
            note.get("source_hash") for note in self._notes.values() if note.get("archived_because") != LEFT
        )
        on_disk = space.vault.scan()
        self._chats = {PurePosixPath(path).stem: path for path in on_disk if path.startswith("conversations/")}
        self._taken_paths = {path.casefold() for path in on_disk}  # as a case-insensitive file system would see them
        self._calendar_uids = {note.get("uid") for note in self._notes.values()}
        deleted = {key: note for key, note in History(space.vault).deleted().items() if key not in self._notes}
        self._deleted = {*deleted, *(note.get("source_hash") for note in deleted.values() if note)}
        # A file's name is its title, and so part of its hash. One that was renamed at its source is known by its body.
        self._deleted_and_moved = {
            note.body.strip()
            for note in deleted.values()
            if note and note.get("source") == "markdown" and not os.path.exists(note.get("source_id"))
        } - {""}
        self._seen: set[str] = set()
        self._found: set[str] = set()  # the hashes of the source's notes
        self._possible_copies: list[Draft] = []
        self._edits: dict[str, Edit] = {}
        self._file_times: dict[str, float] = {}
        self._size = 0
        self._deadline = time.monotonic() + _BATCH_SECONDS

    def add(self, item: Incoming) -> None:
        if isinstance(item, Skipped):
            self._summary.skipped.append(item)
        elif isinstance(item, Chat):
            self._add_chat(item)
        elif isinstance(item, Copy):
            self._add_copy(item)
        else:
            self._add_draft(item)
        if len(self._edits) >= BATCH_FILES or self._size >= _BATCH_BYTES or time.monotonic() > self._deadline:
            self._commit()

    def finish(self, folder: Path | None) -> None:
        for draft in self._possible_copies:
            self._add_draft(draft, is_last_pass=True)
        for note in self._notes.values() if folder else ():
            place = Path(note.get("source_id"))
            is_own = note.get("source") == "markdown" and note.status == "active" and folder in place.parents
            if is_own and note.id not in self._seen and note.get("source_hash") not in self._found and _is_gone(place):
                self._archive(note)
        self._commit()

    def _archive(self, note: Note) -> None:
        if not self._is_as_imported(note):
            self._skip(note.path, "it has left its source, but you edited it here, so it stays")
            return
        self._edits |= {edit.path: edit for edit in store.archiving(self._space, note, archived_because=LEFT).edits}
        self._summary.left["memory"] += 1

    def _is_as_imported(self, note: Note) -> bool:
        return _fingerprint(notes.as_text((self._root / note.path).read_bytes())) == note.get("source_hash")

    def _add_draft(self, draft: Draft, is_last_pass: bool = False) -> None:
        source_hash = _fingerprint(_compose(draft, draft.id, ""))
        note_id, old = draft.id, self._notes.get(draft.id)
        if draft.key:
            # The same name in another place is the same note only if it says the same.
            id_by_place = incoming.note_id(draft.source, draft.source_id)
            is_namesake = old and old.get("source_id") != draft.source_id and old.get("source_hash") != source_hash
            if is_namesake or note_id in self._seen or id_by_place in self._notes or id_by_place in self._forgotten:
                note_id, old = id_by_place, self._notes.get(id_by_place)
        self._found.add(source_hash)
        if old and old.get("archived_because") == LEFT and note_id not in self._seen:  # It has returned.
            self._seen.add(note_id)
            self._edits[old.path] = changes.remove(old)
            self._write_draft(draft, note_id, source_hash, None)
            return
        is_unchanged = old.get("source_hash") == source_hash if old else bool(self._hashes[source_hash])
        sources = draft.fields.get("sources") or ()
        is_known_by_text = not (old or is_unchanged) and visibility.import_key(source_hash) in self._forgotten
        is_deleted = (
            not self._deleted.isdisjoint((note_id, source_hash)) or draft.body.strip() in self._deleted_and_moved
        )
        if is_known_by_text or any(visibility.is_forgotten(key, self._forgotten) for key in (note_id, *sources)):
            self._skip(draft.label, _FORGOTTEN)
        elif not (old or is_unchanged) and is_deleted:
            self._skip(draft.label, _DELETED)
        elif note_id in self._seen:
            self._skip(draft.label, "the source holds it twice")
        elif is_unchanged and not old and not is_last_pass:
            self._possible_copies.append(draft)  # It was moved or copied, unless this run goes on to change the other.
        elif is_unchanged:
            self._seen.add(note_id)
            self._summary.unchanged += 1
        else:
            self._seen.add(note_id)
            self._write_draft(draft, note_id, source_hash, old)

    def _write_draft(self, draft: Draft, note_id: str, source_hash: str, old: Note | None) -> None:
        if old and not self._is_as_imported(old):
            self._skip(draft.label, "it was changed both at its source and in the vault, whose version is kept")
            return
        if old and draft.fields.get("created_at"):
            when = {"created_at": old.get_date("created_at"), "updated_at": self._space.now()}
            own = header.split(f"---\n{draft.own_header}---\n").fields
            unstated = {key: value for key, value in when.items() if key not in own}
            draft = replace(draft, fields={**draft.fields, **unstated})
        content = _compose(draft, note_id, source_hash).encode(errors="replace")
        if len(content) > notes.MAX_NOTE_BYTES:
            self.add(Skipped(draft.label, str(file_sets.too_large(notes.MAX_NOTE_BYTES)), failed=True))
        elif old:
            self._hashes[old.get("source_hash")] -= 1
            self._plan(Edit(old.path, content, old.digest))
        else:
            self._plan(Edit(self._free_path(draft.path, note_id), content))

    def _add_chat(self, chat: Chat) -> None:
        label = chat.title or chat.source_id
        if chat.id in self._forgotten:
            self._skip(chat.source_id, _FORGOTTEN)  # not by its title, which was forgotten with it
            return
        if chat.id in self._deleted and chat.id not in self._chats:
            self._skip(label, _DELETED)
            return
        if not chat.messages:
            self._skip(label, "the conversation has no text")
            return
        year = next((str(message.at.year) for message in chat.messages if message.at), "undated")
        path = self._chats.setdefault(chat.id, f"conversations/{year}/{chat.id}.jsonl")
        if chat.id not in self._seen:
            self._seen.add(chat.id)
            self._summary.conversations.append(path)
        old = self._current(path)
        stored = transcripts.parse(path, old or b"")
        known = set(stored.by_local_id)
        new = [message for message in _outside_logged_turns(chat, stored) if message.id not in known]
        new = [message for message in new if MessageId.of(chat.id, message.id) not in self._forgotten]
        if not new:
            self._summary.unchanged += 1
            return
        opening = ImportRecord(source=chat.source, source_id=chat.source_id, title=redact(chat.title))
        records: list[Record] = [] if old else [opening]
        whole = "\n".join(message.text for message in new)
        is_clean = redact(whole) == whole  # most are, and one call costs far less than one for each message
        for message in new:
            kept = message.text if is_clean else redact(message.text)
            at = message.at.astimezone(self._space.settings.zone).isoformat(timespec="seconds") if message.at else None
            records.append(MessageRecord(id=message.id, role=message.role, at=at, text=kept, project=message.project))
            if kept != message.text:
                self._summary.left_out["keys, passwords and card numbers"] += 1
        records += [mark for mark in chat.marks if not known.issuperset(mark.messages)]
        if not old:
            self._summary.left_out.update(chat.left_out)
        self._extend(path, old, encode(records))

    def _add_copy(self, copy: Copy) -> None:
        path = copy.path
        if path == FORGOTTEN:
            old = self._current(path)
            known = set((old or b"").splitlines())
            lines = [line + b"\n" for line in copy.content.splitlines() if line not in known]
            # What the vault holds stays, though the other had forgotten it.
            held = {*self._chats, *self._space.catalogue.items(visibility.forgotten_in(copy.content))}
            if lines := [line for line in lines if visibility.forgotten_in(line) - held]:
                self._extend(path, old, b"".join(lines))
            return
        item_id = path
        if kind_of(path) == "conversation":
            item_id = PurePosixPath(path).stem
            path = self._chats.get(item_id, path)
        elif kind_of(path) != "file":
            item_id = notes.parse(path, copy.content, copy.modified.date()).id
            if item_id in self._seen:  # a copied note, which the catalogue knows by its path
                item_id = notes.id_from_path(path)
            self._seen.add(item_id)
            path = self._notes[item_id].path if item_id in self._notes else path
        is_new = item_id not in self._notes and item_id not in self._chats
        if item_id in self._forgotten or (is_new and visibility.import_key(item_id) in self._forgotten):
            self._skip(item_id, _FORGOTTEN)
            return
        if is_new and item_id in self._deleted:
            self._skip(path, _DELETED)
            return
        if item_id not in self._notes and item_id + notes.UID_SUFFIX in self._calendar_uids:
            self._skip(path, "the vault has it already, from a calendar")
            return
        try:
            old = self._current(path)
        except (ElroyError, OSError):
            self._skip(path, "its place in the vault is a link or a folder")
            return
        is_conversation = kind_of(path) == "conversation"
        if is_conversation:
            self._summary.conversations.append(path)
            copy = replace(copy, content=forgotten.in_step(self._space.vault, path, copy.content, self._forgotten))
        if old == copy.content or (is_conversation and old and old.startswith(copy.content)):
            self._summary.unchanged += 1
        elif old is None or (kind_of(path) in notes.FOLDERS and item_id not in self._notes):
            path = self._free_path(path, files.digest(item_id))
            self._file_times[path] = copy.modified.timestamp()  # it is the date of a note that states none
            self._plan(Edit(path, copy.content))
        elif is_conversation and copy.content.startswith(old):
            self._plan(Edit(path, copy.content, files.digest(old)))
        else:
            self._skip(path, _DIFFERS)

    def _current(self, path: str) -> bytes | None:
        if path in self._edits:
            return self._edits[path].content
        place = self._space.vault.locate(path)
        return place.read_bytes() if place.exists() else None

    def _extend(self, path: str, old: bytes | None, more: bytes) -> None:
        start = old + b"\n" if old and not old.endswith(b"\n") else old or b""
        self._plan(Edit(path, start + more, None if old is None else files.digest(old)))

    def _free_path(self, path: str, mark: str) -> str:
        wanted = PurePosixPath(path)
        while path.casefold() in self._taken_paths:
            path = str(wanted.with_stem(f"{wanted.stem} {mark[-4:]}"))
            mark = files.digest(mark)
        self._taken_paths.add(path.casefold())
        return path

    def _skip(self, what: str, why: str) -> None:
        self._summary.skipped.append(Skipped(what, why))

    def _plan(self, edit: Edit) -> None:
        if earlier := self._edits.get(edit.path):
            edit = replace(edit, expected=earlier.expected)
        elif edit.path != FORGOTTEN:
            (self._summary.updated if edit.expected else self._summary.added)[kind_of(edit.path)] += 1
        self._edits[edit.path] = edit
        self._size += len(edit.content or b"")

    def _commit(self) -> None:
        if self._edits and not self._dry_run:
            written = [path for path, edit in self._edits.items() if path != FORGOTTEN and edit.content is not None]
            what = counted(Counter(map(kind_of, written))) or "forgotten ids"
            is_ingest = self._change.operation == "ingest"
            subject = f"Ingest {what}" if is_ingest else f"Import {what} from {self._summary.format}"
            change = replace(self._change, subject=text.shorten(subject, 100), edits=tuple(self._edits.values()))
            self._summary.receipts.append(self._space.apply(change))
            for path, moment in self._file_times.items():
                os.utime(self._root / path, (moment, moment))
        self._edits, self._file_times, self._size = {}, {}, 0
        self._deadline = time.monotonic() + _BATCH_SECONDS


def _is_gone(place: Path) -> bool:
    """A file in a folder that cannot be read, or that a syncing program has taken away for now, is not gone."""
    try:
        place.lstat()
    except FileNotFoundError:
        return not writing.is_placeholder(place)
    except OSError:
        pass
    return False


def _outside_logged_turns(chat: Chat, stored: transcripts.Transcript) -> Iterator[ChatMessage]:
    """The messages of turns that no hook logged. In the others, an agent's interim replies would be out of order."""
    logged = {record.id for record in stored.of_type(MessageRecord) if record.hook or not record.text}
    is_logged = False
    for message in chat.messages:
        if message.role == "user":
            is_logged = bool(message.own_id) and message.id in logged
        if not is_logged:
            yield message


def kind_of(path: str) -> str:
    folder, suffix = path.split("/")[0], PurePosixPath(path).suffix.lower()
    if folder == "conversations" and suffix == ".jsonl":
        return "conversation"
    return notes.KINDS[folder] if folder in notes.KINDS and suffix == ".md" else "file"


def _compose(draft: Draft, note_id: str, source_hash: str) -> str:
    ours = header.compose({"id": note_id, **draft.fields}, "").removesuffix("---\n")
    origin = {"source": draft.source, "source_id": draft.source_id, "source_hash": source_hash}
    # A JSON string is a YAML one, and is far quicker to write than with the round-trip dumper.
    quoted = {key: json.dumps(text.printable(value), ensure_ascii=False) for key, value in origin.items() if value}
    lines = "".join(f"{key}: {value}\n" for key, value in quoted.items())
    return f"{ours}{lines}{draft.own_header}---\n{draft.body.strip(chr(10)).rstrip()}\n"


def _fingerprint(content: str) -> str:
    """The hash that is kept as `source_hash`. It shows whether the source has changed, or the note here."""
    parts = header.split(content.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n"))
    fields = {key: value for key, value in parts.fields.items() if key not in _NOT_FINGERPRINTED}
    return files.digest(json.dumps(fields, sort_keys=True) + parts.body.strip())[:16]
