"""The command for named lists, such as a shopping list."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Block, Result, listing, plain
from elroy_like.ui.shell import Shell

if TYPE_CHECKING:
    from elroy_like.agenda.items import Item

_Words = list[str] | None


@command("lists")
def named_lists(
    shell: Shell,
    words: Annotated[_Words, typer.Argument(metavar="NAME", help="The list's name.")] = None,
    add: Annotated[_Words, typer.Option(metavar="TEXT", help="Add an entry, and the list if new. Repeatable.")] = None,
    tick: Annotated[
        _Words, typer.Option(metavar="ENTRY", help="Tick an entry, by number or words. Repeatable.")
    ] = None,
    remove: Annotated[_Words, typer.Option(metavar="ENTRY", help="Remove one, by number or words. Repeatable.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove every entry, and keep the list.")] = False,
) -> Result:
    """Show or change checklists, such as a shopping list.

    With no NAME, all are shown. --tick and --remove need no NAME if only one list has the entry.
    """
    from elroy_like.agenda import lists

    name = " ".join(words or ())
    if len([flag for flag in (add, tick, remove, clear) if flag]) > 1:
        raise typer.BadParameter("Give only one of --add, --tick, --remove and --clear.")
    if (add or clear) and not name.strip():
        raise typer.BadParameter("Name the list, as in: lists shopping --add milk")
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
    else:
        found = [lists.require(shell.space, name)] if name.strip() else lists.open_lists(shell.space)
        shell.space.catalogue.warn({item.note.path: item.problem for item in found if item.problem})
        return Result(_as_dict(found[0]), _entries(found[0])) if name.strip() else _overview(found)
    return Result({**_as_dict(change.item), "changed": change.entries}, [change.receipt])


def _overview(found: "list[Item]") -> Result:
    from elroy_like.agenda import lists

    rows = []
    for item in found:
        steps = lists.entries(item)
        left = [step.text for step in steps if not step.done]
        count = f"{len(left)} of {len(steps)} left" if steps else "empty"
        rows.append((text.shorten(item.title, 40), count, text.shorten(", ".join(left))))
    hint = "You have no lists yet. Start one with: elroy-like lists shopping --add milk"
    return listing(map(_as_dict, found), rows, hint, dim=(1,))


def _entries(item: "Item") -> Iterator[Block]:
    from elroy_like.agenda import lists

    steps = lists.entries(item)
    yield plain(item.title, "bold")
    width = len(str(len(steps)))
    for number, step in enumerate(steps, 1):
        yield plain(f"  {number:>{width}} [{'x' if step.done else ' '}] {step.text}", "dim" if step.done else "")
    if not steps:
        yield Aside(f"It is empty. Entries are the lines of {item.note.path} that start with - [ ]")


def _as_dict(item: "Item") -> dict[str, Any]:
    from elroy_like.agenda import lists

    entries = [{"text": step.text, "done": step.done} for step in lists.entries(item)]
    return {"id": item.id, "title": item.title, "path": item.note.path, "entries": entries}
