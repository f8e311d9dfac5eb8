"""What a command returns. Commands print nothing of it themselves: `Terminal.show_result` does, as text or as JSON."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rich.segment import Segments
from rich.text import Text

from elroy_like import text
from elroy_like.vault.writing import Receipt


@dataclass(frozen=True)
class Table:
    """Aligned columns, of which those numbered in `dim` are dimmed. The last is left to wrap, so no id is ever cut."""

    rows: Sequence[Sequence[object]]
    dim: Sequence[int] = (0,)


@dataclass(frozen=True)
class Aside:
    """A dim line on stderr, which is no part of the result."""

    words: str


@dataclass(frozen=True)
class Notice:
    """A warning on stderr."""

    words: str


Block = str | Text | Segments | Table | Receipt | Aside | Notice | None  # None shows nothing.


@dataclass(frozen=True)
class Result:
    """Only one of `data` and `blocks` is read, so either may be a generator, which then costs nothing."""

    data: object  # what `--json` prints
    blocks: Iterable[Block] = ()  # what is shown otherwise
    notices: Sequence[str] = ()  # shown on stderr in both cases
    failure: str | None = None  # It makes the exit status 1. It is empty if the cause has been shown.
    afterwards: Callable[[], object] | None = None  # an offer or some work, which must not hold up the result


def plain(words: str, style: str = "") -> Text:
    """Styled text in which neither markup nor control characters take effect."""
    return Text(text.printable(words), style)


def listing(data: object, rows: Sequence[Sequence[object]], otherwise: str, dim: Sequence[int] = (0,)) -> Result:
    """A result that is shown as one table, or with no rows, as a hint."""
    return Result(data, [Table(rows, dim) if rows else Aside(otherwise)])
