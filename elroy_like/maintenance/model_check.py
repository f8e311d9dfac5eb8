"""Trying the configured models, on request: do they answer, call tools and learn? No note is sent."""

import time
from collections.abc import Callable, Iterator

from elroy_like.errors import ElroyError, ModelError, explain
from elroy_like.maintenance.doctor import Diagnosis
from elroy_like.models import interface
from elroy_like.models.interface import Question, ToolSpec
from elroy_like.models.learning import Said, Stretch
from elroy_like.workspace import Workspace

_TEXT = {"type": "string"}
_ARGUMENTS = {"name": _TEXT, "entries": {"type": "array", "items": _TEXT}}
_TOOL = ToolSpec(
    "add_to_list", "Put entries on a named list.", {"type": "object", "properties": _ARGUMENTS, "required": ["name"]}
)


def examine(space: Workspace) -> Iterator[Diagnosis]:
    """Try each thing that the models must do, and yield a finding for each."""
    models = space.models

    def answers() -> None:
        reply, _ = interface.collect_reply(models.chat.stream(interface.request("chat", "Say hello.")))
        if not reply:
            raise ModelError("Its reply was empty. Choose another model.")

    def calls_tools() -> None:
        request = interface.request("chat", "Put tea on my shopping list.", tools=[_TOOL])
        _, calls = interface.collect_reply(models.chat.stream(request))
        if _TOOL.name not in [call.name for call in calls]:
            raise ModelError("It cannot act for you. For llama.cpp, add --jinja; otherwise choose another model.")

    def learns() -> None:
        if not models.fast.learn(Stretch([Said("m1", "user", "I love green tea.", is_new=True)])).proposals:
            raise ModelError("It cannot learn. Set fast_model to another model.")

    def filters() -> None:
        models.fast.judge("filter", [Question("Note: I like tea.")], "Message: What should I drink?", urgent=True)

    name, fast = space.settings.chat_model, space.settings.fast_or_chat_model
    first = _tried(name, "answer", answers)
    yield first
    if first.state != "problem":
        yield _tried(name, "call tools", calls_tools)
    if first.state != "problem" or fast != name:
        yield _tried(fast, "learn", learns)
        yield _tried(fast, "filter what is recalled", filters)


def _tried(name: str, ability: str, attempt: Callable[[], None]) -> Diagnosis:
    started = time.monotonic()
    try:
        attempt()
    except ElroyError as error:
        return Diagnosis("model", "problem", f"{name} did not {ability}. {explain(error)}")
    return Diagnosis("model", "note", f"{name} can {ability} ({time.monotonic() - started:.1f} s).")
