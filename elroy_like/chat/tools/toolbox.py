"""The tools that a conversation offers."""

from collections.abc import Sequence

from elroy_like.chat.tools import agenda, browsing, forget, lists, memory, recall
from elroy_like.chat.tools.tool import Function, Tool

_READING: Sequence[Function] = (recall.recall, *browsing.READING, agenda.show_agenda, lists.show_list)
# These leave it to the caller to check that the user asked. The others check for themselves.
UNCHECKED: Sequence[Function] = (*agenda.WRITING, *lists.WRITING)
_WRITING: Sequence[Function] = (*UNCHECKED, forget.forget, *memory.WRITING, browsing.keep_document)
READING = tuple(Tool(function, only_reads=True) for function in _READING)
WRITING = tuple(Tool(function) for function in _WRITING)


def offered(is_private: bool) -> Sequence[Tool]:
    return READING if is_private else (*READING, *WRITING)
