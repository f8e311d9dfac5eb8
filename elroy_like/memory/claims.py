"""Whether one text says what another does: its names, numbers, dates, subjects, negations and other words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from elroy_like.memory import clauses, lexicon
from elroy_like.memory.clauses import Clause

_FINISHED = regex.compile(rf"(?i)\b(?:{lexicon.PAST_VERB}|ago|once|former\w*)\b|以前|曾|过|了")
_UNSURE = {"hedged", "planned"}
_STATED = regex.compile(r"(?i)^(?!.*\d{4}-)(?:i|we|my|our|the)\b|^我")  # as opposed to an order, or a date to come
_MOVED = regex.compile(r"(?i)\b(?:moved|relocated)\b|搬")
_MOVING = lexicon.terms("moved relocated 搬家 到 去")
_JOINT = regex.compile(
    r"(?i)(?P<list>,? (?:and|or|nor) |, |[、和与及或])| (?:in|on|at|with|near|since|for|from|to|as|called|named) "
)


@dataclass(frozen=True)
class Gap:
    """One way in which a text goes beyond its sources."""

    kind: str  # words, name, number, subject, negation, question, mood, order, qualifier or detail
    reason: str
    is_false: bool = False  # the sources say otherwise, as opposed to not saying it


def gaps(claim: str, sources: Sequence[str]) -> list[Gap]:
    """What `claim` says and the sources do not. Empty if they support all of it."""
    said = [clause for source in sources for clause in clauses.read(source)]
    known = frozenset(term for clause in said for term in clause.terms)
    claimed = lexicon.terms(claim)
    unknown = claimed - known - ({"live"} if any(map(_MOVED.search, sources)) else set())
    names = lexicon.names(claim)
    found = [
        Gap(kind, f"the {label} {', '.join(sorted(_spelled(claim, missing)))} had no source", kind != "words")
        for kind, label, missing in (
            ("number", "number", {term for term in unknown if lexicon.is_number(term)}),
            ("name", "name", unknown & names),
            ("words", "wording", {term for term in unknown - names if not lexicon.is_number(term)}),
        )
        if missing
    ]
    for clause in clauses.read(claim):
        found += _clause_gaps(clause, said, claimed, reworded=bool(unknown))
    return list(dict.fromkeys(found))


def supports(sources: Sequence[str], claim: str) -> bool:
    """Whether the sources have all that `claim` says, perhaps among other words."""
    return all(gap.kind in ("qualifier", "detail") for gap in gaps(claim, sources))


def keeps(original: str, rewritten: str) -> bool:
    """Whether nothing that `original` says is lost or turned round in `rewritten`."""
    return supports([rewritten], original)


def implies(whole: str, part: str) -> bool:
    """Whether `part` must be true if `whole` is. `A retired pilot` keeps `a pilot`, and does not imply it."""
    return all(gap.kind == "detail" for gap in gaps(part, [whole]))


def _clause_gaps(claim: Clause, said: Sequence[Clause], claimed: frozenset[str], reworded: bool) -> list[Gap]:
    """Each term is traced to the clause that suits it best, and what is wrong with that one counts."""
    wanted = [term for term in claim.signs or claim.terms if any(term in source.terms for source in said)]
    near = [source for source in said if source.terms.intersection(wanted)]
    mismatches = {source: _mismatches(claim, source, claimed, reworded) for source in near}
    ranked = sorted(near, key=lambda source: (-len(source.terms & claim.terms), len(mismatches[source])))
    # Where a term is only the subject, or stands behind an `it`, nothing says whether it is denied.
    holders = [min(ranked, key=lambda source: (term not in source.signs, term not in source.terms)) for term in wanted]
    used = list(dict.fromkeys(holders))
    found = [gap for source in used for gap in mismatches[source]]
    if not claim.signs and any(source.signs for source in used):
        found.append(Gap("words", "it leaves out what was said"))
    # `I live in Ghent and work in Lille` has every word of `lives in Lille`.
    if sum(bool(source.signs.keys() - claimed) and bool(source.signs.keys() & wanted) for source in used) > 1:
        found.append(Gap("order", "it joins parts of different statements"))
    return found


def _mismatches(claim: Clause, source: Clause, claimed: frozenset[str], reworded: bool) -> list[Gap]:
    found = []
    shared = [term for term in claim.signs if term in source.signs]
    if "question" in source.moods - claim.moods:
        found.append(Gap("question", "it was asked, not stated", True))
    elif "supposed" in source.moods - claim.moods:
        found.append(Gap("question", "it was supposed, not stated", True))
    elif source.moods & _UNSURE and not claim.moods & _UNSURE:
        found.append(Gap("mood", "it was a guess or a plan, not a fact"))
    elif claim.moods & _UNSURE and not source.moods & _UNSURE and _STATED.search(source.text):
        found.append(Gap("mood", "it was a fact, not a guess or a plan"))
    elif "past" in source.moods and not _FINISHED.search(claim.text):
        found.append(Gap("mood", "it was said of the past"))
    if any(claim.signs[term] != source.signs[term] for term in shared):
        # In other words it may be right: `cannot eat peanuts`, `is allergic to peanuts`.
        found.append(Gap("negation", "one affirms what the other denies", not reworded))
    if shared and not claim.shares_subject(source) and not _is_possession(claim, source):
        is_other = any(
            one.is_person and not one.subject <= other.terms and one.subject != clauses.UNKNOWN
            for one, other in ((claim, source), (source, claim))
        )
        is_other = is_other or (source.subject == clauses.UNKNOWN and source.is_person and not claim.subject)
        found.append(Gap("subject", "it was said of somebody or something else", is_other))
    for marked in (set(filter(lexicon.is_number, shared)), lexicon.names(source.text).intersection(shared)):
        is_dated = source.terms & lexicon.CALENDAR  # dates come in any order
        if not is_dated and [t for t in shared if t in marked] != [t for t in source.signs if t in marked]:
            found.append(Gap("order", "names or numbers changed places"))
    return found + _omissions(source, claimed)


def _omissions(source: Clause, claimed: frozenset[str]) -> list[Gap]:
    """A whole phrase that is left out (`on her roof`) is a detail. Any other word may be what the clause turns on:
    `I almost bought`, `a vegetarian sister`. The other items of a list can be left out freely."""
    is_denial = any(negated for term, negated in source.signs.items() if term in claimed)
    spared = {term for term, negated in source.signs.items() if negated and not is_denial}  # `tea, not coffee`
    spared |= source.subject | (_MOVING if "live" in claimed else set())
    joints = list(_JOINT.finditer(source.text))
    edges = [0, *(joint.start() for joint in joints), len(source.text)]
    phrases = [
        [term for term, _ in lexicon.signed_terms(source.text[start:end]) if term in source.terms - spared]
        for start, end in pairwise(edges)
    ]
    kinds = set()
    for position, phrase in enumerate(phrases):
        if not (dropped := [term for term in phrase if term not in claimed]):
            continue
        is_whole = position > 0 and dropped == phrase
        later = {term for each in phrases[position + 1 :] for term in each}
        is_listed = later & claimed and joints[position]["list"]
        if not (is_whole and joints[position - 1]["list"]) and not (is_listed and phrase[-len(dropped) :] == dropped):
            kinds.add("detail" if is_whole and not is_denial else "qualifier")
    return [Gap(kind, "it leaves out some of what was said") for kind in sorted(kinds)]


def _is_possession(claim: Clause, source: Clause) -> bool:
    """`My cat is called Miso` and `has a cat called Miso` say the same."""
    has = r"(?i)\b(?:ha(?:s|ve)|owns?|got) (?:an?|one|\d+)\b|[有养]了?一"
    return any(
        not owner.subject and owned.subject <= owner.terms and regex.search(has, owner.text)
        for owner, owned in ((claim, source), (source, claim))
    )


def _spelled(words: str, wanted: set[str] | frozenset[str]) -> set[str]:
    """Terms as the text spells them."""
    found = {word for word in regex.findall(r"\p{Han}|[^\W\p{Han}]+", words) if lexicon.terms(word) & wanted}
    return set(sorted(found or wanted)[:6])
