"""The one policy by which a memory ends another. The old text is kept, with the day on which it stopped being true."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from elroy_like import text
from elroy_like.memory import profile, store
from elroy_like.memory.checks import names_and_numbers
from elroy_like.memory.checks.judges import Judges, Verdict, line
from elroy_like.vault import changes
from elroy_like.vault.changes import Edit
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

UNSURE = "The model could not tell whether the older memory still holds."
IN_PROFILE = "The older memory is in your profile, which changes only when you say so."
INFERRED = "A model inferred this, and you stated the older memory yourself."
UNCLEAR_ORDER = "It is not clear which of the two is the newer."
TOO_MANY = "It would retire more memories than may go at once without your word."
INSEPARABLE = "The older memory says other things too, and the model could not tell them apart."
_FEWEST_TERMS_FOR_TWO_FACTS = 3
# An archived copy of an old text keeps what describes that text. The rest stays with the live note.
_COPIED_FIELDS = ("type", "origin", "entities", "quote", "project", "project_id")
_REST = {"type": "object", "properties": {"rest": {"type": "string"}}, "required": ["rest"]}


@dataclass(frozen=True)
class Ending:
    old: Note
    objection: str = ""  # why the user is asked first
    rest: str = ""  # what the old note goes on saying, if it holds other facts too


def can_end(new: Note, old: Note) -> bool:
    """Whether `new` may end `old`: not with outside text, across projects, or a passing fact over a lasting one."""
    is_passing = bool(new.get("expires")) and not old.get("expires")
    return not is_passing and "external" not in (new.origin, old.origin) and new.projects == old.projects


def decide(
    judges: Judges, new: Note, old: Note, verdict: Verdict, objection: str = "", is_whole: bool = False
) -> Ending:
    """How `old` ends, after a verdict other than No. The caller may object, or know that all of it has ended."""
    if verdict is not Verdict.SURE:
        return Ending(old, UNSURE)
    if profile.belongs(judges.space, old):
        return Ending(old, IN_PROFILE)
    if new.origin != "user" and old.origin == "user":
        return Ending(old, INFERRED)
    if objection:
        return Ending(old, objection)
    rest = "" if is_whole else rest_of(judges, old, new)
    return Ending(old, INSEPARABLE) if rest is None else Ending(old, rest=rest)


def rest_of(judges: Judges, old: Note, new: Note) -> str | None:
    """The old text without what has changed. None if it has several sentences, and none of them alone has ended."""
    sentences = ended = text.sentences(old.body)
    if len(sentences) > 1:
        verdicts = judges.ends([(new.body, sentence) for sentence in sentences])
        ended = [sentence for sentence, verdict in zip(sentences, verdicts, strict=True) if verdict is Verdict.SURE]
    if not ended:
        return None
    lines = old.body.splitlines()
    for sentence in ended:
        rest = _rest_of_sentence(judges, sentence, new)
        changed = [row.replace(sentence, rest).replace("  ", " ").strip() if sentence in row else row for row in lines]
        lines = [after for before, after in zip(lines, changed, strict=True) if after == before or text.words(after)]
    return "\n".join(lines).strip() if any(text.words(row) for row in lines if not row.startswith("#")) else ""


def edits(space: Workspace, ending: Ending, new: Note, until: date | None = None) -> tuple[Edit, ...]:
    """Retire the old note from `until`, or else from the day of the new one.

    A note that holds other facts too keeps its file and its id. Its whole earlier text goes to the archive as a copy.
    """
    old, retired = ending.old, retired_fields(new, until)
    if not ending.rest:
        return store.archiving(space, old, **retired).edits
    copied = {key: old.fields.get(key) for key in _COPIED_FIELDS}
    copied["sources"] = old.get_list("sources") or [old.id]
    copy = changes.create(store.ARCHIVE, old.body, old.get_date("created_at") or old.day, copied | retired)
    names = [name for name in old.get_list("entities") if name not in old.body or name in ending.rest]
    kept = {"quote": None, **({"entities": names or None} if names != old.get_list("entities") else {})}
    return (*copy.edits, *changes.revise(space.vault.root, old, space.now(), kept, ending.rest).edits)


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


def _rest_of_sentence(judges: Judges, sentence: str, new: Note) -> str:
    """What still holds of a sentence. The model may only leave words out, and what is left must not have ended."""
    if len(text.terms(sentence)) < _FEWEST_TERMS_FOR_TWO_FACTS:
        return ""
    material = f"New: {line(new.body)}\nOld: {line(sentence)}"
    answer = judges.answer("rest", material, _REST, max_tokens=40 + 2 * text.count_tokens(sentence))
    offered = answer.get("rest") if isinstance(answer, dict) else None
    rest = line(offered) if isinstance(offered, str) else ""
    terms, before = set(text.terms(rest)), set(text.terms(sentence))
    is_shorter = bool(terms & before) and len(rest) < len(sentence) and bool(before - terms)
    if (
        not is_shorter
        or names_and_numbers.missing_from(rest, sentence)
        or judges.covers([(sentence, rest)]) == [Verdict.NO]
    ):
        return ""
    return "" if judges.ends([(new.body, rest)]) == [Verdict.SURE] else rest
