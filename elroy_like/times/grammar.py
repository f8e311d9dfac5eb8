"""Reading words as the `Parts` of a time, by searching for forms that cover all of their tokens.

Every token must belong to a form, and no two forms may disagree, or nothing is read. The fields go into one of three
clauses: in "every day from Monday until May", "every day" is the main clause, "Monday" the start and "May" the end.
"""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from elroy_like.times import assembly, tokens, vocabulary
from elroy_like.times.errors import NotATimeError, TimeError, not_a_repetition, quoted
from elroy_like.times.forms import forms
from elroy_like.times.parts import REPEAT_FIELDS, Parts, merged
from elroy_like.times.readers import Fields
from elroy_like.times.tokens import Word
from elroy_like.times.vocabulary import LANGUAGES, MONTHS, OTHER_LANGUAGES, WEEKDAYS

MAX_CHARACTERS = 200
_MAX_STEPS = 400  # of the search for one reading
# These tokens send what follows them to the start or the end of a range or repetition.
_CLAUSES = {"from": "start", "starting": "start", "between": "start", "to": "end", "until": "end", "dash": "end"}
_MISSPELLABLE = (*MONTHS, *WEEKDAYS, "tomorrow", "tonight", "morning", "afternoon", "evening", "minutes", "weekend")
_SHORTEST_MISSPELLING = 6  # letters
_LEAST_SIMILARITY = 0.82


class _SearchState(NamedTuple):
    position: int  # in the line of tokens
    clause: str  # the one that the next fields go into
    clauses: assembly.Clauses  # the fields read so far


def read(typed: str, as_repetition: bool = False) -> Parts:
    """Read typed words in the first language that understands all of them, or raise TimeError.

    With `as_repetition`, "2 weeks" is read as "every 2 weeks".
    """
    if len(typed) <= MAX_CHARACTERS:
        for language, words in _in_each_language(" ".join(typed.split()).rstrip("!。！?？")):
            if parts := parse(words, language, as_repetition):
                return parts
    if as_repetition:
        raise not_a_repetition(typed)
    raise _why_not(typed)


def parse(words: Sequence[Word], language: str, as_repetition: bool = False) -> Parts | None:
    """The parts from the first choice of the words' meanings that makes a time, or None."""
    for reading in tokens.readings(words):
        if "between" in reading and "and" in reading:
            reading[reading.index("and")] = "to"
        line = "".join(f"{token} " for token in reading)
        parts = _parse_tokens(line, language)
        if as_repetition and not (parts and parts.repeats):
            parts = _parse_tokens(f"every {line}", language)
        if parts:
            return parts
    return None


def _in_each_language(typed: str) -> Iterator[tuple[str, list[Word]]]:
    """The text as words of each language to try: quick vocabularies, then full ones, then English with typos mended."""
    pieces = tokens.pieces_of(typed)
    for is_full, languages in ((False, (*LANGUAGES, *OTHER_LANGUAGES)), (True, LANGUAGES)):
        for language in languages:
            words = tokens.words_of(pieces, vocabulary.of(language, is_full, with_english=language != "en"))
            if language == "en" or any(map(_shows_its_language, words)):
                yield language, words
    yield "en", [_respelled(word) for word in tokens.words_of(pieces, vocabulary.of("en"))]


def _shows_its_language(word: Word) -> bool:
    """Whether a word suggests its language. A number does not: "once" alone is not the Spanish for eleven."""
    return any(map(str.isalpha, word.folded)) and not all(meaning.startswith("#") for meaning in word.meanings)


def _respelled(word: Word) -> Word:
    """Give a long English word with a typo, such as "wendesday", the meanings of the one word that it resembles."""
    typed = word.folded
    if word.meanings or len(typed) < _SHORTEST_MISSPELLING:
        return word
    similar = [known for known in _MISSPELLABLE if known[0] == typed[0] and abs(len(known) - len(typed)) < 2]
    close = difflib.get_close_matches(typed, similar, n=2, cutoff=_LEAST_SIMILARITY)
    return replace(word, meanings=vocabulary.of("en").meanings[close[0],]) if len(close) == 1 else word


def _why_not(typed: str) -> TimeError:
    """The most helpful error for words that could not be read."""
    words = tokens.words_of(tokens.pieces_of(typed[:MAX_CHARACTERS]), vocabulary.of("en"))
    meanings = [word.meaning for word in words if word.meanings]
    if sum(token in ("am", "pm") for token in meanings) > 1 or sum(":" in token for token in meanings) > 1:
        return TimeError(f"{quoted(typed)} names more than one time of day. Give one.")
    last = meanings[-1] if meanings else ""
    if last in ("before", "after") and parse([*words, Word(0, 0, "", ["now"])], "en"):
        return TimeError(f'{quoted(typed)} does not say {last} what. Add that, as in "2 days {last} 3 March".')
    return NotATimeError(typed)


@lru_cache(maxsize=2048)
def _parse_tokens(line: str, language: str) -> Parts | None:
    """Search depth first for forms that cover the line of tokens and together make a time."""
    stack = [_SearchState(0, "main", {"main": {}})]
    for _ in range(_MAX_STEPS):
        if not stack:
            break
        state = stack.pop()
        if state.position < len(line):
            stack += reversed(list(_next_states(line, state)))
        elif parts := assembly.assemble(state.clauses, language):
            return parts
    return None


def _next_states(line: str, state: _SearchState) -> Iterator[_SearchState]:
    """Each way to go on, the preferred first: match a form, open a clause, or skip a dash."""
    position, clause, clauses = state
    for end, fields in _forms_at(line, position):
        target = "main" if fields.keys() & REPEAT_FIELDS else clause
        if (joined := merged(clauses[target], fields)) is not None:
            yield _SearchState(end, target, clauses | {target: joined})
    token_end = line.index(" ", position)
    token = line[position:token_end]
    if (opened := _CLAUSES.get(token)) and not clauses.get(opened):
        yield _SearchState(token_end + 1, opened, clauses | {opened: {}})
    if token == "dash":  # "tomorrow - 9am"
        yield _SearchState(token_end + 1, clause, clauses)


@lru_cache(maxsize=2048)
def _forms_at(line: str, position: int) -> list[tuple[int, Fields]]:
    """For each form that matches at a position, where it ends and the fields that it gives."""
    found = []
    for form in forms():
        if match := form.pattern.match(line, position):
            fields = form.read(*(group.strip() for group in match.groups("")))
            if fields is not None:
                found.append((match.end(), fields))
    return found
