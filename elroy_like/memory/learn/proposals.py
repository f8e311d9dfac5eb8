"""Asking the model what a stretch of conversation holds that is worth keeping. None of its answer is trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from elroy_like import text
from elroy_like.errors import ModelError, UnreadableError
from elroy_like.memory.checks import names_and_numbers, screening
from elroy_like.memory.checks.judges import Judges, line
from elroy_like.memory.learn.excerpts import Stretch, as_line
from elroy_like.models.interface import Schema
from elroy_like.times import finding
from elroy_like.vault.notes import Note

_ASKED_FOR = ("fact", "preference", "event", "decision", "how-to", "instruction")
TYPES = (*_ASKED_FOR, "conclusion", "thread")
AGREED = ("decision", "how-to", "conclusion")  # These may take their words from the assistant.
_MIN_ANSWER_TOKENS, _MAX_ANSWER_TOKENS = 700, 4000
_KNOWN_CHARACTERS = 300
_MAX_PROPOSALS = 200
_MAX_CHARACTERS = 4000  # of a text in a proposal
_MAX_CUES = 12
_CUE_CHARACTERS = 48
_TEXT = {"type": "string"}
_TRAITS = {
    "type": {"enum": _ASKED_FOR},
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


def ask(judges: Judges, stretch: Stretch, known: Sequence[Note], is_telling: bool = False) -> list[Proposal]:
    """A small model often passes over a fact that follows small talk. If the stretch surely tells one, it may not."""
    lines = [f"Known, {note.id}: {line(note.body, _KNOWN_CHARACTERS)}" for note in known]
    lines.append(stretch.written())
    # Left to itself, a small model writes one note about the last thing that a message names.
    if len(stretch.targets) == 1 and (
        names := names_and_numbers.entities(as_line(stretch.targets[0], stretch.window), [])
    ):
        lines.append(f"Names: {', '.join(names)}")
    size = max(_MIN_ANSWER_TOKENS, min(_MAX_ANSWER_TOKENS, stretch.window // 5))
    parsed = judges.answer(
        "learn", "\n".join(lines), schema(is_telling and stretch.is_for_small_model), max_tokens=size
    )
    if isinstance(parsed, dict):
        parsed = (parsed["memories"] or []) if "memories" in parsed else [parsed] if parsed else []
    entries = parsed[:_MAX_PROPOSALS] if isinstance(parsed, list) else [parsed]
    offered = [_proposal(entry) for entry in entries if isinstance(entry, dict)]
    if entries and not any(proposal.text for proposal in offered):
        raise UnreadableError
    firsts = {(proposal.text, proposal.quote): proposal for proposal in reversed(offered) if proposal.text}
    return [proposal for proposal in offered if firsts.get((proposal.text, proposal.quote)) is proposal]


def describe(judges: Judges, words: str) -> Proposal:
    """The type, times and cues of words that are stored as they are. If the model fails, there are none."""
    try:
        parsed = judges.answer("describe", line(words, 400), _DESCRIPTION, max_tokens=200, timeout=20, retries=0)
    except ModelError:
        return Proposal(words)
    traits = {key: parsed.get(key) for key in _TRAITS} if isinstance(parsed, dict) else {}
    return replace(_proposal(traits), text=words)


def completed(judges: Judges, proposal: Proposal, needs_cues: bool = False) -> Proposal:
    """With the times that it lacks. The tool has no arguments for them, and a small model often leaves them out."""
    lacks_times = not (proposal.past or proposal.due or proposal.until) and finding.find(proposal.text)
    if not (lacks_times or (needs_cues and not proposal.cues)):
        return proposal
    described = describe(judges, proposal.text)
    return replace(proposal, **{key: getattr(proposal, key) or getattr(described, key) for key in _TRAITS})


def clean_cues(offered: Sequence[str]) -> list[str]:
    """Short, distinct phrases. They let "suggest a snack" find a peanut allergy."""
    phrases = [" ".join(text.printable(cue).replace(",", " ").split()).strip(".。").lower() for cue in offered]
    short = [cue for cue in phrases if 0 < len(cue) <= _CUE_CHARACTERS and not screening.has_key(cue)]
    return list(dict.fromkeys(short))[:_MAX_CUES]


def _proposal(entry: dict[str, Any]) -> Proposal:
    def clean(value: object) -> str:
        return text.printable(value[:_MAX_CHARACTERS]).strip() if isinstance(value, str) else ""

    def several(value: object) -> list[str]:
        return [clean(item) for item in value[:_MAX_CUES]] if isinstance(value, list) else clean(value).split(",")

    keys = ("text", "quote", "type", "past", "due", "until", "priority", "replaces")
    words: dict[str, Any] = {key: clean(entry.get(key)) for key in keys}
    words |= {key: words[key].lower() for key in ("type", "priority")}
    is_inferred = entry.get("inferred") in (True, "true")
    return Proposal(
        **words, cues=several(entry.get("cues")), entities=several(entry.get("entities")), inferred=is_inferred
    )
