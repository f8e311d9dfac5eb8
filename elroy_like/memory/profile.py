"""The profile: what the model should know in every conversation, whether or not a search would find it."""

from dataclasses import dataclass

from elroy_like import prompts, text
from elroy_like.errors import ElroyError
from elroy_like.times import dates
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

_LEAST_ALIKE = 0.35  # cosine with the nearest essential example. One in a hundred of LoCoMo's facts passes.
_SHARE = 0.1  # of the context budget
_MAX_TOKENS = 2000
NOTE_TOKENS = 200
_LABEL_TOKENS = 15  # for what is shown beside each note


@dataclass(frozen=True)
class Profile:
    notes: list[Note]
    left_out: list[Note]  # over the budget, and so found only by recall
    essential: list[Note]  # those of `notes` that name an allergy, a condition or the like


def choose(space: Workspace, tokens: int | None = None) -> Profile:
    """The profile, of the notes that this workspace may see.

    Essential memories come first, and may fill its room. The others get what is left, and never less than half of it.
    The user's own notes come before those of projects.
    """
    found, standing = essentials(space), _standing(space)
    if not (found or standing):
        return Profile([], [], [])
    room = tokens or min(_MAX_TOKENS, int(space.models.context_tokens * _SHARE))
    first = _fitting(sorted(found, key=lambda note: (bool(note.projects), note.priority != "high")), room)
    rest = sorted((note for note in standing if note not in first), key=lambda note: bool(note.projects))
    kept = _fitting(rest, max(room // 2, room - sum(map(_cost, first))))
    return Profile([*first, *kept], rest[len(kept) :], first)


def _standing(space: Workspace) -> list[Note]:
    """The memories whose headers put them in the profile, newest first."""
    wanted = [note for note in space.catalogue.memories_with_header_word("high", "instruction") if belongs(space, note)]
    return sorted(wanted, key=lambda note: (_last_written(space, note), note.id), reverse=True)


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


def essentials(space: Workspace) -> list[Note]:
    """The memories that a reply must always respect, the surest first: allergies, conditions, diets, the user's name.

    A note that was typed or imported has no priority, so the embedder picks these out. A memory with `priority: low`,
    or of outside text, is never one.
    """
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
