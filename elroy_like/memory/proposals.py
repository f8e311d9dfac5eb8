"""Asking a capable model what a stretch of conversation holds that is worth keeping."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from elroy_like import text
from elroy_like.errors import ModelError
from elroy_like.memory import screening
from elroy_like.models import chat
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message

MESSAGE_TOKENS = 1500
REPLY_TOKENS = 400
_MAX_PROPOSALS = 40


class UnreadableError(ModelError):
    """The model answered, but not with proposals."""


@dataclass(frozen=True)
class Exchange:
    """A message of the user's, and the assistant's reply that came just before it."""

    message: Message
    before: Message | None = None
    by_one_of_several: bool = False  # in a conversation between people, `I` needs a name

    @cached_property
    def own_words(self) -> str:
        own = screening.own_words(self.message.text)
        return "" if screening.is_off_the_record(own) else own


@dataclass(frozen=True)
class Proposal:
    """What a model would have us store. None of it is trusted."""

    text: str
    quote: str
    message: str = ""
    type: str = ""
    priority: str = ""
    inferred: bool = False
    passing: bool = False
    entities: Sequence[str] = ()
    cues: Sequence[str] = ()
    replaces: str = ""
    extends: str = ""


def ask(model: chat.ChatModel, exchanges: Sequence[Exchange], known: Sequence[Note]) -> list[Proposal]:
    messages = []
    for exchange in exchanges:
        if exchange.before:
            messages.append({"role": "assistant", "text": text.clip_tokens(exchange.before.text, REPLY_TOKENS)})
        said = exchange.message
        speaker = {"speaker": said.speaker} if said.speaker else {}
        words = text.clip_tokens(exchange.own_words, MESSAGE_TOKENS)
        messages.append({"id": said.local_id, "role": "user", **speaker, "text": words})
    memories = [{"id": note.id, "date": str(note.day), "text": text.shorten(note.body, 300)} for note in known]
    content = json.dumps({"known": memories, "messages": messages}, ensure_ascii=False)
    return parse(model.complete(chat.request("learn", content, max_tokens=min(3000, model.window // 3))))


def parse(answer: str) -> list[Proposal]:
    try:
        parsed = chat.parse_json(answer)
    except ModelError as error:
        raise UnreadableError(str(error)) from None
    if isinstance(parsed, dict):
        parsed = [parsed] if "quote" in parsed else parsed.get("memories", None if parsed else [])
    if not isinstance(parsed, list) or (parsed and not any(isinstance(entry, dict) for entry in parsed)):
        raise UnreadableError("The model's answer held no list of memories.")
    return [_proposal(entry) for entry in parsed[:_MAX_PROPOSALS] if isinstance(entry, dict)]


def _proposal(entry: dict[str, Any]) -> Proposal:
    def clean(value: object) -> str:
        return text.printable(value[:4000]).strip() if isinstance(value, str) else ""

    def several(value: object) -> list[str]:
        return [clean(item) for item in value[:20]] if isinstance(value, list) else clean(value).split(",")

    words = ("text", "quote", "message", "type", "priority", "replaces", "extends")
    fields: dict[str, Any] = {key: clean(entry.get(key)) for key in words}
    fields |= {key: entry.get(key) in (True, "true") for key in ("inferred", "passing")}
    return Proposal(**fields, entities=several(entry.get("entities")), cues=several(entry.get("cues")))
