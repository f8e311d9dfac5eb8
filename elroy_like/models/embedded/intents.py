"""What a message asks for, as the embedded model reads it.

With tools in its prompt a small model refuses ordinary questions. So it first reads the message after `intent.md`, and
only then writes a call, or an answer, after another prompt.
"""

import json
from collections.abc import Mapping, Sequence

from elroy_like import text
from elroy_like.models.embedded.state_maps import StateMap

CHANGES = {
    "schedule": ("add_agenda_item",),
    "change": ("change_agenda_item", "reopen_agenda_item"),
    "finish": ("finish_agenda_item", "tick_off_list", "record_progress"),
    "cancel": ("cancel_agenda_item", "remove_from_list"),
    "list": ("add_to_list",),
    "remember": ("remember",),
    "correct": ("update_memory",),
    "forget": ("forget",),
    "log": ("log_entry",),
    "amend": ("change_entry",),
    "note": ("add_to_note", "write_up"),
}
LOOK_UPS = {
    "agenda": ("show_agenda",),
    "entries": ("show_list",),
    "browse": ("browse",),
    "total": ("total",),
    "goal": ("total",),  # Only the fitted map tells this from a total. A goal that is shown needlessly misleads.
    "journal": ("show_journal",),
    "collect": ("list_all",),
    "file": ("read", "keep_document"),
    "arithmetic": ("calculate",),
}
TOOLS = CHANGES | LOOK_UPS
ANSWERS = ("question", "recap", "advice", "food", "draft", "live")
NAMES = (*TOOLS, *ANSWERS, "remark", "impossible", "several")

MAP = StateMap("intent", NAMES)
_LEAST_CHANCE_OF_FOOD = 0.15  # A needless check of the ingredients costs little.
_EARLIER_TOKENS = 30  # of the message before, and of its reply
_MESSAGE_TOKENS = 600
_MOST_FIELDS = 8
FIELDS = {
    "type": "array",
    "maxItems": 3,
    "items": {"type": "string", "pattern": r'^\w[\w ]{0,30}=[$£€¥₹]?[0-9][^\[\]`"]{0,30}$'},
}


def question(message: str, before: Sequence[str] = (), titles: Sequence[str] = ()) -> str:
    """A message as the model reads it, after the message and the reply `before` it and the agenda's likely titles."""
    lines = [f"{who}: {one_line(words, _EARLIER_TOKENS)}" for who, words in zip(("User", "You"), before, strict=False)]
    if titles:
        lines.append(f"Agenda: {json.dumps(list(titles), ensure_ascii=False)}")
    return "\n".join([*lines, f"Message: {one_line(message)}"])


def fields_line(names: Sequence[str]) -> list[str]:
    return [f"Fields: {json.dumps(list(names[:_MOST_FIELDS]), ensure_ascii=False)}"] if names else []


def likeliest(found: Mapping[str, float]) -> str:
    """The intent to act on. A change needs to be likelier than all else together."""
    changes = {name: chance for name, chance in found.items() if name in CHANGES or name == "several"}
    others = {name: chance for name, chance in found.items() if name not in changes}
    if sum(changes.values()) > sum(others.values()):
        return max(changes, key=changes.__getitem__)
    return "food" if found["food"] >= _LEAST_CHANCE_OF_FOOD else max(others, key=others.__getitem__)


def only_words(found: Mapping[str, float]) -> float:
    """The probability that the message asks for nothing but an answer or a text."""
    return sum(found[name] for name in (*ANSWERS, *LOOK_UPS))


def one_line(message: str, tokens: int = _MESSAGE_TOKENS) -> str:
    return text.clip_tokens(" ".join(message.split()), tokens)
