"""Reading the journal's entries: the list lines of the notes in `memories/journal/`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from typing import Any

from elroy_like.index.scope import Scope
from elroy_like.journal import fields
from elroy_like.times.dates import Moment
from elroy_like.vault import notes
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

_ENTRY = re.compile(
    r"\s*(?:[-*+•]|\d+[.)])\s+(?!\[[ -]\]\s)(?:\[[xX]\]\s+)?"
    r"(?:[*_]*(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::\d\d)?\s?(?P<half>[aApP][mM]\b)?[*_]*(?:\s*[-–—:]\s|\s|$))?"
    r"(?P<rest>.*)"
)
_ID = re.compile(r"j[0-9a-f]{7}")


@dataclass(frozen=True)
class JournalEntry:
    note: Note
    line: str
    day: date
    time: time | None
    text: str
    fields: Sequence[tuple[str, str]]

    @property
    def ref(self) -> NoteRef:
        return NoteRef.of(self.note.id, self.note.entry_hash(self.line))

    @property
    def id(self) -> str:
        """It comes from the day and the line, so it is not stored, and two equal entries share it."""
        return id_of(self.ref.body_hash)

    @property
    def words(self) -> str:
        """The text with its fields, as the line has them."""
        return " ".join([self.text, *(f"[{name}:: {value}]" for name, value in self.fields)]).strip()

    @property
    def when(self) -> str:
        return f"{self.day:%a} {self.day.day} {self.day:%b %Y}" + (f" {self.time:%H:%M}" if self.time else "")

    def at(self, zone: tzinfo) -> Moment:
        return datetime.combine(self.day, self.time, zone) if self.time else self.day

    @property
    def values(self) -> dict[str, str]:
        """The fields by name. The values of one that stands twice are joined."""
        return {name: ", ".join(value for other, value in self.fields if other == name) for name, _ in self.fields}

    def as_dict(self, zone: tzinfo) -> dict[str, Any]:
        """The entry as `--json` prints it."""
        return {"at": self.at(zone).isoformat(), "text": self.text, "fields": self.values, "path": self.note.path}


def id_of(entry_hash: str) -> str:
    return f"j{entry_hash[:7]}"


def of_line(note: Note, line: str) -> JournalEntry | None:
    """The entry on a line of a day's note. An open task is none, since it has not happened."""
    if not (note.journal_day and (found := _ENTRY.fullmatch(line)) and found["rest"].strip()):
        return None
    clock = None
    if found["hour"]:
        hour, half = int(found["hour"]), (found["half"] or "").lower()
        clock = time(hour % 12 + (12 if half == "pm" else 0) if half else hour, int(found["minute"]))
    named, words = fields.in_line(line), fields.without_inline(found["rest"])
    is_only_a_field = bool(named) and words == " ".join(found["rest"].split())
    return JournalEntry(note, line, note.journal_day, clock, "" if is_only_a_field else words, named)


def of_notes(days: Iterable[Note]) -> Iterator[JournalEntry]:
    for note in (note for note in days if note.journal_day):
        yield from filter(None, (of_line(note, line) for line in fields.outside_code(note.body)))


def between(space: Workspace, days: tuple[date, date] | None = None) -> list[JournalEntry]:
    """The entries of these days, or of all, in order of time."""
    found = space.catalogue.notes("memory", ["active"], Scope(folder=notes.JOURNAL, days=days))
    for note in found:
        if doubt := doubt_about(note):
            space.reporter.notice(f"{note.path} is left out: {doubt}.")
    sound = (note for note in found if not doubt_about(note))
    return sorted(of_notes(sound), key=lambda entry: (entry.day, entry.time or time()))


def of_period(space: Workspace, period: str) -> list[JournalEntry]:
    """The entries of a period in the user's words, or with no words, of today."""
    return between(space, span_of(space, period) or (space.today(), space.today()))


def span_of(space: Workspace, period: str) -> tuple[date, date] | None:
    """The first and last day of a past period, or None if there are no words."""
    if not period.strip():
        return None
    from elroy_like.times import periods

    found = periods.read_past(period, space.now())
    return found.first, found.last


def doubt_about(note: Note) -> str:
    """Why a note's lines may stand twice in the vault, if they may."""
    if notes.CONFLICT_MARK.search(note.path):
        return "it is a conflict's second version. Move what is new to the first, and delete it"
    return f"{notes.CONFLICTED}. Edit them out" if notes.MARKERS.search(note.body) else ""


def with_id(among: Iterable[Note], wanted: str) -> JournalEntry | None:
    return next((entry for entry in of_notes(among) if entry.id == wanted), None) if _ID.fullmatch(wanted) else None
