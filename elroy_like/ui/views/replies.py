"""Showing a turn: the reply as it streams, then one dim line of what was recalled and a receipt for each commit."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import SegmentLines
from rich.spinner import Spinner

from elroy_like import config, text
from elroy_like.assistant import Answer
from elroy_like.chat import turn
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.events import Event, Retraction, reply_of
from elroy_like.index.hits import Hit
from elroy_like.ui import timer_offer
from elroy_like.ui.results import plain
from elroy_like.ui.terminal import Terminal
from elroy_like.ui.views import hits
from elroy_like.vault.writing import Receipt

_NUMBERED = re.compile(r"^\d+\.(?:\s|$)", re.MULTILINE)


def take_turn(terminal: Terminal, conversation: Conversation, words: str, pasted: str = "") -> Answer:
    """Send a message and show the reply as it comes. With `--json`, nothing goes to stdout."""
    seen: list[Event] = []
    recalled: list[Hit] = []
    receipts: list[Receipt] = []
    # Only a server's reply can turn out to have begun with thinking, and what went into a pipe cannot be taken back.
    view = _ReplyView(terminal, holds_back=not config.is_embedded(conversation.space.settings.chat_model))

    def confirm(question: str) -> bool:
        view.close()
        terminal.notice(question)
        return terminal.is_interactive and terminal.confirm("Go ahead?")

    try:
        with closing(view), closing(turn.take(conversation, words, confirm, pasted)) as events:
            view.wait()
            for event in events:
                seen.append(event)
                if isinstance(event, str):
                    view.add(event)
                elif isinstance(event, Retraction):
                    view.retract(event)
                elif isinstance(event, Receipt):
                    receipts.append(event)
                else:
                    recalled += event.hits
    finally:
        if recalled and not terminal.as_json:
            terminal.aside(hits.recalled_line(recalled, terminal.err.width))
        for receipt in receipts:
            terminal.receipt_aside(receipt)
    timer_offer.after(terminal, conversation.space, receipts)
    return Answer(reply_of(seen), recalled)


class _ReplyView:
    """Markdown that is redrawn as it grows, or plain text where the screen cannot be redrawn."""

    def __init__(self, terminal: Terminal, holds_back: bool) -> None:
        self._holds_back = holds_back
        self._terminal = terminal
        self._console = terminal.out
        self._quiet = terminal.as_json
        self._text = ""
        self._live: Live | None = None
        self._cleanup = ExitStack()
        self._spinner = Spinner("dots", style="dim")

    def wait(self) -> None:
        if self._console.is_interactive and not self._quiet:
            live = Live(console=self._console, transient=True, refresh_per_second=10, get_renderable=self._draw)
            self._live = self._cleanup.enter_context(live)
            self._cleanup.enter_context(self._terminal.taking_line())
            self._cleanup.enter_context(self._terminal.printing_above())

    def add(self, piece: str) -> None:
        if self._quiet:
            return
        if not self._live:
            self.wait()
        self._text += text.printable(piece)
        if not (self._live or self._holds_back):
            self._console.file.write(text.printable(piece))
            self._console.file.flush()

    def retract(self, retraction: Retraction) -> None:
        if self._live or self._holds_back:
            self._text = self._text.removesuffix(text.printable(retraction.withdrawn))
            self.add(retraction.replacement)
        else:
            self.add(f"\n\n{retraction.correction}")

    def _draw(self) -> RenderableType:
        if not self._text:
            self._spinner.text = plain(self._terminal.activity, "dim")
            return self._spinner
        # Only what fits on the screen can be redrawn, so a long reply shows its end until it is whole.
        lines = self._console.render_lines(as_markdown(self._text), pad=False)
        return SegmentLines(lines[-max(1, self._console.height - 2) :], new_lines=True)

    def close(self) -> None:
        self._cleanup.close()
        if self._text and self._holds_back and not self._live:
            self._console.file.write(self._text)
        if self._text:
            self._console.print(as_markdown(self._text) if self._live else "")
        self._text, self._live = "", None


def as_markdown(reply: str) -> Markdown:
    """Parse a reply for the screen. Links show their address, and what looks like HTML is shown and not swallowed."""
    if len(_NUMBERED.findall(reply)) == 1 and _NUMBERED.match(reply):  # "9." and "9. Februar" are answers, not lists.
        reply = reply.replace(".", "\\.", 1)
    rendered = Markdown("", hyperlinks=False)
    rendered.parsed = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).parse(reply)
    for block in rendered.parsed:
        _keep_literal_marks(block.children or [])
        for token in block.children or []:
            if token.type == "softbreak":  # as in a letter's last lines
                token.type = "hardbreak"
    return rendered


def _keep_literal_marks(tokens: Sequence[Token]) -> None:
    """Turn back into text the marks that are no emphasis: underscores (`__init__.py`), and stars as in `2*3*4`."""
    opened: list[int] = []
    for position, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            opened.append(position)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            before = tokens[start - 1].content[-1:] if start else ""
            after = tokens[position + 1].content[:1] if position + 1 < len(tokens) else ""
            if "_" in token.markup or re.search(r"[A-Za-z0-9)\]][*]|[*][A-Za-z0-9]", f"{before}*{after}"):
                for mark in (tokens[start], token):
                    mark.type, mark.tag, mark.nesting, mark.content = "text", "", 0, mark.markup
