"""The file edits of a forget, and the ids that it adds to `forgotten.jsonl`."""

from collections.abc import Collection, Iterable, Sequence, Set

from elroy_like.forget.finding import trimming
from elroy_like.forget.finding.matching import TextMatcher
from elroy_like.forget.finding.trimming import Trim
from elroy_like.vault import changes, notes, transcripts, visibility
from elroy_like.vault.changes import Edit
from elroy_like.vault.ids import MessageId, is_message_id
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace


def for_trims(space: Workspace, trims: Sequence[Trim], matcher: TextMatcher, live: Sequence[Note]) -> list[Edit]:
    """The edits that shorten these notes, and rename any whose file name gives the fact away."""
    edits = []
    taken = {note.path for note in live}
    for trim in trims:
        note = trim.note
        content = trim.applied(space.vault.locate(note.path).read_bytes())
        path = trimming.fresh_name(note.path, content, matcher, taken)
        taken.add(path)
        if path == note.path:
            edits.append(Edit(path, content, note.digest))
        else:
            edits += [Edit(path, content), changes.remove(note)]
    return edits


def new_ids_for_copies(
    space: Workspace, deleted: Sequence[Note], live: Sequence[Note], changing: Collection[str]
) -> list[Edit]:
    """Give copies of the deleted notes ids of their own, or they would be hidden along with their originals."""
    ids = own_ids(deleted)
    copies = [note for note in live if note.get("id") in ids and note.path not in changing and note.id not in ids]
    plans = [changes.revise(space.vault.root, note, space.now(), {"id": note.id}) for note in copies]
    return [edit for plan in plans for edit in plan.edits]


def own_ids(deleted: Iterable[Note]) -> set[str]:
    """The ids to list as forgotten. One made from a path is left out: it hashes a name, and would hide later notes."""
    return {note.id for note in deleted if note.id != notes.id_from_path(note.path)}


def import_keys(deleted: Iterable[Note]) -> set[str]:
    """What tells an import that it has these notes before it, though their source has moved or they have no id."""
    values = ((note.get("source_hash"), note.id if note.id != note.get("id") else "") for note in deleted)
    return {visibility.import_key(value) for pair in values for value in pair if value}


def without_covered(ids: Set[str]) -> frozenset[str]:
    """These ids, less the messages whose whole conversation is among them."""
    return frozenset(key for key in ids if not is_message_id(key) or MessageId(key).conversation not in ids)


def open_conversations(space: Workspace, ids: Iterable[str]) -> frozenset[str]:
    """The conversations among these that a chat has open. Their files stay, so that the chat can go on."""
    return frozenset(key for key in ids if transcripts.is_open(space.vault, key))
