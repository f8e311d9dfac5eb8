"""The context window, built anew for each request from the log and the notes as they are now.

The same log and notes always give the same messages, which is what keeps a request's prefix stable. An edited or
forgotten note changes the messages that carried it, and masks those that stated it.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from elroy_like import files, prompts, text
from elroy_like.chat import recalled, reminders
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.style import style_of
from elroy_like.memory import profile
from elroy_like.memory.workspace import Workspace
from elroy_like.models.chat import ChatMessage
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message, Record, role_of, strings

MASK = "[Removed: this stated something that has since been changed or forgotten.]"
_PERSONA_TOKENS = 1000
_MESSAGE_SHARE = 0.4  # of the budget, at most, for one message
_OVERHEAD_TOKENS = 4  # of each message
_MAX_HEIRS = 20  # hand edits can make a circle


@dataclass
class Exchange:
    """A message of the user's, and all that was logged after it."""

    message: Record
    records: list[Record] = field(default_factory=list)


class Window:
    def __init__(self, conversation: Conversation, refusals: Sequence[Record] = ()) -> None:
        """`refusals` are those that are not logged yet."""
        self._space = conversation.space
        self._space.catalogue.refresh()
        self.is_private = conversation.private
        self.transcript = conversation.transcript
        self.style = style_of(self._space.models, [*self.transcript.of_type("refusal"), *refusals])
        self._hidden = conversation.hidden()
        self._messages = {message.local_id: message for message in self.transcript.messages}
        compaction = [{}, *self.transcript.of_type("compaction")][-1]
        self.summaries = [self._messages[key] for key in strings(compaction, "summaries") if key in self._messages]
        self.exchanges = _exchanges(self.transcript.records, compaction.get("through"))
        self.exchanges = [each for n, each in enumerate(self.exchanges) if not self._invites_copying(n)]
        snapshots = self.transcript.of_type("profile")
        self._profile_ids = (
            strings(snapshots[-1], "ids") if snapshots else [n.id for n in profile.choose(self._space).notes]
        )
        self._stated: dict[str, list[str]] = {}
        for message, how, target in self.transcript.marks:
            if how == "stated" and message in self._hidden:
                self._stated.setdefault(message, []).append(target.rpartition("@")[0])
        self._recalled_ids = [key for record in self.records for key in strings(record, "ids")]
        stated = [key for keys in self._stated.values() for key in keys]
        self._items = self._space.catalogue.items([*self._profile_ids, *self._recalled_ids, *stated])

    @property
    def records(self) -> list[Record]:
        """Those that are still in context."""
        return [record for exchange in self.exchanges for record in (exchange.message, *exchange.records)]

    @property
    def profile(self) -> list[Note]:
        found = [self._successor(key) for key in self._profile_ids]
        return list({note.id: note for note in found if isinstance(note, Note) and note.origin != "external"}.values())

    @property
    def held(self) -> dict[str, Note | Message]:
        """The notes and messages that the model has before it."""
        found = [*self.profile, *self.summaries, *self.said(), *map(self._successor, self._recalled_ids)]
        return {item.id: item for item in found if item}

    def said(self, exchanges: Sequence[Exchange] | None = None) -> list[Message]:
        """The visible messages in context, or in some of its exchanges."""
        chosen = self.exchanges if exchanges is None else exchanges
        records = [record for exchange in chosen for record in (exchange.message, *exchange.records)]
        messages = [self._messages[record["id"]] for record in records if record["type"] == "message"]
        return [message for message in messages if self._is_visible(message)]

    def messages(self) -> list[ChatMessage]:
        return [*self.opening(), *(message for exchange in self.exchanges for message in self.render(exchange))]

    def opening(self, summaries: Sequence[Message] | None = None) -> list[ChatMessage]:
        system, *examples = prompts.messages("chat_small" if self.style.small else "chat")
        sections = {"": system["content"], "Your persona": self._persona(), "About the user": self.profile_text()}
        kept = [
            summary.text
            for summary in (self.summaries if summaries is None else summaries)
            if self._is_visible(summary)
        ]
        sections["Earlier in this conversation"] = recalled.delimited("\n\n".join(kept)) if kept else ""
        content = "\n\n".join(f"{name}:\n{body}" if name else body for name, body in sections.items() if body)
        return [{"role": "system", "content": content}, *examples]

    def profile_text(self) -> str:
        return "\n".join(recalled.line(note, 0, profile.NOTE_TOKENS, self.style.small) for note in self.profile)

    def render(self, exchange: Exchange) -> list[ChatMessage]:
        asked = self._messages[exchange.message["id"]]
        blocks = [reminders.render(self._space, record) for record in exchange.records if record["type"] == "agenda"]
        blocks += [self._entries({"ids": self._stated.get(asked.id, [])})]
        after: list[ChatMessage] = []
        for record in exchange.records:
            if record["type"] == "message":
                after.append({"role": "assistant", "content": self._content(self._messages[record["id"]])})
            elif record["type"] == "recall" and strings(record, "ids") and self.style.synthetic:
                query = json.dumps({"query": text.shorten(self._content(asked), 80)}, ensure_ascii=False)
                after += _call(record, "recall", query, self._result(record))
            elif record["type"] == "recall":
                blocks.append(self._entries(record))
            elif record["type"] == "tool" and self.style.tools:
                self._add_call(after, record)
        content = self._content(asked)
        if not self.style.small and isinstance(asked.at, datetime):
            content += f"\n\n(Sent {asked.at:%a %Y-%m-%d %H:%M %z})"
        if any(blocks):
            content = recalled.delimited("\n".join(block for block in blocks if block)) + "\n" + content
        if not after or after[-1]["role"] != "assistant":
            # Some providers refuse two user messages in a row, or one straight after a tool's result.
            after += [] if exchange is self.exchanges[-1] else [{"role": "assistant", "content": "[No reply.]"}]
        return [{"role": "user", "content": content}, *after]

    def _add_call(self, messages: list[ChatMessage], record: Record) -> None:
        """Calls of one round share a message, with what the model wrote before them."""
        visible = f"{self.transcript.id}#{record.get('message')}" not in self._hidden and all(
            self._space.catalogue.stands(ref) for ref in strings(record, "refs")
        )
        arguments = str(record.get("arguments") or "{}") if visible else "{}"
        # Forgetting hides the very message that asked for it, and the model must still learn that it worked.
        result = self._result(record) if visible or record.get("name") == "forget" else MASK
        call, answer = _call(record, str(record.get("name")), arguments, result)
        last = next((message for message in reversed(messages) if message["role"] == "assistant"), None)
        if last and (record.get("parallel") or (last is messages[-1] and "tool_calls" not in last)):
            last["tool_calls"] = [*last.get("tool_calls", []), *call["tool_calls"]]
            messages.append(answer)
        else:
            messages += [call, answer]

    def _result(self, record: Record) -> str:
        return "\n".join(part for part in (record.get("result"), self._entries(record)) if part) or MASK

    def _entries(self, record: Record) -> str:
        found = {}
        for key in strings(record, "ids"):
            item = self._items.get(key) if key in strings(record, "former") else self._successor(key)
            if item:
                passage, limit = record.get("passages", {}).get(key, (0, profile.NOTE_TOKENS))
                found[item.id] = recalled.line(item, passage, limit, self.style.small)
        return "\n".join(found.values())

    def _successor(self, key: str) -> Note | Message | None:
        """What holds now in an item's place: itself, what replaced it, or nothing."""
        item = self._items.get(key)
        for _ in range(_MAX_HEIRS):
            if not isinstance(item, Note) or item.kind == "agenda" or item.status_on(self._space.today()) == "active":
                return item
            heir = item.get("superseded_by") or item.get("merged_into").partition("@")[0]
            item = self._space.catalogue.items([heir]).get(heir) if heir else None
        return None

    def _invites_copying(self, position: int) -> bool:
        """A small model gives a mask as its reply, and so do others if it answered the same question before.

        Such an exchange is left out, and what it recalled is recalled anew.
        """
        exchange = self.exchanges[position]
        spoken = [record for record in (exchange.message, *exchange.records) if record["type"] == "message"]
        if exchange is self.exchanges[-1] or len(self.said([exchange])) == len(spoken):
            return False
        asked, *later = (self._messages[each.message["id"]].text for each in self.exchanges[position:])
        is_repeated = text.is_bare_question(asked) and text.words(asked) in map(text.words, later)
        return self.style.small or is_repeated

    def _is_visible(self, message: Message) -> bool:
        return bool(message.text.strip()) and message.id not in self._hidden

    def _content(self, message: Message) -> str:
        if not self._is_visible(message):
            return MASK
        return recalled.defuse(_abridged(message.text, message_limit(self._space)))

    def _persona(self) -> str:
        path = self._space.vault.root / "persona.md"
        is_file = path.is_file() and not path.is_symlink()
        limit = min(_PERSONA_TOKENS, self._space.models.context_tokens // 10)
        return text.clip_tokens(files.decode(path.read_bytes()).strip(), limit) if is_file else ""


def message_limit(space: Workspace) -> int:
    return int(space.models.context_tokens * _MESSAGE_SHARE)


def _abridged(said: str, limit: int) -> str:
    """What is asked about a long paste stands at one of its ends."""
    if text.count_tokens(said) <= limit:
        return said
    return f"{text.clip_tokens(said, limit * 3 // 4)}\n{text.clip_tokens(said[::-1], limit // 4)[::-1]}"


def size(messages: Sequence[ChatMessage]) -> int:
    calls = [json.dumps(message["tool_calls"], ensure_ascii=False) for message in messages if "tool_calls" in message]
    contents = [message["content"] or "" for message in messages]
    return sum(text.count_tokens(part) + _OVERHEAD_TOKENS for part in (*calls, *contents))


def _exchanges(records: Sequence[Record], through: object) -> list[Exchange]:
    """Those after the one that `through` names."""
    exchanges: list[Exchange] = []
    for record in records:
        role = role_of(record)
        if role == "user":
            exchanges.append(Exchange(record))
        elif exchanges and role in (None, "assistant"):
            exchanges[-1].records.append(record)
    ids = [exchange.message["id"] for exchange in exchanges]
    return exchanges[ids.index(through) + 1 :] if through in ids else exchanges


def _call(record: Record, name: str, arguments: str, result: str) -> list[ChatMessage]:
    call = {"id": record.get("call"), "type": "function", "function": {"name": name, "arguments": arguments}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": record.get("call"), "content": result},
    ]
