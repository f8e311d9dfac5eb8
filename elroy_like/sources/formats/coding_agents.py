"""Claude Code's and Codex's transcripts. Both formats are unstable, so lines of unknown types are passed over."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import webencodings

from elroy_like.config import Settings
from elroy_like.memory import projects
from elroy_like.sources import agent_log
from elroy_like.sources.file_sets import FileSet, SourceError, SourceFile
from elroy_like.sources.formats.json_lists import as_dict, as_dicts, as_str, as_time
from elroy_like.sources.incoming import Chat, ChatMessage, Incoming, Skipped

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_SUFFIXES = (".jsonl", ".jsonl.zst")
_LINES_TO_RECOGNISE = 200
_FILES_TO_RECOGNISE = 50
_UNPACKED_BYTES = 2**16  # at a time
_CODEX_TYPES = ("session_meta", "turn_context", "event_msg", "response_item")
_NOT_DIALOGUE = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")


@dataclass
class _Session:
    id: str
    settings: Settings
    folder: str = ""
    origins: dict[str, str] = field(default_factory=dict)  # the URLs of folders' repositories, where they are given
    is_described: bool = False  # whether Codex's first `session_meta` was read
    typed: tuple[str, str] = ("", "")  # the type of Codex's last event with a prompt, and the prompt
    is_subagent: bool = False
    messages: list[ChatMessage] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, role: str, raw: str, line: dict[str, Any]) -> None:
        if not projects.is_recorded(self.settings, self.folder):
            self.left_out["messages in folders that you left out"] += bool(raw)
        elif words := agent_log.cleaned(raw):
            if agent_log.loses_its_middle(raw):
                self.left_out[agent_log.MIDDLES] += 1
            key = agent_log.message_id(role, words, self.ids)
            self.ids.add(key)
            project = projects.id_of_url(self.origins.get(self.folder, "")) or _project(self.folder)
            self.messages.append(ChatMessage("", role, words, as_time(line.get("timestamp")), project, key))


def recognise(file_set: FileSet) -> str | None:
    """The name of the agent whose transcripts these are, or None."""
    for file in islice((file for file in file_set.files if file.name.lower().endswith(_SUFFIXES)), _FILES_TO_RECOGNISE):
        with suppress(SourceError):
            for line in islice(_lines(file), _LINES_TO_RECOGNISE):
                if program := _program(line):
                    return program
    return None


def read(file_set: FileSet, settings: Settings) -> Iterator[Incoming]:
    """Read the transcripts. The agents' folders also hold their settings and keys, and no such file is opened."""
    _project.cache_clear()
    for file in file_set.with_progress():
        if not file.name.lower().endswith(_SUFFIXES):
            continue
        session = _Session(Path(file.name.removesuffix(".zst")).stem, settings)
        try:
            for line in _lines(file):
                if _program(line):
                    read_line = _read_codex if "payload" in line else _read_claude_code
                    read_line(session, line)
                elif not line:
                    session.left_out["lines that are not whole"] += 1
        except SourceError as error:
            yield Skipped(file.name, str(error), failed=True)
        if session.messages and not session.is_subagent:
            yield Chat(agent_log.SOURCE, session.id, "", session.messages, session.left_out)
        else:
            yield Skipped(file.name, "it holds no messages between you and the agent")


def _program(line: dict[str, Any]) -> str | None:
    if line.get("type") in _CODEX_TYPES and as_dict(line.get("payload")):
        return "Codex"
    is_message = line.get("type") in ("user", "assistant") and as_dict(line.get("message"))
    return "Claude Code" if is_message or as_dict(line.get("attachment")).get("type") == "queued_command" else None


def _read_claude_code(session: _Session, line: dict[str, Any]) -> None:
    """Read one line of Claude Code's. What is typed while it works is an attachment, as others' messages can be."""
    queued = as_dict(line.get("attachment"))
    is_anothers = as_dict((queued or line).get("origin")).get("kind", "human") != "human"
    if any(line.get(key) or queued.get(key) for key in _NOT_DIALOGUE) or (is_anothers and line["type"] != "assistant"):
        return
    session.id = as_str(line.get("sessionId")) or session.id
    session.folder = as_str(line.get("cwd")) or session.folder
    content = queued.get("prompt") if queued else line["message"].get("content")
    session.add("user" if queued else line["type"], as_str(content) or _blocks(content, "text"), line)


def _read_codex(session: _Session, line: dict[str, Any]) -> None:
    """Read one line of Codex's. What was typed is in its events; its `user` messages hold injected context."""
    kind, payload = line["type"], line["payload"]
    item = as_dict(payload.get("item"))
    if kind == "session_meta" and not session.is_described:
        session.is_described = True
        session.id = as_str(payload.get("id")) or session.id
        session.folder = as_str(payload.get("cwd"))
        session.origins[session.folder] = as_str(as_dict(payload.get("git")).get("repository_url"))
        session.is_subagent = "subagent" in as_dict(payload.get("source"))
    elif kind == "turn_context":
        session.folder = as_str(payload.get("cwd")) or session.folder
    elif kind == "event_msg" and payload.get("type") == "user_message":
        _add_codex_prompt(session, as_str(payload.get("message")), line)
    elif kind == "event_msg" and payload.get("type") == "item_completed" and item.get("type") == "UserMessage":
        _add_codex_prompt(session, _blocks(item.get("content"), "text"), line)
    elif kind == "response_item" and payload.get("role") == "assistant":
        session.add("assistant", _blocks(payload.get("content"), "output_text"), line)


def _add_codex_prompt(session: _Session, prompt: str, line: dict[str, Any]) -> None:
    """Add a prompt once, though some versions write both the older and the newer event for it."""
    event = line["payload"]["type"]
    if session.typed[1] != prompt or session.typed[0] == event:
        session.typed = event, prompt
        session.add("user", prompt, line)


def _blocks(content: object, kind: str) -> str:
    return "\n".join(as_str(block.get("text")) for block in as_dicts(content) if block.get("type") == kind)


@cache
def _project(folder: str) -> str | None:
    """The project of a working folder. One that is not on this machine goes by its path."""
    if os.path.isabs(folder):
        return projects.of_folder(folder).id
    return folder.replace("\\", "/").rstrip("/") or None


def project_of_memory(file: SourceFile) -> str | None:
    """The project of a file in one of Claude Code's `memory` folders, or None for any other file.

    The folder above is named after the project's path, with a dash for all that is no letter or digit.
    """
    found = re.search(r"/((?:[A-Za-z]-)?-[A-Za-z0-9-]+)/memory/", f"/{file.place}")
    return _project(str(_folder_spelled(found[1], Path("/")) or f"/{found[1].strip('-')}")) if found else None


def _folder_spelled(rest: str, parent: Path) -> Path | None:
    """The folder below `parent` whose path is spelled so with dashes."""
    with suppress(OSError):
        for child in sorted(parent.iterdir()) if rest else ():
            start = re.sub(r"[^A-Za-z0-9]", "-", f"/{child.name}")
            if f"{rest}-".startswith(f"{start}-") and (found := _folder_spelled(rest.removeprefix(start), child)):
                return found
    return None if rest else parent


def _content(file: SourceFile) -> Iterator[bytes]:
    if file.suffix != ".zst":
        yield from file.chunks()
        return
    try:
        with file.open() as packed, zstd.open(packed) as unpacked:
            yield from iter(lambda: unpacked.read(_UNPACKED_BYTES), b"")
    except (zstd.ZstdError, EOFError, OSError):
        raise SourceError("it is damaged, or cannot be read") from None


def _lines(file: SourceFile) -> Iterator[dict[str, Any]]:
    """Each line that is not blank, as a JSON object. A line that is no such object gives an empty one."""
    unfinished: list[str] = []
    for piece in chain(webencodings.iter_decode(_content(file), "utf-8")[0], ["\n"]):
        *whole, rest = str(piece).split("\n")
        for end in whole:
            line, unfinished = "".join([*unfinished, end]), []
            try:
                if line.strip():
                    yield as_dict(json.loads(line))
            except (ValueError, RecursionError):
                yield {}
        unfinished.append(rest)
