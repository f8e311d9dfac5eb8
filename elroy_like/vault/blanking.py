"""Taking the words of messages out of a conversation's file, and putting them back."""

import json
from collections.abc import Set
from pathlib import PurePosixPath

from elroy_like import files
from elroy_like.vault import changes, records
from elroy_like.vault.ids import MessageId
from elroy_like.vault.records import ImportRecord, MarkRecord, TextRecord, ToolRecord

# What holds a transcript together. None of it is the user's words.
STRUCTURE_KEYS = ("type", "id", "role", "at", "message", "messages", "call", "name", "through", "summaries", "covers")


def blanked(path: str, data: bytes, messages: Set[str], keeps_marks: bool = True) -> bytes:
    """The file without the words of the messages with these ids, or of the calls that were made for them.

    A line is emptied, not removed, since line numbers may serve as ids.
    """
    conversation, lines = PurePosixPath(path).stem, _lines(data)
    left = [_line(conversation, line, number, messages, keeps_marks) for number, line in enumerate(lines, 1)]
    return data if left == lines else changes.encode_like(data, "\n".join(left))


def restored(path: str, data: bytes, earlier: bytes, messages: Set[str]) -> bytes:
    """The file with the words that these blanked messages have in an `earlier` version of it."""
    conversation, lines = PurePosixPath(path).stem, _lines(data)
    blanks = ((_line(conversation, line, number, messages), line) for number, line in enumerate(_lines(earlier), 1))
    originals = {blank: line for blank, line in blanks if blank and blank != line}
    whole = [originals.get(line, line) for line in lines]
    return data if whole == lines else changes.encode_like(data, "\n".join(whole))


def identity(line: bytes) -> object:
    """What a record's line has in common with its blanked form, and with no other line."""
    stored = records.stored_fields(files.decode(line), 0)
    return str([stored.get(key) for key in STRUCTURE_KEYS]) if stored else line


def _lines(data: bytes) -> list[str]:
    return [line.rstrip("\r") for line in files.decode(data).split("\n")]


def _line(conversation: str, line: str, number: int, messages: Set[str], keeps_marks: bool = True) -> str:
    stored, record = records.stored_fields(line, number), records.parse(line, number)
    if not stored:  # Half a line cannot be told from a message that goes.
        return ""
    left = dict(stored)
    if isinstance(record, TextRecord) and MessageId.of(conversation, record.id) in messages:
        left = {key: value for key, value in stored.items() if key in STRUCTURE_KEYS} | {"text": ""}
    elif isinstance(record, ToolRecord) and MessageId.of(conversation, record.message) in messages:
        left = {key: value for key, value in stored.items() if key not in ("refs", "counted")}
        left |= {"arguments": "{}", "result": ""}
    elif isinstance(record, ImportRecord) and "title" in left:
        left["title"] = ""  # A model made it from the messages.
    elif isinstance(record, MarkRecord) and not keeps_marks:
        left["messages"] = [key for key in record.messages if MessageId.of(conversation, key) not in messages]
        if not left["messages"]:
            return ""
    return line if left == stored else json.dumps(left, ensure_ascii=False)
