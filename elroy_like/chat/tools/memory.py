"""The model's tools for changing memories.

Whatever the model passes is checked against what the user said, as in learning.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from elroy_like import text as texts
from elroy_like.chat.tools import naming
from elroy_like.chat.tools.tool import Function, Outcome, ToolContext
from elroy_like.errors import ElroyError
from elroy_like.memory import (
    corrections,
    cues,
    dictation,
    learning,
    memories,
    reconciling,
    relative,
    rivalry,
    screening,
    traits,
)
from elroy_like.memory.evidence import Fact
from elroy_like.memory.proposals import Exchange, Proposal
from elroy_like.memory.reconciling import Settlement
from elroy_like.vault.changes import Change
from elroy_like.vault.notes import Note
from elroy_like.vault.writing import Receipt

_RESULTS = {
    "": "Already known, as {id}.",
    "For review": "Not active yet: {id} waits for the user's /review.",
    "Supersede": "Saved as {id}, in place of the memory that it contradicts.",
}
_REPLIES = {
    "": ("I already know that.", "我已经记得了。"),
    "For review": ("That waits for your /review before I rely on it.", "这条要等你用 /review 确认。"),
}


def remember(
    context: ToolContext,
    text: str,
    priority: Literal["high", "medium", "low"] | None = None,
    cues: list[str] | None = None,
    replaces: str | None = None,
) -> Outcome:
    """Save one lasting fact, close to the user's words. High priority is for what matters in every conversation.
    cues: tasks in which it would matter. replaces: the id of a memory that stopped being true."""
    words = texts.printable(text).strip()
    if not words:
        raise ElroyError("There is nothing to remember. Give the words to keep.")
    proposal = Proposal(words, "", priority=priority or "", cues=cues or (), replaces=replaces or "")
    return _outcome(context, *_store(context, dictation.vet(proposal, _exchanges(context), context.space.now())))


def update_memory(context: ToolContext, id: str, text: str) -> Outcome:
    """Replace a memory's whole text, when the user corrects it."""
    space = context.space
    note = _live(context, id)
    said = relative.absolute(screening.own_words(context.message.text), space.today())
    words = texts.printable(text).strip()
    words = words if "\n" in note.body else relative.absolute(words, space.today())
    if words == note.body:
        return Outcome("It already says that.", stated=[note], reply="The memory already says that.")
    if rivalry.contradicts(words, note.body) and rivalry.contradicts(said, note.body):  # a change, not a slip
        return remember(context, words, replaces=note.id)
    corrections.check_rewrite(note, words, said)
    kept = [name for name in note.get_list("entities") if name not in note.body or name in words]
    fields: dict[str, object] = {"sources": [*note.get_list("sources"), context.message.id]}
    if kept != note.get_list("entities"):
        fields["entities"] = list(dict.fromkeys([*kept, *traits.entities(words)])) or None
    if note.get("quote"):  # the old one would bring back what was corrected
        fields["quote"] = None if screening.has_secret(said) else texts.shorten(said, 200)
    saved = memories.update(space, note, words, fields, context.author)
    return Outcome("Updated.", [saved.receipt], stated=[saved.note], reply="I corrected that memory.")


def archive_memory(context: ToolContext, id: str) -> Outcome:
    """Archive a memory that the user says no longer holds."""
    note = _live(context, id)
    recalled = [item for item in context.held.values() if isinstance(item, Note) and item.kind == "memory"]
    said = screening.own_words(context.message.text)
    # Those archived earlier in the turn still compete, or each next best would pass in its turn.
    corrections.check_archive(note, said, context.space.catalogue.notes("memory", ["active", "archived"]), recalled)
    receipt = memories.archive(context.space, note, context.author).receipt
    return Outcome("Archived.", [receipt], reply="I archived that memory.")


def remember_as_dictated(context: ToolContext, words: str) -> Outcome:
    fact = dictation.as_dictated(words, Exchange(context.message), context.space.now())
    fact = replace(fact, proposal=replace(fact.proposal, cues=cues.write(context.space, fact.text)))
    return _outcome(context, *_store(context, fact))


def _store(context: ToolContext, fact: Fact) -> tuple[Settlement, list[Receipt]]:
    space = context.space
    with space.vault.lock():
        space.catalogue.refresh()
        settled = reconciling.settle(space, fact, space.catalogue.notes("memory"), requested=True)
        change = Change(
            "remember", settled.subject, settled.edits, context.author.actor, cites=(context.conversation.path,)
        )
        receipts = [space.apply(change)] if settled.edits else []
    # The turn marks its own message. The fact may also stand in earlier ones.
    if list(fact.sources) != [context.message.id]:
        context.conversation.log(*learning.marks(context.conversation.transcript, fact, settled.note))
    return settled, receipts


def _outcome(context: ToolContext, settled: Settlement, receipts: list[Receipt]) -> Outcome:
    result = _RESULTS.get(settled.verb, "Saved as {id}.").format(id=settled.note.id)
    reply = context.in_language(*_REPLIES.get(settled.verb, ("I'll remember that.", "我记住了。")))
    return Outcome(result, receipts, stated=[settled.note], reply=reply)


def _exchanges(context: ToolContext) -> list[Exchange]:
    context.space.catalogue.refresh()
    hidden = context.conversation.hidden() - {context.message.id}
    return learning.exchanges_of(context.conversation.transcript, hidden)


def _live(context: ToolContext, wanted: str) -> Note:
    try:
        note = context.space.catalogue.resolve_note(wanted, "memory")
    except ElroyError:
        if not (closest := naming.closest(wanted, memories.live(context.space), lambda each: each.body[:2000])):
            raise ElroyError("No single memory has that id or those words. /list shows them all.") from None
        note = closest
    if note.status != "active":
        raise ElroyError(f"{note.id} is {note.status}, so it was left as it is.")
    return note


WRITING: Sequence[Function] = (remember, update_memory, archive_memory)
