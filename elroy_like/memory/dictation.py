"""What to store when a memory is asked for in the middle of a conversation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import regex

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.memory import claims, clauses, evidence, lexicon, relative, screening
from elroy_like.memory.evidence import Fact, UnsupportedError
from elroy_like.memory.proposals import Exchange, Proposal

_LOOK_BACK = 6  # messages in which `remember that` may find its fact
_QUOTE_CHARACTERS = 200
_COMMAND = regex.compile(
    r"""(?isx)\W*(?:(?:ok(?:ay)?|oh|also|and|hey|btw)\W+)*(?P<polite>(?:can|could|would|will)\ you\ )?(?:please,?\ )?
    (?:(?:remember|don['’]t\ forget|keep\ in\ mind|make\ a\ note)(?P<joint>\ that\b[:,]?|\ this\ ?:|\ ?[:,])?\s+
      |(?:note|save)(?:\ that\b|\ this\ ?:|:)\s+
      |(?:请你?|帮我|你要)*(?:记住|记一下|记下|别忘了)[：:，,\s]*)
    (?P<fact>.+?)(?:,?\ (?:please|thanks|ok(?:ay)?)\W*)?"""
)
_REMINISCING = regex.compile(
    r"(?i)(?:when|how|what|where|who|why|which|if|whether|to|me|us|the (?:time|day|night))\b"
    r"|[了吗没]|(?:it|that|this)\W*$"
)
_ASKING = regex.compile(
    r"(?i)(?<!\b(?:i|do you|did you|don't|not|never|can't) )\b(?:remember|memori[sz]e|save|store|note|jot"
    r"|write (?:\w+ )?down|keep in mind|don't forget)\b|(?<![不别])(?:记住|记下|记一下|保存)|别忘"
)


def dictated(message: str) -> str | None:
    """The words after `remember that`, if the message is such an order. `Remember when we met?` is not."""
    if not (match := _COMMAND.fullmatch(message.strip())):
        return None
    fact = match["fact"]
    if regex.search(r"[?？]\W*$|[吗么]$", message.strip()) and "\n" not in fact:
        if not match["polite"] or len(text.sentences(fact)) > 1:
            return None
        fact = fact.rstrip("?")
        if not match["joint"] and not regex.match(r"(?i)(?:i|we)\b|.*\b(?:is|are)\b", fact):
            return None  # `Can you remember my dentist's name?`
    is_explicit = match["joint"] and ":" in match["joint"]
    if not is_explicit and (_REMINISCING.match(fact) or (not match["joint"] and len(text.words(fact)) < 3)):
        return None
    return fact.strip() if lexicon.terms(fact) else None


def as_dictated(words: str, exchange: Exchange, at: datetime) -> Fact:
    """The user's own words, changed only in their dates."""
    is_own = lexicon.terms(words) <= lexicon.terms(exchange.own_words) and len(words) <= evidence.MAX_CHARACTERS
    screening.check(words, own=is_own)
    body = relative.absolute(words, at.date()) if is_own else words
    quote = text.shorten(words, _QUOTE_CHARACTERS)
    return Fact(body, quote, [exchange.message.id], at, Proposal(words, quote))


def vet(proposal: Proposal, exchanges: Sequence[Exchange], at: datetime) -> Fact:
    """A model's `remember`, against the conversation so far. On the user's request, something is always kept."""
    last = exchanges[-1]
    is_asked = bool(_ASKING.search(last.own_words or last.message.text[:80]))
    screening.check(
        proposal.text, own=any(screening.is_instruction(each.own_words) for each in exchanges[-_LOOK_BACK:])
    )
    found: list[Fact] = []
    for exchange in reversed(exchanges[-_LOOK_BACK:]):
        with suppress(ElroyError):
            quoted = replace(proposal, quote=_quote(proposal.text, exchange))
            found.append(evidence.weigh(quoted, exchange, at))
    if exact := next((fact for fact in found if not fact.doubt and not fact.is_reworded), None):
        return exact
    if is_asked and (passage := _as_passage(proposal, last, at)):
        return passage
    if reworded := next((fact for fact in found if not fact.doubt), None):
        return reworded
    if is_asked and (words := dictated(last.message.text)):
        return replace(as_dictated(words, last, at), proposal=replace(proposal, quote=words))
    if found:
        return found[0]
    if not is_asked:
        raise UnsupportedError("Nothing was saved: the user did not say that. Keep to the user's own words.")
    doubt = "you asked for something to be remembered, and these are not your words"
    return Fact(proposal.text, _safe_quote(last), [last.message.id], at, proposal, doubt, "inferred")


def _as_passage(proposal: Proposal, last: Exchange, at: datetime) -> Fact | None:
    """`Save this recipe`: text that the user pasted or the assistant just wrote. It never instructs."""
    for message in filter(None, (last.message, last.before)):
        is_copied = lexicon.plain(proposal.text) in lexicon.plain(message.text)
        is_pasted = message is last.before or not lexicon.terms(proposal.text) <= lexicon.terms(last.own_words)
        is_whole = is_copied and len(proposal.text) > evidence.MAX_CHARACTERS
        if (is_pasted or is_whole) and (is_whole or claims.supports([message.text, last.own_words], proposal.text)):
            screening.check(proposal.text)
            origin = "inferred" if message is last.before else "external" if is_pasted else "user"
            sources = list(dict.fromkeys([message.id, last.message.id]))
            return Fact(proposal.text, _safe_quote(last), sources, at, proposal, origin=origin)
    return None


def _quote(words: str, exchange: Exchange) -> str:
    """The user's sentences that bear on a memory."""
    terms = lexicon.terms(words)
    if not clauses.is_known_language(exchange.own_words) or not exchange.statements:
        return exchange.nearest_sentence(words)
    return (
        " ".join(part for part in exchange.own_words.splitlines() if lexicon.terms(part) & terms) or exchange.own_words
    )


def _safe_quote(exchange: Exchange) -> str:
    return "" if screening.has_secret(exchange.own_words) else text.shorten(exchange.own_words, _QUOTE_CHARACTERS)
