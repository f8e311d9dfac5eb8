"""Picking all that belongs to a topic. A model reads each candidate, and code lists and counts what it picked."""

from collections.abc import Iterable, Iterator, Set

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.index.hits import Hit
from elroy_like.memory.recall import recalling, relevance
from elroy_like.models.interface import Question
from elroy_like.workspace import Workspace

_MOST_TEXTS = 2000
_CHARACTERS = 240  # of each text
_WINDOW_FOR_A_TEXT = 500  # tokens. A model with a small window is a slow one, and gets few texts at once.
_MOST_AT_ONCE = 100
_NAMED = 4.0  # the log odds that an entry belongs to a topic which it names


def entries_about(space: Workspace, topic: str, labels: Iterable[str]) -> Iterator[str]:
    """The labels that belong to the topic, in their order. Equal labels are read once."""
    distinct, size = list(dict.fromkeys(labels)), _batch_size(space)
    with space.reporter.progress("Reading entries", len(distinct)) as advance:
        for start in range(0, len(distinct), size):
            if start >= _MOST_TEXTS:
                raise ElroyError(
                    f"Over {_MOST_TEXTS:,} different entries would have to be read. Name a shorter period."
                )
            batch = distinct[start : start + size]
            priors = [_NAMED if text.overlap(topic, label) == 1 else 0 for label in batch]
            yield from (label for label, fits in zip(batch, _judge(space, topic, batch, priors), strict=True) if fits)
            advance(len(batch))


def all_about(space: Workspace, topic: str, without: Set[str]) -> list[tuple[Hit, str]]:
    """The memories, and the user's messages that no memory holds, which belong to the topic. Each has its excerpt.

    They are read in the order of a search, until a whole batch has none that belongs.
    """
    hits = recalling.search(space, topic, _MOST_TEXTS, ("memory", "message"), without=frozenset(without))
    in_notes = space.catalogue.resting_on_notes([hit.id for hit in hits if hit.kind == "message"])
    own = [
        hit
        for hit in hits
        if hit.kind == "memory"
        or (hit.speaker == "user" and hit.id not in in_notes and not text.is_bare_question(hit.text))
    ]
    found: dict[str, Hit] = {}
    for start in range(0, len(own), size := _batch_size(space)):
        batch = {relevance.excerpt(hit, _CHARACTERS): hit for hit in own[start : start + size]}
        verdicts = _judge(space, topic, list(batch), [0] * len(batch))
        if not any(verdicts):
            break
        found |= {words: hit for (words, hit), fits in zip(batch.items(), verdicts, strict=True) if fits}
    return sorted(((hit, words) for words, hit in found.items()), key=lambda pair: pair[0].date or "")


def _batch_size(space: Workspace) -> int:
    return max(1, min(_MOST_AT_ONCE, space.models.fast.window // _WINDOW_FOR_A_TEXT))


def _judge(space: Workspace, topic: str, texts: list[str], priors: Iterable[float]) -> list[bool]:
    topic, asked = text.shorten(topic, 100), zip(texts, priors, strict=True)
    questions = [
        Question(f"Item: {text.shorten(words, _CHARACTERS)}\nDoes it fall under {topic}?", prior)
        for words, prior in asked
    ]
    return [chance >= 0.5 for chance in space.models.fast.judge("belongs", questions, f"Category: {topic}")]
