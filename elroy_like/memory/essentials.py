"""The memories that a reply must always respect: allergies, conditions and diets, and the user's name.

A note that was typed or imported has no priority, and no chat model has read it. So the embedder picks these out.
"""

from elroy_like import prompts
from elroy_like.errors import ElroyError
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

_LEAST_ALIKE = 0.35  # cosine with the nearest essential example. One in a hundred of LoCoMo's facts passes.


def find(space: Workspace) -> list[Note]:
    """The essential memories, the surest first. A memory with `priority: low`, or of outside text, is never one."""
    if not space.catalogue.has_memories():
        return []
    try:
        space.vectors.refresh(may_put_off=("agenda", "document", "message"))  # An allergy is worth the wait.
        ids, vectors = space.vectors.of_memories()
        groups = [space.models.embedder.embed(lines.splitlines()) for _, lines in prompts.examples("essentials")]
    except (ElroyError, OSError) as error:
        space.reporter.notice(f"The profile holds only the memories with a high priority. {error}")
        return []
    if not ids:
        return []
    essential, other = ((vectors @ examples.T).max(axis=1) for examples in groups)
    leads = {key: near - far for key, near, far in zip(ids, essential, other, strict=True) if near >= _LEAST_ALIKE}
    chosen = sorted((key for key in leads if leads[key] > 0), key=lambda key: -leads[key])
    notes = [note for note in map(space.catalogue.items(chosen).get, chosen) if isinstance(note, Note)]
    own = [note for note in notes if note.origin != "external" and note.priority != "low" and not note.journal_day]
    return [note for note in own if note.status_on(space.today()) == "active"]
