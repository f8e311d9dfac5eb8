"""Checking proposals: code finds the quote, the names and the numbers, and a separate call judges the meaning."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

import regex

from elroy_like import text
from elroy_like.memory import projects
from elroy_like.memory.checks import names_and_numbers, repetition, screening
from elroy_like.memory.checks.judges import NOTE_CHARACTERS, Judges, Verdict, line
from elroy_like.memory.learn import dating, excerpts, proposals
from elroy_like.memory.learn.excerpts import Excerpt
from elroy_like.memory.learn.outcomes import Outcome, Result
from elroy_like.memory.learn.proposals import Proposal
from elroy_like.vault.notes import Note
from elroy_like.vault.records import ToolRecord
from elroy_like.vault.transcripts import Message, Transcript

MOST_FOR_A_MESSAGE = 12
UNSURE = "The model was not sure that you said this."
INFERRED = "The model concluded this. You did not say it."
MAY_BE_PASTED = "It is a standing instruction in a long message, so it may have been pasted."
_AGREED_CHARACTERS = 1500  # A how-to may hold commands.
_QUOTE_CHARACTERS = 300
_QUOTED_SHARE = 0.6  # how many of a loose quote's words must be in the user's sentences
_TYPED_CHARACTERS = 600  # A longer message may hold pasted text.
_CONFIDENCE_BY_ORIGIN = {"user": 1.0, "external": 1.0, "inferred": 0.7}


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
        proposal, dated = self.proposal, dating.resolve(self.proposal, said_at)
        kind = proposal.type if proposal.type in proposals.TYPES else "fact"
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
            "entities": names_and_numbers.entities(proposal.text, proposal.entities),
            "cues": proposals.clean_cues(proposal.cues),
            "expires": dated.expires,
            "agenda_offer": dated.due,
            "sources": [*(note.id for note in self.cited), *(source.id for source in (*self.replies, self.message))],
            "quote": text.shorten(proposal.quote, _QUOTE_CHARACTERS),
        }


def check(
    judges: Judges, proposed: Sequence[Proposal], excerpt: Excerpt, known: Sequence[Note]
) -> tuple[list[Fact], list[Outcome]]:
    """The facts in the order in which they were said, and why the other proposals were dropped."""
    quoted: list[tuple[Proposal, Message]] = []
    dropped = []
    counts: Counter[Message] = Counter()
    # Copying a quote takes a small model seconds. Of one message that is all the user's, code can pick the sentence.
    is_one_plain_message = list(map(excerpts.own_words, excerpt.targets)) == [excerpt.targets[0].text.strip()]
    for proposal in proposed:
        least = 0 if is_one_plain_message and not proposal.quote else _QUOTED_SHARE
        message, quote = find_quote(proposal.quote or proposal.text, excerpt.targets, least)
        counts[message] += 1
        result = Result.TOO_MANY if counts[message] > MOST_FOR_A_MESSAGE else _reason_to_drop(proposal, quote)
        if result:
            dropped.append(Outcome(message.local_id, result))
        else:
            quoted.append((replace(proposal, quote=quote), message))
    verdicts = judges.supported([proposal.text for proposal, _ in quoted], excerpt.as_text(), excerpt.own_lines)
    facts = []
    for (proposal, message), verdict in zip(quoted, verdicts, strict=True):
        if verdict is Verdict.NO:
            dropped.append(Outcome(message.local_id, Result.UNSUPPORTED))
        else:
            complete = _with_checked_type(judges, proposals.with_missing_traits(judges, proposal))
            facts.append(as_fact(complete, message, verdict, excerpt, known))
    return sorted(facts, key=lambda fact: excerpt.targets.index(fact.message)), dropped


def with_projects(judges: Judges, facts: Sequence[Fact]) -> list[Fact]:
    """Give each fact that was told to an agent to its project, unless it is surely about the person.

    Of those, how the user likes to work is shared with every agent, and the rest is private.
    """

    def surely(prompt: str, asked: Sequence[Fact]) -> list[Fact]:
        verdicts = judges.ask(prompt, [line(fact.proposal.text) for fact in asked])
        return [fact for fact, verdict in zip(asked, verdicts, strict=True) if verdict is Verdict.SURE]

    told = [fact for fact in facts if fact.message.project and fact.proposal.type not in proposals.AGREED_TYPES]
    general = surely("personal", told)
    shared = surely("working", [fact for fact in general if fact.origin == "user" and not fact.cited])
    return [
        replace(fact, is_shared=fact in shared) if fact in general else replace(fact, project=fact.message.project)
        for fact in facts
    ]


def is_on_agenda(transcript: Transcript, fact: Fact) -> bool:
    """Whether a fact only restates what a tool call for its message did to the agenda or a list."""
    calls = transcript.of_type(ToolRecord)
    done = [call for call in calls if call.changed_agenda and call.message == fact.message.local_id]
    words = " ".join(f"{call.name} {call.arguments}" for call in done)
    is_restated = bool(done) and repetition.has_half_of(words, fact.proposal.text)
    return is_restated and fact.proposal.priority != "high"


def _with_checked_type(judges: Judges, proposal: Proposal) -> Proposal:
    """Make a doubtful instruction a fact. Instructions enter the profile, and a small model sees too many."""
    is_mistyped = proposal.type == "instruction" and judges.ask("instruction", [line(proposal.text)]) == [Verdict.NO]
    return replace(proposal, type="fact") if is_mistyped else proposal


def as_fact(
    proposal: Proposal, message: Message, verdict: Verdict, excerpt: Excerpt, known: Sequence[Note] = ()
) -> Fact:
    """The fact for a proposal that the judge did not turn down, with its sources and any reason for review."""
    missing = names_and_numbers.missing_from(proposal.text, excerpt.all_words)
    wanted = " ".join(missing)
    cited = [note for note in known if len(names_and_numbers.missing_from(wanted, note.body)) < len(missing)][:2]
    missing = names_and_numbers.missing_from(wanted, " ".join(note.body for note in cited))
    if missing and verdict is Verdict.SURE and _is_translated(proposal.text, excerpt.all_words):
        # Its names cannot be checked, and a memory is to be in the user's language anyway.
        proposal, missing = replace(proposal, text=_sentences_around(proposal.quote, message)), []
    if excerpt.has_several_speakers and message.speaker and message.speaker not in proposal.text:
        proposal = replace(proposal, text=f"{message.speaker}: {proposal.text}")
    borrowed = set(text.terms(proposal.text)) - set(text.terms(message.text))
    replies = excerpt.replies_before(message) if proposal.type in proposals.AGREED_TYPES else []
    fact = Fact(proposal, message, [reply for reply in replies if borrowed & set(text.terms(reply.text))], cited=cited)
    if missing:
        return replace(fact, doubt=f"You did not mention {text.shorten(', '.join(missing), 100)}.", origin="inferred")
    if proposal.inferred or verdict is not Verdict.SURE:
        return replace(fact, doubt=INFERRED if proposal.inferred else UNSURE, origin="inferred")
    may_be_pasted = len(message.text) > _TYPED_CHARACTERS or excerpt.has_several_speakers
    return replace(fact, doubt=MAY_BE_PASTED) if may_be_pasted and proposal.type == "instruction" else fact


def find_quote(quote: str, messages: Sequence[Message], least_share: float = _QUOTED_SHARE) -> tuple[Message, str]:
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
    if not (spans and (wanted := set(text.terms(quote)))):
        return messages[-1], ""
    shares = [len(wanted.intersection(text.terms(span))) / len(wanted) for _, span in spans]
    message, span = spans[shares.index(max(shares))]
    return message, span if max(shares) >= least_share else ""


def _reason_to_drop(proposal: Proposal, quote: str) -> Result | None:
    if not quote:
        return Result.NO_QUOTE
    if screening.has_key(f"{proposal.text}\n{quote}"):
        return Result.SECRET
    if text.is_bare_question(proposal.text):
        return Result.UNSUPPORTED
    limit = _AGREED_CHARACTERS if proposal.type in proposals.AGREED_TYPES else NOTE_CHARACTERS
    return Result.TOO_LONG if len(proposal.text) > limit else None


def _spans(words: str) -> list[str]:
    """Each sentence of a text, and then each two in a row."""
    sentences = text.sentences(words)
    return [*sentences, *map(" ".join, pairwise(sentences))]


def _is_translated(words: str, conversation: str) -> bool:
    own = set(text.words(words))
    return 3 * len(own & set(text.words(conversation))) < len(own)


def _sentences_around(quote: str, message: Message) -> str:
    spans = _spans(excerpts.own_words(message))
    return text.shorten(next((span for span in spans if quote in span), quote), NOTE_CHARACTERS)
