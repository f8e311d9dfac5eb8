"""Logging a coding agent's prompts and replies as a conversation of ours, without ever keeping the agent waiting."""

import json
import os
import re
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from filelock import Timeout

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.memory.checks import repetition
from elroy_like.text.redaction import redact
from elroy_like.vault import transcripts, unchecked, visibility
from elroy_like.vault.ids import is_message_id
from elroy_like.vault.records import MarkRecord, MessageRecord, RecallRecord, Record
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.workspace import Workspace

SOURCE = "agent"
_MOST_CHARACTERS = 100_000
MIDDLES = f"the middles of messages of over {_MOST_CHARACTERS:,} characters"
# What an agent, an editor, a teammate or our own hook adds to a prompt.
_TAGS = (
    "system-reminder|command-message|local-command-[a-z]+|user-prompt-submit-hook|session-start-hook|task-notification"
    "|bash-input|bash-stdout|bash-stderr|ide_[a-z_]+|environment_context|user_instructions|recalled"
    "|teammate-message|cross-session-message|channel"
)
_ADDED = re.compile(
    rf"<({_TAGS})(?: [^>]{{0,1000}})?>.*?</\1>|\A\[Request interrupted by user[^\]]*\]\Z"
    r"|\A\s*# (?:Context from my IDE setup|Files mentioned by the user):.*^## My request(?: for \w+)?:",
    re.DOTALL | re.MULTILINE,
)
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>\s*(?:<command-args>(.*?)</command-args>)?", re.DOTALL)
_PASTED = re.compile(r"\s*<pasted_content\b[^>]{0,200}>(.*?)(?:</pasted_content\b[^>]{0,200}>\s*|\Z)", re.DOTALL)
_LOCK_SECONDS = 1
_GIVEN_KEPT_SECONDS = 60 * 24 * 3600


@dataclass(frozen=True)
class _Logged:
    message: Message
    before: Transcript  # its conversation, up to the message


def log(space: Workspace, conversation: str, role: str, words: str, project: str | None) -> Message | None:
    """Log a prompt or a reply. If the vault is busy, it is put aside for the next hook or nightly run."""
    fields = {"role": role, "at": space.now().isoformat(), "project": project, "hook": True, "text": words}
    try:
        with space.vault.lock().acquire(_LOCK_SECONDS):
            earlier = _append_the_waiting(space)
            logged = _append(space, conversation, fields)
            _mark_replies(space, [*earlier, logged])
            return logged.message if logged else None
    except Timeout:
        place = _waiting_folder(space) / f"{time.time_ns()}-{os.getpid()}.json"
        files.write_atomically(place, json.dumps([conversation, fields]).encode())
        cause = "The vault was busy, so a message was put aside."
        raise ElroyError(f"{cause} The next hook or nightly run logs it.") from None


def catch_up(space: Workspace) -> None:
    """Log the messages that were put aside."""
    with space.vault.lock():
        _mark_replies(space, _append_the_waiting(space))


def log_recall(space: Workspace, prompt: Message, search: RecallRecord) -> None:
    with space.vault.lock().acquire(_LOCK_SECONDS):
        if (space.vault.root / prompt.path).exists():
            record = replace(search, message=prompt.local_id, call=files.digest(prompt.id)[:9])
            transcripts.append(space.vault, prompt.path, record)


def path_of(space: Workspace, conversation: str) -> str | None:
    found = sorted(space.vault.root.glob(f"conversations/*/{conversation}.jsonl")) if conversation else []
    return found[0].relative_to(space.vault.root).as_posix() if found else None


@contextmanager
def given(space: Workspace, conversation: str) -> Iterator[dict[str, str]]:
    """What the agent has been told: ids, by a short hash of their words. What the caller adds is kept."""
    place, known = space.vault.state / "given" / f"{conversation}.json", {}
    with space.vault.lock("given"):
        with suppress(OSError, ValueError, TypeError):
            known = dict(json.loads(place.read_bytes()))
        changed = dict(known)
        yield changed
        if conversation and changed != known:
            with suppress(OSError):  # On a full disk, it is only told again.
                files.write_atomically(place, json.dumps(changed).encode())
                if not known:
                    _first_telling(space, conversation).touch()


def forgotten_in_context(space: Workspace, conversation: str) -> set[str]:
    """The forgotten notes that the agent was given in this conversation, and the forgotten messages of it."""
    if not (forgotten := visibility.read_forgotten(space.vault)):
        return set()
    with given(space, conversation) as told:
        return {key for key in forgotten if key in told.values() or key.startswith(f"{conversation}#")}


def given_before_a_forget(space: Workspace, conversation: str) -> set[str]:
    """All that the agent was given, if anything was forgotten since. A note that only lost a part is on no list."""
    if not (mark := _first_telling(space, conversation)).exists():
        return set()
    since = f"--since=@{int(mark.stat().st_mtime)}"
    if not space.vault.git.run("log", "-1", "--format=%h", since, "--grep=^Elroy-Operation: forget$", check=False):
        return set()
    with given(space, conversation) as told:
        return set(told.values())


def allow_telling_again(space: Workspace, conversation: str) -> None:
    """Let all be given anew. The ids stay, since the agent's summary of its context may still hold their facts."""
    with given(space, conversation) as told:
        ids = set(told.values())
        told.clear()
        told.update({f"earlier {key}": key for key in ids})


def clear_old_given(space: Workspace) -> None:
    """Drop the record of what was given to conversations that ended long ago."""
    for place in (space.vault.state / "given").glob("*.json"):
        with suppress(OSError):
            if time.time() - place.stat().st_mtime > _GIVEN_KEPT_SECONDS:
                place.unlink()
                _first_telling(space, place.stem).unlink()


def _first_telling(space: Workspace, conversation: str) -> Path:
    """An empty file, whose time is when the agent was first given anything."""
    return space.vault.state / "given" / f"{conversation}.since"


def _waiting_folder(space: Workspace) -> Path:
    return space.vault.state / "unlogged"


def _append_the_waiting(space: Workspace) -> list[_Logged | None]:
    logged = []
    for place in sorted(_waiting_folder(space).glob("*.json")):
        with suppress(ValueError):
            logged.append(_append(space, *json.loads(place.read_bytes())))
        place.unlink()
    return logged


def _append(space: Workspace, conversation: str, fields: dict[str, Any]) -> _Logged | None:
    """Append a message, unless its conversation was forgotten. The caller holds the lock."""
    if conversation in visibility.read_forgotten(space.vault):
        return None
    path = path_of(space, conversation)
    year = fields["at"][:4]
    transcript = (
        transcripts.read(space.vault, path) if path else Transcript(f"conversations/{year}/{conversation}.jsonl")
    )
    local_id = message_id(fields["role"], fields["text"], transcript.by_local_id)
    record = MessageRecord(id=local_id, **fields)
    last = transcript.latest(MessageRecord)
    if record.role == "assistant" and last and (last.role, last.text) == (record.role, record.text):
        return None  # Another hook made the agent stop twice.
    if record.role == "user":
        unchecked.add(space.vault, conversation, local_id)
    transcripts.append(space.vault, transcript.path, record)
    return _Logged(transcript.message_of(record), transcript)


def _mark_replies(space: Workspace, logged: Sequence[_Logged | None]) -> None:
    """This comes after all messages are written, since it reads the catalogue, for which the time may not suffice."""
    for each in logged:
        if each and each.message.role == "assistant":
            marks = _marks(space, each.before, each.message.local_id, each.message.text)
            transcripts.append(space.vault, each.before.path, *marks)


def _marks(space: Workspace, transcript: Transcript, reply_id: str, reply: str) -> list[Record]:
    """Marks that tie a reply to its prompt and to what the agent was told, so that forgetting those reaches it."""
    asked = next((message for message in reversed(transcript.messages) if message.role == "user"), None)
    if not asked:
        return []
    search = transcript.latest(RecallRecord)
    recalled = search.ids if search and search.message == asked.local_id else []
    used: list[str] = [asked.id]
    with suppress(ElroyError, OSError), given(space, transcript.id) as told:  # The reply is logged all the same.
        items = space.catalogue.items(told.values()) if told else {}
        in_context = [item for item in items.values() if not item.path.startswith("agenda/")]
        used, _ = repetition.basis_of_reply(asked, reply, in_context, set(recalled))
    return [MarkRecord(messages=[reply_id], used=used, given=[key for key in recalled if not is_message_id(key)])]


def conversation_id(session: str) -> str:
    return f"{SOURCE}-{files.digest(session)[:12]}"


def loses_its_middle(words: str) -> bool:
    return len(words) > _MOST_CHARACTERS


def cleaned(words: str) -> str:
    """A message without secrets, and without what others added to it. What the user pasted goes in a code block.

    A huge message keeps its ends.
    """
    if loses_its_middle(words):
        words = f"{words[: _MOST_CHARACTERS // 2]}\n[…]\n{words[-_MOST_CHARACTERS // 2 :]}"
    words = _ADDED.sub("", words.encode(errors="replace").decode().replace("\r\n", "\n"))
    words = _COMMAND.sub(lambda match: f"{match[1]} {match[2]}" if (match[2] or "").strip() else "", words)
    return redact(_PASTED.sub(lambda match: f"\n\n{text.fenced(match[1])}\n\n", words).strip())


def message_id(role: str, words: str, taken: Container[str]) -> str:
    """An id made from the words, with too little of their hash to confirm a guess at a text that was purged.

    A hook and an import agree on it, so that neither adds a message twice.
    """
    stem = f"{role[0]}{files.digest(' '.join(words.split()))[:4]}"
    return next(key for number in count(1) if (key := f"{stem}-{number}") not in taken)
