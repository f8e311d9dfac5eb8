"""Putting arrivals into the vault: only what is new or changed, in commits that `undo` reverses together."""

import json
import os
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.sources import bundles, incoming
from elroy_like.sources.incoming import Arrival, Copy, Draft, Said, Skipped, Talk
from elroy_like.text.redaction import redact
from elroy_like.vault import header, notes, transcripts, visibility, writing
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.ids import MessageId
from elroy_like.vault.notes import Note
from elroy_like.vault.records import ImportRecord, MessageRecord, Record, encode
from elroy_like.vault.vault import FORGOTTEN
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

_BATCH_FILES = 2000
_BATCH_BYTES = 16_000_000
_BATCH_SECONDS = 30  # an interruption loses no more work than this
_FORGOTTEN = "you had it forgotten"
_DIFFERS = "the vault's own version differs, and is kept"
# Where an item lies and when its file was touched are not part of what it says.
_CIRCUMSTANCES = ("id", "source", "source_id", "source_hash", "created_at", "updated_at")
_PLURALS = {"memory": "memories", "agenda": "agenda items"}


@dataclass
class Summary:
    format: str
    run: str | None = None  # shared by its commits
    added: Counter[str] = field(default_factory=Counter)  # by kind
    updated: Counter[str] = field(default_factory=Counter)
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # parts of conversations, by reason
    conversations: list[str] = field(default_factory=list)  # the paths of the source's, new or not
    receipts: list[Receipt] = field(default_factory=list)


def counted(kinds: Counter[str]) -> str:
    """Such as `3 memories, 1 agenda item`."""
    one = {"agenda": "agenda item"}
    return ", ".join(
        f"{count:,} {one.get(kind, kind) if count == 1 else _PLURALS.get(kind, kind + 's')}"
        for kind, count in kinds.items()
    )


def take(
    space: Workspace, found: Iterable[Arrival], operation: str, summary: Summary, origin: str, dry_run: bool
) -> Summary:
    """`origin` names the source, so that a run that was cut off is continued as the same operation."""
    unfinished = space.vault.state / "imports" / files.digest(origin)
    summary.run = run = unfinished.read_text() if unfinished.exists() else secrets.token_hex(4)
    if not dry_run:
        writing.record_transcripts(space.vault, [])  # commits whatever a kill left written but uncommitted
        files.write_atomically(unfinished, run.encode())
    intake = _Intake(space, summary, Change(operation, "", (), "import", run), dry_run)
    for arrival in found:
        intake.add(arrival)
    intake.finish()
    if not dry_run:
        unfinished.unlink(missing_ok=True)
    return summary


class _Intake:
    def __init__(self, space: Workspace, summary: Summary, change: Change, dry_run: bool) -> None:
        self._space = space
        self._root = space.vault.root
        self._summary = summary
        self._change = change
        self._dry_run = dry_run
        self._forgotten = visibility.read_forgotten(space.vault)
        self._notes = {note.id: note for note in space.catalogue.notes()}
        self._hashes = Counter(note.get("source_hash") for note in self._notes.values())
        on_disk = space.vault.scan()
        self._talks = {PurePosixPath(path).stem: path for path in on_disk if path.startswith("conversations/")}
        self._taken = {path.casefold() for path in on_disk}  # as a case-insensitive file system would see them
        self._seen: set[str] = set()
        self._twins: list[Draft] = []
        self._edits: dict[str, Edit] = {}
        self._times: dict[str, float] = {}
        self._size = 0
        self._deadline = time.monotonic() + _BATCH_SECONDS

    def add(self, arrival: Arrival) -> None:
        if isinstance(arrival, Skipped):
            self._summary.skipped.append(arrival)
        elif isinstance(arrival, Talk):
            self._add_talk(arrival)
        elif isinstance(arrival, Copy):
            self._add_copy(arrival)
        else:
            self._add_draft(arrival)
        if len(self._edits) >= _BATCH_FILES or self._size >= _BATCH_BYTES or time.monotonic() > self._deadline:
            self._commit()

    def finish(self) -> None:
        for twin in self._twins:
            self._add_draft(twin, last=True)
        self._commit()

    def _add_draft(self, draft: Draft, last: bool = False) -> None:
        source_hash = _fingerprint(_compose(draft, draft.id, ""))
        note_id, old = draft.id, self._notes.get(draft.id)
        if draft.key:
            # The same name in another place is the same note only if it says the same.
            apart = incoming.note_id(draft.source, draft.source_id)
            other = old and old.get("source_id") != draft.source_id and old.get("source_hash") != source_hash
            if other or note_id in self._seen or apart in self._notes or apart in self._forgotten:
                note_id, old = apart, self._notes.get(apart)
        if note_id in self._forgotten or any(
            visibility.is_forgotten(source, self._forgotten) for source in draft.fields.get("sources") or ()
        ):
            self._skip(draft.label, _FORGOTTEN)
        elif note_id in self._seen:
            self._skip(draft.label, "the source holds it twice")
        elif not old and self._hashes[source_hash] and not last:
            self._twins.append(draft)  # it was moved or copied, unless this run goes on to replace its twin
        elif old.get("source_hash") == source_hash if old else self._hashes[source_hash]:
            self._seen.add(note_id)
            self._summary.unchanged += 1
        else:
            self._seen.add(note_id)
            self._write_draft(draft, note_id, source_hash, old)

    def _write_draft(self, draft: Draft, note_id: str, source_hash: str, old: Note | None) -> None:
        if old and _fingerprint(notes.as_text((self._root / old.path).read_bytes())) != old.get("source_hash"):
            self._skip(draft.label, "it was changed both at its source and in the vault, whose version is kept")
            return
        if old and draft.fields.get("created_at"):
            when = {"created_at": old.get_date("created_at"), "updated_at": self._space.now()}
            own = header.split(f"---\n{draft.own_header}---\n").fields
            draft = replace(draft, fields={**draft.fields, **{k: v for k, v in when.items() if k not in own}})
        content = _compose(draft, note_id, source_hash).encode(errors="replace")
        if len(content) > notes.MAX_NOTE_BYTES:
            self.add(Skipped(draft.label, str(bundles.too_large(notes.MAX_NOTE_BYTES)), failed=True))
        elif old:
            self._hashes[old.get("source_hash")] -= 1
            self._plan(Edit(old.path, content, old.digest))
        else:
            self._plan(Edit(self._free(draft.path, note_id), content))

    def _add_talk(self, talk: Talk) -> None:
        label = talk.title or talk.source_id
        if talk.id in self._forgotten:
            self._skip(talk.source_id, _FORGOTTEN)  # not by its title, which was forgotten with it
            return
        if not talk.messages:
            self._skip(label, "the conversation has no text")
            return
        year = next((str(said.at.year) for said in talk.messages if said.at), "undated")
        path = self._talks.setdefault(talk.id, f"conversations/{year}/{talk.id}.jsonl")
        if talk.id not in self._seen:
            self._seen.add(talk.id)
            self._summary.conversations.append(path)
        old = self._current(path)
        stored = transcripts.parse(path, old or b"")
        known = set(stored.by_local_id)
        new = [said for said in _outside_logged_turns(talk, stored) if said.id not in known]
        new = [said for said in new if MessageId.of(talk.id, said.id) not in self._forgotten]
        if not new:
            self._summary.unchanged += 1
            return
        opening = ImportRecord(source=talk.source, source_id=talk.source_id, title=redact(talk.title))
        records: list[Record] = [] if old else [opening]
        whole = "\n".join(said.text for said in new)
        is_clean = redact(whole) == whole  # most are, and one call costs far less than one for each message
        for said in new:
            kept = said.text if is_clean else redact(said.text)
            at = said.at.astimezone(self._space.settings.zone).isoformat(timespec="seconds") if said.at else None
            records.append(MessageRecord(id=said.id, role=said.role, at=at, text=kept, project=said.project))
            if kept != said.text:
                self._summary.left_out["API keys and card numbers"] += 1
        records += [mark for mark in talk.marks if not known.issuperset(mark.messages)]
        if not old:
            self._summary.left_out.update(talk.left_out)
        self._extend(path, old, encode(records))

    def _add_copy(self, copy: Copy) -> None:
        path = copy.path
        if path == FORGOTTEN:
            old = self._current(path)
            held = set((old or b"").splitlines())
            if lines := [line + b"\n" for line in copy.content.splitlines() if line.strip() and line not in held]:
                self._extend(path, old, b"".join(lines))
            return
        item_id = path
        if kind_of(path) == "conversation":
            item_id = PurePosixPath(path).stem
            path = self._talks.get(item_id, path)
        elif kind_of(path) != "file":
            item_id = notes.parse(path, copy.content, copy.modified.date()).id
            if item_id in self._seen:  # a copied note, which the catalogue knows by its path
                item_id = notes.id_from_path(path)
            self._seen.add(item_id)
            path = self._notes[item_id].path if item_id in self._notes else path
        if item_id in self._forgotten:
            self._skip(item_id, _FORGOTTEN)
            return
        try:
            old = self._current(path)
        except (ElroyError, OSError):
            self._skip(path, "its place in the vault is a link or a folder")
            return
        grows = kind_of(path) == "conversation"
        if grows:
            self._summary.conversations.append(path)
        if old == copy.content or (grows and old and old.startswith(copy.content)):
            self._summary.unchanged += 1
        elif old is None or (kind_of(path) in notes.FOLDERS and item_id not in self._notes):
            path = self._free(path, files.digest(item_id))
            self._times[path] = copy.modified.timestamp()  # it is the date of a note that states none
            self._plan(Edit(path, copy.content))
        elif grows and copy.content.startswith(old):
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

    def _free(self, path: str, mark: str) -> str:
        wanted = PurePosixPath(path)
        while path.casefold() in self._taken:
            path = str(wanted.with_stem(f"{wanted.stem} {mark[-4:]}"))
            mark = files.digest(mark)
        self._taken.add(path.casefold())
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
            what = counted(Counter(kind_of(path) for path in self._edits if path != FORGOTTEN)) or "forgotten ids"
            subject = f"{self._change.operation.capitalize()} {what}"
            subject += f" from {self._summary.format}" if self._change.operation == "import" else ""
            change = replace(self._change, subject=text.shorten(subject, 100), edits=tuple(self._edits.values()))
            self._summary.receipts.append(self._space.apply(change))
            for path, moment in self._times.items():
                os.utime(self._root / path, (moment, moment))
        self._edits, self._times, self._size = {}, {}, 0
        self._deadline = time.monotonic() + _BATCH_SECONDS


def _outside_logged_turns(talk: Talk, stored: transcripts.Transcript) -> Iterator[Said]:
    """A hook logs a turn's prompt and its final reply. What the agent said between them would come out of order."""
    logged = {record.id for record in stored.of_type(MessageRecord) if record.hook or not record.text}
    is_logged = False
    for said in talk.messages:
        is_logged = bool(said.own_id) and said.id in logged if said.role == "user" else is_logged
        if not is_logged:
            yield said


def kind_of(path: str) -> str:
    folder, suffix = path.split("/")[0], PurePosixPath(path).suffix.lower()
    if folder == "conversations" and suffix == ".jsonl":
        return "conversation"
    return notes.KINDS[folder] if folder in notes.KINDS and suffix == ".md" else "file"


def _compose(draft: Draft, note_id: str, source_hash: str) -> str:
    ours = header.compose({"id": note_id, **draft.fields}, "").removesuffix("---\n")
    origin = {"source": draft.source, "source_id": draft.source_id, "source_hash": source_hash}
    # A JSON string is a YAML one, and is far quicker to write than with the round-trip dumper.
    lines = "".join(
        f"{key}: {json.dumps(text.printable(it), ensure_ascii=False)}\n" for key, it in origin.items() if it
    )
    return f"{ours}{lines}{draft.own_header}---\n{draft.body.strip(chr(10)).rstrip()}\n"


def _fingerprint(content: str) -> str:
    """Kept as `source_hash`. Against the source it shows a change there, and against the note an edit here."""
    parts = header.split(content.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n"))
    said = {key: value for key, value in parts.fields.items() if key not in _CIRCUMSTANCES}
    return files.digest(json.dumps(said, sort_keys=True) + parts.body.strip())[:16]
