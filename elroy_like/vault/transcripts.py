"""Conversations on disk: one JSON record a line, which grow at their ends. `records.py` has their types.

A message is taken out by blanking its words, and its line stays.
"""

import copy
import json
import os
import secrets
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeGuard, TypeVar
from weakref import WeakKeyDictionary

import webencodings
from filelock import FileLock, Timeout

from elroy_like import files
from elroy_like.times import dates
from elroy_like.vault import changes, records
from elroy_like.vault.changes import LineProblem
from elroy_like.vault.ids import MessageId, NoteRef, is_message_id
from elroy_like.vault.records import (
    ImportRecord,
    MarkRecord,
    MessageRecord,
    RatingRecord,
    Record,
    SummaryRecord,
    TextRecord,
    ToolRecord,
)
from elroy_like.vault.vault import Vault

# What holds a transcript together. None of it is the user's words.
STRUCTURE_KEYS = ("type", "id", "role", "at", "message", "messages", "call", "name", "through", "summaries", "covers")
R = TypeVar("R", bound=Record)
_CACHED_TRANSCRIPTS = 8


@dataclass(frozen=True)
class Message:
    """Something said, or (with the role `summary`) a summary of what was said."""

    id: MessageId
    path: str
    role: str
    text: str
    at: date | datetime | None
    speaker: str | None = None
    project: str | None = None  # of a message to or from a coding agent
    is_part: bool = field(default=False, repr=False)  # whether sentences that stated an edited fact are left out

    @property
    def local_id(self) -> str:
        return self.id.local


class Mark(NamedTuple):
    """A link from a message to what it rests on. `MarkRecord` says what the target is for each kind."""

    message: str  # its whole id
    how: str  # `stated`, `used` or `given`
    target: str

    @property
    def note_id(self) -> str | None:
        """The note that the message rests on, or None if it rests on another message."""
        return None if is_message_id(self.target) else NoteRef(self.target).note_id


class Transcript:
    """A conversation as it was read. It never changes: `extended` gives a longer one."""

    def __init__(self, path: str, records: Iterable[Record] = (), problem: str | None = None) -> None:
        self.path = path
        self.id = PurePosixPath(path).stem
        self.problem = problem
        self.records: tuple[Record, ...] = ()
        self.messages: list[Message] = []  # and summaries, in order, blank ones included
        self.by_local_id: dict[str, Message] = {}
        self.marks: list[Mark] = []
        self._by_type: dict[type[Record], list[Any]] = {}
        self._add(records)

    def message_id(self, local_id: str) -> MessageId:
        return MessageId.of(self.id, local_id)

    def of_type(self, kind: type[R]) -> Sequence[R]:
        """The records of exactly this class, in order."""
        return self._by_type.get(kind, ())

    def latest(self, kind: type[R]) -> R | None:
        found = self.of_type(kind)
        return found[-1] if found else None

    @property
    def ratings(self) -> dict[str, str]:
        """`good` or `bad`, by the id of the reply. A later rating replaces an earlier one."""
        rated = self.of_type(RatingRecord)
        return {self.message_id(reply): record.rating for record in rated for reply in record.messages}

    def extended(self, records: Iterable[Record], problem: str | None = None) -> "Transcript":
        """Return a copy with more records, without going through the earlier ones again."""
        longer = copy.copy(self)
        longer.problem = self.problem or problem
        longer.messages = list(self.messages)
        longer.marks = list(self.marks)
        longer.by_local_id = dict(self.by_local_id)
        longer._by_type = {kind: list(listed) for kind, listed in self._by_type.items()}
        longer._add(records)
        return longer

    def _add(self, records: Iterable[Record]) -> None:
        new = tuple(records)
        self.records += new
        for record in new:
            self._by_type.setdefault(type(record), []).append(record)
            if isinstance(record, TextRecord) and record.id not in self.by_local_id:
                self.by_local_id[record.id] = self.message_of(record)
                self.messages.append(self.by_local_id[record.id])
            elif isinstance(record, TextRecord) and not (blank := self.by_local_id[record.id]).text:
                # `git revert` of a forget may leave the blank line beside the one that it brings back.
                self.by_local_id[record.id] = self.messages[self.messages.index(blank)] = self.message_of(record)
            self.marks += self._marks_of(record)

    def message_of(self, record: TextRecord) -> Message:
        role, speaker = (record.role, record.speaker) if isinstance(record, MessageRecord) else ("summary", None)
        return Message(self.message_id(record.id), self.path, role, record.text, _time(record), speaker, record.project)

    def _marks_of(self, record: Record) -> list[Mark]:
        if isinstance(record, SummaryRecord):
            return [Mark(self.message_id(record.id), "used", self.message_id(covered)) for covered in record.covers]
        if not isinstance(record, MarkRecord):
            return []
        targets = {"stated": record.stated, "used": record.used, "given": record.given}
        return [
            Mark(self.message_id(message), how, target)
            for message in record.messages
            for how, listed in targets.items()
            for target in listed
        ]


class _Parsed(NamedTuple):
    data: bytes
    transcript: Transcript


_recent: WeakKeyDictionary[Vault, dict[str, _Parsed]] = WeakKeyDictionary()  # by path, the latest last


def new_path(at: datetime) -> str:
    return f"conversations/{at:%Y}/{at:%Y-%m-%d}-{secrets.token_hex(3)}.jsonl"


def is_from_user(record: Record) -> TypeGuard[MessageRecord]:
    return isinstance(record, MessageRecord) and record.role == "user"


def parse(path: str, data: bytes) -> Transcript:
    """Read a transcript. A line that is not a record is skipped, and the first such line is the `problem`."""
    return Transcript(path, *_parse_lines(files.decode(data), 1))


def _parse_lines(lines: str, first_line: int) -> tuple[list[Record], str | None]:
    found = []
    problem = None
    for number, line in enumerate(lines.split("\n"), first_line):
        if record := records.parse(line, number):
            found.append(record)
        elif line.strip():
            problem = problem or LineProblem(f"line {number}: not a whole record, so it is passed over")
    return found, problem


def read(vault: Vault, path: str) -> Transcript:
    return parse_growing(vault, path, (vault.root / path).read_bytes())


def parse_growing(vault: Vault, path: str, data: bytes) -> Transcript:
    """Like `parse`, but if the file has only grown since this process read it, parse only the new lines."""
    recent = _recent.setdefault(vault, {})
    known = recent.pop(path, None)
    if known and data == known.data:
        transcript = known.transcript
    elif known and known.data.endswith(b"}\n") and data.startswith(known.data):  # It is UTF-8, and ends a line.
        more = data[len(known.data) :].decode(errors="replace")
        transcript = known.transcript.extended(*_parse_lines(more, known.data.count(b"\n") + 1))
    else:
        transcript = parse(path, data)
    recent[path] = _Parsed(data, transcript)
    for oldest in list(recent)[:-_CACHED_TRANSCRIPTS]:
        recent.pop(oldest, None)
    return transcript


def append(vault: Vault, path: str, *added: Record) -> None:
    place = vault.locate(path)
    with vault.lock():
        place.parent.mkdir(parents=True, exist_ok=True)
        with place.open("a+b", buffering=0) as file:
            size = file.tell()
            file.seek(max(0, size - 1))
            ends_a_line = file.read(1) in (b"", b"\n")  # a kill can leave half a line
            file.seek(0)
            _, encoding = webencodings.decode(file.read(4), "utf-8")  # an editor may have saved it as UTF-16
            lines = records.encode(added).decode()
            unwritten = webencodings.encode(lines if ends_a_line else f"\n{lines}", encoding)
            try:
                while unwritten:
                    unwritten = unwritten[file.write(unwritten) :]
                os.fsync(file.fileno())
            except OSError as error:
                file.truncate(size)  # A full disk leaves no half record.
                raise OSError(error.errno, error.strerror, str(place)) from error


def open_lock(vault: Vault, conversation: str) -> FileLock:
    """Return the lock that an open conversation holds. It is not re-entrant, so `is_open` sees our own too."""
    (vault.state / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(vault.state / "locks" / f"open-{files.digest(conversation)}.lock", thread_local=False)


def is_open(vault: Vault, conversation: str) -> bool:
    try:
        with open_lock(vault, conversation).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _time(record: TextRecord) -> date | datetime | None:
    try:
        return dates.parse(record.at) if record.at else None
    except ValueError:
        return None


def blanked(path: str, data: bytes, messages: Set[str], keeps_marks: bool = True) -> bytes:
    """The file without the words of the messages with these ids, or of the calls that were made for them.

    A line is emptied, not removed, since line numbers may serve as ids.
    """
    conversation, lines = PurePosixPath(path).stem, _lines(data)
    left = [_line(conversation, line, number, messages, keeps_marks) for number, line in enumerate(lines, 1)]
    return data if left == lines else changes.encode_like(data, "\n".join(left))


def restored(path: str, data: bytes, earlier: bytes, messages: Set[str]) -> bytes:
    """The file with the words that these blanked messages have in an `earlier` version of it."""
    conversation, lines = PurePosixPath(path).stem, _lines(data)
    blanks = ((_line(conversation, line, number, messages), line) for number, line in enumerate(_lines(earlier), 1))
    originals = {blank: line for blank, line in blanks if blank and blank != line}
    whole = [originals.get(line, line) for line in lines]
    return data if whole == lines else changes.encode_like(data, "\n".join(whole))


def identity(line: bytes) -> object:
    """What a record's line has in common with its blanked form, and with no other line."""
    stored = records.stored_fields(files.decode(line), 0)
    return str([stored.get(key) for key in STRUCTURE_KEYS]) if stored else line


def _lines(data: bytes) -> list[str]:
    return [line.rstrip("\r") for line in files.decode(data).split("\n")]


def _line(conversation: str, line: str, number: int, messages: Set[str], keeps_marks: bool = True) -> str:
    stored, record = records.stored_fields(line, number), records.parse(line, number)
    if not stored:  # Half a line cannot be told from a message that goes.
        return ""
    left = dict(stored)
    if isinstance(record, TextRecord) and MessageId.of(conversation, record.id) in messages:
        left = {key: value for key, value in stored.items() if key in STRUCTURE_KEYS} | {"text": ""}
    elif isinstance(record, ToolRecord) and MessageId.of(conversation, record.message) in messages:
        left = {key: value for key, value in stored.items() if key not in ("refs", "counted")}
        left |= {"arguments": "{}", "result": ""}
    elif isinstance(record, ImportRecord) and "title" in left:
        left["title"] = ""  # A model made it from the messages.
    elif isinstance(record, MarkRecord) and not keeps_marks:
        left["messages"] = [key for key in record.messages if MessageId.of(conversation, key) not in messages]
        if not left["messages"]:
            return ""
    return line if left == stored else json.dumps(left, ensure_ascii=False)
