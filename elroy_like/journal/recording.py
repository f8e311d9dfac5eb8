"""Adding, correcting and removing entries. Commands, the model's tools, learning and MCP all come here."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.journal import amounts, entries, fields
from elroy_like.journal.amounts import NoAmountError
from elroy_like.journal.entries import JournalEntry
from elroy_like.times import dates
from elroy_like.times.dates import Moment
from elroy_like.times.errors import TimeError
from elroy_like.vault import changes, header, notes
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.merging import LOG_OPERATION
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

MOST_CHARACTERS = 2000


@dataclass(frozen=True)
class EntryDraft:
    """An entry that is not written yet."""

    at: Moment  # in the user's zone
    text: str
    fields: Sequence[tuple[str, str]] = ()

    @property
    def line(self) -> str:
        words = " ".join(text.printable(self.text).split())
        clock = [f"{self.at:%H:%M}"] if isinstance(self.at, datetime) else []
        written = [fields.inline(name, value) for name, value in self.fields]
        line = " ".join(filter(None, ["-", *clock, words, *written]))
        if not (words or written):
            raise ElroyError("There is nothing to log. Give the words.")
        if len(line) > MOST_CHARACTERS:
            raise ElroyError(f"An entry holds {MOST_CHARACTERS:,} characters at most. Keep more with: remember --to")
        return line


@dataclass(frozen=True)
class Logged:
    entry: JournalEntry
    receipt: Receipt


def moment(
    space: Workspace, when: str, now: datetime | None = None, guess: bool = False, day: date | None = None
) -> Moment:
    """The time that some words name, looking back from `now`, or on `day` if they name none. No words mean `now`."""
    now = now or space.now()
    if not when.strip():
        return now
    from elroy_like.times import moments

    try:
        found = moments.read_past(when, now, guess, day)
    except TimeError as error:
        if not day:
            raise
        try:
            found = moments.read_past(f"{when} {day}", now, guess)  # "the day before" counts from the entry's own.
        except TimeError:
            raise error from None
    return found.astimezone(now.tzinfo) if isinstance(found, datetime) else found


def log(space: Workspace, words: str, when: str = "", assignments: Iterable[str] = (), by: str = "user") -> Logged:
    """Add an entry, from the words that were typed for its time and fields."""
    return add(space, EntryDraft(moment(space, when), words, list(fields.typed(assignments))), by)


def add(space: Workspace, draft: EntryDraft, by: str = "user", message: str = "") -> Logged:
    """Add an entry. `message` is the id of the message that told of it."""
    with space.vault.lock():
        change, [entry] = plan(space, [draft], by, message)
        return Logged(entry, space.apply(change))


def plan(
    space: Workspace, drafts: Sequence[EntryDraft], by: str, message: str = ""
) -> tuple[Change, list[JournalEntry]]:
    """The change that adds these entries, and the entries as they will be. The caller holds the write lock."""
    days = _Days(space)
    added = [days.add(draft) for draft in drafts]
    more = f" and {len(added) - 1} more" if len(added) > 1 else ""
    subject = _subject("Log", added[0]) + more
    run = secrets.token_hex(4)  # Without it, two clones that log the same in one second would make the same commit.
    return Change(LOG_OPERATION, subject, days.edits(), by, run, (("Message", message),)), added


def has_logged(space: Workspace, message: str) -> bool:
    """Whether any entry was ever made of this message. One that was undone counts, so that it is not made again."""
    search = ("log", "--fixed-strings", f"--grep=Elroy-Message: {message}", "--format=%B")
    return f"Elroy-Message: {message}" in space.vault.git.run(*search, check=False).splitlines()


def correct(
    space: Workspace,
    entry: JournalEntry,
    words: str = "",
    at: Moment | None = None,
    named: Sequence[tuple[str, str]] = (),
    by: str = "user",
) -> Logged:
    """Change an entry's text, time or fields. What is not given stays."""
    values = {fields.key_of(name): value for name, value in named}
    kept = [(name, values.pop(fields.key_of(name), value)) for name, value in entry.fields]
    new = [(name, value) for name, value in named if fields.key_of(name) in values]
    old = EntryDraft(entry.at(space.settings.zone), entry.text, entry.fields)
    draft = replace(old, at=at or old.at, text=words.strip() or old.text, fields=[*kept, *new])
    if (dates.day_of(draft.at), draft.line) == (entry.day, old.line):
        raise ElroyError("The entry already says that, so nothing was changed.")
    with space.vault.lock():
        days = _Days(space)
        corrected = days.replace(entry, draft)
        return Logged(corrected, space.apply(Change("update", _subject("Correct", corrected), days.edits(), by)))


def remove(space: Workspace, entry: JournalEntry, by: str = "user") -> Receipt:
    with space.vault.lock():
        days = _Days(space)
        days.remove(entry)
        return space.apply(Change("update", _subject("Remove", entry), days.edits(), by))


def find(space: Workspace, wanted: str) -> JournalEntry:
    if entry := entries.with_id(space.catalogue.notes("memory", ["active"]), wanted):
        return entry
    raise ElroyError(f"No entry has the id {text.shorten(wanted)!r}. Find it with: elroy-like journal PERIOD")


def _subject(verb: str, entry: JournalEntry) -> str:
    return f"{verb}: {text.shorten(entry.words, 64)} — {entry.when}"


class _Days:
    """The notes of some days, as they will be. No line but an entry's own is touched."""

    def __init__(self, space: Workspace) -> None:
        self._vault = space.vault
        self._stored: dict[str, bytes | None] = {}
        self._lines: dict[str, list[str]] = {}

    def add(self, draft: EntryDraft) -> JournalEntry:
        path = f"{notes.JOURNAL}/{dates.day_of(draft.at).isoformat()}.md"
        self._read(path).append(draft.line)
        return self._entry(path, draft.line)

    def remove(self, entry: JournalEntry) -> None:
        del self._read(entry.note.path)[self._position(entry)]

    def replace(self, entry: JournalEntry, draft: EntryDraft) -> JournalEntry:
        if dates.day_of(draft.at) != entry.day:
            self.remove(entry)
            return self.add(draft)
        self._read(entry.note.path)[self._position(entry)] = draft.line
        return self._entry(entry.note.path, draft.line)

    def edits(self) -> tuple[Edit, ...]:
        return tuple(
            Edit(path, self._content(path) or None, None if stored is None else files.digest(stored))
            for path, stored in self._stored.items()
        )

    def _read(self, path: str) -> list[str]:
        if path not in self._lines:
            place = self._vault.locate(path)
            stored = self._stored[path] = place.read_bytes() if place.is_file() else None
            if stored and (note := notes.parse(path, stored, date.min)).is_misencoded:
                raise ElroyError(changes.describe_problem(path, note.problem or ""))
            content = notes.as_text(stored or b"").rstrip()
            self._lines[path] = content.split("\n") if content else []
        return self._lines[path]

    def _position(self, entry: JournalEntry) -> int:
        """Of two equal lines, the later."""
        found = [n for n, line in enumerate(self._read(entry.note.path)) if line.strip() == entry.line.strip()]
        if not found:
            raise changes.conflict(entry.note.path)
        return found[-1]

    def _content(self, path: str) -> bytes:
        content = "\n".join(self._lines[path])
        return changes.encode_like(self._stored[path] or b"", f"{content}\n") if content.strip() else b""

    def _entry(self, path: str, line: str) -> JournalEntry:
        """The entry as it will be read. It is an error if it would not be."""
        note = notes.parse(path, self._content(path), date.min)
        if note.status != "active":
            raise ElroyError(f"{path} is {note.status}, so an entry there would not count. Remove its status line.")
        if line not in fields.outside_code(header.split(notes.as_text(self._content(path))).body):
            raise ElroyError(f"{path} ends inside a code block, where an entry would not count. Close the block.")
        if not (entry := entries.of_line(note, line)):
            raise ElroyError("That would be read as a task, and not as an entry. Leave out the box at its start.")
        return entry


def steady_fields(assignments: Iterable[str], in_use: Mapping[str, str | None]) -> list[tuple[str, str]]:
    """Each `NAME=VALUE` under the name that is in use, with its amount in one plain form.

    An amount without a unit takes that of the field's latest entry, as in "and 12.80 on lunch".
    """
    found = []
    for offered, value in fields.typed(assignments):
        name = name_in_use(offered, in_use)
        try:
            number, unit = amounts.read(value)
        except NoAmountError:
            found.append((name, value))
            continue
        if not unit or _stems(unit) == _stems(name):
            unit = in_use.get(name)
        found.append((name, amounts.worded(number, unit, grouped=False)))
    return found


def name_in_use(offered: str, in_use: Iterable[str]) -> str:
    return next((name for name in in_use if _stems(name) == _stems(offered)), offered)


def _stems(name: str) -> list[str]:
    return [text.stem(word) for word in text.words(name)]
