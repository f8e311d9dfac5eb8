"""The nightly run: learn, summarise, merge, supersede and archive. docs/nightly.md gives its rules."""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from itertools import zip_longest

from filelock import Timeout

from elroy_like.errors import ElroyError, UnreadableError, explain, is_outage
from elroy_like.forget import off_the_record
from elroy_like.maintenance import following, last_run
from elroy_like.memory import summaries
from elroy_like.memory.learn import announcements
from elroy_like.memory.learn import run as learning
from elroy_like.memory.tidy import ageing, consolidation, duplicates
from elroy_like.memory.tidy.cleanup import MAX_CALLS, Cleanup, NightlyStep
from elroy_like.sources import agent_log
from elroy_like.vault import forgotten, log_commits, transcripts, writing
from elroy_like.vault.records import ImportRecord
from elroy_like.vault.vault import KILLED_LOCK_SECONDS
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

_INTERVAL = timedelta(days=1)

_STEP_KINDS = ("learned", "merged", "superseded", "expired", "unused", "review")
_STEP_LABELS = {"unused": "archived as unused", "review": "sent to review"}  # any other kind is its own label


@dataclass
class Digest:
    """What a nightly run did, and what it left undone."""

    dry_run: bool = False
    edits: Receipt | None = None  # the commit of the user's own edits, which is made first
    followed: Sequence[Receipt] = ()  # the commits of what came from followed calendars and folders
    steps: list[NightlyStep] = field(default_factory=list)
    summarised: list[str] = field(default_factory=list)  # conversations' ids
    waiting: int = 0  # notes and conversations left for a later run
    is_learning_done: bool = True
    asked: int = 0  # learned memories that may replace older ones
    failures: list[ElroyError] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [explain(failure) for failure in self.failures]

    @property
    def has_failed(self) -> bool:
        """Whether a failure needs the user. Turning down a model's unreadable answer does not."""
        return not all(isinstance(failure, UnreadableError) for failure in self.failures)

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(step.kind for step in self.steps)
        return {kind: found[kind] for kind in _STEP_KINDS} | {"summarised": len(self.summarised)}

    @property
    def line(self) -> str:
        parts = [f"{count} {_STEP_LABELS.get(kind, kind)}" for kind, count in self.counts.items() if count]
        done = ", ".join(parts) or ("no change" if self.problems or self.waiting else "nothing to do")
        line = f"{'Dry run, nothing written' if self.dry_run else 'Nightly run'}: {done}."
        if self.waiting:
            line += f" Left for a later run: {self.waiting:,} to look at."
        return line if self.is_learning_done else f"{line} Learning goes on in a later run."


def is_due(space: Workspace) -> bool:
    """Whether a day has passed without a run. A clock that was set back counts too."""
    last = last_run.read(space.vault).at
    return last is None or abs(space.now() - last) >= _INTERVAL


def run(space: Workspace, dry_run: bool = False, catch_up: bool = False, relearn: bool = False) -> Digest:
    """Run every stage. A `catch_up` run leaves uncommitted edits alone, and gives way to a run that is under way.

    `relearn` reads the old conversations again, with no cap on calls or time.
    """
    with ExitStack() as stack:
        try:
            stack.enter_context(space.vault.lock("nightly").acquire(0 if catch_up else KILLED_LOCK_SECONDS))
        except Timeout:
            if catch_up:
                return Digest()
            raise ElroyError("Another nightly run is under way in this vault. Wait for it to end.") from None
        if not dry_run:
            stack.enter_context(last_run.recording_failure(space.vault, last_run.NIGHTLY))
            if busy := space.vault.git.busy():
                raise ElroyError(f"The run needs to commit, and {busy}. See how to go on with: elroy-like doctor")
        return _run(space, dry_run, catch_up, relearn)


def _run(space: Workspace, dry_run: bool, catch_up: bool, relearn: bool) -> Digest:
    digest = Digest(dry_run)
    if not dry_run:
        if not catch_up:
            digest.edits = writing.record_edits(space.vault)
        _check_what_was_left(space)
        with _stage(space, digest):
            digest.followed = [receipt for summary in following.refresh(space) for receipt in summary.receipts]
    last = last_run.read(space.vault)
    edited = writing.uncommitted(space.vault, "memories") if catch_up else []
    cleanup = Cleanup(space, f"nightly-{secrets.token_hex(4)}", dry_run, frozenset(edited))
    cleanup.seen = last.seen
    cleanup.put_off = {stamp: day for stamp, day in last.put_off.items() if day == space.today()}
    try:
        with _stage(space, digest):
            _learn(cleanup, digest, relearn)
        cleanup.seen |= announcements.compared(space)
        with _stage(space, digest):
            _summarise(cleanup, digest)
        if not dry_run:
            log_commits.commit_closed(space.vault)
        cleanup.read_notes()
        ageing.archive_expired(cleanup)
        duplicates.merge_exact(cleanup)
        with _stage(space, digest):
            consolidation.consolidate(cleanup)
        ageing.archive_unused(cleanup)
        digest.steps, digest.waiting = cleanup.steps, len(cleanup.waiting)
        last.at, last.problems, last.is_failure = space.now(), digest.problems, digest.has_failed
        cleanup.seen &= cleanup.present
    finally:
        if not dry_run:  # an interrupted run keeps what it has seen, and stays due
            last.seen, last.put_off = cleanup.seen, cleanup.put_off
            last_run.write(space.vault, last)
    return digest


def _check_what_was_left(space: Workspace) -> None:
    """Log and check the conversations of coding agents, and of chats that were killed."""
    agent_log.catch_up(space)
    forgotten.keep_in_step(space.vault)
    off_the_record.check_all(space)


@contextmanager
def _stage(space: Workspace, digest: Digest) -> Iterator[None]:
    """Record a failure of a model or the index and go on, so that the stages that need neither still run."""
    try:
        yield
    except ElroyError as error:
        if explain(error) not in digest.problems:
            digest.failures.append(error)
            space.reporter.notice(f"Part of the nightly run waits for the next. {explain(error)}")


def _learn(cleanup: Cleanup, digest: Digest, relearn: bool) -> None:
    """Learn from conversations. The later stages get the calls and the time that this leaves."""
    space, options = cleanup.space, learning.Options(cleanup.run, cleanup.dry_run, retries=True, commits_records=False)
    if relearn:
        paths = learning.learned_from(space)
        learning.start_over(space, [] if cleanup.dry_run else paths)
        with space.reporter.progress("Learning"):
            learned = learning.learn(space, paths, replace(options, rereads=cleanup.dry_run))
    else:
        learned = learning.learn(space, None, replace(options, max_calls=MAX_CALLS, deadline=cleanup.deadline))
        cleanup.judges.calls += learned.calls
    cleanup.retired_by_learning = learned.retired
    for change, note, receipt in zip_longest(learned.changes, learned.notes, learned.receipts):
        cleanup.steps.append(NightlyStep("review" if note.status == "pending" else "learned", change, receipt))
    digest.asked = sum(note.status == "active" and bool(note.get("review_because")) for note in learned.notes)
    if learned.failure:
        digest.failures.append(learned.failure)
        cleanup.outage = learned.failure if is_outage(learned.failure) else None
    digest.is_learning_done = learned.finished


def _summarise(cleanup: Cleanup, digest: Digest) -> None:
    space = cleanup.space
    rows = {f"{row.id}#{row.messages}": row for row in space.catalogue.conversations()}
    new = cleanup.unseen(stamp for stamp, row in rows.items() if row.messages >= summaries.MIN_MESSAGES)
    hidden = space.catalogue.hidden()
    for stamp in new:
        row = rows[stamp]
        if transcripts.is_open(space.vault, row.id) or not (space.vault.root / row.path).exists():
            cleanup.waiting.discard(stamp)
            continue
        transcript = transcripts.read(space.vault, row.path)
        # Model calls for imported conversations are the user's choice.
        for batch in [] if transcript.of_type(ImportRecord) else summaries.unsummarised(transcript, hidden):
            if not cleanup.may_call():
                return
            cleanup.judges.calls += 1
            is_written = cleanup.dry_run or cleanup.ask(partial(summaries.save_summary, space, batch))
            if is_written and row.id not in digest.summarised:
                digest.summarised.append(row.id)
        cleanup.settle([stamp])
