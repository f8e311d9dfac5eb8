"""The command for named lists, such as a shopping list."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.ui.shell import Json, Shell, shell_of

if TYPE_CHECKING:
    from elroy_like.agenda.items import Item

app = typer.Typer()
_Words = list[str] | None


@app.command("lists")
def named_lists(
    context: typer.Context,
    words: Annotated[_Words, typer.Argument(metavar="NAME", help="The list's name.")] = None,
    add: Annotated[_Words, typer.Option(metavar="TEXT", help="Add an entry, and the list if new. Repeatable.")] = None,
    tick: Annotated[
        _Words, typer.Option(metavar="ENTRY", help="Tick an entry, by number or words. Repeatable.")
    ] = None,
    remove: Annotated[_Words, typer.Option(metavar="ENTRY", help="Remove one, by number or words. Repeatable.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove every entry, and keep the list.")] = False,
    as_json: Json = False,
) -> None:
    """Show or change checklists, such as a shopping list.

    With no NAME, all are shown. --tick and --remove need no NAME if only one list has the entry.
    """
    from elroy_like.agenda import lists

    name = " ".join(words or ())
    if len([flag for flag in (add, tick, remove, clear) if flag]) > 1:
        raise typer.BadParameter("Give only one of --add, --tick, --remove and --clear.")
    if (add or clear) and not name.strip():
        raise typer.BadParameter("Name the list, as in: lists shopping --add milk")
    shell = shell_of(context)
    if add:
        # `lists shopping --add oat milk` would otherwise put "oat" on a new list called "shopping milk".
        if words and len(words) > 1 and not lists.find(shell.space, name):
            raise ElroyError(f"There is no list called “{name}”. Put quotes around a new name or an entry with spaces.")
        change = lists.add(shell.space, name, add)
    elif tick:
        change = lists.tick(shell.space, name, tick)
    elif remove:
        change = lists.remove(shell.space, name, remove)
    elif clear:
        change = lists.clear(shell.space, name)
    elif name.strip():
        _show_one(shell, lists.require(shell.space, name), as_json)
        return
    else:
        _show_all(shell, lists.open_lists(shell.space), as_json)
        return
    if as_json:
        shell.terminal.json({**_as_dict(change.item), "changed": change.entries})
    else:
        shell.terminal.receipt(change.receipt)


def _show_all(shell: Shell, found: "list[Item]", as_json: bool) -> None:
    from elroy_like.agenda import lists

    _warn_of_damage(shell, found)
    if as_json:
        shell.terminal.json([_as_dict(item) for item in found])
        return
    if not found:
        shell.terminal.aside("You have no lists yet. Start one with: elroy-like lists shopping --add milk")
    rows = []
    for item in found:
        steps = lists.entries(item)
        left = [step.text for step in steps if not step.done]
        count = f"{len(left)} of {len(steps)} left" if steps else "empty"
        rows.append((text.shorten(item.title, 40), count, text.shorten(", ".join(left))))
    shell.terminal.table(rows, dim=(1,))


def _show_one(shell: Shell, item: "Item", as_json: bool) -> None:
    from elroy_like.agenda import lists

    _warn_of_damage(shell, [item])
    if as_json:
        shell.terminal.json(_as_dict(item))
        return
    steps = lists.entries(item)
    shell.terminal.say(item.title, "bold")
    width = len(str(len(steps)))
    for number, step in enumerate(steps, 1):
        shell.terminal.say(f"  {number:>{width}} [{'x' if step.done else ' '}] {step.text}", "dim" if step.done else "")
    if not steps:
        shell.terminal.aside(f"It is empty. Entries are the lines of {item.note.path} that start with - [ ]")


def _warn_of_damage(shell: Shell, found: "list[Item]") -> None:
    shell.space.catalogue.warn({item.note.path: item.problem for item in found if item.problem})


def _as_dict(item: "Item") -> dict[str, Any]:
    from elroy_like.agenda import lists

    entries = [{"text": step.text, "done": step.done} for step in lists.entries(item)]
    return {"id": item.id, "title": item.title, "path": item.note.path, "entries": entries}
