"""What the agenda adds to a turn."""

from collections.abc import Sequence

from elroy_like import dates
from elroy_like.chat import recalled
from elroy_like.memory.workspace import Workspace
from elroy_like.vault.transcripts import Record, Transcript, strings


def collect(space: Workspace, transcript: Transcript, in_context: Sequence[Record], message: str) -> list[Record]:
    """Records of type `agenda` to log after the user's message. They hold ids, never text."""
    told = {key for record in transcript.of_type("agenda") for key in strings(record, "items")}
    due = [
        note.id
        for note in space.catalogue.notes("agenda", ["open"])
        if (at := note.get_date("due"))
        and dates.instant(at, space.settings.zone) <= space.now()
        and note.id not in told
    ]
    return [{"type": "agenda", "items": due}] if due else []


def render(space: Workspace, record: Record) -> str:
    """What the model reads for one of those records."""
    items = space.catalogue.items(strings(record, "items")).values()
    return "\n".join(f"Due now: {recalled.line(item, 0, 100)}" for item in items)
