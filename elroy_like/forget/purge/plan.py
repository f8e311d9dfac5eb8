"""What a purge will erase, of today's files and of every past version."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.forget import plan as forgetting
from elroy_like.forget.finding import generated_names, tracing, trimming
from elroy_like.forget.finding.matching import Literal, plain
from elroy_like.forget.finding.tracing import Traces, Wanted
from elroy_like.forget.plan import Losses, Request
from elroy_like.forget.purge import rewriting
from elroy_like.forget.purge.erasing import Eraser
from elroy_like.forget.purge.snapshot import Snapshot
from elroy_like.vault import visibility, writing
from elroy_like.vault.git import git_log
from elroy_like.vault.notes import Note
from elroy_like.vault.records import TextRecord
from elroy_like.vault.vault import FORGOTTEN
from elroy_like.workspace import Workspace

_SENTENCES = 24  # of notes and messages named by id, so many are looked for afterwards
_MIN_TERMS = 2


@dataclass(frozen=True)
class Purge:
    request: Request
    losses: Losses  # what goes of the files of today
    past: Sequence[Note]  # notes that go, or lose a part, and are only in history now
    versions: int  # of files in history that go or lose a part
    other_files: Sequence[str]  # tracked, and neither notes nor conversations
    mentioned: Mapping[str, int]  # telling words of the notes, and how many messages that stay have each
    traces: Traces
    needles: Literal
    eraser: Eraser
    names: Mapping[str, str]
    held: Snapshot

    @property
    def scope(self) -> frozenset[object]:
        return self.traces.scope | {(path, files.digest(self.held.working[path])) for path in self.other_files}


def make(space: Workspace, request: Request) -> Purge:
    with space.vault.lock():
        rewriting.require_rewritable(space.vault.git)
        writing.commit_deferred(space.vault)
    with space.reporter.progress("Reading the history"):
        held = Snapshot(space)
    wanted = _wanted(space, request, held)
    traces = tracing.trace(space, wanted, held.notes, held.transcripts, held.live)
    if request.related and traces.related:
        wanted = replace(wanted, notes=wanted.notes | held.names_of(traces.related))
        traces = tracing.trace(space, wanted, held.notes, held.transcripts, held.live)
    cut = {note.version for note in (*traces.going, *(trim.note for trim in traces.trims))}
    staying = [note for note in held.notes if note.version not in cut]
    needles = wanted.wording if isinstance(wanted.wording, Literal) else _sentences(traces, staying, held)
    eraser = Eraser(traces, needles, staying, forgetting.open_conversations(space, traces.conversations))
    live = {note.version for note in held.live}
    today = replace(
        traces,
        going=tuple(note for note in traces.going if note.version in live),
        trims=tuple(trim for trim in traces.trims if trim.note.version in live),
    )
    losses = forgetting.describe(space, wanted.wording, today, held.transcripts, frozenset())
    present = {note.id for note in (*today.going, *(trim.note for trim in today.trims))}
    earlier = [*traces.going, *(trim.note for trim in traces.trims if not trim.is_relinked)]
    past = {note.id: note for note in reversed(earlier) if note.id not in present}
    versions = sum(eraser.file(path, data) != data for path, _, data in held.versions())
    others = [path for path, data in held.working.items() if _is_other(path) and eraser.file(path, data) != data]
    names = _names(held, eraser, wanted, traces)
    mentioned = {} if wanted.wording else _mentioned(traces, held)
    return Purge(request, losses, [*past.values()], versions, others, mentioned, traces, needles, eraser, names, held)


def _wanted(space: Workspace, request: Request, held: Snapshot) -> Wanted:
    gone = visibility.read_forgotten(space.vault)
    items = []
    for key in request.ids:
        try:
            items.append(held.find(key))
        except ElroyError:
            # An earlier purge may have taken it out of the history, and only the clearing up is left.
            if not (visibility.is_forgotten(key, gone) or space.vault.git.purge_was_cut_off()):
                raise
    chosen = [item for item in items if isinstance(item, Note)]
    names = frozenset(held.names_of(chosen) if chosen else ())
    wording = request.literal
    titles = {
        each.id: PurePosixPath(each.path).relative_to("conversations").with_suffix("") for each in held.transcripts
    }
    named = frozenset(
        key
        for key, title in titles.items()
        if wording and wording.names(re.sub(r"[\d-]{4,}", " ", generated_names.without(str(title))))
    )
    # The message that once asked to forget it names it too, and no mark ties the two.
    terms = {term for note in held.notes if (note.path, note.id) in names for term in text.terms(note.body)}
    hidden = (message for each in held.transcripts for message in each.messages if terms and message.id in gone)
    asking = frozenset(
        message.id
        for message in hidden
        if re.search("forget|忘", message.text, re.IGNORECASE) and terms.intersection(text.terms(message.text))
    )
    return Wanted(names, frozenset(), named, asking, wording, request.everything).with_items(items)


def _sentences(traces: Traces, staying: Sequence[Note], held: Snapshot) -> Literal:
    """What to look for when no text was given: sentences of what goes, apart from any that something else has too."""
    records = [
        (each.message_id(record.id), record.text)
        for each in held.transcripts
        for record in each.records
        if isinstance(record, TextRecord)
    ]
    kept = [f"{note.body} {note.fields}" for note in staying] + [f"{t.body} {t.fields}" for t in traces.trims]
    rest = plain("\n".join([*kept, *(words for key, words in records if key not in traces.messages)]))
    rest += plain("\n".join(files.decode(data) for path, data in held.working.items() if path == "persona.md"))
    going = [note.body for note in traces.going] + [words for key, words in records if key in traces.messages]
    parts = [sorted(text.sentences(words[:20_000]), key=len, reverse=True) for words in dict.fromkeys(going[:2000])]
    # The longest of each first, so that a long document does not crowd out the others.
    ranked = sorted(((n, part) for each in parts for n, part in enumerate(each[:_SENTENCES])), key=lambda pair: pair[0])
    chosen: set[str] = set()
    for _, part in ranked[: 20 * _SENTENCES]:
        words = plain(part).strip(".!?。！？ ")
        if len(chosen) < _SENTENCES and len(text.terms(words)) >= _MIN_TERMS and words not in rest:
            chosen.add(words)
    return Literal(chosen)


def _mentioned(traces: Traces, held: Snapshot) -> dict[str, int]:
    found: dict[str, int] = defaultdict(int)
    telling = traces.facts.telling
    quick = re.compile("|".join(re.escape(term[:-1]) for term in telling) or "(?!)")
    for message in (message for each in held.transcripts for message in each.messages):
        if message.id not in traces.messages and quick.search(text.fold(message.text)):
            for term in telling.keys() & set(text.terms(message.text)):
                found[telling[term]] += 1
    return dict(found)


def _is_other(path: str) -> bool:
    return not (git_log.is_note(path) or git_log.is_transcript(path) or path == FORGOTTEN)


def _names(held: Snapshot, eraser: Eraser, wanted: Wanted, traces: Traces) -> dict[str, str]:
    """New paths, for notes that stay under a name that must not. A path is judged by the last version that it had."""
    cut = {trim.note.path for trim in traces.trims if not trim.is_relinked} | {note.path for note in traces.going}
    latest = {path: left for path in cut if path in held.working and (left := eraser.file(path, held.working[path]))}
    for path, _, data in held.versions(key for key in held.blobs if key[0] in cut):
        if left := eraser.file(path, data):
            latest.setdefault(path, left)
    taken = {path for path, _ in held.blobs} | held.working.keys()
    names = {}
    for path, content in sorted(latest.items()):
        if (new := trimming.fresh_name(path, content, wanted.wording or traces.facts, taken)) != path:
            names[path] = new
            taken.add(new)
    return names
