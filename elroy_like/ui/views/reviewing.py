"""Showing what waits for review, and settling each entry with one key."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import typer

from elroy_like import files, text
from elroy_like.agenda import descriptions, offers
from elroy_like.agenda.offers import Offer
from elroy_like.errors import ElroyError, explain
from elroy_like.index.hits import hit_of
from elroy_like.memory import review, store
from elroy_like.memory.recall import ratings
from elroy_like.memory.recall.ratings import Doubted
from elroy_like.memory.review import Pending
from elroy_like.ui.commands.notes import open_in_editor
from elroy_like.ui.shell import Shell
from elroy_like.vault.writing import Receipt
from elroy_like.workspace import Workspace, with_one_scan

Entry = Pending | Offer | Doubted


@with_one_scan
def waiting(space: Workspace) -> list[Entry]:
    return [*review.pending(space), *offers.waiting(space), *ratings.doubted(space)]


def count_line(space: Workspace) -> str | None:
    count = len(waiting(space))
    return f"{count:,} {'memory waits' if count == 1 else 'memories wait'} for your review: /review" if count else None


def still_waits(space: Workspace, entry: Entry) -> Entry | None:
    """As it is now: settling one entry can settle or change another."""
    return next((each for each in waiting(space) if type(each) is type(entry) and each.note.id == entry.note.id), None)


def settle(shell: Shell, note_id: str, key: str) -> Receipt:
    """The key is that of the interactive review. A note with two entries has the first one settled."""
    space = shell.space
    entry = next((each for each in waiting(space) if each.note.id == note_id), None)
    if not entry:
        raise ElroyError(f"{note_id} is not pending. See what is with: elroy-like review")
    return _settle(shell, entry, key)


def go_through(shell: Shell, entries: Sequence[Entry]) -> None:
    for position, listed in enumerate(entries, 1):
        if not (entry := still_waits(shell.space, listed)):
            continue
        show(shell, entry, f"{position}/{len(entries)}")
        choices = [*_choices(entry), "[s]kip", "[q]uit"]
        shell.terminal.aside(", ".join(choices))
        key = ""
        while not any(f"[{key}]" in choice for choice in choices):
            key = _read_key()
        if key == "q":
            return
        try:
            if key != "s":
                shell.terminal.receipt(_settle(shell, entry, key))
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
    rows += [("why ask", because)] if (because := _because(shell.space, entry)) else []
    shell.terminal.table([(f"  {name}", value) for name, value in rows])


def as_dict(space: Workspace, entry: Entry) -> dict[str, object]:
    return hit_of(entry.note, space.today()).as_dict(scored=False) | {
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
    return f"It could go on your agenda, for {descriptions.near(entry.due, space.now())}."


def _choices(entry: Entry) -> list[str]:
    if isinstance(entry, Offer):
        return ["[a]dd to the agenda", "[r]eject"]
    if isinstance(entry, Doubted):
        return ["[a]ccept as it is", "[e]dit", "[r]eject and archive"]
    if not entry.conflicts:
        return ["[a]ccept", "[e]dit", "[r]eject"]
    can_reject = not entry.is_live or entry.note.get("quote")
    return ["[a]ccept and replace", "keep [b]oth", "[e]dit", *(["[r]eject the new one"] if can_reject else [])]


def _settle(shell: Shell, entry: Entry, key: str) -> Receipt:
    space = shell.space
    if isinstance(entry, Offer):
        return offers.accept(space, entry) if key == "a" else offers.decline(space, entry)
    words = _edited(shell, entry.note.body) if key == "e" else None
    if isinstance(entry, Doubted):
        return (store.archive(space, entry.note) if key == "r" else ratings.keep(space, entry, words)).receipt
    if key in ("a", "e"):
        return review.accept(space, entry.note, words).receipt
    return (review.keep_both if key == "b" else review.reject)(space, entry.note).receipt


def _read_key() -> str:
    try:
        return typer.getchar().lower()[:1] or "q"
    except (EOFError, KeyboardInterrupt):
        return "q"


def _edited(shell: Shell, body: str) -> str:
    with tempfile.TemporaryDirectory(dir=shell.space.vault.state) as folder:
        draft = Path(folder) / "memory.md"
        draft.write_text(body + "\n", encoding="utf-8")
        open_in_editor(str(draft))
        return files.decode(draft.read_bytes()).replace("\r\n", "\n")
