"""A note: one Markdown file that holds a memory, an agenda item or a document."""

import re
import secrets
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from itertools import accumulate, chain
from pathlib import PurePosixPath
from typing import Any

from elroy_like import files, text
from elroy_like.times import dates
from elroy_like.vault import daily_names, header
from elroy_like.vault.fields import AGENDA_DATES, DATES, RESERVED
from elroy_like.vault.ids import NoteRef

FOLDERS = {"memory": "memories", "agenda": "agenda", "document": "documents"}
JOURNAL = "memories/journal"
KINDS = {folder: kind for kind, folder in FOLDERS.items()}
BAD_NAME = "its name is not UTF-8, so it is not read"
NOT_UTF8 = "the file is not saved as UTF-8, so some letters cannot be read"
# What `sync`, Syncthing, Dropbox and Nextcloud add to the name of a conflict's second version.
CONFLICT_MARK = re.compile(r"\.(?:sync-)?conflict-.*| ?\([^()]*conflicted copy[^()]*\)", re.IGNORECASE)
CONFLICTED = "it holds git's conflict markers"
MARKERS = re.compile(r"\A(?>.*?^<{7} )(?>.*?^={7}$).*?^>{7} ", re.MULTILINE | re.DOTALL)
UID_SUFFIX = "@elroy-like"  # In an exported calendar, an item's UID is its id and this.
YES = ("true", "yes")
MAX_NOTE_BYTES = 20_000_000
OTHER_TOOLS_DATES = ("created", "date", "date created", "date_created", "creation date", "created-at", "createdat")
_MOST_LINES_BEFORE_GROWING = 40  # Of a longer note, references name single sentences.
_ID_LETTERS, _ID_DIGITS = "abcdefghjkmnpqrstuvwxyz", "23456789"
_HEADING = re.compile(r"^```.*?^```|^#{1,6}[^\S\n]+([^\n]*\S)", re.MULTILINE | re.DOTALL)
_INLINE_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")
_TEMPLATES = re.compile(r"/[^a-z/]*templates?/", re.IGNORECASE)
_LOGSEQ_TEMPLATE = re.compile(r"^[-\s]*template:: ", re.MULTILINE)
_WIKILINK = re.compile(r"(?<!!)\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]")


@dataclass(frozen=True)
class Note:
    id: str
    path: str  # relative to the vault
    fields: dict[str, Any]  # every scalar is a string
    body: str
    digest: str  # of the file as it was read
    modified: date  # stands in for a missing date
    problem: str | None = None

    @property
    def is_misencoded(self) -> bool:
        """Whether the file is not UTF-8, so that some of its letters could not be read."""
        return (self.problem or "").endswith(NOT_UTF8)

    @property
    def kind(self) -> str:
        return KINDS[self.path.split("/")[0]]

    def get(self, key: str) -> str:
        """Return the value of a field that should hold only one, or an empty string."""
        value = self.fields.get(key)
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        return value.strip() if isinstance(value, str) and value not in ("null", "~") else ""

    def get_list(self, key: str) -> list[str]:
        if (value := self.fields.get(key)) is None:  # Most notes lack most fields, and callers ask of every note.
            return []
        values = value if isinstance(value, list) else self.get(key).split(",")
        # Unquoted, [[Ana]] is a list within a list.
        values = [inner for item in values for inner in (item if isinstance(item, list) else [item])]
        return [item.strip() for item in values if isinstance(item, str) and item.strip()]

    def get_date(self, key: str) -> date | datetime | None:
        try:
            return dates.parse(value) if (value := self.get(key)) else None
        except ValueError:
            return None

    def get_day(self, key: str) -> date | None:
        return dates.day_of(moment) if (moment := self.get_date(key)) else None

    @cached_property
    def name(self) -> str:
        """The title that someone gave the note in its header, a heading or its file name, if any."""
        if title := self.get("title"):
            return title
        if heading := next((match[1] for match in _HEADING.finditer(self.body) if match[1]), None):
            return heading
        return self.file_name

    @cached_property
    def file_name(self) -> str:
        """The file's stem. Empty if we made it up, since such a name goes stale when the body is edited."""
        stem = unicodedata.normalize("NFC", PurePosixPath(self.path).stem)
        return "" if self.get("id") and stem.endswith(f"-{self.get('id')[:4]}") else stem

    @property
    def title(self) -> str:
        return self.name or text.shorten(self.body.split("\n", 1)[0], 100)

    @cached_property
    def day(self) -> date:
        return self.stated_day or self.get_day("created_at") or self.modified

    @cached_property
    def stated_day(self) -> date | None:
        """The day in the header or in a daily note's name. None if there is only the file's time to go by."""
        created = self.journal_day or (None if self._has_file_time else self.get_day("created_at"))
        return created or self.get_day("created") or self.get_day("date") or daily_names.day_in(self.path)

    @cached_property
    def journal_day(self) -> date | None:
        """The day whose entries the note holds, if it is one of the journal's."""
        return journal_day(self.path)

    @property
    def _has_file_time(self) -> bool:
        """Whether `created_at` is only an imported file's time, which import writes before `source`."""
        if self.get("source") != "markdown" or not isinstance(self.get_date("created_at"), datetime):
            return False
        keys = list(self.fields)
        return keys.index("created_at") < keys.index("source") and not any(map(self.get_date, OTHER_TOOLS_DATES))

    @cached_property
    def status(self) -> str:
        """The status as the file gives it. An unknown status never hides a note."""
        stated = self.get("status").lower()
        if self.kind == "agenda":
            closed = {"done": "done", "completed": "done", "cancelled": "cancelled", "canceled": "cancelled"}
            return closed.get(stated, "damaged" if self.problem else "open")
        if stated in ("pending", "superseded", "archived"):
            return stated
        if self.get("superseded_by") and stated != "active":
            return "superseded"
        return "archived" if self.path.startswith("memories/archive/") else "active"

    def status_on(self, today: date) -> str:
        """Return the status, or `expired` from the day after the note's `expires`."""
        expires = self.get_day("expires")
        return "expired" if self.status == "active" and expires and expires < today else self.status

    @property
    def merged_into(self) -> str:
        """The id of the note that this one was merged into, or an empty string."""
        return NoteRef(self.get("merged_into")).note_id

    @property
    def priority(self) -> str:
        return stated if (stated := self.get("priority").lower()) in ("high", "low") else "medium"

    @property
    def origin(self) -> str:
        stated = "external" if self.kind == "document" else self.get("origin").lower()
        return stated if stated in ("inferred", "external") else "user"

    @property
    def confidence(self) -> float:
        value = self.get("confidence").replace(",", ".")
        return float(value) if re.fullmatch(r"0?\.\d+|0", value) else 1.0

    @property
    def entities(self) -> list[str]:
        named = self.get_list("entities") + self.get_list("related_entities")
        linked = _WIKILINK.findall(" ".join([self.body, *(str(value) for value in self.details.values())]))
        return list(dict.fromkeys(name.strip("[] ").split("|")[0] for name in named + linked))

    @property
    def tags(self) -> list[str]:
        """The tags in the header, and those that are written as #tag in the body."""
        entries = [*self.get_list("tags"), self._properties.get("tags", "")]
        listed = [tag for entry in entries for tag in re.split(r",|\s#", entry)]
        inline = _INLINE_TAG.findall(self.body[:100_000]) if "#" in self.body else []
        return list(dict.fromkeys(filter(None, (tag.strip("#[] ") for tag in listed + inline))))

    @property
    def aliases(self) -> list[str]:
        """Other names for the note's subject. `alias` is Logseq's word, and Obsidian's older one."""
        keys = ("aliases", "alias")
        names = [name for key in keys for name in (*self.get_list(key), *self._properties.get(key, "").split(","))]
        return list(filter(None, (name.strip("[] ") for name in names)))

    @cached_property
    def _properties(self) -> dict[str, str]:
        return header.page_properties(self.body)

    @property
    def is_template(self) -> bool:
        """Whether the note is in a folder of templates, as Obsidian keeps them, or is a template of Logseq's."""
        return bool(_TEMPLATES.search(self.path) or _LOGSEQ_TEMPLATE.search(self.body[:500]))

    @property
    def projects(self) -> list[str]:
        """The `name_key` of each project that the note belongs to: its whole id, or a bare name if it has only that."""
        whole = name_key(self.get("project_id"))
        names = (name_key(name.strip("[]")) for name in self.get_list("project"))
        return sorted(whole if whole.endswith(f"/{name}") else name for name in names)

    @property
    def is_shared(self) -> bool:
        """Whether every connected program may be given the note."""
        return self.get("shared").lower() in YES

    @cached_property
    def details(self) -> dict[str, str]:
        """Tags, entities and the user's own fields, as text."""
        values = {key: ", ".join(self.get_list(key)) for key in self.fields if key not in RESERVED}
        if "entities" in values:  # The brackets of links would blur the note's vector.
            values["entities"] = values["entities"].replace("[[", "").replace("]]", "")
        return {key: value for key, value in values.items() if value}

    @property
    def version(self) -> tuple[str, str]:
        """A key that differs for every other note, and for this note's earlier and later texts."""
        return self.path, self.digest

    @cached_property
    def body_hash(self) -> str:
        return body_hash(self.body)

    @cached_property
    def sentence_hashes(self) -> frozenset[str]:
        """The hashes of all that still stands in the note: each sentence and entry, and what it was before it grew."""
        lines = self.body.split("\n")
        entries = map(self.entry_hash, lines) if self.journal_day else ()
        starts = accumulate(lines[:_MOST_LINES_BEFORE_GROWING], "{}\n{}".format)
        return frozenset([*map(body_hash, chain(text.sentences(self.body), starts)), *entries])

    def entry_hash(self, line: str) -> str:
        """The hash of a line of the journal. The same line on another day is another entry."""
        return body_hash(f"{self.journal_day} {line}")

    @property
    def ref(self) -> NoteRef:
        """This note as it reads now: what a conversation's marks point to."""
        return NoteRef.of(self.id, self.body_hash)


def body_hash(body: str) -> str:
    """Hash a text, ignoring its spacing, so that an editor's reflow is no change."""
    return files.digest(unicodedata.normalize("NFC", " ".join(body.split())))[:12]


def journal_day(path: str) -> date | None:
    return daily_names.day_in(path) if path.lower().startswith(f"{JOURNAL}/") else None


def name_key(name: str) -> str:
    """The form in which two spellings of a name, a tag or a project compare equal."""
    return " ".join(text.fold(name).split())


def new_id() -> str:
    return secrets.choice(_ID_LETTERS) + "".join(secrets.choice(_ID_LETTERS + _ID_DIGITS) for _ in range(7))


def id_from_path(path: str) -> str:
    """Return the id of a note that has none in its header, or that is a copy of another note."""
    return "p" + files.digest(unicodedata.normalize("NFC", path))[:9]


def is_utf8(path: str) -> bool:
    """Whether a path is valid UTF-8, without which the index cannot store it."""
    return path.encode(errors="ignore").decode() == path


def as_text(data: bytes) -> str:
    return files.decode(data).replace("\r\n", "\n").replace("\r", "\n")


def parse(path: str, data: bytes, modified: date) -> Note:
    """Read a note from its bytes. This never fails: what is wrong with the file becomes the note's `problem`."""
    content = as_text(data)
    parts = header.split(content)
    own_id = parts.fields.get("id")
    usable = isinstance(own_id, str) and re.fullmatch(r"[^\s#@]{1,80}", own_id)
    note_id = str(own_id) if usable else id_from_path(path)
    header_problem = CONFLICTED if parts.problem and MARKERS.search(content) else parts.problem
    problem = _encoding_problem(data, content) or header_problem or _date_problem(path, parts)
    return Note(note_id, path, parts.fields, parts.body.strip(), files.digest(data), modified, problem)


def _encoding_problem(data: bytes, content: str) -> str | None:
    unreadable = re.search("\0" if "\ufffd".encode() in data else "[\0\ufffd]", content)
    if not unreadable:
        return None
    line = content.count("\n", 0, unreadable.start()) + 1
    return f"line {line}: {NOT_UTF8}"


def _date_problem(path: str, parts: header.SplitNote) -> str | None:
    for key in DATES + (AGENDA_DATES if path.startswith("agenda/") else ()):
        value = parts.fields.get(key)
        if isinstance(value, str) and value not in ("", "null", "~"):
            try:
                dates.parse(value)
            except ValueError as error:
                return f"line {parts.line_of(key)}: {text.shorten(str(error), 120)}"
    return None
