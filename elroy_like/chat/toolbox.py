"""The tools that a conversation offers, and the shortcuts that stand in for them when its model has none."""

from collections.abc import Callable, Sequence

from elroy_like.chat import agenda_tools, forget_tools, memory_tools
from elroy_like.chat.recall_tool import recall
from elroy_like.chat.tools import Outcome, Scene, Tool
from elroy_like.chat.window import Window

# It looks at the user's message, and either acts on it and gives the reply, or gives None.
Shortcut = Callable[[Scene], Outcome | None]

READING = (Tool(recall),)
WRITING = tuple(Tool(function) for function in (*agenda_tools.TOOLS, *forget_tools.TOOLS, *memory_tools.TOOLS))
SHORTCUTS: Sequence[Shortcut] = (*agenda_tools.SHORTCUTS, *forget_tools.SHORTCUTS, *memory_tools.SHORTCUTS)


def offered(window: Window) -> Sequence[Tool]:
    if not window.style.tools:
        return ()
    return READING if window.is_private else (*READING, *WRITING)
