"""Provenance: where a note came from, and what went into a reply. All of it is read from the files and the log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.history import lineage, timeline
from elroy_like.journal import entries
from elroy_like.memory import profile
from elroy_like.memory.learn import outcomes
from elroy_like.times import dates
from elroy_like.vault import transcripts, writing
from elroy_like.vault.git.git_log import History
from elroy_like.vault.ids import MessageId, NoteRef, is_message_id
from elroy_like.vault.notes import Note
from elroy_like.vault.records import (
    CallRecord,
    CompactionRecord,
    ImportRecord,
    MessageRecord,
    ProfileRecord,
    RecallRecord,
    Record,
    TextRecord,
    ToolRecord,
)
from elroy_like.vault.transcripts import Message, Transcript, is_from_user
from elroy_like.workspace import Workspace, with_one_scan

_IMPORTING = ("import", "ingest")
_LEAST_COMPARED = 20  # conversations, in the search for the last reply


@dataclass(frozen=True)
class Mention:
    """A note or message. Its text is None if it was forgotten or is gone."""

    id: str
    text: str | None
    date: date | datetime | None = None
    status: str | None = None


@dataclass(frozen=True)
class Origin:
    """A message that a note came from or was recalled for."""

    id: str
    conversation: str
    at: date | datetime | None
    speaker: str | None
    text: str | None


@dataclass(frozen=True)
class NoteEvent:
    commit: str | None
    at: datetime | None
    actor: str
    operation: str


@dataclass(frozen=True)
class Provenance:
    """Where a note came from, and what has happened to it since."""

    id: str
    path: str
    text: str
    status: str
    written_by: str  # user, model or import
    origin: str
    created: NoteEvent
    changed: Sequence[NoteEvent]  # newest first
    edited_by_hand: bool
    imported_from: str | None
    quote: str | None
    sources: Sequence[Origin]
    derived_from: Sequence[Mention]
    replaced: Sequence[Mention]
    replaced_by: Sequence[Mention]
    merged_from: Sequence[Mention]
    merged_into: Sequence[Mention]
    in_profile: bool
    recalled: Sequence[Origin]  # the messages that it was recalled for, newest first
    projects: Sequence[str]


@dataclass(frozen=True)
class Candidate:
    id: str
    text: str | None
    score: float | None
    outcome: str  # injected, filtered out, or over the budget


@dataclass(frozen=True)
class Lookup:
    """A call of a tool by the model."""

    name: str
    arguments: str | None
    found: Sequence[Mention]
    counted: Sequence[Mention] = ()  # the entries and notes that it added up


@dataclass(frozen=True)
class Lesson:
    """Something that learning made of a message."""

    result: str
    reason: str
    note: Mention | None = None


@dataclass(frozen=True)
class Explanation:
    """What went into one reply, and what was learned from the message that it answers."""

    conversation: str
    message: Mention
    reply: str | None
    searched: str | None  # the query, if there was a search
    widened: bool  # whether the query included the turn before
    filter: str  # model, score, hook or none
    found: Sequence[Candidate]
    earlier: Sequence[Mention]  # recalled in earlier turns, and still in context
    profile: Sequence[Mention]
    tools: Sequence[Lookup]
    learned: Sequence[Lesson]


@with_one_scan
def explain(space: Workspace, query: str) -> Provenance | Explanation:
    """A note's provenance, or what went into the reply to a message, or into a conversation's last reply."""
    try:
        found = space.catalogue.resolve(query)
    except ElroyError:  # A message is hidden once its memory is superseded, and can still be asked about.
        found = lineage.find(space, History(space.vault), query)
        if not isinstance(found, Message) or not _is_stored(space, found):
            raise
    if isinstance(found, Note):
        return _provenance(space, found)
    transcript = transcripts.read(space.vault, found.path)
    return of_reply(space, transcript, found.local_id if isinstance(found, Message) else None)


@with_one_scan
def of_last_reply(space: Workspace) -> Explanation:
    """Explain the latest reply in any conversation."""
    paths = space.catalogue.transcript_paths()
    latest: list[tuple[float, int, Transcript]] = []
    # A file is no older than its last message, so the older files need not be read.
    for changed, path in sorted((((space.vault.root / path).stat().st_mtime_ns, path) for path in paths), reverse=True):
        if len(latest) >= _LEAST_COMPARED and changed / 1e9 < max(entry[0] for entry in latest):
            break
        for transcript in _transcripts_with(space, [path], '"profile"'):
            times = [message.at for message in transcript.messages if message.role == "assistant" and message.at]
            if times and transcript.of_type(ProfileRecord):
                latest.append((dates.instant(times[-1], space.settings.zone).timestamp(), changed, transcript))
    if not latest:
        raise ElroyError("There is no reply to explain yet. For a memory, give its id: elroy-like why ID")
    return of_reply(space, max(latest, key=lambda entry: entry[:2])[2])


@with_one_scan
def of_reply(space: Workspace, transcript: Transcript, message: str | None = None) -> Explanation:
    """Explain the reply in the turn that holds this message, or in the last turn."""
    before, question, answers = _turn_of(transcript, message)
    hidden = space.catalogue.hidden()
    visible = {each.local_id: each for each in transcript.messages if each.id not in hidden and each.text}
    asked = visible.get(question.id)
    replies = [visible[each.id].text for each in answers if isinstance(each, MessageRecord) and each.id in visible]
    search = next((record for record in answers if isinstance(record, RecallRecord)), None)
    calls = [record for record in answers if isinstance(record, ToolRecord)]
    snapshot = transcript.latest(ProfileRecord)
    query = asked.text if asked else ""
    return Explanation(
        conversation=transcript.id,
        message=Mention(asked.id, asked.text, asked.at) if asked else Mention(transcript.message_id(question.id), None),
        reply="\n\n".join(replies) or None,
        searched=query if search and search.searched else None,
        widened=bool(search and search.widened),
        filter=search.filter if search and search.filter else "none",
        found=_candidates(space, search) if search else [],
        earlier=_mentions(space, _still_in_context(before)),
        profile=_mentions(space, snapshot.ids if snapshot else []),
        tools=[
            Lookup(
                call.name, call.arguments if asked else None, _mentions(space, call.ids), _counted(space, call.counted)
            )
            for call in calls
        ],
        learned=_lessons(space, transcript, question.id, is_hidden=not asked),
    )


def _turn_of(transcript: Transcript, message: str | None) -> tuple[Sequence[Record], MessageRecord, Sequence[Record]]:
    """The records before a message's turn, the user's message that opens the turn, and the turn's other records."""
    records = transcript.records
    questions = {position: record for position, record in enumerate(records) if is_from_user(record)}
    matches = (position for position, each in enumerate(records) if isinstance(each, TextRecord) and each.id == message)
    asked_about = next(matches, len(records))
    start = max((position for position in questions if position <= asked_about), default=None)
    if start is None:
        raise ElroyError("There is no reply to explain in this conversation yet. For a memory: why ID")
    end = next((position for position in questions if position > start), None)
    return records[:start], questions[start], records[start + 1 : end]


def _candidates(space: Workspace, search: RecallRecord) -> list[Candidate]:
    verdicts = dict.fromkeys(search.kept, "over the budget")
    verdicts |= dict.fromkeys([*search.ids, *search.again], "injected")
    return [
        Candidate(each.id, each.text, search.candidates[each.id], verdicts.get(each.id, "filtered out"))
        for each in _mentions(space, list(search.candidates))
    ]


def _lessons(space: Workspace, transcript: Transcript, message: str, is_hidden: bool) -> list[Lesson]:
    if found := outcomes.latest(transcript).get(message):
        notes = {each.id: each for each in _mentions(space, [outcome.note for outcome in found if outcome.note])}
        return [Lesson(each.result.value, outcomes.REASONS[each.result], notes.get(each.note)) for each in found]
    if is_hidden:
        return [Lesson("hidden", "It is hidden or forgotten, so learning does not read it.")]
    if message in outcomes.read_messages(transcript):
        message_id = transcript.message_id(message)
        stated = [NoteRef(ref).note_id for key, how, ref in transcript.marks if how == "stated" and key == message_id]
        saved = [Lesson("saved", "Saved.", note) for note in _mentions(space, stated)]
        return saved or [Lesson("unknown", "An earlier version read it, and kept no reason. Try: nightly --relearn")]
    if transcript.of_type(ImportRecord):
        return [Lesson("unread", "Imported conversations are learned from only with: import --learn")]
    return [Lesson("unread", "Learning has not read it yet. It does when the chat is idle, or in the nightly run.")]


def _is_stored(space: Workspace, message: Message) -> bool:
    stored = [each for transcript in _transcripts_with(space, [message.path], "") for each in transcript.messages]
    return any(each.id == message.id and each.text for each in stored)


def _provenance(space: Workspace, note: Note) -> Provenance:
    present = space.catalogue.notes()
    log = History(space.vault)
    steps = timeline.own_steps(log, [note.id], {each.path: each.id for each in present})
    commits = [log.commits[key] for key in dict.fromkeys(step.commit for step in steps)]
    events = [NoteEvent(commit.short, commit.at, commit.actor, commit.operation or "commit") for commit in commits]
    if not events or writing.uncommitted(space.vault, note.path):
        events.insert(0, NoteEvent(None, None, "user", "edit"))
    *changed, created = events
    merged, superseded = (lineage.links(present, relation) for relation in ("merged", "superseded"))
    family = lineage.reach([note.id], merged)
    cited = [key for each in (note, *present) if each.id in family for key in each.get_list("sources")]
    cited += [m.message for m in space.catalogue.marks() if m.how == "stated" and m.note_id in family]
    cited = list(dict.fromkeys(cited))
    author = "model" if created.actor != "user" or note.origin == "inferred" else "user"
    return Provenance(
        id=note.id,
        path=note.path,
        text=note.body,
        status=note.status_on(space.today()),
        written_by="import" if created.operation in _IMPORTING else author,
        origin=note.origin,
        created=created,
        changed=changed,
        edited_by_hand=any(event.operation in ("edit", "commit") for event in changed),
        imported_from=note.get("source") or None,
        quote=note.get("quote") or None,
        sources=_sources(space, [key for key in cited if is_message_id(key)]),
        derived_from=_mentions(space, [key for key in cited if not is_message_id(key) and key not in family]),
        replaced=_mentions(space, [older for newer, older in superseded if newer == note.id]),
        replaced_by=_mentions(space, [newer for newer, older in superseded if older == note.id]),
        merged_from=_mentions(space, sorted(family - {note.id})),
        merged_into=_mentions(space, [newer for newer, older in merged if older == note.id]),
        in_profile=profile.belongs(space, note) and note.id in {each.id for each in profile.choose(space).notes},
        recalled=_recalls(space, note.id),
        projects=note.get_list("project"),
    )


def _sources(space: Workspace, ids: Sequence[str]) -> list[Origin]:
    """The cited messages. Their words are shown even if a later change hides them from recall."""
    names = {f"{MessageId(key).conversation}.jsonl" for key in ids}
    cited = [path for path in space.catalogue.transcript_paths() if path.rpartition("/")[2] in names]
    messages: dict[str, Message] = {m.id: m for found in _transcripts_with(space, cited, "") for m in found.messages}
    return [_source(key, messages.get(key)) for key in ids]


def _recalls(space: Workspace, key: str) -> list[Origin]:
    hidden = space.catalogue.hidden()
    found = []
    for transcript in _transcripts_with(space, space.catalogue.transcript_paths(), key):
        asked = {call.message for call in transcript.records if isinstance(call, CallRecord) and key in call.ids}
        found += [_source(m.id, m, m.id not in hidden) for m in transcript.messages if m.local_id in asked]
    zone = space.settings.zone
    return sorted(found, key=lambda each: dates.instant(each.at, zone).timestamp() if each.at else 0)[::-1]


def _source(key: str, message: Message | None, shown: bool = True) -> Origin:
    if not message:
        return Origin(key, MessageId(key).conversation, None, None, None)
    words = message.text if shown and message.text else None
    return Origin(key, MessageId(key).conversation, message.at, message.speaker or message.role, words)


def _transcripts_with(space: Workspace, paths: Sequence[str], word: str) -> Iterator[Transcript]:
    """The transcripts at these paths that hold the word. The others are not parsed."""
    for path in paths:
        try:
            data = (space.vault.root / path).read_bytes()
        except OSError:
            continue
        if word.encode() in data:
            yield transcripts.parse(path, data)


def _mentions(space: Workspace, ids: Sequence[str]) -> list[Mention]:
    items = space.catalogue.items(ids)
    found = []
    for key in dict.fromkeys(ids):
        item = items.get(key)
        if isinstance(item, Note):
            words = text.flatten(item.body or item.title, 300)
            found.append(Mention(key, words, item.day, item.status_on(space.today())))
        else:
            found.append(Mention(key, text.shorten(item.text, 300), item.at) if item else Mention(key, None))
    return found


def _counted(space: Workspace, refs: Sequence[str]) -> list[Mention]:
    ids = list({NoteRef(ref).note_id: None for ref in refs})
    notes = [item for item in space.catalogue.items(ids).values() if isinstance(item, Note)]
    known = {note.ref: each for note, each in zip(notes, _mentions(space, [note.id for note in notes]), strict=True)}
    known |= {each.ref: Mention(each.id, f"{each.when}: {each.words}", each.day) for each in entries.of_notes(notes)}
    return [known.get(NoteRef(ref)) or Mention(NoteRef(ref).note_id, None) for ref in refs]


def _still_in_context(records: Sequence[Record]) -> list[str]:
    """The ids of what was recalled in the exchanges that no compaction has replaced."""
    compactions = [record for record in records if isinstance(record, CompactionRecord)]
    kept = [record.id for record in records if is_from_user(record)]
    if compactions and compactions[-1].through in kept:
        kept = kept[kept.index(compactions[-1].through) + 1 :]
    return [key for call in records if isinstance(call, CallRecord) and call.message in kept for key in call.ids]
