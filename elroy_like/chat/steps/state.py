"""What the steps of one turn share: its message, what it has done so far, and room in the context window."""

from collections.abc import Sequence

from elroy_like import text
from elroy_like.agenda import tasks
from elroy_like.chat import compaction, recalled, reminders
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.recalled import Shown
from elroy_like.chat.tools.tool import Confirm, Outcome, ToolContext
from elroy_like.chat.window import Window, message_limit
from elroy_like.index.hits import Hit
from elroy_like.memory import profile
from elroy_like.memory.checks import guard, repetition
from elroy_like.vault.notes import Note
from elroy_like.vault.records import CompactionRecord, MarkRecord, ProfileRecord

_RECALL_SHARE = 20  # Recall adds at most a twentieth of the context in a turn.
_MIN_RECALL_TOKENS = 320  # room for a handful of notes
_FULL = 0.95  # of the context


class TurnState:
    """Making one logs the user's message."""

    def __init__(self, conversation: Conversation, words: str, confirm: Confirm, has_outside_text: bool) -> None:
        self.conversation = conversation
        self.space = conversation.space
        self.message = conversation.log_message("user", words)
        conversation.reports.clear()
        self.has_outside_text = has_outside_text  # whether the model has read text that is not the user's
        self.done: list[str] = []  # what tools have changed, or found changed already, in words for the user
        self.looked_up = ""  # what the latest tool that only reads has found, in words for the user
        self.has_tried_a_change = False
        self.pages_read = 0
        self.unread_pages = 0  # of the last thing that the model opened
        self.recalled_ids: set[str] = set()
        self.replies: dict[str, str] = {}  # by id within the conversation
        self.basis = guard.Basis()  # what the model read in its latest request
        self._confirm = confirm
        self._stated: list[str] = []
        self._quoted: list[Note] = []
        notice = self.space.reporter.notice
        if self.message.text != words:
            notice("A key, password or card number in that message was redacted before it was logged or sent.")
        if text.count_tokens(self.message.text) > message_limit(self.space):
            notice("That message is long: it is stored whole, but the model reads only its start and end.")

    def log_profile(self) -> None:
        """A conversation keeps its profile until it is compacted, so that the start of its requests stays the same."""
        records = self.conversation.transcript.records
        latest = next((each for each in reversed(records) if isinstance(each, ProfileRecord | CompactionRecord)), None)
        if isinstance(latest, ProfileRecord):
            return
        chosen = profile.choose(self.space)
        self.conversation.log(ProfileRecord(ids=[note.id for note in chosen.notes]))
        if chosen.left_out and not latest:
            older = text.counted(len(chosen.left_out), "older memory", "older memories")
            self.space.reporter.notice(f"The profile is full, and leaves {older} to recall. See /profile.")

    @property
    def recall_tokens(self) -> int:
        """The room for what one search brings. In a very small context, it is a seventh."""
        tokens = self.space.models.context_tokens
        return max(min(_MIN_RECALL_TOKENS, tokens // 7), tokens // _RECALL_SHARE)

    def fitted_window(self, reserve: int = 0) -> Window:
        """The window as it is now, trimmed if it is too full."""
        window = Window(self.conversation)
        if window.tokens_used() + reserve <= _FULL * self.space.models.context_tokens:
            return window
        return self.trimmed(window)

    def trimmed(self, window: Window, overflowed: bool = False) -> Window:
        compaction.trim(window, self.conversation, overflowed)
        self.log_profile()
        return self.add_reminders(Window(self.conversation))  # The task card may have left with the older turns.

    def add_reminders(self, window: Window) -> Window:
        records = reminders.collect(self.space, window.transcript, window.records, self.message.text)
        self.conversation.log(*records)
        return Window(self.conversation) if records else window

    def admit(self, hits: Sequence[Hit]) -> Shown:
        """As many of the hits as there is room for. They count as recalled for this turn."""
        shown = recalled.fit(hits, tasks.items_with_ids(self.space, (hit.id for hit in hits)), self.recall_tokens)
        self.recalled_ids.update(shown.ids)
        return shown

    def tool_context(self, window: Window) -> ToolContext:
        return ToolContext(self.conversation, self.message, window.in_context, self._confirm)

    def note_outcome(self, outcome: Outcome) -> None:
        self._stated += [*(note.ref for note in outcome.stated if note.kind == "memory"), *outcome.written]
        self._quoted += outcome.quoted
        if outcome.receipts or outcome.stated:
            self.done.append(outcome.report)

    @property
    def separator(self) -> str:
        """What goes before the next reply, if the turn has one already."""
        return "\n\n" if self.replies else ""

    def log_reply(self, reply: str) -> None:
        self.replies[self.conversation.log_message("assistant", reply).local_id] = reply

    def log_marks(self) -> None:
        """Tie the turn's messages to what they rest on, so that they are hidden if that changes."""
        in_context = Window(self.conversation).in_context.values()
        elsewhere = [item for item in in_context if not item.path.startswith((self.conversation.path, "agenda/"))]
        elsewhere = [item for item in elsewhere if not isinstance(item, tasks.Task)]
        marks = [MarkRecord(messages=[self.message.local_id], stated=self._stated)] if self._stated else []
        for reply_id, reply in self.replies.items():
            used, given = repetition.basis_of_reply(self.message, reply, elsewhere, self.recalled_ids)
            used += [note.ref for note in self._quoted]
            marks.append(MarkRecord(messages=[reply_id], used=used, given=given))
        self.conversation.log(*marks)
