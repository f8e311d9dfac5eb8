"""A turn: from the user's message to the logged reply, as a stream of events."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from elroy_like import text
from elroy_like.agenda import items
from elroy_like.chat import attachments, reminders
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.events import Event, Recalled
from elroy_like.chat.steps import replying, shortcuts
from elroy_like.chat.steps.state import TurnState
from elroy_like.chat.steps.tool_calls import ToolCalls
from elroy_like.chat.tools.tool import Confirm
from elroy_like.chat.window import Window
from elroy_like.errors import ElroyError, ModelError, explain
from elroy_like.memory.recall import recalling
from elroy_like.models import interface
from elroy_like.models.interface import new_call_id
from elroy_like.vault.records import RecallRecord

_NOTE_TOKENS = 35  # of a usual memory, with its labels
MAX_MESSAGE_CHARACTERS = 1_000_000
_ROUNDS = 6  # of tool calls, beside those in which the model reads a new page
_MOST_PAGES = 40


def take(
    conversation: Conversation, words: str, confirm: Confirm = lambda question: False, pasted: str = ""
) -> Generator[Event, None, None]:
    """Answer a message. `pasted` is outside text that came with it, and `confirm` asks the user yes or no.

    Closing the generator stops the reply. What was said so far is logged.
    """
    if pasted.strip():
        attachments.add_piped(conversation, pasted)
    if not words.strip():
        raise ElroyError("The message is empty. Say something.")
    if len(words) + len(pasted) > MAX_MESSAGE_CHARACTERS:
        raise ElroyError(
            f"A message can hold {MAX_MESSAGE_CHARACTERS:,} characters. Save it to a file and ingest that."
        )
    with conversation.turn_lock, conversation.space.catalogue.one_scan():
        turn = TurnState(conversation, words, confirm, has_outside_text=bool(pasted.strip()))
        turn.log_profile()
        window = turn.add_reminders(turn.fitted_window(reserve=turn.recall_tokens))
        try:
            with conversation.space.one_operation():
                if outcome := shortcuts.carry_out(turn, window):
                    turn.note_outcome(outcome)
                    turn.log_reply(outcome.report)
                    yield outcome.report
                    yield from outcome.receipts
                else:
                    turn.space.models.chat.load_ahead()
                    yield from _recall(turn, window)
                    yield from _converse(turn)
        finally:
            turn.log_marks()
        for taken_out in conversation.check():
            conversation.space.reporter.notice(taken_out.report)
            yield from taken_out.receipts


def _converse(turn: TurnState) -> Iterator[Event]:
    """Let the model reply, and run the tools that it calls, until it calls no more."""
    tools = ToolCalls(turn)
    yield from tools.read_attachments()
    rounds = 0
    while rounds < _ROUNDS + min(turn.pages_read, _MOST_PAGES):
        rounds += 1
        calls = yield from replying.reply(turn)
        if not calls:
            if turn.unread_pages:
                left = text.counted(turn.unread_pages, "more page")
                turn.space.reporter.notice(f"The model did not read all that it found: {left}.")
            return
        yield from tools.run_all(calls)
    raise ModelError(f"The model was still calling tools after {rounds} rounds, and was stopped. Ask again.")


def warm(conversation: Conversation) -> None:
    """Load the models, and let them read the context, before the next message arrives."""
    models = conversation.space.models
    with (space := conversation.space).catalogue.one_scan():
        window = Window(conversation)
        request = replying.request_for(window)
        notes = reminders.render(space, reminders.coming(space, items.open_items(space), window.records))
    for prompt in ("claim", "filter"):  # What is read last is the surest to stay in memory.
        models.fast.warm(interface.request(prompt, ""))
    models.chat.warm(replace(request, exchanges=[*request.exchanges, interface.Exchange("", (), notes, space.now())]))
    _ = models.embedder, models.reranker


def _recall(turn: TurnState, window: Window) -> Iterator[Recalled]:
    """Search, filter, and log what fits, which the model reads as a call of `recall`. A failure stops no turn."""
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
