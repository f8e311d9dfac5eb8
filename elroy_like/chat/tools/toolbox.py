"""The tools that a conversation offers."""

from collections.abc import Sequence

from elroy_like.chat.tools import agenda, browsing, forget, journal, memory
from elroy_like.chat.tools.tool import Tool

READING = (
    Tool(browsing.recall, only_reads=True, may_repeat=True),
    Tool(browsing.browse, only_reads=True, may_repeat=True),
    Tool(browsing.read, only_reads=True, may_repeat=True),
    Tool(browsing.calculate, only_reads=True),
    Tool(agenda.show_agenda, only_reads=True),
    Tool(agenda.show_list, only_reads=True),
    Tool(browsing.list_all, only_reads=True),
    Tool(journal.total, only_reads=True),
    Tool(journal.show_journal, only_reads=True),
)
_AGENDA_CHANGES = (
    Tool(agenda.add_agenda_item, trusts_the_model=True),
    Tool(agenda.finish_agenda_item, trusts_the_model=True),
    Tool(agenda.cancel_agenda_item, trusts_the_model=True),
    Tool(agenda.reopen_agenda_item, trusts_the_model=True),
    Tool(agenda.change_agenda_item, trusts_the_model=True),
    Tool(agenda.record_progress, trusts_the_model=True),
    Tool(agenda.add_to_list, trusts_the_model=True),
    Tool(agenda.tick_off_list, trusts_the_model=True),
    Tool(agenda.remove_from_list, trusts_the_model=True),
)
WRITING = (
    *_AGENDA_CHANGES,
    Tool(journal.log_entry, trusts_the_model=True),
    Tool(journal.change_entry, trusts_the_model=True),
    Tool(memory.add_to_note, trusts_the_model=True),
    Tool(memory.write_up, trusts_the_model=True),
    Tool(forget.forget),
    Tool(memory.remember, trusts_the_model=True),
    Tool(memory.update_memory),
    Tool(memory.archive_memory),
    Tool(browsing.keep_document),
)


def offered(is_private: bool) -> Sequence[Tool]:
    return READING if is_private else (*READING, *WRITING)
