"""Fitting a fact in among the memories: it is known already, it is new, or it ends older ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from elroy_like import text
from elroy_like.memory import automatic_changes, profile, store, superseding
from elroy_like.memory.automatic_changes import NoteChange
from elroy_like.memory.checks import names_and_numbers, similar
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
    note: Note  # the one that holds the fact
    edits: tuple[Edit, ...] = ()
    endings: Sequence[Ending] = ()
    absorbed: Sequence[Note] = ()  # learned notes that it says all of

    @property
    def retired(self) -> list[Note]:
        return [ending.old for ending in self.endings if not ending.objection]

    @property
    def trailers(self) -> tuple[tuple[str, str], ...]:
        superseded = [NoteChange("superseded", ending.old.id, self.note.id) for ending in self.endings]
        return automatic_changes.trailers(
            [*superseded, *(NoteChange("merged", old.id, self.note.id) for old in self.absorbed)]
        )

    def subject(self, verb: str) -> str:
        if self.retired:
            return store.subject("Supersede", self.note, self.retired[0])
        verbs = {Result.PENDING: "For review", Result.PAST: f"{verb}, as past"}
        return store.subject(verbs.get(self.result, verb), self.note)


class Placer:
    """Plans from the memories as they were when it was made, and from what it has placed since. It takes no lock."""

    def __init__(self, judges: Judges, retired: int = 0) -> None:
        """`retired` memories have gone already in this run."""
        self._judges = judges
        self._space = judges.space
        self._before = {note.id: note for note in self._space.catalogue.notes("memory")}
        self._all = dict(self._before)
        self._imagined: list[Note] = []
        self.retired = retired
        self._retired_by: Counter[str] = Counter()
        self._room = store.most_changed_at_once(sum(note.status == "active" for note in self._all.values()))

    @cached_property
    def neighbours(self) -> similar.Neighbours:
        return similar.Neighbours(self._space, (note for note in self._all.values() if note.status == "active"))

    @property
    def has_live_notes(self) -> bool:
        return any(note.status == "active" for note in self._all.values())

    def place(self, fact: Fact, said_at: datetime, compares: bool = True) -> Placement:
        """Without `compares`, no model is asked, and only the very same words count as known."""
        body, fields = fact.written(said_at)
        fields["id"] = notes.new_id()
        draft = changes.create("memories", body, said_at, fields).note
        siblings = [note for note in self._before.values() if fact.message.id in note.get_list("sources")]
        near = self._near(draft, fact) if compares else {}
        known = self._copy_of(draft, fact, siblings) or (self._covering(draft, siblings, near) if compares else None)
        if known and (known.status != "active" or fact.doubt):
            return Placement(Result.KNOWN, known)
        rivals = [self._all[key] for key in near if fact.message.id not in self._all[key].get_list("sources")]
        later = [note for note in rivals if self._is_later(note, said_at)]
        earlier = [note for note in rivals if note not in later and note != known]
        if known:
            return self._around_known(known, fact, earlier, said_at)
        is_rejected = any(note.get("archived_because") == "rejected" for note in siblings)
        successor, verdict = self._successor(draft, later)
        doubt = fact.doubt or (BESIDE_REJECTED if is_rejected else MAY_BE_PAST if verdict is Verdict.UNSURE else "")
        if successor and not doubt:
            plan = changes.create(store.ARCHIVE, body, said_at, fields | superseding.fields(successor))
            return Placement(Result.PAST, plan.note, plan.edits)
        endings = self._endings(draft, fact, earlier, doubt)
        fields |= superseding.question(draft, endings)
        if doubt:
            plan = changes.create("memories", body, said_at, fields | {"status": "pending", "review_because": doubt})
            return Placement(Result.PENDING, plan.note, plan.edits, endings)
        ended = [ending.old for ending in endings]
        absorbed = self._absorbed(
            draft, [note for note in earlier if near[note.id] >= similar.ALIKE and note not in ended]
        )
        fields["supersedes"] = [ending.old.id for ending in endings if not (ending.objection or ending.rest)]
        return self._with_edits(changes.create("memories", body, said_at, fields), endings, absorbed, said_at)

    def take_in(self, placement: Placement, fact: Fact) -> None:
        """After its edits were made."""
        for old in (*placement.retired, *placement.absorbed):
            self._all.pop(old.id)
            self.neighbours.remove(old)
            self._retired_by[fact.message.id] += 1
            self.retired += self._before.pop(old.id, None) is not None
        for edit in (edit for edit in placement.edits if edit.content is not None):
            note = notes.parse(edit.path, edit.content or b"", placement.note.modified)
            self._all[note.id] = note
            if note.status == "active" and "neighbours" in vars(self):
                self.neighbours.add(note)

    def imagine(self, placement: Placement) -> None:
        """In a dry run. The note is not on disk, so later facts can repeat it and cannot change it."""
        for old in (*placement.retired, *placement.absorbed):
            self._all.pop(old.id)
            self.neighbours.remove(old)
        self._imagined.append(placement.note)

    def _near(self, draft: Note, fact: Fact) -> dict[str, float]:
        """By id, with their nearness. The model may name one that no vector would find."""
        if len(draft.body) > NOTE_CHARACTERS or not self.has_live_notes:
            return {}
        found = {note.id: nearness for note, nearness in self.neighbours.of(draft)}
        if fact.proposal.replaces in self.neighbours.notes:
            found = {fact.proposal.replaces: 0.0} | found
        return {key: nearness for key, nearness in found.items() if self._all[key].status_on(draft.day) == "active"}

    def _copy_of(self, draft: Note, fact: Fact, siblings: Sequence[Note]) -> Note | None:
        wanted = _wording(draft.body)
        as_long = (note for note in (*self._all.values(), *self._imagined) if abs(len(note.body) - len(draft.body)) < 5)
        copies = [note for note in as_long if _wording(note.body) == wanted and note.projects in ([], draft.projects)]
        for note in sorted(copies, key=lambda note: note.status != "active"):
            is_turned_down = note.status == "pending" or note.get("archived_because") == "rejected"
            if note in siblings or _outlasts(note, draft) or (is_turned_down and fact.doubt):
                return note
        return None

    def _covering(self, draft: Note, siblings: Sequence[Note], near: dict[str, float]) -> Note | None:
        """A note from the same message was stored by a tool, an earlier reading, or a run that was cut off."""
        alike = [self._all[key] for key, nearness in near.items() if nearness >= similar.ALIKE]
        alike = [
            note for note in alike if _outlasts(note, draft) and names_and_numbers.adds_none(draft.body, note.body)
        ]
        candidates = [*siblings, *(note for note in alike if note not in siblings)]
        verdicts = self._judges.covers([(note.body, draft.body) for note in candidates])
        needed = [Verdict.UNSURE if note in siblings else Verdict.SURE for note in candidates]
        found = (note for note, verdict, least in zip(candidates, verdicts, needed, strict=True) if verdict >= least)
        return next((self._all.get(note.id, note) for note in found), None)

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
            going = [ending.old for ending in endings if not ending.objection]
            is_unordered = not superseding.is_dated(old) and old.day > new.day
            objection = superseding.UNCLEAR_ORDER if is_unordered else doubt
            objection = objection or ("" if self._has_room(fact, [*going, old]) else superseding.TOO_MANY)
            endings.append(superseding.decide(self._judges, new, old, verdict, objection, corrects is Verdict.SURE))
        return endings

    def _corrects(self, new: Note, fact: Fact, old: Note) -> Verdict:
        """Two events can both be true, so only the message shows whether it takes back a note of its conversation."""
        conversation = fact.message.id.conversation
        terms = set(text.terms(old.body))
        is_alike = (
            2 * len(terms.intersection(text.terms(new.body))) >= len(terms) and len(text.sentences(old.body)) == 1
        )
        if not (is_alike and any(MessageId(source).conversation == conversation for source in old.get_list("sources"))):
            return Verdict.NO
        return self._judges.ask("corrects", [f"Note: {line(old.body)}\nMessage: {line(own_words(fact.message))}"])[0]

    def _has_room(self, fact: Fact, going: Sequence[Note]) -> bool:
        """What was learned in this same run does not count against the run: nothing that the user had is lost."""
        by_run = self.retired + sum(note.id in self._before for note in going)
        return self._retired_by[fact.message.id] + len(going) <= MOST_RETIRED_BY_A_MESSAGE and by_run <= self._room

    def _absorbed(self, draft: Note, alike: Sequence[Note]) -> list[Note]:
        """Only a note that was learned, and that the user has not edited, gives way to a fuller one."""
        own_terms = set(text.terms(draft.body))
        candidates = [
            note
            for note in alike
            if note.get("quote") and not note.get("updated_at") and not profile.belongs(self._space, note)
            if note.projects == draft.projects
            if draft.origin == "user" and _outlasts(draft, note) and set(text.terms(note.body)) <= own_terms
        ][:1]
        verdicts = self._judges.covers([(draft.body, note.body) for note in candidates])
        return [note for note, verdict in zip(candidates, verdicts, strict=True) if verdict is Verdict.SURE]

    def _around_known(self, known: Note, fact: Fact, earlier: Sequence[Note], said_at: datetime) -> Placement:
        """A fact that is held already may still end older ones that nobody noticed."""
        endings = self._endings(known, fact, earlier)
        if endings:
            overruled = automatic_changes.recorded(self._space)
            endings = [each for each in endings if NoteChange("superseded", each.old.id, known.id) not in overruled]
        if not endings:
            return Placement(Result.KNOWN, known)
        fields = superseding.question(known, endings)
        plan = changes.revise(self._space.vault.root, known, self._space.now(), fields) if fields else Plan(known, ())
        return self._with_edits(plan, endings, (), said_at)

    def _with_edits(self, plan: Plan, endings: Sequence[Ending], absorbed: Sequence[Note], at: datetime) -> Placement:
        placement = Placement(Result.SAVED, plan.note, plan.edits, endings, absorbed)
        edits = list(plan.edits)
        for ending in (ending for ending in endings if not ending.objection):
            edits += superseding.edits(self._space, ending, plan.note, at.date())
        for old in absorbed:
            edits += store.archiving(self._space, old, merged_into=plan.note.ref).edits
        is_asked = len(placement.retired) < len(endings)
        result = Result.ASKED if is_asked else Result.REPLACED if endings else Result.SAVED
        return replace(placement, result=result, edits=tuple(edits))

    def _is_later(self, note: Note, said_at: datetime) -> bool:
        """A note that is dated after the present was written by a clock that has jumped since, and so came first."""
        stated = superseding.stated_at(self._space, note)
        return superseding.is_dated(note) and stated > said_at and not said_at <= self._space.now() < stated


def _wording(body: str) -> str:
    return " ".join(text.fold(body).split()).rstrip(".!。")


def _outlasts(note: Note, other: Note) -> bool:
    """Whether a note can stand in for the other: it is the user's, it is live, and it does not expire sooner."""
    ends, other_ends = note.get_day("expires"), other.get_day("expires")
    is_live = note.status_on(other.day) == "active" and note.origin != "external"
    return is_live and (not ends or bool(other_ends and other_ends <= ends))
