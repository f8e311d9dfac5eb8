"""Keeping another program from storing again what the user had forgotten, and what it still has in its own context."""

from elroy_like import text
from elroy_like.agents import faults
from elroy_like.errors import ElroyError
from elroy_like.forget.finding.matching import Facts
from elroy_like.history import lineage
from elroy_like.memory.checks import repetition
from elroy_like.sources import agent_log
from elroy_like.vault import transcripts, visibility
from elroy_like.vault.git.git_log import History
from elroy_like.workspace import Workspace

_LEFT_OUT = (
    "Sentences of an agent's reply were not stored, since it still knows something that was erased for good."
    " Start a new conversation with the agent."
)


def without_the_forgotten(
    space: Workspace, conversation: str, reply: str, forgotten: set[str], perhaps_cut: set[str]
) -> str:
    """An agent's reply without the sentences that may repeat what these items of its context have lost.

    Git tells what those said. Nothing tells what a purged one said, so then a sentence is kept only if all its words
    are in the conversation already.
    """
    lost = lineage.lost_sentences(History(space.vault))
    facts = [fact for key in forgotten | perhaps_cut for fact in lost.get(key, ())]
    parts = text.sentences(reply)
    kept = [part for part in parts if not any(repetition.repeats(fact, part) for fact in facts)]
    if not forgotten <= lost.keys():
        known = _terms_in(space, conversation)
        safe = [part for part in kept if known.issuperset(text.terms(part))]
        if safe != kept:
            faults.record(ElroyError(_LEFT_OUT))
        kept = safe
    return reply if kept == parts else "\n".join(kept)


def _terms_in(space: Workspace, conversation: str) -> set[str]:
    path = agent_log.path_of(space, conversation)
    messages = transcripts.read(space.vault, path).messages if path else []
    return {term for message in messages for term in text.terms(message.text)}


def refuse_the_forgotten(space: Workspace, words: str) -> None:
    lost = lineage.lost_sentences(History(space.vault)) if visibility.read_forgotten(space.vault) else {}
    if Facts(fact for facts in lost.values() for fact in facts).matches(words):
        raise ElroyError("That was not stored. If the user wants it kept, they can use: elroy-like remember")
