"""What a purge will erase, of today's files and of every past version."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import PurePosixPath

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.forget import editing
from elroy_like.forget import plan as forgetting
from elroy_like.forget.finding import matching, tracing, trimming
from elroy_like.forget.finding.matching import ExactText, TextMatcher, plain
from elroy_like.forget.finding.tracing import Targets, Traces
from elroy_like.forget.plan import ForgetRequest, Removals
from elroy_like.forget.purge import rewriting
from elroy_like.forget.purge.erasing import Eraser
from elroy_like.forget.purge.snapshot import Snapshot
from elroy_like.index.catalogue import ConversationRow
from elroy_like.journal import entries
from elroy_like.journal.entries import JournalEntry
from elroy_like.sources import agent_log
from elroy_like.vault import visibility, writing
from elroy_like.vault.git import git_log
from elroy_like.vault.notes import Note
from elroy_like.vault.records import TextRecord
from elroy_like.vault.transcripts import Message
from elroy_like.vault.vault import FORGOTTEN
from elroy_like.workspace import Workspace

_MOST_SENTENCES = 24  # looked for afterwards, when the request names ids and no text
_SENTENCES_TRIED = 20 * _MOST_SENTENCES
_TEXTS_READ, _CHARACTERS_READ = 2000, 20_000
_MIN_TERMS = 2
_ASKS_TO_FORGET = re.compile("forget|忘", re.IGNORECASE)


@dataclass(frozen=True)
class Purge:
    """A purge that is ready to be shown and applied."""

    request: ForgetRequest
    removals: Removals  # what goes of today's files
    past: Sequence[Note]  # notes that go, or lose a part, and are only in history now
    versions: int  # how many past versions of files go or lose a part
    other_files: Sequence[str]  # affected files that are neither notes nor conversations
    mentioned: Mapping[str, int]  # distinctive words of the notes, and how many messages that stay have each
    findings: Traces
    purged_text: ExactText  # what must be found nowhere afterwards
    eraser: Eraser
    renames: Mapping[str, str]  # from old path to new
    snapshot: Snapshot

    @property
    def scope(self) -> frozenset[object]:
        return self.findings.scope | {(path, files.digest(self.snapshot.working[path])) for path in self.other_files}


def make(space: Workspace, request: ForgetRequest) -> Purge:
    """Trace the request as a forget does, but through every version of every file."""
    agent_log.catch_up(space)
    with space.vault.lock():
        rewriting.require_rewritable(space.vault.git)
        writing.commit_deferred(space.vault)
    with space.reporter.progress("Reading the history"):
        snapshot = Snapshot(space)
    targets = _targets(space, request, snapshot)
    findings = tracing.trace(space, targets, snapshot.notes, snapshot.transcripts, snapshot.live)
    if request.related and findings.related:
        targets = replace(targets, notes=targets.notes | snapshot.names_of(findings.related))
        findings = tracing.trace(space, targets, snapshot.notes, snapshot.transcripts, snapshot.live)

    return of_findings(space, request, snapshot, findings, targets.matcher)


def of_findings(
    space: Workspace, request: ForgetRequest, snapshot: Snapshot, findings: Traces, matcher: TextMatcher | None = None
) -> Purge:
    affected = {note.version for note in findings.notes}
    staying = [note for note in snapshot.notes if note.version not in affected]
    purged_text = request.literal or _identifying_sentences(findings, staying, snapshot)
    eraser = Eraser(findings, purged_text, staying, editing.open_conversations(space, findings.conversations))
    live = {note.version for note in snapshot.live}
    today = replace(
        findings,
        deleted=tuple(note for note in findings.deleted if note.version in live),
        trims=tuple(trim for trim in findings.trims if trim.note.version in live),
    )
    present = {note.id for note in today.notes}
    removals = forgetting.describe(space, today, snapshot.transcripts)
    past = list({note.id: note for note in reversed(findings.cut_notes) if note.id not in present}.values())
    versions = sum(eraser.changes(path, data) for path, _, data in snapshot.versions())
    others = [path for path, data in snapshot.working.items() if _is_other(path) and eraser.changes(path, data)]
    mentioned = {} if matcher else _other_mentions(findings, snapshot)
    renames = _renames(snapshot, eraser, matcher or findings.facts, findings)
    return Purge(request, removals, past, versions, others, mentioned, findings, purged_text, eraser, renames, snapshot)


def _targets(space: Workspace, request: ForgetRequest, snapshot: Snapshot) -> Targets:
    gone = visibility.read_forgotten(space.vault)
    items: list[Note | Message | ConversationRow | JournalEntry] = []
    for key in request.ids:
        if entry := entries.with_id(snapshot.notes, key):
            items += [entry, *_former_versions(entry, snapshot)]
            continue
        try:
            items.append(snapshot.find(key))
        except ElroyError:
            # An earlier purge may have taken it out of the history, and only the clearing up is left.
            if not (visibility.is_forgotten(key, gone) or space.vault.git.purge_was_cut_off()):
                raise
    chosen = [item for item in items if isinstance(item, Note)]
    names = frozenset(snapshot.names_of(chosen) if chosen else ())
    matcher = request.literal
    named = frozenset(t.id for t in snapshot.transcripts if matcher and matcher.matches_path(_chosen_name(t.path)))
    # The message that once asked to forget it names it too, and no mark ties the two.
    terms = {term for note in snapshot.notes if (note.path, note.id) in names for term in text.terms(note.body)}
    requests = [m for m in snapshot.messages() if terms and m.id in gone and _ASKS_TO_FORGET.search(m.text)]
    asking = frozenset(message.id for message in requests if terms.intersection(text.terms(message.text)))
    return Targets(
        names, conversations=named, mentions=asking, matcher=matcher, everything=request.everything
    ).with_items(items)


def _former_versions(entry: JournalEntry, snapshot: Snapshot) -> list[JournalEntry]:
    """The entries that are only in history, and may be what this one was before a correction.

    They have its day and its time or text, or they have all of its words, as after a move to another day.
    """
    present = {each.ref for each in entries.of_notes(snapshot.live)}
    return [
        each
        for each in entries.of_notes(snapshot.notes)
        if each.ref not in present
        and (
            each.words == entry.words
            or (each.day == entry.day and (each.time == entry.time or each.text == entry.text))
        )
    ]


def _chosen_name(path: str) -> str:
    """A conversation's path without the dates and names that this program put in it."""
    name = PurePosixPath(path).relative_to("conversations").with_suffix("")
    return re.sub(r"[\d-]{4,}", " ", matching.without_generated_names(str(name)))


def _identifying_sentences(findings: Traces, staying: Sequence[Note], snapshot: Snapshot) -> ExactText:
    """What to look for when no text was given: sentences of what goes that nothing else has."""
    records = [
        (transcript.message_id(record.id), record.text)
        for transcript in snapshot.transcripts
        for record in transcript.records
        if isinstance(record, TextRecord)
    ]
    kept = [f"{note.body} {note.fields}" for note in staying] + [f"{t.body} {t.fields}" for t in findings.trims]
    rest = plain("\n".join([*kept, *(words for key, words in records if key not in findings.messages)]))
    rest += plain(files.decode(snapshot.working.get("persona.md", b"")))
    deleted = [note.body for note in findings.deleted] + [words for key, words in records if key in findings.messages]
    texts = (words[:_CHARACTERS_READ] for words in dict.fromkeys(deleted[:_TEXTS_READ]))
    by_text = [sorted(text.sentences(words), key=len, reverse=True)[:_MOST_SENTENCES] for words in texts]
    # The longest of each first, so that a long document does not crowd out the others.
    ranked = [part for row in zip_longest(*by_text) for part in row if part is not None]
    chosen: set[str] = set()
    for part in ranked[:_SENTENCES_TRIED]:
        words = plain(part).strip(".!?。！？ ")
        if len(chosen) < _MOST_SENTENCES and len(text.terms(words)) >= _MIN_TERMS and words not in rest:
            chosen.add(words)
    return ExactText(chosen)


def _other_mentions(findings: Traces, snapshot: Snapshot) -> dict[str, int]:
    found: Counter[str] = Counter()
    distinctive = findings.facts.distinctive
    quick = re.compile("|".join(re.escape(term[:-1]) for term in distinctive) or "(?!)")
    for message in snapshot.messages():
        if message.id not in findings.messages and quick.search(text.fold(message.text)):
            found.update(distinctive[term] for term in distinctive.keys() & set(text.terms(message.text)))
    return dict(found)


def _is_other(path: str) -> bool:
    return not (git_log.is_note(path) or git_log.is_transcript(path) or path == FORGOTTEN)


def _renames(snapshot: Snapshot, eraser: Eraser, matcher: TextMatcher, findings: Traces) -> dict[str, str]:
    """New paths, for notes that stay under a name that must not. A path is judged by the last version that it had."""
    cut = {note.path for note in findings.cut_notes}
    today = {path: eraser.file(path, data) for path, data in snapshot.working.items() if path in cut}
    latest = {path: left for path, left in today.items() if left}
    for path, _, data in snapshot.versions(key for key in snapshot.blobs if key[0] in cut):
        if left := eraser.file(path, data):
            latest.setdefault(path, left)
    taken = {path for path, _ in snapshot.blobs} | snapshot.working.keys()
    names = {}
    for path, content in sorted(latest.items()):
        if (new := trimming.fresh_name(path, content, matcher, taken)) != path:
            names[path] = new
            taken.add(new)
    return names
