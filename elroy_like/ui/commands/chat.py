"""Commands that talk to the model, or have it learn from what was said."""

from contextlib import closing
from typing import Annotated

import typer

from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Result
from elroy_like.ui.shell import Shell, read_text_argument


@command()
def ask(
    shell: Shell,
    words: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="The message, or - for stdin.")] = None,
) -> Result:
    """Ask one question without opening the chat. It starts a new conversation, and prints the reply.

    What is piped in is read like a file that you name.
    """
    from elroy_like.chat.conversation import Conversation
    from elroy_like.ui.views import replies

    message, piped = read_text_argument(shell, words)
    if not words:
        raise typer.BadParameter(
            "Give a question about the piped text, or - if that is the question.", param_hint="TEXT"
        )
    with closing(Conversation(shell.space)) as conversation:
        answer = replies.take_turn(shell.terminal, conversation, message, piped)
    return Result({"reply": answer.reply, "recalled": [hit.as_dict() for hit in answer.recalled]})


@command(hidden=True)
def learn(shell: Shell) -> Result:
    """Learn from the conversations that are new. The chat starts it when it ends."""
    from elroy_like.memory.learn import run

    with shell.space.vault.lock("learn"):  # Several chats may end at once, and each would load a model.
        learned = run.learn(shell.space)
    return Result({"learned": len(learned.receipts)}, learned.receipts, failure="" if learned.failure else None)
