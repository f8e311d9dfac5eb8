"""One request to the chat model: streaming its reply, and logging what is true of it."""

import json
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from elroy_like.chat import budget
from elroy_like.chat.events import Event, Retraction
from elroy_like.chat.steps import false_claims
from elroy_like.chat.steps.state import TurnState
from elroy_like.chat.tools import toolbox
from elroy_like.chat.window import Window
from elroy_like.errors import ModelError, OverflowedError
from elroy_like.journal import totals
from elroy_like.models.interface import Request, StartOver, ToolCall, ToolSpec

_MOST_REPLY_TOKENS = 4096
_LEAST_REPLY_TOKENS = 256


def request_for(window: Window) -> Request:
    fields = list(totals.in_use(window.space))
    tools = [_with_fields(tool.spec, fields) for tool in toolbox.offered(window.is_private)]
    room = window.space.models.chat.window - budget.used(window)
    reply_tokens = max(_LEAST_REPLY_TOKENS, min(_MOST_REPLY_TOKENS, room))
    return Request("chat", window.history(), window.background(), tools, reply_tokens, journal_fields=fields)


def _with_fields(tool: ToolSpec, fields: Sequence[str]) -> ToolSpec:
    """The names are sorted, so that a provider's prompt cache holds until there is a new one."""
    if fields and tool.name in ("log_entry", "total"):
        return replace(tool, description=f"{tool.description} Keep to the fields in use: {json.dumps(sorted(fields))}")
    return tool


def reply(turn: TurnState) -> Generator[Event, None, list[ToolCall]]:
    """Stream a reply, and return the tools that it calls. A request that is too long is trimmed and sent again."""
    window = turn.fitted_window()
    try:
        return (yield from _stream(turn, window))
    except OverflowedError:
        if len(window.exchanges) < 2:
            raise
    return (yield from _stream(turn, turn.trimmed(window, overflowed=True)))


def _stream(turn: TurnState, window: Window) -> Generator[Event, None, list[ToolCall]]:
    model = turn.space.models.chat
    watch = false_claims.Watch(turn)
    separator = turn.separator
    turn.basis = window.basis
    calls = []
    whole = None
    try:
        with closing(model.stream(request_for(window))) as pieces:
            for piece in pieces:
                if isinstance(piece, ToolCall):
                    calls.append(piece)
                elif isinstance(piece, StartOver):
                    yield Retraction(watch.shown, "", "")
                    watch = false_claims.Watch(turn)
                elif cleared := watch.add(piece):
                    yield separator + cleared
                    separator = ""
        whole = watch.written if calls else watch.truthful()
    finally:
        kept = watch.shown if whole is None else whole  # Of a reply that was cut off, the log keeps what was shown.
        with turn.conversation.guarded(turn.basis):
            if kept.strip():
                turn.log_reply(kept)
    if not whole.startswith(watch.shown):
        yield Retraction(watch.shown, whole, watch.correction)
    elif rest := whole.removeprefix(watch.shown):
        yield separator + rest
    if not (calls or turn.replies or turn.done):
        raise ModelError(f"{model.name} gave an empty reply. Ask again, or choose another model.")
    return calls
