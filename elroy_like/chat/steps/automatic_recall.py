"""The search that the chat makes by itself for each message. The model reads it as a call of `recall`."""

from collections.abc import Iterator

from elroy_like.chat.events import Recalled
from elroy_like.chat.steps.state import TurnState
from elroy_like.chat.window import Window
from elroy_like.errors import ElroyError, explain
from elroy_like.memory.recall import recalling
from elroy_like.models.interface import new_call_id
from elroy_like.vault.records import RecallRecord

_NOTE_TOKENS = 35  # of a usual memory, with its labels


def recall(turn: TurnState, window: Window) -> Iterator[Recalled]:
    """Search, filter, and log what there is room for. If that fails, the turn goes on without it."""
    said = window.visible_messages()
    recent = [message.text for message in said if message.id != turn.message.id]
    without = frozenset(message.id for message in (*said, *window.summaries))
    try:
        found = recalling.recollect(turn.space, turn.message.text, recent, without, turn.recall_tokens // _NOTE_TOKENS)
    except (ElroyError, OSError) as error:
        turn.space.reporter.notice(f"Recall failed, so this reply is without it. {explain(error)}")
        return
    shown = turn.admit([*found.kept, *found.of_people])
    known = window.in_context
    record = RecallRecord(
        message=turn.message.local_id,
        call=new_call_id(),
        ids=[key for key in shown.ids if key not in known],
        again=[key for key in shown.ids if key in known],
        passages=shown.passages,
        former=shown.former,
        candidates={hit.id: hit.score for hit in found.candidates},
        kept=[hit.id for hit in found.kept],
        filter=found.filtered_by,
        widened=found.widened,
        searched=not recalling.is_pleasantry(turn.message.text),
    )
    turn.conversation.log(record)
    if shown.hits:
        yield Recalled(shown.hits)
