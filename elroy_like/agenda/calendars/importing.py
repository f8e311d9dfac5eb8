"""Bringing a calendar into the agenda. Importing again updates by UID, and keeps what the user did meanwhile."""

import json
import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from elroy_like import files, text
from elroy_like.agenda import items
from elroy_like.agenda.calendars import components, entries, exporting
from elroy_like.agenda.calendars.entries import CalendarEntry
from elroy_like.errors import ElroyError
from elroy_like.vault import changes, notes, visibility
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.git.git_log import History
from elroy_like.vault.notes import Note
from elroy_like.vault.schedule import as_written
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

_FOLDER = "agenda/calendar"


@dataclass
class Imported:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    left: int = 0  # closed, because a followed calendar no longer has them
    skipped: list[tuple[str, str]] = field(default_factory=list)  # what, and why
    unreadable: set[tuple[str, str]] = field(default_factory=set)  # those of the skipped that had a fault
    receipt: Receipt | None = None  # None in a dry run, or if nothing changed


def import_calendar(
    space: Workspace,
    data: bytes,
    dry_run: bool = False,
    run_id: str | None = None,
    operation: str = "import",
    followed: str = "",
) -> Imported:
    """Import a calendar as one commit. Bad entries are skipped and named; an unreadable file raises ElroyError.

    `followed` is the id of a calendar that is kept current. Its items are marked with it, and closed when they leave.
    """
    run = _Import(
        space,
        set(re.findall(rf"(?m)^{exporting.VERSION}:(\w+)", files.decode(data))),
        exporting.PRODUCT.encode() in data,
        followed,
    )
    found = []
    try:
        with space.reporter.progress("Reading the calendar", data.count(b"\nUID")) as advance:
            for entry in entries.read(data, space.now(), run.skip):
                found.append(entry)
                advance(1)
    except ValueError as error:
        raise ElroyError(f"{error}; export it from your calendar again") from None
    for doubt in sorted({entry.doubt for entry in found} - {""}):
        space.reporter.notice(text.shorten(doubt, 300))
    run.plan(found)
    if followed:
        run.close_what_left(found, components.uids(data))
    result = run.result
    if run.edits and not dry_run:
        subject = f"Import {text.counted(len(run.edits), 'agenda item')} from a calendar"
        result.receipt = space.apply(Change(operation, subject, tuple(run.edits.values()), "import", run_id))
    return result


class _Import:
    """The plan of one import: the edits to make, and the counts to report."""

    def __init__(self, space: Workspace, exported_versions: set[str], is_our_export: bool, followed: str) -> None:
        self._followed = followed
        self._exported_versions = exported_versions
        self._is_our_export = is_our_export
        self._deleted = History(space.vault).deleted()
        self.result = Imported()
        self.edits: dict[str, Edit] = {}
        self._space = space
        self._forgotten = visibility.read_forgotten(space.vault)
        self._notes = sorted(space.catalogue.notes("agenda"), key=lambda note: -len(note.path))
        self._by_uid = {exporting.own_uid(note): note for note in self._notes}  # of copies, the shortest path wins

    def skip(self, what: str, why: str, is_fault: bool = True) -> None:
        self.result.skipped.append((text.shorten(what) or "an entry", why))
        if is_fault:
            self.result.unreadable.add(self.result.skipped[-1])

    def plan(self, found: Sequence[CalendarEntry]) -> None:
        paired = [(entry, self._by_uid.get(entry.key)) for entry in found]
        differing = {note.get("uid") or note.id for entry, note in paired if note and _differs(entry, note)}
        ours = self._as_exported(differing)
        masters = {entry.uid for entry in found if not entry.replaces}
        # An older file must not undo a newer one.
        stale = {entry.uid for entry, note in paired if note and not entry.replaces and self._is_older(entry, note)}
        for entry, note in paired:
            own_id = entry.uid.removesuffix(notes.UID_SUFFIX)
            keys = {_note_id(entry.key), _note_id(entry.uid), own_id, "" if note else visibility.import_key(own_id)}
            try:
                if self._forgotten & keys:
                    self.skip(_note_id(entry.key), "you had it forgotten", is_fault=False)
                elif not (note or entry.replaces or keys.isdisjoint(self._deleted)):
                    self.skip(entry.title, "you deleted it from the vault", is_fault=False)
                elif note and (not _differs(entry, note) or ours.get(entry.key) == entry.digest):
                    self.result.unchanged += 1
                    if self._followed and not note.get("followed_from"):
                        self._revise(note, {"followed_from": self._followed}, None, is_counted=False)
                elif entry.uid in stale or (note and self._is_older(entry, note)):
                    self.skip(entry.title, "the vault has a newer version of it", is_fault=False)
                elif note:
                    self._update(note, entry)
                else:
                    self._add(entry)
            except ElroyError as error:
                self.skip(entry.title, str(error).rstrip("."))
        self._skip_in_stored_series([entry for entry in found if entry.uid not in masters])
        self._drop_reverted(masters - stale, {note.id for _, note in paired if note})

    def close_what_left(self, found: Sequence[CalendarEntry], uids: Set[str]) -> None:
        """Cancel the items whose UID is gone. A past event is only closed, since many calendars drop those."""
        own = [note for note in self._notes if note.get("followed_from") == self._followed and note.status == "open"]
        if own and not found:
            raise ElroyError("the calendar is empty, which may be a mistake of its server's")
        present, now = {*uids, *(entry.uid for entry in found)}, self._space.now()
        for note in (note for note in own if note.get("uid") not in present and note.path not in self.edits):
            item = items.of(note, self._space.settings.zone)
            is_past = item.is_event and item.schedule and not item.current(now)
            status = "done" if is_past else "cancelled"
            fields = {"status": status, "done_at": note.get_date("due") if is_past else None}
            _, body_hash, *_ = f"{note.get('source_hash')}-".split("-")
            stamp = f"-{body_hash}-{status}"  # By it the item opens again if it returns.
            self._revise(note, fields | {"source_hash": stamp}, None, is_counted=False)
            self.result.left += 1

    def _is_older(self, entry: CalendarEntry, note: Note) -> bool:
        """Whether the vault's version is newer. It is if the entry was exported from it, and it has changed since."""
        is_exported = self._is_our_export or entry.uid.endswith(notes.UID_SUFFIX)
        if is_exported and exporting.version_of(note) not in self._exported_versions:
            return entry.sequence <= exporting.sequence_of(note)
        return 0 <= entry.sequence < exporting.sequence_of(note)

    def _as_exported(self, series: set[str]) -> dict[str, str]:
        """By key, the digests of these series after a round trip through our export. Importing those is no change."""
        space = self._space
        among = [items.of(note, space.settings.zone) for note in self._notes if (note.get("uid") or note.id) in series]
        back = entries.read(exporting.calendar_of(among, space.now()), space.now(), lambda what, why: None)
        return {entry.key: entry.digest for entry in back}

    def _add(self, entry: CalendarEntry) -> None:
        key = _note_id(entry.key)
        known_by = {"uid": entry.uid, "recurrence_id": entry.recurrence_id, "followed_from": self._followed}
        fields = {"id": key, "created_at": self._space.now(), **entry.fields, "origin": "external", **known_by}
        lines = [f"{name}: {_yaml(value)}\n" for name, value in (fields | _stamps(entry)).items() if value]
        content = f"---\n{''.join(lines)}---\n{entry.body}\n".encode()
        path = f"{_FOLDER}/{text.slug(entry.title)}-{key}.md"
        if len(content) > notes.MAX_NOTE_BYTES:
            raise ElroyError(f"a note can hold {notes.MAX_NOTE_BYTES // 10**6} MB at most")
        if problem := notes.parse(path, content, self._space.today()).problem:
            raise ElroyError(problem)
        if path in self.edits or self._space.vault.locate(path).exists():
            raise ElroyError(f"{path} is in its place")
        self.edits[path] = Edit(path, content)
        self.result.added += 1

    def _update(self, note: Note, entry: CalendarEntry) -> None:
        fields = {
            **entry.fields,
            **_stamps(entry),
            "followed_from": self._followed or note.get("followed_from") or None,
        }
        # Keep what the user did: fields that the calendar never had, and finishing or cancelling the item.
        for key in ("tags", "when", "alarm_minutes", "location", "url"):
            if not fields[key] and (key not in ("location", "url") or not note.get("uid")):
                del fields[key]
        stamps = dict(zip(("entry", "body", "status"), note.get("source_hash").split("-"), strict=False))
        body_hash, status = stamps.get("body", ""), stamps.get("status", "")
        is_moved = note.get_date("due") != entry.fields["due"]
        if entry.fields["status"] == "open" and note.status != status and not is_moved:
            del fields["status"]
        if is_moved:
            fields["snoozed_until"] = None
        is_edited = note.body_hash not in (body_hash, notes.body_hash(entry.body)) and bool(note.get("uid"))
        if is_edited and body_hash != notes.body_hash(entry.body):
            self._space.reporter.notice(f"{note.path}: its text changed both here and in the calendar. Yours is kept.")
        self._revise(note, fields, None if is_edited else entry.body)

    def _skip_in_stored_series(self, lone: Sequence[CalendarEntry]) -> None:
        """Make a series from another file skip the occurrences that these entries change, as an invitation can."""
        for uid in dict.fromkeys(entry.uid for entry in lone if entry.uid in self._by_uid):
            master = items.of(self._by_uid[uid], self._space.settings.zone)
            if not master.schedule or master.problem:
                continue
            replaced = [entry.replaces for entry in lone if entry.uid == uid and entry.replaces]
            named = [entries.occurrence_named(master.schedule, moment) for moment in replaced]
            if new := [as_written(moment, master.zone).isoformat() for moment in named if master.schedule.has(moment)]:
                self._revise(master.note, {"except": [*master.note.get_list("except"), *new]}, None)

    def _drop_reverted(self, series: set[str], kept: set[str]) -> None:
        """Remove changed occurrences that their series no longer has. One that the user wrote in is only cancelled."""
        for note in self._notes:
            is_reverted = note.get("recurrence_id") and note.get("uid") in series and note.id not in kept
            if not is_reverted or note.status != "open":
                continue
            if note.body_hash in note.get("source_hash"):
                self.edits[note.path] = changes.remove(note)
                self.result.updated += 1
            else:
                self._revise(note, {"status": "cancelled", "source_hash": "-none-cancelled"}, None)

    def _revise(self, note: Note, fields: dict[str, Any], body: str | None, is_counted: bool = True) -> None:
        plan = changes.revise(self._space.vault.root, note, self._space.now(), fields, body)
        self.edits[note.path] = plan.edits[0]
        self.result.updated += is_counted


def _note_id(key: str) -> str:
    return "c" + files.digest(key)[:9]


def _differs(entry: CalendarEntry, note: Note) -> bool:
    return not note.get("source_hash").startswith(entry.digest)


def _stamps(entry: CalendarEntry) -> dict[str, Any]:
    """The fields by which the next import tells what changed in the calendar from what the user changed."""
    source_hash = f"{entry.digest}-{notes.body_hash(entry.body)}-{entry.fields['status']}"
    return {"sequence": entry.sequence if entry.sequence > 0 else None, "source_hash": source_hash}


def _yaml(value: Any) -> str:
    """A header value as YAML. Most are written as JSON, which is valid YAML and many times quicker to write."""
    if isinstance(value, date):
        return value.isoformat()
    is_bare_word = value in ("event", "open", "done", "cancelled", "external")
    return value if is_bare_word else json.dumps(value, ensure_ascii=False)
