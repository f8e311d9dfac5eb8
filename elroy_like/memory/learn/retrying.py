"""The caps on a run of learning, and what is done about a batch that fails."""

import time
from collections.abc import Sequence

from elroy_like.errors import ConflictError, CutShortError, ElroyError, OverflowedError, is_outage
from elroy_like.memory.learn import outcomes
from elroy_like.memory.learn.batch import learn_from
from elroy_like.memory.learn.outcomes import Outcome, Result
from elroy_like.memory.learn.saving import Writer
from elroy_like.memory.learn.selection import Selector
from elroy_like.memory.learn.state import RunState
from elroy_like.models import interface
from elroy_like.vault.transcripts import Message

_MOST_FAILURES_IN_A_ROW = 5
_SMALLEST_WINDOW = 2048


class StoppedError(Exception):
    """The run has reached a cap, or the model keeps failing."""


def attempt(run: RunState, selector: Selector, writer: Writer, batch: Sequence[Message], window: int) -> None:
    """Learn from a batch. If that fails, try each half, until the one message at fault is found and set aside."""
    interface.raise_if_interrupted()
    if _has_reached_cap(run):
        raise StoppedError
    try:
        learn_from(run, selector, writer, batch, window)
        run.failures_in_a_row = 0
    except ConflictError:  # A note was edited meanwhile. The batch waits for the next run.
        run.reload_memories()
        run.learned.finished = False
    except OSError:
        raise
    except Exception as error:  # Whatever one message sets off must not stop every later run.
        if isinstance(error, ElroyError) and is_outage(error):
            run.learned.failure = error
            raise StoppedError from None
        can_shrink = isinstance(error, OverflowedError) and window > _SMALLEST_WINDOW
        if len(batch) == 1 and not can_shrink:
            _set_aside(run, writer, batch[0], error)
            return
        if isinstance(error, OverflowedError | CutShortError):
            window = max(_SMALLEST_WINDOW, window // 2)
        for half in filter(None, (batch[: len(batch) // 2], batch[len(batch) // 2 :])):
            attempt(run, selector, writer, half, window)


def _has_reached_cap(run: RunState) -> bool:
    is_late = run.options.deadline is not None and time.monotonic() >= run.options.deadline
    is_out_of_calls = run.options.max_calls is not None and run.judges.calls >= run.options.max_calls
    return is_late or is_out_of_calls or run.failures_in_a_row >= _MOST_FAILURES_IN_A_ROW


def _set_aside(run: RunState, writer: Writer, message: Message, error: Exception) -> None:
    run.failures_in_a_row += 1
    run.learned.finished = False
    run.learned.set_aside.append(message.id)
    unexpected = ElroyError(f"The program had an internal error ({type(error).__name__}).")
    run.learned.failure = error if isinstance(error, ElroyError) else unexpected
    if message.local_id not in outcomes.with_result(writer.transcript, Result.FAILED):
        writer.record([Outcome(message.local_id, Result.FAILED)])
