"""Anthropic's memory tool, kept in a vault. It needs the extra `anthropic`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool
from anthropic.types import beta
from pydantic import TypeAdapter, ValidationError

from elroy_like.assistant import Assistant, workspace_of
from elroy_like.errors import ElroyError, explain
from elroy_like.memory.memory_tool_files import ToolFiles

__all__ = ["MemoryTool"]
_COMMAND: TypeAdapter[beta.BetaMemoryTool20250818Command] = TypeAdapter(beta.BetaMemoryTool20250818Command)
_LINES_AROUND = 2  # shown on either side of an edit


@contextmanager
def _as_tool_error() -> Iterator[None]:
    """Turn our errors into a ToolError, whose message the tool runner passes on to the model."""
    try:
        yield
    except (ElroyError, OSError) as error:
        raise ToolError(explain(error)) from None


class MemoryTool(BetaAbstractMemoryTool):
    """`/memories` is the folder `memories/anthropic/`. Each command that changes something is one commit."""

    def __init__(
        self, assistant: Assistant, *, cache_control: beta.BetaCacheControlEphemeralParam | None = None
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._files = ToolFiles(workspace_of(assistant).for_another_reader())

    def call(self, input: object) -> Any:
        try:
            command = _COMMAND.validate_python(input)
        except ValidationError as error:
            faults = error.errors()[:3]
            problems = [f"{fault['loc'][-1] if fault['loc'] else 'command'}: {fault['msg']}" for fault in faults]
            raise ToolError(f"That is not a valid command. {'; '.join(problems)}") from None
        return self.execute(command)

    @_as_tool_error()
    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path = command.path
        if (sizes := self._files.listing(path)) is not None:
            lines = [f"{_size_label(size)}\t{name}" for name, size in sizes.items()]
            heading = f"Here're the files and directories up to 2 levels deep in {path}, excluding hidden items:"
            return "\n".join([heading, *lines])
        lines = self._files.read(path).split("\n")
        if command.view_range and len(command.view_range) != 2:
            raise ElroyError("view_range should be the first line and the last, or -1 for the end.")
        first, last = command.view_range or (1, -1)
        shown = _numbered(lines, first, len(lines) if last == -1 else last)
        return f"Here's the content of {path} with line numbers:\n{shown}"

    @_as_tool_error()
    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        self._files.create(command.path, command.file_text)
        return f"File created successfully at: {command.path}"

    @_as_tool_error()
    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        old, new, refusal = command.old_str, command.new_str, "No replacement was performed"
        with self._files.lock():
            content = self._files.read(command.path) if old else ""
            if not old or old not in content:
                raise ElroyError(f"{refusal}, old_str `{old}` did not appear verbatim in {command.path}.")
            if content.count(old) > 1:
                advice = "Give more of the text around it."
                raise ElroyError(f"{refusal}. Multiple occurrences of old_str `{old}`. {advice}")
            changed = content.replace(old, new)
            self._files.rewrite(command.path, changed)
        line = content.count("\n", 0, content.index(old)) + 1
        shown = _numbered(changed.split("\n"), line - _LINES_AROUND, line + new.count("\n") + _LINES_AROUND)
        return f"The memory file has been edited. Here is the snippet showing the change (with line numbers):\n{shown}"

    @_as_tool_error()
    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        with self._files.lock():
            content = self._files.read(command.path)
            lines = content.removesuffix("\n").split("\n") if content else []
            if not 0 <= command.insert_line <= len(lines):
                raise ElroyError(f"Invalid `insert_line` parameter: {command.insert_line}. Give 0 to {len(lines)}.")
            lines.insert(command.insert_line, command.insert_text.rstrip("\n"))
            self._files.rewrite(command.path, "".join(f"{line}\n" for line in lines))
        return f"The file {command.path} has been edited."

    @_as_tool_error()
    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        self._files.delete(command.path)
        return f"Successfully deleted {command.path}"

    @_as_tool_error()
    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        self._files.rename(command.old_path, command.new_path)
        return f"Successfully renamed {command.old_path} to {command.new_path}"


def _size_label(size: int) -> str:
    return f"{size}B" if size < 1024 else f"{size / 1024:.1f}K"


def _numbered(lines: list[str], first: int, last: int) -> str:
    return "\n".join(f"{number:>6}\t{line}" for number, line in enumerate(lines, 1) if first <= number <= last)
