"""An Elroy home: Markdown files for the text, and `elroy.db` for names, dates, what is current and the chat."""

import json
import re
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import date, datetime, timedelta, tzinfo
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.sources import bundles
from elroy_like.sources.bundles import Bundle, Member, UnreadableError
from elroy_like.sources.formats import foreign_headers
from elroy_like.sources.formats.json_lists import moment, table, tables, words
from elroy_like.sources.incoming import Arrival, Draft, Said, Skipped, Talk, note_id
from elroy_like.times import dates
from elroy_like.vault import header, notes
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.records import MarkRecord

DATABASE = "elroy.db"
Row = dict[str, Any]
_TABLES = ("memory", "agendaitem", "reminder", "goal", "message", "userpreference")
_PAUSE = timedelta(hours=3)  # Elroy has one endless conversation; a pause this long starts a new one
_NO_FILE = "Elroy lists it, but its file is gone"


def recognises(bundle: Bundle) -> bool:
    """By its database, or failing that by the header of an agenda file."""
    for member in bundle.members:
        if member.path.name == DATABASE and len(member.path.parts) <= 2:
            return True
        if re.fullmatch(r"agenda/[^/]+\.md", member.name, re.IGNORECASE):
            with suppress(UnreadableError):
                if re.search(r"(?m)^trigger_(datetime|context):|^status: created\s*$", bundles.as_text(member.read())):
                    return True
    return False


def read(bundle: Bundle, zone: tzinfo) -> Iterator[Arrival]:
    found = [member for member in bundle.members if member.path.name == DATABASE]
    database = min(found, key=lambda member: len(member.name), default=None)
    if not database:
        yield Skipped(DATABASE, "it is missing, so dates, chats and which memories are superseded are not known")
    rows = _load(bundle, database) if database else defaultdict(list)
    top = database.name.removesuffix(DATABASE) if database else ""
    texts: dict[str, list[tuple[Member, str]]] = {"memories": [], "agenda": []}
    for member in chain(bundle.each(), _elsewhere(bundle, rows["memory"], top)):
        folder = member.name.removeprefix(top).split("/")[0]
        if folder in texts and member.suffix == ".md":
            try:
                texts[folder].append((member, bundles.as_text(member.read())))
            except UnreadableError as error:
                yield Skipped(member.name, str(error))
        elif not member.path.name.startswith(DATABASE):
            yield Skipped(member.name, "it is not one of Elroy's memories or agenda items")
    memories = list(_memories(rows["memory"], texts["memories"], zone))
    yield from memories
    yield from _agenda(rows["agendaitem"], texts["agenda"], zone)
    yield from (_agenda_row(name, row, zone) for name in ("reminder", "goal") for row in rows[name])
    yield from _preferences(rows["userpreference"], zone)
    yield from _conversations(rows["message"], [memory for memory in memories if isinstance(memory, Draft)])


def _elsewhere(bundle: Bundle, rows: list[Row], top: str) -> Iterator[Member]:
    """The memories that Elroy's `memory_dir` setting keeps in another folder. Its rows give their whole paths."""
    here = {member.path.name for member in bundle.members if member.name.startswith(f"{top}memories/")}
    for row in rows if bundle.place.is_dir() else ():
        place = Path(words(row.get("file_path"))).expanduser()
        found = next((each for each in (place, place.parent / "archive" / place.name) if each.is_file()), None)
        if found and found.is_absolute() and found.suffix == ".md" and found.name not in here:
            here.add(found.name)
            yield bundles.on_disk(found, f"{top}memories/{found.name}")


def _load(bundle: Bundle, database: Member) -> dict[str, list[Row]]:
    """From a copy: even reading a database can write beside it. Older releases have other tables and columns."""
    rows = defaultdict(list)
    try:
        with tempfile.TemporaryDirectory(prefix="elroy-like-") as folder:
            for member in bundle.members:
                if member.name in (database.name, f"{database.name}-wal"):
                    with Path(folder, member.path.name).open("wb") as copy:
                        copy.writelines(member.chunks())
            with closing(sqlite3.connect(Path(folder, DATABASE))) as connection:
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda data: data.decode(errors="replace")
                present = {row["name"] for row in connection.execute("SELECT name FROM sqlite_master")}
                for name in present.intersection(_TABLES):
                    rows[name] = [dict(row) for row in connection.execute(f'SELECT * FROM "{name}" ORDER BY id')]
    except (sqlite3.Error, UnreadableError) as error:
        raise ElroyError(f"{database.place}: {error}. Close Elroy, or restore that file, and try again.") from None
    return rows


def _source_id(kind: str, row: Row) -> str:
    """Row numbers start at 1 in every home, so the time tells two homes apart."""
    return f"{kind} {row['id']} {row.get('created_at')}"


def _dated(row: Row, member: Member | None, zone: tzinfo) -> dict[str, Any]:
    created = moment(row.get("created_at")) or (member.modified if member else None)
    updated = moment(row.get("updated_at"))
    return {
        "created_at": created and created.astimezone(zone),
        "updated_at": updated.astimezone(zone) if updated and updated != created else None,
        "title": words(row.get("name")) or (member.path.stem.replace("_", " ") if member else None),
    }


def _draft(
    folder: str, kind: str, row: Row, member: Member | None, body: str, fields: dict[str, Any], own: str = ""
) -> Draft:
    title = str(fields.get("title") or body)
    path = f"{folder}/{text.slug(title)}.md"
    stated = header.split(f"---\n{own}---\n").fields
    fields = {key: value for key, value in fields.items() if key not in stated}
    if member and not row:
        return Draft(member.name, path, "elroy", member.place, body, fields, own, f"{kind} {member.path.name}")
    return Draft(member.name if member else title, path, "elroy", _source_id(kind, row), body, fields, own)


def _file_name(row: Row) -> str:
    return PureWindowsPath(words(row.get("file_path"))).name  # it splits at both kinds of slash


def _listed(value: Any) -> list[Any]:
    try:
        return found if isinstance(found := json.loads(value), list) else []
    except (ValueError, TypeError):
        return []


def _without(content: str, *keys: str) -> foreign_headers.Adopted:
    """The file without the fields that are translated into ours."""
    with suppress(ValueError):
        parts = header.split(content)
        if parts.source is not None and not parts.problem:
            content = header.rewrite(content, dict.fromkeys(keys))
    return foreign_headers.adopt(content)


def _memories(rows: list[Row], found: list[tuple[Member, str]], zone: tzinfo) -> Iterator[Arrival]:
    by_id = {str(row["id"]): row for row in rows}
    successors = {
        str(source.get("id")): row
        for row in rows
        for source in tables(_listed(row.get("source_metadata")))
        if source.get("source_type") == "Memory"
    }

    def memory(row: Row, member: Member | None, content: str, standing: Row) -> Draft:
        own = _without(content, "id", "name", "is_active", "sources")
        fields = _dated(row, member, zone)
        if standing and not standing.get("is_active") and (successor := successors.get(str(standing["id"]))):
            fields["status"] = "superseded"
            fields["superseded_by"] = note_id("elroy", _source_id("memory", successor))
            fields["valid_until"] = _dated(successor, None, zone)["created_at"]
        elif not standing.get("is_active") if standing else member and member.path.parent.name == "archive":
            fields["status"] = "archived"
        folder = "memories/archive" if "status" in fields else "memories/elroy"
        return _draft(folder, "memory", row, member, own.body, fields, own.lines)

    waiting = dict(by_id)
    keyed = [(str(header.split(content).fields.get("id")), member, content) for member, content in found]
    # Of a file and its copy, the row goes to the one with the name that Elroy knows.
    for key, member, content in sorted(keyed, key=lambda it: it[1].path.name != _file_name(by_id.get(it[0], {}))):
        yield memory(waiting.pop(key, {}), member, content, by_id.get(key, {}))
    for row in waiting.values():
        if words(row.get("text")):  # older releases keep the text in the row
            yield memory(row, None, f"---\n---\n{row['text']}", row)
        else:
            yield Skipped(words(row.get("name")), _NO_FILE)


def _agenda(rows: list[Row], found: list[tuple[Member, str]], zone: tzinfo) -> Iterator[Arrival]:
    """An agenda file has no id, so here the name is all there is to join on."""
    waiting = {_file_name(row): row for row in rows}
    for member, content in found:
        row = waiting.pop(member.path.name, {})
        stated = {**row, **{k: v for k, v in header.split(content).fields.items() if v not in ("", "null", "~")}}
        fields = _dated(row, member, zone) | _schedule(stated, zone)
        translated = ["completed", "status", "trigger_context", "checklist", "closing_comment"]
        translated += ["trigger_datetime"] if isinstance(fields["due"], datetime) else ["date"] * bool(fields["due"])
        own = _without(content, *translated)
        steps = stated.get("checklist")
        body = _with_steps(own.body, steps if isinstance(steps, list) else [], words(stated.get("closing_comment")))
        yield _draft("agenda/elroy", "agenda", row, member, body, fields, own.lines)
    for row in waiting.values():
        yield Skipped(words(row.get("name")), _NO_FILE)


def _agenda_row(kind: str, row: Row, zone: tzinfo) -> Draft:
    """A reminder or a goal, which older releases keep in the database alone."""
    said = [words(row.get(key)) for key in ("text", "description", "strategy", "end_condition")]
    updates = [f"- {update}" for update in _listed(row.get("status_updates"))]
    body = "\n\n".join(filter(None, [*said, "\n".join(["## Updates\n", *updates]) if updates else ""]))
    fields = _dated(row, None, zone) | _schedule(row, zone)
    return _draft("agenda/elroy", kind, row, None, _with_steps(body, [], words(row.get("closing_comment"))), fields)


def _schedule(stated: Row, zone: tzinfo) -> dict[str, Any]:
    when = words(stated.get("trigger_context")) or words(stated.get("reminder_context"))
    at = moment(stated.get("trigger_datetime")) or moment(stated.get("target_completion_time"))
    due: date | None = at and at.astimezone(zone)
    if not due and not when:  # Elroy dates a contextual reminder by the day on which it was made
        with suppress(ValueError):
            due = dates.day_of(dates.parse(words(stated.get("date"))))
    status = words(stated.get("status")).lower()
    if status in ("deleted", "cancelled"):
        status = "cancelled"
    elif status == "completed" or _is_true(stated.get("completed")):
        status = "done"
    else:
        status = "open" if _is_true(stated.get("is_active", True)) else "cancelled" if status else "done"
    return {"status": status, "due": due, "when": when or None}


def _is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "1")


def _with_steps(body: str, steps: list[Any], closing_comment: str) -> str:
    boxes = []
    for step in (table(step) or {"text": step} for step in steps):
        due = f" (due {step['due_date']})" if words(step.get("due_date")) not in ("", "null") else ""
        boxes.append(f"- [{'x' if _is_true(step.get('completed')) else ' '}] {words(step.get('text'))}{due}")
    start, heading, updates = body.strip().partition("## Updates")
    if closing_comment:
        heading, updates = "## Updates", f"{updates or chr(10)}\n- Closed: {closing_comment}"
    return "\n\n".join(filter(None, [start.strip(), "\n".join(boxes), heading + updates]))


def _preferences(rows: list[Row], zone: tzinfo) -> Iterator[Arrival]:
    for row in (row for row in rows if row.get("is_active")):
        names = {"preferred_name": "The user likes to be called", "full_name": "The user's full name is"}
        said = [f"{phrase} {row[key]}." for key, phrase in names.items() if words(row.get(key))]
        if said:
            fields = _dated(row, None, zone) | {"type": "preference", "priority": "high"}
            yield _draft("memories/elroy", "name", row, None, " ".join(said), fields)
        if persona := words(row.get("system_persona")):
            fields = _dated(row, None, zone) | {"title": "Elroy's persona", "origin": "external"}
            yield _draft("documents/elroy", "persona", row, None, persona, fields)


def _conversations(rows: list[Row], memories: list[Draft]) -> Iterator[Talk]:
    refs = {notes.body_hash(memory.body): memory.id for memory in memories}
    by_user = defaultdict(list)
    for row in rows:
        by_user[row.get("user_id")].append(row)
    for own in by_user.values():
        sitting: list[Row] = []
        last = None
        for row in own:
            at = moment(row.get("created_at")) or last
            if at and last and at - last > _PAUSE:
                yield from _talk(sitting, refs)
                sitting = []
            sitting.append(row)
            last = at
        yield from _talk(sitting, refs)


def _talk(rows: list[Row], memories: dict[str, str]) -> Iterator[Talk]:
    """A message from which Elroy saved a memory is tied to it, and so is not recalled once that is superseded."""
    messages: list[Said] = []
    marks = []
    asked = None
    for row in rows:
        if row.get("role") in ("user", "assistant") and (content := words(row.get("content"))):
            messages.append(Said(str(row["id"]), row["role"], content, moment(row.get("created_at"))))
            asked = messages[-1] if row["role"] == "user" else asked
        for call in tables(_listed(row.get("tool_calls"))):
            for arguments in tables(_listed(f"[{table(call.get('function')).get('arguments')}]")):
                saved = notes.body_hash(words(arguments.get("text")))
                if asked and arguments.get("text") and saved in memories:
                    marks.append(MarkRecord(messages=[asked.id], stated=[NoteRef.of(memories[saved], saved)]))
    if messages:
        left_out = {"hidden, system and tool messages": len(rows) - len(messages)} if len(rows) > len(messages) else {}
        yield Talk("elroy", _source_id("message", rows[0]), "", messages, left_out, marks)
