"""The one policy by which a memory ends another. The old text is kept, with the day on which it stopped being true."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from elroy_like import text
from elroy_like.memory import profile, store
from elroy_like.memory.reconciling import Finding
from elroy_like.models.learning import Relation
from elroy_like.vault import changes
from elroy_like.vault.changes import Edit, Plan
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

UNSURE = "The model could not tell whether the older memory still holds."
IN_PROFILE = "The older memory is in your profile, which changes only when you say so."
INFERRED = "A model inferred this, and you stated the older memory yourself."
UNCLEAR_ORDER = "It is not clear which of the two is the newer."
TOO_MANY = "It would retire more memories than may go at once without your word."
# An archived copy of an old text keeps what describes that text. The rest stays with the live note.
_COPIED_FIELDS = ("type", "origin", "entities", "quote", "project", "project_id")


@dataclass(frozen=True)
class Ending:
    old: Note
    rests: Mapping[str, str] = field(default_factory=dict)  # by each ended sentence, its new words; empty if all end
    objection: str = ""  # why the user is asked first

    @property
    def rest(self) -> str:
        """What the old note goes on saying. Only the lines with an ended sentence change."""
        lines = self.old.body.splitlines() if self.rests else []
        for sentence, rest in self.rests.items():
            cut = (sentence,) if rest else (f"{sentence} ", f" {sentence}", sentence)
            changed = [next((row.replace(part, rest) for part in cut if part in row), row) for row in lines]
            lines = [after for row, after in zip(lines, changed, strict=True) if after == row or text.terms(after)]
        return "\n".join(lines).strip() if any(text.words(row) for row in lines if not row.startswith("#")) else ""


def can_end(new: Note, old: Note) -> bool:
    """Whether `new` may end `old`: not with outside text, across projects, or a passing fact over a lasting one."""
    is_passing = bool(new.get("expires")) and not old.get("expires")
    return not is_passing and "external" not in (new.origin, old.origin) and new.projects == old.projects


def decide(space: Workspace, new: Note, finding: Finding, objection: str = "") -> Ending:
    """How a note ends, if it is found to end or may do so. The caller may have an objection of its own."""
    if finding.relation is Relation.ASK:
        objection = UNSURE
    elif profile.belongs(space, finding.old):
        objection = IN_PROFILE
    elif new.origin != "user" and finding.old.origin == "user":
        objection = INFERRED
    return Ending(finding.old, finding.rests, objection)


def edits(space: Workspace, ending: Ending, new: Note, until: date | None = None) -> tuple[Edit, ...]:
    """Retire the old note from `until`, or else from the day of the new one."""
    retired = retired_fields(new, until)
    return (_trimming(space, ending, retired) if ending.rest else store.archiving(space, ending.old, **retired)).edits


def rewriting(space: Workspace, ending: Ending, new: Note) -> Plan:
    """Put the words of a new fact in the place of the sentence that it ends, so that it needs no note of its own."""
    sentence, rest = next(iter(ending.rests.items()))
    rests = {**ending.rests, sentence: f"{rest} {new.body}".strip()}
    return _trimming(space, Ending(ending.old, rests), retired_fields(ending.old, new.day), new.get_list("sources"))


def _trimming(space: Workspace, ending: Ending, retired: dict[str, object], sources: Sequence[str] = ()) -> Plan:
    """A note that holds other facts too keeps its file and its id. Its whole earlier text is archived as a copy."""
    old = ending.old
    copied = {key: old.fields.get(key) for key in _COPIED_FIELDS}
    copied["sources"] = old.get_list("sources") or [old.id]
    copy = changes.create(store.ARCHIVE, old.body, old.get_date("created_at") or old.day, copied | retired)
    fields: dict[str, object] = {"quote": None, **store.entities_left(old, ending.rest)}
    if sources:  # With the copy among them, the note is not forgotten along with the new message.
        fields["sources"] = [*(old.get_list("sources") or [copy.note.id]), *sources]
    revised = changes.revise(space.vault.root, old, space.now(), fields, ending.rest)
    return Plan(revised.note, (*copy.edits, *revised.edits))


def retired_fields(new: Note, until: date | None = None) -> dict[str, object]:
    return {"status": "superseded", "superseded_by": new.id, "valid_until": until or new.day}


def review_fields(new: Note, endings: Sequence[Ending]) -> dict[str, object]:
    """The fields by which a new note asks whether it replaces older ones. All of them stay live meanwhile."""
    asked = [ending for ending in endings if ending.objection]
    if not asked:
        return {}
    ids = dict.fromkeys([*new.get_list("conflicts_with"), *(ending.old.id for ending in asked)])
    return {"review_because": asked[0].objection, "conflicts_with": list(ids)}


def is_dated(note: Note) -> bool:
    return note.stated_day is not None
