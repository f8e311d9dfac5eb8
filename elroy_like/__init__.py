"""A terminal assistant whose memory you can read, edit, diff and revert. Only the names in `__all__` are public."""

import sys

if sys.platform == "win32":  # The imports below would fail there, with no word of the cause.
    sys.exit("elroy-like does not run on Windows itself. Install it inside WSL: https://aka.ms/wsl")

from elroy_like.assistant import AgendaItem, Answer, Assistant, LogEntry
from elroy_like.errors import ElroyError
from elroy_like.index.hits import Hit
from elroy_like.journal.totals import Total, Totals

__all__ = ["AgendaItem", "Answer", "Assistant", "ElroyError", "Hit", "LogEntry", "Total", "Totals"]
