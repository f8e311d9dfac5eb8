"""Learning from conversations: what is left to read, one batch at a time, and the record of how far it got."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from elroy_like import dates, text
from elroy_like.errors import ConflictError, ElroyError, ModelError, explain
from elroy_like.memory import asking, claims, echoes, evidence, reconciling, relative
from elroy_like.memory.evidence import Fact
from elroy_like.memory.proposals import Exchange, Proposal, is_outage
from elroy_like.memory.workspace import Workspace
from elroy_like.models import chat
from elroy_like.vault import transcripts, writing
from elroy_like.vault.changes import Change
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Record, Transcript
from elroy_like.vault.writing import Receipt

_PATIENCE = 5  # conversations in a row that fail
_TITLES_TOLD = 3
_UNTOLD = "learned"  # a file in the vault's state, with the ids of the notes that no chat has announced


@dataclass
class Learned:
    changes: list[Change] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)  # none in a dry run
    notes: list[Note] = field(default_factory=list)  # one for each change
    calls: int = 0
    finished: bool = True  # False if a cap or a failure left messages for a later run
    failure: ElroyError | None = None


def learn(
    space: Workspace,
    paths: Sequence[str] | None = None,
    run: str | None = None,
    dry_run: bool = False,
    max_calls: int | None = None,
    deadline: float | None = None,
) -> Learned:
    """Learn from these transcripts, or from all but the imported ones. A model's failure is reported, not raised.

    `max_calls` and `deadline` (of `time.monotonic`) are looked at between batches.
    """
    learner = _Learner(space, run, dry_run, max_calls, deadline)
    try:
        learner.read(_unread(space, paths))
    finally:
        # An open conversation is committed when it ends.
        closed = [log.path for log in learner.advanced.values() if not transcripts.is_open(space.vault, log.id)]
        if closed:
            writing.record_transcripts(space.vault, closed)
    if learner.learned.failure:
        space.reporter.notice(f"Learning will be tried again later. {explain(learner.learned.failure)}")
    return learner.learned


def estimate(space: Workspace, paths: Sequence[str] | None) -> int:
    """About how many model calls `learn` would make."""
    batches = [batch for _, exchanges in _unread(space, paths) for batch in asking.batches(space, exchanges)]
    return sum(asking.cost(batch) for batch in batches)


def news(space: Workspace) -> str | None:
    """One line on what was learned since it was last asked for."""
    place = space.vault.state / _UNTOLD
    if not place.exists():
        return None
    with space.vault.lock(), suppress(FileNotFoundError):
        ids = place.read_text(errors="replace").split()
        place.unlink()
        space.catalogue.refresh()
        found = [note for note in space.catalogue.items(ids).values() if isinstance(note, Note)]
        titles = [text.shorten(note.title, 50).rstrip(".。") for note in found if note.status == "active"]
        more = f" and {len(titles) - _TITLES_TOLD} more" if len(titles) > _TITLES_TOLD else ""
        waiting = sum(note.status == "pending" for note in found)
        parts = [
            f"Learned: {'; '.join(titles[:_TITLES_TOLD])}{more}." if titles else "",
            f"{waiting} for /review." * (waiting > 0),
        ]
        return " ".join(filter(None, parts)) or None
    return None


def _said_at(space: Workspace, transcript: Transcript, message_id: str) -> datetime:
    """In the user's local time. A message without one takes that of the one before, or the day in the file's name."""
    at = None
    for message in transcript.messages:
        at = message.at or at
        if message.id == message_id:
            break
    with suppress(ValueError):
        at = at or dates.parse(transcript.id[:10])
    return relative.local(at, space.settings.zone) if at else space.now()


def exchanges_of(transcript: Transcript, hidden: set[str]) -> list[Exchange]:
    """Each visible message of the user's, with the reply before it."""
    said = [message for message in transcript.messages if message.role in ("user", "assistant")]
    several = len({message.speaker for message in said if message.role == "user" and message.speaker}) > 1
    found = []
    for before, message in zip([None, *said], said, strict=False):
        if message.role == "user" and message.id not in hidden and message.text.strip():
            is_reply = before and before.role == "assistant" and before.id not in hidden
            found.append(Exchange(message, before if is_reply else None, several and bool(message.speaker)))
    return found


class _Learner:
    def __init__(
        self, space: Workspace, run: str | None, dry_run: bool, max_calls: int | None, deadline: float | None
    ) -> None:
        self.learned = Learned()
        self.advanced: dict[str, Transcript] = {}
        self._space = space
        self._run = run
        self._dry_run = dry_run
        self._max_calls = max_calls
        self._deadline = deadline

    def read(self, unread: Sequence[tuple[Transcript, list[Exchange]]]) -> None:
        """Conversations that always fail gather at the old end, so after too many of them it works from the new."""
        waiting = deque(unread)
        for take in (waiting.popleft, waiting.pop):
            failures = 0
            while waiting and failures < _PATIENCE:
                transcript, exchanges = take()
                try:
                    for batch in asking.batches(self._space, exchanges):
                        chat.raise_if_interrupted()
                        if self._is_spent(batch):
                            self.learned.finished = False
                            return
                        self._learn(transcript, batch)
                    failures = 0
                except (ModelError, ConflictError) as error:
                    self.learned.finished, self.learned.failure = False, error
                    failures += 1
                    if is_outage(error):
                        return

    def _is_spent(self, batch: Sequence[Exchange]) -> bool:
        is_late = self._deadline is not None and time.monotonic() >= self._deadline
        is_capped = self._max_calls is not None and self.learned.calls >= self._max_calls
        return (is_late or is_capped) and asking.cost(batch) > 0

    def _learn(self, transcript: Transcript, batch: Sequence[Exchange]) -> None:
        """The model is asked without a lock. Its proposals are then settled against the vault as it is by then."""
        space = self._space
        facts = self._facts(transcript, batch)
        if self._dry_run:
            self._keep(transcript, facts)
            return
        with space.vault.lock():
            # Meanwhile another process may have learned these messages, or the user forgotten them.
            for current, waiting in _unread(space, [transcript.path]):
                ids = {exchange.message.id for exchange in waiting if exchange.message in (e.message for e in batch)}
                self.advanced[current.path] = current
                self._keep(current, [fact for fact in facts if fact.sources[-1] in ids])
                done = [exchange.message.local_id for exchange in batch if exchange.message.id in ids]
                if done:
                    transcripts.append(space.vault, current.path, {"type": "learned", "messages": done})

    def _facts(self, transcript: Transcript, batch: Sequence[Exchange]) -> list[Fact]:
        if not (worth_reading := list(filter(asking.says_something, batch))):
            return []
        self.learned.calls += asking.cost(batch)
        proposed, known = asking.ask(self._space, worth_reading)
        facts = [fact for proposal in proposed if (fact := self._weigh(proposal, transcript, worth_reading, known))]
        order = [exchange.message.id for exchange in batch]
        return sorted(facts, key=lambda fact: order.index(fact.sources[-1]))

    def _weigh(
        self, proposal: Proposal, transcript: Transcript, batch: Sequence[Exchange], known: Sequence[Note]
    ) -> Fact | None:
        try:
            exchange = evidence.find(proposal, batch)
            extended = next((note.body for note in known if note.id == proposal.extends and note.origin == "user"), "")
            return evidence.weigh(proposal, exchange, _said_at(self._space, transcript, exchange.message.id), extended)
        except ElroyError:
            return None

    def _keep(self, transcript: Transcript, facts: Sequence[Fact]) -> None:
        """A note is written before its marks: a kill between the two must not hide a message whose fact is nowhere."""
        space = self._space
        held = {note.id: note for note in space.catalogue.notes("memory")} if facts else {}
        for fact in facts:
            # A dry run's notes are not on disk: they can be repeated, but there is no file to supersede.
            unwritten = [note for note in self.learned.notes if self._dry_run and claims.implies(note.body, fact.text)]
            settled = reconciling.settle(space, fact, [*held.values(), *unwritten])
            for old in settled.retired:
                del held[old.id]
            if settled.edits:
                change = Change("learn", settled.subject, settled.edits, "learning", self._run, (transcript.path,))
                if not self._dry_run:
                    self.learned.receipts.append(space.apply(change))
                self.learned.changes.append(change)
                self.learned.notes.append(settled.note)
            if not self._dry_run:
                held[settled.note.id] = settled.note
                transcripts.append(space.vault, transcript.path, *marks(transcript, fact, settled.note))
                if settled.edits:
                    with (space.vault.state / _UNTOLD).open("a") as untold:
                        untold.write(f"{settled.note.id}\n")


def _unread(space: Workspace, paths: Sequence[str] | None) -> list[tuple[Transcript, list[Exchange]]]:
    """Oldest first, so that later facts supersede earlier ones."""
    space.catalogue.refresh()
    hidden = space.catalogue.hidden()
    found = []
    for path in dict.fromkeys([row.path for row in space.catalogue.conversations()] if paths is None else paths):
        try:
            transcript = transcripts.read(space.vault, path)
        except FileNotFoundError:
            continue
        if paths is None and transcript.of_type("import"):
            continue
        done = {one for record in transcript.of_type("learned") for one in transcripts.strings(record, "messages")}
        if waiting := [each for each in exchanges_of(transcript, hidden) if each.message.local_id not in done]:
            found.append((transcript, waiting))
    return sorted(found, key=lambda entry: (_said_at(space, entry[0], entry[1][0].message.id), entry[0].path))


def marks(transcript: Transcript, fact: Fact, note: Note) -> list[Record]:
    """Ties the message that stated a fact, and the replies that repeated it, to its note."""
    order = [message.id for message in transcript.messages]
    stated = transcript.messages[order.index(fact.sources[-1])]
    replies = [
        message.local_id
        for message in transcript.messages[order.index(stated.id) :]
        if message.role == "assistant" and echoes.repeats(note.body, message.text)
    ]
    replies += [source.rpartition("#")[2] for source in fact.sources[:-1] if fact.origin == "inferred"]
    used = [transcripts.mark(replies, used=[note.ref])] if replies else []
    return [transcripts.mark([stated.local_id], stated=[note.ref]), *used]
