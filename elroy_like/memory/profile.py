"""The profile: what the model should know in every conversation, whether or not a search would find it."""

from dataclasses import dataclass

from elroy_like import text
from elroy_like.memory import essentials
from elroy_like.times import dates
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

_SHARE = 0.1  # of the context budget
_MAX_TOKENS = 2000
NOTE_TOKENS = 200
_LABEL_TOKENS = 15  # for what is shown beside each note


@dataclass(frozen=True)
class Profile:
    notes: list[Note]
    left_out: list[Note]  # over the budget, and so found only by recall


def for_chat(space: Workspace) -> Profile:
    """The profile of the user's own chat. Essential memories come first, and may take half of its room."""
    found = essentials.find(space)
    room = _room(space) if found else 0
    first = _fitting(found, room // 2)
    rest = [note for note in _standing(space) if note not in first]
    kept = _fitting(rest, (room or _room(space)) - sum(map(_cost, first))) if rest else []
    return Profile([*first, *kept], rest[len(kept) :])


def choose(space: Workspace, tokens: int | None = None) -> Profile:
    """The profile for another program: high-priority memories and standing instructions, as many as fit in `tokens`."""
    wanted = _standing(space)
    kept = _fitting(wanted, tokens or _room(space)) if wanted else []
    return Profile(kept, wanted[len(kept) :])


def _standing(space: Workspace) -> list[Note]:
    """The memories whose headers put them in the profile, newest first."""
    wanted = [note for note in space.catalogue.memories_with_header_word("high", "instruction") if belongs(space, note)]
    return sorted(wanted, key=lambda note: (_last_written(space, note), note.id), reverse=True)


def _room(space: Workspace) -> int:
    return min(_MAX_TOKENS, int(space.models.context_tokens * _SHARE))


def _fitting(notes: list[Note], room: int) -> list[Note]:
    """The first notes that fit in so many tokens, and at least one."""
    for position, note in enumerate(notes):
        room -= _cost(note)
        if room < 0 and position:
            return notes[:position]
    return notes


def _cost(note: Note) -> int:
    return min(NOTE_TOKENS, text.count_tokens(note.body)) + _LABEL_TOKENS


def belongs(space: Workspace, note: Note) -> bool:
    """Whether the note's header puts it in the profile. That of outside text does not."""
    standing = note.priority == "high" or note.get("type").lower() == "instruction"
    is_own_memory = note.kind == "memory" and note.origin != "external"
    return standing and is_own_memory and note.status_on(space.today()) == "active"


def _last_written(space: Workspace, note: Note) -> float:
    moment = note.get_date("updated_at") or note.get_date("created_at") or note.day
    return dates.instant(moment, space.settings.zone).timestamp()
