"""Cutting a fact out of a note that has others."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, count
from pathlib import PurePosixPath
from typing import Any

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.forget.finding import matching
from elroy_like.forget.finding.matching import TextMatcher
from elroy_like.vault import changes, header, notes
from elroy_like.vault.fields import ROLES, holds_words
from elroy_like.vault.git import git_log
from elroy_like.vault.notes import Note

_LINE_MARKER = re.compile(r"\s*(?:(?:[-*+>]|\d+[.)]|#+)\s+)*(?:\[.\]\s+)?")


@dataclass(frozen=True)
class Trim:
    """What is left of a note once a fact is cut out of it."""

    note: Note
    body: str
    fields: Mapping[str, Any]  # those that change; None removes one
    removed: str  # the text that the body loses
    is_relinked: bool = False  # nothing is cut; only its link to a trimmed merged note changes

    @property
    def stays(self) -> bool:
        """Whether more than headings is left. If not, the note is deleted."""
        return not self.removed or any(text.words(line) for line in self.body.split("\n") if not line.startswith("#"))

    @property
    def lost_entries(self) -> set[str]:
        """The hashes of the journal's entries that go, and have no equal one left."""
        gone = set(self.note.body.split("\n")) - set(self.body.split("\n")) if self.note.journal_day else ()
        return set(map(self.note.entry_hash, gone))

    def applied(self, data: bytes) -> bytes:
        """The note's file after the cut. Not even its time changes, so that past versions can be cut alike."""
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


def trim(note: Note, matcher: TextMatcher, merged: bool = False) -> Trim | None:
    """Cut out what matches, or return None if nothing does. A note named after it loses all, unless it is `merged`."""
    whole = Trim(note, "", {}, note.body or note.name)
    if not merged and note.name and _is_named_after(note, matcher):
        return whole
    fields = fields_without(note, matcher)
    if not matcher.matches(note.body):
        return Trim(note, note.body, fields, "") if fields or matcher.matches_path(note.path) else None
    if note.kind == "agenda" and "uid" in note.fields:  # its calendar would bring the words back
        return whole
    kept, removed = _cut_lines(note.body.split("\n"), matcher)
    body = "\n".join(kept)
    if matcher.matches(body) or not removed:  # The match runs over a line's end.
        paragraphs = re.split(r"\n\s*\n", body)
        removed += [part for part in paragraphs if matcher.matches(part)]
        body = "\n\n".join(part for part in paragraphs if not matcher.matches(part))
    if not removed or matcher.matches(body):
        return whole
    return Trim(note, body.strip(), fields, "\n".join(removed))


def lost_entries(deleted: Iterable[Note], trims: Iterable[Trim]) -> set[str]:
    """The hashes of the journal's entries that go with these notes and trims."""
    return {digest for each in (*(Trim(note, "", {}, "") for note in deleted), *trims) for digest in each.lost_entries}


def fields_without(note: Note, matcher: TextMatcher, keys: Collection[str] | None = None) -> dict[str, Any]:
    """The header fields that match, each with what is left of it."""
    found = {}
    for key, value in note.fields.items():
        if holds_words(key) and (keys is None or key in keys):
            is_users = key not in ROLES
            left = None if is_users and matcher.matches(key) else _without(value, matcher)
            if left != value and (is_users or matcher.matches(matching.without_generated_names(f"{key}: {value}"))):
                found[key] = left
    if "project_id" in found:  # The bare name may be another repository's.
        found["project"] = None
    return found


def require_readable(trims: Iterable[Trim]) -> None:
    """Refuse to trim a file whose letters cannot all be read, since rewriting it would lose them."""
    for note in (trimmed.note for trimmed in trims):
        if note.problem and "\ufffd" in note.body:
            raise ElroyError(changes.describe_problem(note.path, note.problem))


def fresh_name(path: str, content: bytes, matcher: TextMatcher, taken: Collection[str]) -> str:
    """The path for a trimmed note: its old one, unless that matches or was made from words that are gone."""
    note = git_log.parse_version(path, content)
    top, *folders, name = path.split("/")
    stem, suffix, slug = PurePosixPath(name).stem, _id_suffix(note), text.slug(note.get("title") or note.body)
    is_stale = stem.endswith(suffix) and not slug.startswith(stem.removesuffix(suffix))
    kept = [sub for sub in folders if matching.is_generated(f"{top}/{sub}/") or not matcher.matches_path(sub)]
    folder = "/".join([top, *kept])
    if not (is_stale or matcher.matches_path(name)) and (kept == folders or f"{folder}/{name}" not in taken):
        return f"{folder}/{name}"
    slug = "note" if matcher.matches_path(slug) else slug
    numbered = (f"{folder}/{slug}-{number}{suffix}.md" for number in count(2))
    return next(free for free in chain([f"{folder}/{slug}{suffix}.md"], numbered) if free not in taken)


def _is_named_after(note: Note, matcher: TextMatcher) -> bool:
    """Whether the note's title matches, or a file name that the user chose."""
    stem = PurePosixPath(note.path).stem
    is_users_name = not stem.endswith(_id_suffix(note))
    return matcher.matches(matching.without_generated_names(note.name)) or (
        is_users_name and matcher.matches_path(f"{stem}.")
    )


def _id_suffix(note: Note) -> str:
    return f"-{note.id[:4]}"


def _cut_lines(lines: Iterable[str], matcher: TextMatcher) -> tuple[list[str], list[str]]:
    """The lines that stay, some without a sentence, and the text that was removed."""
    kept, removed = [], []
    for line in lines:
        if not matcher.matches(line):
            kept.append(line)
            continue
        marker = _LINE_MARKER.match(line)[0]  # type: ignore[index]
        parts = text.sentences(line.removeprefix(marker))
        others = [part for part in parts if not matcher.matches(part)]
        rest = ("" if text.is_unspaced(line) else " ").join(others)
        if others and len(others) < len(parts) and not matcher.matches(rest):
            kept.append(marker + rest)
            removed += [part for part in parts if part not in others]
        else:
            removed.append(line)
    return kept, removed


def _without(value: Any, matcher: TextMatcher) -> Any:
    if isinstance(value, list) and value:
        return [left for item in value if (left := _without(item, matcher)) is not None] or None
    return None if matcher.matches(str(value)) else value
