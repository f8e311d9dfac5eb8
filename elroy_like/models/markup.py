"""The text forms that all models share: recalled entries, their delimiter, and tools as signatures."""

import re
from collections.abc import Sequence

from elroy_like.models.interface import Entry, Lines, Schema, ToolSpec

MASK = "[Removed: this stated something that has since been changed or forgotten.]"
DELIMITER = re.compile(r"<(\s*/?\s*recalled\b[^<>\n]{0,40}>)", re.IGNORECASE)


def joined(lines: Lines, for_small_model: bool = False) -> str:
    """A small model gets no ids, and dates as people write them, because it quotes whatever it reads."""
    return "\n".join(_entry(line, for_small_model) if isinstance(line, Entry) else line for line in lines)


def delimited(content: str) -> str:
    return f"<recalled>\n{defuse(content)}\n</recalled>"


def defuse(content: str) -> str:
    """So that nobody's text can open or close our block."""
    return DELIMITER.sub(r"‹\1", content)


def signatures(tools: Sequence[ToolSpec]) -> str:
    """One line a tool, in half the tokens of its schema."""
    return "\n".join(f"- {tool.name}({_parameters(tool.parameters)}): {tool.description}" for tool in tools)


def _parameters(schema: Schema) -> str:
    kinds = {"array": ": list", "boolean": ": bool"}
    return ", ".join(
        name
        + ("" if name in schema["required"] else "?")
        + (f": {'|'.join(parameter['enum'])}" if name == "kind" else kinds.get(parameter.get("type"), ""))
        for name, parameter in schema["properties"].items()
    )


def _entry(entry: Entry, for_small_model: bool) -> str:
    day = entry.day and (f"{entry.day.day} {entry.day:%B %Y}" if for_small_model else str(entry.day))
    labels = ["" if for_small_model else entry.reference, day or "undated", *entry.labels]
    return defuse(f"- ({', '.join(filter(None, labels))}) " + entry.text.replace("\n", "\n  "))
