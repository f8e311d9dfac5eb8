"""What is known of the people whom a message names. Pets and places have names too, and are treated alike."""

from collections.abc import Sequence

import regex

from elroy_like import text
from elroy_like.index.hits import Hit, hit_of
from elroy_like.times.vocabulary import MONTHS, WEEKDAYS
from elroy_like.workspace import Workspace

_CAPITALISED = regex.compile(r"\b\p{Lu}[\p{L}\p{M}]+")
_NO_NAMES = text.STOP_WORDS | {*MONTHS, *WEEKDAYS}
_SUBJECT_WORDS = 2  # at the start of a memory, among which it says whom it is about
_LEAST_SUBJECT_LETTERS = 3


def named_in(space: Workspace, message: str, found: Sequence[Hit], most: int) -> list[Hit]:
    """All the memories of each name in the message, unless it has over `most`, among which only a search can choose.

    People type names in small letters, so it is the memories that show which words are names. `found` has the
    message's hits, which suggest the words to try.
    """
    memories = [hit.text for hit in found if hit.kind == "memory"]
    likely = {text.fold(word) for memory in memories for word in (*_CAPITALISED.findall(memory), *_subject(memory))}
    hits = []
    for word in dict.fromkeys(text.words(message)):
        if word in likely and word not in _NO_NAMES:
            notes = space.catalogue.memories_with_term(text.stem(word), most + 1)
            notes = [note for note in notes if note.status_on(space.today()) == "active"]
            is_a_subject = sum(word in _subject(note.body) for note in notes) > 1
            if len(notes) <= most and (is_a_subject or _is_a_name(word, [message, *(note.body for note in notes)])):
                hits += [hit_of(note, space.today()) for note in notes]
    return hits


def _subject(memory: str) -> list[str]:
    """The words with which a memory opens. Where several open with "My mum", that is what someone is called."""
    return [word for word in text.words(memory[:100])[:_SUBJECT_WORDS] if len(word) >= _LEAST_SUBJECT_LETTERS]


def _is_a_name(word: str, passages: Sequence[str]) -> bool:
    """Whether a word has a capital within a sentence, or opens several sentences with one."""
    places = [
        match.start()
        for passage in passages
        for sentence in text.sentences(passage)
        for match in _CAPITALISED.finditer(sentence)
        if text.fold(match[0]) == word
    ]
    return any(places) or len(places) > 1
