"""Fitting a fact in among the memories: it is known already, it is new, or it ends older ones."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from elroy_like import text
from elroy_like.memory import automatic_changes, profile, store, superseding
from elroy_like.memory.automatic_changes import NoteChange
from elroy_like.memory.checks import similar
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn.evidence import Fact
from elroy_like.memory.learn.outcomes import Result
from elroy_like.memory.reconciling import ENDING, Finding, NotePair, reconcile
from elroy_like.memory.superseding import Ending
from elroy_like.models.learning import Proposal, Relation
from elroy_like.vault import changes, notes
from elroy_like.vault.changes import Edit, Plan
from elroy_like.vault.ids import NoteRef
from elroy_like.vault.notes import Note

MOST_RETIRED_BY_A_MESSAGE = 4
MAY_BE_PAST = "A later memory may have ended it."
BESIDE_REJECTED = "You rejected another memory from the same message."
_MOST_FROM_SAME_MESSAGE = 3  # that a fact is compared with


@dataclass(frozen=True)
class Placement:
    result: Result
    note: Note  # the new or existing note that holds the fact
    edits: tuple[Edit, ...] = ()
    endings: Sequence[Ending] = ()
    absorbed: Sequence[Note] = ()  # learned notes that are merged into it, since it says all that they do
    sentence: str = ""  # the fact's words, if they were written into a long note

    @property
    def ref(self) -> str:
        """The reference to what holds the fact, by which an edit or a forget finds its message."""
        holding = [each for each in text.sentences(self.note.body) if self.sentence and self.sentence in each]
        return NoteRef.of(self.note.id, notes.body_hash(holding[0])) if holding else self.note.ref

    @property
    def superseded(self) -> list[Note]:
        return [ending.old for ending in self.endings if not ending.objection]

    @property
    def trailers(self) -> tuple[tuple[str, str], ...]:
        superseded = [NoteChange("superseded", ending.old.id, self.note.id) for ending in self.endings]
        merged = [NoteChange("merged", old.id, self.note.id) for old in self.absorbed]
        return automatic_changes.trailers([*superseded, *merged])

    def subject(self, verb: str) -> str:
        if self.sentence:
            return f"{store.subject('Update', self.note)}: {text.shorten(self.sentence)}"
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
        # For each fact that was compared ahead, by its message and proposal: its draft, and the ids of its neighbours.
        self._ahead: dict[tuple[str, Proposal], tuple[Note, list[str]]] = {}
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

    def compare_ahead(self, facts: Sequence[tuple[Fact, datetime]]) -> None:
        """Compare several facts with the memories and with each other at once, so that placing them needs no call."""
        pairs: list[NotePair] = []
        drafts: list[Note] = []
        for fact, said_at in facts:
            draft = _draft(fact, said_at)
            near = self._near(draft, fact, drafts)
            pairs += self._pairs(draft, fact, said_at, near, drafts)
            self._ahead[fact.message.id, fact.proposal] = draft, [note.id for note in near]
            drafts.append(draft)
            self.neighbours.add(draft)
        for draft in drafts:
            self.neighbours.remove(draft)
        reconcile(self._judges, pairs)

    def place(self, fact: Fact, said_at: datetime, asks_model: bool = True) -> Placement:
        """Plan the edits that store a fact. Without `asks_model`, only an exact copy counts as stored already."""
        draft, near_ids = self._ahead.pop((fact.message.id, fact.proposal), None) or (_draft(fact, said_at), None)
        body, fields = fact.body_and_fields(said_at)
        fields["id"] = draft.id
        stored = [note for note in self._original.values() if _cites(note, fact)]  # by a tool, or an earlier run
        known = self._copy_of(draft, fact, stored)
        if known and (known.status != "active" or fact.doubt):
            return Placement(Result.KNOWN, known)
        if near_ids is None:
            near = self._near(draft, fact) if asks_model else []
        else:
            near = [self.neighbours.notes[key] for key in near_ids if key in self.neighbours.notes]
        pairs = self._pairs(draft, fact, said_at, near) if asks_model else []
        found = list(zip(pairs, reconcile(self._judges, pairs), strict=True))
        findings = [finding for (new, _), finding in found if new is draft]
        known = known or next((each.old for each in findings if self._says_it_already(each, draft, stored)), None)
        if known and (known.status != "active" or fact.doubt):
            return Placement(Result.KNOWN, known)
        earlier = [each for each in findings if each.old != known and not self._is_later(each.old, said_at)]
        ended = [each for each in earlier if each.relation in ENDING and not _cites(each.old, fact)]
        if known:
            return self._place_known(self._current.get(known.id, known), fact, ended, said_at)

        # A later memory may have ended the fact, as happens when an old conversation is read.
        by_later = {each.relation: new for (new, _), each in reversed(found) if new is not draft}
        doubt = fact.doubt or _doubt(stored, Relation.ASK in by_later and Relation.ENDS not in by_later)
        if (successor := by_later.get(Relation.ENDS)) and not doubt:
            plan = changes.create(store.ARCHIVE, body, said_at, fields | superseding.retired_fields(successor))
            return Placement(Result.PAST, plan.note, plan.edits)

        endings = self._endings(draft, fact, ended, doubt)
        fields |= superseding.review_fields(draft, endings)
        if doubt:
            plan = changes.create("memories", body, said_at, fields | {"status": "pending", "review_because": doubt})
            return Placement(Result.PENDING, plan.note, plan.edits, endings)
        if long := self._to_rewrite(draft, endings):
            plan = superseding.rewriting(self._space, long, draft)
            return replace(self._with_edits(plan, endings, (), said_at), sentence=draft.body)
        absorbed = [each.old for each in earlier if self._gives_way(each, draft)]
        fields["supersedes"] = [ending.old.id for ending in endings if not (ending.objection or ending.rest)]
        return self._with_edits(changes.create("memories", body, said_at, fields), endings, absorbed[:1], said_at)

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

    def _pairs(
        self, draft: Note, fact: Fact, said_at: datetime, near: Sequence[Note], drafts: Sequence[Note] = ()
    ) -> list[NotePair]:
        """What to reconcile: the fact with its message's notes and its neighbours, and later notes with the fact."""
        later = [note for note in near if self._is_later(note, said_at) and not similar.is_long(note)]
        enders = sorted((note for note in later if superseding.can_end(note, draft)), key=lambda note: note.day)
        older = [*self._likely_repeated(draft, self._siblings(fact, drafts).values()), *near]
        return [*((draft, note) for note in older), *((note, draft) for note in enders)]

    def _siblings(self, fact: Fact, drafts: Sequence[Note]) -> dict[str, Note]:
        """The notes from the fact's own message, by id."""
        every_note = (*self._original.values(), *self._current.values(), *drafts)
        return {note.id: note for note in every_note if _cites(note, fact)}

    def _near(self, draft: Note, fact: Fact, drafts: Sequence[Note] = ()) -> list[Note]:
        """The similar memories that hold on the fact's day. The model may name one that no vector would find."""
        if similar.is_long(draft) or not (self.has_live_notes or drafts):
            return []
        siblings = self._siblings(fact, drafts)
        near = [note for note, _ in self.neighbours.of(draft, siblings)]
        named = self.neighbours.notes.get(fact.proposal.replaces)
        if named and named not in near and named.id not in siblings:
            near.insert(0, named)
        return [note for note in near if note.status_on(draft.day) == "active"]

    def _likely_repeated(self, draft: Note, siblings: Iterable[Note]) -> list[Note]:
        """Among the notes from the fact's own message, those that an earlier reading stored, or that are alike."""
        found = [note for note in siblings if note.id in self._original or text.overlap(draft.body, note.body) >= 0.5]
        found.sort(key=lambda note: -text.overlap(draft.body, note.body))
        return found[:_MOST_FROM_SAME_MESSAGE]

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

    def _endings(self, new: Note, fact: Fact, ended: Sequence[Finding], doubt: str = "") -> list[Ending]:
        endings: list[Ending] = []
        for finding in (each for each in ended if superseding.can_end(new, each.old)):
            old, retiring = finding.old, [ending.old for ending in endings if not ending.objection]
            is_unordered = not superseding.is_dated(old) and old.day > new.day
            objection = superseding.UNCLEAR_ORDER if is_unordered else doubt
            objection = objection or ("" if self._has_room(fact, [*retiring, old]) else superseding.TOO_MANY)
            endings.append(superseding.decide(self._space, new, finding, objection))
        return endings

    def _has_room(self, fact: Fact, retiring: Sequence[Note]) -> bool:
        """Whether retiring these stays within the caps. Notes learned in this run do not count against the run's."""
        by_run = self.retired + sum(note.id in self._original for note in retiring)
        return (
            self._retired_by[fact.message.id] + len(retiring) <= MOST_RETIRED_BY_A_MESSAGE
            and by_run <= self._most_retired
        )

    def _to_rewrite(self, draft: Note, endings: Sequence[Ending]) -> Ending | None:
        """The ending of a long note whose sentence the fact can take over, since it needs no header of its own."""
        needs_header = draft.get("expires") or draft.get("agenda_offer") or profile.belongs(self._space, draft)
        if needs_header or len(text.sentences(draft.body)) > 1 or any(each.objection for each in endings):
            return None
        return next(
            (each for each in endings if similar.is_long(each.old) and each.old.is_shared == draft.is_shared), None
        )

    def _says_it_already(self, finding: Finding, draft: Note, stored: Sequence[Note]) -> bool:
        """Whether a note holds the fact. Two readings of one message that seem to clash are one fact too."""
        if finding.old not in stored:
            return finding.relation is Relation.KNOWN and _can_stand_in(finding.old, draft)
        return finding.relation is not Relation.NEW and not self._gives_way(finding, draft)

    def _gives_way(self, finding: Finding, fuller: Note) -> bool:
        """Whether a note is merged into a fuller one. It must be a learned one that the user has not edited."""
        old = finding.old
        is_learned = bool(old.get("quote")) and not old.get("updated_at") and old.status == "active"
        is_as_open = (old.projects, old.is_shared) == (fuller.projects, fuller.is_shared)
        can_go = is_learned and is_as_open and not profile.belongs(self._space, old)
        return (
            finding.relation is Relation.EXTENDS and can_go and fuller.origin == "user" and _can_stand_in(fuller, old)
        )

    def _place_known(self, known: Note, fact: Fact, ended: Sequence[Finding], said_at: datetime) -> Placement:
        """Place a fact that is stored already. It may still end older memories that nobody noticed."""
        endings = self._endings(known, fact, ended)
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
        for ending in (ending for ending in endings if not ending.objection and ending.old.id != plan.note.id):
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


def _draft(fact: Fact, said_at: datetime) -> Note:
    body, fields = fact.body_and_fields(said_at)
    return changes.create("memories", body, said_at, fields).note


def _cites(note: Note, fact: Fact) -> bool:
    """Whether a note came from the fact's message. A long note has only taken a sentence from it."""
    return not similar.is_long(note) and fact.message.id in note.get_list("sources")


def _doubt(from_same_message: Sequence[Note], may_have_ended: bool) -> str:
    """Why a well-supported fact waits for review all the same, if it does."""
    if any(note.get("archived_because") == "rejected" for note in from_same_message):
        return BESIDE_REJECTED
    return MAY_BE_PAST if may_have_ended else ""


def _wording(body: str) -> str:
    """A text without regard to case, spacing and its final stop. Accents count: pâte is not pâté."""
    return " ".join(unicodedata.normalize("NFC", body).casefold().split()).rstrip(".!。")


def _can_stand_in(note: Note, other: Note) -> bool:
    """Whether a note can stand in for the other: it is live, no outside text, as widely shared, and lasts as long."""
    ends, other_ends = note.get_day("expires"), other.get_day("expires")
    is_live = note.status_on(other.day) == "active" and note.origin != "external"
    return is_live and note.is_shared >= other.is_shared and (not ends or bool(other_ends and other_ends <= ends))
