"""Commands for goals, reminders and named lists."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.ui import timer_offer
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Block, Result, listing, plain
from elroy_like.ui.shell import Shell

if TYPE_CHECKING:
    from elroy_like.agenda.actions import ItemChange
    from elroy_like.agenda.items import Item


_Words = list[str] | None
_ITEM = "A goal or reminder: words of its title, its id or the start of that, or its path."
_Alarms = Annotated[
    list[str] | None, typer.Option(metavar="SPAN", help='Ring this much earlier too, such as "15m". Repeatable.')
]
_On = Annotated[str, typer.Option(metavar="DAY", help='Only the occurrence on this day, or "next".')]


@command()
def remind(
    shell: Shell,
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help='What to do, such as "call Ana tomorrow 9am".')],
    at: Annotated[str, typer.Option(metavar="WHEN", help='When: "tomorrow 9am", "3 March" or "in 2 hours".')] = "",
    every: Annotated[str, typer.Option(metavar="RULE", help='How often: "other Monday", or an RFC 5545 rule.')] = "",
    when: Annotated[str, typer.Option(metavar="CONTEXT", help='A cue in the chat, such as "I mention Ana".')] = "",
    step: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Add a step to tick off. Repeatable.")] = None,
    alarm: _Alarms = None,
) -> Result:
    """Add a reminder, or a goal if you give no time. TEXT may end in a time, unless a flag says when."""
    from elroy_like.agenda import actions, reminder_requests

    if at or every or when:
        request = reminder_requests.ReminderRequest(" ".join(words), at, when)
    else:
        request = reminder_requests.from_command(" ".join(words), shell.space.now())
    added = actions.add(shell.space, request.what, request.at, every, request.cue, step or (), alarms=alarm or ())
    result = _scheduled(shell, added)
    if added.due or request.cue or step:
        return result
    hint = Aside("It has no time, so it will not ring. A time goes at the end of the text, or after --at.")
    return replace(result, blocks=[*result.blocks, hint])


@command()
def agenda(
    shell: Shell,
    first: Annotated[str, typer.Option("--from", metavar="DATE", help="The first day to list.")] = "",
    last: Annotated[str, typer.Option("--to", metavar="DATE", help="The last day to list.")] = "",
    finished: Annotated[bool, typer.Option("--done", help="List what was finished instead.")] = False,
) -> Result:
    """List open goals, reminders and events, by day."""
    from elroy_like.agenda import listing
    from elroy_like.times import periods
    from elroy_like.ui.views import agenda_table

    read, now = periods.read_past if finished else periods.read, shell.space.now()
    start, end = read(first, now).first if first else None, read(last, now).last if last else None
    brief = not (first or last or shell.terminal.as_json)
    if finished:
        rows = listing.finished(shell.space, start, end)
        blocks: Iterable[Block] = agenda_table.finished(rows, now)
    else:
        rows = listing.agenda(shell.space, start, end, timedelta() if brief else listing.SOON)
        hint = Aside("Nothing is on the agenda. Add something with: elroy-like remind TEXT --at WHEN")
        blocks = agenda_table.by_day(rows, now, start, brief) if rows else [hint]
    return Result((row.as_dict() for row in rows), blocks)


@command()
def due(
    shell: Shell,
    notify: Annotated[
        bool, typer.Option("--notify", help="Notify the desktop and notify_url, and list only what is new.")
    ] = False,
) -> Result:
    """List the reminders that are due now."""
    from elroy_like.agenda import listing
    from elroy_like.maintenance import reminder_timer
    from elroy_like.ui.views import agenda_table

    rows = reminder_timer.tick(shell.space) if notify else listing.due(shell.space)
    hint = None if notify else Aside("Nothing is due.")  # Cron mails whatever a timer prints.
    return Result((row.as_dict() for row in rows), agenda_table.by_day(rows, shell.space.now()) if rows else [hint])


@command()
def done(
    shell: Shell,
    words: Annotated[list[str], typer.Argument(metavar="ID", help=_ITEM)],
    step: Annotated[
        list[str] | None, typer.Option(metavar="STEP", help="Tick only this step, by number or words. Repeatable.")
    ] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel it instead, or with --on, skip that day.")] = False,
    on: _On = "",
    reopen: Annotated[bool, typer.Option("--reopen", help="Open it again instead.")] = False,
) -> Result:
    """Mark a goal or reminder as done. A repeating one moves on to its next time."""
    from elroy_like.agenda import actions, items

    if sum(map(bool, (step, cancel, reopen))) > 1 or (step and on):
        raise typer.BadParameter("Give only one of --step, --cancel and --reopen, and no --on with --step.")
    space, wanted = shell.space, " ".join(words)
    if reopen:
        changed = actions.reopen(space, items.find(space, wanted, items.reopenable(space)), on)
    elif step:
        changed = actions.progress(space, items.find(space, wanted), step)
    else:
        changed = actions.finish(space, items.find(space, wanted), cancel, on=on)
    return _changed(changed)


@command()
def change(
    shell: Shell,
    words: Annotated[list[str], typer.Argument(metavar="ID", help=_ITEM)],
    at: Annotated[str, typer.Option(metavar="WHEN", help="A new day, time or both. What you leave out stays.")] = "",
    every: Annotated[str, typer.Option(metavar="RULE", help='A new repetition, or "never".')] = "",
    title: Annotated[str, typer.Option(metavar="TEXT", help="A new title.")] = "",
    alarm: Annotated[
        list[str] | None, typer.Option(metavar="SPAN", help='In place of its alarms, or "none". Repeatable.')
    ] = None,
    on: _On = "",
) -> Result:
    """Change an item's time, repetition, title or alarms, or those of one of its occurrences."""
    from elroy_like.agenda import actions, items
    from elroy_like.agenda.schedule_fields import NewTime

    item = items.find(shell.space, " ".join(words))
    changed = actions.change(shell.space, item, title, NewTime(at, every), alarms=alarm or (), on=on)
    return _scheduled(shell, changed)


@command()
def snooze(
    shell: Shell,
    wanted: Annotated[str, typer.Argument(metavar="ID", help=_ITEM)],
    words: Annotated[list[str], typer.Argument(metavar="WHEN", help='Such as "10m", "tonight" or "Monday 9am".')],
) -> Result:
    """Put a reminder off until later. A title of several words needs quotation marks."""
    from elroy_like.agenda import actions, items

    return _changed(actions.snooze(shell.space, items.find(shell.space, wanted), " ".join(words)))


@command()
def focus(
    shell: Shell,
    words: Annotated[list[str] | None, typer.Argument(metavar="ITEM", help=f"{_ITEM} `off` ends it.")] = None,
) -> Result:
    """Keep the chat on one task. The model always sees that task's goal, steps and decisions."""
    from elroy_like.agenda import actions, items
    from elroy_like.chat import task_card

    conversation, space, wanted = shell.current_conversation, shell.space, " ".join(words or ())
    if wanted.lower() == "off":
        task_card.set_focus(conversation, None)
    elif wanted:
        item = items.find(space, wanted)
        actions.require_open(item)
        task_card.set_focus(conversation, item.note)
    if not (note := task_card.focused(space, conversation.transcript)):
        return Result(None, [Aside("No task is in focus. Choose one with: /focus ITEM")])
    heading = plain(f"Focused on {text.shorten(note.title, 80)}. /focus off ends that.", "green")
    card = plain(text.clip_tokens(note.body.removeprefix(f"# {note.title}").strip(), 600), "dim")
    return Result({"id": note.id, "path": note.path}, [heading, card])


def _changed(changed: "ItemChange") -> Result:
    clashes = {"clashes": [row.as_dict() for row in changed.clashes]} if changed.clashes else {}
    data = {"id": changed.item.id, "path": changed.item.note.path, "due": changed.due}
    return Result(data | clashes, [changed.receipt])


def _scheduled(shell: Shell, changed: "ItemChange") -> Result:
    """The result for an item that has a new time: it also tells how the item will ring, and what it clashes with."""
    from elroy_like.agenda import descriptions

    item = changed.item
    details = (descriptions.alarms(item.alarms), item.cue and descriptions.situation(item.cue), item.id, item.note.path)
    clashes = (plain(line, "yellow") for line in changed.clash_lines(shell.space.settings.zone))
    return replace(
        _changed(changed),
        blocks=[changed.receipt, plain("  " + " · ".join(filter(None, details)), "dim"), *clashes],
        afterwards=partial(timer_offer.after, shell.terminal, shell.space, [changed.receipt]),
    )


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
