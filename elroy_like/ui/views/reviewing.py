"""Showing what waits for review, and settling each entry with one key."""

import tempfile
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

import typer

from elroy_like import files, text
from elroy_like.agenda import descriptions, offers
from elroy_like.agenda.offers import Offer
from elroy_like.errors import ElroyError, explain
from elroy_like.memory import review, store
from elroy_like.memory.recall import ratings
from elroy_like.memory.recall.ratings import Doubted
from elroy_like.memory.review import Pending
from elroy_like.ui.commands.notes import open_in_editor
from elroy_like.ui.shell import Shell
from elroy_like.ui.views import hits
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace, with_one_scan

Entry = Pending | Offer | Doubted


class Choice(StrEnum):
    """What the user can do with an entry. The value is the key to press."""

    ACCEPT = "a"
    KEEP_BOTH = "b"
    EDIT = "e"
    REJECT = "r"
    SKIP = "s"
    QUIT = "q"


@with_one_scan
def waiting(space: Workspace) -> list[Entry]:
    return [*review.pending(space), *offers.waiting(space), *ratings.doubted(space)]


def count_line(space: Workspace) -> str | None:
    count = len(waiting(space))
    return f"{text.counted(count, 'memory waits', 'memories wait')} for your review: /review" if count else None


def still_waits(space: Workspace, entry: Entry) -> Entry | None:
    """The entry as it is now, or None if it is gone. Settling one entry can settle or change another."""
    return next((new for new in waiting(space) if type(new) is type(entry) and new.note.id == entry.note.id), None)


def settle(space: Workspace, note_id: str, choice: Choice) -> Receipt:
    """Apply the choice to a note's entry, or to the first if it has two."""
    for entry in waiting(space):
        if entry.note.id == note_id:
            return _apply(space, entry, choice)
    raise ElroyError(f"{note_id} is not pending. See what waits with: elroy-like review")


def go_through(shell: Shell, entries: Sequence[Entry]) -> None:
    for position, listed in enumerate(entries, 1):
        if not (entry := still_waits(shell.space, listed)):
            continue
        show(shell, entry, f"{position}/{len(entries)}")
        choices = _choices(entry) | {Choice.SKIP: "[s]kip", Choice.QUIT: "[q]uit"}
        shell.terminal.aside(", ".join(choices.values()))
        key = ""
        while key not in choices:
            key = _read_key()
        if key == Choice.QUIT:
            return
        try:
            if key != Choice.SKIP:
                shell.terminal.receipt(_apply(shell.space, entry, Choice(key)))
        except ElroyError as error:
            shell.terminal.error(explain(error))
        shell.terminal.say()


def show(shell: Shell, entry: Entry, label: str) -> None:
    note = entry.note
    shell.terminal.say(f"{label}  {text.shorten(note.body or note.title, 600)}", "bold")
    rows = [("you said", f"“{note.get('quote')}” ({note.day})")] if note.get("quote") else []
    if isinstance(entry, Pending):
        verb = "would merge" if note.get_list("merged_from") and not entry.is_live else "would replace"
        rows += [(verb, f"{text.shorten(old.body or old.title, 300)} ({old.id}, {old.day})") for old in entry.conflicts]
    rows += [("reason", because)] if (because := _because(shell.space, entry)) else []
    shell.terminal.table([(f"  {name}", value) for name, value in rows])


def as_dict(space: Workspace, entry: Entry) -> dict[str, object]:
    return hits.note_as_dict(space, entry.note) | {
        "quote": entry.note.get("quote"),
        "because": _because(space, entry),
        "conflicts_with": [old.id for old in entry.conflicts] if isinstance(entry, Pending) else [],
        "agenda_offer": entry.due.isoformat() if isinstance(entry, Offer) else None,
    }


def _because(space: Workspace, entry: Entry) -> str:
    if isinstance(entry, Pending):
        return entry.because
    if isinstance(entry, Doubted):
        return f"It went into {entry.bad} replies that you rated as bad, and {entry.good} that you rated as good."
    return f"It could go on your agenda, for {descriptions.relative(entry.due, space.now())}."


def _choices(entry: Entry) -> dict[Choice, str]:
    if isinstance(entry, Offer):
        return {Choice.ACCEPT: "[a]dd to the agenda", Choice.REJECT: "[r]eject"}
    if isinstance(entry, Doubted):
        return {Choice.ACCEPT: "[a]ccept as it is", Choice.EDIT: "[e]dit", Choice.REJECT: "[r]eject and archive"}
    if not entry.conflicts:
        return {Choice.ACCEPT: "[a]ccept", Choice.EDIT: "[e]dit", Choice.REJECT: "[r]eject"}
    choices = {Choice.ACCEPT: "[a]ccept and replace", Choice.KEEP_BOTH: "keep [b]oth", Choice.EDIT: "[e]dit"}
    if not entry.is_live or entry.note.get("quote"):
        choices[Choice.REJECT] = "[r]eject the new one"
    return choices


def _apply(space: Workspace, entry: Entry, choice: Choice) -> Receipt:
    if isinstance(entry, Offer):
        return offers.accept(space, entry) if choice is Choice.ACCEPT else offers.decline(space, entry)
    if choice is Choice.REJECT:
        return (store.archive if isinstance(entry, Doubted) else review.reject)(space, entry.note).receipt
    new_body = _edited(space, entry.note.body) if choice is Choice.EDIT else None
    if isinstance(entry, Doubted):
        return ratings.keep(space, entry, new_body).receipt
    if choice is Choice.KEEP_BOTH:
        return review.keep_both(space, entry.note).receipt
    return review.accept(space, entry.note, new_body).receipt


def _read_key() -> str:
    try:
        return typer.getchar().lower()[:1] or Choice.QUIT
    except (EOFError, KeyboardInterrupt):
        return Choice.QUIT


def _edited(space: Workspace, body: str) -> str:
    with tempfile.TemporaryDirectory(dir=space.vault.state) as folder:
        draft = Path(folder) / "memory.md"
        draft.write_text(body + "\n", encoding="utf-8")
        open_in_editor(str(draft))
        return files.decode(draft.read_bytes()).replace("\r\n", "\n")
