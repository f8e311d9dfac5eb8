"""What the agenda adds to a turn: its next days, reminders that are due or called up, and the task card."""

from collections.abc import Sequence

from elroy_like import text
from elroy_like.agenda import body, descriptions, items, listing, memory_links, outlook, ringing, tasks, triggers
from elroy_like.agenda.items import Item
from elroy_like.chat import task_card
from elroy_like.models.interface import Entry, Lines
from elroy_like.vault.notes import Note
from elroy_like.vault.records import AgendaRecord, Record
from elroy_like.vault.transcripts import Transcript
from elroy_like.workspace import Workspace, with_one_scan

_CONTEXT_PER_REMINDER = 600  # tokens, so that a backlog comes a few at a time and never crowds out the chat
_MOST_A_TURN = 12
_CONTEXT_PER_COMING_ITEM = 500  # tokens


@with_one_scan
def collect(space: Workspace, transcript: Transcript, in_context: Sequence[Record], message: str) -> list[Record]:
    """Records of type `agenda` to log after the user's message. They hold ids and times, never text."""
    open_items, now = items.open_items(space), space.now()
    told = {(key, record.occurrence) for record in transcript.of_type(AgendaRecord) for key in record.items}
    most = max(2, min(_MOST_A_TURN, space.models.context_tokens // _CONTEXT_PER_REMINDER))
    records: list[Record] = [*coming(space, open_items, in_context)]
    due = [(ringing.occurrence_key(row.item, now), row) for row in listing.due(space, open_items) if row.due]
    untold = [(occurrence, row) for occurrence, row in due if occurrence and (row.item.id, occurrence) not in told]
    for occurrence, row in sorted(untold, key=lambda entry: entry[0])[-most:]:
        at = descriptions.absolute(row.due or now, space.settings.zone)
        record = AgendaRecord(why="due", items=[row.item.id], occurrence=occurrence, due=at, changed=bool(row.changed))
        records.append(record)
    with_cue = [item for item in open_items if item.cue and not item.is_snoozed(now)]
    waiting = [item for item in with_cue if (item.id, _round_of(item)) not in told]
    triggered = triggers.matching(space, waiting, message)[:most]
    changed = memory_links.changed(space, [item.note for item in triggered])
    for item in triggered:
        # Code says it too, since a model may not.
        space.reporter.notice(f"Reminder: {text.shorten(item.title, 200)} · {item.id}")
        record = AgendaRecord(why="when", items=[item.id], occurrence=_round_of(item), changed=item.id in changed)
        records.append(record)
    return records + task_card.collect(space, transcript, in_context)


def coming(space: Workspace, open_items: Sequence[Item], in_context: Sequence[Record]) -> list[AgendaRecord]:
    """A record of what the model has yet to hear of the next days, if anything. Earlier records stay as they were."""
    earlier = [record for record in in_context if isinstance(record, AgendaRecord)]
    told = {key: words for record in earlier for key, words in record.times.items()}
    times, more = outlook.news(open_items, told, space.now(), space.models.context_tokens // _CONTEXT_PER_COMING_ITEM)
    return [AgendaRecord(why="coming", times=times, more=more)] if times else []


def render(space: Workspace, records: Sequence[AgendaRecord]) -> Lines:
    """What the model reads for these records. Finishing, moving and ticking steps do not change it."""
    lines: list[str | Entry] = []
    for record in records:
        if record.why != "coming":
            lines.append(task_card.render(space, record) if record.why == "task" else _reminder(space, record))
        elif found := tasks.items_with_ids(space, record.times):
            lines.append("On the user's agenda:")
            for note in (note for note in map(found.get, record.times) if isinstance(note, Note)):
                state = note.status if record.times[note.id] == outlook.CLOSED else record.times[note.id]
                labels = ["outside text" if note.origin == "external" else "", state]
                lines.append(Entry(f"agenda {note.id}", None, labels, text.shorten(note.title, 100)))
            lines.append(f"{record.more} more in the next {outlook.DAYS_AHEAD} days." if record.more else "")
    return list(filter(None, lines))


def _reminder(space: Workspace, record: AgendaRecord) -> str:
    note = next(iter(tasks.items_with_ids(space, record.items).values()), None)
    if not isinstance(note, Note):
        return ""
    why = f"due {record.due}" if record.due else f"set for when {text.shorten(note.get('when'), 100)}"
    source = ", outside text" if note.origin == "external" else ""
    words = text.clip_tokens(" ".join(dict.fromkeys([note.title, *body.read(note.body).goal])), 80)
    flag = " (A memory that it rests on has changed: ask whether it is still right.)" if record.changed else ""
    return f"Tell the user of this reminder (agenda {note.id}, {why}{source}): {words}{flag}"


def _round_of(item: Item) -> str:
    """Names a contextual reminder's current round. A new one begins when it is snoozed, or finished and repeats."""
    return " ".join(["when", item.note.get("done_through"), item.note.get("snoozed_until")]).strip()
