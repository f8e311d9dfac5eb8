"""Showing how notes changed, word by word."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.text import Text

from elroy_like import text
from elroy_like.ui.terminal import Terminal, plain

if TYPE_CHECKING:
    from elroy_like.history.timeline import Difference, DiffPiece

_CONTEXT = 60  # characters of unchanged text on each side of a change
_LONGEST = 600
_MARKS = {"removed": ("[-", "-]", "red"), "added": ("{+", "+}", "green")}


def show(terminal: Terminal, changes: Sequence["Difference"], more: int = 0, limit: int = 20) -> None:
    """Print changes with git's marks for added and removed words, which can be read without colour too."""
    for change in changes[:limit]:
        place = f"{change.moved_from} → {change.path}" if change.moved_from else change.path
        terminal.say(f"  {change.change} {place}", "dim")
        last = len(change.words) - 1
        words = Text().join(_piece(piece, n == 0, n == last) for n, piece in enumerate(change.words))
        lines = [line for line in words.split("\n") if line]
        for key, (old, new) in change.fields.items() if change.change in ("edited", "moved") else ():
            lines.append(plain(f"{key}: ", "dim") + _marked("removed", old or "") + _marked("added", new or ""))
        for line in lines:
            terminal.out.print(Text("    ") + line, soft_wrap=True)
    if left := more + len(changes[limit:]):
        terminal.say(f"  and {text.counted(left, 'more file')}", "dim")


@contextmanager
def on_stderr(terminal: Terminal, wanted: bool) -> Iterator[None]:
    """If `wanted`, print results to stderr, for a preview that the user must see while stdout is kept for JSON."""
    out = terminal.out
    terminal.out = terminal.err if wanted else out
    try:
        yield
    finally:
        terminal.out = out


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
