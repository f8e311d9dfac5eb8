"""Checking a change that the chat model asks for, against what the user said."""

import difflib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from elroy_like import text
from elroy_like.errors import ElroyError, ModelError
from elroy_like.memory.checks import names_and_numbers, privacy
from elroy_like.memory.checks.judges import NOTE_CHARACTERS, Judges, Verdict, line
from elroy_like.memory.learn import evidence, excerpts
from elroy_like.memory.learn.evidence import Fact
from elroy_like.memory.learn.excerpts import Excerpt
from elroy_like.models.learning import KeepOut, Proposal, Said, Stretch
from elroy_like.times import finding
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message

NOT_YOUR_WORDS = "You asked for something to be remembered, and these are not your words."
_LOOK_BACK = 6  # how many of the user's messages "remember that" may point to
_LONG_NOTE_WORDS = 40
_KEPT_SHARE = 0.5  # how much of a long note a rewrite must keep


def as_dictated(judges: Judges, words: str, message: Message) -> Fact:
    """The fact for the words after "remember that", which are kept as they are."""
    is_own = _is_copied(words, excerpts.own_words(message)) and len(words) <= NOTE_CHARACTERS
    if not is_own:
        privacy.refuse_outside_text(judges, words)
        return Fact(Proposal(words, quote=words), message)
    privacy.refuse_key(words)
    return Fact(with_traits(judges, Proposal(words, quote=words)), message)


def check_remember(judges: Judges, proposal: Proposal, messages: Sequence[Message], known: Sequence[Note]) -> Fact:
    """The fact for a model's `remember` call, which had the `known` memories before it.

    The model is believed if its words, names and numbers have a source. Otherwise the user must have asked for it.
    """
    last, words = messages[-1], proposal.text
    privacy.refuse_key(words)
    message, quote = _source(words, messages)
    keep_out = privacy.read_quickly(judges, excerpts.own_words(message))
    if keep_out not in (KeepOut.NOTHING, KeepOut.SECRET):
        raise ElroyError("Nothing was saved, since the user put that off the record.")
    if keep_out is KeepOut.SECRET and verdict_on(judges, messages, f"Save “{line(words, 200)}”") is not Verdict.SURE:
        raise privacy.SecretError
    excerpt = Excerpt(messages, list(dict.fromkeys([message, last])), excerpts.window_of(judges.space))
    proposal, fact = replace(proposal, quote=quote), None
    is_one_fact = len(words) <= NOTE_CHARACTERS and not text.is_bare_question(words)
    if is_one_fact and text.overlap(words, quote):
        fact = evidence.as_fact(with_traits(judges, proposal), message, excerpt, known)
        if not fact.doubt and evidence.may_be_pasted(fact) and privacy.holds_instruction(judges, words):
            return replace(fact, doubt=evidence.MAY_BE_PASTED)
    replies = excerpt.replies_before(last)
    is_from_reply = bool(replies) and _is_copied(words, replies[-1].text) and not _is_copied(words, message.text)
    if fact and not (fact.doubt or (is_from_reply and len(text.sentences(words)) > 1)):
        return fact
    if verdict_on(judges, messages, f"Save “{line(words, 200)}”") is not Verdict.SURE:
        if fact:
            return fact
        raise ElroyError("Nothing was saved. A memory has to keep close to words that were really said.")
    privacy.refuse_outside_text(judges, words)
    proposal = replace(proposal, quote=excerpts.own_words(last))
    if _is_copied(words, last.text):  # "Save this recipe: …"
        return Fact(proposal, last, origin="external")
    if is_from_reply:
        return Fact(proposal, last, [replies[-1]], origin="inferred")
    return fact or Fact(proposal, last, doubt=NOT_YOUR_WORDS, origin="inferred")


def check_rewrite(judges: Judges, note: Note, words: str, messages: Sequence[Message]) -> None:
    """Raise an error unless the user asked for the note to be changed to these words."""
    diff = list(difflib.ndiff(note.body.splitlines(), words.splitlines()))
    removed = " ".join(row.removeprefix("- ") for row in diff if row.startswith("- "))
    added = " ".join(row.removeprefix("+ ") for row in diff if row.startswith("+ "))
    privacy.refuse_key(added)
    if missing := names_and_numbers.missing_from(added, " ".join([note.body, *(message.text for message in messages)])):
        raise ElroyError(f"Nothing was changed, since no message mentions {missing[0]}.")
    old_words = text.words(note.body)
    if len(old_words) > _LONG_NOTE_WORDS and len(text.words(words)) < _KEPT_SHARE * len(old_words):
        raise ElroyError("Nothing was changed: most of the memory would be lost. Give its whole text.")
    if verdict_on(judges, messages, f"Change “{line(removed, 300)}” to “{line(added, 300)}”") is not Verdict.SURE:
        raise ElroyError("Nothing was changed, since the message does not clearly ask for that change.")


def verdict_on(judges: Judges, messages: Sequence[Message], action: str) -> Verdict:
    """Whether the user's last message calls for an action on their notes."""
    excerpt = Excerpt(messages, messages[-1:], excerpts.window_of(judges.space))
    return judges.ask("requested", [f"Action: {action}"], excerpt.as_text())[0]


def with_traits(judges: Judges, proposal: Proposal) -> Proposal:
    """Have the model add what a tool is not given: the times that a note names, and cues if it has none."""
    if not proposal.cues or finding.find(proposal.text):
        with suppress(ModelError):
            stretch = Stretch([Said("", "user", line(proposal.text), is_new=True)], is_one_note=True)
            for read in judges.learn(stretch).proposals[:1]:
                given = replace(proposal, priority=proposal.priority or read.priority, cues=proposal.cues or read.cues)
                return replace(given, type=read.type, past=read.past, due=read.due, until=read.until)
    return proposal


def _source(words: str, messages: Sequence[Message]) -> tuple[Message, str]:
    """The user's recent sentence that shares most with these words, and its message. The latest wins a tie."""
    recent = [message for message in messages if message.role == "user"][-_LOOK_BACK:]
    sentences = [(turn, part) for turn in reversed(recent) for part in text.sentences(excerpts.own_words(turn))]
    return max(sentences, key=lambda pair: text.overlap(words, pair[1]), default=(messages[-1], ""))


def _is_copied(words: str, source: str) -> bool:
    return " ".join(text.words(words)) in " ".join(text.words(source)) or words in source
