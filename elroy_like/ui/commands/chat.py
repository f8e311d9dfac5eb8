"""Commands that talk to the model, or show what it is given."""

from contextlib import closing
from typing import Annotated

import typer

from elroy_like import text
from elroy_like.memory import profile as profiles
from elroy_like.ui.shell import Json, read_text_argument, shell_of
from elroy_like.ui.views import hits

app = typer.Typer()


@app.command()
def ask(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="The message, or - for stdin.")] = None,
    as_json: Json = False,
) -> None:
    """Ask one question without opening the chat. It starts a new conversation, and prints the reply.

    What is piped in is read like a file that you name.
    """
    from elroy_like.chat.conversation import Conversation
    from elroy_like.ui.views import replies

    shell = shell_of(context)
    message, piped = read_text_argument(shell, words)
    if not words:
        raise typer.BadParameter(
            "Give a question about the piped text, or - if that is the question.", param_hint="TEXT"
        )
    with closing(Conversation(shell.space)) as conversation:
        answer = replies.take_turn(shell.terminal, conversation, message, as_json, piped)
    if as_json:
        shell.terminal.json({"reply": answer.reply, "recalled": [hit.as_dict() for hit in answer.recalled]})


@app.command()
def profile(context: typer.Context, as_json: Json = False) -> None:
    """Show the memories that every new conversation starts with."""
    shell = shell_of(context)
    terminal, chosen = shell.terminal, profiles.choose(shell.space)
    if as_json:
        parts = {"profile": chosen.notes, "left_out": chosen.left_out}
        terminal.json({name: [hits.note_as_dict(shell.space, note) for note in part] for name, part in parts.items()})
        return
    terminal.table([(note.id, text.shorten(note.body or note.title, 200)) for note in chosen.notes])
    if not chosen.notes:
        terminal.aside("The profile is empty. It holds allergies, conditions, and memories with `priority: high`.")
    if chosen.left_out:
        terminal.notice("These do not fit, so only a search finds them. Lower priorities, or raise context_tokens.")
        terminal.table([(note.id, text.shorten(note.title, 100)) for note in chosen.left_out])
