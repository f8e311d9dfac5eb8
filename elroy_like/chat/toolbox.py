"""The tools that a conversation offers, and the shortcuts that stand in for them when its model has none."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence

from elroy_like import chat
from elroy_like.chat.recall_tool import recall
from elroy_like.chat.tools import Outcome, Scene, Tool

_NAMES = [module.name for module in pkgutil.iter_modules(chat.__path__) if module.name.endswith("_tools")]
_MODULES = [importlib.import_module(f"{chat.__name__}.{name}") for name in _NAMES]
READING = (Tool(recall),)
WRITING = tuple(Tool(function) for module in _MODULES for function in module.TOOLS)
# Each looks at the user's message, and either acts on it and gives the reply, or gives None.
SHORTCUTS: Sequence[Callable[[Scene], Outcome | None]] = [each for module in _MODULES for each in module.SHORTCUTS]
