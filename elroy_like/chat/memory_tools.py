"""The model's tools for changing memories, and "remember that…" for a model that has no tools."""

import re
from typing import Literal

from elroy_like.chat.tools import Outcome, Scene
from elroy_like.memory import memories

_REMEMBER = re.compile(r"\W*(?:please |请)?(?:remember(?: that|:|,)|记住[：:，,]?)\s*(.+)", re.IGNORECASE | re.DOTALL)


def remember(scene: Scene, text: str, priority: Literal["high", "medium", "low"] | None = None) -> Outcome:
    """Save one lasting fact that the user stated. High priority is for what matters in every conversation."""
    saved = memories.remember(scene.space, text, {"priority": priority, "sources": [scene.message.id]}, scene.author)
    return Outcome.of(f"Saved as {saved.note.id}.", saved)


def update_memory(scene: Scene, id: str, text: str) -> Outcome:
    """Replace a memory's whole text, when the user corrects it."""
    note = scene.space.catalogue.resolve_note(id, "memory")
    return Outcome.of("Updated.", memories.update(scene.space, note, text, {}, scene.author))


def archive_memory(scene: Scene, id: str) -> Outcome:
    """Archive a memory that the user says no longer holds."""
    note = scene.space.catalogue.resolve_note(id, "memory")
    return Outcome("Archived.", [memories.archive(scene.space, note, scene.author).receipt])


def remember_that(scene: Scene) -> Outcome | None:
    if not (match := _REMEMBER.fullmatch(scene.message.text)):
        return None
    saved = memories.remember(scene.space, match[1], {"sources": [scene.message.id]}, scene.author)
    return Outcome.of("I'll remember that.", saved)


TOOLS = (remember, update_memory, archive_memory)
SHORTCUTS = (remember_that,)
