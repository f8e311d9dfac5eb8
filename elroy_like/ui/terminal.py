"""The screen. Results go to stdout, notices and progress to stderr, and users' text is never markup or escapes."""

import json
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, is_dataclass
from datetime import date

from rich.console import Console
from rich.segment import Segments
from rich.text import Text

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.report import Advance, Reporter
from elroy_like.text.redaction import redact
from elroy_like.ui.results import Aside, Block, Notice, Result, Table, plain
from elroy_like.vault.writing import Receipt

YES_ANSWERS = ("y", "yes", "是")
QUIET_SECONDS = 0.4  # shorter work gets no progress bar


class Terminal(Reporter):
    """Prints and asks."""

    def __init__(self) -> None:
        self.out = Console(markup=False, emoji=False, highlight=False)
        self.err = Console(markup=False, emoji=False, highlight=False, stderr=True)
        self.activity = ""  # progress that has no bar; the prompt and the spinner show it
        self.as_json = False  # While it is set, stdout is kept for the result's JSON, and all else goes to stderr.
        self._line_taken = False

    @property
    def is_interactive(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty()

    def show_result(self, result: Result) -> None:
        if self.as_json:
            self._write_json(result.data)
        else:
            self.show(*result.blocks)
        for words in result.notices:
            self.notice(words)

    def show(self, *blocks: Block) -> None:
        console = self.err if self.as_json else self.out
        for block in blocks:
            match block:
                case Aside(words):
                    self.aside(words)
                case Notice(words):
                    self.notice(words)
                case Segments():
                    console.print(block, end="", crop=False)
                case Receipt():
                    console.print(_receipt_line(block), soft_wrap=True)
                case Table(rows) if rows:
                    console.print(_aligned(block), soft_wrap=True)
                case str() | Text():
                    console.print(plain(block) if isinstance(block, str) else block, soft_wrap=True)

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

    def receipt_aside(self, receipt: Receipt) -> None:
        """Print the line for a saved change on stderr, since it is no part of a reply."""
        self.err.print(_receipt_line(receipt), soft_wrap=True)

    def _write_json(self, data: object) -> None:
        ascii_only = self.out.encoding != "utf-8"  # What stdout cannot encode would become question marks.
        written = json.dumps(data, ensure_ascii=ascii_only, indent=2, default=_as_json)
        # JSON itself escapes only the first 32 control characters.
        escapes = {ord(char): f"\\u{ord(char):04x}" for char in set(written) if not text.printable(char)}
        sys.stdout.write(written.translate(escapes) + "\n")
        sys.stdout.flush()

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


def _as_json(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"A {type(value).__name__} has no form in JSON.")


def _receipt_line(receipt: Receipt) -> Text:
    change = f"{receipt.subject} ({receipt.commit or 'not committed yet'})"
    if receipt.awaits_review:
        return plain(f"? {change} It is not used until you accept it in review.", "yellow")
    return plain(f"✓ {change}", "green")


def _aligned(table: Table) -> Text:
    cells = [[plain(str(cell), "dim" if n in table.dim else "") for n, cell in enumerate(row)] for row in table.rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    for row in cells:
        for cell, width in zip(row[:-1], widths, strict=False):
            cell.pad_right(width - cell.cell_len)
    return Text("\n").join(Text("  ").join(row) for row in cells)


def _count(done: int, total: int | None, unit: str) -> str:
    if total:
        return f"{done}/{total}"
    return f"{done} {unit}" if done else ""
