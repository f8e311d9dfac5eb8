"""The screen. Results go to stdout, notices and progress to stderr, and users' text is never markup or escapes."""

import json
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from rich.console import Console
from rich.text import Text

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.report import Advance, Reporter
from elroy_like.text.redaction import redact
from elroy_like.vault.writing import Receipt

YES_ANSWERS = ("y", "yes", "是")
QUIET_SECONDS = 0.4  # shorter work gets no progress bar


class Terminal(Reporter):
    """Prints and asks. `say`, `table` and `json` print results; `notice`, `aside` and `error` go to stderr."""

    def __init__(self) -> None:
        self.out = Console(markup=False, emoji=False, highlight=False)
        self.err = Console(markup=False, emoji=False, highlight=False, stderr=True)
        self.activity = ""  # progress that has no bar; the prompt and the spinner show it
        self._line_taken = False

    @property
    def is_interactive(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty()

    def say(self, words: str = "", style: str = "") -> None:
        self.out.print(plain(words, style), soft_wrap=True)

    def notice(self, text: str) -> None:
        self.err.print(plain(text, "yellow"), soft_wrap=True)

    def aside(self, words: str) -> None:
        """Print a dim line that is no part of the result."""
        self.err.print(plain(words, "dim"), soft_wrap=True)

    def ring(self, line: str) -> None:
        self.err.bell()
        self.err.print(plain(f"⏰ {line}", "bold"), soft_wrap=True)

    def error(self, words: str) -> None:
        self.err.print(plain(redact(words), "red"), soft_wrap=True)

    def json(self, data: Any) -> None:
        ascii_only = self.out.encoding != "utf-8"  # What stdout cannot encode would become question marks.
        written = json.dumps(data, ensure_ascii=ascii_only, indent=2, default=lambda value: value.isoformat())
        # JSON itself escapes only the first 32 control characters.
        escapes = {ord(char): f"\\u{ord(char):04x}" for char in set(written) if not text.printable(char)}
        sys.stdout.write(written.translate(escapes) + "\n")
        sys.stdout.flush()

    def receipt(self, receipt: Receipt, aside: bool = False) -> None:
        """Print one line for a saved change: on stdout, or with `aside` on stderr."""
        change = f"{receipt.subject} ({receipt.commit or 'not committed yet'})"
        line = plain(f"✓ {change}", "green")
        if receipt.awaits_review:
            line = plain(f"? {change} It is not used until you accept it in review.", "yellow")
        (self.err if aside else self.out).print(line, soft_wrap=True)

    def table(self, rows: Iterable[Sequence[object]], dim: Sequence[int] = (0,)) -> None:
        """Print aligned columns, dimming those numbered in `dim`. The last is left to wrap, so no id is ever cut."""
        cells = [[plain(str(cell), "dim" if n in dim else "") for n, cell in enumerate(row)] for row in rows]
        widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
        for row in cells:
            for cell, width in zip(row[:-1], widths, strict=False):
                cell.pad_right(width - cell.cell_len)
        if cells:
            self.out.print(Text("\n").join(Text("  ").join(row) for row in cells), soft_wrap=True)

    def confirm(self, question: str, yes: bool = False) -> bool:
        if yes:
            return True
        if not sys.stdin.isatty():
            raise ElroyError("This needs your confirmation, and there is no terminal to ask at. Add --yes.")
        return self.ask(f"{question} [y/N]").lower() in YES_ANSWERS

    def ask(self, question: str, at_the_end: str = "") -> str:
        """The answer to a question, or `at_the_end` if the input has ended."""
        try:
            return self.err.input(plain(f"{question} ")).strip()
        except EOFError:
            return at_the_end

    @contextmanager
    def progress(self, label: str, total: int | None = None, unit: str = "") -> Iterator[Advance]:
        started, done = time.monotonic(), 0
        show: Advance | None = None

        def advance(amount: int) -> None:
            nonlocal done, show
            done += amount
            is_slow = total is None or (done < total and time.monotonic() - started > QUIET_SECONDS)
            if is_slow and not show:
                is_main = threading.current_thread() is threading.main_thread()
                display = self._bar if is_main and not self._line_taken else self._activity
                show = stack.enter_context(display(label, total, unit))
            if show:
                show(done)

        with ExitStack() as stack:
            advance(0)
            yield advance

    @contextmanager
    def taking_line(self) -> Iterator[None]:
        """Reserve the screen's last line for something that is redrawn. Other progress then goes to `activity`."""
        before, self._line_taken = self._line_taken, True
        try:
            yield
        finally:
            self._line_taken = before

    @contextmanager
    def printing_above(self) -> Iterator[None]:
        """Send notices through stdout's console, which alone can print them above what it is redrawing."""
        err = self.err
        self.err = self.out if err.is_terminal else err
        try:
            yield
        finally:
            self.err = err

    @contextmanager
    def _activity(self, label: str, total: int | None, unit: str) -> Iterator[Advance]:
        def show(done: int) -> None:
            self.activity = f"{text.printable(label)} {_count(done, total, unit)}"

        try:
            yield show
        finally:
            self.activity = ""

    @contextmanager
    def _bar(self, label: str, total: int | None, unit: str) -> Iterator[Advance]:
        if not self.err.is_interactive:
            self.aside(f"{label}…")
            yield lambda done: None
            return
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = (TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[count]}"))
        bar = Progress(*columns, TimeElapsedColumn(), console=self.err, transient=True, redirect_stdout=False)
        with bar, self.taking_line():
            task = bar.add_task(text.printable(label), total=total, count="")
            yield lambda done: bar.update(task, completed=done, count=_count(done, total, unit))


def plain(words: str, style: str = "") -> Text:
    """Styled text in which neither markup nor control characters take effect."""
    return Text(text.printable(words), style)


def _count(done: int, total: int | None, unit: str) -> str:
    if total:
        return f"{done}/{total}"
    return f"{done} {unit}" if done else ""
