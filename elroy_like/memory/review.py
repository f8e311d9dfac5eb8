"""What waits for the user's word: pending memories, live ones that may replace older ones, and badly rated ones."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from elroy_like import text
from elroy_like.errors import ElroyError, ModelError
from elroy_like.memory import growing, store, superseding
from elroy_like.memory.checks import similar
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.reconciling import reconcile
from elroy_like.memory.store import Saved
from elroy_like.vault import changes
from elroy_like.vault.changes import Change, Plan
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Message
from elroy_like.workspace import Workspace, with_one_scan

_BAD_FOR_REVIEW = 2  # new bad ratings, if the memory also has over twice as many bad ones as good
Action = Literal["forget", "finish"]
_SETTLED: dict[str, object] = {"review_because": None, "conflicts_with": None}


@dataclass(frozen=True)
class Doubted:
    """A memory that keeps appearing in bad replies."""

    note: Note
    good: int
    bad: int


@dataclass(frozen=True)
class Pending:
    note: Note
    because: str
    conflicts: list[Note]  # the live memories that accepting it would replace

    @property
    def is_live(self) -> bool:
        """Whether the note is active already, so that only the older memories are in question."""
        return self.note.status == "active"


@dataclass(frozen=True)
class ProposedAction:
    note: Note
    item: Note | Message

    @property
    def action(self) -> str:
        return self.note.get("asks_to")


@with_one_scan
def pending(space: Workspace) -> list[Pending]:
    """What waits for review, oldest first. A question lapses once the memories that it is about are gone."""
    notes = [
        *(note for note in space.catalogue.notes("memory", ["pending"]) if not note.get("asks_to")),
        *space.catalogue.memories_with_header_word("conflicts_with"),
    ]
    notes.sort(key=lambda note: (note.day, note.get("created_at"), note.path))
    entries = [_entry(space, note) for note in notes]
    return [entry for entry in entries if entry.conflicts or not entry.is_live]


def propose_rewrite(space: Workspace, note: Note, words: str, by: str) -> Saved:
    """Save new words for review, for a note that another program may not change by itself."""
    if note.journal_day:
        raise ElroyError("That is a day of the journal, which only the user rewrites. Add to it with log.")
    inherited = store.inherited_fields(note) | {"entities": None}  # The new words may name others.
    because = "Another program would change this memory of yours."
    waiting = {"status": "pending", "review_because": because, "conflicts_with": [note.id]}
    plan = changes.create(
        "memories", store.require_words(words), space.now(), inherited | {"origin": "inferred"} | waiting
    )
    return store.save(space, "update", "For review", plan, by)


def propose_addition(space: Workspace, note: Note, words: str, by: str) -> Saved:
    """Save words for review, which another program would add to a note that it may not change by itself."""
    because = f"Another program would add this to “{text.shorten(note.title)}”."
    fields = {"origin": "inferred", "status": "pending", "review_because": because, "adds_to": note.id}
    plan = changes.create("memories", store.require_words(words), space.now(), fields)
    return store.save(space, "update", "For review", plan, by)


def propose_action(space: Workspace, item: Note | Message, action: Action, by: str) -> Saved:
    """Save another program's wish for review. It holds the item's id, and none of its words."""
    fields = {"origin": "inferred", "status": "pending", "asks_to": action, "conflicts_with": [item.id]}
    plan = changes.create("memories", f"Another program asks to {action} {item.id}.", space.now(), fields)
    return store.save(space, "update", "For review", plan, by)


def proposed_actions(space: Workspace) -> list[ProposedAction]:
    """Other programs' wishes. One lapses when its item is gone or closed."""
    notes = [note for note in space.catalogue.notes("memory", ["pending"]) if note.get("asks_to") in get_args(Action)]
    items = space.catalogue.items(note.get("conflicts_with") for note in notes)
    found = [ProposedAction(note, item) for note in notes if (item := items.get(note.get("conflicts_with")))]
    return [entry for entry in found if entry.action == "forget" or getattr(entry.item, "status", "") == "open"]


@with_one_scan
def accept(space: Workspace, note: Note, words: str | None = None) -> Saved:
    """Make a note active, perhaps in other words. What it conflicts with is superseded, or merged if it is a merge."""
    entry = _require_pending(space, note)
    if words is not None and not words.strip():
        raise ElroyError("The memory would be empty. Give it some words, or reject it.")
    for target in _live(space, note, "adds_to"):
        grown = growing.growing(space, target, words or note.body)
        added = (*grown.edits, changes.remove(note))
        return Saved(grown.note, space.apply(Change("review", store.subject("Accept", note), added)))
    merged = [] if entry.is_live else note.get_list("merged_from")
    # An original that was edited since says something that the merge does not.
    replaced = [old for old in entry.conflicts if not merged or old.ref in merged or old.id in merged]
    endings = [] if merged else [_ending(space, old, note) for old in replaced]
    whole = [ending.old for ending in endings if not ending.rest]
    fields: dict[str, object] = {}
    if whole:
        fields["supersedes"] = [*note.get_list("supersedes"), *(old.id for old in whole)]
    if any(old.priority == "high" for old in whole):
        fields["priority"] = "high"
    plan, kept = _activated(space, note, fields, words)
    edits = list(plan.edits)
    if merged:
        edits += [edit for old in replaced for edit in store.archiving(space, old, merged_into=kept.ref).edits]
    for ending in endings:
        edits += superseding.edits(space, ending, kept, max(ending.old.day, kept.day))
    return Saved(kept, space.apply(Change("review", store.subject("Accept", kept), tuple(edits))))


def keep_both(space: Workspace, note: Note) -> Saved:
    """Make a note active, and leave active all that it conflicts with."""
    entry = _require_pending(space, note)
    plan, kept = _activated(space, note, {} if entry.is_live else {"merged_from": None}, None)
    return Saved(kept, space.apply(Change("review", store.subject("Keep both", kept), plan.edits)))


def reject(space: Workspace, note: Note) -> Saved:
    """Archive a note, so that it is not proposed again. A live note that no model wrote only loses its question."""
    if _require_pending(space, note).is_live and not note.get("quote"):
        return keep_both(space, note)
    return store.save(space, "review", "Reject", store.archiving(space, note, archived_because="rejected"))


def _activated(space: Workspace, note: Note, fields: dict[str, object], words: str | None) -> tuple[Plan, Note]:
    """The plan that makes a note active, and the note that then holds the fact."""
    # A stored vault may hold a pending copy of a live memory, which stands for a question about that one.
    original = next(
        (source for source in _live(space, note, "sources") if source.body == note.body and not words), None
    )
    if original and note.status == "pending":
        return store.archiving(space, note, merged_into=original.ref), original
    confirmed: dict[str, object] = {"status": "active", "confidence": None} if note.status == "pending" else {}
    if note.origin == "inferred" or (note.origin == "external" and words is not None):
        confirmed["origin"] = "user"
    plan = changes.revise(space.vault.root, note, space.now(), _SETTLED | confirmed | fields, words)
    return plan, plan.note


def _ending(space: Workspace, old: Note, new: Note) -> superseding.Ending:
    """How much of the old note ends. A rewrite, or a version from another clone, replaces all of it."""
    if new.status == "pending" and not new.get("quote"):
        return superseding.Ending(old)
    rests: Mapping[str, str] = {}
    try:
        if space.models.fast_needs_no_download:
            rests = reconcile(Judges(space), [(new, old)])[0].rests
    except ModelError as error:
        space.reporter.notice(f"The model could not say what else {old.id} holds. {error}")
    if similar.is_long(old) and not rests:  # One fact never ends all of a long note.
        rests = dict.fromkeys(similar.nearest_sentences(space, old, new.body)[:1], "")
    return superseding.Ending(old, rests)


def _live(space: Workspace, note: Note, field: str) -> list[Note]:
    """The active memories that a field names."""
    found = space.catalogue.items(note.get_list(field)).values()
    return [old for old in found if isinstance(old, Note) and old.kind == "memory" and old.status == "active"]


def _entry(space: Workspace, note: Note) -> Pending:
    return Pending(note, note.get("review_because"), _live(space, note, "conflicts_with"))


def _require_pending(space: Workspace, note: Note) -> Pending:
    entry = _entry(space, note)
    if note.status != "pending" and not (entry.is_live and entry.conflicts):
        raise ElroyError(f"{note.id} is not pending. See what is with: elroy-like review")
    return entry


@with_one_scan
def ratings_by_note(space: Workspace) -> dict[str, Counter[str]]:
    """By a note's id, how many `good` and `bad` replies it went into. A reply that is hidden no longer counts."""
    rated = space.catalogue.ratings()
    visible = space.catalogue.items(rated)
    marks = [mark for mark in space.catalogue.marks() if mark.message in visible] if visible else []
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for reply, key in {(mark.message, mark.note_id) for mark in marks if mark.note_id}:
        found[key][rated[reply]] += 1
    return dict(found)


@with_one_scan
def doubted(space: Workspace) -> list[Doubted]:
    counts = ratings_by_note(space)
    found = []
    for note in space.catalogue.items(counts).values():
        if isinstance(note, Note) and note.kind == "memory" and note.status == "active":
            good, bad, seen = counts[note.id]["good"], counts[note.id]["bad"], note.get("bad_ratings_seen")
            if bad > 2 * good and bad - (int(seen) if seen.isdecimal() else 0) >= _BAD_FOR_REVIEW:
                found.append(Doubted(note, good, bad))
    return found


def keep_doubted(space: Workspace, entry: Doubted, words: str | None = None) -> Saved:
    """Keep a doubted memory, perhaps in other words. It comes up again only after further bad replies."""
    return store.update(space, entry.note, words, {"bad_ratings_seen": entry.bad})
