"""Showing what waits for review, and settling each entry with one key."""

import tempfile
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path

import typer

from elroy_like import files, text
from elroy_like.agenda import descriptions
from elroy_like.agenda.offers import Offer
from elroy_like.errors import ElroyError, explain
from elroy_like.maintenance import review_queue
from elroy_like.maintenance.review_queue import Entry
from elroy_like.memory.recall.browsing import words_of
from elroy_like.memory.review import Doubted, Pending, ProposedAction
from elroy_like.ui.commands.notes import open_in_editor
from elroy_like.ui.results import Block, Table, plain
from elroy_like.ui.shell import Shell
from elroy_like.ui.views import hits
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace


class Key(StrEnum):
    """The key to press for each thing that the user can do with an entry."""

    ACCEPT = "a"
    KEEP_BOTH = "b"
    EDIT = "e"
    REJECT = "r"
    SKIP = "s"
    QUIT = "q"


def count_line(space: Workspace) -> str | None:
    count = len(review_queue.waiting(space))
    return f"{text.counted(count, 'memory waits', 'memories wait')} for your review: /review" if count else None


def go_through(shell: Shell, entries: Sequence[Entry]) -> None:
    for position, listed in enumerate(entries, 1):
        if not (entry := review_queue.still_waits(shell.space, listed)):
            continue
        shell.terminal.show(*card(shell.space, entry, f"{position}/{len(entries)}"))
        choices = _choices(entry) | {Key.SKIP: "[s]kip", Key.QUIT: "[q]uit"}
        shell.terminal.aside(", ".join(choices.values()))
        key = ""
        while key not in choices:
            key = _read_key()
        if key == Key.QUIT:
            return
        try:
            if key != Key.SKIP:
                shell.terminal.show(_apply(shell.space, entry, Key(key)))
        except ElroyError as error:
            shell.terminal.error(explain(error))
        shell.terminal.show("")


def card(space: Workspace, entry: Entry, label: str) -> Iterator[Block]:
    note = entry.note
    yield plain(f"{label}  {text.shorten(note.body or note.title, 600)}", "bold")
    rows = [("you said", f"“{note.get('quote')}” ({note.day})")] if note.get("quote") else []
    if isinstance(entry, Pending):
        verb = "would merge" if note.get_list("merged_from") and not entry.is_live else "would replace"
        rows += [(verb, f"{text.shorten(old.body or old.title, 300)} ({old.id}, {old.day})") for old in entry.conflicts]
    rows += [("reason", because)] if (because := _because(space, entry)) else []
    yield Table([(f"  {name}", value) for name, value in rows])


def as_dict(space: Workspace, entry: Entry) -> dict[str, object]:
    return hits.note_as_dict(space, entry.note) | {
        "quote": entry.note.get("quote"),
        "because": _because(space, entry),
        "conflicts_with": _ids_in_question(entry),
        "agenda_offer": entry.due.isoformat() if isinstance(entry, Offer) else None,
    }


def _ids_in_question(entry: Entry) -> list[str]:
    if isinstance(entry, ProposedAction):
        return [entry.item.id]
    return [old.id for old in entry.conflicts] if isinstance(entry, Pending) else []


def _because(space: Workspace, entry: Entry) -> str:
    if isinstance(entry, Pending):
        return entry.because
    if isinstance(entry, ProposedAction):
        return f"It is yours, so only you can {entry.action} it: “{text.shorten(words_of(entry.item), 300)}”"
    if isinstance(entry, Doubted):
        return f"It went into {entry.bad} replies that you rated as bad, and {entry.good} that you rated as good."
    return f"It could go on your agenda, for {descriptions.relative(entry.due, space.now())}."


def _choices(entry: Entry) -> dict[Key, str]:
    if isinstance(entry, Offer):
        return {Key.ACCEPT: "[a]dd to the agenda", Key.REJECT: "[r]eject"}
    if isinstance(entry, ProposedAction):
        return {Key.ACCEPT: f"[a]ccept and {entry.action} it", Key.REJECT: "[r]eject"}
    if isinstance(entry, Doubted):
        return {Key.ACCEPT: "[a]ccept as it is", Key.EDIT: "[e]dit", Key.REJECT: "[r]eject and archive"}
    if not entry.conflicts:
        return {Key.ACCEPT: "[a]ccept", Key.EDIT: "[e]dit", Key.REJECT: "[r]eject"}
    choices = {Key.ACCEPT: "[a]ccept and replace", Key.KEEP_BOTH: "keep [b]oth", Key.EDIT: "[e]dit"}
    if not entry.is_live or entry.note.get("quote"):
        choices[Key.REJECT] = "[r]eject the new one"
    return choices


def _apply(space: Workspace, entry: Entry, key: Key) -> Receipt:
    if key is Key.REJECT:
        return review_queue.reject(space, entry)
    if key is Key.KEEP_BOTH:
        return review_queue.keep_both(space, entry)
    return review_queue.accept(space, entry, _edited(space, entry.note.body) if key is Key.EDIT else None)


def _read_key() -> str:
    try:
        return typer.getchar().lower()[:1] or Key.QUIT
    except (EOFError, KeyboardInterrupt):
        return Key.QUIT


def _edited(space: Workspace, body: str) -> str:
    with tempfile.TemporaryDirectory(dir=space.vault.state) as folder:
        draft = Path(folder) / "memory.md"
        draft.write_text(body + "\n", encoding="utf-8")
        open_in_editor(str(draft))
        return files.decode(draft.read_bytes()).replace("\r\n", "\n")
