"""Showing how notes changed, word by word."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING

from rich.text import Text

from elroy_like import text
from elroy_like.ui.results import Aside, Block, plain

if TYPE_CHECKING:
    from elroy_like.history.timeline import Difference, DiffPiece, TimelineEntry

_CONTEXT = 60  # characters of unchanged text on each side of a change
_LONGEST = 600
_MARKS = {"removed": ("[-", "-]", "red"), "added": ("{+", "+}", "green")}


def of_timeline(entries: Sequence["TimelineEntry"], zone: tzinfo, limit: int) -> Iterator[Block]:
    for entry in entries:
        who = "you" if entry.actor == "user" else entry.actor
        when = f"{entry.at.astimezone(zone):%Y-%m-%d %H:%M}" if entry.at else "not committed yet"
        line = plain(f"{entry.commit or '·······'} ", "yellow") + plain(f"{when} · {who} · ", "dim")
        yield line + plain(text.shorten(entry.subject, 120))
        yield from of(entry.changes, entry.more, limit)
    if not entries:
        yield Aside("No changes yet.")


def of(changes: Sequence["Difference"], more: int = 0, limit: int = 20) -> Iterator[Block]:
    """Changes with git's marks for added and removed words, which can be read without colour too."""
    for change in changes[:limit]:
        place = f"{change.moved_from} → {change.path}" if change.moved_from else change.path
        yield plain(f"  {change.change} {place}", "dim")
        last = len(change.words) - 1
        words = Text().join(_piece(piece, n == 0, n == last) for n, piece in enumerate(change.words))
        lines = [line for line in words.split("\n") if line]
        for key, (old, new) in change.fields.items() if change.change in ("edited", "moved") else ():
            lines.append(plain(f"{key}: ", "dim") + _marked("removed", old or "") + _marked("added", new or ""))
        yield from (Text("    ") + line for line in lines)
    if left := more + len(changes[limit:]):
        yield plain(f"  and {text.counted(left, 'more file')}", "dim")


def _piece(piece: "DiffPiece", first: bool, last: bool) -> Text:
    words = piece.text
    if piece.change != "same":
        return _marked(piece.change, words)
    if len(words) > 3 * _CONTEXT:
        words = ("" if first else words[:_CONTEXT]) + " … " + ("" if last else words[-_CONTEXT:])
    return plain(words)


def _marked(change: str, words: str) -> Text:
    opening, closing, style = _MARKS[change]
    core = words.strip("\n")
    if not core:
        return plain(words if change == "added" else "")
    before, _, after = words.partition(core)
    shown = core if len(core) <= _LONGEST else text.shorten(core, _LONGEST)
    return plain(f"{before}{opening}{shown}{closing}{after}", style)
