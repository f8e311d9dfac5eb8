"""Writing what was learned from a conversation: the notes, and the records in its transcript."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

from elroy_like.journal import recording
from elroy_like.journal.recording import EntryDraft
from elroy_like.memory.checks import guard, repetition
from elroy_like.memory.learn import announcements, outcomes
from elroy_like.memory.learn.evidence import Fact
from elroy_like.memory.learn.placing import Placement
from elroy_like.memory.learn.state import RunState
from elroy_like.vault import transcripts
from elroy_like.vault.changes import Change
from elroy_like.vault.records import MarkRecord, Record
from elroy_like.vault.transcripts import Mark, Message, Transcript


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


def marks(transcript: Transcript, fact: Fact, ref: str) -> list[Record]:
    """The records that tie a note to the message that stated its fact, and to the replies that repeated it."""
    position = [message.id for message in transcript.messages].index(fact.message.id)
    later_replies = [message for message in transcript.messages[position:] if message.role == "assistant"]
    replies = [reply.local_id for reply in later_replies if repetition.repeats(fact.proposal.text, reply.text)]
    if fact.origin == "inferred":
        replies += [reply.local_id for reply in fact.replies]
    stated = MarkRecord(messages=[fact.message.local_id], stated=[ref])
    return [stated, MarkRecord(messages=replies, used=[ref])] if replies else [stated]
