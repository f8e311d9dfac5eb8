"""Commands that settle pending memories, and that learn from conversations."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like import files, text
from elroy_like.errors import ElroyError, explain
from elroy_like.index.hits import hit_of
from elroy_like.ui.commands.notes import open_in_editor
from elroy_like.ui.shell import Json, Shell, shell_of

if TYPE_CHECKING:
    from elroy_like.memory.review import Pending

app = typer.Typer()
_KEYS = "[a]ccept, [e]dit, [r]eject, [s]kip, [q]uit"


@app.command()
def review(
    context: typer.Context,
    accept: Annotated[list[str] | None, typer.Option(metavar="ID", help="Accept this one. Repeatable.")] = None,
    reject: Annotated[list[str] | None, typer.Option(metavar="ID", help="Reject this one. Repeatable.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept them all.")] = False,
    as_json: Json = False,
) -> None:
    """Accept, edit or reject the memories that wait for your word."""
    from elroy_like.memory import review as reviewing

    shell = shell_of(context)
    space = shell.space
    for settle, ids in ((reviewing.reject, reject), (reviewing.accept, accept)):
        for wanted in ids or ():
            shell.terminal.receipt(settle(space, space.catalogue.resolve_note(wanted, "memory")).receipt, as_json)
    for entry in reviewing.pending(space) if yes else ():
        shell.terminal.receipt(reviewing.accept(space, entry.note).receipt, as_json)
    waiting = reviewing.pending(space)
    if as_json:
        shell.terminal.json([_as_dict(shell, entry) for entry in waiting])
    elif accept or reject or yes:
        return
    elif not waiting:
        shell.terminal.aside("Nothing waits for review.")
    elif shell.terminal.is_interactive:
        _go_through(shell, waiting)
    else:
        for entry in waiting:
            _show(shell, entry, entry.note.id)
        shell.terminal.aside("Settle one with: elroy-like review --accept ID, or --reject ID")


@app.command(hidden=True)
def learn(context: typer.Context) -> None:
    """Learn from the conversations that are new. The chat starts it when it ends."""
    from elroy_like.memory import learning

    shell = shell_of(context)
    space = shell.space
    with space.vault.lock("learn"):  # several chats may end at once, and each would load a model
        learned = learning.learn(space)
    for receipt in learned.receipts:
        shell.terminal.receipt(receipt)
    if learned.failure:
        raise typer.Exit(1)


def _go_through(shell: Shell, waiting: "list[Pending]") -> None:
    from elroy_like.memory import review as reviewing

    for position, entry in enumerate(waiting, 1):
        _show(shell, entry, f"{position}/{len(waiting)}")
        shell.terminal.aside(_KEYS)
        while (key := _read_key()) not in ("a", "e", "r", "s", "q"):
            pass
        if key == "q":
            return
        try:
            if key == "r":
                shell.terminal.receipt(reviewing.reject(shell.space, entry.note).receipt)
            elif key != "s":
                words = _edited(shell, entry.note.body) if key == "e" else None
                shell.terminal.receipt(reviewing.accept(shell.space, entry.note, words).receipt)
        except ElroyError as error:
            shell.terminal.error(explain(error))
        shell.terminal.say()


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


def _show(shell: Shell, entry: "Pending", label: str) -> None:
    note = entry.note
    shell.terminal.say(f"{label}  {text.shorten(note.body or note.title, 600)}", "bold")
    rows = [("you said", f"“{note.get('quote')}” ({note.day})")] if note.get("quote") else []
    rows += [("held because", entry.because)] if entry.because else []
    verb = "would merge" if note.get_list("merged_from") else "would replace"
    rows += [(verb, f"{text.shorten(old.body or old.title, 300)} ({old.id}, {old.day})") for old in entry.conflicts]
    shell.terminal.table([(f"  {name}", value) for name, value in rows])


def _as_dict(shell: Shell, entry: "Pending") -> dict[str, object]:
    extras = {"quote": entry.note.get("quote"), "because": entry.because}
    hit = hit_of(entry.note, shell.space.today()).as_dict(scored=False)
    return hit | extras | {"conflicts_with": [old.id for old in entry.conflicts]}
