"""What a reader of outside data yields. None of it knows the vault; `storing` decides what is new."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from elroy_like import files
from elroy_like.vault.records import MarkRecord


@dataclass(frozen=True)
class Converted:
    """A document as Markdown."""

    body: str
    title: str = ""
    left_out: Mapping[str, str] = field(default_factory=dict)  # the reason for each part that could not be read
    at: datetime | None = None  # when it was written, if it says


@dataclass(frozen=True)
class Draft:
    """A note that is to be stored."""

    label: str  # what the user knows it by
    path: str  # where it should go in the vault
    source: str
    source_id: str
    body: str
    fields: Mapping[str, Any]
    own_header: str = ""  # header lines that it came with
    key: str = ""  # what its id derives from, if that should outlast a change of `source_id`

    @property
    def id(self) -> str:
        return note_id(self.source, self.key or self.source_id)


@dataclass(frozen=True)
class ChatMessage:
    source_id: str
    role: str
    text: str
    at: datetime | None
    project: str | None = None
    own_id: str = ""  # the id that a hook would give it, if any

    @property
    def id(self) -> str:
        """Its id here. It is not its position, which an edit or a deletion at the source would change."""
        return self.own_id or "m" + files.digest(self.source_id)[:10]


@dataclass(frozen=True)
class Chat:
    """A conversation that is to be stored."""

    source: str
    source_id: str
    title: str
    messages: Sequence[ChatMessage]
    left_out: Mapping[str, int] = field(default_factory=dict)  # how many messages, by reason
    marks: Sequence[MarkRecord] = ()

    @property
    def id(self) -> str:
        return f"{self.source}-{files.digest(self.source_id)[:12]}"


@dataclass(frozen=True)
class Copy:
    """A file of another vault, to be taken byte for byte."""

    path: str
    content: bytes
    modified: datetime


@dataclass(frozen=True)
class Skipped:
    what: str
    why: str
    failed: bool = False  # it should have been readable, so the command ends with an error


Incoming = Draft | Chat | Copy | Skipped


def note_id(source: str, source_id: str) -> str:
    return "i" + files.digest(f"{source} {source_id}")[:11]
