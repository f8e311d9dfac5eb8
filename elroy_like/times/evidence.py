"""Deciding whether a phrase that the grammar can read really names a time in its sentence.

The grammar reads "sun", "may" and "2 hours" as times, but in a sentence they often are not. So `is_evident` asks for
evidence, such as a preposition before the phrase or a number beside it. The less a phrase says, the more it needs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from elroy_like import text
from elroy_like.times import grammar, tokens, vocabulary
from elroy_like.times.parts import Parts
from elroy_like.times.tokens import Word
from elroy_like.times.vocabulary import (
    CONNECTIVES,
    MONTHS,
    OTHER_LANGUAGES,
    PARTS_OF_DAY,
    SEASONS,
    STEPS,
    UNITS,
    WEEKDAYS,
)

MAX_WORDS = 20  # in one phrase
LEADING = frozenset((*CONNECTIVES, "from", "starting", "until", "between", "before", "after"))
_JOINING = frozenset(("", "to", "dash", "slash", "and"))  # the empty meaning is that of a comma or a full stop
_NEVER_FIRST = _JOINING | {"subject", "done", "th", "time", "am", "pm", "plus"}
_NEVER_LAST = _JOINING | (LEADING - {"before", "after"}) | {"a", "every", "other", "early", "late"}
NAMES = frozenset((*MONTHS, *WEEKDAYS, *SEASONS))
TIME_WORDS = NAMES | {*UNITS, *PARTS_OF_DAY, "today", "tomorrow", "yesterday", "weekend", "workday", "fortnight"}
_EDGES = frozenset(("early", "late", "middle", "start", "end"))
# After one of these tokens, a doubtful word is a time: "next sat", "in may".
_POINTERS = _EDGES | {*STEPS, *WEEKDAYS, "every", "other", "dash", "slash"}
_POINTERS |= {"on", "in", "by", "until", "from", "to", "and", "of", "starting"}
_LOOKAHEAD = 30  # characters in which to find the word after a phrase
# Ordinary Chinese words whose second character can also start a time.
_CHINESE_WORDS = {first + second for first in "晚早马线一" for second in "上下"} | {"如今", "过去"}
_CHINESE_WORDS |= {first + second for first in "以之然目" for second in "前后"}
_CHINESE_COUNTED = frozenset("线楼门床点儿房")  # after a number, these make it a line, a building, a gate and so on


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


def is_evident(phrase: Phrase, sentence: str, known: vocabulary.Vocabulary) -> bool:
    """Whether the phrase names a time in this sentence."""
    if _is_inside_a_word(phrase, sentence) or _has_stray_number(phrase):
        return False
    if phrase.language == "zh":
        return _is_evident_in_chinese(phrase, sentence)
    if not all(_is_supported(phrase, index, sentence, known) for index in range(len(phrase.words))):
        return False
    parts = phrase.parts
    if phrase.words[-1].meaning in ("before", "after") and not parts.offset:
        return False
    if phrase.language in OTHER_LANGUAGES and not phrase.tokens & (TIME_WORDS - {*UNITS}) and not parts.shift:
        return False
    if parts.repeats:
        return _is_evident_repetition(phrase, sentence)
    if parts.length and (phrase.opening == "for" or (parts.length.seconds and not parts.clock)):
        return False  # "run for 2 hours tomorrow"
    return _has_evidence_for_its_kind(phrase, sentence)


def _has_evidence_for_its_kind(phrase: Phrase, sentence: str) -> bool:
    """Whether a phrase that gives only one kind of thing, such as an hour or a month, has what that kind needs."""
    parts, opening, used = phrase.parts, phrase.opening, phrase.tokens
    given = parts.given.keys() - {"relation", "is_deadline", "edge"}
    is_introduced = opening in LEADING - {"the"} or bool(used & _EDGES)
    if given <= {"is_now", "later", "length"}:  # only "later" counts, at the end of the sentence
        return bool(parts.later) and len(sentence.rstrip(".!? ")) == phrase.end
    if parts.shift and given <= {"shift", "is_vague", "clock", "am_pm", "part_of_day"}:  # not "run for 2 hours"
        has_count = len(phrase.words) > 2 or phrase.language != "en" or phrase.words[-1].folded[0].isdigit()
        return has_count and opening != "for" and bool(used & {"in", "after", "ago", "later", "now"})
    if given <= {"day", "end"} and not (parts.end and parts.end.month):  # not "on the 3rd floor"
        is_spelled = any(word.meaning.startswith("#") for word in phrase.words)
        is_ordinal = "the" in used and ("th" in used or opening == "on")
        return is_ordinal and _ends_clause(phrase, sentence) and (is_introduced or not is_spelled) and opening != "for"
    if parts.days is not None and parts.day and not parts.month:  # not "yesterday, first ride of the year"
        return "the" in used or not any(word.meaning.startswith("#") for word in phrase.words)
    if given <= {"clock", "end"} and not (parts.end and parts.end.am_pm):
        return _is_evident_hour(phrase, sentence)
    if given <= {"part_of_day"}:  # not "good morning" or "at lunch"
        return is_introduced and opening not in ("for", "of") and phrase.words[-1].folded not in ("lunch", "breakfast")
    if given in ({"month"}, {"season"}, {"year"}):  # not "at 2000"
        return is_introduced and opening not in ("at", "on") and (not parts.year or bool(used & {"in", "of", "year"}))
    if given <= {"period"} and not used & {*STEPS}:  # not "employee of the month"
        return bool(parts.edge) or ("weekend" in used and is_introduced)
    if given <= {"either", "day", "month", "year"} and not used & {*MONTHS}:  # not "1/2 cup" or "version 3.14"
        return bool(parts.year and (parts.day or parts.either)) or opening in ("on", "by", "until")
    return True


def _is_evident_repetition(phrase: Phrase, sentence: str) -> bool:
    """Whether a repetition says when. One word must be an adverb or a weekday, unlike that in "the daily report"."""
    if phrase.opening == "the":
        return len(phrase.words) != 2
    is_adverb = _ends_clause(phrase, sentence) and phrase.words[-1].folded.endswith(("ly", "day", "lich", "mente"))
    return len(phrase.words) > 1 or is_adverb or bool(phrase.parts.weekdays)


def _is_evident_hour(phrase: Phrase, sentence: str) -> bool:
    """Whether a number with no am or pm is a time of day, unlike that in "at 5 Main Street"."""
    if phrase.words[-1].folded == "one" and _next_piece(phrase, sentence) not in (None, "to", ".", ",", "!", "?"):
        return False  # "at one with nature"
    if phrase.tokens & {"oclock", "military", "past", "halfto"} or any(":" in token for token in phrase.tokens):
        return True
    clock = phrase.parts.clock
    is_possible = clock is not None and clock.hour <= 24 and (clock.minute or 0) < 60
    return is_possible and phrase.opening in ("at", "by", "around") and _ends_clause(phrase, sentence)


def _next_piece(phrase: Phrase, sentence: str) -> str | None:
    pieces = tokens.pieces_of(sentence[phrase.end : phrase.end + _LOOKAHEAD])
    return pieces[0].folded if pieces else None


def _ends_clause(phrase: Phrase, sentence: str) -> bool:
    """Whether the phrase is followed by nothing, by punctuation or by a function word such as "to"."""
    following = _next_piece(phrase, sentence)
    return not following or not text.terms(following) or not following.isalnum()


def _neighbours(phrase: Phrase, sentence: str) -> tuple[str, str]:
    """The characters just before and just after the phrase. Each is empty at an end of the sentence."""
    return sentence[max(0, phrase.start - 1) : phrase.start], sentence[phrase.end : phrase.end + 1]


def _is_inside_a_word(phrase: Phrase, sentence: str) -> bool:
    """Whether the phrase touches letters or digits, as in "v2.3.2027" and "at 5kg"."""
    if text.is_unspaced(sentence[phrase.start : phrase.end]):
        return False
    beside = "".join(_neighbours(phrase, sentence))
    return any(character.isascii() and (character.isalnum() or character in "_%$") for character in beside)


def _has_stray_number(phrase: Phrase) -> bool:
    """Whether a number was wrongly read as the hour, as in "a table for 4 on Friday" and "room 12 tomorrow"."""
    parts, words = phrase.parts, phrase.words
    index = next((index for index, word in enumerate(words) if word.meaning.lstrip("#").isdecimal()), None)
    if index is None or parts.am_pm or parts.end or not (parts.clock or parts.bare_number):
        return False
    is_introduced = index > 0 and words[index - 1].meaning not in ("for", "of", "in")
    next_meanings = {meaning for word in words[index + 1 : index + 3] for meaning in word.meanings}
    is_explained = next_meanings & {"oclock", "military", "th", "past", "to", *MONTHS, *UNITS}
    has_colon = any(":" in word.meaning for word in words)
    has_spelled_minutes = words[index].meaning.startswith("#") and parts.clock and parts.clock.minute
    return not (is_introduced or is_explained or has_colon or has_spelled_minutes)


def _is_supported(phrase: Phrase, index: int, sentence: str, known: vocabulary.Vocabulary) -> bool:
    """Whether one word can be trusted. A doubtful one, such as "sat" or "may", needs a number or a pointer by it."""
    words, word = phrase.words, phrase.words[index]
    is_short_name = word.meaning in NAMES and len(word.folded) <= 3
    if phrase.language != "en" and is_short_name and len(words) < 3:
        return any(other.meaning[:1].isdigit() for other in words) or word.folded in ("mai", "mei")
    if word.folded == "s" and sentence[word.start - 1 : word.start] in ("'", "’"):  # "after it's done"
        return bool(phrase.parts.after_done)
    is_proper_noun = sentence[word.start].isupper() and bool(sentence[: word.start].strip(" \"'"))
    if len(words) == 1 and phrase.language not in ("en", "de") and is_proper_noun:  # "Dr Hoy"
        return False
    if not (word.folded in known.doubtful or is_short_name):
        return True
    before = next((other.meaning for other in reversed(words[:index]) if other.meaning), "")
    after = next((other.meaning for other in words[index + 1 :] if other.meaning), "")
    if word.meaning in SEASONS:
        return bool(before)
    if word.meaning in MONTHS and any(token[:1].isdigit() or token.endswith("th") for token in (before, after)):
        return True
    if word.meaning in WEEKDAYS and after[:1].isdigit() and (phrase.parts.am_pm or ":" in after):  # "sat 9am"
        return True
    if before in _POINTERS:
        return (before, word.folded) != ("this", "may") or is_proper_noun
    return len(words) > 1 and (word.meaning not in NAMES or (sentence[word.start].isupper() and bool(after)))


def _is_evident_in_chinese(phrase: Phrase, sentence: str) -> bool:
    """Whether a Chinese phrase is a time, and no part of another word: 一点水果 is "some fruit", 3号线 "line 3"."""
    parts, written = phrase.parts, sentence[phrase.start : phrase.end]
    before, after = _neighbours(phrase, sentence)
    given = parts.given.keys() - {"relation", "is_deadline"}
    if not text.is_unspaced(written) or given <= {"is_now", "later"} or before + written[0] in _CHINESE_WORDS:
        return False
    if given <= {"clock"} and written.lstrip("在") in ("一点", "一时"):  # "a little", "for a while"
        return False
    if given <= {"clock"} or given <= {"day"}:
        return after not in _CHINESE_COUNTED
    if parts.shift:
        return any(mark in written for mark in "前后过")
    return len(written) > 1 and (bool(parts.repeats) or not given <= {"year"} or "年" in written)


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
