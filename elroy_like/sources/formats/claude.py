"""The conversations, memory and projects of a Claude export."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from elroy_like import files, text
from elroy_like.sources.formats.json_lists import as_dict, as_dicts, as_str, as_time, kept_branch
from elroy_like.sources.incoming import Chat, ChatMessage, Draft, Incoming
from elroy_like.vault import header
from elroy_like.vault.ids import MessageId

_MEMORY_KEYS = ("conversations_memory", "project_memories", "memory_files")
_MEMORY_TITLE = "What Claude remembered"
_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}


def recognises(item: dict[str, Any]) -> bool:
    return any(key in item for key in ("chat_messages", *_MEMORY_KEYS)) or _is_project(item)


def _is_project(item: dict[str, Any]) -> bool:
    return "prompt_template" in item or ("docs" in item and "uuid" in item)


def read(item: dict[str, Any]) -> Iterator[Incoming]:
    if "chat_messages" in item:
        yield from _conversation(item)
    elif _is_project(item):
        yield from _project(item)
    else:
        yield from _memory(item)


def _conversation(item: dict[str, Any]) -> Iterator[Incoming]:
    title = as_str(item.get("name"))
    source_id = as_str(item.get("uuid")) or f"{item.get('created_at')} {title}"
    at = as_time(item.get("created_at"))
    listed = as_dicts(item["chat_messages"])
    kept = _kept_messages(listed, as_str(item.get("current_leaf_message_uuid")))
    messages = []
    attached = []
    for number, message in kept:
        at = as_time(message.get("created_at")) or at
        role = _ROLES.get(as_str(message.get("sender")).lower(), "")
        parsed = ChatMessage(as_str(message.get("uuid")) or str(number), role, _text(message), at)
        if parsed.role and parsed.text:
            messages.append(parsed)
        attached += [(parsed, *numbered) for numbered in enumerate(as_dicts(message.get("attachments")))]
    left_out = Counter({"abandoned edits": len(listed) - len(kept), "messages without text": len(kept) - len(messages)})
    chat = Chat("claude", source_id, title, messages, +left_out)
    yield chat
    # What was attached is outside text. In the message it would pass for the user's own words.
    for parsed, number, attachment in attached:
        name = as_str(attachment.get("file_name")) or "Pasted text"
        content = as_str(attachment.get("extracted_content"))
        cited = MessageId.of(chat.id, parsed.id)
        yield from _note("documents", f"{source_id} {parsed.source_id} {number}", name, content, parsed.at, cited)


def _kept_messages(listed: list[dict[str, Any]], current: str) -> list[tuple[int, dict[str, Any]]]:
    """The branch that was kept, each message with its place in the list. An edit or a retry starts a branch."""
    numbers = {as_str(message.get("uuid")) or str(number): number for number, message in enumerate(listed)}
    # Older exports name no parents, and older messages of newer ones may not. Each of those follows the one before.
    parents = {
        key: as_str(listed[numbers[key]].get("parent_message_uuid")) or previous
        for previous, key in pairwise(["", *numbers])
    }
    if parents.keys().isdisjoint(as_str(message.get("parent_message_uuid")) for message in listed):
        return list(enumerate(listed))
    times = {key: as_time(listed[number].get("created_at")) for key, number in numbers.items()}
    return [(numbers[key], listed[numbers[key]]) for key in kept_branch(parents, times, current)]


def _text(message: dict[str, Any]) -> str:
    """A message's text, from its blocks if it has any: the field `text` also holds thinking and placeholders."""
    blocks = as_dicts(message.get("content"))
    pieces = []
    for block in blocks:
        if block.get("type") in ("text", "voice_note", None):
            pieces.append(as_str(block.get("text")))
        elif block.get("type") == "tool_use" and block.get("name") in ("artifacts", "create_file"):
            made = as_dict(block.get("input"))
            pieces.append(as_str(made.get("content")) or as_str(made.get("file_text")))
    return "\n\n".join(filter(None, pieces)) or as_str(message.get("text")) or as_str(message.get("content"))


def _project(item: dict[str, Any]) -> Iterator[Incoming]:
    if item.get("is_starter_project"):  # the example that every account is given
        return
    name, at = as_str(item.get("name")) or "Project", as_time(item.get("created_at"))
    key = as_str(item.get("uuid")) or name
    about = f"{as_str(item.get('description'))}\n\n{as_str(item.get('prompt_template'))}"
    yield from _note("documents", key, name, about, at)
    for number, document in enumerate(as_dicts(item.get("docs"))):
        source_id = f"{key} {document.get('uuid') or number}"
        written = as_time(document.get("created_at")) or at
        title, body = as_str(document.get("filename")), as_str(document.get("content"))
        yield from _note("documents", source_id, title, body, written)


def _memory(item: dict[str, Any]) -> Iterator[Incoming]:
    account = as_str(item.get("account_uuid"))
    yield from _note("memories", f"memory {account}", _MEMORY_TITLE, as_str(item.get("conversations_memory")))
    for project, memory in as_dict(item.get("project_memories")).items():
        yield from _note("memories", f"memory {project}", "What Claude remembered of a project", as_str(memory))
    for file in as_dicts(item.get("memory_files")):
        path, content = as_str(file.get("path")), header.split(as_str(file.get("content")))
        title = as_str(content.fields.get("name")) or PurePosixPath(path).stem or _MEMORY_TITLE
        body = f"{as_str(content.fields.get('description'))}\n\n{content.body.strip()}".strip()
        yield from _note("memories", f"memory {account} {path}", title, body, as_time(file.get("updated_at")))


def _note(
    folder: str, source_id: str, title: str, body: str, at: datetime | None = None, cited: str | None = None
) -> Iterator[Draft]:
    if body.strip():
        origin = "external" if folder == "documents" else "inferred"
        fields = {"created_at": at, "title": text.shorten(title, 200), "origin": origin, "sources": cited and [cited]}
        path = f"{folder}/claude/{text.slug(title)}-{files.digest(source_id)[:4]}.md"
        yield Draft(title, path, "claude", source_id, body, fields)
