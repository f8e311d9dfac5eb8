"""Cutting a fact out of a note that has others."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.forget.finding import generated_names
from elroy_like.forget.finding.matching import Wording
from elroy_like.vault import changes, header, notes
from elroy_like.vault.git import git_log
from elroy_like.vault.notes import Note

# These hold no words of the user's, so a match in one is by chance.
_OURS = frozenset(
    (
        *notes.DATE_FIELDS,
        *notes.AGENDA_DATE_FIELDS,
        *("id", "status", "priority", "origin", "confidence", "repeat", "except", "timezone", "source_hash", "sources"),
        *(
            "superseded_by",
            "supersedes",
            "merged_into",
            "merged_from",
            "archived_because",
            "conflicts_with",
            "rests_on",
        ),
    )
)
_MARKER = re.compile(r"\s*(?:(?:[-*+>]|\d+[.)]|#+)\s+)*(?:\[.\]\s+)?")


@dataclass(frozen=True)
class Trim:
    """What is left of a note."""

    note: Note
    body: str
    fields: Mapping[str, Any]  # those that change; None removes one
    removed: str  # of the body
    is_relinked: bool = False  # nothing is cut: it only points to a merged note that was

    @property
    def stays(self) -> bool:
        return not self.removed or any(text.words(line) for line in self.body.split("\n") if not line.startswith("#"))

    def applied(self, data: bytes) -> bytes:
        """To the note's file. No other line changes, not even the time, so that past versions can be cut alike."""
        content = notes.as_text(data)
        parts = header.split(content)
        body = parts.body if self.body == self.note.body else self.body + "\n"
        if parts.source is None:
            return changes.encode_like(data, body)
        try:
            if parts.problem:
                raise ValueError(parts.problem)
            return changes.encode_like(data, header.rewrite(content, self.fields, body))
        except ValueError:  # what can be read of the header is all that can be checked
            return changes.encode_like(data, header.compose({**parts.fields, **self.fields}, body))


def trim(note: Note, wording: Wording, merged: bool = False) -> Trim | None:
    """None if the note does not hold it. One that is named after it goes whole, unless it was merged from several."""
    whole = Trim(note, "", {}, note.body or note.name)
    if (
        not merged
        and note.name
        and (wording.within(generated_names.without(note.name)) or _is_named_by_file(note, wording))
    ):
        return whole
    fields = fields_without(note, wording)
    if not wording.within(note.body):
        return Trim(note, note.body, fields, "") if fields or wording.names(note.path) else None
    if note.kind == "agenda" and "uid" in note.fields:  # its calendar would bring the words back
        return whole
    kept, removed = _cut(note.body.split("\n"), wording)
    if wording.within(body := "\n".join(kept)) or not removed:  # it runs over a line's end
        paragraphs = re.split(r"\n\s*\n", body)
        removed += [part for part in paragraphs if wording.within(part)]
        body = "\n\n".join(part for part in paragraphs if not wording.within(part))
    if not removed or wording.within(body):
        return whole
    return Trim(note, body.strip(), fields, "\n".join(removed))


def fields_without(note: Note, wording: Wording, keys: Collection[str] | None = None) -> dict[str, Any]:
    """The fields that hold it, each with what is left of it."""
    found = {}
    for key, value in note.fields.items():
        if key not in _OURS and (keys is None or key in keys):
            is_users = key not in notes.BOOKKEEPING and key not in ("tags", "entities")
            left = None if is_users and wording.within(key) else _without(value, wording)
            if left != value and (is_users or wording.within(generated_names.without(f"{key}: {value}"))):
                found[key] = left
    return found


def require_readable(trims: Iterable[Trim]) -> None:
    """Rewriting a file whose letters cannot all be read would lose them."""
    for note in (each.note for each in trims):
        if note.problem and "\ufffd" in note.body:
            raise ElroyError(changes.describe_problem(note.path, note.problem))


def fresh_name(path: str, content: bytes, wording: Wording, taken: Collection[str]) -> str:
    """For a note that was cut: its path, unless that holds the words or was made from words that are gone."""
    note = git_log.version(path, content)
    top, *folders, name = path.split("/")
    stem = PurePosixPath(name).stem
    suffix = f"-{note.id[:4]}"
    stale = stem.endswith(suffix) and not text.slug(note.get("title") or note.body).startswith(
        stem.removesuffix(suffix)
    )
    kept = [each for each in folders if generated_names.is_whole(f"{top}/{each}/") or not wording.names(each)]
    folder = "/".join([top, *kept])
    if not (stale or wording.names(name)):
        if folder == path.rpartition("/")[0]:
            return path
        if f"{folder}/{name}" not in taken:
            return f"{folder}/{name}"
    slug = text.slug(note.get("title") or note.body)
    slug = "note" if wording.names(slug) else slug
    names = (f"{folder}/{slug}{f'-{n}' * (n > 1)}{suffix}.md" for n in range(1, len(taken) + 2))
    return next(each for each in names if each not in taken)


def _is_named_by_file(note: Note, wording: Wording) -> bool:
    stem = PurePosixPath(note.path).stem
    return not stem.endswith(f"-{note.id[:4]}") and wording.names(f"{stem}.")


def _cut(lines: Iterable[str], wording: Wording) -> tuple[list[str], list[str]]:
    """The lines that stay, some without a sentence, and what was removed."""
    kept, removed = [], []
    for line in lines:
        if not wording.within(line):
            kept.append(line)
            continue
        marker = _MARKER.match(line)[0]  # type: ignore[index]
        parts = text.sentences(line.removeprefix(marker))
        others = [part for part in parts if not wording.within(part)]
        rest = ("" if text.is_unspaced(line) else " ").join(others)
        if others and len(others) < len(parts) and not wording.within(rest):
            kept.append(marker + rest)
            removed += [part for part in parts if part not in others]
        else:
            removed.append(line)
    return kept, removed


def _without(value: Any, wording: Wording) -> Any:
    if isinstance(value, list) and value:
        return [left for item in value if (left := _without(item, wording)) is not None] or None
    return None if wording.within(str(value)) else value
