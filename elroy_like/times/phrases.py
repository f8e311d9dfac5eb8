"""A stretch of a sentence that can be read as a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from elroy_like.times import grammar
from elroy_like.times.parts import Parts
from elroy_like.times.tokens import Word
from elroy_like.times.vocabulary import CONNECTIVES

MAX_WORDS = 20  # in one phrase
LEADING = frozenset((*CONNECTIVES, "from", "starting", "until", "between", "before", "after"))
_JOINING = frozenset(("", "to", "dash", "slash", "and"))  # the empty meaning is that of a comma or a full stop
_NEVER_FIRST = _JOINING | {"subject", "done", "th", "time", "am", "pm", "plus"}
_NEVER_LAST = _JOINING | (LEADING - {"before", "after"}) | {"a", "every", "other", "early", "late"}


@dataclass(frozen=True)
class Phrase:
    """Words that read as a time. `start` and `end` are character positions in their sentence."""

    start: int
    end: int
    parts: Parts
    words: Sequence[Word]
    language: str

    @property
    def opening(self) -> str:
        """The first token, such as "on" or "for"."""
        return _first_token(self.words[0])

    @property
    def tokens(self) -> set[str]:
        """The tokens of all meanings of all the words."""
        return {token for word in self.words for meaning in word.meanings for token in meaning.split()}

    def shorter(self, is_wanted: Callable[["Phrase"], bool]) -> "Phrase | None":
        """The longest stretch of this phrase, or all of it, that reads as a time and is wanted."""
        return next(filter(is_wanted, readable(self.words, self.language)), None)


def readable(run: Sequence[Word], language: str) -> Iterator[Phrase]:
    """Every stretch of the run that reads as a time, the longest first."""
    for length in range(min(len(run), MAX_WORDS), 0, -1):
        for start in range(len(run) - length + 1):
            words = run[start : start + length]
            if _first_token(words[0]) in _NEVER_FIRST or words[-1].meaning in _NEVER_LAST:
                continue
            if parts := grammar.parse(words, language):
                yield Phrase(words[0].start, words[-1].end, parts, words, language)


def _first_token(word: Word) -> str:
    return word.meaning.strip().partition(" ")[0]
