"""Purging: erasing something from the files, from git's history and from all that is derived, and proving it.

First the files of today are cleaned, in an ordinary commit. Then the history is rewritten to end in those same files,
and what it no longer reaches is destroyed. Each stage can be killed, and running the purge again finishes it.
"""

import os
import re
import secrets
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from elroy_like import files, text
from elroy_like.errors import ElroyError
from elroy_like.memory.workspace import Workspace
from elroy_like.upkeep import forgetting, holdings, proof, tracing, trimming
from elroy_like.upkeep.erasing import Eraser
from elroy_like.upkeep.forgetting import Forgetting
from elroy_like.upkeep.holdings import Holdings
from elroy_like.upkeep.proof import Proof
from elroy_like.upkeep.tracing import Traces, Wanted
from elroy_like.upkeep.wording import Literal, plain
from elroy_like.vault import forgotten, history, notes, rewriting, transcripts, visibility, writing
from elroy_like.vault.changes import Change, Edit
from elroy_like.vault.history import History
from elroy_like.vault.notes import Note
from elroy_like.vault.vault import FORGOTTEN, Vault

_SENTENCES = 24  # of notes and messages named by id, so many are looked for afterwards
_MIN_TERMS = 2
# These hold times, counts and ids. Whatever else is in .elroy/ is deleted, and so are these if they hold the text.
_TEXTLESS = (
    "locks",
    "usage.jsonl",
    "last-conversation",
    "nightly.json",
    "rung.json",
    "briefed",
    "learned",
    "compared",
    "imports",
)


@dataclass(frozen=True)
class Request:
    ids: Sequence[str] = ()
    matching: str | None = None
    everything: bool = False
    related: bool = False


@dataclass(frozen=True)
class Purge:
    request: Request
    shown: Forgetting  # what goes of the files of today
    past: Sequence[Note]  # notes that go, or lose a part, and are only in history now
    versions: int  # of files in history that go or lose a part
    other_files: Sequence[str]  # tracked, and neither notes nor conversations
    mentioned: Mapping[str, int]  # telling words of the notes, and how many messages that stay have each
    needles: Literal
    eraser: Eraser
    names: Mapping[str, str]
    held: Holdings


@dataclass(frozen=True)
class Purged:
    commits: int  # that were changed
    proof: Proof
    remotes: Sequence[str]
    unreached: Sequence[str]  # anything else that could not be done
    unsearched: Sequence[str]  # notes in an encoding in which the text would not be seen


def plan(space: Workspace, request: Request) -> Purge:
    with space.vault.lock():
        rewriting.require_rewritable(space.vault.git)
        writing.commit_deferred(space.vault)
    with space.reporter.progress("Reading the history"):
        held = Holdings(space)
    wanted = _wanted(space, request, held)
    traces = tracing.trace(wanted, held.notes, held.transcripts, held.live)
    if request.related and traces.related:
        wanted.notes |= held.names_of(traces.related)
        traces = tracing.trace(wanted, held.notes, held.transcripts, held.live)
    cut = {id(note) for note in (*traces.going, *(trim.note for trim in traces.trims))}
    staying = [note for note in held.notes if id(note) not in cut]
    needles = wanted.wording if isinstance(wanted.wording, Literal) else _sentences(traces, staying, held)
    open_now = {key for key in traces.conversations if transcripts.is_open(space.vault, key)}
    eraser = Eraser(traces, needles, staying, open_now)
    live = set(map(id, held.live))
    today = replace(
        traces,
        going=[note for note in traces.going if id(note) in live],
        trims=[trim for trim in traces.trims if id(trim.note) in live],
    )
    shown = forgetting.describe(space, wanted, today, held.transcripts, frozenset())
    present = {note.id for note in (*today.going, *(trim.note for trim in today.trims))}
    earlier = [*traces.going, *(trim.note for trim in traces.trims if not trim.is_relinked)]
    past = {note.id: note for note in reversed(earlier) if note.id not in present}
    versions = sum(eraser.file(path, data) != data for path, _, data in held.versions())
    others = [path for path, data in held.working.items() if _is_other(path) and eraser.file(path, data) != data]
    names = _names(held, eraser, wanted, traces)
    mentioned = {} if wanted.wording else _mentioned(traces, held)
    shown = replace(shown, traces=traces)
    return Purge(request, shown, [*past.values()], versions, others, mentioned, needles, eraser, names, held)


def apply(space: Workspace, purge: Purge) -> Purged:
    vault = space.vault
    with vault.lock():
        rewriting.require_rewritable(vault.git)
        if holdings.fingerprint(vault) != purge.held.fingerprint:  # it changed while the user was asked
            purge = plan(space, purge.request)
        with vault.git.purging(), space.reporter.progress("Purging"):
            _clean_files(space, purge)
            rewriting.drop_remote_refs(vault.git)
            past = holdings.Past(vault)
            rewritten, blobs = _clean_history(vault, past, purge)
            rewriting.destroy_unreachable(vault.git)
            with vault.lock("index"):
                unreached = _clean_derived(space, purge.needles)
                past.log.carry_over(rewritten.alike)
                shown = proof.prove(vault, purge.needles, blobs)
    return Purged(rewritten.commits, shown, vault.git.run("remote").split(), unreached, _unsearched(purge))


def _unsearched(purge: Purge) -> list[str]:
    """Old encodings all spell ASCII alike, apart from those that pad it with zeros."""
    is_ascii = all(map(str.isascii, purge.needles.texts))
    going = set(map(id, purge.shown.traces.going))
    garbled = [note for note in purge.held.notes if notes.NOT_UTF8 in (note.problem or "") and id(note) not in going]
    return sorted({note.path for note in garbled if not is_ascii or "\0" in note.body})


def _wanted(space: Workspace, request: Request, held: Holdings) -> Wanted:
    wanted = Wanted(wording=forgetting.literal(request.matching), everything=request.everything)
    gone = visibility.read_forgotten(space.vault)
    for key in request.ids:
        try:
            item = held.find(key)
        except ElroyError:
            if not (visibility.is_forgotten(key, gone) or space.vault.git.purge_was_cut_off()):
                raise
            continue  # an earlier purge took it out of the history, and only the clearing up may be left
        if isinstance(item, Note):
            wanted.notes |= held.names_of([item])
        else:
            forgetting.want(wanted, item)
    if wanted.wording:
        named = [each for each in held.transcripts if wanted.wording.names(re.sub(r"[\d-]{4,}", " ", each.path[14:-6]))]
        wanted.conversations.update(each.id for each in named)
    # The message that once asked to forget it names it too, and no mark ties the two.
    terms = {term for note in held.notes if (note.path, note.id) in wanted.notes for term in text.terms(note.body)}
    for message in (message for each in held.transcripts for message in each.messages if terms and message.id in gone):
        if re.search("forget|忘", message.text, re.IGNORECASE) and terms.intersection(text.terms(message.text)):
            wanted.mentions.add(message.id)
    return wanted


def _sentences(traces: Traces, staying: Sequence[Note], held: Holdings) -> Literal:
    """What to look for when no text was given: sentences of what goes, apart from any that something else has too."""
    records = [(f"{each.id}#{r['id']}", r["text"]) for each in held.transcripts for r in _spoken(each)]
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


def _mentioned(traces: Traces, held: Holdings) -> dict[str, int]:
    found: dict[str, int] = defaultdict(int)
    telling = traces.facts.telling
    quick = re.compile("|".join(re.escape(term[:-1]) for term in telling) or "(?!)")
    for message in (message for each in held.transcripts for message in each.messages):
        if message.id not in traces.messages and quick.search(text.fold(message.text)):
            for term in telling.keys() & set(text.terms(message.text)):
                found[telling[term]] += 1
    return dict(found)


def _spoken(transcript: transcripts.Transcript) -> list[transcripts.Record]:
    return [record for record in transcript.records if record["type"] in ("message", "summary")]


def _is_other(path: str) -> bool:
    return not (history.is_note(path) or history.is_transcript(path) or path == FORGOTTEN)


def _names(held: Holdings, eraser: Eraser, wanted: Wanted, traces: Traces) -> dict[str, str]:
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


def _clean_files(space: Workspace, purge: Purge) -> None:
    vault, traces = space.vault, purge.shown.traces
    edits = []
    for path, data in purge.held.working.items():
        left = data if path == FORGOTTEN else purge.eraser.file(path, data)
        if left is not None and path in purge.names:
            edits += [Edit(purge.names[path], left), Edit(path, None, files.digest(data))]
        elif left != data:
            edits.append(Edit(path, left, files.digest(data)))
    # The last commit, or the index, may hold it where the file no longer does. Then the user's edit is committed.
    current = [key for key in purge.held.staged | purge.held.in_last_commit() if key[0] != FORGOTTEN]
    stale = {path for path, _, data in purge.held.versions(current) if purge.eraser.file(path, data) != data}
    stale |= purge.names.keys() & {path for path, _ in current}
    if behind := sorted(stale - {edit.path for edit in edits}):
        writing.record_edits(vault, behind)
    if not (edits or purge.versions or purge.names or _messages(purge.held.log, purge, {})):
        return
    edits += forgetting.part_from_copies(space, purge.shown.notes, traces.live, {edit.path for edit in edits})
    staying = {note.id for note in purge.held.live} - {note.id for note in purge.shown.notes}
    ids = (forgetting.own_ids(traces.going) - staying) | traces.messages
    ids |= {key for key in traces.conversations if not transcripts.is_open(vault, key)}
    forgotten.make_revertible(vault)
    listed = forgotten.add(
        vault, {key for key in ids if "#" not in key or key.rpartition("#")[0] not in ids}, space.today()
    )
    listed = replace(listed, content=purge.eraser.file(FORGOTTEN, listed.content or b""))
    subject = f"Purge {purge.shown.summary}" if purge.shown else "Purge 0 notes of today's, and some history"
    if deferred := writing.apply(vault, Change("purge", subject, (listed, _announced(vault), *edits))).deferred:
        raise ElroyError(f"The files are clean, but the history is not: {deferred}. Run the same purge again.")


def _announced(vault: Vault) -> Edit:
    """A new id in `purges`, by which `sync` knows a clone that still has the old history."""
    import tomlkit

    data = (vault.root / "elroy.toml").read_bytes()
    manifest = tomlkit.parse(files.decode(data))
    manifest["purges"] = [*manifest.get("purges", []), secrets.token_hex(8)]
    return Edit("elroy.toml", manifest.as_string().encode(), files.digest(data))


def _clean_history(vault: Vault, past: holdings.Past, purge: Purge) -> tuple[rewriting.Rewritten, set[str]]:
    """Also returns the blobs that must be gone."""
    today = past.in_last_commit()
    contents, lost = {}, {}
    for path, blob, data in past.versions():
        left = data if (path, blob) in today else purge.eraser.file(path, data)
        if left != data:
            contents[path, blob] = left
        if history.is_note(path) and (left != data or path in purge.names):
            lost[path, blob] = purge.eraser.lost_words(path, data, purge.names.get(path, path))
    is_erased = purge.needles.stored_in if purge.request.matching else lambda words: False
    orders = rewriting.Rewrite(contents, purge.names, _messages(past.log, purge, lost), purge.eraser.message, is_erased)
    shared = {blob for path, blob in past.blobs if (path, blob) not in contents}
    return rewriting.rewrite(vault.git, past.log, orders), {blob for _, blob in contents} - shared


def _messages(log: History, purge: Purge, lost: Mapping[tuple[str, str], set[str]]) -> dict[str, str]:
    by_commit: dict[str, set[str]] = defaultdict(set)
    for step in log.steps() if lost else ():
        by_commit[step.commit].update(*(lost.get((step.path, blob), ()) for blob in (step.old, step.new)))
    left = {key: purge.eraser.message(commit.message, by_commit[key]) for key, commit in log.commits.items()}
    return {key: message for key, message in left.items() if message != log.commits[key].message}


def _clean_derived(space: Workspace, needles: Literal) -> list[str]:
    """Returns what could not be done."""
    unreached = []
    if space.settings.chroma_url or (space.vault.state / "chroma").exists():
        try:
            space.vectors.erase()
        except ElroyError as error:
            unreached.append(f"The Chroma server still has vectors of it, though no text. {error} Then purge again.")
    for path in space.vault.state.iterdir():
        if path.name not in _TEXTLESS or (path.is_file() and needles.stored_in(path.read_bytes())):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    for path in _debris(space.vault.root, needles):
        with suppress(OSError):
            path.rmdir() if path.is_dir() else path.unlink()
    return unreached


def _debris(root: Path, needles: Literal) -> Iterator[Path]:
    """What a killed write left, and folders that are named after the text. Those go only if they are empty."""
    for folder, folders, names in os.walk(root, topdown=False):
        if not folder.startswith(f"{root}/.git/"):
            yield from (Path(folder, name) for name in names if name.endswith(".elroy-tmp"))
            yield from (
                Path(folder, name)
                for name in folders
                if folder != str(root) and needles.names(f"{folder}/{name}"[len(str(root)) :])
            )
