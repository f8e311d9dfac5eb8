"""What a coding agent is told: facts with their dates, within a budget, and nothing twice in one conversation."""

from collections.abc import Sequence

from elroy_like import files, text
from elroy_like.agents import faults
from elroy_like.chat import recalled
from elroy_like.errors import ElroyError
from elroy_like.index.scope import GENERAL, Scope
from elroy_like.memory import profile, store
from elroy_like.memory.recall import recalling, relevance
from elroy_like.models import markup
from elroy_like.models.interface import Entry
from elroy_like.sources import agent_log
from elroy_like.text.redaction import redact
from elroy_like.vault import transcripts
from elroy_like.vault.notes import Note
from elroy_like.vault.records import RecallRecord
from elroy_like.vault.transcripts import Message
from elroy_like.workspace import Workspace, with_one_scan

# Both agents take about 2,500 tokens at most, and our count errs high.
_PROFILE_TOKENS, _PROJECT_TOKENS, _REMINDER_TOKENS, _PROMPT_TOKENS = 900, 900, 300, 800
_ENTRY_TOKENS = 200
_MOST_PROJECT_NOTES = 100
_INDEXING_SECONDS = 1.5
_MAIN = ("instruction", "decision", "how-to")  # the types of note that come first
_OPENING = "Background from the user's own memory, kept by elroy-like. Each entry has its date, and may be out of date."
_Offered = Sequence[tuple[Note | Message, Entry]]


@with_one_scan
def at_the_start(space: Workspace, conversation: str, project: str | None, is_blank: bool) -> str:
    """The profile, the project's main notes, and the reminders that are due."""
    agent_log.clear_given(space, conversation if is_blank else "")
    about_user = profile.choose(space, project or GENERAL, _PROFILE_TOKENS).notes
    own = [note for note in store.live(space, Scope(project=project)) if note.projects] if project else []
    own.sort(key=lambda note: (note.priority == "high", note.get("type").lower() in _MAIN, note.day), reverse=True)
    sections = {
        "About the user:": (_entries(about_user), _PROFILE_TOKENS),
        f"About the project {text.shorten(project or '')}:": (_entries(own[:_MOST_PROJECT_NOTES]), _PROJECT_TOKENS),
        "Reminders of the user's that are due:": (_due(space, project), _REMINDER_TOKENS),
    }
    lines: list[str | Entry] = []
    with agent_log.given(space, conversation) as seen:
        for heading, (offered, tokens) in sections.items():
            if entries := [entry for _, entry in _take_unseen(seen, offered, tokens)]:
                lines += [heading, *entries]
    return _as_context(lines)


@with_one_scan
def for_prompt(
    space: Workspace, conversation: str, path: str | None, project: str | None, prompt: str
) -> tuple[str, RecallRecord]:
    """The strong matches by score, and a record of the search. `path` is the conversation's file, if it has one."""
    own_messages = transcripts.read(space.vault, path).messages if path else []
    space.vectors.limit_indexing(_INDEXING_SECONDS, spared=path or "")
    without = frozenset(message.id for message in own_messages)
    found = recalling.candidates(space, prompt, without=without, scope=Scope(project=project or GENERAL))
    if space.vectors.left_out:
        faults.record(ElroyError("Part of the vault was not searched, as it is not indexed. Run: elroy-like reindex"))
    kept = relevance.by_scores(space, found)
    items = space.catalogue.items(hit.id for hit in kept)
    offered = [
        (item, recalled.entry(item, hit.ranking.passage, _ENTRY_TOKENS))
        for hit in kept
        if (item := items.get(hit.id)) and not _may_speak_of_another_project(item)
    ]
    with agent_log.given(space, conversation) as seen:
        given = _take_unseen(seen, offered, _PROMPT_TOKENS)
    record = RecallRecord(
        message="",  # The prompt may not have been logged. If it was, logging this record fills in both ids.
        call="",
        ids=[item.id for item, _ in given],
        candidates={hit.id: hit.score for hit in found},
        kept=[item.id for item, _ in offered],
        filter="hook",
        searched=True,
        widened=False,
    )
    return _as_context([entry for _, entry in given]), record


def _may_speak_of_another_project(item: Note | Message) -> bool:
    """Whether it is a reply in the terminal's chat, which can draw on every project's notes."""
    return isinstance(item, Message) and item.role != "user" and not item.project


def _entries(notes: Sequence[Note]) -> _Offered:
    return [(note, recalled.entry(note, 0, _ENTRY_TOKENS)) for note in notes]


def _due(space: Workspace, project: str | None) -> _Offered:
    """The reminders that are due. They are not marked as rung, so they still ring for the user."""
    from elroy_like.agenda import descriptions, listing

    found = []
    for row in reversed(listing.due(space)):
        note = row.item.note
        if row.due and note.is_visible_in(project or GENERAL):
            due = f"due {descriptions.absolute(row.due, space.settings.zone)}"
            labels = [due, "outside text" if note.origin == "external" else ""]
            found.append((note, Entry(f"agenda {note.id}", note.day, labels, text.shorten(row.item.title, 200))))
    return found


def _take_unseen(seen: dict[str, str], offered: _Offered, tokens: int) -> _Offered:
    """Choose as many entries as fit in `tokens` and are not in `seen`, and add them to it."""
    chosen = []
    for item, entry in offered:
        key = files.digest(" ".join(text.words(entry.text)))[:8]
        size = text.count_tokens(markup.join_lines([entry]))
        if key not in seen and size <= tokens:
            seen[key] = item.id
            tokens -= size
            chosen.append((item, entry))
    return chosen


def _as_context(lines: Sequence[str | Entry]) -> str:
    return markup.delimited(redact(text.printable(markup.join_lines([_OPENING, *lines])))) if lines else ""
