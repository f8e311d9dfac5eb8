"""Telling whether a text repeats a fact, so that it can be hidden along with that fact."""

from collections.abc import Sequence, Set

import regex

from elroy_like import text
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import Note, body_hash
from elroy_like.vault.transcripts import Message

NAME = r"(?<=[\p{L}\p{N},:] )\p{Lu}\p{L}{2,}"
FRAMING = frozenset(text.terms("user remember"))  # words around a fact, and no part of it
_MARKED = regex.compile(rf"{NAME}|\p{{N}}{{3,}}")
_PARTICULAR = regex.compile(rf"{NAME}|\p{{N}}+")
_MOST_SENTENCES = 200


def repeats(fact: str, said: str) -> bool:
    """True if `said` has a name or a number of the fact, or half of its words. It errs towards hiding."""
    heard = set(text.terms(said))
    stated = set(text.terms(fact)) - FRAMING
    marked = set(text.terms(" ".join(_MARKED.findall(fact))))
    return bool(marked & heard) or (bool(stated) and 2 * len(stated & heard) >= len(stated))


def answers_from(fact: str, question: str, reply: str) -> bool:
    """For a fact that was recalled for the question: whether the reply has words of it that the question has not."""
    own = set(text.terms(fact)) - FRAMING - set(text.terms(question))
    taken = own.intersection(text.terms(reply))
    if particular := own.intersection(text.terms(" ".join(_PARTICULAR.findall(fact)))):
        return bool(particular & taken) or 2 * len(taken) > len(own)
    return bool(taken) or not own  # The answer to a question that holds the whole fact may be a bare yes.


def basis_of_reply(
    asked: Message, reply: str, held: Sequence[Note | Message], recalled: Set[str]
) -> tuple[list[str], list[str]]:
    """What a reply `used` and what it was `given`, for its mark. Of the items `held`, some were `recalled` for it."""
    used: list[str] = [asked.id]
    for item in held:
        question = asked.text if item.id in recalled else None
        if isinstance(item, Note):
            used += refs_repeated(item, reply, question)
        elif repeats(item.text, reply) or (question and answers_from(item.text, question, reply)):
            used.append(item.id)
    return used, [item.id for item in held if isinstance(item, Note) and item.id in recalled]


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
