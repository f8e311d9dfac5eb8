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
from elroy_like.sources import file_sets
from elroy_like.sources.file_sets import FileSet, SourceError, SourceFile
from elroy_like.sources.formats import foreign_headers
from elroy_like.sources.formats.json_lists import as_dict, as_dicts, as_str, as_time
from elroy_like.sources.incoming import Chat, ChatMessage, Draft, Incoming, Skipped, note_id
from elroy_like.times import dates
from elroy_like.vault import header, notes
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.records import MarkRecord

DATABASE = "elroy.db"
Row = dict[str, Any]
_TABLES = ("memory", "agendaitem", "reminder", "goal", "message", "userpreference")
_PAUSE = timedelta(hours=3)  # Elroy has one endless conversation; a pause this long starts a new one
_NO_FILE = "Elroy lists it, but its file is gone"


def recognises(file_set: FileSet) -> bool:
    """Whether this is an Elroy home, by its database or else by the header of an agenda file."""
    for file in file_set.files:
        if file.path.name == DATABASE and len(file.path.parts) <= 2:
            return True
        if re.fullmatch(r"agenda/[^/]+\.md", file.name, re.IGNORECASE):
            with suppress(SourceError):
                if re.search(r"(?m)^trigger_(datetime|context):|^status: created\s*$", file_sets.as_text(file.read())):
                    return True
    return False


def read(file_set: FileSet, zone: tzinfo) -> Iterator[Incoming]:
    found = [file for file in file_set.files if file.path.name == DATABASE]
    database = min(found, key=lambda file: len(file.name), default=None)
    if not database:
        yield Skipped(DATABASE, "it is missing, so dates, chats and which memories are superseded are not known")
    rows = _load(file_set, database) if database else defaultdict(list)
    top = database.name.removesuffix(DATABASE) if database else ""
    texts: dict[str, list[tuple[SourceFile, str]]] = {"memories": [], "agenda": []}
    for file in chain(file_set.with_progress(), _memories_elsewhere(file_set, rows["memory"], top)):
        folder = file.name.removeprefix(top).split("/")[0]
        if folder in texts and file.suffix == ".md":
            try:
                texts[folder].append((file, file_sets.as_text(file.read())))
            except SourceError as error:
                yield Skipped(file.name, str(error))
        elif not file.path.name.startswith(DATABASE):
            yield Skipped(file.name, "it is not one of Elroy's memories or agenda items")
    memories = list(_memories(rows["memory"], texts["memories"], zone))
    yield from memories
    yield from _agenda(rows["agendaitem"], texts["agenda"], zone)
    yield from (_agenda_row(name, row, zone) for name in ("reminder", "goal") for row in rows[name])
    yield from _preferences(rows["userpreference"], zone)
    yield from _conversations(rows["message"], [memory for memory in memories if isinstance(memory, Draft)])


def _memories_elsewhere(file_set: FileSet, rows: list[Row], top: str) -> Iterator[SourceFile]:
    """The memories that Elroy's `memory_dir` setting keeps in another folder. Its rows give their whole paths."""
    here = {file.path.name for file in file_set.files if file.name.startswith(f"{top}memories/")}
    for row in rows if file_set.place.is_dir() else ():
        place = Path(as_str(row.get("file_path"))).expanduser()
        found = next((path for path in (place, place.parent / "archive" / place.name) if path.is_file()), None)
        if found and found.is_absolute() and found.suffix == ".md" and found.name not in here:
            here.add(found.name)
            yield file_sets.on_disk(found, f"{top}memories/{found.name}")


def _load(file_set: FileSet, database: SourceFile) -> dict[str, list[Row]]:
    """The rows by table, read from a copy, since reading a database can write beside it. Releases differ in tables."""
    rows = defaultdict(list)
    try:
        with tempfile.TemporaryDirectory(prefix="elroy-like-") as folder:
            for file in file_set.files:
                if file.name in (database.name, f"{database.name}-wal"):
                    with Path(folder, file.path.name).open("wb") as copy:
                        copy.writelines(file.chunks())
            with closing(sqlite3.connect(Path(folder, DATABASE))) as connection:
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda data: data.decode(errors="replace")
                present = {row["name"] for row in connection.execute("SELECT name FROM sqlite_master")}
                for name in present.intersection(_TABLES):
                    rows[name] = [dict(row) for row in connection.execute(f'SELECT * FROM "{name}" ORDER BY id')]
    except (sqlite3.Error, SourceError) as error:
        raise ElroyError(f"{database.place}: {error}. Close Elroy, or restore that file, and try again.") from None
    return rows


def _source_id(kind: str, row: Row) -> str:
    """A row's id. Row numbers start at 1 in every home, so the time tells two homes apart."""
    return f"{kind} {row['id']} {row.get('created_at')}"


def _dated(row: Row, file: SourceFile | None, zone: tzinfo) -> dict[str, Any]:
    created = as_time(row.get("created_at")) or (file.modified if file else None)
    updated = as_time(row.get("updated_at"))
    return {
        "created_at": created and created.astimezone(zone),
        "updated_at": updated.astimezone(zone) if updated and updated != created else None,
        "title": as_str(row.get("name")) or (file.path.stem.replace("_", " ") if file else None),
    }


def _draft(
    folder: str, kind: str, row: Row, file: SourceFile | None, body: str, fields: dict[str, Any], own: str = ""
) -> Draft:
    title = str(fields.get("title") or body)
    path = f"{folder}/{text.slug(title)}.md"
    stated = header.split(f"---\n{own}---\n").fields
    fields = {key: value for key, value in fields.items() if key not in stated}
    if file and not row:
        return Draft(file.name, path, "elroy", file.place, body, fields, own, f"{kind} {file.path.name}")
    return Draft(file.name if file else title, path, "elroy", _source_id(kind, row), body, fields, own)


def _file_name(row: Row) -> str:
    return PureWindowsPath(as_str(row.get("file_path"))).name  # it splits at both kinds of slash


def _json_list(value: Any) -> list[Any]:
    try:
        return found if isinstance(found := json.loads(value), list) else []
    except (ValueError, TypeError):
        return []


def _adopt_without(content: str, *keys: str) -> foreign_headers.Adopted:
    """The file without the fields that are translated into ours."""
    with suppress(ValueError):
        parts = header.split(content)
        if parts.source is not None and not parts.problem:
            content = header.rewrite(content, dict.fromkeys(keys))
    return foreign_headers.adopt(content)


def _memories(rows: list[Row], found: list[tuple[SourceFile, str]], zone: tzinfo) -> Iterator[Incoming]:
    by_id = {str(row["id"]): row for row in rows}
    successors = {
        str(source.get("id")): row
        for row in rows
        for source in as_dicts(_json_list(row.get("source_metadata")))
        if source.get("source_type") == "Memory"
    }

    def memory(row: Row, file: SourceFile | None, content: str, state_row: Row) -> Draft:
        own = _adopt_without(content, "id", "name", "is_active", "sources")
        fields = _dated(row, file, zone)
        is_inactive = bool(state_row) and not state_row.get("is_active")
        if is_inactive and (successor := successors.get(str(state_row["id"]))):
            fields["status"] = "superseded"
            fields["superseded_by"] = note_id("elroy", _source_id("memory", successor))
            fields["valid_until"] = _dated(successor, None, zone)["created_at"]
        elif is_inactive or (not state_row and file and file.path.parent.name == "archive"):
            fields["status"] = "archived"
        folder = "memories/archive" if "status" in fields else "memories/elroy"
        return _draft(folder, "memory", row, file, own.body, fields, own.lines)

    waiting = dict(by_id)
    keyed = [(str(header.split(content).fields.get("id")), file, content) for file, content in found]
    # Of a file and its copy, the row goes to the one with the name that Elroy knows.
    keyed.sort(key=lambda entry: entry[1].path.name != _file_name(by_id.get(entry[0], {})))
    for key, file, content in keyed:
        yield memory(waiting.pop(key, {}), file, content, by_id.get(key, {}))
    for row in waiting.values():
        if as_str(row.get("text")):  # older releases keep the text in the row
            yield memory(row, None, f"---\n---\n{row['text']}", row)
        else:
            yield Skipped(as_str(row.get("name")), _NO_FILE)


def _agenda(rows: list[Row], found: list[tuple[SourceFile, str]], zone: tzinfo) -> Iterator[Incoming]:
    """The agenda's files, joined to their rows by name, since such a file has no id."""
    waiting = {_file_name(row): row for row in rows}
    for file, content in found:
        row = waiting.pop(file.path.name, {})
        in_header = header.split(content).fields
        stated = row | {key: value for key, value in in_header.items() if value not in ("", "null", "~")}
        fields = _dated(row, file, zone) | _schedule(stated, zone)
        translated = ["completed", "status", "trigger_context", "checklist", "closing_comment"]
        if fields["due"]:
            translated.append("trigger_datetime" if isinstance(fields["due"], datetime) else "date")
        own = _adopt_without(content, *translated)
        steps = stated.get("checklist")
        body = _with_steps(own.body, steps if isinstance(steps, list) else [], as_str(stated.get("closing_comment")))
        yield _draft("agenda/elroy", "agenda", row, file, body, fields, own.lines)
    for row in waiting.values():
        yield Skipped(as_str(row.get("name")), _NO_FILE)


def _agenda_row(kind: str, row: Row, zone: tzinfo) -> Draft:
    """A reminder or a goal, which older releases keep in the database alone."""
    paragraphs = [as_str(row.get(key)) for key in ("text", "description", "strategy", "end_condition")]
    updates = [f"- {update}" for update in _json_list(row.get("status_updates"))]
    body = "\n\n".join(filter(None, [*paragraphs, "\n".join(["## Updates\n", *updates]) if updates else ""]))
    fields = _dated(row, None, zone) | _schedule(row, zone)
    return _draft("agenda/elroy", kind, row, None, _with_steps(body, [], as_str(row.get("closing_comment"))), fields)


def _schedule(stated: Row, zone: tzinfo) -> dict[str, Any]:
    when = as_str(stated.get("trigger_context")) or as_str(stated.get("reminder_context"))
    at = as_time(stated.get("trigger_datetime")) or as_time(stated.get("target_completion_time"))
    due: date | None = at and at.astimezone(zone)
    if not due and not when:  # Elroy dates a contextual reminder by the day on which it was made
        with suppress(ValueError):
            due = dates.day_of(dates.parse(as_str(stated.get("date"))))
    return {"status": _status(stated), "due": due, "when": when or None}


def _status(stated: Row) -> str:
    status = as_str(stated.get("status")).lower()
    if status in ("deleted", "cancelled"):
        return "cancelled"
    if status == "completed" or _is_true(stated.get("completed")):
        return "done"
    if _is_true(stated.get("is_active", True)):
        return "open"
    return "cancelled" if status else "done"


def _is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "1")


def _with_steps(body: str, steps: list[Any], closing_comment: str) -> str:
    boxes = []
    for step in (as_dict(step) or {"text": step} for step in steps):
        due = f" (due {step['due_date']})" if as_str(step.get("due_date")) not in ("", "null") else ""
        boxes.append(f"- [{'x' if _is_true(step.get('completed')) else ' '}] {as_str(step.get('text'))}{due}")
    start, heading, updates = body.strip().partition("## Updates")
    if closing_comment:
        heading, updates = "## Updates", f"{updates or chr(10)}\n- Closed: {closing_comment}"
    return "\n\n".join(filter(None, [start.strip(), "\n".join(boxes), heading + updates]))


def _preferences(rows: list[Row], zone: tzinfo) -> Iterator[Incoming]:
    for row in (row for row in rows if row.get("is_active")):
        names = {"preferred_name": "The user likes to be called", "full_name": "The user's full name is"}
        sentences = [f"{phrase} {row[key]}." for key, phrase in names.items() if as_str(row.get(key))]
        if sentences:
            fields = _dated(row, None, zone) | {"type": "preference", "priority": "high"}
            yield _draft("memories/elroy", "name", row, None, " ".join(sentences), fields)
        if persona := as_str(row.get("system_persona")):
            fields = _dated(row, None, zone) | {"title": "Elroy's persona", "origin": "external"}
            yield _draft("documents/elroy", "persona", row, None, persona, fields)


def _conversations(rows: list[Row], memories: list[Draft]) -> Iterator[Chat]:
    refs = {notes.body_hash(memory.body): memory.id for memory in memories}
    by_user = defaultdict(list)
    for row in rows:
        by_user[row.get("user_id")].append(row)
    for own in by_user.values():
        sitting: list[Row] = []
        last = None
        for row in own:
            at = as_time(row.get("created_at")) or last
            if at and last and at - last > _PAUSE:
                yield from _chat(sitting, refs)
                sitting = []
            sitting.append(row)
            last = at
        yield from _chat(sitting, refs)


def _chat(rows: list[Row], memories: dict[str, str]) -> Iterator[Chat]:
    """One conversation. A message that Elroy saved a memory from is tied to it, and hidden once that is superseded."""
    messages: list[ChatMessage] = []
    marks = []
    asked = None
    for row in rows:
        if row.get("role") in ("user", "assistant") and (content := as_str(row.get("content"))):
            messages.append(ChatMessage(str(row["id"]), row["role"], content, as_time(row.get("created_at"))))
            asked = messages[-1] if row["role"] == "user" else asked
        for call in as_dicts(_json_list(row.get("tool_calls"))):
            for arguments in as_dicts(_json_list(f"[{as_dict(call.get('function')).get('arguments')}]")):
                saved = notes.body_hash(as_str(arguments.get("text")))
                if asked and arguments.get("text") and saved in memories:
                    marks.append(MarkRecord(messages=[asked.id], stated=[NoteRef.of(memories[saved], saved)]))
    if messages:
        left_out = {"hidden, system and tool messages": len(rows) - len(messages)} if len(rows) > len(messages) else {}
        yield Chat("elroy", _source_id("message", rows[0]), "", messages, left_out, marks)
