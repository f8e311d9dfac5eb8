"""Cues: the situations in which a memory matters. They let `suggest a snack` find a peanut allergy."""

from collections.abc import Sequence

from elroy_like import text
from elroy_like.errors import ModelError
from elroy_like.memory import screening
from elroy_like.memory.workspace import Workspace
from elroy_like.models import chat

_MAX_CUES = 12
_MAX_CHARACTERS = 48
SCHEMA = {"type": "array", "items": {"type": "string"}, "maxItems": 8}
_ANSWER = {"type": "object", "properties": {"cues": SCHEMA}, "required": ["cues"]}


def write(space: Workspace, words: str) -> list[str]:
    """One model call. A memory is worth keeping without cues, so a failure gives none."""
    request = chat.request("cues", text.shorten(words, 400), max_tokens=200, timeout=20, retries=0)
    try:
        parsed = space.models.fast.answer(request, _ANSWER)
    except ModelError:
        return []
    offered = parsed.get("cues") if isinstance(parsed, dict) else parsed
    return clean([cue for cue in offered if isinstance(cue, str)]) if isinstance(offered, list) else []


def clean(offered: Sequence[str]) -> list[str]:
    """Short, distinct phrases that carry no secret and no instruction."""
    phrases = [" ".join(text.printable(cue).replace(",", " ").split()).strip(".。").lower() for cue in offered]
    safe = [cue for cue in phrases if not screening.has_secret(cue) and not screening.is_instruction(cue)]
    return list(dict.fromkeys(cue for cue in safe if 0 < len(cue) <= _MAX_CHARACTERS))[:_MAX_CUES]
