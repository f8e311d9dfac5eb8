"""The types of record in a conversation's file. docs/vault.md describes the format.

A field's name is its key in JSON. A field without a default is always written, and any other only if it has a value.
Reading is lenient, because people edit these files: a missing field, or one of the wrong type, reads as empty.
Messages are named by their ids within the conversation, except in `ids`, `stated`, `used` and `given`.
"""

import dataclasses
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field
from functools import cache
from typing import Any, ClassVar, NamedTuple, cast


class ShownPart(NamedTuple):
    """Which passage or page of a long text a model was shown, and within how many tokens."""

    number: int
    tokens: int


class OutsidePage(NamedTuple):
    """A page of a file or a website that the user named. Its text is never stored."""

    key: str
    number: int
    tokens: int


@dataclass(frozen=True, kw_only=True)
class Record:
    """One line of the file. A record of a type that this version does not know has this class itself."""

    TYPE: ClassVar[str] = ""
    other_fields: Mapping[str, Any] = field(default_factory=dict)  # kept, so that a copy of the record loses nothing

    def to_json(self) -> dict[str, Any]:
        values = {"type": self.TYPE}
        for name, (is_required, _) in _fields_of(cast(type, type(self))).items():
            if (value := getattr(self, name)) or is_required:
                values[name] = value
        return {**values, **self.other_fields}


@dataclass(frozen=True, kw_only=True)
class TextRecord(Record):
    """A message or a summary. These are the records that can be recalled, hidden and forgotten."""

    id: str
    at: str | None
    text: str
    project: str | None = None


@dataclass(frozen=True, kw_only=True)
class MessageRecord(TextRecord):
    TYPE = "message"
    role: str
    speaker: str | None = None
    hook: bool = False  # whether a coding agent's hook logged it


@dataclass(frozen=True, kw_only=True)
class SummaryRecord(TextRecord):
    TYPE = "summary"
    covers: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class MarkRecord(Record):
    """Ties messages to the notes and messages that they rest on, so that they are hidden if those change."""

    TYPE = "mark"
    messages: Sequence[str]
    stated: Sequence[str] = ()  # references to the notes that hold what the messages said
    used: Sequence[str] = ()  # references to the notes that they repeat, and the ids of such messages
    given: Sequence[str] = ()  # the ids of the notes that were recalled for them


@dataclass(frozen=True, kw_only=True)
class ContextRecord(Record):
    """A record that puts notes or messages before the model. It holds their ids, and never their text."""

    ids: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class ProfileRecord(ContextRecord):
    """The profile, as it was at the conversation's start or after a compaction."""

    TYPE = "profile"
    ids: Sequence[str] = field()


@dataclass(frozen=True, kw_only=True)
class AgendaRecord(ContextRecord):
    """What the model was told of the agenda: a reminder, the next days, or the card of the task in focus."""

    TYPE = "agenda"
    why: str  # `due`, `when`, `coming` or `task`
    items: Sequence[str] = ()  # of a reminder: its item's id
    occurrence: str = ""
    due: str = ""
    changed: bool = False  # whether a memory that the item rests on has changed
    steps: str = ""  # of a task card: `x` for each step that was ticked, and `-` for each other
    decisions: int = 0
    updates: int = 0
    times: Mapping[str, str] = field(default_factory=dict)  # of the next days: when each item happens, by its id
    more: int = 0  # the items of those days that were left out


@dataclass(frozen=True, kw_only=True)
class CallRecord(ContextRecord):
    """A search or a tool's call that was made for one of the user's messages."""

    message: str
    call: str
    passages: Mapping[str, ShownPart] = field(default_factory=dict)  # by id
    former: Sequence[str] = ()  # the ids that were shown although they no longer held


@dataclass(frozen=True, kw_only=True)
class RecallRecord(CallRecord):
    """The search that the chat, or a hook, made by itself."""

    TYPE = "recall"
    ids: Sequence[str] = field()
    candidates: Mapping[str, float]  # their scores, by id
    kept: Sequence[str]  # what the filter let through; `ids` is as much of that as there was room for
    filter: str  # what filtered: `model`, `score`, `hook` or `none`
    searched: bool  # False for a greeting or the like
    widened: bool  # whether the query included the turn before
    again: Sequence[str] = ()  # the ids that bear on the message, and were in context already


@dataclass(frozen=True, kw_only=True)
class ToolRecord(CallRecord):
    TYPE = "tool"
    name: str
    arguments: str  # JSON
    result: str
    refs: Sequence[str] = ()  # references to the notes that it wrote
    counted: Sequence[str] = ()  # references to the entries and notes that it added up
    parallel: bool = False  # whether the model made it together with the call before
    automatic: bool = False  # whether the chat made it, and not the model
    is_page: bool = False  # whether its result is a page of `browse` or `read`
    parts: Mapping[str, ShownPart] = field(default_factory=dict)  # by id, the page that `read` showed
    opened: OutsidePage | None = None

    @property
    def has_failed(self) -> bool:
        return self.result.startswith(FAILED)

    @property
    def changed_agenda(self) -> bool:
        """Whether it added, changed or finished an agenda item or an entry of a list."""
        return self.name in _AGENDA_TOOLS and not self.has_failed

    @property
    def kept_it_elsewhere(self) -> bool:
        """Whether it put what was said on the agenda, in the journal or in a named note, so that no memory need."""
        return self.changed_agenda or (self.name in _KEEPING_TOOLS and not self.has_failed)


# These names are in stored conversations, so they stay even if a tool is renamed.
_AGENDA_TOOLS = (
    *("add_agenda_item", "change_agenda_item", "finish_agenda_item", "cancel_agenda_item", "reopen_agenda_item"),
    *("add_to_list", "tick_off_list", "remove_from_list"),
)
_KEEPING_TOOLS = ("log_entry", "change_entry", "add_to_note", "write_up")
FAILED = "Error: "  # The stored result of a call that failed opens with this, which also tells the model.


@dataclass(frozen=True, kw_only=True)
class RatingRecord(Record):
    TYPE = "rating"
    messages: Sequence[str]
    rating: str  # `good` or `bad`


@dataclass(frozen=True, kw_only=True)
class FocusRecord(Record):
    TYPE = "focus"
    item: str | None  # None ends the focus.


@dataclass(frozen=True, kw_only=True)
class CompactionRecord(Record):
    TYPE = "compaction"
    through: str  # the user's message in the last exchange that left the context
    summaries: Sequence[str]
    unsummarised: Sequence[str] = ()  # the messages that have left the context, and still wait for their summary


@dataclass(frozen=True, kw_only=True)
class LearnedRecord(Record):
    TYPE = "learned"
    messages: Sequence[str]  # what learning has read
    outcomes: Sequence[Mapping[str, str]]  # Each has a `message`, a `result` and perhaps a `note`.


@dataclass(frozen=True, kw_only=True)
class RelearnRecord(Record):
    """The messages that learning read before this record are to be read again."""

    TYPE = "relearn"


@dataclass(frozen=True, kw_only=True)
class ImportRecord(Record):
    TYPE = "import"
    source: str
    source_id: str
    title: str = ""


_CLASSES = {
    kind.TYPE: kind
    for kind in (
        *(MessageRecord, SummaryRecord, MarkRecord, ProfileRecord, AgendaRecord, RecallRecord, ToolRecord),
        *(RatingRecord, FocusRecord, CompactionRecord, LearnedRecord, RelearnRecord, ImportRecord),
    )
}


def encode(records: Iterable[Record]) -> bytes:
    lines = (json.dumps(record.to_json(), ensure_ascii=False) + "\n" for record in records)
    return "".join(lines).encode(errors="replace")


def parse(line: str, number: int) -> Record | None:
    """The record on a line, or None if the line is not a whole record."""
    values = stored_fields(line, number)
    if values is None:
        return None
    kind = _CLASSES.get(values["type"])
    if kind is None:
        return Record(other_fields=values)
    del values["type"]
    if kind is MessageRecord:
        values["role"] = str(values.get("role") or "user").lower()
    known = {name: read(values.pop(name, None)) for name, (_, read) in _fields_of(kind).items()}
    return kind(**known, other_fields=values)


def stored_fields(line: str, number: int) -> dict[str, Any] | None:
    """A line's keys and values as they are stored. A message without an id goes by the `number` of its line."""
    try:
        values = {"type": "message", **json.loads(line)}
        if "\\ud" in line or "\\uD" in line:  # JSON can spell half a surrogate pair, which nothing else can store.
            values = json.loads(json.dumps(values, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, TypeError, RecursionError):
        return None
    if values["type"] not in (MessageRecord.TYPE, SummaryRecord.TYPE):
        return values if isinstance(values["type"], str) else None
    if not isinstance(values.get("text"), str):
        return None
    return values | {"id": str(values.get("id", f"line{number}"))}


def _items_of_type(kind: type, values: Any) -> list[Any]:
    return [value for value in values if isinstance(value, kind)] if isinstance(values, list) else []


def _as_dict(values: Any) -> dict[str, Any]:
    return values if isinstance(values, dict) else {}


def _has_shape(values: Any, *kinds: type) -> bool:
    return isinstance(values, list) and tuple(map(type, values)) == kinds


_Reader = Callable[[Any], Any]
_READERS: dict[object, _Reader] = {
    str: lambda value: "" if value is None else str(value),
    str | None: lambda value: str(value) if value else None,
    bool: bool,
    int: lambda value: value if isinstance(value, int) else 0,
    Sequence[str]: lambda values: _items_of_type(str, values),
    Sequence[Mapping[str, str]]: lambda values: _items_of_type(dict, values),
    Mapping[str, float]: _as_dict,
    Mapping[str, str]: lambda values: {key: str(value) for key, value in _as_dict(values).items()},
    Mapping[str, ShownPart]: lambda values: {
        key: ShownPart(*value) for key, value in _as_dict(values).items() if _has_shape(value, int, int)
    },
    OutsidePage | None: lambda value: OutsidePage(*value) if _has_shape(value, str, int, int) else None,
}


@cache
def _fields_of(kind: type) -> dict[str, tuple[bool, _Reader]]:
    """For each field: whether it is always written, and how its stored value is read."""
    return {
        spec.name: (spec.default is MISSING and spec.default_factory is MISSING, _READERS[spec.type])
        for spec in dataclasses.fields(kind)
        if spec.name != "other_fields"
    }
