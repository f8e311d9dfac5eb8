"""One request to the chat model: streaming its reply, and taking out any claim of something that no tool did.

The fast model judges whether a sentence is such a claim. That takes a call, so the embedder first picks the sentences
that are at all like one, and most replies have none.
"""

import json
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from elroy_like import text
from elroy_like.agenda import lists
from elroy_like.chat.events import Event, Retraction
from elroy_like.chat.steps.state import TurnState
from elroy_like.chat.tools import toolbox
from elroy_like.chat.window import Window
from elroy_like.errors import ElroyError, ModelError, OverflowedError
from elroy_like.journal import totals
from elroy_like.models.interface import Question, Request, StartOver, ToolCall, ToolSpec

_CLAIMS = (
    "I've added it to your list.",
    "Reminder set.",
    "I will remind you tomorrow.",
    "The event is now scheduled in your calendar.",
    "Done.",
    "I have saved that.",
    "Noted, I'll remember that.",
    "I removed it.",
    "It has been deleted and forgotten.",
    "I've updated and moved it.",
    "It is marked as complete.",
    "I sent the message.",
    "Your booking has been made.",
    "Your alarm is set.",
    "I turned it off.",
    # A model may copy the replies that code wrote for earlier calls.
    '"Call Ana" is set for Mon 4 Jan 2027 09:00 UTC.',
    'I put tea on "Shopping".',
    'I took tea off "Shopping".',
    '"Call Ana" is done.',
    "Logged for today 09:00: Tea [spent:: 2.00 GBP]",
)
_REQUESTS = (
    "Add it to my list.",
    "Set a reminder for tomorrow.",
    "Schedule a meeting in my calendar.",
    "Save this note.",
    "Delete that.",
    "Mark it as done.",
    "Send a message.",
    "Set an alarm.",
)
_CLOSING = "Does it claim or promise an action?"  # as in the prompt's examples
# Cosines with the nearest example.
_FAINTLY_ALIKE = 0.3
_LIKE_A_REQUEST = 0.37
_ALIKE = 0.45
_OPENS_ALIKE = 0.5
_PLAINLY_ALIKE = 0.6
_MOST_SENTENCES = 4
_OPENING_WORDS, _FEW_WORDS = 3, 5
_MOST_WORDS = 40  # of a sentence that are embedded
_ENGLISH_SHARE = 0.15  # of stop words; below it, an English embedder may be no guide
_MOST_REPLY_TOKENS = 4096
_LEAST_REPLY_TOKENS = 256


class ClaimWatch:
    """Follows one reply. Unless it answers a plain question, a sentence is shown only once it is unlike a claim."""

    def __init__(self, turn: TurnState) -> None:
        self.written = ""
        self._turn = turn
        self._space = turn.space
        self._message = text.shorten(turn.message.text, 200)
        self._released = 0
        self._cosines: dict[str, float] = {}
        self._is_request = turn.has_tried_a_change or self._nearest([self._message], _REQUESTS)[0] >= _LIKE_A_REQUEST

    @property
    def shown(self) -> str:
        return self.written[: self._released]

    @property
    def correction(self) -> str:
        is_chinese = text.looks_chinese(self._message)
        if self._turn.done:
            return "除此之外，我没有做别的。" if is_chinese else "I did nothing else."
        if is_chinese:
            return "我刚才没有保存或更改任何内容。"
        return "I was not able to do that. I did not save, change or send anything just now."

    def add(self, piece: str) -> str:
        """Take the next piece of the reply, and return what can be shown now."""
        self.written += piece
        start, end = self._released, len(self.written)
        if self._is_request or not text.is_bare_question(self._message):
            sentences = text.sentences(self.written[start:])
            least = _FAINTLY_ALIKE if self._is_request else _ALIKE
            is_clear = len(sentences) > 1 and not self._suspects(sentences[:-1], least)
            end = len(self.written[: self.written.rindex(sentences[-1])].rstrip()) if is_clear else start
        self._released = end
        return self.written[start:end]

    def truthful(self) -> str:
        """The whole reply without its false claims. If a change was asked for, it then says what was really done.

        A true report can sound like a claim. So what was done or looked up, as code words it, takes its place.
        """
        turn = self._turn
        # After reading pages, a reply tells of what was done before, which is no claim.
        if (turn.pages_read and not self._is_request) or not (claims := self._claims()):
            return self.written
        rest = self.written
        for claim in claims:
            rest = rest.replace(claim, "", 1)
        reports = [report for report in (*turn.done, turn.looked_up) if report not in rest]
        correction = self.correction if self._was_change_asked_for() else ""
        return "\n\n".join(filter(None, (rest.strip(), *reports, correction))) or "OK."

    def _was_change_asked_for(self) -> bool:
        if self._turn.has_tried_a_change:
            return True
        try:
            return self._space.models.fast.judge("order", [Question(self._message)], urgent=True)[0] >= 0.5
        except ModelError:
            return self._is_request

    def _claims(self) -> list[str]:
        reported = {part for report in self._turn.conversation.reports.values() for part in text.sentences(report)}
        sentences = [sentence for sentence in text.sentences(self.written) if sentence not in reported]
        opening = sentences[:1] if self._is_request and not self._turn.done else []
        if _is_foreign(f"{self._message} {self.written}"):
            opening = sentences[:2]
        suspects = list(dict.fromkeys([*self._suspects(sentences, _FAINTLY_ALIKE), *opening]))[:_MOST_SENTENCES]
        if not suspects:
            return []
        questions = [
            Question(f"Assistant: {text.shorten(sentence, 200)}\n{_CLOSING}", 2 * (self._cosines[sentence] - _ALIKE))
            for sentence in suspects
        ]
        context = [f"User: {self._message}", *(f"Done: {text.shorten(report, 200)}" for report in self._turn.done)]
        try:
            chances = self._space.models.fast.judge("claim", questions, "\n".join(context), urgent=True)
        except ModelError:  # Scores alone cannot tell a true report from a false one.
            return [] if self._turn.done else [each for each in suspects if self._cosines[each] >= _PLAINLY_ALIKE]
        return [sentence for sentence, chance in zip(suspects, chances, strict=True) if chance > 0.5]

    def _suspects(self, sentences: Sequence[str], least: float) -> list[str]:
        """The sentences that are at `least` so like a claim, the most alike first."""
        new = [sentence for sentence in sentences if sentence not in self._cosines]
        self._cosines.update(zip(new, self._nearest(new, _CLAIMS), strict=True))
        needed = {sentence: _ALIKE if len(sentence.split()) < _FEW_WORDS else least for sentence in sentences}
        alike = [sentence for sentence in sentences if self._cosines[sentence] >= needed[sentence]]
        return sorted(alike, key=lambda sentence: -self._cosines[sentence])

    def _nearest(self, sentences: Sequence[str], examples: tuple[str, ...]) -> list[float]:
        """Each sentence's cosine with the nearest example. Without an embedder, every sentence is a suspect.

        What a long sentence is about drowns out what it does, so its first and last words are compared alone too.
        A name can do that even to those, so its bare opening counts as well, if that is very like an example.
        """
        if not sentences:
            return []
        parts: list[str] = []
        for words in map(str.split, sentences):
            parts += map(
                " ".join, (words[:_MOST_WORDS], words[:_FEW_WORDS], words[-_FEW_WORDS:], words[:_OPENING_WORDS])
            )
        try:
            cosines = self._space.models.embedder.nearest_cosines(parts, examples)
        except (ElroyError, OSError):  # Recall has told the user of it.
            return [_ALIKE] * len(sentences)
        of_each = (cosines[start : start + 4] for start in range(0, len(parts), 4))
        return [max(*longer, opening if opening >= _OPENS_ALIKE else 0) for *longer, opening in of_each]


def request_for(window: Window) -> Request:
    fields = list(totals.in_use(window.space))
    tools = [_with_fields(tool.spec, fields) for tool in toolbox.offered(window.is_private)]
    room = window.space.models.chat.window - window.tokens_used()
    reply_tokens = max(_LEAST_REPLY_TOKENS, min(_MOST_REPLY_TOKENS, room))
    request = Request("chat", window.history(), window.background(), tools, reply_tokens)
    names = [item.title for item in lists.open_lists(window.space)]
    return replace(request, journal_fields=fields, list_names=names, new_in_profile=window.new_profile_entries())


def _with_fields(tool: ToolSpec, fields: Sequence[str]) -> ToolSpec:
    """The names are sorted, so that a provider's prompt cache holds until there is a new one."""
    if fields and tool.name in ("log_entry", "total"):
        return replace(tool, description=f"{tool.description} Keep to the fields in use: {json.dumps(sorted(fields))}")
    return tool


def reply(turn: TurnState) -> Generator[Event, None, list[ToolCall]]:
    """Stream a reply, and return the tools that it calls. A request that is too long is trimmed and sent again."""
    window = turn.fitted_window()
    try:
        return (yield from _stream(turn, window))
    except OverflowedError:
        if len(window.exchanges) < 2:
            raise
    return (yield from _stream(turn, turn.trimmed(window, overflowed=True)))


def _stream(turn: TurnState, window: Window) -> Generator[Event, None, list[ToolCall]]:
    model = turn.space.models.chat
    watch = ClaimWatch(turn)
    separator = turn.separator
    turn.basis = window.basis
    calls = []
    whole = None
    try:
        with closing(model.stream(request_for(window))) as pieces:
            for piece in pieces:
                if isinstance(piece, ToolCall):
                    calls.append(piece)
                elif isinstance(piece, StartOver):
                    yield Retraction(watch.shown, "", "")
                    watch = ClaimWatch(turn)
                elif cleared := watch.add(piece):
                    yield separator + cleared
                    separator = ""
        whole = watch.written if calls else watch.truthful()
    finally:
        kept = watch.shown if whole is None else whole  # Of a reply that was cut off, the log keeps what was shown.
        with turn.conversation.guarded(turn.basis):
            if kept.strip():
                turn.log_reply(kept)
    if not whole.startswith(watch.shown):
        yield Retraction(watch.shown, whole, watch.correction)
    elif rest := whole.removeprefix(watch.shown):
        yield separator + rest
    if not (calls or turn.replies or turn.done):
        raise ModelError(f"{model.name} gave an empty reply. Ask again, or choose another model.")
    return calls


def _is_foreign(passage: str) -> bool:
    words = text.words(passage)
    return len(words) > _FEW_WORDS and text.english_share(words) < _ENGLISH_SHARE
