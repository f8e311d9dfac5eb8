"""A run of learning: which messages are left to read, one batch at a time, and the record of how far it got."""

import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace

from filelock import Timeout

from elroy_like import files, text
from elroy_like.errors import ConflictError, CutShortError, ElroyError, OverflowedError, explain, is_outage
from elroy_like.memory.checks import guard, repetition
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn import announcements, evidence, excerpts, outcomes, proposals
from elroy_like.memory.learn.evidence import Fact
from elroy_like.memory.learn.excerpts import Stretch
from elroy_like.memory.learn.outcomes import Outcome, Result
from elroy_like.memory.learn.placing import Placer
from elroy_like.memory.learn.selection import Sieve
from elroy_like.models import interface
from elroy_like.vault import transcripts, writing
from elroy_like.vault.changes import Change
from elroy_like.vault.notes import Note, name_key
from elroy_like.vault.records import (
    ImportRecord,
    LearnedRecord,
    MarkRecord,
    MessageRecord,
    Record,
    RelearnRecord,
    ToolRecord,
)
from elroy_like.vault.transcripts import Mark, Message, Transcript
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace, with_one_scan

_PATIENCE = 5  # messages in a row that fail
_CALLS_A_BATCH = 4  # to sift twice, propose and check
_MOST_KNOWN = 24
_WINDOW_WITHOUT_KNOWN = 8000
_WINDOW_FOR_A_KNOWN = 1000
_LEAST_WINDOW = 2048
_NAMED = 3
_ERRAND_TOOLS = ("_agenda_item", "_list")  # the endings of their names


@dataclass(frozen=True)
class Options:
    run: str | None = None  # shared by the commits, so that one undo takes all back; without it, each conversation's
    dry_run: bool = False
    max_calls: int | None = None  # This and the deadline, of `time.monotonic`, are looked at between batches.
    deadline: float | None = None
    retries: bool = False  # whether messages that were set aside are tried again
    rereads: bool = False  # whether messages that were read are read again


@dataclass
class Learned:
    changes: list[Change] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)  # none in a dry run
    notes: list[Note] = field(default_factory=list)  # one for each change
    set_aside: list[str] = field(default_factory=list)  # the ids of the messages that failed
    calls: int = 0
    retired: int = 0  # of the memories that were there before the run
    finished: bool = True  # False if a cap or a failure left messages for a later run
    failure: ElroyError | None = None


@dataclass(frozen=True)
class Unread:
    transcript: Transcript
    said: list[Message]  # all that is visible
    messages: list[Message]


class _StoppedError(Exception):
    """The run has reached a cap, or the model keeps failing."""


def learn(space: Workspace, paths: Sequence[str] | None = None, options: Options | None = None) -> Learned:
    """Learn from these transcripts, or from all but the imported ones. A model's failure is reported, not raised."""
    run = _Run(space, options or Options())
    learned = run.learned
    try:
        run.read_all(paths)
    except _StoppedError:
        learned.finished = False
    finally:
        learned.calls, learned.retired = run.judges.calls, run.retired
        # An open conversation is committed when it ends.
        closed = [each.path for each in run.advanced.values() if not transcripts.is_open(space.vault, each.id)]
        if closed:
            writing.record_transcripts(space.vault, closed)
    if learned.failure:
        named = ", ".join(learned.set_aside[:_NAMED]) + (" and more" if len(learned.set_aside) > _NAMED else "")
        opening = (
            f"Learning set {named} aside for the next nightly run." if named else "Learning will be tried again later."
        )
        space.reporter.notice(f"{opening} {explain(learned.failure)}")
    return learned


def estimate(space: Workspace, paths: Sequence[str] | None, rereads: bool = False) -> tuple[int, int]:
    """How many messages `learn` would read, and about how many model calls that takes."""
    waiting = [each.messages for each in unread(space, paths, Options(retries=True, rereads=rereads))]
    count = sum(map(len, waiting))
    batches = sum(len(list(excerpts.batches(messages, excerpts.window_of(space)))) for messages in waiting)
    return count, _CALLS_A_BATCH * batches + count


def start_over(space: Workspace, paths: Sequence[str]) -> None:
    """Have these conversations read again. If a run is cut off, the next goes on with them."""
    for path in paths:
        transcripts.append(space.vault, path, RelearnRecord())


def learned_from(space: Workspace) -> list[str]:
    """The paths of the conversations that are not imported, or that were learned from all the same."""
    found = [transcripts.read(space.vault, row.path) for row in space.catalogue.conversations()]
    return [each.path for each in found if each.of_type(LearnedRecord) or not each.of_type(ImportRecord)]


@with_one_scan
def unread(space: Workspace, paths: Sequence[str] | None, options: Options) -> list[Unread]:
    """Oldest first, so that later facts supersede earlier ones. Those that failed before come last."""
    hidden = space.catalogue.hidden()
    found, finished = [], {}
    stamps = space.catalogue.unlearned() if paths is None else dict.fromkeys(paths, "")
    for path, stamp in stamps.items():
        try:
            transcript = transcripts.read(space.vault, path)
        except FileNotFoundError:
            continue
        failed = outcomes.with_result(transcript, Result.FAILED)
        done = set() if options.rereads else outcomes.read_messages(transcript)
        done |= _imported(transcript) if paths is None else set()
        if all(each.role != "user" or each.local_id in done or not each.text.strip() for each in transcript.messages):
            finished[path] = stamp
        done |= set() if options.retries else failed
        said = excerpts.spoken(transcript, hidden)
        if messages := [each for each in said if each.role == "user" and each.local_id not in done]:
            order = (messages[0].local_id in failed, excerpts.said_at(space, transcript, messages[0]), path)
            found.append((order, Unread(transcript, said, messages)))
    if paths is None:
        space.catalogue.set_learned(finished)
    return [each for _, each in sorted(found, key=lambda entry: entry[0])]


def _imported(transcript: Transcript) -> set[str]:
    """The local ids of the messages that came by import. A hook may have gone on with the conversation."""
    if not transcript.of_type(ImportRecord):
        return set()
    return {record.id for record in transcript.of_type(MessageRecord) if not record.hook}


def marks(transcript: Transcript, fact: Fact, note: Note) -> list[Record]:
    """Ties the message that stated a fact, and the replies that repeated it, to its note."""
    position = [message.id for message in transcript.messages].index(fact.message.id)
    replies = [
        message.local_id
        for message in transcript.messages[position:]
        if message.role == "assistant" and repetition.repeats(note.body, message.text)
    ]
    replies += [reply.local_id for reply in fact.replies if fact.origin == "inferred"]
    used = [MarkRecord(messages=replies, used=[note.ref])] if replies else []
    return [MarkRecord(messages=[fact.message.local_id], stated=[note.ref]), *used]


def _is_errand(transcript: Transcript, fact: Fact) -> bool:
    """Whether it only words again what a call for its message did to the agenda or a list."""
    calls = [call for call in transcript.of_type(ToolRecord) if call.message == fact.message.local_id]
    done = [call for call in calls if not call.has_failed]
    arguments = [call.arguments for call in done if call.name.endswith(_ERRAND_TOOLS)]
    terms = set(text.terms(fact.proposal.text))
    is_mostly_there = bool(arguments) and 2 * len(terms.intersection(text.terms(" ".join(arguments)))) >= len(terms)
    return is_mostly_there and fact.proposal.priority != "high"


def _projects_of(message: Message) -> list[str]:
    return [name_key(message.project)] if message.project else []


class _Run:
    def __init__(self, space: Workspace, options: Options) -> None:
        self.learned = Learned()
        self.judges = Judges(space)
        self.advanced: dict[str, Transcript] = {}
        self._space = space
        self._options = options
        self._placer: Placer | None = None
        self._failures = 0  # in a row
        self._run = ""
        self._cites: tuple[str, ...] = ()

    @property
    def placer(self) -> Placer:
        self._placer = self._placer or Placer(self.judges)
        return self._placer

    @property
    def retired(self) -> int:
        return self._placer.retired if self._placer else 0

    def read_all(self, paths: Sequence[str] | None) -> None:
        for waiting in unread(self._space, paths, self._options):
            with ExitStack() as stack:
                try:
                    name = f"learn-{files.digest(waiting.transcript.id)[:2]}"
                    stack.enter_context(self._space.vault.lock(name).acquire(blocking=False))
                except Timeout:  # Another process is learning from it.
                    self.learned.finished = False
                    continue
                for current in unread(self._space, [waiting.transcript.path], self._options):
                    skipped = _imported(current.transcript) if paths is None else set()
                    wanted = [message for message in current.messages if message.local_id not in skipped]
                    self._read_conversation(replace(current, messages=wanted))

    def _read_conversation(self, waiting: Unread) -> None:
        path = waiting.transcript.path
        self._run = self._options.run or f"learn-{secrets.token_hex(4)}"
        # What was said is committed before the first note that cites it. The record of learning follows in one commit.
        self._cites = (path,) if writing.uncommitted(self._space.vault, path) else ()
        sieve = Sieve(self.judges, waiting.transcript, waiting.said)
        window = excerpts.window_of(self._space)
        for batch in excerpts.batches(waiting.messages, window):
            self._attempt(waiting.transcript, sieve, batch, window)

    def _attempt(self, transcript: Transcript, sieve: Sieve, batch: Sequence[Message], window: int) -> None:
        """A batch that fails is taken in halves, until the one message at fault is found."""
        interface.raise_if_interrupted()
        if self._is_spent():
            raise _StoppedError
        try:
            self._record(transcript, self._read(transcript, sieve, batch, window))
            self._failures = 0
        except ConflictError:  # A note was edited meanwhile. The batch waits for the next run.
            self._placer = Placer(self.judges, self.placer.retired)
            self.learned.finished = False
        except OSError:
            raise
        except Exception as error:  # Whatever one message sets off must not stop every later run.
            if isinstance(error, ElroyError) and is_outage(error):
                self.learned.failure = error
                raise _StoppedError from None
            is_too_long = isinstance(error, OverflowedError) and window > _LEAST_WINDOW
            if len(batch) == 1 and not is_too_long:
                self._set_aside(transcript, batch[0], error)
                return
            smaller = max(_LEAST_WINDOW, window // 2) if isinstance(error, OverflowedError | CutShortError) else window
            for half in filter(None, (batch[: len(batch) // 2], batch[len(batch) // 2 :])):
                self._attempt(transcript, sieve, half, smaller)

    def _is_spent(self) -> bool:
        options = self._options
        is_late = options.deadline is not None and time.monotonic() >= options.deadline
        is_capped = options.max_calls is not None and self.judges.calls >= options.max_calls
        return is_late or is_capped or self._failures >= _PATIENCE

    def _set_aside(self, transcript: Transcript, message: Message, error: Exception) -> None:
        self._failures += 1
        self.learned.finished = False
        self.learned.set_aside.append(message.id)
        unexpected = ElroyError(f"It set off an error in this program ({type(error).__name__}).")
        self.learned.failure = error if isinstance(error, ElroyError) else unexpected
        if message.local_id not in outcomes.with_result(transcript, Result.FAILED):
            self._record(transcript, [Outcome(message.local_id, Result.FAILED)])

    def _read(self, transcript: Transcript, sieve: Sieve, batch: Sequence[Message], window: int) -> list[Outcome]:
        sifted = sieve.sift(batch)
        found = [Outcome(message.local_id, result) for message, result in sifted.items() if result]
        if not (targets := [message for message, result in sifted.items() if not result]):
            return found
        stretch = Stretch(sieve.readable(), targets, window)
        known = self._known(stretch)
        is_telling = not sieve.surely_telling.isdisjoint(targets)
        offered = proposals.ask(self.judges, stretch, known, is_telling)
        leans_on_reply = any(proposal.type in proposals.AGREED for proposal in offered)
        if stretch.is_narrow and leans_on_reply and stretch.replies_before(targets[0]):
            stretch = replace(stretch, is_wide=True)
            offered = proposals.ask(self.judges, stretch, known, is_telling)
        named = {note.id for note in known}
        offered = [each if each.replaces in named else replace(each, replaces="") for each in offered]
        facts, dropped = evidence.check(self.judges, offered, stretch, known)
        facts = evidence.with_projects(self.judges, facts)
        errands = [fact for fact in facts if _is_errand(transcript, fact)]
        found += [*dropped, *(Outcome(fact.message.local_id, Result.ON_AGENDA) for fact in errands)]
        for fact in (fact for fact in facts if fact not in errands):
            with suppress(guard.ForgottenError):
                found.append(self._keep(transcript, fact))
        silent = {message.local_id for message in targets} - {outcome.message for outcome in found}
        return [*found, *(Outcome(message, Result.NOTHING) for message in sorted(silent))]

    def _known(self, stretch: Stretch) -> list[Note]:
        """Memories that help to read the messages: each one's nearest, and then each one's second nearest."""
        most = min(_MOST_KNOWN, (stretch.window - _WINDOW_WITHOUT_KNOWN) // _WINDOW_FOR_A_KNOWN)
        if most <= 0 or not self.placer.has_live_notes:
            return []
        lists = [
            self.placer.neighbours.nearest(excerpts.as_line(each, stretch.window), most, _projects_of(each))
            for each in stretch.targets
        ]
        ranked = sorted(
            ((rank, note) for found in lists for rank, (note, _) in enumerate(found)), key=lambda each: each[0]
        )
        return list({note.id: note for _, note in ranked}.values())[:most]

    def _keep(self, transcript: Transcript, fact: Fact) -> Outcome:
        """A note is written before its marks: a kill between the two must not hide a message whose fact is nowhere."""
        space = self._space
        placement = self.placer.place(fact, excerpts.said_at(space, transcript, fact.message))
        subject, trailers = placement.subject("Learn"), placement.trailers
        change = Change("learn", subject, placement.edits, "learning", self._run, self._cites, trailers)
        if not self._options.dry_run:
            with guard.appending(space.vault, guard.Basis([fact.message, *fact.replies])):
                if placement.edits:
                    self.learned.receipts.append(space.apply(change))
                    self._cites = ()
                    announcements.note_down(space, placement.note)
                if Mark(fact.message.id, "stated", placement.note.ref) not in transcript.marks:
                    self._append(transcript, *marks(transcript, fact, placement.note))
            self.placer.take_in(placement, fact)
        else:
            self.placer.imagine(placement)
        if placement.edits:
            self.learned.changes.append(change)
            self.learned.notes.append(placement.note)
        return Outcome(fact.message.local_id, placement.result, placement.note.id)

    def _record(self, transcript: Transcript, found: Sequence[Outcome]) -> None:
        with self._space.vault.lock():
            if found and not self._options.dry_run and (self._space.vault.root / transcript.path).exists():
                self._append(transcript, outcomes.record(found))

    def _append(self, transcript: Transcript, *records: Record) -> None:
        transcripts.append(self._space.vault, transcript.path, *records)
        self.advanced[transcript.path] = transcript
