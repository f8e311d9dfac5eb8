"""Learning and comparing as JSON, one call for a whole batch. Not every server enforces a schema, so all is checked."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from elroy_like import text
from elroy_like.errors import UnreadableError
from elroy_like.models import interface
from elroy_like.models.interface import Request, Schema
from elroy_like.models.learning import (
    TYPES,
    Comparison,
    Findings,
    Happening,
    KeepOut,
    Pair,
    Proposal,
    Relation,
    Stretch,
)

Ask = Callable[[Request, Schema], Any]
_FEWEST_ANSWER_TOKENS, _MOST_ANSWER_TOKENS = 1000, 8000
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_TEXTS = {"type": "array", "items": _TEXT}


def _list_of(properties: dict[str, Any], *required: str) -> Schema:
    return {"type": "array", "items": {"type": "object", "properties": properties, "required": list(required)}}


_MEMORY = {
    **dict.fromkeys(("text", "quote"), _TEXT),
    "type": {"enum": TYPES},
    **dict.fromkeys(("cues", "entities"), _TEXTS),
    **dict.fromkeys(("priority", "past", "due", "until", "replaces", "about"), _TEXT),
    "inferred": {"type": "boolean"},
}
_FINDINGS = {
    "type": "object",
    "properties": {
        "memories": _list_of(_MEMORY, "text", "quote", "type", "cues"),
        "journal": _list_of({"text": _TEXT, "quote": _TEXT, "fields": _TEXTS, "at": _TEXT}, "text", "quote"),
        "keep_out": _list_of({"n": _NUMBER, "what": {"enum": list(KeepOut)}}, "n", "what"),
    },
    "required": ["memories", "keep_out"],
}
_PAIR = {"newer": _NUMBER, "older": _NUMBER, "relation": {"enum": list(Relation)}, "rest": _TEXT}
_PAIRS = {"type": "object", "properties": {"pairs": _list_of(_PAIR, *_PAIR)}, "required": ["pairs"]}
_KEEP_OUT = {"type": "object", "properties": {"keep_out": {"enum": list(KeepOut)}}, "required": ["keep_out"]}


def keep_out(ask: Ask, message: str) -> KeepOut:
    try:
        return KeepOut(ask(interface.request("keep_out", message), _KEEP_OUT)["keep_out"])
    except (KeyError, TypeError, ValueError):
        raise UnreadableError from None


def learn(ask: Ask, window: int, stretch: Stretch) -> Findings:
    messages = [
        _filled({"n": n, "from": said.speaker or said.role, "learn": said.is_new, "text": said.text, "done": said.done})
        for n, said in enumerate(stretch.said, 1)
    ]
    given = {"known": stretch.known, "fields": stretch.journal_fields, "in_project": stretch.is_in_project}
    material = _filled({**given, "no_journal": not stretch.has_journal, "messages": messages})
    limits = {"timeout": 20, "retries": 0} if stretch.is_one_note else {}  # The user is waiting.
    answer = _ask(ask, window, "learn", material, _FINDINGS, **limits)
    if isinstance(answer, dict) and "text" in answer:  # a single memory
        answer = [answer]
    happened = _entries(answer, "journal") if isinstance(answer, dict) and "journal" in answer else []
    entries = _entries({"memories": [], **answer} if happened else answer, "memories")
    proposals = [proposal for proposal in map(_proposal, entries) if proposal.text]
    if entries and not proposals:
        raise UnreadableError
    ids = {str(n): said.id for n, said in enumerate(stretch.said, 1)}
    kept_out = _entries(answer, "keep_out") if isinstance(answer, dict) and "keep_out" in answer else []
    try:
        private = {ids[str(each["n"])]: KeepOut(each["what"]) for each in kept_out}
        return Findings(proposals, private, list(map(_happening, happened)))
    except (KeyError, ValueError):
        raise UnreadableError from None


def compare(ask: Ask, window: int, pairs: Sequence[Pair]) -> list[Comparison]:
    """Each statement is sent once, however many pairs it is in. The model lists only the pairs that are related."""
    numbers: dict[tuple[str, str], int] = {}
    older_ones: dict[int, list[int]] = {}
    numbered = []
    for pair in pairs:
        newer, older = (
            numbers.setdefault(key, len(numbers) + 1) for key in ((pair.newer, ""), (pair.older, pair.source))
        )
        older_ones.setdefault(newer, []).append(older)
        numbered.append((str(newer), str(older)))
    notes = {n: {"text": words, "from": source} if source else words for (words, source), n in numbers.items()}
    material = {"notes": notes, "compare": [{"newer": newer, "older": older} for newer, older in older_ones.items()]}
    found = {}
    for entry in _entries(_ask(ask, window, "reconcile", material, _PAIRS), "pairs"):
        with suppress(ValueError):
            comparison = Comparison(Relation(entry.get("relation", "")), _clean(entry.get("rest")))
            found[str(entry.get("newer")), str(entry.get("older"))] = comparison
    return [found.get(key, Comparison()) for key in numbered]


def _ask(ask: Ask, window: int, prompt: str, material: object, schema: Schema, **limits: Any) -> Any:
    content = json.dumps(material, ensure_ascii=False, separators=(",", ":"))
    size = max(_FEWEST_ANSWER_TOKENS, min(_MOST_ANSWER_TOKENS, window // 4))
    return ask(interface.request(prompt, content, max_tokens=size, **limits), schema)


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _entries(answer: object, key: str) -> list[dict[str, Any]]:
    """The objects under a key of an answer, which may also be the bare list, or empty."""
    if isinstance(answer, dict) and (not answer or key in answer):
        answer = answer.get(key) or []
    if not isinstance(answer, list) or not all(isinstance(entry, dict) for entry in answer):
        raise UnreadableError
    return answer


def _proposal(entry: dict[str, Any]) -> Proposal:
    words: dict[str, Any] = {
        key: _clean(entry.get(key)) for key in ("text", "quote", "past", "due", "until", "replaces")
    }
    words |= {key: _clean(entry.get(key)).lower() for key in ("type", "priority", "about")}
    for key in {"cues", "entities"}.intersection(entry):
        listed = entry[key]
        words[key] = tuple(map(_clean, listed) if isinstance(listed, list) else _clean(listed).split(","))
    return Proposal(**words, inferred=entry.get("inferred") in (True, "true"))


def _happening(entry: dict[str, Any]) -> Happening:
    given = entry.get("fields") or []
    fields = [f"{name}={value}" for name, value in given.items()] if isinstance(given, dict) else given
    listed = tuple(map(_clean, fields if isinstance(fields, list) else [fields]))
    return Happening(_clean(entry.get("text")), _clean(entry.get("quote")), listed, _clean(entry.get("at")))


def _clean(value: object) -> str:
    return text.printable(value).strip() if isinstance(value, str) else ""
