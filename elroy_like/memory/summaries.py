"""Summaries of conversations: for compaction, and to make a finished conversation searchable as a whole."""

import json
import secrets
from collections.abc import Sequence, Set
from contextlib import suppress

from elroy_like import text
from elroy_like.errors import OverflowedError, RefusedError
from elroy_like.memory.checks import guard
from elroy_like.memory.learn import excerpts
from elroy_like.models import interface
from elroy_like.text.redaction import redact
from elroy_like.vault import transcripts
from elroy_like.vault.records import SummaryRecord
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.workspace import Workspace

MIN_MESSAGES = 8  # fewer are found well enough one by one
_WINDOW_SHARE = 0.8
_STORED_TOKENS = 400
_LEAST_MESSAGE_TOKENS = 40
_KNOWN_SHARE = 0.5
# What a summary says about the talk itself, and so need not have been said in it.
_NARRATION = frozenset(
    text.terms(
        """user assistant asked said told mentioned discussed talked explained suggested recommended decided agreed
        wanted plans noted conversation open task question 用户 助手 询问 提到 讨论 建议 决定"""
    )
)


def summarise(space: Workspace, messages: Sequence[Message], limit: int) -> str:
    """A summary within `limit` tokens. It takes one call, however long the messages are."""
    return _grounded(_write(space, messages, limit), messages, known_share=0) or _extract(messages, limit)


def _write(space: Workspace, messages: Sequence[Message], limit: int) -> str:
    content = "\n".join([*as_lines(space, messages), f"Write the summary in at most {limit // 2} words."])
    return text.clip_tokens(space.models.fast.write(interface.request("summary", content, max_tokens=limit)), limit)


def unsummarised(transcript: Transcript, hidden: Set[str]) -> list[list[Message]]:
    """The visible messages that no summary covers, in a batch for each project, if there are enough of them."""
    covered = {key for record in transcript.of_type(SummaryRecord) for key in record.covers}
    messages = [message for message in excerpts.spoken(transcript, hidden) if message.local_id not in covered]
    if len(messages) < MIN_MESSAGES:
        return []
    projects = dict.fromkeys(message.project for message in messages)
    return [[message for message in messages if message.project == project] for project in projects]


def save_summary(space: Workspace, messages: Sequence[Message]) -> bool:
    """Append a summary to the transcript. It is dated by its last message, and hidden when any of them is."""
    try:
        written = _write(space, messages, _STORED_TOKENS)
    except (RefusedError, OverflowedError):  # it would be refused every night
        written = ""
    summary = _grounded(written, messages) or _extract(messages, _STORED_TOKENS)
    if summary:
        record = SummaryRecord(
            id=f"s-{secrets.token_hex(3)}",
            covers=[message.local_id for message in messages],
            at=messages[-1].at.isoformat() if messages[-1].at else None,
            project=messages[0].project,
            text=redact(summary),
        )
        with suppress(guard.ForgottenError), guard.appending(space.vault, guard.Basis(messages)):
            transcripts.append(space.vault, messages[0].path, record)
    return bool(summary)


def as_lines(space: Workspace, messages: Sequence[Message]) -> list[str]:
    """The messages as the lines of one request. To fit, long ones are cut, then replies go, and then other messages."""
    room = int(min(space.models.context_tokens, space.models.fast.window) * _WINDOW_SHARE)
    size = room // 2
    while True:
        lines = [json.dumps({each.speaker or each.role: _cut(each, size)}, ensure_ascii=False) for each in messages]
        if sum(map(text.count_tokens, lines)) <= room or len(messages) == 1:
            return lines
        if size > _LEAST_MESSAGE_TOKENS:
            size = size * 3 // 4
        else:
            others = [message for message in messages if message.role != "assistant"]
            messages = others if 0 < len(others) < len(messages) else messages[::2]


def _cut(message: Message, tokens: int) -> str:
    """The start of a message, or the end of a reply, which is where an agent says what came of its work."""
    if message.role == "assistant":
        return text.clip_tokens(message.text[::-1], tokens)[::-1]
    return text.clip_tokens(message.text, tokens)


def _grounded(summary: str, messages: Sequence[Message], known_share: float = _KNOWN_SHARE) -> str:
    """The sentences whose names and numbers, and over a share of whose words, occur in the conversation."""
    mentioned = {term for message in messages for term in text.terms(f"{message.speaker or ''} {message.text}")}

    def is_grounded(sentence: str) -> bool:
        terms = set(text.terms(sentence)) - _NARRATION
        words = sentence.split()
        names = [word for word in words[1:] if word.istitle()]  # Any first word has a capital.
        marked = [*names, *(word for word in words if any(map(str.isdigit, word)))]
        exact = {term for term in text.terms(" ".join(marked)) if not text.is_unspaced(term)} - _NARRATION
        return exact <= mentioned and (not known_share or text.overlap(terms, mentioned) > known_share)

    return " ".join(filter(is_grounded, text.sentences(summary)))


def _extract(messages: Sequence[Message], limit: int) -> str:
    """The user's statements with the most names and numbers, in order, for an empty or unfounded summary."""
    parts = [part for message in messages if message.role == "user" for part in text.sentences(message.text)]
    statements = [part for part in dict.fromkeys(parts) if not text.is_question(part)]
    chosen = set()
    for part in sorted(statements, key=_density, reverse=True):
        if (cost := text.count_tokens(part)) <= limit - 6:
            chosen.add(part)
            limit -= cost
    return "The user said: " + " ".join(part for part in statements if part in chosen) if chosen else ""


def _density(sentence: str) -> float:
    return sum(letter.isdigit() or letter.isupper() for letter in sentence) / (len(sentence) + 40)
