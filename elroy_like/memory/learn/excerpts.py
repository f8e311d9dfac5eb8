"""The part of a conversation that a model reads at once, and which words in it are the user's own."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from elroy_like import text
from elroy_like.models.learning import Said, Stretch
from elroy_like.times import dates
from elroy_like.vault.records import ToolRecord
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.workspace import Workspace

_CODE_OR_QUOTED = re.compile(
    r"^[ \t]*(`{4,}+|```|~~~).*?(?:^[ \t]*\1|\Z)|```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.MULTILINE | re.DOTALL
)
_MOST_MESSAGES = 20
_PIECE_TOKENS = 1500
_CONTEXT_TOKENS = 300  # of a message that is only read for what the others refer to
_EARLIER_MESSAGES = 4
_WINDOW_FOR_A_MESSAGE = 3000  # A model with a small window is a slow one, and reads one message at a time.
_CALL_CHARACTERS = 200


def own_words(message: Message) -> str:
    """The text of a message without its code blocks and `>` lines."""
    return _CODE_OR_QUOTED.sub("", message.text).strip()


def window_of(space: Workspace) -> int:
    window = space.models.fast.window
    return min(window, space.settings.context_tokens or window)


def pieces(message: Message, window: int) -> list[str]:
    """The user's own words, in as many pieces as a model with this window needs."""
    return text.in_pieces(text.printable(own_words(message)), min(_PIECE_TOKENS, window // 8))


def batches(messages: Sequence[Message], window: int) -> Iterator[list[Message]]:
    """Runs of messages that are read together. A message of several pieces is a run by itself."""
    most = max(1, min(_MOST_MESSAGES, window // _WINDOW_FOR_A_MESSAGE))
    batch: list[Message] = []
    size = 0
    for message in messages:
        first, *later = pieces(message, window)
        tokens = window if later else text.count_tokens(first)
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

    @property
    def has_several_speakers(self) -> bool:
        return len({message.speaker for message in self.messages if message.role == "user" and message.speaker}) > 1

    @cached_property
    def all_words(self) -> str:
        """All that was said up to the end of the excerpt, without what the user only pasted."""
        until = self.messages[: self.messages.index(self.targets[-1]) + 1]
        return "\n".join(
            f"{each.speaker or ''} {own_words(each) if each.role == 'user' else each.text}" for each in until
        )

    def replies_before(self, message: Message) -> list[Message]:
        position = self.messages.index(message)
        earlier = self.messages[max(0, position - _EARLIER_MESSAGES) : position]
        return [reply for reply in earlier if reply.role == "assistant"]

    def stretches(self, transcript: Transcript, after: Sequence[Message] = ()) -> Iterator[Stretch]:
        """The excerpt as the model reads it, up to the messages `after` it. Each piece of a long message is one."""
        done = defaultdict(list)
        for call in transcript.of_type(ToolRecord):
            if call.kept_it_elsewhere or (call.refs and not call.has_failed):
                done[call.message].append(text.shorten(f"{call.name} {call.arguments}", _CALL_CHARACTERS))
        said = [replace(each, done=done[each.id]) for each in self._said(after)]
        is_in_project = any(message.project for message in self.targets)
        whole = Stretch(said, is_in_project=is_in_project, has_journal=not (is_in_project or self.has_several_speakers))
        yield whole
        first, *later = pieces(self.targets[0], self.window)
        new = next(each for each in said if each.is_new)
        for previous, piece in zip([first, *later], later, strict=False):
            # The opening tells whether what follows was pasted.
            before = self._shortened(f"{text.sentences(first)[0]} … {text.sentences(previous)[-1]}")
            yield replace(whole, said=[replace(new, text=before, is_new=False), replace(new, text=piece)])

    def as_text(self) -> str:
        """The excerpt as the context of a question, one line a message."""
        lines = [("User" if each.is_new else f"Earlier, {each.role}", each.text) for each in self._said()]
        return "\n".join(f"{who}: {' '.join(words.split())}" for who, words in lines)

    def _said(self, after: Sequence[Message] = ()) -> Iterator[Said]:
        first, last = (self.messages.index(message) for message in (self.targets[0], [*self.targets, *after][-1]))
        has_speakers = self.has_several_speakers
        for message in self.messages[max(0, first - _EARLIER_MESSAGES) : last + 1]:
            is_new, speaker = message in self.targets, text.shorten(message.speaker or "", 40) if has_speakers else ""
            if is_new:
                words = pieces(message, self.window)[0]
            else:
                words = self._shortened(text.printable(own_words(message) if message.role == "user" else message.text))
            if words:
                yield Said(message.local_id, message.role, words, is_new, speaker)

    def _shortened(self, words: str) -> str:
        """Both ends of a long text. A reply's question comes last."""
        parts = text.in_pieces(words, min(_CONTEXT_TOKENS, self.window // 25) // 2)
        return " … ".join([parts[0], parts[-1]]) if len(parts) > 2 else words
