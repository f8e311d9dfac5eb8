"""The context window, built anew for each request from the log and the notes as they are now.

The same log and notes always give the same messages, which is what keeps a request's prefix stable. An edited or
forgotten note changes the messages that carried it, and masks those that stated it.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from elroy_like import files, prompts, text
from elroy_like.agenda import tasks
from elroy_like.chat import recalled, reminders
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.tools import toolbox
from elroy_like.memory import profile
from elroy_like.memory.checks import guard
from elroy_like.memory.recall import browsing
from elroy_like.models import interface, markup
from elroy_like.models.interface import Entry, Lines, ToolCall, ToolUse
from elroy_like.models.markup import MASK
from elroy_like.times import dates
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import Note
from elroy_like.vault.records import (
    AgendaRecord,
    CallRecord,
    CompactionRecord,
    ContextRecord,
    MessageRecord,
    OutsidePage,
    ProfileRecord,
    RecallRecord,
    Record,
    ShownPart,
    ToolRecord,
)
from elroy_like.vault.transcripts import Message, Transcript, is_from_user
from elroy_like.workspace import Workspace

_PERSONA_TOKENS = 1000
_MESSAGE_SHARE = 0.4  # of the budget, at most, for one message
_MOST_SUCCESSORS = 20  # hand edits can make a circle
_SMALL_CONTEXT = 16_000
_PAGES_IN_VIEW = 4  # in one turn; one fewer in a small context
_OUT_OF_VIEW = "[This page has left your view, to make room. Ask for it again if you need it.]"


@dataclass
class LoggedExchange:
    """A message of the user's, and all that was logged after it."""

    message: MessageRecord
    records: list[Record]

    @property
    def all_records(self) -> list[Record]:
        return [self.message, *self.records]


class Window:
    def __init__(self, conversation: Conversation, transcript: Transcript | None = None) -> None:
        """Build a conversation's window. With another `transcript`, build the one that that log would give."""
        self.space = conversation.space
        self._purges = self.space.vault.purges()
        self.is_private = conversation.private
        self.transcript = transcript or conversation.transcript
        self._opened, self._reports = conversation.opened, conversation.reports
        self._hidden = conversation.hidden()
        self._messages = self.transcript.by_local_id
        self.compaction = self.transcript.latest(CompactionRecord) or CompactionRecord(through="", summaries=[])
        self.summaries = [self._messages[key] for key in self.compaction.summaries if key in self._messages]
        self.exchanges = _exchanges(self.transcript.records, self.compaction.through)
        self.exchanges = [exchange for index, exchange in enumerate(self.exchanges) if not self._invites_copying(index)]
        snapshot = self.transcript.latest(ProfileRecord)
        self._profile_ids = snapshot.ids if snapshot else [note.id for note in profile.choose(self.space).notes]
        self._stated: dict[str, list[str]] = {}  # by hidden message, the ids of the notes that it stated
        for mark in self.transcript.marks if self._hidden else ():
            if mark.how == "stated" and mark.message in self._hidden:
                self._stated.setdefault(mark.message, []).append(NoteRef(mark.target).note_id)
        self._recalled_ids = [key for record in self.records if isinstance(record, ContextRecord) for key in record.ids]
        stated = [key for keys in self._stated.values() for key in keys]
        again = [key for record in self.records if isinstance(record, RecallRecord) for key in record.again]
        self._items = tasks.items_with_ids(self.space, [*self._profile_ids, *self._recalled_ids, *again, *stated])

    @property
    def records(self) -> list[Record]:
        """The records that are still in context."""
        return [record for exchange in self.exchanges for record in exchange.all_records]

    @property
    def profile(self) -> list[Note]:
        found = [self._successor(key) for key in self._profile_ids]
        return list({note.id: note for note in found if isinstance(note, Note) and note.origin != "external"}.values())

    @property
    def in_context(self) -> dict[str, Note | Message]:
        """The notes and messages that the model has before it."""
        found = [*self.profile, *self.summaries, *self.visible_messages(), *map(self._successor, self._recalled_ids)]
        return {item.id: item for item in found if item}

    @property
    def unsummarised(self) -> list[Message]:
        """The visible messages that have left the context, and that no summary covers yet."""
        found = [self._messages[key] for key in self.compaction.unsummarised if key in self._messages]
        return [message for message in found if self._is_visible(message)]

    @property
    def basis(self) -> guard.Basis:
        return guard.basis_of(self.in_context.values(), self._purges)

    def visible_messages(self, exchanges: Sequence[LoggedExchange] | None = None) -> list[Message]:
        """The visible messages in context, or in some of its exchanges."""
        chosen = self.exchanges if exchanges is None else exchanges
        records = [record for exchange in chosen for record in exchange.all_records]
        messages = [self._messages[record.id] for record in records if isinstance(record, MessageRecord)]
        return [message for message in messages if self._is_visible(message)]

    def history(self) -> list[interface.Exchange]:
        return [self.render(exchange) for exchange in self.exchanges]

    def background(self, with_summaries: bool = True) -> Lines:
        """The part of the system prompt that varies: the persona, the profile and the summaries."""
        kept = [summary.text for summary in self.summaries if with_summaries and self._is_visible(summary)]
        sections: dict[str, Lines] = {
            "Your persona:": [persona] if (persona := self._persona()) else [],
            "About the user:": self.profile_entries(),
            "Earlier in this conversation:": [markup.delimited("\n\n".join(kept))] if kept else [],
            "This conversation is private:": ["Nothing in it can be saved until /new."] if self.is_private else [],
        }
        spaced = [line for heading, lines in sections.items() if lines for line in (heading, *lines, "")]
        return spaced[:-1]  # without the last blank line

    def profile_entries(self) -> list[Entry]:
        return [recalled.entry(note, 0, profile.NOTE_TOKENS) for note in self.profile]

    def new_profile_entries(self) -> list[Entry]:
        """What this conversation has added to the profile since that was logged, such as an allergy."""
        stated = {NoteRef(mark.target).note_id for mark in self.transcript.marks if mark.how == "stated"}
        found = self.space.catalogue.items(sorted(stated.difference(self._profile_ids))).values()
        new = [note for note in found if isinstance(note, Note) and profile.belongs(self.space, note)]
        return [recalled.entry(note, 0, profile.NOTE_TOKENS) for note in new]

    def tokens_used(self) -> int:
        return sum(self.token_breakdown().values())

    def token_breakdown(self) -> dict[str, int]:
        """Tokens, by what fills the window."""
        tools = [tool.spec for tool in toolbox.offered(self.is_private)]
        parts = (self.background(), self.background(with_summaries=False), self.profile_entries())
        background, without_summaries, standing = (text.count_tokens(markup.join_lines(lines)) - 1 for lines in parts)
        history = sum(map(self.space.models.chat.exchange_tokens, self.history()))
        messages = min(history, sum(text.count_tokens(message.text) for message in self.visible_messages()))
        return {
            "instructions": text.count_tokens(prompts.instructions("chat")) + without_summaries - standing,
            "tools": self.space.models.chat.tool_tokens(tools),
            "profile": standing,
            "summaries": background - without_summaries,
            "messages": messages,
            "recalled and tool results": history - messages,
        }

    def render(self, exchange: LoggedExchange) -> interface.Exchange:
        asked = self._messages[exchange.message.id]
        told = [record for record in exchange.records if isinstance(record, AgendaRecord)]
        current = CallRecord(message=asked.local_id, call="", ids=self._stated.get(asked.id, []))
        notes: Lines = [*reminders.render(self.space, told), *self._entries(current)]
        relevant: list[Entry] = []
        steps: list[str | ToolUse] = []
        pages = [record for record in exchange.records if isinstance(record, ToolRecord) and record.is_page]
        out_of_view = pages[: -self._pages_in_view()] if pages else []
        for record in exchange.records:
            if isinstance(record, MessageRecord):
                steps.append(self._content(self._messages[record.id]))
            elif isinstance(record, RecallRecord):
                if exchange is self.exchanges[-1]:
                    relevant = self._entries(replace(record, ids=[*record.passages]))
                query = json.dumps({"query": text.shorten(self._content(asked), 80)}, ensure_ascii=False)
                call = ToolCall(record.call, "recall", query)
                if record.ids:
                    steps.append(ToolUse(call, self._entries(record) or [MASK], is_automatic=True))
            elif isinstance(record, ToolRecord):
                use = self._tool_use(record)
                steps.append(replace(use, result=[_OUT_OF_VIEW]) if record in out_of_view else use)
        sent_at = asked.at if isinstance(asked.at, datetime) else None
        is_shortcut = bool(steps) and not any(isinstance(record, CallRecord) for record in exchange.records)
        return interface.Exchange(self._content(asked), steps, notes, sent_at, relevant, is_shortcut)

    def _pages_in_view(self) -> int:
        return _PAGES_IN_VIEW if self.space.models.context_tokens > _SMALL_CONTEXT else _PAGES_IN_VIEW - 1

    def _tool_use(self, record: ToolRecord) -> ToolUse:
        is_hidden = record.message in self._messages and not self._is_visible(self._messages[record.message])
        is_visible = not is_hidden and all(map(self.space.catalogue.stands, record.refs))
        arguments = record.arguments if is_visible else ""
        # Forgetting hides the very message that asked for it, and the model must still learn that it worked.
        result = self._result(record) if is_visible or record.name == "forget" else [MASK]
        call, report = ToolCall(record.call, record.name, arguments or "{}"), self._reports.get(record.call, "")
        return ToolUse(call, result, record.automatic, record.parallel, record.has_failed, report)

    def _result(self, record: ToolRecord) -> Lines:
        lines: Lines = [record.result, *self._entries(record), self._outside_text(record.opened)]
        return list(filter(None, lines)) or [MASK]

    def _outside_text(self, page: OutsidePage | None) -> str | Entry:
        if not page:
            return ""
        if not (opened := self._opened.get(page.key)):
            return _OUT_OF_VIEW
        words = browsing.piece(opened.body, page.number, page.tokens)
        return Entry("", None, ["outside text", text.shorten(opened.title)], words)

    def _entries(self, record: CallRecord) -> list[Entry]:
        parts = record.parts if isinstance(record, ToolRecord) else {}
        asked = self._messages.get(record.message)
        now = dates.instant(asked.at, self.space.settings.zone) if asked and asked.at else self.space.now()
        found = {}
        for key in record.ids:
            item = self._items.get(key) if key in record.former else self._successor(key)
            if item and item.id in parts:
                found[item.id] = recalled.part(item, *parts[item.id])
            elif item:
                passage, limit = record.passages.get(key, ShownPart(0, profile.NOTE_TOKENS))
                found[item.id] = recalled.entry(item, passage, limit, now.astimezone(self.space.settings.zone))
        return list(found.values())

    def _successor(self, key: str) -> Note | Message | None:
        """What holds now in an item's place: itself, what replaced it, or nothing."""
        item = self._items.get(key)
        for _ in range(_MOST_SUCCESSORS):
            if not isinstance(item, Note) or item.kind == "agenda" or item.status_on(self.space.today()) == "active":
                return item
            successor = item.get("superseded_by") or item.merged_into
            item = self.space.catalogue.items([successor]).get(successor) if successor else None
        return None

    def _invites_copying(self, position: int) -> bool:
        """Whether an exchange has a masked message, and its question is asked again later.

        A model would copy the mask as its reply. So the exchange is left out, and what it recalled is recalled anew.
        """
        exchange = self.exchanges[position]
        spoken = [record for record in exchange.all_records if isinstance(record, MessageRecord)]
        if exchange is self.exchanges[-1] or len(self.visible_messages([exchange])) == len(spoken):
            return False
        asked, *later = (self._messages[other.message.id].text for other in self.exchanges[position:])
        return text.is_bare_question(asked) and text.words(asked) in map(text.words, later)

    def _is_visible(self, message: Message) -> bool:
        return bool(message.text.strip()) and message.id not in self._hidden

    def _content(self, message: Message) -> str:
        if not self._is_visible(message):
            return MASK
        return markup.defuse(_abridged(message.text, message_limit(self.space)))

    def _persona(self) -> str:
        path = self.space.vault.root / "persona.md"
        is_file = path.is_file() and not path.is_symlink()
        limit = min(_PERSONA_TOKENS, self.space.models.context_tokens // 10)
        return text.clip_tokens(files.decode(path.read_bytes()).strip(), limit) if is_file else ""


def message_limit(space: Workspace) -> int:
    return int(space.models.context_tokens * _MESSAGE_SHARE)


def _abridged(message: str, limit: int) -> str:
    """Cut out the middle of a long message, since what is asked about a paste stands at one of its ends."""
    if text.count_tokens(message) <= limit:
        return message
    return f"{text.clip_tokens(message, limit * 3 // 4)}\n{text.clip_tokens(message[::-1], limit // 4)[::-1]}"


def _exchanges(records: Sequence[Record], through: str) -> list[LoggedExchange]:
    """The exchanges after the message `through`. Reading backwards makes a long log as quick as a short one."""
    exchanges: list[LoggedExchange] = []
    following: list[Record] = []
    for record in reversed(records):
        if is_from_user(record):
            if record.id == through:
                break
            exchanges.append(LoggedExchange(record, following[::-1]))
            following = []
        elif not isinstance(record, MessageRecord) or record.role == "assistant":
            following.append(record)
    return exchanges[::-1]
