"""Commands for goals and reminders."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from elroy_like import text
from elroy_like.times import dates
from elroy_like.ui.shell import Json, Shell, shell_of

if TYPE_CHECKING:
    from elroy_like.agenda.actions import ItemChange

app = typer.Typer()
_ITEM = "A goal or reminder: words of its title, its id or the start of that, or its path."


@app.command()
def remind(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help='What to do, such as "call Ana tomorrow 9am".')],
    at: Annotated[str, typer.Option(metavar="WHEN", help='When: "tomorrow 9am", "3 March" or "in 2 hours".')] = "",
    every: Annotated[str, typer.Option(metavar="RULE", help='How often: "other Monday", or an RFC 5545 rule.')] = "",
    when: Annotated[str, typer.Option(metavar="CONTEXT", help='A cue in the chat, such as "I mention Ana".')] = "",
    step: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Add a step to tick off. Repeatable.")] = None,
    as_json: Json = False,
) -> None:
    """Add a reminder, or a goal if you give no time. TEXT may end in a time, unless a flag says when."""
    from elroy_like.agenda import actions, reminder_requests

    shell = shell_of(context)
    if at or every or when:
        request = reminder_requests.ReminderRequest(" ".join(words), at, when)
    else:
        request = reminder_requests.from_command(" ".join(words), shell.space.now())
    added = actions.add(shell.space, request.what, request.at, every, request.cue, step or ())
    _report(shell, added, as_json, in_full=True)
    if not (added.due or request.cue or step or as_json):
        shell.terminal.aside("It has no time, so it will not ring. A time goes at the end of the text, or after --at.")


@app.command()
def agenda(
    context: typer.Context,
    first: Annotated[str, typer.Option("--from", metavar="DATE", help="The first day to list.")] = "",
    last: Annotated[str, typer.Option("--to", metavar="DATE", help="The last day to list.")] = "",
    as_json: Json = False,
) -> None:
    """List open goals, reminders and events, by day."""
    from elroy_like.agenda import listing
    from elroy_like.times import moments
    from elroy_like.ui.views import agenda_table

    shell = shell_of(context)
    start, end = (dates.day_of(moments.read(day, shell.space.now())) if day else None for day in (first, last))
    brief = not (first or last or as_json)
    rows = listing.agenda(shell.space, start, end, timedelta() if brief else listing.SOON)
    if as_json:
        shell.terminal.json([row.as_dict() for row in rows])
    elif rows:
        agenda_table.show(shell.terminal, rows, shell.space.now(), start, brief)
    else:
        shell.terminal.aside("Nothing is on the agenda. Add something with: elroy-like remind TEXT --at WHEN")


@app.command()
def due(
    context: typer.Context,
    notify: Annotated[bool, typer.Option("--notify", help="Notify the desktop, and list only what is new.")] = False,
    as_json: Json = False,
) -> None:
    """List the reminders that are due now."""
    from elroy_like.agenda import listing
    from elroy_like.maintenance import reminder_timer
    from elroy_like.ui.views import agenda_table

    shell = shell_of(context)
    rows = reminder_timer.ring_on_the_desktop(shell.space) if notify else listing.due(shell.space)
    if as_json:
        shell.terminal.json([row.as_dict() for row in rows])
    elif rows:
        agenda_table.show(shell.terminal, rows, shell.space.now())
    elif not notify:  # cron mails whatever a timer prints
        shell.terminal.aside("Nothing is due.")


@app.command()
def done(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="ID", help=_ITEM)],
    step: Annotated[
        list[str] | None, typer.Option(metavar="STEP", help="Tick only this step, by number or words. Repeatable.")
    ] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel it instead, with all its repetitions.")] = False,
    as_json: Json = False,
) -> None:
    """Mark a goal or reminder as done. A repeating one moves on to its next time."""
    from elroy_like.agenda import actions, items

    if step and cancel:
        raise typer.BadParameter("Give --step or --cancel, not both.")
    shell = shell_of(context)
    item = items.find(shell.space, " ".join(words))
    changed = actions.progress(shell.space, item, step) if step else actions.finish(shell.space, item, cancel)
    _report(shell, changed, as_json)


@app.command()
def snooze(
    context: typer.Context,
    wanted: Annotated[str, typer.Argument(metavar="ID", help=_ITEM)],
    words: Annotated[list[str], typer.Argument(metavar="WHEN", help='Such as "10m", "tonight" or "Monday 9am".')],
    as_json: Json = False,
) -> None:
    """Put a reminder off until later. A title of several words needs quotation marks."""
    from elroy_like.agenda import actions, items

    shell = shell_of(context)
    _report(shell, actions.snooze(shell.space, items.find(shell.space, wanted), " ".join(words)), as_json)


@app.command()
def focus(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="ITEM", help=f"{_ITEM} `off` ends it.")] = None,
) -> None:
    """Keep the chat on one task. The model always sees that task's goal, steps and decisions."""
    from elroy_like.agenda import actions, items
    from elroy_like.chat import task_card

    shell = shell_of(context)
    conversation, space, wanted = shell.current_conversation, shell.space, " ".join(words or ())
    if wanted.lower() == "off":
        task_card.set_focus(conversation, None)
    elif wanted:
        item = items.find(space, wanted)
        actions.require_open(item)
        task_card.set_focus(conversation, item.note)
    if note := task_card.focused(space, conversation.transcript):
        shell.terminal.say(f"Focused on {text.shorten(note.title, 80)}. /focus off ends that.", "green")
        shell.terminal.say(text.clip_tokens(note.body.removeprefix(f"# {note.title}").strip(), 600), "dim")
    else:
        shell.terminal.aside("No task is in focus. Choose one with: /focus ITEM")


def _report(shell: Shell, changed: "ItemChange", as_json: bool, in_full: bool = False) -> None:
    from elroy_like.agenda import descriptions

    item = changed.item
    if as_json:
        shell.terminal.json({"id": item.id, "path": item.note.path, "due": changed.due})
        return
    shell.terminal.receipt(changed.receipt)
    if in_full:
        repetition = descriptions.repetition(item.schedule) if item.schedule else ""
        situation = item.cue and descriptions.situation(item.cue)
        shell.terminal.say("  " + " · ".join(filter(None, (repetition, situation, item.id, item.note.path))), "dim")
