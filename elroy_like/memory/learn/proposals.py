"""Asking the model what an excerpt of a conversation holds that is worth keeping. None of its answer is trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from elroy_like import text
from elroy_like.errors import ModelError, UnreadableError
from elroy_like.memory.checks import names_and_numbers, screening
from elroy_like.memory.checks.judges import Judges, line
from elroy_like.memory.learn.excerpts import Excerpt, as_line
from elroy_like.models.interface import Schema
from elroy_like.times import finding
from elroy_like.vault.notes import Note

_OFFERED_TYPES = ("fact", "preference", "event", "decision", "how-to", "instruction")
TYPES = (*_OFFERED_TYPES, "conclusion", "thread")
AGREED_TYPES = ("decision", "how-to", "conclusion")  # These may take their words from the assistant.
_MIN_ANSWER_TOKENS, _MAX_ANSWER_TOKENS = 700, 4000
_KNOWN_CHARACTERS = 300
_MAX_PROPOSALS = 200
_MAX_CHARACTERS = 4000  # of a text in a proposal
_MAX_CUES = 12
_CUE_CHARACTERS = 48
_TEXT = {"type": "string"}
_TRAITS = {
    "type": {"enum": _OFFERED_TYPES},
    "past": _TEXT,
    "due": _TEXT,
    "until": _TEXT,
    "priority": {"enum": ["high", "medium", "low"]},
    "cues": {"type": "array", "items": _TEXT, "maxItems": 8},
}
_MEMORY = {
    "type": "object",
    "properties": {"text": _TEXT, **_TRAITS}
    | {
        "quote": _TEXT,
        "entities": {"type": "array", "items": _TEXT, "maxItems": 8},
        "inferred": {"type": "boolean"},
        "replaces": _TEXT,
    },
    "required": ["text", "type", "cues"],
}
_DESCRIPTION = {"type": "object", "properties": _TRAITS, "required": ["type", "cues"]}


@dataclass(frozen=True)
class Proposal:
    text: str
    quote: str = ""
    type: str = ""
    past: str = ""  # the words that say when it happened,
    due: str = ""  # when the user has to be somewhere or do something,
    until: str = ""  # and when it stops being true
    priority: str = ""
    cues: Sequence[str] = ()
    entities: list[str] = field(default_factory=list)
    inferred: bool = False
    replaces: str = ""  # the id of a known memory


def schema(needs_one: bool = False) -> Schema:
    memories = {"type": "array", "items": _MEMORY, **({"minItems": 1} if needs_one else {})}
    return {"type": "object", "properties": {"memories": memories}, "required": ["memories"]}


def propose(
    judges: Judges, excerpt: Excerpt, known: Sequence[Note], surely_holds_fact: bool
) -> tuple[list[Proposal], Excerpt]:
    """The model's proposals, and the excerpt that it read, which is widened if one needs the assistant's words."""
    # A small model often passes over a fact that follows small talk, so it must name one where there surely is one.
    needs_one = surely_holds_fact and excerpt.is_for_small_model
    proposed = _ask(judges, excerpt, known, needs_one)
    needs_reply = any(proposal.type in AGREED_TYPES for proposal in proposed)
    if excerpt.has_short_context and needs_reply and excerpt.replies_before(excerpt.targets[0]):
        excerpt = replace(excerpt, needs_full_context=True)
        proposed = _ask(judges, excerpt, known, needs_one)
    known_ids = {note.id for note in known}
    return [item if item.replaces in known_ids else replace(item, replaces="") for item in proposed], excerpt


def _ask(judges: Judges, excerpt: Excerpt, known: Sequence[Note], needs_one: bool) -> list[Proposal]:
    lines = [f"Known, {note.id}: {line(note.body, _KNOWN_CHARACTERS)}" for note in known]
    lines.append(excerpt.as_text())
    # Left to itself, a small model writes one note about the last thing that a message names.
    names = names_and_numbers.entities(as_line(excerpt.targets[0], excerpt.window), [])
    if names and len(excerpt.targets) == 1:
        lines.append(f"Names: {', '.join(names)}")
    size = max(_MIN_ANSWER_TOKENS, min(_MAX_ANSWER_TOKENS, excerpt.window // 5))
    return _parse(judges.answer("learn", "\n".join(lines), schema(needs_one), max_tokens=size))


def _parse(answer: object) -> list[Proposal]:
    """The distinct proposals in an answer, which may also be a bare list or a single memory."""
    if isinstance(answer, dict) and (not answer or "memories" in answer):
        answer = answer.get("memories") or []
    entries = answer[:_MAX_PROPOSALS] if isinstance(answer, list) else [answer]
    distinct: dict[tuple[str, str], Proposal] = {}
    for proposal in (_proposal(entry) for entry in entries if isinstance(entry, dict)):
        if proposal.text:
            distinct.setdefault((proposal.text, proposal.quote), proposal)
    if entries and not distinct:
        raise UnreadableError
    return list(distinct.values())


def describe(judges: Judges, words: str) -> Proposal:
    """A proposal of these very words, with a type, times and cues from the model, unless that fails."""
    try:
        parsed = judges.answer("describe", line(words, 400), _DESCRIPTION, max_tokens=200, timeout=20, retries=0)
    except ModelError:
        return Proposal(words)
    traits = {key: parsed.get(key) for key in _TRAITS} if isinstance(parsed, dict) else {}
    return replace(_proposal(traits), text=words)


def with_missing_traits(judges: Judges, proposal: Proposal, needs_cues: bool = False) -> Proposal:
    """Fill in missing times and cues. The tool takes no times, and a small model often leaves them out."""
    lacks_times = not (proposal.past or proposal.due or proposal.until) and finding.find(proposal.text)
    if not (lacks_times or (needs_cues and not proposal.cues)):
        return proposal
    described = describe(judges, proposal.text)
    return replace(proposal, **{key: getattr(proposal, key) or getattr(described, key) for key in _TRAITS})


def clean_cues(offered: Sequence[str]) -> list[str]:
    """The cues as short, distinct phrases. Cues let "suggest a snack" find a peanut allergy."""
    phrases = [" ".join(text.printable(cue).replace(",", " ").split()).strip(".。").lower() for cue in offered]
    short = [cue for cue in phrases if 0 < len(cue) <= _CUE_CHARACTERS and not screening.has_key(cue)]
    return list(dict.fromkeys(short))[:_MAX_CUES]


def _proposal(entry: dict[str, Any]) -> Proposal:
    def clean(value: object) -> str:
        return text.printable(value[:_MAX_CHARACTERS]).strip() if isinstance(value, str) else ""

    def clean_list(value: object) -> list[str]:
        return [clean(item) for item in value[:_MAX_CUES]] if isinstance(value, list) else clean(value).split(",")

    keys = ("text", "quote", "type", "past", "due", "until", "priority", "replaces")
    words: dict[str, Any] = {key: clean(entry.get(key)) for key in keys}
    words |= {key: words[key].lower() for key in ("type", "priority")}
    cues, entities = clean_list(entry.get("cues")), clean_list(entry.get("entities"))
    return Proposal(**words, cues=cues, entities=entities, inferred=entry.get("inferred") in (True, "true"))
