"""Whether a new fact and an old one can both be true."""

from collections.abc import Sequence
from functools import lru_cache

import regex

from elroy_like import text
from elroy_like.memory import clauses, lexicon
from elroy_like.memory.clauses import Clause
from elroy_like.vault.notes import Note

# Things that a person has one of at a time. The pattern ends where the value begins.
_SLOTS = {
    slot: regex.compile(pattern, regex.IGNORECASE)
    for slot, pattern in {
        "home": r"\b(?:(?:lives?|living|based|resides?) (?:now )?in|(?<=^|\b(?:i|we|user|\p{Lu}\w+|just|have|has|'ve) )"
        r"(?:moved|relocated)(?: house| home)?(?: from [\w ]+?)? to) (?=(?-i:\p{Lu})|\w+\W*$)|住在|搬家?[到去]了?",
        "employer": r"\b(?:(?:works?|working) (?:now )?(?:at|for)|(?:new job|started(?: working)?) at) (?=(?-i:\p{Lu}))"
        r"|在(?=\w+(?:工作|上班))|跳槽[到去]了?",
        "name": r"\b(?:call me|(?:prefers|wants|likes) to be called|goes by) |叫我",
    }.items()
}
_SINGLE = regex.compile(
    r"(?i)\b(?:my|our|\w+'s) (?:new |current )?((?:favou?rite \w+|(?:phone|mobile) number|(?:e-?mail|home|work) address"
    r"|address|e-?mail|dentist|doctor|gp|boss|manager|landlord|therapist|bank|employer|job title|salary|rent|timezone"
    r"|time zone|shoe size|budget|name|birthday)) is (?:now )?"
    r"|的新?(牙医|老板|房东|地址|电话号码|手机号|邮箱|房租|名字|生日)(?:现在)?(?:是|换成了?|改成了?)"
)
CHANGE = regex.compile(
    r"(?i)\b(?:now|no longer|any ?more|moved|switched|changed|instead|actually|new|quit|stopped|gave up|given up|sold"
    r"|replaced|left|these days|from now on|correction|became|promoted|rescheduled|postponed)\b"
    r"|现在|不再|改|换|搬|戒|其实"
)
_ADDITION = regex.compile(r"(?i)\b(?:also|too|as well|another|second|sometimes|part-time|weekends?)\b|也|还|另|偶尔")
_MANY = lexicon.terms("like allergic speak play know friend afraid 过敏 吃 喝")  # one can do these to many things
_WHEN = lexicon.terms(" ".join([*lexicon.MONTHS, *lexicon.WEEKDAYS]))


def contradicts(new: str, old: str) -> bool:
    """By code alone: a new value for something that has only one, or the denial of the same claim."""
    return any(_clash(mine, theirs) for mine, theirs in _pairs(new, old))


def may_replace(new: str, old: str) -> bool:
    """Whether a model's view that one replaces the other is borne out: the same subject and the same matter."""
    for mine, theirs in _pairs(new, old):
        shared = (mine.terms & theirs.terms) - _MANY - _WHEN - lexicon.names(f"{mine.text} {theirs.text}")
        if {term for term in shared if not lexicon.is_number(term)} - (mine.subject if mine.is_person else set()):
            return not _ADDITION.search(mine.text)
    return False


def differs_in_figures(new: str, old: str) -> bool:
    """`Rent is 900` and `rent is 950`, as opposed to two things that happened."""
    changed = lexicon.terms(new) ^ lexicon.terms(old)
    return bool(changed) and all(lexicon.is_number(term) or term in _WHEN for term in changed)


def says_more(old: str, new: str) -> bool:
    """Whether `old` makes another claim too, which would be lost if it were superseded."""
    said = [clause for clause in clauses.read(old) if clause.signs and not regex.match("(?i)because|因为", clause.text)]
    touched = [c for c in said if contradicts(new, c.text) or may_replace(new, c.text) or _slot(c.text) in slots(new)]
    return len(said) > max(1, len(touched))


def is_same_subject(new: str, old: str) -> bool:
    return bool(_pairs(new, old))


def is_addition(words: str) -> bool:
    return bool(_ADDITION.search(words))


def concerned(new: str, notes: Sequence[Note]) -> list[Note]:
    """The notes that could hold or contradict a fact. The tests go from cheap to dear, as there may be thousands."""
    words, taken = set(text.terms(new)) - {"user"}, slots(new)
    cores = [core for clause in clauses.read(new) if (core := _core(clause) or clause.terms)]
    return [
        note
        for note in notes
        if (taken and taken & slots(note.body))
        or (not words.isdisjoint(text.terms(note.body)) and any(core <= lexicon.terms(note.body) for core in cores))
    ]


def _core(clause: Clause) -> set[str]:
    return {term for term in clause.signs if not lexicon.is_number(term) and term not in _WHEN}


def _pairs(new: str, old: str) -> list[tuple[Clause, Clause]]:
    """Clauses that speak of the same subject, as things stand. A plan or a recollection changes nothing."""
    if _speaker(new) != _speaker(old):
        return []
    return [
        (mine, theirs)
        for mine in clauses.read(new)
        for theirs in clauses.read(old)
        if not (mine.moods | theirs.moods) - ({"past"} if "used to" in mine.text else set()) - _harmless(mine, theirs)
        and (mine.shares_subject(theirs) or _same_property(mine, theirs))
    ]


def _harmless(mine: Clause, theirs: Clause) -> set[str]:
    return {"planned"} if "planned" in theirs.moods else set()  # a plan can be replaced, by another or by a fact


def _same_property(mine: Clause, theirs: Clause) -> bool:
    return bool(mine.subject) and mine.subject - {"new", "新"} == theirs.subject - {"new", "新"}


def _clash(mine: Clause, theirs: Clause) -> bool:
    if (slot := _slot(mine.text)) and slot == _slot(theirs.text) and not _ADDITION.search(mine.text):
        new, old = _value(mine), _value(theirs)
        if new and old and not (new <= old or old <= new) and not any(mine.signs.get(term) for term in new):
            return not any(theirs.signs.get(term) for term in old)
    said, held = _core(mine), _core(theirs)
    flipped = {term for term in said & held if mine.signs[term] != theirs.signs[term]}
    # `I don't drink coffee after six` is no denial of `I drink coffee`.
    return bool(flipped) and flipped == said and (said == held or (len(said) > 1 and all(map(mine.signs.get, said))))


def _match(words: str) -> tuple[str, int] | None:
    if single := _SINGLE.search(words):
        return " ".join(sorted(lexicon.terms(single[1] or single[2]))), single.end()
    return next(((slot, match.end()) for slot, pattern in _SLOTS.items() if (match := pattern.search(words))), None)


def _slot(words: str) -> str:
    return found[0] if (found := _match(words)) else ""


@lru_cache(maxsize=20_000)
def slots(words: str) -> frozenset[str]:
    single = {" ".join(sorted(lexicon.terms(match[1] or match[2]))) for match in _SINGLE.finditer(words)}
    return frozenset(single | {slot for slot, pattern in _SLOTS.items() if pattern.search(words)})


def _value(clause: Clause) -> frozenset[str]:
    found = _match(clause.text)
    rest = clause.text[found[1] :] if found else ""
    value = lexicon.terms(regex.split(r"(?i)\b(?:in|on|with|since|as|from|for|and)\b|,|工作|上班", rest)[0])
    return frozenset() if value & _WHEN and found and found[0] in _SLOTS else value


def _speaker(words: str) -> str:
    """In a conversation between people, each memory starts with who said it."""
    return match[1] if (match := regex.match(r"(\p{Lu}\w+): ", words)) else ""
