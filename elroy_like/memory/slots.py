"""Things that a person has one of at a time: a home, an employer, a dentist. A new value ends the old one."""

from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import regex

from elroy_like import text
from elroy_like.memory import clauses, lexicon
from elroy_like.memory.clauses import Clause

_NAME = r"(?-i:\p{Lu})"
_LAST_WORD = r"\w+(?:\W*$| (?:now|(?:on|in) (?:\w+ ){0,3}\d{4}))"  # not everyone types capitals
_PLACE = rf"(?=(?:the |\d+\w? )?{_NAME}|(?!fear|hope|denial|peace|town|it\b|that\b|this\b){_LAST_WORD})"
_OFFICE = r"(?:at work|team|department)\b"
# Each pattern ends where the value begins.
_BY_VERB = {
    slot: regex.compile(pattern, regex.IGNORECASE)
    for slot, pattern in {
        "home": r"\b(?:(?:lives?|living|based|resides?|settled) (?:now )?(?:in an? (?:\w+ ){1,2})?(?:in|at)"
        rf"|(?:moved|relocated|emigrated)(?: house| home| back| over)?(?: from [\w ]+?)? to(?!.*\b{_OFFICE}))"
        rf" {_PLACE}"
        r"|住(?:在|(?=\w{2,3}\W*$))|搬家?[到去]了?",
        "employer": r"\b(?:(?:works?|working(?!.*\d{4}-)) (?:now |as an? (?:\w+ ){1,2})?(?:at|for)"
        rf"|(?:(?:started a )?new job|started(?: working)?) at) (?={_NAME})|在(?=\w+(?:工作|上班))|跳槽[到去]了?",
        "name": rf"\b(?:call me|(?:prefers?|wants?|likes?) to be called|go(?:es)? by(?= {_NAME}))"
        rf" (?={_NAME}|(?!later|back|tomorrow)\w+\W*$)|叫我",
    }.items()
}
_NOUN = (
    r"(?:favou?rite \w+|(?:phone|mobile) number|(?:e-?mail|home|work) address|address|e-?mail|dentist|doctor|gp|boss"
    r"|manager|landlord|therapist|bank|employer|job title|salary|rent|time ?zone|shoe size|budget|name"
    r"|birthday)"
)
_OWNER = r"\b(?:my|our|(?:the )?\w+'s)"
_BY_NOUN = regex.compile(
    rf"(?i){_OWNER} (?:new |current )?({_NOUN}) is (?:now )?"
    r"|的新?(牙医|老板|房东|地址|电话号码|手机号|邮箱|房租|名字|生日)(?:现在)?(?:是|换成了?|改成了?)"
)
_USER = r"\b(?:i|we|the user)(?:'ve| have| has)?(?: just)?"
_REWRITES = [
    (regex.compile(pattern, regex.IGNORECASE), replacement)
    for pattern, replacement in (
        (rf"^((?:{_NAME}[\w.-]* ){{1,3}})is (?:now )?({_OWNER} (?:new )?{_NOUN})(?: now)?\W*$", r"\2 is \1"),
        (rf"{_USER} (?:changed|switched) (?:my |our |their )?({_NOUN})s? to\b", r"My \1 is now"),
        (rf"{_USER} (?:have|has|got|found) a new ({_NOUN})(?:[,:]| called| named)", r"My \1 is now"),
        (r"^(?:(?:my|our|(?:the )?user's) home is(?: in)?|home:)", "I live in"),
        (rf"({_OWNER} {_NOUN}) (?:has )?(?:changed|gone up|went up) to\b", r"\1 is now"),
        (rf"{_USER} (?:left|quit|resigned from)(?=(?: {_NAME}\w*)+(?:\W*$| in \w+ \d{{4}}))", "I do not work at"),
    )
]
_COMPANY = regex.compile(r"(?i)\b(?:my|our|their|his|her) \w+ and\b|\band (?:my|our|their|his|her) \w+")
_ASIDE = lexicon.terms("week officially permanently 最近 刚刚 以后 那") | lexicon.CALENDAR
_VALUE_END = regex.compile(r"(?i)\b(?:in|on|with|since|as|from|for|and)\b|,|工作|上班")
_PROPER = regex.compile(r"(?:the )?\p{Lu}|(?:dr|mrs?|ms)\b|\S*[\d@]")


@dataclass(frozen=True)
class Filled:
    slot: str
    value: frozenset[str]  # its terms; empty if the clause only describes it: `my dentist is great`


@lru_cache(maxsize=20_000)
def plainly(words: str) -> str:
    """With other ways of naming a value put into the usual one: `I switched dentists to X`, `my dentist is now X`."""
    for pattern, replacement in _REWRITES:
        words = pattern.sub(replacement, words)
    return words


@lru_cache(maxsize=20_000)
def named(words: str) -> frozenset[str]:
    """The slots that a text may fill. It needs no grammar, and so is quick enough for every note."""
    words = plainly(words)
    by_noun = {_slot_of(match) for match in _BY_NOUN.finditer(words)}
    return frozenset(by_noun | {slot for slot, pattern in _BY_VERB.items() if pattern.search(words)})


def filled(clause: Clause) -> Filled | None:
    """Only by the clause's own verb: `I miss living in Porto` names no home."""
    if match := _BY_NOUN.search(clause.text):
        slot, value = _slot_of(match), _value(clause, match)
        is_free = text.is_unspaced(value) or regex.match(r"(?i)favou?rite|job", match[1] or "") or "now " in match[0]
        return Filled(slot, lexicon.terms(value if is_free or " new " in match[0] or _PROPER.match(value) else ""))
    for slot, pattern in _BY_VERB.items():
        if match := pattern.search(clause.text):
            before = lexicon.terms(_COMPANY.sub("", clause.text[: match.start()])) - clause.subject - _ASIDE
            terms = lexicon.terms(_value(clause, match))
            if all(map(lexicon.is_number, before)):
                return Filled(slot, frozenset() if terms & lexicon.CALENDAR else terms)
    return None


def names_own_home(words: str) -> bool:
    """`We moved to Porto` answers `Where do I live?`, though they share no word."""
    own = (clause for clause in clauses.read(plainly(words)) if not clause.subject and not clause.moods)
    return "home" in named(words) and any((found := filled(clause)) and found.slot == "home" for clause in own)


def may_nest(one: Filled, other: Filled) -> bool:
    """A street, a town and a country can all be one home."""
    kinds = {
        (any(map(lexicon.is_number, each.value)), any(each.value <= country for country in _countries()))
        for each in (one, other)
    }
    return one.slot == "home" and len(kinds) > 1


@cache
def _countries() -> list[frozenset[str]]:
    table = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text(encoding="utf-8")
    return [*map(lexicon.terms, regex.findall(r"(?m)^\w\w\t(.+)", table)), lexicon.terms("England Scotland Wales USA")]


def _slot_of(match: regex.Match[str]) -> str:
    return " ".join(sorted(lexicon.terms(match[1] or match[2])))


def _value(clause: Clause, match: regex.Match[str]) -> str:
    return _VALUE_END.split(clause.text[match.end() :])[0]
