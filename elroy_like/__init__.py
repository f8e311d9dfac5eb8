"""A terminal assistant whose memory you can read, edit, diff and revert. Only the names in `__all__` are public."""

from elroy_like.assistant import AgendaItem, Answer, Assistant
from elroy_like.errors import ElroyError
from elroy_like.index.hits import Hit

__all__ = ["AgendaItem", "Answer", "Assistant", "ElroyError", "Hit"]
