"""The memories that an item rests on, and whether they still read as they did."""

from collections import Counter
from collections.abc import Sequence

from elroy_like import text
from elroy_like.memory import store
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace, with_one_scan

_MAX_LINKS = 3
_RARE_UP_TO = 3  # a word is rare if no more memories than this have it
_BODY_SEARCHED = 2000  # characters
# Words that many errands and many memories have, and that tie neither to the other.
_COMMON = frozenset(
    text.terms(
        """add ask back book bring buy call cancel change check clean collect email find finish fix get give go good
        home like live look make meet need new next old order pay phone pick plan put read remember renew return ring
        see send set start take tell text thing time try use user visit want work write day week month year today
        tomorrow morning evening night appointment 电话 打电 预约 记得 明天 今天 喜欢 用户 一下"""
    )
)


def suggest(space: Workspace, title: str) -> list[str]:
    """Refs of the few live memories that share a rare word with a title. It needs no model."""
    wanted = {term for term in text.terms(title) if len(term) > (1 if text.is_unspaced(term) else 2)} - _COMMON
    shared: dict[str, set[str]] = {}
    for note in (note for note in (store.live(space) if wanted else ()) if not note.journal_day):
        content = text.fold(f"{note.name} {note.body[:_BODY_SEARCHED]}")
        if any(term[:-1] in content for term in wanted):  # a rough test first, since stemming is slow
            shared[note.ref] = wanted.intersection(text.terms(content))
    counts = Counter(term for terms in shared.values() for term in terms)
    rare = [ref for ref, terms in shared.items() if any(counts[term] <= _RARE_UP_TO for term in terms)]
    return sorted(rare, key=lambda ref: -len(shared[ref]))[:_MAX_LINKS]


@with_one_scan
def changed(space: Workspace, notes: Sequence[Note]) -> dict[str, list[str]]:
    """By item id, the ids of its memories that were edited, superseded or removed. Items with none are left out."""
    linked = (note for note in notes if "rests_on" in note.fields)
    refs = {note.id: [NoteRef(ref.strip("[]")) for ref in note.get_list("rests_on")] for note in linked}
    distinct = {ref for listed in refs.values() for ref in listed}
    found = space.catalogue.items(ref.note_id for ref in distinct) if distinct else {}

    def is_unchanged(ref: NoteRef) -> bool:
        memory = found.get(ref.note_id)
        if isinstance(memory, Note) and memory.status == "active" and ref in (memory.ref, memory.id):
            return True
        # The memory may have been merged or renamed, which changes nothing that it says.
        return space.catalogue.stands(memory.ref if isinstance(memory, Note) and ref == memory.id else ref)

    outdated = {ref for ref in distinct if not is_unchanged(ref)}
    by_item = {item_id: [ref.note_id for ref in listed if ref in outdated] for item_id, listed in refs.items()}
    return {item_id: ids for item_id, ids in by_item.items() if ids}
