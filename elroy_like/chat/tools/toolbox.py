"""The tools that a conversation offers."""

from collections.abc import Sequence

from elroy_like.chat.tools import agenda, forget, lists, memory, recall
from elroy_like.chat.tools.tool import Function, Tool

_READING: Sequence[Function] = (recall.recall, agenda.show_agenda, lists.show_list)
_WRITING: Sequence[Function] = (*agenda.WRITING, *lists.WRITING, forget.forget, *memory.WRITING)
READING = tuple(Tool(function, only_reads=True) for function in _READING)
WRITING = tuple(Tool(function) for function in _WRITING)


def offered(is_private: bool) -> Sequence[Tool]:
    return READING if is_private else (*READING, *WRITING)
