"""What happens to one batch of the user's messages: read, check, place, store and record."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from elroy_like.journal import recording, totals
from elroy_like.journal.recording import EntryDraft
from elroy_like.memory.checks import guard, privacy, repetition
from elroy_like.memory.checks.guard import ForgottenError
from elroy_like.memory.learn import announcements, evidence, excerpts, happenings, outcomes
from elroy_like.memory.learn.backlog import RunState, Unread
from elroy_like.memory.learn.evidence import Fact
from elroy_like.memory.learn.excerpts import Excerpt
from elroy_like.memory.learn.outcomes import MessageOutcome, Result
from elroy_like.memory.learn.placing import Placement
from elroy_like.models.learning import Findings, Happening, KeepOut, Proposal
from elroy_like.vault import transcripts
from elroy_like.vault.changes import Change
from elroy_like.vault.notes import Note, name_key
from elroy_like.vault.records import MarkRecord, Record
from elroy_like.vault.transcripts import Mark, Message, Transcript

_MOST_KNOWN = 12
_WINDOW_WITHOUT_KNOWN = 8000  # A window of up to so many tokens gets no known memories,
_WINDOW_FOR_A_KNOWN = 1000  # and a larger one gets one for every so many more.


class Writer:
    def __init__(self, run: RunState, transcript: Transcript) -> None:
        self.transcript = transcript
        self._run = run
        self._run_id = run.options.run or f"learn-{secrets.token_hex(4)}"

    def store(self, fact: Fact, placement: Placement) -> None:
        """Commit a fact's note, and mark its messages. Raises ForgottenError if one was forgotten meanwhile."""
        run, note, edits = self._run, placement.note, placement.edits
        subject = placement.subject("Learn")
        change = Change("learn", subject, edits, "learning", self._run_id, placement.trailers)
        if run.options.dry_run:
            run.planner.after_dry_run(placement)
        else:
            with guard.appending(run.space.vault, guard.Basis([fact.message, *fact.replies])):
                # The note comes first: a kill before the marks must not hide a message whose fact is nowhere.
                if edits:
                    run.learned.receipts.append(run.space.apply(change))
                    announcements.add(run.space, note)
                if Mark(fact.message.id, "stated", placement.ref) not in self.transcript.marks:
                    self._append(*marks(self.transcript, fact, placement.ref))
            run.planner.after_saving(placement, fact)
        if edits:
            run.learned.changes.append(change)
            run.learned.notes.append(note)

    def log(self, message: Message, drafts: Sequence[EntryDraft]) -> str:
        """Commit a message's entries to the journal, and mark it. Returns the id of their day's note."""
        run = self._run
        with guard.appending(run.space.vault, guard.Basis([message])):
            change, entries = recording.plan(run.space, drafts, "learning", message.id)
            change = replace(change, run=self._run_id)
            if not run.options.dry_run:
                run.learned.receipts.append(run.space.apply(change))
                self._append(MarkRecord(messages=[message.local_id], stated=[entry.ref for entry in entries]))
        run.learned.changes.append(change)
        run.learned.notes.append(entries[0].note)
        return entries[0].note.id

    def record(self, found: Sequence[outcomes.MessageOutcome]) -> None:
        """Append what came of some messages to the transcript, unless that was deleted meanwhile."""
        vault = self._run.space.vault
        with vault.lock():
            if found and not self._run.options.dry_run and (vault.root / self.transcript.path).exists():
                self._append(outcomes.record(found))

    def _append(self, *records: Record) -> None:
        transcripts.append(self._run.space.vault, self.transcript.path, *records)
        self._run.has_appended = True


class Reader:
    """Learns from the unread messages of one conversation."""

    def __init__(self, run: RunState, waiting: Unread) -> None:
        self.writer = Writer(run, waiting.transcript)
        self._run = run
        self._waiting = waiting
        self._users = [message for message in waiting.visible if message.role == "user"]
        # By local id, why a message is private. What was kept private once stays so, whatever another model would say.
        self._private = {key: why for why in outcomes.PRIVATE for key in outcomes.with_result(waiting.transcript, why)}

    def learn_from(self, batch: Sequence[Message], window: int) -> None:
        """Turn these messages into memories. `window` is how many tokens the model may be given."""
        found = self._store(*read) if (read := self._read(batch, window)) else []
        # Record what came of every message, so that it is not read again and `why` can tell.
        for message in batch:
            if not any(outcome.message == message.local_id for outcome in found):
                otherwise = Result.NOTHING if excerpts.own_words(message) else Result.NOT_OWN
                found.append(MessageOutcome(message.local_id, self._private.get(message.local_id, otherwise)))
        self.writer.record(found)

    def _read(self, batch: Sequence[Message], window: int) -> tuple[Findings, Excerpt, list[Note]] | None:
        """The model's proposals, with what it read. If it finds a message private, it reads again without that one."""
        targets = [each for each in batch if each.local_id not in self._private and excerpts.own_words(each)]
        if not targets:
            return None
        excerpt = Excerpt(self._readable(), targets, window)
        known = self._known_memories(excerpt)
        # A request not to remember may point back, so the message after the batch is read with it.
        after = self._users[self._users.index(batch[-1]) + 1 :][:1]
        after = [each for each in after if each in self._waiting.messages and each.local_id not in self._private]
        proposals: list[Proposal] = []
        happened: list[Happening] = []
        private_before = len(self._private)
        for stretch in excerpt.stretches(self._waiting.transcript, after):
            fields = sorted(totals.in_use(self._run.space)) if stretch.has_journal else []
            stretch = replace(stretch, known={note.id: note.body for note in known}, journal_fields=fields)
            findings = self._run.judges.learn(stretch)
            proposals += findings.proposals
            happened += findings.happenings if stretch.has_journal else ()
            for message in (each for each in self._users if each.local_id in findings.keep_out):
                self._keep_out(message, findings.keep_out[message.local_id])
            if len(self._private) > private_before:
                return self._read(batch, window)
        return Findings(proposals, happenings=happened), excerpt, known

    def _keep_out(self, message: Message, what: KeepOut) -> None:
        for other in privacy.reach(what, message, self._users):
            why = outcomes.OF_KEEPING_OUT[what] if other == message else Result.BESIDE_OPT_OUT
            self._private.setdefault(other.local_id, why)

    def _readable(self) -> list[Message]:
        """The conversation without its private messages and the replies to them."""
        found, is_private = [], False
        for message in self._waiting.visible:
            if message.role == "user":
                is_private = message.local_id in self._private
            if not is_private:
                found.append(message)
        return found

    def _known_memories(self, excerpt: Excerpt) -> list[Note]:
        """The memories that help to read an excerpt: each message's nearest, then its second nearest, and so on."""
        most = min(_MOST_KNOWN, (excerpt.window - _WINDOW_WITHOUT_KNOWN) // _WINDOW_FOR_A_KNOWN)
        if most <= 0 or not self._run.planner.has_live_notes:
            return []
        ranked: list[tuple[int, Note]] = []
        for message in excerpt.targets:
            projects = [name_key(message.project)] if message.project else []
            words = excerpts.pieces(message, excerpt.window)[0]
            ranked += enumerate(note for note, _ in self._run.planner.neighbours.nearest(words, most, projects))
        return list({note.id: note for _, note in sorted(ranked, key=lambda pair: pair[0])}.values())[:most]

    def _store(self, findings: Findings, excerpt: Excerpt, known: Sequence[Note]) -> list[MessageOutcome]:
        run, transcript = self._run, self._waiting.transcript
        facts, found = evidence.check(findings.proposals, excerpt, known, transcript)
        for message, drafts in happenings.drafts(run.space, findings.happenings, excerpt, transcript).items():
            with suppress(ForgottenError):
                found.append(MessageOutcome(message.local_id, Result.LOGGED, self.writer.log(message, drafts)))
        timed = [(fact, excerpts.said_at(run.space, transcript, fact.message)) for fact in facts]
        if len(timed) > 1:
            run.planner.compare_ahead(timed)
        for fact, said_at in timed:
            placement = run.planner.place(fact, said_at)
            with suppress(ForgottenError):
                self.writer.store(fact, placement)
                found.append(MessageOutcome(fact.message.local_id, placement.result, placement.note.id))
        return found


def marks(transcript: Transcript, fact: Fact, ref: str) -> list[Record]:
    """The records that tie a note to the message that stated its fact, and to the replies that repeated it."""
    position = [message.id for message in transcript.messages].index(fact.message.id)
    later_replies = [message for message in transcript.messages[position:] if message.role == "assistant"]
    replies = [reply.local_id for reply in later_replies if repetition.repeats(fact.proposal.text, reply.text)]
    if fact.origin == "inferred":
        replies += [reply.local_id for reply in fact.replies]
    stated = MarkRecord(messages=[fact.message.local_id], stated=[ref])
    return [stated, MarkRecord(messages=replies, used=[ref])] if replies else [stated]
