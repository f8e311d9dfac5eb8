"""What a model is given, and what it answers, when it learns from a conversation and when it compares notes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

TYPES = ("fact", "preference", "event", "decision", "how-to", "instruction")
AGREED_TYPES = ("decision", "how-to")  # These may take their words from the assistant.
ADDED_DATE = re.compile(r" \(\d{4}[-–\d ]*\)")  # as code writes it into a note, after words such as "yesterday"


class KeepOut(StrEnum):
    """What must not be kept, because of a message."""

    NOTHING = "nothing"
    SECRET = "secret"  # the message, which spells one out
    THIS = "this"  # the message, by the user's wish
    BEFORE = "before"  # the user's message before it too
    NEXT = "next"  # the user's next message too
    CONVERSATION = "conversation"


@dataclass(frozen=True)
class Said:
    """A message, or a piece of a long one."""

    id: str
    role: str  # user or assistant
    text: str
    is_new: bool = False  # whether facts are to be taken from it
    speaker: str = ""  # only where several people speak
    done: Sequence[str] = ()  # the changes that tools have made for it


@dataclass(frozen=True)
class Stretch:
    """A part of a conversation that a model reads at once."""

    said: Sequence[Said]
    known: Mapping[str, str] = field(default_factory=dict)  # related memories, by id
    journal_fields: Sequence[str] = ()  # the names that are in use
    is_in_project: bool = False  # whether it was said to a coding agent
    has_journal: bool = False  # False if what happened is not the user's own private life, and so makes no entry
    is_one_note: bool = False  # Its one message is a note already, and only the note's traits are wanted.


@dataclass(frozen=True)
class Proposal:
    """A memory as a model offers it. Nothing in it has been checked."""

    text: str
    quote: str = ""
    type: str = ""
    past: str = ""  # the words that say when it happened,
    due: str = ""  # when the user has to be somewhere or do something,
    until: str = ""  # and when it stops being true
    priority: str = ""
    cues: Sequence[str] = ()
    entities: Sequence[str] | None = None  # None if the model did not list the names
    inferred: bool = False  # whether the model doubts that the user said it
    replaces: str = ""  # the id of a known memory
    about: str = ""  # of what was said to a coding agent: the project, the person, or their style of work


@dataclass(frozen=True)
class Happening:
    """An entry for the journal as a model offers it."""

    text: str
    quote: str
    fields: Sequence[str] = ()  # each as NAME=VALUE
    at: str = ""  # the user's words for when it happened


@dataclass(frozen=True)
class Findings:
    proposals: Sequence[Proposal] = ()
    keep_out: Mapping[str, KeepOut] = field(default_factory=dict)  # by the id of the message that causes it
    happenings: Sequence[Happening] = ()


@dataclass(frozen=True)
class Pair:
    """Two statements to compare."""

    newer: str
    older: str
    source: str = ""  # the title of the note that the older one stands in, which may say whom it is about


class Relation(StrEnum):
    """What a newer statement is to an older one."""

    NEW = "new"  # Both hold, and they say different things.
    KNOWN = "known"  # It says nothing more.
    EXTENDS = "extends"  # It says all that the older one does, and more.
    ENDS = "ends"  # The older one, or a part of it, is no longer true.
    ASK = "ask"  # It may end the older one.


@dataclass(frozen=True)
class Comparison:
    relation: Relation = Relation.NEW
    rest: str = ""  # what still holds of the older statement, if it ends
