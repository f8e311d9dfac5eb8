"""Claude Code's and Codex's transcripts. Both formats are unstable, so lines of unknown types are passed over."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from pathlib import PureWindowsPath
from typing import Any

import webencodings

from elroy_like.sources import agent_messages
from elroy_like.sources.file_sets import FileSet, SourceFile, UnreadableError
from elroy_like.sources.formats.json_lists import as_dict, as_dicts, as_str, as_time
from elroy_like.sources.incoming import Chat, ChatMessage, Incoming, Skipped

_LINES_TO_RECOGNISE = 200
_FILES_TO_RECOGNISE = 50
_CODEX_TYPES = ("session_meta", "turn_context", "event_msg", "response_item")
_NOT_DIALOGUE = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")


@dataclass
class _Session:
    id: str
    folder: str = ""
    is_subagent: bool = False
    messages: list[ChatMessage] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, role: str, raw: str, line: dict[str, Any]) -> None:
        if words := agent_messages.cleaned(raw):
            key = agent_messages.message_id(role, words, self.ids)
            self.ids.add(key)
            at = as_time(line.get("timestamp"))
            self.messages.append(ChatMessage("", role, words, at, _project(self.folder), key))


def recognise(file_set: FileSet) -> str | None:
    """The name of the agent whose transcripts these are, or None."""
    for file in islice((file for file in file_set.files if file.suffix == ".jsonl"), _FILES_TO_RECOGNISE):
        with suppress(UnreadableError):
            for line in islice(_lines(file), _LINES_TO_RECOGNISE):
                if program := _program(line):
                    return program
    return None


def read(file_set: FileSet) -> Iterator[Incoming]:
    """Read the transcripts. The agents' folders also hold their settings and keys, and no such file is opened."""
    _project.cache_clear()
    for file in file_set.with_progress():
        if file.suffix != ".jsonl":
            continue
        session = _Session(file.path.stem)
        try:
            for line in _lines(file):
                if _program(line):
                    read_line = _read_codex if "payload" in line else _read_claude_code
                    read_line(session, line)
                elif not line:
                    session.left_out["lines that are not whole"] += 1
        except UnreadableError as error:
            yield Skipped(file.name, str(error), failed=True)
        if session.messages and not session.is_subagent:
            yield Chat(agent_messages.SOURCE, session.id, "", session.messages, session.left_out)
        else:
            yield Skipped(file.name, "it holds no messages between you and the agent")


def _program(line: dict[str, Any]) -> str | None:
    if line.get("type") in _CODEX_TYPES and as_dict(line.get("payload")):
        return "Codex"
    return "Claude Code" if line.get("type") in ("user", "assistant") and as_dict(line.get("message")) else None


def _read_claude_code(session: _Session, line: dict[str, Any]) -> None:
    if any(map(line.get, _NOT_DIALOGUE)):
        return
    session.id = as_str(line.get("sessionId")) or session.id
    session.folder = as_str(line.get("cwd")) or session.folder
    content = line["message"].get("content")
    session.add(line["type"], as_str(content) or _blocks(content, "text"), line)


def _read_codex(session: _Session, line: dict[str, Any]) -> None:
    """Read one line of Codex's. What was typed is in its events; its `user` messages hold injected context."""
    payload = line["payload"]
    if line["type"] in ("session_meta", "turn_context"):
        session.folder = as_str(payload.get("cwd")) or session.folder
    if line["type"] == "session_meta" and not session.messages:
        session.id = as_str(payload.get("id")) or session.id
        session.is_subagent = "subagent" in as_dict(payload.get("source"))
    elif line["type"] == "event_msg" and payload.get("type") == "user_message":
        session.add("user", as_str(payload.get("message")), line)
    elif line["type"] == "response_item" and payload.get("role") == "assistant":
        session.add("assistant", _blocks(payload.get("content"), "output_text"), line)


def _blocks(content: object, kind: str) -> str:
    return "\n".join(as_str(block.get("text")) for block in as_dicts(content) if block.get("type") == kind)


@cache
def _project(folder: str) -> str | None:
    """The project of a working folder. A folder that is not on this machine is taken for a repository's top."""
    name = None if os.path.isdir(folder) else PureWindowsPath(folder).name  # It reads both kinds of slash.
    return agent_messages.project_of(folder if os.path.isabs(folder) else "") or name or None


def _lines(file: SourceFile) -> Iterator[dict[str, Any]]:
    """Each line that is not blank, as a JSON object. A line that is no such object gives an empty one."""
    unfinished: list[str] = []
    for piece in chain(webencodings.iter_decode(file.chunks(), "utf-8")[0], ["\n"]):
        *whole, rest = str(piece).split("\n")
        for end in whole:
            line, unfinished = "".join([*unfinished, end]), []
            try:
                if line.strip():
                    yield as_dict(json.loads(line))
            except (ValueError, RecursionError):
                yield {}
        unfinished.append(rest)
