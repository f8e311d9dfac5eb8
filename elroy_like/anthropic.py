"""Anthropic's memory tool, kept in a vault. It needs the extra `anthropic`."""

from collections.abc import Callable
from typing import Any, TypeVar

from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool
from anthropic.types import beta
from pydantic import TypeAdapter, ValidationError

from elroy_like.assistant import Assistant, workspace_of
from elroy_like.errors import ElroyError, explain
from elroy_like.memory.memory_tool_files import ToolFiles

__all__ = ["MemoryTool"]
T = TypeVar("T")
_COMMAND: TypeAdapter[beta.BetaMemoryTool20250818Command] = TypeAdapter(beta.BetaMemoryTool20250818Command)
_AROUND = 2  # lines shown on either side of an edit


def _as_tool_error(method: Callable[["MemoryTool", T], str]) -> Callable[["MemoryTool", T], str]:
    """The tool runner passes a ToolError's message on to the model."""

    def guarded(self: "MemoryTool", command: T) -> str:
        try:
            return method(self, command)
        except (ElroyError, OSError) as error:
            raise ToolError(explain(error)) from None

    return guarded


class MemoryTool(BetaAbstractMemoryTool):
    """`/memories` is the folder `memories/anthropic/`. Each command that changes something is one commit."""

    def __init__(
        self, assistant: Assistant, *, cache_control: beta.BetaCacheControlEphemeralParam | None = None
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._files = ToolFiles(workspace_of(assistant))

    def call(self, input: object) -> Any:
        try:
            command = _COMMAND.validate_python(input)
        except ValidationError as error:
            problems = [f"{each['loc'][-1] if each['loc'] else 'command'}: {each['msg']}" for each in error.errors()]
            raise ToolError(f"That is not a valid command. {'; '.join(problems[:3])}") from None
        return self.execute(command)

    @_as_tool_error
    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path = command.path
        if (sizes := self._files.listing(path)) is not None:
            lines = [
                f"{size}B\t{name}" if size < 1024 else f"{size / 1024:.1f}K\t{name}" for name, size in sizes.items()
            ]
            heading = f"Here're the files and directories up to 2 levels deep in {path}, excluding hidden items:"
            return "\n".join([heading, *lines])
        lines = self._files.read(path).split("\n")
        if command.view_range and len(command.view_range) != 2:
            raise ElroyError("view_range should be the first line and the last, or -1 for the end.")
        first, last = command.view_range or (1, -1)
        shown = _numbered(lines, first, len(lines) if last == -1 else last)
        return f"Here's the content of {path} with line numbers:\n{shown}"

    @_as_tool_error
    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        self._files.create(command.path, command.file_text)
        return f"File created successfully at: {command.path}"

    @_as_tool_error
    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        old, refusal = command.old_str, "No replacement was performed"
        with self._files.lock():
            before, *after = self._files.read(command.path).split(old) if old else [""]
            if not after:
                raise ElroyError(f"{refusal}, old_str `{old}` did not appear verbatim in {command.path}.")
            if len(after) > 1:
                raise ElroyError(
                    f"{refusal}. Multiple occurrences of old_str `{old}`. Give more of the text around it."
                )
            self._files.rewrite(command.path, changed := before + command.new_str + after[0])
        line = before.count("\n") + 1
        snippet = _numbered(changed.split("\n"), line - _AROUND, line + command.new_str.count("\n") + _AROUND)
        return (
            f"The memory file has been edited. Here is the snippet showing the change (with line numbers):\n{snippet}"
        )

    @_as_tool_error
    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        with self._files.lock():
            content = self._files.read(command.path)
            lines = content.removesuffix("\n").split("\n") if content else []
            if not 0 <= command.insert_line <= len(lines):
                raise ElroyError(f"Invalid `insert_line` parameter: {command.insert_line}. Give 0 to {len(lines)}.")
            lines.insert(command.insert_line, command.insert_text.rstrip("\n"))
            self._files.rewrite(command.path, "".join(f"{line}\n" for line in lines))
        return f"The file {command.path} has been edited."

    @_as_tool_error
    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        self._files.delete(command.path)
        return f"Successfully deleted {command.path}"

    @_as_tool_error
    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        self._files.rename(command.old_path, command.new_path)
        return f"Successfully renamed {command.old_path} to {command.new_path}"


def _numbered(lines: list[str], first: int, last: int) -> str:
    return "\n".join(f"{number:>6}\t{line}" for number, line in enumerate(lines, 1) if first <= number <= last)
