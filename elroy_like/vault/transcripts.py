"""Conversations on disk: one JSON record a line, only ever appended to. docs/vault.md lists the record types."""

import json
import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import webencodings
from filelock import FileLock, Timeout

from elroy_like import dates, files
from elroy_like.vault.vault import Vault

Record = dict[str, Any]


@dataclass(frozen=True)
class Message:
    """Something said, or (with the role `summary`) a summary of what was said."""

    id: str  # <conversation>#<id>
    path: str
    role: str
    text: str
    at: date | datetime | None
    speaker: str | None = None

    @property
    def local_id(self) -> str:
        return self.id.rpartition("#")[2]


@dataclass(frozen=True)
class Transcript:
    path: str
    records: tuple[Record, ...]
    problem: str | None = None

    @property
    def id(self) -> str:
        return PurePosixPath(self.path).stem

    def of_type(self, kind: str) -> list[Record]:
        return [record for record in self.records if record["type"] == kind]

    @cached_property
    def messages(self) -> list[Message]:
        """Messages and summaries in order, blank ones included."""
        found: dict[str, Message] = {}
        for record in self.records:
            if record["type"] in ("message", "summary"):
                role = role_of(record) or "summary"
                speaker = str(record["speaker"]) if record.get("speaker") else None
                message_id = f"{self.id}#{record['id']}"
                found.setdefault(
                    message_id, Message(message_id, self.path, role, record["text"], _time(record), speaker)
                )
        return list(found.values())

    @cached_property
    def marks(self) -> list[tuple[str, str, str]]:
        """(message id, how, what it rests on).

        That is a ref that it `stated`, a ref or a message's id that it `used`, or a note's id that it was `given`.
        """
        found = []
        for record in self.of_type("mark"):
            targets = [(how, target) for how in ("stated", "used", "given") for target in strings(record, how)]
            found += [
                (f"{self.id}#{message}", *target) for message in strings(record, "messages") for target in targets
            ]
        for record in self.of_type("summary"):
            found += [(f"{self.id}#{record['id']}", "used", f"{self.id}#{old}") for old in strings(record, "covers")]
        return found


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
    records: list[Record] = []
    problem = None
    for number, line in enumerate(files.decode(data).split("\n"), 1):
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
    return Transcript(path, tuple(records), problem)


def read(vault: Vault, path: str) -> Transcript:
    return parse(path, (vault.root / path).read_bytes())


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
