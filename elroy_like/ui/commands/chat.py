"""Commands that talk to the model, or show what it is given."""

from contextlib import closing
from typing import Annotated

import typer

from elroy_like import text
from elroy_like.index.hits import hit_of
from elroy_like.memory import profile as profiles
from elroy_like.ui.shell import Json, Stdin, shell_of, text_of

app = typer.Typer()


@app.command()
def ask(
    context: typer.Context,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help="The message, or - to read it from stdin.")
    ] = None,
    stdin: Stdin = False,
    as_json: Json = False,
) -> None:
    """Take one turn in a new conversation."""
    from elroy_like.chat.conversation import Conversation
    from elroy_like.ui.views import replies

    shell = shell_of(context)
    said, piped = text_of(shell, words, stdin)
    with closing(Conversation(shell.space)) as conversation:
        answer = replies.take_turn(shell.terminal, conversation, said, as_json, piped)
    if as_json:
        shell.terminal.json({"reply": answer.reply, "recalled": [hit.as_dict() for hit in answer.recalled]})


@app.command()
def profile(context: typer.Context, as_json: Json = False) -> None:
    """Show the memories that every new conversation starts with."""
    shell = shell_of(context)
    chosen = profiles.choose(shell.space)
    if as_json:
        parts = {"profile": chosen.notes, "left_out": chosen.left_out}
        today = shell.space.today()
        shell.terminal.json(
            {name: [hit_of(n, today).as_dict(scored=False) for n in part] for name, part in parts.items()}
        )
        return
    shell.terminal.table([(note.id, text.shorten(note.body or note.title, 200)) for note in chosen.notes])
    if not chosen.notes:
        shell.terminal.aside(
            "The profile is empty. It holds the memories with `priority: high` or `type: instruction`."
        )
    if chosen.left_out:
        shell.terminal.notice(
            "These do not fit, and are left to recall. Lower some priorities, or raise context_tokens."
        )
        shell.terminal.table([(note.id, text.shorten(note.title, 100)) for note in chosen.left_out])
