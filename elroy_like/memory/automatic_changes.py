"""The changes made to notes without the user's asking. They are kept in commits' trailers, so every clone has them."""

from collections.abc import Iterable
from dataclasses import dataclass

from elroy_like.workspace import Workspace

_TRAILER = "Tidied"


@dataclass(frozen=True)
class NoteChange:
    """What a commit does, or proposes to do, to one note."""

    verb: str  # merged, superseded, expired or unused
    note: str
    detail: str = ""  # the other note's id, or the day of expiry


def trailers(changes: Iterable[NoteChange]) -> tuple[tuple[str, str], ...]:
    return tuple((_TRAILER, f"{change.verb} {change.note} {change.detail}") for change in changes)


def recorded(space: Workspace) -> set[NoteChange]:
    """All such changes in the history. If one's note is active, the user took it back or has not agreed to it."""
    key = f"Elroy-{_TRAILER}"
    log = space.vault.git.run("log", f"--grep=^{key}:", f"--format=%(trailers:key={key},valueonly)")
    return {NoteChange(*words) for line in log.splitlines() if len(words := line.split()) in (2, 3)}
