"""What a coding agent is told: facts with their dates, within a budget, and nothing twice in one conversation."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from elroy_like import files, text
from elroy_like.agents import faults
from elroy_like.chat import recalled
from elroy_like.errors import ElroyError
from elroy_like.memory import profile, projects, store
from elroy_like.memory.checks import privacy
from elroy_like.memory.learn import excerpts
from elroy_like.memory.recall import recalling, relevance
from elroy_like.models import markup
from elroy_like.models.interface import Entry
from elroy_like.sources import agent_log
from elroy_like.text.redaction import redact
from elroy_like.vault import transcripts, unchecked
from elroy_like.vault.notes import Note, name_key
from elroy_like.vault.records import RecallRecord
from elroy_like.vault.transcripts import Message
from elroy_like.workspace import Workspace, with_one_scan

# Both agents take about 2,500 tokens at most, and our count errs high.
_PROFILE_TOKENS, _PROJECT_TOKENS, _HAND_OVER_TOKENS, _REMINDER_TOKENS, _PROMPT_TOKENS = 650, 750, 450, 250, 800
_HANDED_OVER_PROMPT_TOKENS, _HANDED_OVER_PROMPTS = 45, 2
_ENTRY_TOKENS = 200
_MOST_NOTES = 100
_INDEXING_SECONDS = 1.5
_MAIN = ("instruction", "decision", "how-to")  # the types of note that come first
_OPENING = "Background from the user's own memory, kept by elroy-like. Each entry has its date, and may be out of date."
_Offered = Sequence[tuple[Note | Message, Entry]]


@with_one_scan
def at_the_start(space: Workspace, conversation: str, path: str | None, names: Sequence[str], is_blank: bool) -> str:
    """The profile, the main notes and last conversation of the project with these `names`, and due reminders."""
    agent_log.clear_old_given(space)
    if is_blank:
        agent_log.allow_telling_again(space, conversation)
    live = sorted(store.live(space), key=_importance, reverse=True)
    keys = set(map(name_key, names))
    own = [note for note in live if not keys.isdisjoint(note.projects)]
    space.vectors.limit_indexing(_INDEXING_SECONDS, spared=path or "")
    chosen = profile.choose(space, _PROFILE_TOKENS)
    general = [*chosen.notes, *(note for note in live if note.is_shared)]
    about_user = [note for note in general if note.is_shared or not note.projects or note in chosen.essential]
    name = text.shorten(projects.short_name(names[-1])) if names else ""
    sections = {
        "About the user:": (_entries(about_user[:_MOST_NOTES]), _PROFILE_TOKENS),
        f"About the project {name}:": (_entries(own[:_MOST_NOTES]), _PROJECT_TOKENS),
        "From the last conversation in this project:": (_hand_over(space, names, path), _HAND_OVER_TOKENS),
        "Reminders of the user's that are due:": (_due(space), _REMINDER_TOKENS),
    }
    lines: list[str | Entry] = []
    with agent_log.given(space, conversation) as seen:
        for heading, (offered, tokens) in sections.items():
            if entries := [entry for _, entry in _take_unseen(seen, offered, tokens)]:
                lines += [heading, *entries]
    return _as_context(lines)


@with_one_scan
def for_prompt(space: Workspace, conversation: str, path: str | None, prompt: str) -> tuple[str, RecallRecord]:
    """The strong matches by score, and a record of the search. `path` is the conversation's file, if it has one."""
    own_messages = transcripts.read(space.vault, path).messages if path else []
    space.vectors.limit_indexing(_INDEXING_SECONDS, spared=path or "")
    without = frozenset(message.id for message in own_messages)
    found = recalling.candidates(space, prompt, without=without)
    if space.vectors.left_out:
        faults.record(ElroyError("Part of the vault was not searched, as it is not indexed. Run: elroy-like reindex"))
    kept = relevance.by_scores(space, found)
    items = space.catalogue.items(hit.id for hit in kept)
    offered = [
        (item, recalled.entry(item, hit.ranking.passage, _ENTRY_TOKENS))
        for hit in kept
        if (item := items.get(hit.id)) and not _may_be_off_the_record(space, item)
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


def _may_be_off_the_record(space: Workspace, item: Note | Message) -> bool:
    """Whether the prompt of a message's turn, or the next one, plainly looks private and is not yet checked."""
    if isinstance(item, Note) or not (waiting := unchecked.ids(space.vault)):
        return False
    messages = transcripts.read(space.vault, item.path).messages
    later = next(position for position, each in enumerate(messages, 1) if each.id == item.id)
    before, after = ([each for each in part if each.role == "user"] for part in (messages[:later], messages[later:]))
    space.models.may_download = False
    prompts = [excerpts.own_words(each) for each in (*before[-1:], *after[:1]) if each.id in waiting]
    return any(privacy.is_plainly_private(space, words) for words in prompts)


def _importance(note: Note) -> tuple[bool, bool, date]:
    return note.priority == "high", note.get("type").lower() in _MAIN, note.day


def _hand_over(space: Workspace, names: Sequence[str], own_path: str | None) -> _Offered:
    """How the project's last conversation began and ended: the first and last prompts, and the last reply."""
    messages = space.catalogue.latest_conversation(names, other_than=own_path or "")
    prompts = [message for message in messages if message.role == "user" and excerpts.own_words(message)]
    replies = [message for message in messages if message.role == "assistant"]
    offered = []
    for message in dict.fromkeys([*prompts[:1], *prompts[-_HANDED_OVER_PROMPTS:], *replies[-1:]]):
        if _may_be_off_the_record(space, message):
            continue
        if message.role == "user":
            words = text.clip_tokens(excerpts.own_words(message), _HANDED_OVER_PROMPT_TOKENS)
        else:
            words = text.clip_tokens(message.text, _ENTRY_TOKENS)
        offered.append((message, replace(recalled.entry(message, 0, _ENTRY_TOKENS), text=words)))
    return offered


def _entries(notes: Sequence[Note]) -> _Offered:
    return [(note, recalled.entry(note, 0, _ENTRY_TOKENS)) for note in notes]


def _due(space: Workspace) -> _Offered:
    """The reminders that are due. They are not marked as rung, so they still ring for the user."""
    from elroy_like.agenda import descriptions, listing

    found = []
    for row in reversed(listing.due(space)):
        note = row.item.note
        if row.due:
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
    safe = [replace(line, text=redact(line.text)) if isinstance(line, Entry) else line for line in lines]
    return markup.delimited(text.printable(markup.join_lines([_OPENING, *safe]))) if lines else ""
