"""The model's tools for changing memories, and "remember that…" for a model that has no tools.

Whatever the model passes is checked against what the user said, as in learning.
"""

from dataclasses import replace
from typing import Literal

from elroy_like import text as texts
from elroy_like.chat.tools import Outcome, Scene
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


def remember(
    scene: Scene,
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
    return _outcome(*_store(scene, dictation.vet(proposal, _exchanges(scene), scene.space.now())))


def update_memory(scene: Scene, id: str, text: str) -> Outcome:
    """Replace a memory's whole text, when the user corrects it."""
    space = scene.space
    note = _live(scene, id)
    said = relative.absolute(screening.own_words(scene.message.text), space.today())
    words = texts.printable(text).strip()
    words = words if "\n" in note.body else relative.absolute(words, space.today())
    if words == note.body:
        return Outcome("It already says that.")
    if rivalry.contradicts(words, note.body) and rivalry.contradicts(said, note.body):  # a change, not a slip
        return remember(scene, words, replaces=note.id)
    corrections.check_rewrite(note, words, said)
    kept = [name for name in note.get_list("entities") if name not in note.body or name in words]
    fields: dict[str, object] = {"sources": [*note.get_list("sources"), scene.message.id]}
    if kept != note.get_list("entities"):
        fields["entities"] = list(dict.fromkeys([*kept, *traits.entities(words)])) or None
    if note.get("quote"):  # the old one would bring back what was corrected
        fields["quote"] = None if screening.has_secret(said) else texts.shorten(said, 200)
    return Outcome.of("Updated.", memories.update(space, note, words, fields, scene.author))


def archive_memory(scene: Scene, id: str) -> Outcome:
    """Archive a memory that the user says no longer holds."""
    note = _live(scene, id)
    recalled = [item for item in scene.held.values() if isinstance(item, Note) and item.kind == "memory"]
    said = screening.own_words(scene.message.text)
    # Those archived earlier in the turn still compete, or each next best would pass in its turn.
    corrections.check_archive(note, said, scene.space.catalogue.notes("memory", ["active", "archived"]), recalled)
    return Outcome("Archived.", [memories.archive(scene.space, note, scene.author).receipt])


def remember_that(scene: Scene) -> Outcome | None:
    if not (words := dictation.dictated(scene.message.text)):
        return None
    fact = dictation.as_dictated(words, Exchange(scene.message), scene.space.now())
    fact = replace(fact, proposal=replace(fact.proposal, cues=cues.write(scene.space, fact.text)))
    settled, receipts = _store(scene, fact)
    replies = ("I'll remember that.", "我记住了。") if receipts else ("I already know that.", "我已经记得了。")
    return Outcome(replies[texts.is_unspaced(words)], receipts, stated=[settled.note])


def _store(scene: Scene, fact: Fact) -> tuple[Settlement, list[Receipt]]:
    space = scene.space
    with space.vault.lock():
        space.catalogue.refresh()
        settled = reconciling.settle(space, fact, space.catalogue.notes("memory"), requested=True)
        change = Change(
            "remember", settled.subject, settled.edits, scene.author.actor, cites=(scene.conversation.path,)
        )
        receipts = [space.apply(change)] if settled.edits else []
    # The turn marks its own message. The fact may also stand in earlier ones.
    if list(fact.sources) != [scene.message.id]:
        scene.conversation.log(*learning.marks(scene.conversation.transcript, fact, settled.note))
    return settled, receipts


def _outcome(settled: Settlement, receipts: list[Receipt]) -> Outcome:
    result = _RESULTS.get(settled.verb, "Saved as {id}.").format(id=settled.note.id)
    return Outcome(result, receipts, stated=[settled.note])


def _exchanges(scene: Scene) -> list[Exchange]:
    scene.space.catalogue.refresh()
    hidden = scene.conversation.hidden() - {scene.message.id}
    return learning.exchanges_of(scene.conversation.transcript, hidden)


def _live(scene: Scene, wanted: str) -> Note:
    note = scene.space.catalogue.resolve_note(wanted, "memory")
    if note.status != "active":
        raise ElroyError(f"{note.id} is {note.status}, so it was left as it is.")
    return note


TOOLS = (remember, update_memory, archive_memory)
SHORTCUTS = (remember_that,)
