"""The lines that tell the user what a forget will take."""

from collections.abc import Sequence

from elroy_like import text
from elroy_like.forget.finding.trimming import Trim
from elroy_like.forget.plan import Losses
from elroy_like.vault.notes import Note

_SHOWN = 30
_WORDS_SHOWN = 8
_ROLES = {"user": "you said", "assistant": "reply"}


def lines(losses: Losses) -> list[str]:
    """A line for each thing that will go, up to a screenful of each kind."""
    conversations = [f"{each.id}, {text.counted(len(each.messages), 'message')}" for each in losses.conversations]
    return [
        *_listed([(_label(note), f"{text.shorten(note.title, 100)} {_id(losses, note)}") for note in losses.notes]),
        *_listed([("part", f"{_cut(trim)} {_id(losses, trim.note)}") for trim in losses.trims]),
        *_listed([("conversation", each) for each in conversations]),
        *_listed([(_ROLES.get(m.role, m.role), f"{text.shorten(m.text, 100)} ({m.id})") for m in losses.messages]),
    ]


def offer(losses: Losses) -> list[str]:
    rows = [(note.kind, f"{text.shorten(note.title, 100)} ({note.id})") for note in losses.related]
    return ["These came from the same messages, or are close to it:", *_listed(rows)]


def caution(losses: Losses) -> str:
    """Empty unless the text matches inside other words."""
    if not (words := losses.longer_words):
        return ""
    listed = ", ".join(f"“{text.shorten(word, 40)}”" for word in words[:_WORDS_SHOWN])
    more = f" and {len(words) - _WORDS_SHOWN:,} more" if len(words) > _WORDS_SHOWN else ""
    return f"The text also matches inside other words: {listed}{more}. To leave those alone, add --whole-words."


def _label(note: Note) -> str:
    if "merged_into" in note.fields:
        return "original"
    return note.kind if note.status in ("active", "open") else note.status


def _id(losses: Losses, note: Note) -> str:
    return f"({note.id}, in the profile)" if note.id in losses.in_profile else f"({note.id})"


def _cut(trim: Trim) -> str:
    fields = [key for key in trim.fields if key != "merged_into"]
    lost = f"“{text.shorten(trim.removed, 80)}”" if trim.removed else f"words in its {', '.join(fields) or 'name'}"
    return f"{lost}, of a note that keeps “{text.shorten(trim.body, 80)}”"


def _listed(rows: Sequence[tuple[str, str]]) -> list[str]:
    shown = list(rows[:_SHOWN])
    if len(rows) > _SHOWN:
        shown.append(("", f"and {len(rows) - _SHOWN:,} more"))
    return [f"  {text.shorten(label, 12):<12}  {words}" for label, words in shown]
