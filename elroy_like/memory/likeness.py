"""Whether a text can take a note's place. `claims` forgives small words, as it must when it weighs a quotation.

A merge takes a note out of use, so here those words count too.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from elroy_like import text
from elroy_like.memory import claims, lexicon

_TOKEN = regex.compile(
    r"(?V1)[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|(?:(?<!\w)[-+])?[\w--\p{Han}]+(?:[.:/@-][\w--\p{Han}]+)*[+#]*"
    r"|[\p{S}%?]"
)
_PLAIN_WORD = regex.compile(r"(?!\p{Lu}\Z)\p{L}[\p{Ll}\p{Lo}\p{M}]*(?:-\p{L}[\p{Ll}\p{M}]*)*")
_PAST = regex.compile(lexicon.PAST_VERB)
_IDLE = frozenset(("a", "an", "the", "i", "m", "my", "their", "user", "s", "am", "is", "really", "我", "的", "很"))
_SYNONYMS = {"prefer": "like", "love": "like", "enjoy": "like", "named": "called"}
# `claims` passes over these, and each can be the whole difference between two facts.
_TELLING = frozenset(
    regex.findall(
        r"\S+",
        """off up down out only always usually both all each or old own want need use keep plan hope must should one
        can might maybe probably never rarely seldom hardly 只 都 或 想 要""",
    )
)
_RELATING = frozenset(regex.findall(r"\S+", "than from to into for with against by before after over under then 比"))
_HAVING = ("like", "take", "drink")
# How a thing is taken. `Black coffee` is `coffee black`, but `milk chocolate` is not `chocolate milk`.
_MANNER = regex.compile(
    r"black|white|green|red|dark|light|hot|warm|cold|strong|weak|mild|(?:medium-)?rare|well-done|raw|ripe|fresh"
    r"|sweet|sour|plain|neat|crisp|soft|hard|firm|thin|thick|short|long|brief|quiet|\p{L}{2,}(?:ed|less|[cghkmpt]y)|dry"
)


def restates(rewritten: str, original: str) -> bool:
    """Whether each sentence of the original is there in all but the same words. That needs no model's view."""
    said = {_outline(sentence) for sentence in text.sentences(rewritten)}
    if not all(_outline(sentence) in said for sentence in text.sentences(original)):
        return False
    return says_all(rewritten, original)


def says_all(rewritten: str, original: str) -> bool:
    """Whether code finds all that the original says in the rewritten text."""
    new, old = _tokens(rewritten), _tokens(original)
    if (
        not _exact(old) <= set(new)
        or not lexicon.terms(original)
        or not lexicon.terms(original) <= lexicon.terms(rewritten)
    ):
        return False
    if ("on" in old and "on" not in new and "off" in new) or _is_reordered(new, old):
        return False
    return claims.implies(rewritten, original)


def is_faithful(merged: str, originals: Sequence[str]) -> bool:
    """Whether a merge loses nothing and adds nothing."""
    known = {token for original in originals for token in _tokens(original)}
    added = _exact(_tokens(merged)) - known
    return (
        not added and all(says_all(merged, original) for original in originals) and claims.supports(originals, merged)
    )


@lru_cache(maxsize=20_000)
def _tokens(words: str) -> tuple[str, ...]:
    """Codes, figures and signs stay as written. Plain words lose their case, and verbs their final s."""
    found: list[str] = []
    words = regex.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", lexicon.plain(words).replace("用户", "我"))
    for position, token in enumerate(_TOKEN.findall(words)):
        if _PLAIN_WORD.fullmatch(token) or token == "I" or (token == "A" and not position):
            if (token := token.lower()) in _IDLE:
                continue
            bare = token.removesuffix("s")
            if bare in (*_HAVING, *_SYNONYMS, *_TELLING) or (not found and len(token) > 3 and token != "always"):
                token = bare
        found.append(_SYNONYMS.get(token, token))
    return tuple(found)


def _exact(tokens: Sequence[str]) -> set[str]:
    """Those for which no other word will do."""
    return {
        token for token in tokens if token in _TELLING or _PAST.fullmatch(token) or not _PLAIN_WORD.fullmatch(token)
    }


def _outline(sentence: str) -> tuple[str, ...]:
    tokens = list(_tokens(sentence))
    if len(tokens) > 2 and _MANNER.fullmatch(tokens[-1]) and tokens[-3] in _HAVING:
        tokens[-2:] = tokens[-1], tokens[-2]
    return tuple(tokens)


def _can_move(token: str) -> bool:
    return token in lexicon.MONTHS or bool(_MANNER.fullmatch(token))


def _is_reordered(new: Sequence[str], old: Sequence[str]) -> bool:
    """Two neighbours that changed places, or a word behind another `than`, `from` or `to`."""
    pairs = set(pairwise(new))
    # Each word with the last of those before it, which holds through a list: `allergic to nuts and wasps`.
    related, relation = set(), ""
    for token in new:
        relation = token if token in _RELATING else relation
        related.add((relation, token))
    claimed = {token for relation, token in related if relation}
    return any(
        ((second, first) in pairs and not any(map(_can_move, (first, second))))
        or (first in _RELATING and (first, second) not in related and (first in new or second in claimed))
        for first, second in pairwise(old)
        if (first, second) not in pairs
    )
