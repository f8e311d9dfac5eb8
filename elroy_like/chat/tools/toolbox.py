"""The tools that a conversation offers."""

from collections.abc import Sequence

from elroy_like.chat.tools import agenda, browsing, forget, lists, memory, recall
from elroy_like.chat.tools.tool import Tool

READING = (
    Tool(recall.recall, only_reads=True, may_repeat=True),
    Tool(browsing.browse, only_reads=True, may_repeat=True),
    Tool(browsing.read, only_reads=True, may_repeat=True),
    Tool(browsing.calculate, only_reads=True),
    Tool(agenda.show_agenda, only_reads=True),
    Tool(lists.show_list, only_reads=True),
)
WRITING = (
    *(Tool(function, trusts_the_model=True) for function in (*agenda.WRITING, *lists.WRITING)),
    Tool(forget.forget),
    *map(Tool, memory.WRITING),
    Tool(browsing.keep_document),
)


def offered(is_private: bool) -> Sequence[Tool]:
    return READING if is_private else (*READING, *WRITING)
