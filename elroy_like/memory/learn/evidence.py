"""Checking a model's proposals against what was said: code finds the quote, the names, the numbers and the dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import pairwise

import regex

from elroy_like import text
from elroy_like.memory import projects, store
from elroy_like.memory.checks import names_and_numbers, privacy
from elroy_like.memory.checks.judges import NOTE_CHARACTERS
from elroy_like.memory.learn import excerpts
from elroy_like.memory.learn.excerpts import Excerpt
from elroy_like.memory.learn.outcomes import MessageOutcome, Result
from elroy_like.models.learning import AGREED_TYPES, TYPES, Proposal
from elroy_like.times import days, finding, grammar, moments, periods
from elroy_like.times.days import Period
from elroy_like.times.errors import TimeError
from elroy_like.times.parts import Parts
from elroy_like.vault.notes import Note
from elroy_like.vault.records import ToolRecord
from elroy_like.vault.transcripts import Message, Transcript

_LONGEST_PHRASE = 80  # characters
INFERRED = "The model was not sure that you said this."
MAY_BE_PASTED = "It is a standing instruction in a text that may have been pasted."
_QUOTE_CHARACTERS = 300
_QUOTED_SHARE = 0.6  # how many of a loose quote's words must be in the user's sentences
_TYPED_CHARACTERS = 600  # A longer message may hold pasted text.
_MOST_CUES, _CUE_CHARACTERS = 12, 48
_CONFIDENCE_BY_ORIGIN = {"user": 1.0, "external": 1.0, "inferred": 0.7}


@dataclass(frozen=True)
class Dated:
    text: str
    expires: date | None = None
    due: date | datetime | None = None  # the time of a commitment that could go on the agenda


@dataclass(frozen=True)
class Fact:
    """A proposal that has passed, with the user's real words as its quote."""

    proposal: Proposal
    message: Message
    replies: Sequence[Message] = ()  # the assistant's replies that it takes words from
    doubt: str = ""  # why it has to wait for review
    origin: str = "user"
    cited: Sequence[Note] = ()  # known memories that it takes a name or a number from
    project: str | None = None
    is_shared: bool = False

    def body_and_fields(self, said_at: datetime) -> tuple[str, dict[str, object]]:
        proposal, dated = self.proposal, with_dates(self.proposal, said_at)
        kind = proposal.type if proposal.type in TYPES else "fact"
        priority = proposal.priority if proposal.priority in ("high", "low") else "medium"
        if self.origin != "user" and not self.doubt:  # Only the user's own words enter the profile unreviewed.
            kind, priority = kind.replace("instruction", "fact"), priority.replace("high", "medium")
        return dated.text, {
            "type": kind,
            "priority": priority,
            "origin": self.origin,
            "confidence": 0.5 if self.doubt else _CONFIDENCE_BY_ORIGIN[self.origin],
            **projects.fields_for(self.project),
            "shared": self.is_shared or None,
            "entities": store.as_links(names_and_numbers.entities(proposal.text, proposal.entities or ())),
            "cues": _clean_cues(proposal.cues),
            "expires": dated.expires,
            "agenda_offer": dated.due,
            "sources": [*(note.id for note in self.cited), *(source.id for source in (*self.replies, self.message))],
            "quote": text.shorten(proposal.quote, _QUOTE_CHARACTERS),
        }


def check(
    proposed: Sequence[Proposal], excerpt: Excerpt, known: Sequence[Note], transcript: Transcript
) -> tuple[list[Fact], list[MessageOutcome]]:
    """The facts in the order in which they were said, and why the other proposals were dropped."""
    facts, dropped = [], []
    for proposal in dict.fromkeys(proposed):
        message, quote = find_quote(proposal.quote or proposal.text, excerpt.targets)
        replaces = proposal.replaces if any(note.id == proposal.replaces for note in known) else ""
        proposal = replace(proposal, quote=quote, replaces=replaces)
        if result := _reason_to_drop(proposal, message, transcript):
            dropped.append(MessageOutcome(message.local_id, result))
        else:
            facts.append(_with_audience(as_fact(proposal, message, excerpt, known)))
    return sorted(facts, key=lambda fact: excerpt.targets.index(fact.message)), dropped


def as_fact(proposal: Proposal, message: Message, excerpt: Excerpt, known: Sequence[Note]) -> Fact:
    """The fact for a proposal, with its sources and any reason for review."""
    # Any word is capitalised at the start of a note. Where the names are listed, only a listed one is taken for a name.
    opening = "".join(regex.findall(r"^\p{L}+", proposal.text))
    is_plain = proposal.entities is not None and not any(opening in name for name in proposal.entities)
    missing = names_and_numbers.missing_from(proposal.text, f"{excerpt.all_words} {opening if is_plain else ''}")
    typed = set(text.words(message.text))  # A model mends the spelling of a name.
    missing = [each for each in missing if each.isdigit() or not text.is_like_one_of(text.fold(each), typed)]
    cited = []
    for note in known:
        if len(left := names_and_numbers.missing_from(" ".join(["", *missing]), note.body)) < len(missing):
            missing = left
            cited.append(note)
    if missing and not proposal.inferred and text.is_translation(proposal.text, excerpt.all_words):
        # Its names cannot be checked, and a memory is to be in the user's language anyway.
        proposal, missing = replace(proposal, text=_sentences_around(proposal.quote, message)), []
    if excerpt.has_several_speakers and message.speaker and message.speaker not in proposal.text:
        proposal = replace(proposal, text=f"{message.speaker}: {proposal.text}")
    borrowed = set(text.terms(proposal.text)) - set(text.terms(message.text))
    replies = excerpt.replies_before(message) if proposal.type in AGREED_TYPES else []
    fact = Fact(proposal, message, [reply for reply in replies if borrowed & set(text.terms(reply.text))], cited=cited)
    if missing:
        return replace(fact, doubt=f"You did not mention {text.shorten(', '.join(missing), 100)}.", origin="inferred")
    if proposal.inferred:
        return replace(fact, doubt=INFERRED, origin="inferred")
    is_doubtful = proposal.type == "instruction" and (may_be_pasted(fact) or excerpt.has_several_speakers)
    return replace(fact, doubt=MAY_BE_PASTED) if is_doubtful else fact


def may_be_pasted(fact: Fact) -> bool:
    """Whether the fact comes from a long message, or from lines that are set off under a colon."""
    before = fact.message.text.partition(fact.proposal.quote)[0] if fact.proposal.quote else ""
    return len(fact.message.text) > _TYPED_CHARACTERS or any(
        row.rstrip().endswith(":") for row in before.split("\n")[:-1]
    )


def _with_audience(fact: Fact) -> Fact:
    """What was told to an agent belongs to its project, unless it is about the person.

    Of that, how the user likes to work is shared with every agent, and the rest is private.
    """
    about = fact.proposal.about if fact.proposal.type not in AGREED_TYPES else ""
    if about not in ("person", "style"):
        return replace(fact, project=fact.message.project)
    is_own = bool(fact.message.project) and fact.origin == "user" and not fact.cited
    return replace(fact, is_shared=about == "style" and is_own)


def find_quote(quote: str, messages: Sequence[Message]) -> tuple[Message, str]:
    """The message that holds the quote, and its real words. They are empty if no message does.

    Models mend spelling and skip words as they copy, so sentences with most of the quote's words will do.
    """
    if not text.words(quote):
        return messages[-1], ""
    letters = regex.findall(r"[\p{L}\p{N}\p{M}]", quote[:_QUOTE_CHARACTERS])
    exact = regex.compile(r"[^\p{L}\p{N}\p{M}]*+".join(map(regex.escape, letters)), regex.IGNORECASE)
    for message in reversed(messages):
        if found := exact.search(excerpts.own_words(message)):
            return message, found[0]
    spans = [(message, span) for message in messages for span in _spans(excerpts.own_words(message))]
    if not (spans and text.terms(quote)):
        return messages[-1], ""
    shares = [text.overlap(quote, span) for _, span in spans]
    message, span = spans[shares.index(max(shares))]
    return message, span if max(shares) >= _QUOTED_SHARE else ""


def _reason_to_drop(proposal: Proposal, message: Message, transcript: Transcript) -> Result | None:
    if not proposal.quote:
        return Result.NO_QUOTE
    if privacy.has_key(f"{proposal.text}\n{proposal.quote}"):
        return Result.SECRET
    if text.is_bare_question(proposal.text):
        return Result.NOTHING
    done = [
        call for call in transcript.of_type(ToolRecord) if call.kept_it_elsewhere and call.message == message.local_id
    ]
    words = " ".join(f"{call.name} {call.arguments}" for call in done)
    is_restated = text.overlap(proposal.text, words) >= 0.5 and proposal.priority != "high"
    return Result.ON_AGENDA if is_restated else None


def _clean_cues(offered: Sequence[str]) -> list[str]:
    """The cues as short, distinct phrases. Cues let "suggest a snack" find a peanut allergy."""
    phrases = [" ".join(text.printable(cue).replace(",", " ").split()).strip(".。").lower() for cue in offered]
    short = [cue for cue in phrases if 0 < len(cue) <= _CUE_CHARACTERS and not privacy.has_key(cue)]
    return list(dict.fromkeys(short))[:_MOST_CUES]


def _spans(words: str) -> list[str]:
    """Each sentence of a text, and then each two in a row."""
    sentences = text.sentences(words)
    return [*sentences, *map(" ".join, pairwise(sentences))]


def _sentences_around(quote: str, message: Message) -> str:
    spans = _spans(excerpts.own_words(message))
    return text.shorten(next((span for span in spans if quote in span), quote), NOTE_CHARACTERS)


def with_dates(proposal: Proposal, said_at: datetime) -> Dated:
    """A proposal's text with dates added, its expiry and its due time. A date stands beside its words."""
    today, words = said_at.date(), proposal.text
    past, due, until = _parts(proposal.past), _parts(proposal.due), _parts(proposal.until)
    lasts = _period(until, today)
    for phrase, parts, period in (
        (proposal.past, past, _period(past, today, looking_back=True)),
        (proposal.due, due, _period(due, today)),
        (proposal.until, until, lasts),
    ):
        if parts and period and not parts.year:
            words = _with_date(words, phrase, period)
    is_named = proposal.due.casefold() in proposal.text.casefold()
    expires = lasts.last if lasts and lasts.last >= today else None
    return Dated(words, expires, _due_moment(due, said_at) if is_named else None)


def _parts(phrase: str) -> Parts | None:
    if not phrase or len(phrase) > _LONGEST_PHRASE:
        return None
    try:
        parts = grammar.read(phrase)
    except TimeError:
        found = finding.find(phrase)  # The model may have taken a word too many, as in "since last week".
        if len(found) != 1:
            return None
        parts = found[0].parts
    return None if parts.repeats else parts


def _period(parts: Parts | None, today: date, looking_back: bool = False) -> Period | None:
    if parts and (parts.names_day or parts.length):
        with suppress(TimeError, ValueError, OverflowError):
            period = periods.from_parts(parts, today, looking_back)
            if looking_back and _may_be_coming(parts, period, today):
                return None
            if looking_back and parts.shift and not parts.weekdays:  # "Three years ago" is no exact day.
                period = days.around(period.first, parts.shift.unit)
            return None if looking_back and period.first > today else period
    return None


def _may_be_coming(parts: Parts, past: Period, today: date) -> bool:
    """Whether words such as "at Easter" fit a nearer time ahead. Then only the model's word says that it is over.

    A weekday does not count, since the last and the next are both near.
    """
    ahead = periods.from_parts(parts, today, False).first - today
    return not parts.weekdays and timedelta() < ahead < today - past.last


def _due_moment(parts: Parts | None, said_at: datetime) -> date | datetime | None:
    """When a commitment is due. Only a single day makes a commitment: "in March" does not."""
    period = _period(parts, said_at.date())
    if parts and period and period.first == period.last >= said_at.date():
        with suppress(TimeError, ValueError, OverflowError):
            return moments.from_parts(parts, said_at, guess=True)
    return None


def _with_date(words: str, phrase: str, period: Period) -> str:
    found = re.search(re.escape(phrase.rstrip(".。")), words, re.IGNORECASE)
    written = _in_digits(period)
    if not found or written in words:
        return words
    end = found.end()
    if words[end - 1 : end + 1].isascii():  # The date follows a whole word, also in "tomorrow's".
        end += len(re.findall(r"^(?:'s\b|[A-Za-z]*)", words[end:])[0])
    return f"{words[:end]} ({written}){words[end:]}"


def _in_digits(period: Period) -> str:
    """A period in digits, which read alike in every language."""
    first, last = period.first, period.last
    if first == last:
        return str(first)
    if first.day == 1 and (last + timedelta(1)).day == 1 and first.year == last.year:
        if first.month == last.month:
            return f"{first:%Y-%m}"
        if (first.month, last.month) == (1, 12):
            return str(first.year)
    return f"{first} – {last}"
