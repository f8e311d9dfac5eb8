"""Which recalled memories changed a reply: the turn is answered again without each. Nothing is written or run."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from elroy_like import text
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.steps import replying
from elroy_like.chat.tools import toolbox
from elroy_like.chat.window import Window
from elroy_like.memory.checks.judges import Judges, line
from elroy_like.memory.recall.browsing import words_of
from elroy_like.models import interface
from elroy_like.vault.records import CallRecord, ContextRecord, Record, ToolRecord
from elroy_like.vault.transcripts import Transcript, is_from_user
from elroy_like.workspace import Workspace, with_one_scan

_MOST_COMPARED = 12
_REPLY_CHARACTERS = 1200
_TITLE_CHARACTERS = 300


@dataclass(frozen=True)
class ReplyWithout:
    """The reply that the model gives when one recalled item is left out."""

    id: str
    text: str
    reply: str
    changed: bool


@dataclass(frozen=True)
class MemoryEffects:
    reply: str | None  # a new one with everything in place, since a model may never answer the same way twice
    without: Sequence[ReplyWithout]
    not_compared: int = 0


@with_one_scan
def compare(space: Workspace, transcript: Transcript, message: str, current: Conversation | None) -> MemoryEffects:
    """Answer again the turn that begins with `message` (an id within the conversation), without each recalled item."""
    records = _up_to_the_reply(transcript.records, message)
    calls = [record for record in records if isinstance(record, CallRecord) and record.message == message]
    recalled = [key for call in calls for key in call.ids]
    items = space.catalogue.items(recalled)
    ids = [key for key in dict.fromkeys(recalled) if key in items]
    if not ids:
        return MemoryEffects(None, [])
    with closing(Conversation(space)) as unused, space.reporter.progress("Answering again"):
        reader = current if current and current.path == transcript.path else unused

        def answer(left_out: str) -> str:
            kept = [_without(record, left_out) for record in records]
            request = replying.request_for(Window(reader, Transcript(transcript.path, kept)))
            request = replace(request, tools=[tool.spec for tool in toolbox.READING])
            written, calls = interface.collect_reply(space.models.chat.stream(request))
            return written or " ".join(f"(It would call {call.name} {call.arguments})" for call in calls)

        whole = answer("")
        replies = {key: answer(key) for key in ids[:_MOST_COMPARED]}
    changed = _differing(space, transcript.by_local_id[message].text, whole, replies)
    titles = {key: text.flatten(words_of(items[key]), _TITLE_CHARACTERS) for key in replies}
    found = [ReplyWithout(key, titles[key], reply, key in changed) for key, reply in replies.items()]
    return MemoryEffects(whole, found, len(ids) - len(found))


def _up_to_the_reply(records: Sequence[Record], message: str) -> list[Record]:
    """The log up to a turn's reply: with what the turn recalled and looked up, but not what it said or wrote."""
    start = next(index for index, record in enumerate(records) if is_from_user(record) and record.id == message)
    reading = {tool.name for tool in toolbox.READING}
    kept = list(records[: start + 1])
    for record in records[start + 1 :]:
        if is_from_user(record):
            break
        if isinstance(record, ContextRecord) and (not isinstance(record, ToolRecord) or record.name in reading):
            kept.append(record)
    return kept


def _without(record: Record, left_out: str) -> Record:
    if not isinstance(record, ContextRecord):
        return record
    return replace(record, ids=[key for key in record.ids if key != left_out])


def _differing(space: Workspace, asked: str, whole: str, replies: dict[str, str]) -> set[str]:
    """The ids without which the reply differs in substance from the `whole` one."""
    reworded = [key for key, reply in replies.items() if text.words(reply) != text.words(whole)]
    questions = [f"A: {line(whole, _REPLY_CHARACTERS)}\nB: {line(replies[key], _REPLY_CHARACTERS)}" for key in reworded]
    verdicts = Judges(space).ask("differs", questions, f"Message: {line(asked)}")
    return {key for key, verdict in zip(reworded, verdicts, strict=True) if verdict}
