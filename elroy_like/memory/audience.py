"""What another program may see and change. Hooks, MCP and Anthropic's memory tool all take their answer from here."""

from collections.abc import Sequence

from elroy_like.index.scope import in_projects, literal
from elroy_like.memory import profile
from elroy_like.vault import writing
from elroy_like.vault.notes import YES, Note
from elroy_like.workspace import Workspace

_IS_SHARED = f"""instr(fields, '"shared"') AND lower(trim(json_extract(fields, '$.shared'))) IN {YES}"""


def restrict(space: Workspace, names: Sequence[str] = (), folder: str | None = None) -> None:
    """From now on, let every read and search of this workspace find only what another program may see.

    A program sees the notes and conversations of the project with these `names`, and the shared notes. It does not
    see a reply that drew on anything else, as one of an agent that sees everything may. A program that keeps its own
    `folder` of the vault sees only that.
    """
    admitted = f"instr(path, {literal(f'{folder}/')}) = 1" if folder else f"{in_projects(names)} OR ({_IS_SHARED})"
    withheld = ", ".join(map(literal, space.catalogue.replies_drawing_on_more_than(admitted)))
    space.catalogue.admitted = f"({admitted}) AND id NOT IN ({withheld})"


def may_change(space: Workspace, note: Note) -> bool:
    """Whether a program may change a note by itself: programs wrote it, and the user has never had a hand in it."""
    if note.is_shared or profile.belongs(space, note) or writing.uncommitted(space.vault, note.path):
        return False
    actors = space.vault.git.run("log", "--format=%(trailers:key=Elroy-Actor,valueonly,separator=)", "--", note.path)
    return bool(actors) and all(actor.startswith(("mcp", "memory tool")) for actor in actors.splitlines())
