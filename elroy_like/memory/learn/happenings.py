"""Checking what a model offers for the journal against what was said, and against what is logged already."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.journal import amounts, recording, totals
from elroy_like.journal.amounts import NoAmountError
from elroy_like.journal.recording import EntryDraft
from elroy_like.memory.checks import privacy
from elroy_like.memory.learn import evidence, excerpts
from elroy_like.memory.learn.excerpts import Excerpt
from elroy_like.models.learning import Happening
from elroy_like.vault.records import ToolRecord
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.workspace import Workspace

_TOOLS = ("log_entry", "change_entry")
_TEXT_CHARACTERS = 200
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def drafts(
    space: Workspace, offered: Sequence[Happening], excerpt: Excerpt, transcript: Transcript
) -> dict[Message, list[EntryDraft]]:
    """The entries to write for each message. A message makes entries only once, however often it is read."""
    calls = [call for call in transcript.of_type(ToolRecord) if call.name in _TOOLS and not call.has_failed]
    found: dict[Message, list[EntryDraft]] = defaultdict(list)
    for happening in offered:
        message, quote = evidence.find_quote(happening.quote or happening.text, excerpt.targets)
        is_logged = any(call.message == message.local_id or _tells_again(happening, call) for call in calls)
        if quote and happening.text and not (is_logged or privacy.has_key(f"{happening.text} {happening.fields}")):
            found[message].append(
                _draft(space, replace(happening, quote=quote), message, excerpts.said_at(space, transcript, message))
            )
    return {message: listed for message, listed in found.items() if not recording.has_logged(space, message.id)}


def _tells_again(happening: Happening, call: ToolRecord) -> bool:
    """Whether a tool has logged a thing of that name and that amount, for another message."""
    logged = str(json.loads(call.arguments or "{}"))
    is_named = text.overlap(happening.text, logged) > 0
    numbers = _numbers(" ".join(happening.fields))
    return is_named and bool(numbers) and numbers <= _numbers(logged)


def _draft(space: Workspace, happening: Happening, message: Message, said_at: datetime) -> EntryDraft:
    """An amount that the message does not have is left out, and the entry is then in the user's own words."""
    said = _numbers(message.text)
    fields = []
    for assignment in (each for each in happening.fields if not said or _numbers(each) <= said):
        with suppress(ElroyError):
            fields += recording.steady_fields([assignment], totals.in_use(space))
    is_whole = len(fields) == len(happening.fields)
    words = text.capitalised(text.shorten(happening.text if is_whole else happening.quote, _TEXT_CHARACTERS))
    with suppress(ElroyError):
        return EntryDraft(recording.moment(space, happening.at, said_at, guess=True), words, fields)
    return EntryDraft(said_at.date(), f"{words} ({text.shorten(happening.at)})", fields)


def _numbers(words: str) -> set[Decimal]:
    """Each number, so that 8,000 is 8000 and 12,8 is 12.80."""
    found = set()
    for number in _NUMBER.findall(words):
        with suppress(NoAmountError):
            found.add(amounts.read(number).number)
    return found
