"""The task card: the focused item's goal, steps and decisions, kept in front of the model.

A card's record holds no text, only how many entries the item had and which steps were ticked. Work on a task adds
entries and ticks boxes, so an earlier card still renders as it did, and the new state follows at the context's end.
"""

from collections.abc import Sequence
from contextlib import suppress

from elroy_like import files, text
from elroy_like.agenda import body
from elroy_like.chat.conversation import Conversation
from elroy_like.vault.notes import Note
from elroy_like.vault.records import AgendaRecord, FocusRecord, MessageRecord, Record
from elroy_like.vault.transcripts import Transcript
from elroy_like.workspace import Workspace

_SHARE = 8  # a card takes about an eighth of the context at most
_MOST_TOKENS = 1200


def set_focus(conversation: Conversation, note: Note | None) -> None:
    """Put a task in focus, or none, for this conversation and for those that are started later."""
    conversation.log(FocusRecord(item=note.id if note else None))
    if not conversation.private:
        files.write_atomically(conversation.space.vault.state / "focus", note.id.encode() if note else b"")


def focused(space: Workspace, transcript: Transcript) -> Note | None:
    """The task in focus, unless it is finished or gone."""
    key = ""
    if chosen := transcript.latest(FocusRecord):
        key = chosen.item or ""
    elif len(transcript.of_type(MessageRecord)) <= 1:  # a conversation that is under way keeps to its own subject
        with suppress(OSError):
            key = files.decode((space.vault.state / "focus").read_bytes())
    note = space.catalogue.items([key]).get(key) if key else None
    return note if isinstance(note, Note) and note.status in ("open", "damaged") else None


def collect(space: Workspace, transcript: Transcript, in_context: Sequence[Record]) -> list[Record]:
    """The records to log for the task in focus: a new card, unless the newest one in context is still right."""
    note = focused(space, transcript)
    cards = [record for record in in_context if isinstance(record, AgendaRecord) and record.why == "task"]
    if not note:
        return [AgendaRecord(why="task")] if cards and cards[-1].ids else []
    records: list[Record] = []
    if not transcript.latest(FocusRecord):
        space.reporter.notice(f"Still focused on: {text.shorten(note.title)}. End that with /focus off.")
        records.append(FocusRecord(item=note.id))
    parts = body.read(note.body)
    ticks = "".join("x" if step.done else "-" for step in parts.steps)
    # Under `ids`, the item counts as in context, and recall does not bring a second copy.
    card = AgendaRecord(
        why="task", ids=[note.id], steps=ticks, decisions=len(parts.decisions), updates=len(parts.updates)
    )
    is_current = bool(cards) and cards[-1].to_json() == card.to_json()
    return records if is_current else [*records, card]


def render(space: Workspace, record: AgendaRecord) -> str:
    if not record.ids:
        return "No task is in focus any more."
    note = next(iter(space.catalogue.items(record.ids).values()), None)
    if not isinstance(note, Note):
        return ""
    parts = body.read(note.body)
    ticks = zip(parts.steps, record.steps, strict=False)
    steps = [(f"{number}. {step.text}", tick == "x") for number, (step, tick) in enumerate(ticks, 1)]
    budget = min(_MOST_TOKENS, space.models.context_tokens // _SHARE)
    goal = " ".join(dict.fromkeys([note.title, *parts.goal]))
    lines = [
        f"Task in focus (agenda {note.id}; replaces any earlier card). Record progress on it as the work goes on.",
        f"Goal: {text.clip_tokens(goal, max(40, budget // 4))}",
        _section("Finished steps", [words for words, done in steps if done], budget // 8, newest=True),
        _section("Next steps", [words for words, done in steps if not done], budget // 4, newest=False),
        _section("Decisions", parts.decisions[: record.decisions], budget // 4, newest=True),
        _section("Updates", parts.updates[: record.updates], budget // 8, newest=True),
    ]
    return "\n".join(line for line in lines if line)


def _section(name: str, entries: Sequence[str], budget: int, newest: bool) -> str:
    """A heading with as many entries as fit in `budget` tokens, and at least one. `newest` prefers the last."""
    kept: list[str] = []
    for entry in reversed(entries) if newest else entries:
        clipped = text.clip_tokens(entry, 80)
        budget -= text.count_tokens(clipped)
        if budget < 0 and kept:
            break
        kept.append(f"\n- {clipped}")
    left = f" ({len(entries) - len(kept)} more not shown)" if len(kept) < len(entries) else ""
    return f"{name}{left}:{''.join(reversed(kept) if newest else kept)}" if kept else ""
