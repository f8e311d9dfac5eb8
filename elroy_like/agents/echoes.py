"""Keeping another program from storing again what the user had forgotten, and what it still has in its own context."""

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.forget.finding.matching import Facts
from elroy_like.history import forgets
from elroy_like.memory.checks import repetition
from elroy_like.vault import visibility
from elroy_like.vault.git.git_log import History
from elroy_like.workspace import Workspace


def without_the_forgotten(space: Workspace, reply: str, in_context: set[str]) -> str:
    """An agent's reply without the sentences that repeat the forgotten items that it has `in_context`.

    Git tells what those said. If one was purged nothing does, and no sentence can be kept.
    """
    lost = forgets.lost_sentences(History(space.vault))
    facts = [fact for key in in_context for fact in lost.get(key, ())] if in_context <= lost.keys() else []
    parts = text.sentences(reply)
    kept = [part for part in parts if facts and not any(repetition.repeats(fact, part) for fact in facts)]
    return reply if kept == parts else "\n".join(kept)


def refuse_the_forgotten(space: Workspace, words: str) -> None:
    lost = forgets.lost_sentences(History(space.vault)) if visibility.read_forgotten(space.vault) else {}
    if Facts(fact for facts in lost.values() for fact in facts).matches(words):
        raise ElroyError("That was not stored. If the user wants it kept, they can use: elroy-like remember")
