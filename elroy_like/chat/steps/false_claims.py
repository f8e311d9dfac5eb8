"""Catching a reply that says something was done, in a turn that did nothing.

The fast model judges whether a sentence is such a claim. That takes a call, so the embedder first picks the sentences
that are at all like one, and most replies have none.
"""

from collections.abc import Sequence

from elroy_like import text
from elroy_like.errors import ElroyError, ModelError
from elroy_like.models.interface import Question
from elroy_like.workspace import Workspace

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
# Cosines with the nearest example.
_FAINTLY_ALIKE = 0.3
_LIKE_A_REQUEST = 0.37
_ALIKE = 0.45
_PLAINLY_ALIKE = 0.6
_MOST_SENTENCES = 4
_FEW_WORDS = 5
_MOST_WORDS = 40  # of a sentence that are embedded
_ENGLISH_SHARE = 0.15  # of stop words; below it, an English embedder may be no guide


class Watch:
    """Follows one reply. If the user seems to ask for an action, a sentence is shown only once it is cleared."""

    def __init__(self, space: Workspace, message: str, has_acted: bool, has_read: bool = False) -> None:
        """If the model `has_read` pages, its reply tells of what was done before, which is no claim."""
        self.written = ""
        self._space = space
        self._message = text.shorten(message, 200)
        self._released = 0
        self._cosines: dict[str, float] = {}
        self._is_request = not has_acted and self._nearest([self._message], _REQUESTS)[0] >= _LIKE_A_REQUEST
        self._is_cleared = has_acted or (has_read and not self._is_request)

    @property
    def shown(self) -> str:
        return self.written[: self._released]

    def add(self, piece: str) -> str:
        """Take the next piece of the reply, and return what can be shown now."""
        self.written += piece
        start, end = self._released, len(self.written)
        if self._is_request:
            sentences = text.sentences(self.written[start:])
            is_clear = len(sentences) > 1 and not self._suspects(sentences[:-1])
            end = len(self.written[: self.written.rindex(sentences[-1])].rstrip()) if is_clear else start
        self._released = end
        return self.written[start:end]

    def truthful(self, looked_up: str = "") -> str:
        """The whole reply. If it made claims, they are taken out and it says that nothing was done.

        A true report of the agenda can sound like a claim. So what was `looked_up`, as code words it, takes its place.
        """
        if self._is_cleared or not (claims := self._claims()):
            return self.written
        rest = self.written
        for claim in claims:
            rest = rest.replace(claim, "", 1)
        return "\n\n".join(filter(None, (rest.strip(), looked_up, correction(self._message))))

    def _claims(self) -> list[str]:
        sentences = text.sentences(self.written)
        opening = sentences[:1] if self._is_request else []
        if _is_foreign(f"{self._message} {self.written}"):
            opening = sentences[:2]
        suspects = list(dict.fromkeys([*self._suspects(sentences), *opening]))[:_MOST_SENTENCES]
        if not suspects:
            return []
        questions = [
            Question(f"Assistant: {text.shorten(sentence, 200)}", 2 * (self._cosines[sentence] - _ALIKE))
            for sentence in suspects
        ]
        try:
            chances = self._space.models.fast.judge("claim", questions, f"User: {self._message}", urgent=True)
        except ModelError:
            return [sentence for sentence in suspects if self._cosines[sentence] >= _PLAINLY_ALIKE]
        return [sentence for sentence, chance in zip(suspects, chances, strict=True) if chance > 0.5]

    def _suspects(self, sentences: Sequence[str]) -> list[str]:
        """The sentences that are like a claim, the most alike first."""
        new = [sentence for sentence in sentences if sentence not in self._cosines]
        self._cosines.update(zip(new, self._nearest(new, _CLAIMS), strict=True))
        needed = {sentence: _ALIKE if len(sentence.split()) < _FEW_WORDS else _FAINTLY_ALIKE for sentence in sentences}
        alike = [sentence for sentence in sentences if self._cosines[sentence] >= needed[sentence]]
        return sorted(alike, key=lambda sentence: -self._cosines[sentence])

    def _nearest(self, sentences: Sequence[str], examples: tuple[str, ...]) -> list[float]:
        """Each sentence's cosine with the nearest example. Without an embedder, every sentence is a suspect.

        What a long sentence is about drowns out what it does, so its first and last words are compared alone too.
        """
        if not sentences:
            return []
        parts: list[str] = []
        for words in map(str.split, sentences):
            parts += map(" ".join, (words[:_MOST_WORDS], words[:_FEW_WORDS], words[-_FEW_WORDS:]))
        try:
            cosines = self._space.models.embedder.nearest_cosines(parts, examples)
        except (ElroyError, OSError):  # Recall has told the user of it.
            return [_ALIKE] * len(sentences)
        return [max(cosines[start : start + 3]) for start in range(0, len(parts), 3)]


def _is_foreign(passage: str) -> bool:
    words = text.words(passage)
    stop_words = [word for word in words if word.isascii() and word in text.STOP_WORDS]
    return len(words) > _FEW_WORDS and len(stop_words) < _ENGLISH_SHARE * len(words)


def correction(message: str) -> str:
    if text.is_unspaced(message):
        return "我刚才没有保存或更改任何内容。"
    return "I did not save, change or send anything just now."
