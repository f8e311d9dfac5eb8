"""The part of a conversation that a model reads at once, and which words in it are the user's own."""

import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from elroy_like import text
from elroy_like.times import dates
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.workspace import Workspace

_CODE_OR_QUOTED = re.compile(
    r"^[ \t]*(`{4,}+|```|~~~).*?(?:^[ \t]*\1|\Z)|```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.MULTILINE | re.DOTALL
)
_READ_CHARACTERS = 20_000
_MOST_MESSAGES = 20
_MESSAGE_TOKENS = 1500
_REPLY_TOKENS = 400
_EARLIER_MESSAGES, _EARLIER_WHEN_NARROW = 4, 2
# A model with a small window is a small and slow one. It reads one message at a time, with little before it.
_WINDOW_FOR_A_MESSAGE = 3000
_SMALL_WINDOW = 8000
_BRIEF_TOKENS = 60
_FEW_WORDS = 8


def own_words(message: Message) -> str:
    """The text of a message without its code blocks and `>` lines."""
    return _CODE_OR_QUOTED.sub("", message.text[:_READ_CHARACTERS]).strip()


def window_of(space: Workspace) -> int:
    window = space.models.fast.window
    return min(window, space.settings.context_tokens or window)


def is_short(message: Message) -> bool:
    """Whether a message is so short that it may mean nothing without what came before it."""
    return len(text.words(own_words(message))) <= _FEW_WORDS


def as_line(message: Message, window: int) -> str:
    return text.clip_tokens(" ".join(text.printable(own_words(message)).split()), min(_MESSAGE_TOKENS, window // 8))


def batches(messages: Sequence[Message], window: int) -> Iterator[list[Message]]:
    most = max(1, min(_MOST_MESSAGES, window // _WINDOW_FOR_A_MESSAGE))
    batch: list[Message] = []
    size = 0
    for message in messages:
        tokens = text.count_tokens(as_line(message, window))
        if batch and (len(batch) == most or size + tokens > window // 5):
            yield batch
            batch, size = [], 0
        batch.append(message)
        size += tokens
    if batch:
        yield batch


def spoken(transcript: Transcript, hidden: Set[str]) -> list[Message]:
    """The visible messages of the user and the assistant."""
    messages = (message for message in transcript.messages if message.role in ("user", "assistant"))
    return [message for message in messages if message.id not in hidden and message.text.strip()]


def said_at(space: Workspace, transcript: Transcript, message: Message) -> datetime:
    """When a message was said, in local time. If it has no time, the last one before it or the file's day counts."""
    at = None
    for other in transcript.messages:
        at = other.at or at
        if other.id == message.id:
            break
    with suppress(ValueError):
        at = at or dates.parse(transcript.id[:10])
    if not at:
        return space.now()
    moment = dates.instant(at, space.settings.zone)
    # A time with an offset of its own was local where it was said.
    return moment if moment.utcoffset() else moment.astimezone(space.settings.zone)


@dataclass(frozen=True)
class Excerpt:
    messages: Sequence[Message]  # all of the conversation that the model may see
    targets: Sequence[Message]  # the user's messages to learn from
    window: int
    carried_out: frozenset[str] = frozenset()  # the local ids of the requests that changed the agenda or a list
    needs_full_context: bool = False  # whether even a small model gets the earlier messages

    @property
    def has_several_speakers(self) -> bool:
        return len({message.speaker for message in self.messages if message.role == "user" and message.speaker}) > 1

    @property
    def is_for_small_model(self) -> bool:
        return self.window < _SMALL_WINDOW

    @property
    def has_short_context(self) -> bool:
        """Whether the model gets only a little of what came before, and none of the replies."""
        return not self.needs_full_context and self.is_for_small_model and not all(map(is_short, self.targets))

    @property
    def all_words(self) -> str:
        """All that was said up to the end of the excerpt, without what the user only pasted."""
        until = self.messages[: self.messages.index(self.targets[-1]) + 1]
        texts = [own_words(turn) if turn.role == "user" else turn.text[:_READ_CHARACTERS] for turn in until]
        return "\n".join(f"{message.speaker or ''} {words}" for message, words in zip(until, texts, strict=True))

    @property
    def own_lines(self) -> list[str]:
        """The messages to learn from as lines, or none if several people speak."""
        return [] if self.has_several_speakers else [as_line(message, self.window) for message in self.targets]

    def replies_before(self, message: Message) -> list[Message]:
        position = self.messages.index(message)
        earlier = self.messages[max(0, position - _EARLIER_MESSAGES) : position]
        return [reply for reply in earlier if reply.role == "assistant"]

    def as_text(self) -> str:
        """The excerpt as the model reads it, one line a message."""
        first, last = (self.messages.index(message) for message in (self.targets[0], self.targets[-1]))
        lines = []
        for position in range(
            max(0, first - (_EARLIER_WHEN_NARROW if self.has_short_context else _EARLIER_MESSAGES)), last + 1
        ):
            message = self.messages[position]
            name = text.shorten(message.speaker or "", 40) if self.has_several_speakers else ""
            if message in self.targets:
                lines.append(f"{name or 'User'}: {as_line(message, self.window)}")
            elif words := self._as_context(message):
                lines.append(f"Earlier, {name or message.role}: {words}")
        return "\n".join(lines)

    def _as_context(self, message: Message) -> str:
        # A small model makes notes of an earlier request, in place of the message that it was to read.
        if self.has_short_context and (message.role != "user" or message.local_id in self.carried_out):
            return ""
        if message.role == "user":
            words = as_line(message, self.window)
        else:
            words = " ".join(text.printable(message.text[:_READ_CHARACTERS]).split())
        return text.clip_tokens(
            words, _BRIEF_TOKENS if self.has_short_context else min(_REPLY_TOKENS, self.window // 25)
        )
