"""Code's verdict on a proposal: is the quote there, is it the user's own, and does it support the memory?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

import regex

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.memory import claims, clauses, cues, decisions, lexicon, relative, screening, slots, statements, traits
from elroy_like.memory.claims import Gap
from elroy_like.memory.proposals import Exchange, Proposal

MAX_CHARACTERS = 600  # of a learned memory
_LENT_SHARE = 0.5  # of a decision's words, how many must come from the offer


class UnsupportedError(ElroyError):
    """A proposal that is not stored at all."""


@dataclass(frozen=True)
class Fact:
    """A proposal that passed, with its dates resolved."""

    text: str
    quote: str
    sources: Sequence[str]
    at: datetime
    proposal: Proposal
    doubt: str = ""  # why it has to wait for review
    origin: str = "user"
    is_reworded: bool = False  # the user's own sentence stands in for the model's

    @property
    def type(self) -> str:
        """Only words that instruct make an instruction, since that type is in every conversation's profile."""
        by_code, offered = traits.type_of(self.text), self.proposal.type.lower()
        if offered == "instruction":
            return offered if screening.is_instruction(self.quote) else by_code
        return offered if offered in traits.TYPES and by_code != "instruction" else by_code

    @property
    def expires(self) -> date | None:
        return traits.expiry(self.text, self.at.date(), self.proposal.passing)

    def fields(self) -> dict[str, object]:
        offered = self.proposal.priority.lower()
        priority = "high" if traits.is_vital(self.text) else offered if offered in ("high", "low") else "medium"
        is_move = slots.names_own_home(self.text) and "live" not in lexicon.terms(self.text)
        implied = ["where i live"] if is_move and text.looks_english(self.text) else []
        return {
            "type": self.type,
            "priority": "medium" if priority == "high" and self.origin != "user" else priority,
            "origin": self.origin,
            "confidence": 0.5 if self.doubt else 0.7 if self.origin == "inferred" else 1.0,
            "entities": traits.entities(self.text, self.proposal.entities),
            "cues": cues.clean([*implied, *self.proposal.cues]),
            "expires": self.expires,
            "sources": list(self.sources),
            "quote": self.quote,
        }


def find(proposal: Proposal, exchanges: Sequence[Exchange]) -> Exchange:
    """The message that holds the quote. Models get ids wrong more often than quotes, so the id only breaks ties."""
    wanted = _bare(proposal.quote)
    holders = [exchange for exchange in exchanges if wanted and wanted in _bare(exchange.own_words)]
    if not holders:
        raise UnsupportedError("The quote is not among the user's own words.")
    cited = proposal.message.rpartition("#")[2]
    return next((exchange for exchange in holders if exchange.message.local_id == cited), holders[0])


def weigh(proposal: Proposal, exchange: Exchange, at: datetime, known: str = "") -> Fact:
    """Raises an ElroyError if it must not be stored. `known` is the text of a memory that it may build on."""
    words = relative.absolute(proposal.text, at.date())
    if not lexicon.terms(words) or len(words) > MAX_CHARACTERS + len(known):
        raise UnsupportedError("A memory is one short statement.")
    screening.check(words, own=True)
    own = "\n".join(part for part in exchange.own_words.splitlines() if not screening.has_secret(part))
    quote = proposal.quote if not screening.has_secret(proposal.quote) else ""
    quoted = [part for part in own.splitlines() if _overlaps(part, proposal.quote)]
    if not quoted:
        raise UnsupportedError("The quote holds a secret.")
    origin = "inferred" if proposal.inferred else "user"
    fact = Fact(
        words, text.shorten(quote or quoted[0], MAX_CHARACTERS), [exchange.message.id], at, proposal, "", origin
    )
    claim = _impersonal(words, exchange.message.speaker)
    sources = [relative.absolute(own, at.date()), *filter(None, [known])]
    found = _gaps(claim, sources, proposal.type == "thread")
    if found and (decided := _as_decision(fact, exchange)):
        fact = decided
    elif found:
        fact = _salvaged(fact, found, exchange, "\n".join(quoted))
    elif exchange.by_one_of_several and claim == words:
        fact = replace(fact, text=f"{exchange.message.speaker}: {words}")
    if fact.type == "instruction" and not fact.doubt:
        if not screening.is_instruction(own) and "like" not in lexicon.terms(own):
            raise UnsupportedError("The user gave no such instruction.")
        if screening.may_be_pasted(exchange.message.text) or proposal.inferred or exchange.by_one_of_several:
            return replace(fact, doubt="it is a standing instruction, and may have been pasted")
    return fact


def _gaps(claim: str, sources: Sequence[str], is_thread: bool) -> list[Gap]:
    if _bare(claim) in (_bare(part) for source in sources for part in statements.of(source)):
        return []
    found = claims.gaps(claim, [_with_weekdays(source, claim) for source in sources])
    is_order = screening.is_instruction(sources[0]) and any(clause.asserts for clause in clauses.read(claim))
    if not (is_thread or is_order or statements.of(claim)):
        found.append(Gap("question", "it is no statement", True))
    if not clauses.is_known_language(sources[0]) and not found:
        # Without a grammar, a dropped word could be the subject or the negation.
        is_whole = any(lexicon.terms(part) == lexicon.terms(claim) for part in text.sentences(sources[0]))
        found += [] if is_whole else [Gap("words", "it leaves out words of the sentence")]
    return found


def _salvaged(fact: Fact, found: Sequence[Gap], exchange: Exchange, quoted: str) -> Fact:
    """A memory that is only worded too freely is stored in the user's own words, so that nothing is lost to it."""
    dated = relative.absolute(quoted, fact.at.date())
    is_misdated = dated != quoted and regex.search(r"\d{4}", fact.text)  # the model did its own date arithmetic
    # `Ghent, Belgium` adds to what was said. `Bruges` would replace it.
    marked = lexicon.names(quoted) | set(filter(lexicon.is_number, lexicon.terms(quoted)))
    is_embellished = is_misdated or (marked and marked <= lexicon.terms(fact.text))
    if false := next(
        (gap for gap in found if gap.is_false and not (is_embellished and gap.kind in ("number", "name"))), None
    ):
        raise UnsupportedError(f"The user did not say that: {false.reason}.")
    claimed = lexicon.terms(fact.text)
    candidates = [
        relative.absolute(statement, fact.at.date())
        for statement in exchange.statements
        if _overlaps(statement, fact.proposal.quote) and not screening.has_secret(statement)
    ]
    best = max(candidates, key=lambda statement: len(lexicon.terms(statement) & claimed), default="")
    is_foreign = not clauses.is_known_language(quoted) or text.is_unspaced(quoted) != text.is_unspaced(fact.text)
    if not lexicon.terms(best or dated) & claimed and not (best and is_foreign):
        raise UnsupportedError("The quote has nothing to do with it.")
    is_abridged = all(gap.kind in ("qualifier", "detail") for gap in found)
    if best and not (is_foreign or is_abridged or statements.is_about_something(best)):
        raise UnsupportedError("The user stated nothing.")
    if fact.proposal.inferred or not best or len(best) > MAX_CHARACTERS or not statements.is_self_contained(best):
        return replace(fact, doubt=found[0].reason, origin="inferred")
    speaker = f"{exchange.message.speaker}: " if exchange.by_one_of_several else ""
    return replace(fact, text=speaker + best, is_reworded=True, proposal=replace(fact.proposal, extends=""))


def _as_decision(fact: Fact, exchange: Exchange) -> Fact | None:
    """A decision may take its words from the option that the user agreed to, and from no other."""
    choice, terms = exchange.choice, lexicon.terms(fact.text)
    if not choice or not exchange.before or screening.is_instruction(fact.text):
        return None
    own = exchange.own_words
    names_option = bool(terms & lexicon.terms(choice.option) - lexicon.terms(own))
    if not (names_option or terms & decisions.DECIDING or fact.proposal.type in ("decision", "conclusion")):
        return None
    proposal = replace(fact.proposal, type="conclusion" if fact.proposal.type == "conclusion" else "decision")
    fact = replace(fact, sources=[exchange.before.id, *fact.sources], proposal=proposal)
    lent = relative.absolute("\n".join([choice.lead, choice.option, own]), fact.at.date())
    unknown = terms - lexicon.terms(lent) - decisions.DECIDING - decisions.labels(own)
    if not unknown and not any(gap.kind == "negation" for gap in claims.gaps(fact.text, [lent])):
        return fact
    if terms & lexicon.terms(choice.option):
        screening.check(choice.words)
        return replace(fact, text=relative.absolute(choice.words, fact.at.date()), is_reworded=True)
    marked = lexicon.names(fact.text) | lexicon.terms(exchange.before.text)
    if any(term in marked or lexicon.is_number(term) for term in unknown):
        raise UnsupportedError("That is not what the user agreed to.")
    is_mostly_lent = len(unknown) <= _LENT_SHARE * len(terms)
    return replace(fact, doubt="its wording goes beyond what was agreed") if is_mostly_lent else None


def _impersonal(words: str, speaker: str | None) -> str:
    return regex.sub(rf"(?<!\b(?:is|called|me) )\b{regex.escape(speaker)}\b", "the user", words) if speaker else words


def _with_weekdays(source: str, claim: str) -> str:
    """A model may keep `Friday` where code has put the date."""

    def add(match: regex.Match[str]) -> str:
        day = relative.last_day(match[0])
        name = day and lexicon.WEEKDAYS[day.weekday()]
        return f"{name} {match[0]}" if name in lexicon.terms(claim) else match[0]

    return regex.sub(r"\d{4}-\d\d-\d\d", add, source)


def _overlaps(sentence: str, quote: str) -> bool:
    mine, quoted = _bare(sentence), _bare(quote)
    if mine and (mine in quoted or quoted in mine):
        return True
    terms = lexicon.terms(sentence)
    return 2 * len(terms & lexicon.terms(quote)) > len(terms)


def _bare(words: str) -> str:
    """Blind to case, spacing and punctuation."""
    return regex.sub(r"[^\p{L}\p{N}\p{M}]+", "", text.fold(words))
