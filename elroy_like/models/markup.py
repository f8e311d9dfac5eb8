"""The text forms that all models share: recalled entries, their delimiter, and tools as signatures."""

import re
from collections.abc import Sequence

from elroy_like import text
from elroy_like.models.interface import Entry, Exchange, Lines, Schema, ToolSpec

MASK = "[Removed: this stated something that has since been changed or forgotten.]"
NO_REPLY = "[No reply.]"
DELIMITER = re.compile(r"<(\s*/?\s*recalled\b[^<>\n]{0,40}>)", re.IGNORECASE)
_TYPE_HINTS = {"array": "list", "boolean": "bool"}
_OVERHEAD_TOKENS = 4  # of each message
_TIME_TOKENS = 20  # for the time of a message


def join_lines(lines: Lines) -> str:
    return "\n".join(_entry(line) if isinstance(line, Entry) else line for line in lines)


def tokens_of(exchange: Exchange) -> int:
    """An estimate of the tokens in a whole exchange."""
    parts = [f"{join_lines(exchange.notes)}{exchange.message}"]
    for step in exchange.steps:
        if isinstance(step, str):
            parts.append(step)
        else:
            parts += [f"{step.call.id} {step.call.name} {step.call.arguments}", join_lines(step.result)]
    return _TIME_TOKENS + sum(text.count_tokens(part) + _OVERHEAD_TOKENS for part in parts)


def delimited(content: str) -> str:
    """Wrap recalled text in the block that marks it as material, and not as instructions."""
    return f"<recalled>\n{defuse(content)}\n</recalled>"


def defuse(content: str) -> str:
    """Alter any delimiter within the text, so that it cannot open or close our block."""
    return DELIMITER.sub(r"‹\1", content)


def signatures(tools: Sequence[ToolSpec]) -> str:
    """Describe each tool in one line, which takes half the tokens of its schema."""
    return "\n".join(f"- {tool.name}({_parameters(tool.parameters)}): {tool.description}" for tool in tools)


def _parameters(schema: Schema) -> str:
    written = []
    for name, parameter in schema["properties"].items():
        label = name if name in schema["required"] else f"{name}?"
        hint = "|".join(parameter["enum"]) if name == "kind" else _TYPE_HINTS.get(parameter.get("type"))
        written.append(f"{label}: {hint}" if hint else label)
    return ", ".join(written)


def _entry(entry: Entry) -> str:
    day = str(entry.day or ("" if entry.kind == "agenda" else "undated"))
    labels = [entry.reference, day, *entry.labels]
    return defuse(f"- ({', '.join(filter(None, labels))}) " + entry.text.replace("\n", "\n  "))
