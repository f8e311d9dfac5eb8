"""Whether a new fact and an old one can both be true."""

from collections.abc import Sequence

import regex

from elroy_like import text
from elroy_like.memory import clauses, lexicon, slots
from elroy_like.memory.clauses import Clause
from elroy_like.vault.notes import Note

CHANGE = regex.compile(
    r"(?i)\b(?:now|no longer|any ?more|moved|relocated|emigrated|switched|changed|instead|actually|new|quit|stopped"
    r"|gave up|given up|sold|replaced|left|these days|from now on|correction|became|promoted|rescheduled|postponed"
    r"|joined|settled in)\b|现在|不再|改|换|搬|戒|其实"
)
_ADDITION = regex.compile(
    r"(?i)\b(?:also|too|as well|another|second|sometimes|part-time|weekends?)\b|也|还|另|偶尔|酒店|宾馆"
)
_GIVING_UP = regex.compile(
    r"(?i)(?<!(?:n't|not|never|almost|nearly) )\b(?:(?:switched|changed) from|sold|quit|replaced) (?:the |my |our )?"
    r"(\w+)(?=\W*$|,| (?:and|to|for|with)\b)"
)
_RECOLLECTION = regex.compile(r"(?i)\b(?:when (?:i|we|they|the user) (?:was|were)|as a (?:child|kid|student))\b")
_MANY = lexicon.terms("like allergic speak play know friend afraid 过敏 吃 喝")  # one can do these to many things


def contradicts(new: str, old: str, quote: str = "") -> bool:
    """By code alone: a new value for something that has only one, or the denial of the same claim."""
    return any(_clash(mine, theirs, quote) for mine, theirs in _pairs(new, old))


def may_replace(new: str, old: str) -> bool:
    """Whether a model's view that one replaces the other is borne out: the same subject and the same matter."""
    for mine, theirs in _pairs(new, old):
        is_given_up = lexicon.terms(" ".join(_GIVING_UP.findall(mine.text))) & lexicon.names(theirs.text)
        if is_given_up or (CHANGE.search(mine.text) and differs_in_figures(CHANGE.sub("", mine.text), theirs.text)):
            return True
        shared = (mine.terms & theirs.terms) - _MANY - lexicon.names(f"{mine.text} {theirs.text}")
        if {term for term in shared if not lexicon.is_figure(term)} - (mine.subject if mine.is_person else set()):
            return not _ADDITION.search(mine.text)
    return False


def differs_in_figures(new: str, old: str) -> bool:
    """`Rent is 900` and `rent is 950`, as opposed to two things that happened."""
    changed = lexicon.terms(new) ^ lexicon.terms(old)
    return bool(changed) and all(map(lexicon.is_figure, changed))


def says_more(old: str, new: str) -> bool:
    """Whether `old` makes another claim too, which would be lost if it were superseded."""
    said = [clause for clause in clauses.read(old) if clause.signs and not regex.match("(?i)because|因为", clause.text)]
    touched = [c for c in said if contradicts(new, c.text) or may_replace(new, c.text) or _fills(c, slots.named(new))]
    return len(said) > max(1, len(touched))


def is_same_subject(new: str, old: str) -> bool:
    return bool(_pairs(new, old))


def is_addition(words: str) -> bool:
    return bool(_ADDITION.search(words))


def concerned(new: str, notes: Sequence[Note]) -> list[Note]:
    """The notes that could hold or contradict a fact. The tests go from cheap to dear, as there may be thousands."""
    new = slots.plainly(new)
    words, taken = set(text.terms(new)) - {"user"}, slots.named(new)
    cores = [core for clause in clauses.read(new) if (core := _core(clause) or clause.terms)]
    return [
        note
        for note in notes
        if (taken and taken & slots.named(note.body))
        or (not words.isdisjoint(text.terms(note.body)) and any(core <= lexicon.terms(note.body) for core in cores))
    ]


def _core(clause: Clause) -> set[str]:
    return {term for term in clause.signs if not lexicon.is_figure(term)}


def _pairs(new: str, old: str) -> list[tuple[Clause, Clause]]:
    """Clauses that speak of the same subject, as things stand. A plan or a recollection changes nothing."""
    if _speaker(new) != _speaker(old) or _RECOLLECTION.search(new):
        return []
    return [
        (mine, theirs)
        for mine in clauses.read(slots.plainly(new))
        for theirs in clauses.read(slots.plainly(old))
        if not (mine.moods | theirs.moods) - ({"past"} if "used to" in mine.text else set()) - _harmless(mine, theirs)
        and (mine.shares_subject(theirs) or _same_property(mine, theirs))
    ]


def _harmless(mine: Clause, theirs: Clause) -> set[str]:
    return {"planned"} if "planned" in theirs.moods else set()  # a plan can be replaced, by another or by a fact


def _same_property(mine: Clause, theirs: Clause) -> bool:
    return bool(mine.subject) and mine.subject - {"new", "新"} == theirs.subject - {"new", "新"}


def _clash(mine: Clause, theirs: Clause, quote: str) -> bool:
    now, before = slots.filled(mine), slots.filled(theirs)
    if now and before and now.slot == before.slot and not _ADDITION.search(mine.text):
        new, old = now.value, before.value
        if new and old and not (new <= old or old <= new) and not any(mine.signs.get(term) for term in new):
            is_elsewhere = CHANGE.search(f"{mine.text} {quote}") or not slots.may_nest(now, before)
            return bool(is_elsewhere) and not any(theirs.signs.get(term) for term in old)
    said, held = _core(mine), _core(theirs)
    flipped = {term for term in said & held if mine.signs[term] != theirs.signs[term]}
    # `I don't drink coffee after six` is no denial of `I drink coffee`.
    return bool(flipped) and flipped == said and (said == held or (len(said) > 1 and all(map(mine.signs.get, said))))


def _fills(clause: Clause, wanted: frozenset[str]) -> bool:
    found = slots.filled(clause)
    return bool(found and found.slot in wanted)


def _speaker(words: str) -> str:
    """In a conversation between people, each memory starts with who said it."""
    return match[1] if (match := regex.match(r"(\p{Lu}\w+): ", words)) else ""
