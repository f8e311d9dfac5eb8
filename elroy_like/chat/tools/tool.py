"""What a tool is: a function whose signature and docstring are its schema."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from pydantic import BaseModel, ValidationError, create_model

from elroy_like import text
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.recalled import Shown
from elroy_like.errors import ElroyError, explain
from elroy_like.index.hits import Hit
from elroy_like.memory.checks.judges import Judges, Verdict
from elroy_like.memory.learn import excerpts, outcomes, requests
from elroy_like.models.interface import Schema, ToolCall, ToolSpec
from elroy_like.vault.notes import Note
from elroy_like.vault.records import FAILED
from elroy_like.vault.transcripts import Message
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace

Confirm = Callable[[str], bool]


@dataclass(frozen=True)
class ToolContext:
    """The turn in which a tool is called."""

    conversation: Conversation
    message: Message  # the user's
    in_context: Mapping[str, Note | Message]  # what the model has before it, by id
    confirm: Confirm  # shows the user a text, and asks yes or no
    author: ClassVar[str] = "model"

    @property
    def space(self) -> Workspace:
        return self.conversation.space

    def messages_so_far(self) -> list[Message]:
        """The visible messages, up to the user's."""
        messages = excerpts.spoken(self.conversation.transcript, self.conversation.hidden() - {self.message.id})
        return messages[: messages.index(self.message) + 1]

    def asks_for(self, action: str, or_confirms: bool = False) -> bool:
        """Whether a judge is sure that the user's message calls for this action.

        With `or_confirms`, the user is asked when the judge is unsure.
        """
        verdict = requests.verdict_on(Judges(self.space), self.messages_so_far(), action)
        if verdict is Verdict.UNSURE and or_confirms:
            return self.confirm(f"This may be what you mean: {action}.")
        return verdict is Verdict.SURE

    def require_on_the_record(self) -> None:
        if outcomes.is_put_off_the_record(self.conversation.transcript, self.message):
            raise ElroyError("Nothing was saved, since this is off the record.")

    def in_language(self, english: str, chinese: str) -> str:
        return chinese if text.looks_chinese(self.message.text) else english


@dataclass(frozen=True)
class Outcome:
    """What came of a call. The model reads `result`, which is logged and so holds no note's text; `hits` carry that."""

    result: str
    receipts: Sequence[Receipt] = ()
    hits: Sequence[Hit] = ()
    stated: Sequence[Note] = ()  # notes that now hold what the user's message said
    written: Sequence[str] = ()  # references to the entries or sentences that now hold it
    counted: Sequence[str] = ()  # references to the entries and notes that were added up
    report: str = ""  # what was done or found, in words for the user
    quoted: Sequence[Note] = ()  # memories whose text is in that report
    page: Shown | None = None  # what `browse` and `read` show, in place of hits
    further_pages: int = 0


@dataclass(frozen=True)
class Tool:
    """A function that the model can call."""

    function: Callable[..., Outcome]  # takes a ToolContext first
    only_reads: bool = False
    may_repeat: bool = False  # whether the same call may run twice in one turn
    trusts_the_model: bool = False  # True if the tool does not itself check that the user asked for the change.

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {}
        for parameter in parameters:
            is_required = parameter.default is parameter.empty
            fields[parameter.name] = (parameter.annotation, ... if is_required else parameter.default)
        return create_model(self.name, **fields)

    @cached_property
    def spec(self) -> ToolSpec:
        full = self._arguments.model_json_schema()
        properties = {name: _plain(schema) for name, schema in full["properties"].items()}
        parameters = {"type": "object", "properties": properties, "required": full.get("required", [])}
        description = " ".join((self.function.__doc__ or "").split())
        return ToolSpec(self.name, description, parameters, self.only_reads)

    def __call__(self, context: ToolContext, arguments: str) -> Outcome:
        given = json.loads(arguments or "{}")
        given = leniently(given, self.spec.parameters) if isinstance(given, dict) else given
        return self.function(context, **dict(self._arguments.model_validate(given)))


def leniently(arguments: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """Mend loose arguments: drop a null or an empty text, and put a lone value in a list if one is expected."""
    found = {}
    for name, value in arguments.items():
        takes_list = _plain(schema["properties"].get(name, {})).get("type") == "array"
        if value is not None and (value != "" or name in schema.get("required", ())):
            is_list = isinstance(value, list) or str(value).startswith("[")
            found[name] = [value] if takes_list and not is_list else value
    return found


def run(tools: Sequence[Tool], context: ToolContext, call: ToolCall) -> Outcome:
    """Run a call. A mistake that the model can correct goes back to it as the result."""
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if not tool:
        return Outcome(f"{FAILED}there is no such tool. The tools are: {', '.join(tool.name for tool in tools)}.")
    try:
        return tool(context, call.arguments)
    except (json.JSONDecodeError, RecursionError):
        return Outcome(f"{FAILED}the arguments are not valid JSON. Nothing was done.")
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()]
        return Outcome(f"{FAILED}{'; '.join(problems)}. Nothing was done.")
    except (ElroyError, OSError) as error:
        return failure(error)


def failure(error: Exception) -> Outcome:
    return Outcome(f"{FAILED}{text.shorten(explain(error), 400)}")


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """A schema without titles, defaults and `or null`, which cost tokens and which some providers refuse."""
    kept = {key: value for key, value in schema.items() if key not in ("title", "default", "anyOf")}
    return {**schema.get("anyOf", [{}])[0], **kept}
