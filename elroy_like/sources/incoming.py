"""What a reader of outside data yields. None of it knows the vault; `intake` decides what is new."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from elroy_like import files
from elroy_like.vault.records import MarkRecord


@dataclass(frozen=True)
class Draft:
    """A note."""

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
class Said:
    source_id: str
    role: str
    text: str
    at: datetime | None
    project: str | None = None
    own_id: str = ""  # if a hook would give it one

    @property
    def id(self) -> str:
        """Not its position, which an edit or a deletion at the source would change."""
        return self.own_id or "m" + files.digest(self.source_id)[:10]


@dataclass(frozen=True)
class Talk:
    """A conversation."""

    source: str
    source_id: str
    title: str
    messages: Sequence[Said]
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


Arrival = Draft | Talk | Copy | Skipped


def note_id(source: str, source_id: str) -> str:
    return "i" + files.digest(f"{source} {source_id}")[:11]
