"""Replacing the older part of a conversation's context with a summary. The transcript itself stays whole."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from elroy_like import text
from elroy_like.chat import budget
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.window import Exchange, Window, size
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


def compact_if_due(conversation: Conversation) -> None:
    """Between turns: if a compaction is due, learn from what will leave the context, and compact."""
    with conversation.space.catalogue.one_scan():
        window = Window(conversation)
        is_full = bool(window.exchanges) and budget.used(window) >= _FULL * window.space.models.context_tokens
    if is_full or _stale(window):
        from elroy_like.memory.learn import run

        if not conversation.private:
            run.learn(conversation.space, [conversation.path])
        compact(conversation)


def compact(conversation: Conversation, spare_last: bool = False, overflowed: bool = False) -> None:
    """Replace the oldest exchanges with a summary. Older summaries drop out, and are never summarised again."""
    space = conversation.space
    with space.catalogue.one_scan():
        window = Window(conversation)
        exchanges = window.exchanges[:-1] if spare_last else window.exchanges
        # After an overflow the model's window is smaller than we thought, and by how much is not known.
        batch, summaries = (exchanges, []) if overflowed else _plan(window, exchanges)
    if not batch:
        return
    messages = window.visible_messages(batch)
    try:
        summary = summarise(space, messages, int(space.models.context_tokens * _SUMMARY_SHARE)) if messages else ""
    except ModelError as error:
        summary = ""
        space.reporter.notice(f"Older messages left the context without a summary; recall still finds them. {error}")
    with conversation.turn_lock, suppress(guard.ForgottenError), conversation.guarded(guard.Basis(messages)):
        if conversation.transcript.latest(CompactionRecord) != window.transcript.latest(CompactionRecord):
            return  # a turn could not wait, and compacted by itself
        kept = [old.local_id for old in summaries]
        if summary:
            kept.append(conversation.log_summary(summary, messages))
        conversation.log(CompactionRecord(through=batch[-1].message.id, summaries=kept))


def _plan(window: Window, exchanges: Sequence[Exchange]) -> tuple[Sequence[Exchange], list[Message]]:
    """The exchanges to replace, and the earlier summaries that stay."""
    limit = window.space.models.context_tokens
    summaries = list(window.summaries)
    while sum(text.count_tokens(old.text) for old in summaries) > limit * (_SUMMARIES_SHARE - _SUMMARY_SHARE):
        summaries.pop(0)
    count = len(_stale(window))
    if (used := budget.used(window)) >= _FULL * limit:
        to_free = max(limit * _FREED, used - limit * (_FULL - _FREED)) + limit * _SUMMARY_SHARE + _HEADING_TOKENS
        for position, exchange in enumerate(exchanges, 1):
            count = max(count, position)
            if (to_free := to_free - size(window.render(exchange))) <= 0:
                break
        while summaries and to_free > 0:
            to_free -= text.count_tokens(summaries.pop(0).text)
    return exchanges[:count], summaries


def _stale(window: Window) -> list[Exchange]:
    """The exchanges to drop for their age. Once one is a day old, all but the last half day's go in one batch."""
    space = window.space
    ages = {
        message.local_id: space.now() - dates.instant(message.at, space.settings.zone)
        for message in window.transcript.messages
        if message.at
    }
    old = [exchange for exchange in window.exchanges if ages.get(exchange.message.id, timedelta()) > _STALE / 2]
    return old if old and ages[old[0].message.id] > _STALE else []
