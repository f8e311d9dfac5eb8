"""Replacing the older part of a conversation's context with a summary. The transcript itself stays whole.

No turn waits for a summary. One that finds the context full only trims it, and the summary follows between turns.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from elroy_like import text
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.window import LoggedExchange, Window
from elroy_like.errors import ModelError
from elroy_like.memory.checks import guard
from elroy_like.memory.summaries import summarise
from elroy_like.times import dates
from elroy_like.vault.records import CompactionRecord
from elroy_like.vault.transcripts import Message

_FULL = 0.8  # the share of the context at which it is compacted
_FREED = 0.5  # the share that this frees
_SUMMARY_SHARE = 0.06  # for one summary
_SUMMARIES_SHARE = 0.18  # for all of them
_HEADING_TOKENS = 20  # around the summaries
_STALE = timedelta(days=1)


def trim(window: Window, conversation: Conversation, overflowed: bool) -> None:
    """Within a turn, let the oldest exchanges go. After an overflow all go, since the model's real limit is unknown."""
    earlier = window.exchanges[:-1]
    batch, summaries = (earlier, []) if overflowed else _plan(window, earlier)
    if batch:
        owed = [message.local_id for message in (*window.unsummarised, *window.visible_messages(batch))]
        kept = [summary.local_id for summary in summaries]
        conversation.log(CompactionRecord(through=batch[-1].message.id, summaries=kept, unsummarised=owed))


def compact_if_due(conversation: Conversation) -> None:
    """Between turns, summarise what was trimmed or has to go. Older summaries drop out, and are not summarised."""
    space = conversation.space
    with space.catalogue.one_scan():
        window = Window(conversation)
        batch, summaries = _plan(window, window.exchanges)
    messages = [*window.unsummarised, *window.visible_messages(batch)]
    if not (batch or messages):
        return
    try:
        summary = summarise(space, messages, int(space.models.context_tokens * _SUMMARY_SHARE)) if messages else ""
    except ModelError as error:
        summary = ""
        space.reporter.notice(f"Older messages left the context without a summary; recall still finds them. {error}")
    with conversation.turn_lock, suppress(guard.ForgottenError), conversation.guarded(guard.Basis(messages)):
        now = Window(conversation).compaction
        # A turn may have trimmed meanwhile, and perhaps further.
        through = batch[-1].message.id if batch and now == window.compaction else now.through
        kept = [old.local_id for old in summaries]
        if summary:
            kept.append(conversation.log_summary(summary, messages))
        covered = {message.local_id for message in messages}
        owed = [key for key in now.unsummarised if key not in covered]
        conversation.log(CompactionRecord(through=through, summaries=kept, unsummarised=owed))


def _plan(window: Window, exchanges: Sequence[LoggedExchange]) -> tuple[Sequence[LoggedExchange], list[Message]]:
    """The exchanges to replace, and the earlier summaries that stay."""
    limit = window.space.models.context_tokens
    summaries = list(window.summaries)
    while sum(text.count_tokens(old.text) for old in summaries) > limit * (_SUMMARIES_SHARE - _SUMMARY_SHARE):
        summaries.pop(0)
    count = len(_stale(window))
    if (used := window.tokens_used()) >= _FULL * limit:
        to_free = max(limit * _FREED, used - limit * (_FULL - _FREED)) + limit * _SUMMARY_SHARE + _HEADING_TOKENS
        for position, exchange in enumerate(exchanges, 1):
            count = max(count, position)
            if (to_free := to_free - window.space.models.chat.exchange_tokens(window.render(exchange))) <= 0:
                break
        while summaries and to_free > 0:
            to_free -= text.count_tokens(summaries.pop(0).text)
    return exchanges[:count], summaries


def _stale(window: Window) -> list[LoggedExchange]:
    """The exchanges to drop for their age. Once one is a day old, all but the last half day's go in one batch."""
    space = window.space
    ages = {
        message.local_id: space.now() - dates.instant(message.at, space.settings.zone)
        for message in window.transcript.messages
        if message.at
    }
    old = [exchange for exchange in window.exchanges if ages.get(exchange.message.id, timedelta()) > _STALE / 2]
    return old if old and ages[old[0].message.id] > _STALE else []
