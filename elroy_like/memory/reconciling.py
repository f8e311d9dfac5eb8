"""The one way to tell whether a fact is new, is known, extends a memory or ends it.

The model's tools, learning, the review and the nightly run all ask here. The model reads the meaning. Code picks the
sentences that it reads, and checks the names and numbers of its answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from elroy_like import text
from elroy_like.memory.checks import names_and_numbers, similar
from elroy_like.memory.checks.judges import Judges, line
from elroy_like.models.learning import ADDED_DATE, Comparison, Pair, Relation
from elroy_like.vault.notes import Note

ENDING = (Relation.ENDS, Relation.ASK)
NotePair = tuple[Note, Note]  # the newer and the older


@dataclass(frozen=True)
class Finding:
    """What a newer fact is to a memory."""

    old: Note
    relation: Relation = Relation.NEW
    rests: Mapping[str, str] = field(default_factory=dict)  # by each sentence that ends, what still holds of it


def reconcile(judges: Judges, pairs: Sequence[NotePair]) -> list[Finding]:
    """What the newer note of each pair is to the older. A hosted model gets them in one call."""
    questions = [_questions(judges, new, old) for new, old in pairs]
    answers = iter(judges.compare([pair for asked in questions for pair in asked]))
    return [
        _finding(old, {pair.older: _checked(pair, next(answers)) for pair in asked})
        for (_, old), asked in zip(pairs, questions, strict=True)
    ]


def _questions(judges: Judges, new: Note, old: Note) -> list[Pair]:
    """A short note is compared as a whole. One of several sentences is also compared in its nearest few."""
    source = line(old.name, 80) if set(text.terms(old.name)) - set(text.terms(old.body.split("\n", 1)[-1])) else ""
    whole = [] if similar.is_long(old) else [old.body]
    parts = similar.nearest_sentences(judges.space, old, new.body) if len(text.sentences(old.body)) > 1 else []
    return [Pair(new.body, older, source) for older in dict.fromkeys([*whole, *parts])]


def _checked(pair: Pair, comparison: Comparison) -> Comparison:
    """No statement stands in for one with other names or numbers, and a rest may only leave words out."""
    if comparison.relation is Relation.KNOWN and not _has_particulars(pair.older, pair.newer):
        return Comparison()
    if comparison.relation is Relation.EXTENDS and not _has_particulars(pair.newer, pair.older):
        return Comparison()
    rest = line(comparison.rest)
    terms, before = set(text.terms(rest)), set(text.terms(pair.older))
    is_a_part = bool(terms & before) and bool(before - terms) and not names_and_numbers.missing_from(rest, pair.older)
    return Comparison(comparison.relation, rest if is_a_part else "")


def _has_particulars(whole: str, part: str) -> bool:
    """Whether one text has the names and numbers of another. A date that only one was given does not count."""
    return names_and_numbers.all_occur_in(part if ADDED_DATE.search(whole) else ADDED_DATE.sub("", part), whole)


def _finding(old: Note, by_text: Mapping[str, Comparison]) -> Finding:
    """Join the answers on a note's parts. If only the whole is said to end, nobody knows which part to take out."""
    whole = by_text.get(old.body, Comparison())
    parts = {words: each for words, each in by_text.items() if words != old.body or len(text.sentences(words)) == 1}
    for relation in ENDING:
        if rests := {words: each.rest for words, each in parts.items() if each.relation is relation}:
            return Finding(old, relation, rests)
    if any(each.relation is Relation.KNOWN for each in parts.values()):
        return Finding(old, Relation.KNOWN)
    return Finding(old, Relation.ASK if whole.relation in ENDING else whole.relation)
