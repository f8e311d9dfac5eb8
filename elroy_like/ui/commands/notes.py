"""Commands that store, find and show notes."""

import os
import shlex
import subprocess
from dataclasses import asdict, replace
from datetime import date
from functools import partial
from typing import Annotated

import typer

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.index.catalogue import ConversationRow
from elroy_like.index.hits import hit_of
from elroy_like.memory import growing, projects, store
from elroy_like.memory.recall import recalling, relevance
from elroy_like.memory.recall.browsing import words_of
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Block, Result, listing, plain
from elroy_like.ui.shell import Id, Shell, read_text_argument
from elroy_like.ui.views import hits
from elroy_like.vault import notes, transcripts
from elroy_like.vault.notes import Note

_Folder = Annotated[str | None, typer.Option(metavar="PATH", help="Only this folder, such as work or memories/work.")]
_Tag = Annotated[str | None, typer.Option(metavar="NAME", help="Only notes with this tag.")]
_Period = Annotated[str | None, typer.Option(metavar="WHEN", help='Only this period: "last week", March or 2026-03.')]
_Project = Annotated[str | None, typer.Option(metavar="NAME", help="Only this project's notes and the general ones.")]


@command()
def remember(
    shell: Shell,
    words: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="What to keep, or - for stdin.")] = None,
    to: Annotated[str | None, typer.Option(metavar="TITLE", help="Add it to that note, made if it is new.")] = None,
    important: Annotated[bool, typer.Option("--important", help="Have every conversation start with it.")] = False,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="The project that it belongs to.")] = None,
    shared: Annotated[bool, typer.Option("--shared", help="Let every connected program be given it.")] = False,
) -> Result:
    """Save a memory in exactly your words, with what is piped in. No model is called. Put -- before a leading dash."""
    body = "\n\n".join(filter(None, read_text_argument(shell, words)))
    fields = {"priority": "high" if important else None, "shared": shared or None}
    saved = growing.remember(shell.space, body, to, fields | projects.fields_for(projects.named(shell.space, project)))
    note = saved.note
    return Result({"id": note.id, "path": note.path}, [saved.receipt, plain(f"  {note.id} · {note.path}", "dim")])


@command()
def recall(
    shell: Shell,
    words: Annotated[list[str], typer.Argument(metavar="QUERY", help="Words or a question.")],
    count: Annotated[int, typer.Option("-k", min=1, help="How many results to show.")] = 10,
    kind: Annotated[
        list[str] | None, typer.Option(help="Only memory, agenda, document or message. Repeatable.")
    ] = None,
    as_of: Annotated[str | None, typer.Option(metavar="DATE", help="Search what was true on that day.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show what makes up each result's score.")] = False,
    filtered: Annotated[bool, typer.Option("--filter", help="Have the model drop irrelevant results.")] = False,
    folder: _Folder = None,
    tag: _Tag = None,
    period: _Period = None,
    project: _Project = None,
) -> Result:
    """Search memories, the agenda, documents and past messages."""
    query = " ".join(words)
    scope = recalling.scope_of(shell.space, folder, tag, period, project)
    day = _day(shell, as_of) if as_of else None
    found = recalling.search(shell.space, query, count, kind, day, scope=scope, hurries=True)
    if filtered:
        found, _ = relevance.keep(shell.space, query, (), relevance.plausible(shell.space, found))
    listed = (hit.as_dict() | ({"signals": hit.ranking.signals} if explain else {}) for hit in found)
    return Result(listed, hits.listed(found, explain), afterwards=partial(_finish_embedding, shell))


def _finish_embedding(shell: Shell) -> None:
    if shell.space.vectors.left_out and shell.terminal.is_interactive and not shell.conversation:
        shell.terminal.aside("Embedding goes on now. Ctrl-C leaves it to the background.")
        shell.space.vectors.finish_embedding()


@command("list")
def list_memories(
    shell: Shell,
    folder: _Folder = None,
    tag: _Tag = None,
    period: _Period = None,
    project: _Project = None,
) -> Result:
    """List your current memories, oldest first."""
    scope = recalling.scope_of(shell.space, folder, tag, period, project)
    with shell.space.catalogue.one_scan():
        live = sorted(store.live(shell.space, scope), key=lambda note: (note.day, note.get("created_at"), note.path))
        shell.space.catalogue.warn(shell.space.catalogue.problems())
    rows = [(note.id, note.day, text.shorten(note.title, 100)) for note in live]
    is_narrowed = folder or tag or period or project
    hint = "No memory matches." if is_narrowed else "No memories yet. Add one with: elroy-like remember TEXT"
    return listing((hits.note_as_dict(shell.space, note) for note in live), rows, hint, dim=(0, 1))


@command()
def show(shell: Shell, wanted: Id) -> Result:
    """Show a note, a message or a conversation."""
    space = shell.space
    found = space.catalogue.resolve(wanted)
    if isinstance(found, ConversationRow):
        return _conversation(shell, found)
    hit = hit_of(found, space.today())
    if not isinstance(found, Note):
        return Result(hit.as_dict(scored=False), [Aside(f"{hit.id} · {hit.date} · {hit.speaker}"), hit.text])
    space.catalogue.warn({found.path: found.problem} if found.problem else {})
    content = notes.as_text((space.vault.root / found.path).read_bytes()).rstrip()
    return Result(hit.as_dict(scored=False) | {"fields": found.fields}, [Aside(found.path), content])


@command()
def edit(shell: Shell, wanted: Id) -> None:
    """Open a note in your editor. `edit persona` opens the text that sets the assistant's manner."""
    space = shell.space
    path = "persona.md" if wanted in ("persona", "persona.md") else space.catalogue.resolve_note(wanted).path
    open_in_editor(str(space.vault.locate(path)))
    space.catalogue.refresh()  # so that a mistake in the header is pointed out at once


@command()
def conversations(shell: Shell) -> Result:
    """List past conversations, newest first."""
    found = shell.space.catalogue.conversations()
    rows = [(row.id, text.counted(row.messages, "message"), row.title) for row in found]
    return listing(found, rows, "No conversations yet.", dim=(0, 1))


def open_in_editor(path: str) -> None:
    editor = os.getenv("EDITOR") or os.getenv("VISUAL") or "vi"
    # As git does: the setting is shell syntax, and the path is only an argument.
    if status := subprocess.run(["sh", "-c", f'{editor} "$@"', "editor", path]).returncode:
        raise ElroyError(f"The editor {shlex.quote(editor)} ended with status {status}. Check the EDITOR variable.")


def _conversation(shell: Shell, row: ConversationRow) -> Result:
    messages = [message for message in transcripts.read(shell.space.vault, row.path).messages if message.text.strip()]
    visible, hidden = shell.space.catalogue.items(message.id for message in messages), shell.space.catalogue.hidden()
    shown = [
        replace(message, text=words_of(visible.get(message.id, message)))
        for message in messages
        if message.id in visible or message.id not in hidden
    ]
    blocks: list[Block] = []
    for message in shown:
        when = f"{message.at:%Y-%m-%d %H:%M}" if message.at else "undated"
        blocks += [
            plain(f"{message.speaker or message.role} · {when} · {message.local_id}", "dim"),
            message.text + "\n",
        ]
    if left_out := len(messages) - len(shown):
        count = text.counted(left_out, "message")
        blocks.append(Aside(f"Not shown: {count} that stated something since changed or forgotten."))
    listed = [{key: getattr(message, key) for key in ("id", "role", "speaker", "at", "text")} for message in shown]
    return Result(asdict(row) | {"messages": listed}, blocks)


def _day(shell: Shell, words: str) -> date:
    from elroy_like.times import periods

    return min(periods.read_past(words, shell.space.now()).last, date(9998, 1, 1))
