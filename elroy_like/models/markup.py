"""The text forms that all models share: recalled entries, their delimiter, and tools as signatures."""

import re
from collections.abc import Sequence

from elroy_like.models.interface import Entry, Lines, Schema, ToolSpec

MASK = "[Removed: this stated something that has since been changed or forgotten.]"
NO_REPLY = "[No reply.]"
DELIMITER = re.compile(r"<(\s*/?\s*recalled\b[^<>\n]{0,40}>)", re.IGNORECASE)
_TYPE_HINTS = {"array": "list", "boolean": "bool"}


def join_lines(lines: Lines, for_small_model: bool = False) -> str:
    """The lines as one text. A small model quotes what it reads, so it gets no ids, and dates written out."""
    return "\n".join(_entry(line, for_small_model) if isinstance(line, Entry) else line for line in lines)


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


def _entry(entry: Entry, for_small_model: bool) -> str:
    day = entry.day and (f"{entry.day.day} {entry.day:%B %Y}" if for_small_model else str(entry.day))
    labels = ["" if for_small_model else entry.reference, day or "undated", *entry.labels]
    return defuse(f"- ({', '.join(filter(None, labels))}) " + entry.text.replace("\n", "\n  "))
