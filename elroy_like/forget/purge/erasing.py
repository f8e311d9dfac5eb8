"""What a purge leaves of one version of a file, and of a commit's message."""

import json
import re
from collections.abc import Iterable, Set
from pathlib import PurePosixPath
from typing import Any

from elroy_like import files, text
from elroy_like.forget.finding.matching import ExactText
from elroy_like.forget.finding.tracing import Traces
from elroy_like.forget.finding.trimming import lost_entries
from elroy_like.forget.purge import verify
from elroy_like.vault import changes, header, notes, records, transcripts
from elroy_like.vault.fields import ROLES, Role
from elroy_like.vault.git import git_log
from elroy_like.vault.ids import MessageId
from elroy_like.vault.notes import Note, body_hash
from elroy_like.vault.transcripts import STRUCTURE_KEYS
from elroy_like.vault.vault import FORGOTTEN, SETTINGS_FILES

PURGED = "[purged]"
_BODY_READ = 5000  # characters of a note from which a commit's subject may have been made
_HASH = re.compile(rb"(?<=@)[0-9a-f]{12}\b")

_LINE_PREFIX = re.compile(r"(?:(?:Undo|Remember|Update|Archive|Learn|Elroy-[\w-]+): )*")
_OUR_LINE = re.compile(r"Elroy-(?:Operation|Actor|Run|Undoes): |This reverts commit [0-9a-f]+\.$")
_OUR_SUBJECT = re.compile(
    r"(?:Undo: )*(?:(?:Forget|Purge) \d.*|Edit notes by hand|Create the vault|Log conversations)$"
)


class Eraser:
    """Cleans file versions and commit messages of the findings. `staying` holds every note version that is not cut."""

    def __init__(self, findings: Traces, purged_text: ExactText, staying: Iterable[Note], open_now: Set[str]) -> None:
        self._text = purged_text
        self._messages = findings.messages
        self._conversations = findings.conversations - open_now
        self._going = {note.version for note in findings.deleted}
        self._trims = {trim.note.version: trim for trim in findings.trims}
        # A hash would confirm a guess at the text.
        lost = {note.body_hash for note in findings.notes} | lost_entries(findings.deleted, findings.trims)
        kept = {note.body_hash for note in staying} | {body_hash(trim.body) for trim in findings.trims}
        self._hashes = {digest.encode() for digest in lost - kept}
        self._touched = {MessageId(key).conversation for key in findings.messages}

    def file(self, path: str, data: bytes) -> bytes | None:
        """What is left of one version of a file, or None if nothing is."""
        if path in SETTINGS_FILES:
            return data
        if git_log.is_note(path):
            key = (path, files.digest(data))
            if key in self._going:
                return None
            trimmed = self._trims[key].applied(data) if key in self._trims else data
            return self._without_hashes(self._header(trimmed))
        if git_log.is_transcript(path):
            return self._transcript(path, data)
        if path == FORGOTTEN:
            return b"".join(line for line in data.splitlines(True) if not self._id_holds_text(line))
        return None if self._text.matches_path(path) else self._other_file(data)

    def changes(self, path: str, data: bytes) -> bool:
        return self.file(path, data) != data

    def lost_words(self, path: str, data: bytes, new_path: str) -> set[str]:
        """The terms that a version of a note loses, which a commit's subject may repeat."""
        left = self.file(path, data)
        before, after = git_log.parse_version(path, data), git_log.parse_version(new_path, left or b"")
        had, has = (
            set(text.terms(f"{note.get('title')} {note.body[:_BODY_READ]} {PurePosixPath(note.path).stem}"))
            for note in (before, after)
        )
        return had if left is None else had - has

    def message(self, message: str, lost: Set[str] = frozenset()) -> str:
        """A commit message with each line replaced that holds the text or a `lost` word: it may have only a part."""
        lines = message.split("\n")
        for n, line in enumerate(lines):
            verb = _LINE_PREFIX.match(line)[0]  # type: ignore[index]
            rest = line.removeprefix(verb)
            if _OUR_LINE.match(line) or _OUR_SUBJECT.match(line):
                continue
            if self._text.matches_path(rest) or (not verb.startswith("Elroy-") and lost & set(text.terms(rest))):
                lines[n] = verb + PURGED
        if self._text.stored_in("\n".join(line for line in lines if not _is_ours(line))):  # over a line's end
            lines = [PURGED, "", *(line for line in lines if _OUR_LINE.match(line)), ""]
        return "\n".join(lines)

    def _header(self, data: bytes) -> bytes:
        """Rebuild a note's header if its comments, its ids or a damaged part of it hold the text."""
        if not self._text.stored_in(data):
            return data
        parts = header.split(notes.as_text(data))
        fields = {
            key: self._value(value, None) if ROLES.get(key) is Role.LINK else value
            for key, value in parts.fields.items()
        }
        rebuilt = changes.encode_like(data, header.compose(fields, parts.body))
        return data if self._text.stored_in(rebuilt) else rebuilt

    def _transcript(self, path: str, data: bytes) -> bytes | None:
        name = PurePosixPath(path).stem
        if name in self._conversations:
            return None
        if name in self._touched:
            data = transcripts.blanked(path, data, self._messages, keeps_marks=False)
        if self._text.stored_in(data):
            lines = files.decode(data).split("\n")
            left = [self._record(line, number) for number, line in enumerate(lines, 1)]
            data = data if left == lines else "\n".join(left).encode(errors="replace")
        return self._without_hashes(data)

    def _record(self, line: str, number: int) -> str:
        """A transcript's line without the values that hold the text."""
        if not (stored := records.stored_fields(line, number)):
            return "" if self._text.stored_in(line) else line
        left = {
            key: value if key in STRUCTURE_KEYS else self._value(value, "")
            for key, value in stored.items()
            if key in (*STRUCTURE_KEYS, "text") or not self._text.stored_in(key)
        }
        return line if left == stored else json.dumps(left, ensure_ascii=False)

    def _value(self, value: Any, blank: str | None) -> Any:
        if isinstance(value, dict):
            return {key: self._value(inner, blank) for key, inner in value.items() if not self._text.stored_in(key)}
        if isinstance(value, list):
            return [self._value(item, blank) for item in value if not self._holds_text(item)]
        return blank if self._holds_text(value) else value

    def _holds_text(self, value: Any) -> bool:
        return isinstance(value, str) and self._text.stored_in(value)

    def _id_holds_text(self, line: bytes) -> bool:
        """Whether a line of `forgotten.jsonl` holds the text, which only an id that someone chose can."""
        key = re.search(rb'"id": *"([^"]*)"', line)
        return key is not None and self._text.stored_in(re.sub(rb"[\d-]{8,}|#.*", b" ", key[1]))

    def _other_file(self, data: bytes) -> bytes | None:
        """Any other tracked file without its matching lines, or None if it cannot be cut by lines."""
        if any(map(self._text.stored_in, verify.unpack(data).parts)):
            return None
        if not self._text.stored_in(data):
            return data
        left = b"".join(line for line in data.splitlines(True) if not self._text.stored_in(line))
        return None if b"\0" in data or self._text.stored_in(left) else left

    def _without_hashes(self, data: bytes) -> bytes:
        return _HASH.sub(lambda match: b"purged" if match[0] in self._hashes else match[0], data)


def _is_ours(line: str) -> bool:
    return bool(_OUR_LINE.match(line) or _OUR_SUBJECT.match(line) or line.endswith(PURGED))
