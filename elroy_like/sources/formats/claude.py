"""The conversations, memory and projects of a Claude export."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from elroy_like import files, text
from elroy_like.sources.formats.json_lists import kept_branch, moment, table, tables, words
from elroy_like.sources.incoming import Arrival, Draft, Said, Talk
from elroy_like.vault import header
from elroy_like.vault.ids import MessageId

_MEMORY_KEYS = ("conversations_memory", "project_memories", "memory_files")
_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}


def recognises(item: dict[str, Any]) -> bool:
    return any(key in item for key in ("chat_messages", *_MEMORY_KEYS)) or _is_project(item)


def _is_project(item: dict[str, Any]) -> bool:
    return "prompt_template" in item or ("docs" in item and "uuid" in item)


def read(item: dict[str, Any]) -> Iterator[Arrival]:
    if "chat_messages" in item:
        yield from _conversation(item)
    elif _is_project(item):
        yield from _project(item)
    else:
        yield from _memory(item)


def _conversation(item: dict[str, Any]) -> Iterator[Arrival]:
    title = words(item.get("name"))
    source_id = words(item.get("uuid")) or f"{item.get('created_at')} {title}"
    at = moment(item.get("created_at"))
    listed = tables(item["chat_messages"])
    kept = _kept(listed, words(item.get("current_leaf_message_uuid")))
    messages = []
    attached = []
    for number, message in kept:
        at = moment(message.get("created_at")) or at
        role = _ROLES.get(words(message.get("sender")).lower(), "")
        said = Said(words(message.get("uuid")) or str(number), role, _text(message), at)
        if said.role and said.text:
            messages.append(said)
        attached += [(said, *each) for each in enumerate(tables(message.get("attachments")))]
    left_out = Counter({"abandoned edits": len(listed) - len(kept), "messages without text": len(kept) - len(messages)})
    talk = Talk("claude", source_id, title, messages, +left_out)
    yield talk
    # What was attached is outside text. In the message it would pass for the user's own words.
    for said, number, attachment in attached:
        name = words(attachment.get("file_name")) or "Pasted text"
        content = words(attachment.get("extracted_content"))
        cited = MessageId.of(talk.id, said.id)
        yield from _note("documents", f"{source_id} {said.source_id} {number}", name, content, said.at, cited)


def _kept(listed: list[dict[str, Any]], current: str) -> list[tuple[int, dict[str, Any]]]:
    """The branch that was kept, each message with its place in the list. An edit or a retry starts a branch."""
    numbers = {words(message.get("uuid")) or str(number): number for number, message in enumerate(listed)}
    # Older exports name no parents, and older messages of newer ones may not. Each of those follows the one before.
    keys = list(numbers)
    parents = {
        key: words(listed[numbers[key]].get("parent_message_uuid")) or previous
        for previous, key in zip(["", *keys], keys, strict=False)
    }
    if parents.keys().isdisjoint(words(message.get("parent_message_uuid")) for message in listed):
        return list(enumerate(listed))
    times = {key: moment(listed[number].get("created_at")) for key, number in numbers.items()}
    return [(numbers[key], listed[numbers[key]]) for key in kept_branch(parents, times, current)]


def _text(message: dict[str, Any]) -> str:
    """From the blocks where there are any: `text` also holds thinking, and stand-ins for what it cannot show."""
    blocks = tables(message.get("content"))
    pieces = []
    for block in blocks:
        if block.get("type") in ("text", "voice_note", None):
            pieces.append(words(block.get("text")))
        elif block.get("type") == "tool_use" and block.get("name") in ("artifacts", "create_file"):
            made = table(block.get("input"))
            pieces.append(words(made.get("content")) or words(made.get("file_text")))
    return "\n\n".join(filter(None, pieces)) or words(message.get("text")) or words(message.get("content"))


def _project(item: dict[str, Any]) -> Iterator[Arrival]:
    if item.get("is_starter_project"):  # the example that every account is given
        return
    name, at = words(item.get("name")) or "Project", moment(item.get("created_at"))
    key = words(item.get("uuid")) or name
    about = f"{words(item.get('description'))}\n\n{words(item.get('prompt_template'))}"
    yield from _note("documents", key, name, about, at)
    for number, document in enumerate(tables(item.get("docs"))):
        source_id = f"{key} {document.get('uuid') or number}"
        written = moment(document.get("created_at")) or at
        yield from _note(
            "documents", source_id, words(document.get("filename")), words(document.get("content")), written
        )


def _memory(item: dict[str, Any]) -> Iterator[Arrival]:
    account = words(item.get("account_uuid"))
    yield from _note("memories", f"memory {account}", "What Claude remembered", words(item.get("conversations_memory")))
    for project, memory in table(item.get("project_memories")).items():
        yield from _note("memories", f"memory {project}", "What Claude remembered of a project", words(memory))
    for file in tables(item.get("memory_files")):
        path, content = words(file.get("path")), header.split(words(file.get("content")))
        title = words(content.fields.get("name")) or PurePosixPath(path).stem or "What Claude remembered"
        body = f"{words(content.fields.get('description'))}\n\n{content.body.strip()}".strip()
        yield from _note("memories", f"memory {account} {path}", title, body, moment(file.get("updated_at")))


def _note(
    folder: str, source_id: str, title: str, body: str, at: datetime | None = None, cited: str | None = None
) -> Iterator[Draft]:
    if body.strip():
        origin = "external" if folder == "documents" else "inferred"
        fields = {"created_at": at, "title": text.shorten(title, 200), "origin": origin, "sources": cited and [cited]}
        path = f"{folder}/claude/{text.slug(title)}-{files.digest(source_id)[:4]}.md"
        yield Draft(title, path, "claude", source_id, body, fields)
