"""Checking a change that the chat model asks for, with the judges that learning uses."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.memory.checks import names_and_numbers, screening
from elroy_like.memory.checks.judges import NOTE_CHARACTERS, Judges, Verdict, line
from elroy_like.memory.learn import evidence, excerpts, proposals
from elroy_like.memory.learn.evidence import Fact
from elroy_like.memory.learn.excerpts import Stretch
from elroy_like.memory.learn.proposals import Proposal
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message

NOT_YOUR_WORDS = "You asked for something to be remembered, and these are not your words."
_LOOK_BACK = 6  # of the user's messages, in which "remember that" may find its fact
_LONG_NOTE_WORDS = 40
_KEPT_SHARE = 0.5  # of a long note's words, that a rewrite must keep


def as_dictated(judges: Judges, words: str, message: Message) -> Fact:
    """The words after "remember that", as they are."""
    is_own = _is_copied(words, excerpts.own_words(message)) and len(words) <= NOTE_CHARACTERS
    (screening.refuse_secret if is_own else screening.refuse_outside_text)(judges, words)
    proposal = proposals.describe(judges, words) if is_own else Proposal(words)
    return Fact(replace(proposal, quote=words), message)


def vet(judges: Judges, proposal: Proposal, said: Sequence[Message]) -> Fact:
    """A model's `remember`. The last of the messages `said` is the user's. If that asks for it, something is kept."""
    last, words = said[-1], proposal.text
    screening.refuse_secret(judges, words)
    message, quote = _source(words, said)
    stretch = Stretch(said, list(dict.fromkeys([message, last])), excerpts.window_of(judges.space))
    is_one_fact = quote and len(words) <= NOTE_CHARACTERS
    [verdict] = judges.supported([words], stretch.written(), stretch.own_lines) if is_one_fact else [Verdict.NO]
    proposal = replace(proposal, quote=quote)
    fact = None
    if verdict:
        fact = evidence.weigh(proposals.completed(judges, proposal, needs_cues=True), message, verdict, stretch)
    if fact and not fact.doubt:
        return fact
    if not is_requested(judges, said, f"Save “{line(words, 200)}”"):
        if fact:
            return fact
        raise ElroyError("Nothing was saved: the user did not say that. Keep to the user's own words.")
    screening.refuse_outside_text(judges, words)
    proposal = replace(proposal, quote=excerpts.own_words(last))
    if _is_copied(words, last.text):  # "Save this recipe: …"
        return Fact(proposal, last, origin="external")
    if reply := next((each for each in stretch.replies_before(last)[-1:] if _is_copied(words, each.text)), None):
        return Fact(proposal, last, [reply], origin="inferred")
    return fact or Fact(proposal, last, doubt=NOT_YOUR_WORDS, origin="inferred")


def check_rewrite(judges: Judges, note: Note, words: str, said: Sequence[Message]) -> None:
    before, after = note.body.splitlines(), words.splitlines()
    differences = list(difflib.ndiff(before, after))
    removed, added = (" ".join(each[2:] for each in differences if each.startswith(sign)) for sign in "-+")
    screening.refuse_secret(judges, added)
    if missing := names_and_numbers.unheard(added, " ".join([note.body, *(message.text for message in said)])):
        raise ElroyError(f"Nothing was changed: the user did not mention {missing[0]}.")
    old_words = text.words(note.body)
    if len(old_words) > _LONG_NOTE_WORDS and len(text.words(words)) < _KEPT_SHARE * len(old_words):
        raise ElroyError("Nothing was changed: most of the memory would be lost. Give its whole text.")
    if not is_requested(judges, said, f"Change “{line(removed, 300)}” to “{line(added, 300)}”"):
        raise ElroyError("Nothing was changed: the user did not ask for that change.")


def is_requested(judges: Judges, said: Sequence[Message], action: str) -> bool:
    """Whether the user's last message calls for an action on their memories."""
    stretch = Stretch(said, said[-1:], excerpts.window_of(judges.space))
    return judges.ask("requested", [f"Action: {action}"], stretch.written()) == [Verdict.SURE]


def _source(words: str, said: Sequence[Message]) -> tuple[Message, str]:
    """The user's recent sentence that shares most with these words. Of equals, the latest."""
    terms = set(text.terms(words))
    recent = [message for message in said if message.role == "user"][-_LOOK_BACK:]
    sentences = [(each, part) for each in reversed(recent) for part in text.sentences(excerpts.own_words(each))]
    return max(sentences, key=lambda each: len(terms.intersection(text.terms(each[1]))), default=(said[-1], ""))


def _is_copied(words: str, source: str) -> bool:
    return " ".join(text.words(words)) in " ".join(text.words(source)) or words in source
