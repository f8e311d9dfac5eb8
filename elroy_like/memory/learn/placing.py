"""Fitting a fact in among the memories: it is known already, it is new, or it ends older ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from elroy_like import text
from elroy_like.memory import automatic_changes, profile, store, superseding
from elroy_like.memory.automatic_changes import NoteChange
from elroy_like.memory.checks import names_and_numbers, repetition, similar
from elroy_like.memory.checks.judges import NOTE_CHARACTERS, Judges, Verdict, line
from elroy_like.memory.learn.evidence import Fact
from elroy_like.memory.learn.excerpts import own_words
from elroy_like.memory.learn.outcomes import Result
from elroy_like.memory.superseding import Ending
from elroy_like.vault import changes, notes
from elroy_like.vault.changes import Edit, Plan
from elroy_like.vault.ids import MessageId
from elroy_like.vault.notes import Note

MOST_RETIRED_BY_A_MESSAGE = 4
MAY_BE_PAST = "A later memory may have ended it."
BESIDE_REJECTED = "You rejected another memory from the same message."


@dataclass(frozen=True)
class Placement:
    result: Result
    note: Note  # the new or existing note that holds the fact
    edits: tuple[Edit, ...] = ()
    endings: Sequence[Ending] = ()
    absorbed: Sequence[Note] = ()  # learned notes that are merged into it, since it says all that they do

    @property
    def superseded(self) -> list[Note]:
        return [ending.old for ending in self.endings if not ending.objection]

    @property
    def trailers(self) -> tuple[tuple[str, str], ...]:
        superseded = [NoteChange("superseded", ending.old.id, self.note.id) for ending in self.endings]
        merged = [NoteChange("merged", old.id, self.note.id) for old in self.absorbed]
        return automatic_changes.trailers([*superseded, *merged])

    def subject(self, verb: str) -> str:
        if self.superseded:
            return store.subject("Supersede", self.note, self.superseded[0])
        verbs = {Result.PENDING: "For review", Result.PAST: f"{verb}, as past"}
        return store.subject(verbs.get(self.result, verb), self.note)


class Planner:
    """Plans the edits for each fact, from the memories as it first read them and its own changes. It takes no lock."""

    def __init__(self, judges: Judges, retired: int = 0) -> None:
        self._judges = judges
        self._space = judges.space
        self._original = {note.id: note for note in self._space.catalogue.notes("memory")}
        self._current = dict(self._original)
        self._unsaved: list[Note] = []
        self._neighbours: similar.Neighbours | None = None  # made on first use: it loads the embedder
        self.retired = retired  # how many of the memories from before the run are gone
        self._retired_by: Counter[str] = Counter()
        self._most_retired = store.most_changed_at_once(sum(note.status == "active" for note in self._current.values()))

    @property
    def neighbours(self) -> similar.Neighbours:
        active = (note for note in self._current.values() if note.status == "active")
        self._neighbours = self._neighbours or similar.Neighbours(self._space, active)
        return self._neighbours

    @property
    def has_live_notes(self) -> bool:
        return any(note.status == "active" for note in self._current.values())

    def place(self, fact: Fact, said_at: datetime, asks_model: bool = True) -> Placement:
        """Plan the edits that store a fact. Without `asks_model`, only an exact copy counts as stored already."""
        body, fields = fact.body_and_fields(said_at)
        fields["id"] = notes.new_id()
        draft = changes.create("memories", body, said_at, fields).note
        from_same_message = [note for note in self._original.values() if fact.message.id in note.get_list("sources")]
        near = self._near(draft, fact) if asks_model else {}
        known = self._copy_of(draft, fact, from_same_message) or (
            self._covering(draft, from_same_message, near) if asks_model else None
        )
        if known and (known.status != "active" or fact.doubt):
            return Placement(Result.KNOWN, known)
        others = [self._current[key] for key in near if fact.message.id not in self._current[key].get_list("sources")]
        later = [note for note in others if self._is_later(note, said_at)]
        earlier = [note for note in others if note not in later and note != known]
        if known:
            return self._place_known(known, fact, earlier, said_at)
        successor, verdict = self._successor(draft, later)
        doubt = fact.doubt or _doubt(from_same_message, verdict)
        if successor and not doubt:
            plan = changes.create(store.ARCHIVE, body, said_at, fields | superseding.retired_fields(successor))
            return Placement(Result.PAST, plan.note, plan.edits)
        endings = self._endings(draft, fact, earlier, doubt)
        fields |= superseding.review_fields(draft, endings)
        if doubt:
            plan = changes.create("memories", body, said_at, fields | {"status": "pending", "review_because": doubt})
            return Placement(Result.PENDING, plan.note, plan.edits, endings)
        ended = [ending.old for ending in endings]
        alike = [note for note in earlier if near[note.id] >= similar.ALIKE and note not in ended]
        absorbed = self._absorbed(draft, alike)
        fields["supersedes"] = [ending.old.id for ending in endings if not (ending.objection or ending.rest)]
        return self._with_edits(changes.create("memories", body, said_at, fields), endings, absorbed, said_at)

    def after_saving(self, placement: Placement, fact: Fact) -> None:
        """Bring the memories here up to date with a placement that was committed."""
        for old in (*placement.superseded, *placement.absorbed):
            self._current.pop(old.id)
            self.neighbours.remove(old)
            self._retired_by[fact.message.id] += 1
            if self._original.pop(old.id, None):
                self.retired += 1
        for edit in (edit for edit in placement.edits if edit.content is not None):
            note = notes.parse(edit.path, edit.content or b"", placement.note.modified)
            self._current[note.id] = note
            if note.status == "active" and self._neighbours:
                self._neighbours.add(note)

    def after_dry_run(self, placement: Placement) -> None:
        """Pretend that a placement was committed. Later facts can repeat its note, and cannot change it."""
        for old in (*placement.superseded, *placement.absorbed):
            self._current.pop(old.id)
            self.neighbours.remove(old)
        self._unsaved.append(placement.note)

    def _near(self, draft: Note, fact: Fact) -> dict[str, float]:
        """The nearness of similar memories, by id. The model may name one that no vector would find."""
        if len(draft.body) > NOTE_CHARACTERS or not self.has_live_notes:
            return {}
        found = {note.id: nearness for note, nearness in self.neighbours.of(draft)}
        if fact.proposal.replaces in self.neighbours.notes:
            found = {fact.proposal.replaces: 0.0} | found
        return {key: found[key] for key in found if self._current[key].status_on(draft.day) == "active"}

    def _copy_of(self, draft: Note, fact: Fact, from_same_message: Sequence[Note]) -> Note | None:
        wanted = _wording(draft.body)
        every_note = (*self._current.values(), *self._unsaved)
        as_long = (note for note in every_note if abs(len(note.body) - len(draft.body)) < 5)
        copies = [
            note for note in as_long if _wording(note.body) == wanted and similar.is_known_in(note, draft.projects)
        ]
        for note in sorted(copies, key=lambda note: note.status != "active"):
            is_turned_down = note.status == "pending" or note.get("archived_because") == "rejected"
            if note in from_same_message or _can_stand_in(note, draft) or (is_turned_down and fact.doubt):
                return note
        return None

    def _covering(self, draft: Note, from_same_message: Sequence[Note], near: dict[str, float]) -> Note | None:
        """A note that says the fact already. A tool or an earlier run may have stored one from the same message."""
        alike = [self._current[key] for key, nearness in near.items() if nearness >= similar.ALIKE]
        alike = [note for note in alike if _can_stand_in(note, draft)]
        alike = [note for note in alike if names_and_numbers.all_occur_in(draft.body, note.body)]
        candidates = [*from_same_message, *(note for note in alike if note not in from_same_message)]
        verdicts = self._judges.covers([(note.body, draft.body) for note in candidates])
        needed = [Verdict.UNSURE if note in from_same_message else Verdict.SURE for note in candidates]
        found = (note for note, verdict, least in zip(candidates, verdicts, needed, strict=True) if verdict >= least)
        return next((self._current.get(note.id, note) for note in found), None)

    def _successor(self, draft: Note, later: Sequence[Note]) -> tuple[Note | None, Verdict]:
        """The first later memory that ends the fact, as happens when an old conversation is read."""
        candidates = sorted((note for note in later if superseding.can_end(note, draft)), key=lambda note: note.day)
        verdicts = self._judges.ends([(note.body, draft.body) for note in candidates])
        best = max(verdicts, default=Verdict.NO)
        return (candidates[verdicts.index(best)] if best else None), best

    def _endings(self, new: Note, fact: Fact, earlier: Sequence[Note], doubt: str = "") -> list[Ending]:
        candidates = [old for old in earlier if superseding.can_end(new, old)]
        endings: list[Ending] = []
        verdicts = self._judges.ends([(new.body, old.body) for old in candidates])
        for old, verdict in zip(candidates, verdicts, strict=True):
            corrects = self._corrects(new, fact, old)
            if (verdict := max(verdict, corrects)) is Verdict.NO:
                continue
            retiring = [ending.old for ending in endings if not ending.objection]
            is_unordered = not superseding.is_dated(old) and old.day > new.day
            objection = superseding.UNCLEAR_ORDER if is_unordered else doubt
            objection = objection or ("" if self._has_room(fact, [*retiring, old]) else superseding.TOO_MANY)
            endings.append(superseding.decide(self._judges, new, old, verdict, objection, corrects is Verdict.SURE))
        return endings

    def _corrects(self, new: Note, fact: Fact, old: Note) -> Verdict:
        """Whether the message takes back a note from its own conversation. Two events alone could both be true."""
        conversation = fact.message.id.conversation
        is_alike = repetition.has_half_of(new.body, old.body) and len(text.sentences(old.body)) == 1
        if not (is_alike and any(MessageId(source).conversation == conversation for source in old.get_list("sources"))):
            return Verdict.NO
        return self._judges.ask("corrects", [f"Note: {line(old.body)}\nMessage: {line(own_words(fact.message))}"])[0]

    def _has_room(self, fact: Fact, retiring: Sequence[Note]) -> bool:
        """Whether retiring these stays within the caps. Notes learned in this run do not count against the run's."""
        by_run = self.retired + sum(note.id in self._original for note in retiring)
        return (
            self._retired_by[fact.message.id] + len(retiring) <= MOST_RETIRED_BY_A_MESSAGE
            and by_run <= self._most_retired
        )

    def _absorbed(self, draft: Note, alike: Sequence[Note]) -> list[Note]:
        """The note, if any, that gives way to this fuller one: a learned one that the user has not edited."""
        own_terms = set(text.terms(draft.body))
        candidates = [
            note
            for note in alike
            if note.get("quote") and not note.get("updated_at") and not profile.belongs(self._space, note)
            if (note.projects, note.is_shared) == (draft.projects, draft.is_shared)
            if draft.origin == "user" and _can_stand_in(draft, note) and set(text.terms(note.body)) <= own_terms
        ][:1]
        verdicts = self._judges.covers([(draft.body, note.body) for note in candidates])
        return [note for note, verdict in zip(candidates, verdicts, strict=True) if verdict is Verdict.SURE]

    def _place_known(self, known: Note, fact: Fact, earlier: Sequence[Note], said_at: datetime) -> Placement:
        """Place a fact that is stored already. It may still end older memories that nobody noticed."""
        endings = self._endings(known, fact, earlier)
        if endings:
            overruled = automatic_changes.recorded(self._space)
            endings = [end for end in endings if NoteChange("superseded", end.old.id, known.id) not in overruled]
        if not endings:
            return Placement(Result.KNOWN, known)
        fields = superseding.review_fields(known, endings)
        plan = changes.revise(self._space.vault.root, known, self._space.now(), fields) if fields else Plan(known, ())
        return self._with_edits(plan, endings, (), said_at)

    def _with_edits(self, plan: Plan, endings: Sequence[Ending], absorbed: Sequence[Note], at: datetime) -> Placement:
        edits = list(plan.edits)
        for ending in (ending for ending in endings if not ending.objection):
            edits += superseding.edits(self._space, ending, plan.note, at.date())
        for old in absorbed:
            edits += store.archiving(self._space, old, merged_into=plan.note.ref).edits
        result = Result.REPLACED if endings else Result.SAVED
        if any(ending.objection for ending in endings):
            result = Result.ASKED
        return Placement(result, plan.note, tuple(edits), endings, absorbed)

    def _is_later(self, note: Note, said_at: datetime) -> bool:
        """Whether a note is newer than the fact. One dated in the future had a wrong clock, and counts as older."""
        stated = store.stated_at(self._space, note)
        return superseding.is_dated(note) and stated > said_at and not said_at <= self._space.now() < stated


def _doubt(from_same_message: Sequence[Note], has_ended: Verdict) -> str:
    """Why a well-supported fact waits for review all the same, if it does."""
    if any(note.get("archived_because") == "rejected" for note in from_same_message):
        return BESIDE_REJECTED
    return MAY_BE_PAST if has_ended is Verdict.UNSURE else ""


def _wording(body: str) -> str:
    return " ".join(text.fold(body).split()).rstrip(".!。")


def _can_stand_in(note: Note, other: Note) -> bool:
    """Whether a note can stand in for the other: it is live, no outside text, as widely shared, and lasts as long."""
    ends, other_ends = note.get_day("expires"), other.get_day("expires")
    is_live = note.status_on(other.day) == "active" and note.origin != "external"
    return is_live and note.is_shared >= other.is_shared and (not ends or bool(other_ends and other_ends <= ends))
