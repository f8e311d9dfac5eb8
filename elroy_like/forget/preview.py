"""The lines that tell the user what a forget will take."""

from collections.abc import Sequence

from elroy_like import text
from elroy_like.forget.finding.trimming import Trim
from elroy_like.forget.plan import Removals
from elroy_like.vault.notes import Note

_ROWS_SHOWN = 30
_ROLES = {"user": "you said", "assistant": "reply"}


def lines(removals: Removals) -> list[str]:
    """A line for each thing that will go, up to a screenful of each kind."""
    notes = [(_label(note), f"{text.shorten(note.title, 100)} {_id(removals, note)}") for note in removals.notes]
    parts = [("part", f"{_describe_trim(trim)} {_id(removals, trim.note)}") for trim in removals.trims]
    whole = [("conversation", f"{c.id}, {text.counted(len(c.messages), 'message')}") for c in removals.conversations]
    messages = [(_ROLES.get(m.role, m.role), f"{text.shorten(m.text, 100)} ({m.id})") for m in removals.messages]
    return [*_table(notes), *_table(parts), *_table(whole), *_table(messages)]


def offer(removals: Removals) -> list[str]:
    rows = [(note.kind, f"{text.shorten(note.title, 100)} ({note.id})") for note in removals.related]
    return ["These came from the same messages, or are close to it:", *_table(rows)]


def _label(note: Note) -> str:
    if "merged_into" in note.fields:
        return "original"
    return note.kind if note.status in ("active", "open") else note.status


def _id(removals: Removals, note: Note) -> str:
    return f"({note.id}, in the profile)" if note.id in removals.in_profile else f"({note.id})"


def _describe_trim(trim: Trim) -> str:
    fields = [key for key in trim.fields if key != "merged_into"]
    lost = f"“{text.shorten(trim.removed, 80)}”" if trim.removed else f"words in its {', '.join(fields) or 'name'}"
    return f"{lost}, of a note that keeps “{text.shorten(trim.body, 80)}”"


def _table(rows: Sequence[tuple[str, str]]) -> list[str]:
    shown = list(rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        shown.append(("", f"and {len(rows) - _ROWS_SHOWN:,} more"))
    return [f"  {text.shorten(label, 12):<12}  {words}" for label, words in shown]
