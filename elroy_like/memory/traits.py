"""What code can tell of a memory from its words: its type, priority, entities and how long it holds."""

from collections.abc import Sequence
from datetime import date, timedelta

import regex

from elroy_like import text
from elroy_like.memory import clauses, lexicon, relative, screening

TYPES = ("fact", "preference", "event", "decision", "instruction", "conclusion", "thread")
_PASSING_DAYS = 30
_DECISION = regex.compile(r"(?i)\b(?:decided|chose|settled on|(?:go|going|went) with|opted)\b|决定|就选|选了")
_PREFERENCE = regex.compile(
    r"(?i)\b(?:likes?|loves?|hates?|dislikes?|prefers?|enjoys?|favou?rite|can't stand|fan of)\b|喜欢|讨厌|爱|不吃|不喝"
)
_EVENT = regex.compile(
    r"(?i)\b(?!(?:is|are|am|re|be) )(?:i|\p{L}\w+) (?:just |finally )?"
    r"(?:had|ate|went|saw|met|bought|drank|ran|took|wrote"
    r"|(?!moved|used|started|stopped|switched|changed|\w+eed)\w{2,}ed)\b|(?<![搬换戒改养])了(?=\w)"
)
# What a good reply must respect whatever the subject, and search would often miss.
_VITAL = regex.compile(
    r"(?i)allerg|intoleran|\b(?:vegan|vegetarian|co?eliac|kosher|halal|diabet\w+|epilep\w+|asthma\w*|pregnant|wheelchair"
    r"|call me|be called|my name is|user's name is|pronouns)\b|过敏|素食|吃素|糖尿病|哮喘|怀孕|轮椅|叫我|我叫"
)
_UNTIL = regex.compile(r"(?i)\b(?:until|till|through)\b|为止|直到")
_OCCASION = regex.compile(
    r"(?i)\b(?:appointment|flight|flying|meeting|interview|exam|visit\w*|staying|away|trip|holiday|vacation|party|due"
    r"|deadline|travel\w*|coming|going to)\b|预约|航班|开会|面试|考试|出差|旅行|度假|要去"
)
_BRIEF = regex.compile(
    r"(?i)\b(?:ha(?:ve|s)|got|caught) (?:a |the )?(?:cold|flu|fever|covid|headache)\b|\b(?:for now|temporarily)\b"
    r"|(?<!\b(?:mov|start|begin|sign|buy|bought|g[eo]t|quit|join)\w*\b.*)\bthe week of\b|感冒|发烧|暂时"
)
_NAME = regex.compile(
    r"(?<![\p{Latin}'])(?:(?:Dr|Mrs?|Ms|St)\. )?\p{Lu}[\p{Ll}\p{Lu}\p{M}]+(?:[ -]\p{Lu}[\p{Ll}\p{M}]+)*"
)
_NOT_NAMES = {*lexicon.MONTHS, *lexicon.WEEKDAYS}


def type_of(words: str) -> str:
    if screening.is_instruction(words):
        return "instruction"
    kinds = (("decision", _DECISION), ("preference", _PREFERENCE), ("event", _EVENT))
    return next((kind for kind, pattern in kinds if pattern.search(words)), "fact")


def is_vital(words: str) -> bool:
    return any(_VITAL.search(clause.text) and not clause.is_person for clause in clauses.read(words))


def entities(words: str, offered: Sequence[str] = ()) -> list[str]:
    """The names in a text. Of those that a model offers, only ones that are really there count."""
    found = [
        name.strip() for name in offered if 0 < len(name.strip()) < 60 and text.fold(name.strip()) in text.fold(words)
    ]
    if not found:
        subjects = [clause.subject for clause in clauses.read(words) if clause.is_person]
        named = lexicon.names(words).union(*subjects)
        runs = [regex.sub(r"^(?:My|Our|The|On|In|Call) ", "", run) for run in _NAME.findall(words)]
        found = [run for run in runs if lexicon.terms(run) & named and run.lower() not in _NOT_NAMES]
    return list(dict.fromkeys(name for name in found if lexicon.terms(name)))[:8]


def expiry(words: str, said_on: date, is_passing: bool = False) -> date | None:
    """The last day on which a passing fact holds. `is_passing` is a model's view."""
    if is_vital(words) or type_of(words) in ("preference", "decision") or regex.search(r"(?i)\bevery\b|每", words):
        return None
    named = relative.last_day(words)
    is_brief = bool(_BRIEF.search(words))
    if named and named >= said_on and (is_passing or is_brief or _UNTIL.search(words) or _OCCASION.search(words)):
        return named if type_of(words) != "event" or named > said_on else None
    return said_on + timedelta(_PASSING_DAYS) if not named and (is_passing or is_brief) else None
