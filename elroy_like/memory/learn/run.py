"""A run of learning, which takes each conversation's unread messages in batches. Other packages start here."""

from collections.abc import Sequence
from contextlib import ExitStack

from filelock import Timeout

from elroy_like import files
from elroy_like.errors import ElroyError, explain
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn import excerpts, retrying
from elroy_like.memory.learn.backlog import estimate, learned_from, start_over, unread
from elroy_like.memory.learn.saving import Writer, marks
from elroy_like.memory.learn.selection import Selector
from elroy_like.memory.learn.state import Learned, Options, RunState
from elroy_like.vault import transcripts, writing
from elroy_like.vault.transcripts import Transcript
from elroy_like.workspace import Workspace

__all__ = ["Learned", "Options", "estimate", "learn", "learned_from", "marks", "start_over", "unread"]
_MOST_IDS_SHOWN = 3


def learn(space: Workspace, paths: Sequence[str] | None = None, options: Options | None = None) -> Learned:
    """Learn from these transcripts, or from all but the imported ones. A model's failure is reported, not raised."""
    run = RunState(space, options or Options(), Judges(space))
    learned, with_imported = run.learned, paths is not None
    try:
        for waiting in unread(space, paths, run.options, with_imported):
            _learn_from_conversation(run, waiting.transcript, with_imported)
    except retrying.StoppedError:
        learned.finished = False
    finally:
        learned.calls, learned.retired = run.judges.calls, run.retired
        # An open conversation is committed when it ends.
        if closed := [path for path, key in run.appended_to.items() if not transcripts.is_open(space.vault, key)]:
            writing.record_transcripts(space.vault, closed)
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
            writer = Writer(run, waiting.transcript)
            selector = Selector(run.judges, waiting.transcript, waiting.visible)
            window = excerpts.window_of(run.space)
            for batch in excerpts.batches(waiting.messages, window):
                retrying.attempt(run, selector, writer, batch, window)


def _failure_notice(failure: ElroyError, set_aside: Sequence[str]) -> str:
    if not set_aside:
        return f"Learning will be tried again later. {explain(failure)}"
    named = ", ".join(set_aside[:_MOST_IDS_SHOWN]) + (" and more" if len(set_aside) > _MOST_IDS_SHOWN else "")
    return f"Learning failed on these messages, which wait for the next nightly run: {named}. {explain(failure)}"
