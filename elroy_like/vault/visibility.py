"""What is visible. The index, the context and learning all take their answer from `hidden`."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set

from elroy_like import files
from elroy_like.vault.ids import MessageId, is_note_ref
from elroy_like.vault.notes import Note
from elroy_like.vault.vault import FORGOTTEN, Vault

# Archiving for one of these reasons is housekeeping: it does not say that the fact was wrong.
_HOUSEKEEPING = ("expired", "unused", "rejected")


def read_forgotten(vault: Vault) -> frozenset[str]:
    """The ids of forgotten notes, messages, conversations and imported sources."""
    path = vault.root / FORGOTTEN
    return forgotten_in(path.read_bytes() if path.exists() else b"")


def forgotten_in(content: bytes) -> frozenset[str]:
    ids = set()
    for line in files.decode(content).split("\n"):
        try:
            ids.add(str(json.loads(line)["id"]))
        except (ValueError, TypeError, KeyError):
            continue
    return frozenset(ids)


def is_forgotten(item_id: str, forgotten: Set[str]) -> bool:
    return item_id in forgotten or MessageId(item_id).conversation in forgotten


def hidden(
    marks: Iterable[tuple[str, str]], notes_saying: Callable[[str], Sequence[Note]], forgotten: Set[str]
) -> set[str]:
    """The ids not to serve: what was forgotten, and messages that rest on a note or message that no longer stands.

    `marks` pairs a message's id with a note's ref, which lapses when those words change, or with a note's or a
    message's id. A forgotten conversation is here by its own id; `is_forgotten` extends that to its messages.
    """
    resting_on = defaultdict(list)
    for message, target in marks:
        resting_on[target].append(message)
    invalid = [
        target
        for target in resting_on
        if (not stands(target, notes_saying, forgotten) if is_note_ref(target) else is_forgotten(target, forgotten))
    ]
    result = set(forgotten)
    while invalid:
        for message in resting_on.pop(invalid.pop(), []):
            result.add(message)
            invalid.append(message)
    return result


def stands(
    ref: str,
    notes_saying: Callable[[str], Sequence[Note]],
    forgotten: Set[str] = frozenset(),
    visited: tuple[str, ...] = (),
) -> bool:
    """Whether any note still has `ref`'s text. Any will do, since a note without an id gets another if renamed."""
    for note in notes_saying(ref):
        if note.id in forgotten or note.id in visited or note.status == "superseded":
            continue
        if note.status != "archived" or note.get("archived_because") in _HOUSEKEEPING:
            return True
        if (merged := note.get("merged_into")) and stands(merged, notes_saying, forgotten, (*visited, note.id)):
            return True
    return False
