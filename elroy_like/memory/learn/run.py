"""A run of learning: its batches, its caps, and what is done about a batch that fails. Other packages start here."""

import time
from collections.abc import Sequence
from contextlib import ExitStack

from filelock import Timeout

from elroy_like import files
from elroy_like.errors import ConflictError, CutShortError, ElroyError, OverflowedError, explain, is_outage
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn import excerpts, outcomes
from elroy_like.memory.learn.backlog import Learned, Options, RunState, estimate, learned_from, start_over, unread
from elroy_like.memory.learn.batch import Reader, Writer, marks
from elroy_like.memory.learn.outcomes import MessageOutcome, Result
from elroy_like.models import interface
from elroy_like.vault import log_commits
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.workspace import Workspace

__all__ = ["Learned", "Options", "estimate", "learn", "learned_from", "marks", "start_over", "unread"]
_MOST_IDS_SHOWN = 3
_MOST_FAILURES_IN_A_ROW = 5
_SMALLEST_WINDOW = 2048


class _StoppedError(Exception):
    """The run has reached a cap, or the model keeps failing."""


def learn(space: Workspace, paths: Sequence[str] | None = None, options: Options | None = None) -> Learned:
    """Learn from these transcripts, or from all but the imported ones. A model's failure is reported, not raised."""
    run = RunState(space, options or Options(), Judges(space))
    learned, with_imported = run.learned, paths is not None
    try:
        for waiting in unread(space, paths, run.options, with_imported):
            _learn_from_conversation(run, waiting.transcript, with_imported)
    except _StoppedError:
        learned.finished = False
    finally:
        learned.calls, learned.retired = run.judges.calls, run.retired
        if run.has_appended and run.options.commits_records:
            log_commits.commit_closed(space.vault)
    if learned.failure:
        space.reporter.notice(_failure_notice(learned.failure, learned.set_aside))
    return learned


def _learn_from_conversation(run: RunState, transcript: Transcript, with_imported: bool) -> None:
    with ExitStack() as stack:
        try:
            lock = run.space.vault.lock(f"learn-{files.digest(transcript.id)[:2]}")
            stack.enter_context(lock.acquire(blocking=False))
        except Timeout:  # Another process is learning from it.
            run.learned.finished = False
            return
        # Look again under the lock, since another process may have read some of the messages meanwhile.
        for waiting in unread(run.space, [transcript.path], run.options, with_imported):
            reader, window = Reader(run, waiting), excerpts.window_of(run.space)
            for batch in excerpts.batches(waiting.messages, window):
                _attempt(run, reader, batch, window)


def _failure_notice(failure: ElroyError, set_aside: Sequence[str]) -> str:
    if not set_aside:
        return f"Learning will be tried again later. {explain(failure)}"
    named = ", ".join(set_aside[:_MOST_IDS_SHOWN]) + (" and more" if len(set_aside) > _MOST_IDS_SHOWN else "")
    return f"Learning failed on these messages, which wait for the next nightly run: {named}. {explain(failure)}"


def _attempt(run: RunState, reader: Reader, batch: Sequence[Message], window: int) -> None:
    """Learn from a batch. If that fails, try each half, until the one message at fault is found and set aside."""
    interface.raise_if_interrupted()
    if _has_reached_cap(run):
        raise _StoppedError
    try:
        reader.learn_from(batch, window)
        run.failures_in_a_row = 0
    except ConflictError:  # A note was edited meanwhile. The batch waits for the next run.
        run.reload_memories()
        run.learned.finished = False
    except OSError:
        raise
    except Exception as error:  # Whatever one message sets off must not stop every later run.
        if isinstance(error, ElroyError) and is_outage(error):
            run.learned.failure = error
            raise _StoppedError from None
        can_shrink = isinstance(error, OverflowedError | CutShortError) and window > _SMALLEST_WINDOW
        if len(batch) == 1 and not can_shrink:
            _set_aside(run, reader.writer, batch[0], error)
            return
        if can_shrink:
            window = max(_SMALLEST_WINDOW, window // 2)
        for half in filter(None, (batch[: len(batch) // 2], batch[len(batch) // 2 :])):
            _attempt(run, reader, half, window)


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
        writer.record([MessageOutcome(message.local_id, Result.FAILED)])
