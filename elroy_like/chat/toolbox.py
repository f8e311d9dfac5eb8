"""The tools that a conversation offers, and the shortcuts that stand in for them when its model has none."""

from collections.abc import Callable, Sequence

from elroy_like.chat import memory_tools
from elroy_like.chat.recall_tool import recall
from elroy_like.chat.tools import Outcome, Scene, Tool

READING = (Tool(recall),)
WRITING = tuple(Tool(function) for function in (*memory_tools.TOOLS,))
# Each looks at the user's message, and either acts on it and gives the reply, or gives None.
SHORTCUTS: Sequence[Callable[[Scene], Outcome | None]] = (*memory_tools.SHORTCUTS,)
