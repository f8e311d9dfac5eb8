"""An open conversation: its log, and the lock that keeps a second terminal out of it."""

import secrets
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime, timedelta
from typing import NamedTuple

from filelock import Timeout

from elroy_like.errors import ElroyError
from elroy_like.forget import off_the_record
from elroy_like.forget.off_the_record import TakenOut
from elroy_like.index.catalogue import ConversationRow
from elroy_like.memory.checks import guard
from elroy_like.text.redaction import redact
from elroy_like.times import dates
from elroy_like.vault import log_commits, transcripts, unchecked, visibility, writing
from elroy_like.vault.records import MessageRecord, RatingRecord, Record, SummaryRecord
from elroy_like.vault.transcripts import Message, Transcript
from elroy_like.workspace import Workspace

_RECENT = timedelta(hours=6)


class Opened(NamedTuple):
    """A file or a page that the user named."""

    title: str
    body: str


class Conversation:
    """A conversation that is open for new turns. Its file appears with its first record; a private one has none."""

    def __init__(self, space: Workspace, path: str | None = None, private: bool = False) -> None:
        self.space = space
        self.path = path or transcripts.new_path(space.now())
        self.id = Transcript(self.path, ()).id
        self.private = private
        self.turn_lock = threading.RLock()  # a compaction lands between turns, never within one
        self.opened: dict[str, Opened] = {}  # It is never stored.
        self.reports: dict[str, str] = {}  # of the current turn's calls, by id. They quote notes, so are not stored.
        self._unsaved: list[Record] = []
        self._last_read = b""
        self._purges = space.vault.purges()
        self._lock = transcripts.open_lock(space.vault, self.id)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise ElroyError(f"{self.id} is open in another terminal. Close it there, or start anew.") from None

    @property
    def transcript(self) -> Transcript:
        """The log as it is now. It is read each time, since learning and forgetting write to it too."""
        if self.private:
            return Transcript(self.path, tuple(self._unsaved))
        return transcripts.parse_growing(self.space.vault, self.path, self._read())

    def log(self, *records: Record) -> None:
        if self.private:
            self._unsaved += records
        elif records:
            with self.space.vault.lock():
                self._read()
                transcripts.append(self.space.vault, self.path, *records)
                self._read()

    def guarded(self, basis: guard.Basis) -> AbstractContextManager[None]:
        """A block in which to log what a model wrote. It raises if `basis` has been forgotten meanwhile."""
        if self.private:
            return nullcontext()
        self._read()
        return guard.appending(self.space.vault, basis)

    def log_message(self, role: str, words: str) -> Message:
        record = MessageRecord(id=self._new_id("m"), role=role, at=self.space.now().isoformat(), text=redact(words))
        if role == "user" and not self.private:
            unchecked.add(self.space.vault, self.id, record.id)
        self.log(record)
        return self.transcript.by_local_id[record.id]

    def log_summary(self, summary: str, covered: Sequence[Message]) -> str:
        """Log a summary, and return its id within the conversation."""
        covers = [message.local_id for message in covered]
        at = self.space.now().isoformat()
        record = SummaryRecord(id=self._new_id("s"), covers=covers, at=at, text=redact(summary))
        self.log(record)
        return record.id

    def _new_id(self, letter: str) -> str:
        """The next id. Its random suffix keeps ids apart if two clones go on with the same conversation."""
        return f"{letter}{len(self.transcript.messages) + 1}-{secrets.token_hex(2)}"

    def rate(self, rating: str) -> None:
        """Call the last reply `good` or `bad`."""
        messages = [message for message in self.transcript.messages if message.role in ("user", "assistant")]
        if self.private:
            raise ElroyError("A private conversation keeps nothing, so it keeps no rating either.")
        if not messages or messages[-1].role != "assistant":
            raise ElroyError("There is no reply to rate yet.")
        self.log(RatingRecord(messages=[messages[-1].local_id], rating=rating))

    def hidden(self) -> set[str]:
        """The ids of the messages and notes that must not be shown."""
        catalogue = self.space.catalogue
        known = catalogue.hidden()
        if not self.private:
            return known
        marks = [(message, target) for message, _, target in self.transcript.marks]
        return visibility.hidden(marks, catalogue.notes_with_text, known)

    def check(self) -> list[TakenOut]:
        """Take out any password that was told, and what was put off the record."""
        return [] if self.private else off_the_record.check(self.space, self.path)

    def close(self) -> None:
        try:
            if not self.private and self._read():
                off_the_record.clear_the_harmless(self.space, self.path)  # of a turn that was cut short
                log_commits.commit_closed(self.space.vault, [self.path])
        finally:
            self._lock.release()

    def _read(self) -> bytes:
        """The file's bytes. Turns that are lost, as by `git reset --hard` before they are committed, are put back."""
        content = self._on_disk()
        if not content.startswith(self._last_read):
            with self.space.vault.lock():
                if lost := self._lost_records(self._on_disk()):
                    transcripts.append(self.space.vault, self.path, *lost)
                content = self._on_disk()
        self._last_read = content
        return content

    def _on_disk(self) -> bytes:
        place = self.space.vault.root / self.path
        return place.read_bytes() if place.exists() else b""

    def _lost_records(self, content: bytes) -> list[Record]:
        """The records that have left the file, unless the user removed them by hand or by forgetting."""
        vault = self.space.vault
        before, now = (transcripts.parse(self.path, data) for data in (self._last_read, content))
        earlier_purges, self._purges = self._purges, vault.purges()
        if not before.messages or before.messages[-1].id in {message.id for message in now.messages}:
            return []
        if self._purges != earlier_purges or self.id in visibility.read_forgotten(vault):
            return []
        is_edited = bool(content) and bool(writing.uncommitted(vault, self.path))
        return [] if is_edited else [record for record in before.records if record not in now.records]


def resume(space: Workspace, wanted: str) -> Conversation:
    found = space.catalogue.resolve(wanted)
    if not isinstance(found, ConversationRow):
        raise ElroyError(f"{wanted} is not a conversation. List them with: elroy-like conversations")
    return Conversation(space, found.path)


def resume_recent(space: Workspace) -> Conversation:
    """The last chat in a terminal if it was recent and is not open elsewhere, or else a new one."""
    pointer = space.vault.state / "last-conversation"
    path = pointer.read_text(errors="replace") if pointer.exists() else ""
    if path.startswith("conversations/") and (space.vault.root / path).is_file():
        transcript = transcripts.read(space.vault, path)
        last = transcript.messages[-1].at if transcript.messages else None
        is_recent = isinstance(last, datetime) and abs(space.now() - dates.instant(last, space.settings.zone)) < _RECENT
        gone = transcript.id in visibility.read_forgotten(space.vault)
        if is_recent and not gone and not transcripts.is_open(space.vault, transcript.id):
            return Conversation(space, path)
    return Conversation(space)


def mark_as_last(conversation: Conversation) -> None:
    if not conversation.private:
        (conversation.space.vault.state / "last-conversation").write_text(conversation.path)
