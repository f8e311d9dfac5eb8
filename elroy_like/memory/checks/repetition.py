"""Telling whether a text repeats a fact, so that it can be hidden along with that fact."""

from collections.abc import Sequence, Set

import regex

from elroy_like import text
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import Note, body_hash
from elroy_like.vault.transcripts import Message

NAME = r"(?<=[\p{L}\p{N},:] )\p{Lu}\p{L}{2,}"
FRAMING = frozenset(text.terms("user remember"))  # words around a fact, and no part of it
_NAME_OR_LONG_NUMBER = regex.compile(rf"{NAME}|\p{{N}}{{3,}}")
_NAME_OR_NUMBER = regex.compile(rf"{NAME}|\p{{N}}+")
_MOST_SENTENCES = 200


def repeats(fact: str, words: str) -> bool:
    """Whether `words` has a name or a number of the fact, or half of its words. It errs towards hiding."""
    terms = set(text.terms(words))
    stated = set(text.terms(fact)) - FRAMING
    distinctive = set(text.terms(" ".join(_NAME_OR_LONG_NUMBER.findall(fact))))
    return bool(distinctive & terms) or text.overlap(stated, terms) >= 0.5


def answers_from(fact: str, question: str, reply: str) -> bool:
    """Whether a reply has words of a recalled fact that the question did not have."""
    own = set(text.terms(fact)) - FRAMING - set(text.terms(question))
    taken = own.intersection(text.terms(reply))
    if particular := own.intersection(text.terms(" ".join(_NAME_OR_NUMBER.findall(fact)))):
        return bool(particular & taken) or text.overlap(own, taken) > 0.5
    return bool(taken) or not own  # The answer to a question that holds the whole fact may be a bare yes.


def basis_of_reply(
    message: Message, reply: str, items: Sequence[Note | Message], recalled: Set[str]
) -> tuple[list[str], list[str]]:
    """The `used` and `given` lists of a reply's mark. Of the `items` in context, some were `recalled` for it."""
    used: list[str] = [message.id]
    for item in items:
        question = message.text if item.id in recalled else None
        if isinstance(item, Note):
            used += refs_repeated(item, reply, question)
        elif item.is_part:  # Its id is that of a hidden message, which would hide the reply too.
            continue
        elif repeats(item.text, reply) or (question and answers_from(item.text, question, reply)):
            used.append(item.id)
    return used, [item.id for item in items if isinstance(item, Note) and item.id in recalled]


def refs_repeated(note: Note, reply: str, question: str | None = None) -> list[str]:
    """A ref for each of the note's sentences that the reply repeats, so that an edit of another leaves it visible.

    The `question` is given if the note was recalled for it.
    """

    def is_repeated(fact: str) -> bool:
        return repeats(fact, reply) if question is None else answers_from(fact, question, reply)

    sentences = text.sentences(note.body)
    if 1 < len(sentences) <= _MOST_SENTENCES:
        return [NoteRef.of(note.id, body_hash(sentence)) for sentence in sentences if is_repeated(sentence)]
    return [note.ref] if is_repeated(note.body) else []
