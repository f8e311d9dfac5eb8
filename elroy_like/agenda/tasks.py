"""Tasks with a date that stand in notes, as Obsidian Tasks, Dataview and Logseq write them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from elroy_like import files
from elroy_like.journal import fields
from elroy_like.times import dates
from elroy_like.times.dates import Moment
from elroy_like.vault import changes, notes
from elroy_like.vault.changes import Edit
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message
from elroy_like.workspace import Workspace

_BOX = re.compile(r"[\s>]*(?:[-*+]|\d+[.)])\s+\[(?P<mark>[^\]])\]\s+(?P<text>.*)")
_KEYWORD = re.compile(r"\s*(?:[-*+]\s+)?(?P<mark>TODO|LATER|NOW|DOING|WAIT(?:ING)?|DONE|CANCELL?ED)\s+(?P<text>.*)")
_DUE = re.compile(
    r"(?:(?:📅|📆|🗓)\ufe0f?\s*|(?i:[\[(]due::)\s*|DEADLINE:\s*<)(?:\[\[)?"
    r"(?P<day>\d{4}-\d\d?-\d\d?)(?:\]\])?(?: [^\W\d]+(?=[ >]))?(?:[T ](?P<time>\d\d?:\d\d))?"
)
_DETAILS = re.compile(
    r"(?:📅|📆|🗓|⏳|🛫|➕|✅|❌|🔁|🔺|⏫|🔼|🔽|⏬|🆔|⛔|DEADLINE:|SCHEDULED:).*|\s\^[\w-]+$|^\[#[ABC]\]"
)
_DONE_ON = re.compile(r"(?:✅\s*|completion::\s*)(\d{4}-\d\d-\d\d)")
_NEW_BLOCK = re.compile(r"\s*(?:[-*+#]|\d+[.)]|$)")
_CLOSED = {
    "x": "done",
    "X": "done",
    "DONE": "done",
    "-": "cancelled",
    "CANCELED": "cancelled",
    "CANCELLED": "cancelled",
}
_MARKS = {"open": (" ", "TODO"), "done": ("x", "DONE"), "cancelled": ("-", "CANCELED")}
_ID = re.compile(r"t[0-9a-f]{8}")
_SIGNS = ("📅", "📆", "🗓", "due::", "DEADLINE:")


@dataclass(frozen=True)
class Task(Note):
    """A task as an agenda item. Its `path` and `digest` are those of the note that it stands in."""

    holder: Note | None = None
    line: int = 0  # the index, in the holder's body, of the line with its box
    due_line: int = 0

    @property
    def kind(self) -> str:
        return "agenda"

    @cached_property
    def file_name(self) -> str:
        return ""


def of_vault(space: Workspace) -> list[Task]:
    """The tasks in the live memories and open agenda items. Those in documents are other people's."""
    today = space.today()
    holders = (note for note in space.catalogue.live_notes_with(_SIGNS) if note.status_on(today) != "expired")
    return [task for note in holders if not notes.CONFLICT_MARK.search(note.path) for task in in_note(note)]


def items_with_ids(space: Workspace, ids: Iterable[str]) -> dict[str, Note | Message]:
    """Like the catalogue's `items`, with the tasks that have these ids too."""
    found = space.catalogue.items(wanted := set(ids))
    if any(map(_ID.fullmatch, wanted - found.keys())):
        found |= {task.id: task for task in of_vault(space) if task.id in wanted}
    return found


def in_note(note: Note) -> Iterator[Task]:
    lines, seen = note.body.split("\n"), Counter[str]()
    is_code = False
    for number, line in enumerate(lines):
        is_code ^= line.lstrip("> \t").startswith(("```", "~~~"))
        if is_code or not (task := _BOX.match(line) or _KEYWORD.match(line)):
            continue
        due_line, due = number, _DUE.search(line)
        while not due and due_line + 1 < len(lines) and not _NEW_BLOCK.match(lines[due_line + 1]):
            due_line += 1
            due = _DUE.search(lines[due_line])
        if not due:
            continue
        title = fields.without_inline(_DETAILS.sub("", task["text"]))
        seen[title] += 1
        day = "-".join(part.zfill(2) for part in due["day"].split("-"))
        done_on = _DONE_ON.search(line)
        header: dict[str, Any] = {
            key: note.fields[key] for key in ("origin", "project", "project_id") if key in note.fields
        }
        header |= {"title": title or "(untitled)", "status": _CLOSED.get(task["mark"], "open")}
        header |= {
            "due": f"{day}T{due['time'].zfill(5)}" if due["time"] else day,
            "done_at": done_on[1] if done_on else day,
        }
        key = "t" + files.digest(f"{note.id} {title} {seen[title]}")[:8]
        yield Task(key, note.path, header, title, note.digest, note.modified, None, note, number, due_line)


def with_status(root: Path, task: Task, status: str) -> Edit:
    """The edit that changes the task's mark, and no other byte of its note."""
    box, keyword = _MARKS[status]
    return _edited(
        root,
        task,
        task.line,
        lambda line: _with_group(_BOX.match(line), "mark", box) or _with_group(_KEYWORD.match(line), "mark", keyword),
    )


def with_due(root: Path, task: Task, due: Moment) -> Edit:
    """The edit that gives the task another day, in the form that its line has. Logseq's weekday changes with it."""
    day = dates.day_of(due)

    def redated(line: str) -> str:
        return re.sub(
            r"(?<=DEADLINE: <\d{4}-\d\d-\d\d )[^\W\d]+", f"{day:%a}", _with_group(_DUE.search(line), "day", str(day))
        )

    return _edited(root, task, task.due_line, redated)


def _with_group(found: re.Match[str] | None, group: str, words: str) -> str:
    return f"{found.string[: found.start(group)]}{words}{found.string[found.end(group) :]}" if found else ""


def _edited(root: Path, task: Task, number: int, change: Callable[[str], str]) -> Edit:
    data = (root / task.path).read_bytes()
    if files.digest(data) != task.digest or not task.holder:
        raise changes.conflict(task.path)
    content = notes.as_text(data)
    return Edit(
        task.path,
        changes.with_line(data, content[: content.rindex(task.holder.body)].count("\n") + number, change),
        task.digest,
    )
