"""Fitting a new fact in among the memories: nothing, add, update, supersede, or ask the user."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from elroy_like.errors import ElroyError
from elroy_like.memory import claims, lexicon, rivalry, superseding
from elroy_like.memory.evidence import Fact
from elroy_like.memory.memories import ARCHIVE, subject
from elroy_like.memory.workspace import Workspace
from elroy_like.vault import changes
from elroy_like.vault.changes import Edit
from elroy_like.vault.notes import Note

_COMPARED_CHARACTERS = 2000  # a longer note is a document of the user's, which one fact never replaces
_MAX_REPLACED = 3


@dataclass(frozen=True)
class Settlement:
    note: Note  # the one that holds the fact
    verb: str = ""  # empty if it was known already
    edits: tuple[Edit, ...] = ()
    retired: Sequence[Note] = ()  # as they were before

    @property
    def subject(self) -> str:
        return subject(self.verb, self.note, self.retired[0] if self.verb == "Supersede" else None)


def settle(space: Workspace, fact: Fact, memories: Sequence[Note], requested: bool = False) -> Settlement:
    """`memories` are all of them, whatever their status. What the user `requested` is never held up by a conflict."""
    verb = "Remember" if requested else "Learn"
    short = [note for note in memories if max(len(note.body), len(fact.text)) <= _COMPARED_CHARACTERS]
    close = {note.id for note in rivalry.concerned(fact.text, short)} | {fact.proposal.replaces}
    near = [note for note in short if note.id in close or fact.sources[-1] in note.fields.get("sources", ())]
    live = {note.id: note for note in memories if note.status_on(fact.at.date()) == "active"}
    rivals = [note for note in near if note.id in live and _is_rival(fact, note)]
    copies = [note for note in live.values() if note.body == fact.text and not _ends_sooner(note, fact)]
    if known := next(iter(copies), None) or _already_known(fact, [note for note in near if note not in rivals], live):
        return Settlement(known)
    doubt = fact.doubt
    named = live.get(fact.proposal.replaces)
    if requested and not doubt and _objection(fact, rivals):
        rivals = []  # both stay, and the nightly run puts the conflict to the user
    elif named and not rivals and not requested and _could_end(fact, named):
        rivals, doubt = [named], doubt or "the model says that it replaces another memory, and code cannot tell"
    if not rivals and not doubt and (updated := _update(space, fact, live.get(fact.proposal.extends))):
        return updated
    later = [note for note in rivals if _is_later(space, note, fact)]
    if later and not doubt:
        successor = min(later, key=lambda note: note.day)
        plan = changes.create(ARCHIVE, fact.text, fact.at, fact.fields() | superseding.fields(successor))
        return Settlement(plan.note, "Learn, as past", plan.edits)
    if not (doubt := doubt or _objection(fact, rivals)):
        try:
            return _add(space, fact, rivals, verb)
        except ElroyError:
            if not rivals:
                raise
            doubt = "the memory that it replaces could not be changed"
    fields = replace(fact, doubt=doubt).fields() | superseding.pending(doubt, rivals)
    plan = changes.create("memories", fact.text, fact.at, fields)
    return Settlement(plan.note, "For review", plan.edits)


def _add(space: Workspace, fact: Fact, rivals: Sequence[Note], verb: str) -> Settlement:
    fields = fact.fields() | {"supersedes": [note.id for note in rivals]}
    if fact.origin == "user" and any(note.priority == "high" for note in rivals):
        fields["priority"] = "high"
    plan = changes.create("memories", fact.text, fact.at, fields)
    edits = [edit for old in rivals for edit in superseding.plan(space, old, plan.note).edits]
    return Settlement(plan.note, "Supersede" if rivals else verb, (*plan.edits, *edits), rivals)


def _already_known(fact: Fact, near: Sequence[Note], live: dict[str, Note]) -> Note | None:
    terms = lexicon.terms(fact.text)
    for note in sorted(near, key=lambda note: note.id not in live):
        held = lexicon.terms(note.body)
        # A tool stored it during the turn, or a run was killed before it could record its progress.
        if fact.sources[-1] in note.get_list("sources"):
            is_nearly = len(terms - held) <= 1 and claims.keeps(note.body, fact.text)
            if terms == held or is_nearly or claims.keeps(fact.text, note.body):
                return note
        is_waiting = note.status == "pending" or note.get("archived_because") == "rejected"
        counts = (note.id in live and not _ends_sooner(note, fact)) or (is_waiting and bool(fact.doubt))
        if counts and note.origin != "external" and terms - {"live"} <= held and _says_it(note, fact):
            return note
    return None


def _says_it(note: Note, fact: Fact) -> bool:
    return claims.implies(note.body, fact.text) and not rivalry.contradicts(fact.text, note.body)


def _ends_sooner(note: Note, fact: Fact) -> bool:
    ends = note.get_day("expires")
    return bool(ends and not fact.expires)


def _is_rival(fact: Fact, note: Note) -> bool:
    """An exception is not a change: neither one occasion nor a passing state ends a lasting fact."""
    if (fact.expires and not note.get("expires")) or note.origin == "external" or superseding.predates(fact.text, note):
        return False
    if rivalry.contradicts(fact.text, note.body, fact.quote):
        return _is_change(fact)
    if fact.proposal.replaces != note.id or not _is_change(fact) or not rivalry.may_replace(fact.text, note.body):
        return False
    return bool(rivalry.CHANGE.search(fact.quote)) or rivalry.differs_in_figures(fact.text, note.body)


def _is_change(fact: Fact) -> bool:
    is_occasion = fact.type == "event" or any(word in fact.text for word in (" didn't ", " did not "))
    return not is_occasion or bool(rivalry.CHANGE.search(f"{fact.text} {fact.quote}"))


def _could_end(fact: Fact, note: Note) -> bool:
    is_about_both = rivalry.is_addition(fact.quote) or bool(fact.expires)
    is_change = bool(rivalry.CHANGE.search(fact.quote)) and rivalry.is_same_subject(fact.text, note.body)
    return is_change and not is_about_both and not claims.keeps(note.body, fact.text)


def _objection(fact: Fact, rivals: Sequence[Note]) -> str:
    if len(rivals) > _MAX_REPLACED:
        return "it would replace several memories"
    if any(not superseding.is_dated(note) and note.day > fact.at.date() for note in rivals):
        return superseding.MAY_BE_NEWER
    return next(filter(None, (superseding.objection(fact.text, fact.origin, note) for note in rivals)), "")


def _is_later(space: Workspace, note: Note, fact: Fact) -> bool:
    """A note that is dated after the present was written by a clock that has jumped since, and so before the fact."""
    stated = superseding.stated_at(space, note)
    return superseding.is_dated(note) and stated > fact.at and not fact.at <= space.now() < stated


def _update(space: Workspace, fact: Fact, old: Note | None) -> Settlement | None:
    """Only a note that still reads as it was learned is reworded, and only to say more."""
    if not old or fact.origin != "user" or fact.expires or not claims.keeps(old.body, fact.text):
        return None
    if not old.get("quote") or not any(mark.target == old.ref for mark in space.catalogue.marks()):
        return None
    added = fact.fields()
    lists = {key: list(dict.fromkeys([*old.get_list(key), *added[key]])) for key in ("sources", "entities", "cues")}  # type: ignore[misc]
    fields = {key: values for key, values in lists.items() if values} | {"quote": fact.quote}
    plan = changes.revise(space.vault.root, old, space.now(), fields, fact.text)
    return Settlement(plan.note, "Update", plan.edits, [old])
