"""The profile: what the model should know in every conversation, whether or not a search would find it."""

from dataclasses import dataclass

from elroy_like import text
from elroy_like.times import dates
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

_SHARE = 0.1  # of the context budget
_MAX_TOKENS = 2000
NOTE_TOKENS = 200
_LABEL_TOKENS = 15  # for what is shown beside each note


@dataclass(frozen=True)
class Profile:
    notes: list[Note]  # newest first
    left_out: list[Note]  # over the budget, and so found only by recall


def choose(space: Workspace, project: str | None = None, tokens: int | None = None) -> Profile:
    """High-priority memories and standing instructions. Where they do not all fit, the newest are kept.

    With a `project`, those of other projects are left out. `tokens` is for a reader other than the chat model.
    """
    wanted = [note for note in space.catalogue.memories_with_header_word("high", "instruction") if belongs(space, note)]
    if project is not None:
        wanted = [note for note in wanted if note.is_visible_in(project)]
    wanted.sort(key=lambda note: (_last_written(space, note), note.id), reverse=True)
    room = tokens or (min(_MAX_TOKENS, int(space.models.context_tokens * _SHARE)) if wanted else 0)
    for position, note in enumerate(wanted):
        room -= min(NOTE_TOKENS, text.count_tokens(note.body)) + _LABEL_TOKENS
        if room < 0 and position:
            return Profile(wanted[:position], wanted[position:])
    return Profile(wanted, [])


def belongs(space: Workspace, note: Note) -> bool:
    """Whether the note belongs in the profile. Outside text never does."""
    standing = note.priority == "high" or note.get("type").lower() == "instruction"
    is_own_memory = note.kind == "memory" and note.origin != "external"
    return standing and is_own_memory and note.status_on(space.today()) == "active"


def _last_written(space: Workspace, note: Note) -> float:
    moment = note.get_date("updated_at") or note.get_date("created_at") or note.day
    return dates.instant(moment, space.settings.zone).timestamp()
