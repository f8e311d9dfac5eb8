"""Asking a model what a stretch of conversation holds that is worth keeping."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from elroy_like import text
from elroy_like.errors import ElroyError, ModelError, OverflowedError, RefusedError, UnreadableError
from elroy_like.memory import cues, decisions, lexicon, screening, statements
from elroy_like.models import chat
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message

_MESSAGE_TOKENS = 1500
_REPLY_TOKENS = 400
_MIN_ANSWER_TOKENS, _MAX_ANSWER_TOKENS = 500, 3000
_KNOWN_CHARACTERS = 300
_MAX_PROPOSALS = 40
_MAX_ITEMS = 20  # of a list in a proposal
_MAX_CHARACTERS = 4000  # of a text in one
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_MEMORY = {
    "type": "object",
    "properties": {
        "message": _TEXT,
        "quote": _TEXT,
        "text": _TEXT,
        "type": {"enum": ["fact", "preference", "event", "decision", "conclusion", "thread", "instruction"]},
        "priority": {"enum": ["high", "medium", "low"]},
        "entities": {"type": "array", "items": _TEXT, "maxItems": 8},
        "cues": cues.SCHEMA,
        "passing": _FLAG,
        "inferred": _FLAG,
        "replaces": _TEXT,
        "extends": _TEXT,
    },
    "required": ["message", "quote", "text", "cues"],
}
_ANSWER = {"type": "object", "properties": {"memories": {"type": "array", "items": _MEMORY}}, "required": ["memories"]}


def is_outage(error: ElroyError) -> bool:
    """Whether other requests would fail too. The rest may be the fault of one conversation, or of a few notes."""
    return isinstance(error, ModelError) and not isinstance(error, UnreadableError | RefusedError | OverflowedError)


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

    @cached_property
    def statements(self) -> list[str]:
        return statements.of(self.own_words)

    @cached_property
    def choice(self) -> decisions.Choice | None:
        return decisions.chosen(self.own_words, self.before.text) if self.before else None

    @cached_property
    def shown(self) -> list[dict[str, str]]:
        """As the model gets it."""
        speaker = {"speaker": self.message.speaker} if self.message.speaker else {}
        words = text.clip_tokens(self.own_words, _MESSAGE_TOKENS)
        said = {"id": self.message.local_id, "role": "user", **speaker, "text": words}
        if not self.before:
            return [said]
        return [{"role": "assistant", "text": text.clip_tokens(self.before.text, _REPLY_TOKENS)}, said]

    def nearest_sentence(self, words: str) -> str:
        """The one of the user's that shares most with these words."""
        terms = lexicon.terms(words)
        return max(self.own_words.splitlines(), key=lambda part: len(lexicon.terms(part) & terms), default="")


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


def ask(model: chat.ChatModel, exchanges: Sequence[Exchange], known: Sequence[Note], window: int) -> list[Proposal]:
    messages = [message for exchange in exchanges for message in exchange.shown]
    memories = [
        {"id": note.id, "date": str(note.day), "text": text.shorten(note.body, _KNOWN_CHARACTERS)} for note in known
    ]
    content = json.dumps({"known": memories, "messages": messages}, ensure_ascii=False)
    size = max(_MIN_ANSWER_TOKENS, min(_MAX_ANSWER_TOKENS, window // 3))
    return _parse(model.answer(chat.request("learn", content, max_tokens=size), _ANSWER))


def _parse(parsed: object) -> list[Proposal]:
    if isinstance(parsed, dict):
        parsed = (parsed["memories"] or []) if "memories" in parsed else [parsed] if parsed else []
    entries = parsed[:_MAX_PROPOSALS] if isinstance(parsed, list) else [parsed]
    offered = [_proposal(entry) for entry in entries if isinstance(entry, dict)]
    if entries and not any(proposal.text and proposal.quote for proposal in offered):
        raise UnreadableError
    return offered


def _proposal(entry: dict[str, Any]) -> Proposal:
    def clean(value: object) -> str:
        return text.printable(value[:_MAX_CHARACTERS]).strip() if isinstance(value, str) else ""

    def several(value: object) -> list[str]:
        return [clean(item) for item in value[:_MAX_ITEMS]] if isinstance(value, list) else clean(value).split(",")

    words = ("text", "quote", "message", "type", "priority", "replaces", "extends")
    fields: dict[str, Any] = {key: clean(entry.get(key)) for key in words}
    fields |= {key: entry.get(key) in (True, "true") for key in ("inferred", "passing")}
    return Proposal(**fields, entities=several(entry.get("entities")), cues=several(entry.get("cues")))
