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
from elroy_like.sources.bundles import Bundle, Member, UnreadableError
from elroy_like.sources.formats.json_lists import moment, table, tables, words
from elroy_like.sources.incoming import Arrival, Said, Skipped, Talk

_LINES_TO_RECOGNISE = 200
_FILES_TO_RECOGNISE = 50
_NOT_SAID = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")


@dataclass
class _Session:
    id: str
    folder: str = ""
    is_subagent: bool = False
    messages: list[Said] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, role: str, said: str, line: dict[str, Any]) -> None:
        if typed := agent_messages.typed(said):
            key = agent_messages.message_id(role, typed, self.ids)
            self.ids.add(key)
            self.messages.append(Said("", role, typed, moment(line.get("timestamp")), _project(self.folder), key))


def recognise(bundle: Bundle) -> str | None:
    """Whose transcripts they are."""
    for member in islice((each for each in bundle.members if each.suffix == ".jsonl"), _FILES_TO_RECOGNISE):
        with suppress(UnreadableError):
            for line in islice(_lines(member), _LINES_TO_RECOGNISE):
                if program := _program(line):
                    return program
    return None


def read(bundle: Bundle) -> Iterator[Arrival]:
    """The programs' folders also hold their settings and keys, and no such file is opened."""
    _project.cache_clear()
    for member in bundle.each():
        if member.suffix != ".jsonl":
            continue
        session = _Session(member.path.stem)
        try:
            for line in _lines(member):
                if _program(line):
                    (_read_codex if "payload" in line else _read_claude_code)(session, line)
                elif not line:
                    session.left_out["lines that are not whole"] += 1
        except UnreadableError as error:
            yield Skipped(member.name, str(error), failed=True)
        if session.messages and not session.is_subagent:
            yield Talk(agent_messages.SOURCE, session.id, "", session.messages, session.left_out)
        else:
            yield Skipped(member.name, "it holds no messages between you and the agent")


def _program(line: dict[str, Any]) -> str | None:
    if line.get("type") in ("session_meta", "turn_context", "event_msg", "response_item") and table(
        line.get("payload")
    ):
        return "Codex"
    return "Claude Code" if line.get("type") in ("user", "assistant") and table(line.get("message")) else None


def _read_claude_code(session: _Session, line: dict[str, Any]) -> None:
    if any(map(line.get, _NOT_SAID)):
        return
    session.id, session.folder = words(line.get("sessionId")) or session.id, words(line.get("cwd")) or session.folder
    content = line["message"].get("content")
    session.add(line["type"], words(content) or _blocks(content, "text"), line)


def _read_codex(session: _Session, line: dict[str, Any]) -> None:
    """Its messages of the role `user` hold injected context. What was typed is in its events."""
    payload = line["payload"]
    if line["type"] in ("session_meta", "turn_context"):
        session.folder = words(payload.get("cwd")) or session.folder
    if line["type"] == "session_meta" and not session.messages:
        session.id, session.is_subagent = (
            words(payload.get("id")) or session.id,
            "subagent" in table(payload.get("source")),
        )
    elif line["type"] == "event_msg" and payload.get("type") == "user_message":
        session.add("user", words(payload.get("message")), line)
    elif line["type"] == "response_item" and payload.get("role") == "assistant":
        session.add("assistant", _blocks(payload.get("content"), "output_text"), line)


def _blocks(content: object, kind: str) -> str:
    return "\n".join(words(block.get("text")) for block in tables(content) if block.get("type") == kind)


@cache
def _project(folder: str) -> str | None:
    """A folder that is not on this machine is taken for a repository's top."""
    name = None if os.path.isdir(folder) else PureWindowsPath(folder).name  # It reads both kinds of slash.
    return agent_messages.project_of(folder if os.path.isabs(folder) else "") or name or None


def _lines(member: Member) -> Iterator[dict[str, Any]]:
    """One that is not a JSON object is given as an empty one."""
    held: list[str] = []
    for piece in chain(webencodings.iter_decode(member.chunks(), "utf-8")[0], ["\n"]):
        *whole, rest = str(piece).split("\n")
        for end in whole:
            line, held = "".join([*held, end]), []
            try:
                yield from [table(json.loads(line))] if line.strip() else []
            except (ValueError, RecursionError):
                yield {}
        held.append(rest)
