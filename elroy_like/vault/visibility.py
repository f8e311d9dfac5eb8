"""What is visible. The index, the context and learning all take their answer from `hidden`."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set

from elroy_like import files, text
from elroy_like.vault.ids import MessageId, is_message_id, is_note_ref
from elroy_like.vault.notes import CONFLICT_MARK, Note
from elroy_like.vault.vault import FORGOTTEN, Vault

# Archiving for one of these reasons is housekeeping: it does not say that the fact was wrong.
_HOUSEKEEPING = ("expired", "unused", "rejected")
_OUR_NAME = re.compile(r"(?:\d{4}-\d\d-\d\d-[0-9a-f]{6}|[a-z]+-[0-9a-f]{12})\b")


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
    """Whether an item is forgotten. A message also is if its conversation is, or the one that its file is a copy of."""
    if item_id in forgotten or not is_message_id(item_id):
        return item_id in forgotten
    conversation, local = MessageId(item_id).conversation, MessageId(item_id).local
    original = original_of(conversation)
    return not forgotten.isdisjoint((conversation, original, MessageId.of(original, local)))


def original_of(conversation: str) -> str:
    """The conversation that a file is a copy of, if its name is one that file syncing programs give. Else itself."""
    ours = _OUR_NAME.match(conversation)
    return ours[0] if ours else CONFLICT_MARK.sub("", conversation)


def import_key(value: str) -> str:
    """What `forgotten.jsonl` lists to keep an import from bringing back a note that has no id of its own there."""
    return f"import:{files.digest(value)[:10]}"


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


def other_sentences(message: str, changed: Iterable[Note]) -> str:
    """A message without the sentences that share a word with the notes that it stated, and that have changed since.

    It is empty if a note has nothing in common with any sentence, since then each may have stated it.
    """
    parts = text.sentences(message)
    kept = list(parts)
    for note in changed:
        stating = [part for part in parts if text.overlap(part, f"{note.body} {note.get('quote')}")]
        kept = [part for part in kept if stating and part not in stating]
    return " ".join(kept)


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
