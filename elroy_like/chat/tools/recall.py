"""The model's own `recall`."""

from elroy_like.chat.tools.tool import Outcome, ToolContext
from elroy_like.memory.recall import recalling, relevance


def recall(context: ToolContext, query: str) -> Outcome:
    """Search the user's memories, agenda, documents and past conversations. Relevant ones are already recalled for
    each message, so use this only to look for something else."""
    hits = relevance.plausible(
        context.space, recalling.search(context.space, query, 12, without=frozenset([context.message.id]))
    )
    new = [hit for hit in hits if hit.id not in context.held]
    if new:
        return Outcome("", hits=new)
    return Outcome("Nothing more: what matches is already above. Answer with that." if hits else "Nothing matches.")
