"""What the user agreed to. `Yes, go with B` means nothing without the reply before it."""

from collections.abc import Set
from dataclasses import dataclass

import regex

from elroy_like import text
from elroy_like.memory import clauses, lexicon
from elroy_like.memory.clauses import Clause

DECIDING = lexicon.terms("decide option conclude")
_ASSENT = regex.compile(
    r"(?i)^\W*(?:(?:yes|yeah|yep|sure|agreed|deal|sounds good|do it)\b|(?:ok(?:ay)?|perfect)\b(?!\W*(?:thank|thx|bye))"
    r"|(?:好|行|可以|对)(?!.{0,2}谢))"
)
_CHOOSING = regex.compile(
    r"(?i)\b(?:go(?:ing)? (?:with|for)|let's (?:do|use|take|go)|i(?:'ll)? (?:take|pick|choose))\b|选|就用"
)
_OBJECTING = regex.compile(r"(?i)\b(?:but|except|too)\b|太|除了")
# Besides an option's label or its own words, all that an answer without a verb of choice may hold.
_APPROVING = DECIDING | lexicon.terms(
    "yep sure sounds good great fine best perfect like number last latter definitely 好 行 可以 第 方案 种 最后"
)
_OPTION = regex.compile(
    r"(?i:option |plan |choice |方案)([A-Z\d])\b"
    r"|(?:^|(?<=[\s：:；;，。]))[(*]*([A-H\d]|[a-h](?=\)))(?:\)|[:：、]|\.(?=\s))"
    r"|^\s*[-*•] |\b([A-D])(?= (?:is|would|means)\b| [-—–] )",
    regex.MULTILINE,
)
_LABEL = regex.compile(
    r"(?<![\p{Latin}\d'])(?:[A-H\d]|(?<=^|(?:with|option) )[a-h](?= ?(?:[^\w ]|$|please|then)))(?![\p{Latin}\d])"
)
_TOPIC_CHARACTERS = 120
_OPTION_CHARACTERS = 300


@dataclass(frozen=True)
class Choice:
    lead: str  # what the assistant said before its options, or all that it said if it gave none
    option: str = ""

    @property
    def words(self) -> str:
        """A memory of it that no model has worded."""
        lead, option = (
            " ".join(regex.sub(r"[*#`]", "", part).split()).strip(":：,;，； ") for part in (self.lead, self.option)
        )
        topic = f" ({text.shorten(text.sentences(lead)[-1], _TOPIC_CHARACTERS).rstrip('.')})" if lead else ""
        opening = "决定：" if text.is_unspaced(option) else "Decided on: "
        return opening + text.shorten(option.removeprefix("is "), _OPTION_CHARACTERS).rstrip(".") + topic


def chosen(own: str, offer: str) -> Choice | None:
    """None unless the user's words agree to the offer, or to exactly one of its options."""
    said = clauses.read(own)
    if not said or not said[0].asserts or "hedged" in said[0].moods:
        return None
    starts = list(_OPTION.finditer(offer))
    if len(starts) < 2:
        return _without_options(own, offer)
    ends = [match.start() for match in starts[1:]] + [len(offer)]
    options = [offer[match.end() : end].strip().split("\n\n")[0] for match, end in zip(starts, ends, strict=True)]
    options[-1] = "\n".join(part for part in text.sentences(options[-1]) if part[-1] not in "?？") or options[-1]
    lead = offer[: starts[0].start()]
    marks = [{(match[1] or match[2] or match[3] or "").lower(), str(n)} for n, match in enumerate(starts, 1)]
    marks[-1] |= lexicon.terms("last latter 最后")
    own_terms = [lexicon.terms(option) - DECIDING for option in options]
    for names in (marks, own_terms):
        picked = [
            option
            for option, wanted in zip(options, names, strict=True)
            if any(_picks(clause, wanted, lexicon.terms(f"{lead}\n{option}")) for clause in said)
        ]
        if picked:
            return Choice(lead, picked[0]) if len(picked) == 1 else None
    return None


def labels(own: str) -> set[str]:
    return {label.lower() for label in _LABEL.findall(own)}


def _picks(clause: Clause, names: Set[str], offered: frozenset[str]) -> bool:
    """`B, please` picks B. `B is too dear` and `I have 2 users` only mention a label."""
    heard = clause.terms | labels(clause.text)
    is_denied = any(negated for term, negated in clause.signs.items() if term in names | DECIDING)
    if not names & heard or is_denied or not clause.asserts or regex.match(r"(?i)not\b|不", clause.text):
        return False
    is_bare = heard <= names | offered | _APPROVING and not _OBJECTING.search(clause.text)
    return is_bare or bool(_CHOOSING.search(clause.text))


def _without_options(own: str, offer: str) -> Choice | None:
    refuses = regex.search(r"(?i)^\W*(?:no\b|不)|(?:n't|\bnot|\bnever) (?:\w+ )?(?:go|use|do|take|pick|with)\b", own)
    # With a label that code cannot find in the offer, it would lend the words of every option.
    if refuses or labels(own) & set("bcd") or not (_ASSENT.search(own) or _CHOOSING.search(own)):
        return None
    if not regex.search(r"\bor\b[^.!]*\?|还是", offer):
        return Choice(offer)
    # `Postgres or SQLite?`: the user's own words must name the choice, so only the rest is lent.
    lead = regex.sub(r"(?:\S+, )*\S+,? or (?:an? |the )?\S+|\w{1,8}还是\w{1,8}", " ", offer)
    return Choice(lead) if lexicon.terms(own) & (lexicon.terms(offer) - lexicon.terms(lead)) else None
