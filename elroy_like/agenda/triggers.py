"""Contextual reminders: whether a message has turned to what an item's `when` describes."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from elroy_like import text
from elroy_like.agenda.items import Item
from elroy_like.errors import ElroyError
from elroy_like.memory.recall import recalling
from elroy_like.workspace import Workspace

if TYPE_CHECKING:
    from elroy_like.models.encoders.loading import Embedder, Vectors

_MIN_SIMILARITY = 0.5
_LAST_SENTENCES = 12  # of a message, which are compared by meaning
# The words of a cue that surround its subject, such as "when I mention" and "comes up".
_FRAME = re.compile(
    r"^(?:(?:when(?:ever)?|(?:the )?next time|if) )?"
    r"(?:(?:i|we|the user|user|they|someone)(?:['’](?:m|re)| am| is| are)? )?"
    r"(?:next )?(?:(?:mention|talk|speak|ask|say|bring|discuss|think|go|going|get|visit|head|see|meet)"
    r"(?:s|es|ing|ed)? )?"
    r"(?:(?:about|of|up|to|at|in|near|with) )?|\b(?:comes? up|is mentioned|again)$"
    r"|^(?:下次|当|如果)?(?:我们?|用户)?(?:提到|提起|说到|说起|聊到|谈到|去|到|在)?|的?时候?$",
    re.IGNORECASE,
)
_vectors: WeakKeyDictionary["Embedder", dict[str, "Vectors"]] = WeakKeyDictionary()


def matching(space: Workspace, among: Sequence[Item], message: str) -> list[Item]:
    """The items whose cue the message mentions, by words or by the local embedder. No chat model is asked."""
    subjects = {item.id: _subjects(item.cue) for item in among}
    message_terms = set(text.terms(message[:20_000])) if among else set()
    found = {key for key, listed in subjects.items() if any(_is_named(subject, message_terms) for subject in listed)}
    others = {subject for key, listed in subjects.items() if key not in found for subject in listed}
    close = _close_in_meaning(space, sorted(others), message)
    return [item for item in among if item.id in found or close.intersection(subjects[item.id])]


def _subjects(cue: str) -> list[str]:
    """The things that a cue is about: "I mention the bank or my mortgage" has two."""
    parts = [_FRAME.sub("", part.strip(" .。")).strip() for part in re.split(r",| or |或者?|[、，]", cue[:500])]
    return [part for part in parts if text.terms(part)]


def _is_named(subject: str, message_terms: set[str]) -> bool:
    return text.overlap(subject, message_terms) >= 2 / 3


def _close_in_meaning(space: Workspace, subjects: list[str], message: str) -> set[str]:
    if not subjects or recalling.is_pleasantry(message):
        return set()
    if not (text.looks_english(message) or "multilingual" in space.models.embedder_name):
        return set()  # to an English embedder, all Chinese is much alike
    try:
        embedder = space.models.embedder
    except (ElroyError, OSError):  # recall, which comes next, tells the user of it
        return set()
    known = _vectors.setdefault(embedder, {})
    new = [subject for subject in subjects if subject not in known]
    vectors = embedder.embed([*new, *text.sentences(message[-2000:])[-_LAST_SENTENCES:]])
    known.update(zip(new, vectors, strict=False))
    sentences = vectors[len(new) :]
    return {subject for subject in subjects if (sentences @ known[subject] >= _MIN_SIMILARITY).any()}
