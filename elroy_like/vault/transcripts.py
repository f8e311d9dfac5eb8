"""Conversations on disk: one JSON record a line, only ever appended to. docs/vault.md lists the record types."""

import copy
import json
import os
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import webencodings
from filelock import FileLock, Timeout

from elroy_like import files
from elroy_like.times import dates
from elroy_like.vault.vault import Vault

Record = dict[str, Any]
_KEPT_PARSED = 8


@dataclass(frozen=True)
class Message:
    """Something said, or (with the role `summary`) a summary of what was said."""

    id: str  # <conversation>#<id>
    path: str
    role: str
    text: str
    at: date | datetime | None
    speaker: str | None = None
    project: str | None = None  # of a message to or from a coding agent

    @property
    def local_id(self) -> str:
        return self.id.rpartition("#")[2]


class Transcript:
    """It never changes. `extended` gives a longer one, and reads only the new records for that."""

    def __init__(self, path: str, records: Iterable[Record] = (), problem: str | None = None) -> None:
        self.path = path
        self.id = PurePosixPath(path).stem
        self.problem = problem
        self.records: tuple[Record, ...] = ()
        self.messages: list[Message] = []  # and summaries, in order, blank ones included
        self.by_local_id: dict[str, Message] = {}
        # (message id, how, what it rests on). That is a ref that it `stated`, a ref or a message's id that it `used`,
        # or a note's id that it was `given`.
        self.marks: list[tuple[str, str, str]] = []
        self._by_type: dict[str, list[Record]] = {}
        self._take(records)

    def of_type(self, kind: str) -> Sequence[Record]:
        return self._by_type.get(kind, ())

    def latest(self, kind: str) -> Record:
        """The last record of this type, or an empty one."""
        return self._by_type[kind][-1] if kind in self._by_type else {}

    @property
    def ratings(self) -> dict[str, str]:
        """`good` or `bad`, by the id of the reply. A later rating replaces an earlier one."""
        rated = self.of_type("rating")
        return {f"{self.id}#{key}": str(each.get("rating")) for each in rated for key in strings(each, "messages")}

    def extended(self, records: Iterable[Record], problem: str | None = None) -> "Transcript":
        longer = copy.copy(self)
        longer.problem = self.problem or problem
        longer.messages, longer.marks, longer.by_local_id = self.messages[:], self.marks[:], dict(self.by_local_id)
        longer._by_type = {kind: listed[:] for kind, listed in self._by_type.items()}
        longer._take(records)
        return longer

    def _take(self, records: Iterable[Record]) -> None:
        new = tuple(records)
        self.records += new
        for record in new:
            self._by_type.setdefault(record["type"], []).append(record)
            if record["type"] in ("message", "summary") and record["id"] not in self.by_local_id:
                speaker, project = (str(record[key]) if record.get(key) else None for key in ("speaker", "project"))
                key, role = f"{self.id}#{record['id']}", role_of(record) or "summary"
                self.messages.append(Message(key, self.path, role, record["text"], _time(record), speaker, project))
                self.by_local_id[record["id"]] = self.messages[-1]
            self.marks += self._marks_of(record)

    def _marks_of(self, record: Record) -> list[tuple[str, str, str]]:
        if record["type"] == "summary":
            return [(f"{self.id}#{record['id']}", "used", f"{self.id}#{old}") for old in strings(record, "covers")]
        if record["type"] != "mark":
            return []
        targets = [(how, target) for how in ("stated", "used", "given") for target in strings(record, how)]
        return [(f"{self.id}#{message}", *target) for message in strings(record, "messages") for target in targets]


class _Parsed(NamedTuple):
    data: bytes
    lines: int
    transcript: Transcript


_recent: WeakKeyDictionary[Vault, dict[str, _Parsed]] = WeakKeyDictionary()  # by path, the latest last


def new_path(at: datetime) -> str:
    return f"conversations/{at:%Y}/{at:%Y-%m-%d}-{secrets.token_hex(3)}.jsonl"


def mark(
    messages: Iterable[str], stated: Iterable[str] = (), used: Iterable[str] = (), given: Iterable[str] = ()
) -> Record:
    """A record that ties messages, by their ids within the conversation, to what they rest on."""
    lists = {"messages": list(messages), "stated": list(stated), "used": list(used), "given": list(given)}
    return {"type": "mark", **{key: values for key, values in lists.items() if values}}


def role_of(record: Record) -> str | None:
    """None for a record that is no message."""
    return str(record.get("role") or "user").lower() if record["type"] == "message" else None


def strings(record: Record, key: str) -> list[str]:
    """A field that should be a list of strings, whatever a hand edit made of it."""
    values = record.get(key)
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


def encode(records: Iterable[Record]) -> bytes:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode(errors="replace")


def parse(path: str, data: bytes) -> Transcript:
    """Never fails: a line that is not a record is passed over, and the first such line is the `problem`."""
    return Transcript(path, *_records(files.decode(data), 1))


def _records(lines: str, first_line: int) -> tuple[list[Record], str | None]:
    records: list[Record] = []
    problem = None
    for number, line in enumerate(lines.split("\n"), first_line):
        if not line.strip():
            continue
        try:
            record = {"type": "message", **json.loads(line)}
        except (ValueError, TypeError, RecursionError):
            record = {"type": None}
        if record["type"] in ("message", "summary") and isinstance(record.get("text"), str):
            # JSON can spell half a surrogate pair, which nothing else can store.
            clean = record["text"].encode(errors="replace").decode()
            records.append({**record, "id": str(record.get("id", f"line{number}")), "text": clean})
        elif isinstance(record["type"], str) and record["type"] not in ("message", "summary"):
            records.append(record)
        else:
            problem = problem or f"line {number}: not a whole record, so it is passed over"
    return records, problem


def read(vault: Vault, path: str) -> Transcript:
    return parse_growing(vault, path, (vault.root / path).read_bytes())


def parse_growing(vault: Vault, path: str, data: bytes) -> Transcript:
    """As `parse`. Of a file that has only grown since this process last read it, only the new lines are parsed."""
    recent = _recent.setdefault(vault, {})
    known = recent.pop(path, None)
    if known and data == known.data:
        latest = known
    elif known and known.data.endswith(b"}\n") and data.startswith(known.data):  # It is UTF-8, and ends a line.
        more = data[len(known.data) :].decode(errors="replace")
        transcript = known.transcript.extended(*_records(more, known.lines + 1))
        latest = _Parsed(data, known.lines + more.count("\n"), transcript)
    else:
        latest = _Parsed(data, data.count(b"\n"), parse(path, data))
    recent[path] = latest
    for oldest in list(recent)[:-_KEPT_PARSED]:
        recent.pop(oldest, None)
    return latest.transcript


def append(vault: Vault, path: str, *records: Record) -> None:
    place = vault.locate(path)
    with vault.lock():
        place.parent.mkdir(parents=True, exist_ok=True)
        with place.open("a+b", buffering=0) as file:
            file.seek(max(0, (size := file.tell()) - 1))
            whole = file.read(1) in (b"", b"\n")  # a kill can leave half a line
            file.seek(0)
            _, encoding = webencodings.decode(file.read(4), "utf-8")  # an editor may have saved it as UTF-16
            rest = webencodings.encode(("" if whole else "\n") + encode(records).decode(), encoding)
            try:
                while rest:
                    rest = rest[file.write(rest) :]
                os.fsync(file.fileno())
            except OSError as error:
                file.truncate(size)  # A full disk leaves no half record.
                raise OSError(error.errno, error.strerror, str(place)) from error


def open_lock(vault: Vault, conversation: str) -> FileLock:
    """Held for as long as a conversation is open. It is not re-entrant, so it also tells of this process's own."""
    (vault.state / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(vault.state / "locks" / f"open-{files.digest(conversation)}.lock", thread_local=False)


def is_open(vault: Vault, conversation: str) -> bool:
    try:
        with open_lock(vault, conversation).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _time(record: Record) -> date | datetime | None:
    try:
        return dates.parse(str(record["at"])) if record.get("at") else None
    except ValueError:
        return None
