"""Drives two clones and their remote through seeded sequences of work, in which some writes fail.

Each fact has a word of its own, and a ledger says what must have become of it. At the end nothing that was acknowledged
may be lost, nothing forgotten may be served or be in today's files, no purged word may be in any byte,
and the clones must be equal.
"""

import argparse
import io
import json
import random
import resource
import shutil
import subprocess
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any
from unittest import mock

import bench
from kill_rig import Fault, expect

from elroy_like import config
from elroy_like.errors import ModelError
from elroy_like.memory.learn import run as learning
from elroy_like.models.interface import Question, Request
from elroy_like.models.learning import Comparison, Findings, KeepOut, Pair, Proposal, Stretch
from elroy_like.models.registry import ModelRegistry
from elroy_like.ui import cli
from elroy_like.ui.shell import Shell
from elroy_like.vault import transcripts
from elroy_like.vault.notes import Note
from elroy_like.vault.notes import parse as parse_note
from elroy_like.vault.records import MessageRecord
from elroy_like.vault.vault import Vault
from elroy_like.workspace import Workspace

_STEPS = 12
_FAILING_SHARE = 0.3
_FIRST_SYNC_SHARE = 0.2
_TALK = "conversations/talk.jsonl"
_LIMITS = (0, 60, 150, 300, 600, 1200, 5000, 70_000)  # bytes, of the largest file that may be written
_ENTRIES = 6
_LIST = "agenda/errands.md"


class _Model:
    """It learns each message word for word."""

    name, window = "scripted", 32_000

    def learn(self, stretch: Stretch) -> Findings:
        return Findings([Proposal(said.text, said.text) for said in stretch.said if said.is_new])

    def compare(self, pairs: Sequence[Pair]) -> list[Comparison]:
        return [Comparison()] * len(pairs)

    def keep_out(self, message: str) -> KeepOut:
        return KeepOut.NOTHING

    def write(self, request: Request) -> str:
        return ""

    def judge(self, prompt: str, questions: Sequence[Question], context: str = "", urgent: bool = False) -> list[float]:
        return [0.0] * len(questions)


@dataclass
class _Result:
    status: int
    out: str
    errors: str


@dataclass
class _Ledger:
    kept: set[str] = field(default_factory=set)  # words
    forgotten: Counter[str] = field(default_factory=Counter)
    purged: set[str] = field(default_factory=set)
    ticked: set[int] = field(default_factory=set)
    added_to: dict[str, Note] = field(default_factory=dict)  # for the word of an edit, the note as it was
    let_go: list[tuple[Note, Sequence[str]]] = field(default_factory=list)  # notes, and the words that each lost


class _Sequence:
    def __init__(self, folder: Path, seed: int, counts: Counter[str]) -> None:
        self._chance = random.Random(seed)
        self._clones = [folder / "first", folder / "second"]
        self._ledger = _Ledger({f"zq{number}x" for number in range(9)})
        self._counts = counts
        self._numbers = iter(range(100, 1000))
        self._undoable: dict[Path, list[tuple[str, str, Any]]] = {clone: [] for clone in self._clones}
        self._purged_here: dict[Path, list[str]] = {clone: [] for clone in self._clones}
        self._exports: dict[Path, list[Path]] = {clone: [] for clone in self._clones}
        self._has_copy = False
        self._limit: int | None = None
        self.steps: list[str] = []

    def play(self) -> None:
        works = [self.remember, self.edit, self.say, self.learn, self.tick, self.nightly, self.undo, self.purge]
        works += [self.forget, self.forget, self.forget_message, self.sync, self.sync, self.sync]
        works += [self.export, self.take_back, self.conflict_copy]
        if self._chance.random() < _FIRST_SYNC_SHARE:
            self._forget_before_the_first_sync()
        for work in self._chance.choices(works, k=_STEPS):
            clone = self._chance.choice(self._clones)
            self._limit = self._chance.choice(_LIMITS) if self._chance.random() < _FAILING_SHARE else None
            self.steps.append(
                f"{work.__name__} in {clone.name}" + ("" if self._limit is None else f" at {self._limit}")
            )
            self._counts[work.__name__] += 1
            work(clone)
        self._limit = None
        for _ in range(5):
            for clone in self._clones:
                self.sync(clone)
            # What was copied back after an adoption goes with the next sync.
            is_committed = not any(_git(clone, "status", "--porcelain") for clone in self._clones)
            if is_committed and len({_git(clone, "rev-parse", "HEAD") for clone in self._clones}) == 1:
                break
        else:
            raise Fault("the clones did not converge")
        for clone in self._clones:
            self._check(clone)

    def remember(self, clone: Path) -> None:
        word = self._word()
        if (result := self._try(clone, "remember", f"I own a {word}.")).status == 0:
            self._ledger.kept.add(word)
            self._undoable[clone].append((_git(clone, "rev-parse", "HEAD") if not result.errors else "", "kept", word))

    def edit(self, clone: Path) -> None:
        if note := self._pick(clone):
            word = self._word()
            with (clone / note.path).open("a") as file:
                file.write(f"It goes with a {word}.\n")
            self._ledger.kept.add(word)
            self._ledger.added_to[word] = note
            for gone, words in self._ledger.let_go:  # The other clone may have forgotten this note already.
                self._drop_additions(gone, words)

    def say(self, clone: Path) -> None:
        word = self._word()
        record = MessageRecord(id=f"m{next(self._numbers)}", role="user", at=None, text=f"I bought a {word}.")
        try:
            with self._limited():
                transcripts.append(Vault(clone), _TALK, record)
        except OSError:
            self._counts["failed"] += 1
        else:
            self._ledger.kept.add(word)

    def learn(self, clone: Path) -> None:
        with closing(Workspace(config.load(vault=clone))) as space, redirect_stderr(io.StringIO()):
            learning.learn(space)  # It says each time that there is no embedder.

    def nightly(self, clone: Path) -> None:
        self._try(clone, "nightly")

    def tick(self, clone: Path) -> None:
        number = self._chance.randrange(_ENTRIES)
        is_open = f"- [ ] Entry {number}" in (clone / _LIST).read_text()
        if is_open and self._try(clone, "lists", "Errands", "--tick", f"Entry {number}").status == 0:
            self._ledger.ticked.add(number)

    def forget(self, clone: Path) -> None:
        if not (note := self._pick(clone)):
            return
        words = _words(note.body)
        what = self._chance.choice([[note.id], ["--matching", words[-1]]])
        words = words if what == [note.id] else words[-1:]
        self._let_go(note, words)
        if (result := self._try(clone, "forget", *what, "--yes", "--json")).status == 0:
            self._ledger.forgotten.update(words)
            self._undoable[clone].append((json.loads(result.out)["commit"] or "", "forgotten", words))

    def forget_message(self, clone: Path) -> None:
        with closing(Workspace(config.load(vault=clone))) as space:
            said = [message for message in transcripts.read(space.vault, _TALK).messages if message.text]
            learned = {word for note in space.catalogue.notes() for word in _words(note.body)}
        if said := [message for message in said if learned.isdisjoint(_words(message.text))]:
            words = _words((message := self._chance.choice(said)).text)
            self._let_go(parse_note("memories/none.md", message.text.encode(), date.min), words)
            if (result := self._try(clone, "forget", message.id, "--yes", "--json")).status == 0:
                self._ledger.forgotten.update(words)
                self._undoable[clone].append((json.loads(result.out)["commit"] or "", "forgotten", words))

    def export(self, clone: Path) -> None:
        self._exports[clone].append(place := clone.with_name(f"export-{next(self._numbers)}.zip"))
        self._try(clone, "export", str(place))

    def take_back(self, clone: Path) -> None:
        """Import one of this clone's own earlier exports."""
        if own := [path for path in self._exports[clone] if path.exists()]:
            self._try(clone, "import", str(self._chance.choice(own)))

    def conflict_copy(self, clone: Path) -> None:
        """As a file syncing program leaves one, of the conversation as it was at the start."""
        start = clone.parents[1] / "start" / "first" / _TALK
        if self._ledger.purged.isdisjoint(_words(start.read_text().replace('"', " "))) and not self._has_copy:
            shutil.copy(start, clone / _TALK.replace(".", ".sync-conflict-20260101-101010-ABCDEFG."))
            self._has_copy = True

    def _forget_before_the_first_sync(self) -> None:
        """Start from a vault that was never synced. Nothing that it forgets may reach the remote."""
        (first, second), remote = self._clones, self._clones[0].with_name("remote.git")
        for folder in (second, remote):
            shutil.rmtree(folder)
        _git(first, "remote", "remove", "origin")
        _git(first.parent, "init", "--quiet", "--bare", "--template=", "--initial-branch=main", remote.name)
        for work in self._chance.choices([self.edit, self.learn, self.forget, self.forget_message, self.undo], k=4):
            self.steps.append(f"{work.__name__} before the first sync")
            work(first)
        self._must(first, "sync", str(remote), "--yes")
        _expect_no_byte(set(+self._ledger.forgotten), remote)
        _git(first.parent, "clone", "--quiet", "--template=", remote.name, second.name)
        self._undoable[first] = []
        self._counts["first sync"] += 1

    def purge(self, clone: Path) -> None:
        if note := self._pick(clone):
            word = _words(note.body)[-1]
            self._let_go(note, [word])
            if self._try(clone, *_purging(word)).status:
                self._must(clone, *_purging(word))
            self._ledger.purged.add(word)
            self._purged_here[clone].append(word)
            self._undoable = {each: [] for each in self._clones}

    def undo(self, clone: Path) -> None:
        commit, effect, subject = self._undoable[clone].pop() if self._undoable[clone] else ("", "", None)
        if commit and self._try(clone, "undo", commit, "--yes", may_refuse=True).status == 0:
            if effect == "kept":
                self._ledger.kept.discard(subject)
            else:
                self._ledger.forgotten.subtract(subject)

    def sync(self, clone: Path) -> None:
        """As its messages say."""
        result = self._try(clone, "sync", may_refuse=True)
        advice = result.errors
        if "--adopt-remote" in advice:
            if self._try(clone, "sync", "--adopt-remote", "--yes").status:
                self._must(clone, "sync", "--adopt-remote", "--yes")
            self._counts["adopted"] += 1
            self._undoable[clone] = []
            theirs = self._ledger.purged.difference(*self._purged_here.values())
            _expect_no_byte(theirs, clone, *clone.parent.glob(f"{clone.name}-unsynced-*"))
            for aside in sorted(clone.parent.glob(f"{clone.name}-unsynced-*")):
                shutil.copytree(aside, clone, dirs_exist_ok=True)
                shutil.rmtree(aside)
            for word in self._purged_here[clone]:
                self._must(clone, *_purging(word))
        elif "--overwrite-remote" in advice:
            if self._try(clone, "sync", "--overwrite-remote", "--yes").status:
                self._must(clone, "sync", "--overwrite-remote", "--yes")
            self._purged_here[clone] = []
        else:
            expect(result.status == 0 or self._limit is not None, f"sync failed: {advice}")

    def _check(self, clone: Path) -> None:
        ledger = self._ledger
        expect(not _git(clone, "status", "--porcelain"), "something is not committed")
        with closing(Workspace(config.load(vault=clone))) as space:
            space.catalogue.refresh()
            expect(not space.catalogue.problems(), f"a file is not whole: {space.catalogue.problems()}")
            notes, hidden = space.catalogue.notes(), space.catalogue.hidden()
            messages = [
                each
                for path in space.catalogue.transcript_paths()
                for each in transcripts.read(space.vault, path).messages
            ]
        held = {word for words in (*(n.body for n in notes), *(m.text for m in messages)) for word in _words(words)}
        expect(ledger.kept <= held, f"lost: {ledger.kept - held}")
        texts = [*(n.body for n in notes if n.status != "pending"), *(m.text for m in messages if m.id not in hidden)]
        served = {word for words in texts for word in _words(words)}
        expect(served.isdisjoint(+ledger.forgotten), f"served again: {served.intersection(+ledger.forgotten)}")
        in_files = {word for each in messages for word in _words(each.text)}.intersection(+ledger.forgotten)
        expect(not in_files, f"forgotten, and still in a conversation's file: {in_files}")
        # After purges on both clones they may share no commit, and then both versions of the list are kept.
        lists = [note.body for note in notes if note.kind == "agenda"]
        expect(len(lists) == 1 or len(ledger.purged) > 1, "there are two copies of the list")
        self._counts["second versions"] += len(lists) > 1 and clone == self._clones[0]
        errands = "\n".join(lists)
        expect(all(f"- [x] Entry {number}" in errands for number in ledger.ticked), "a tick was lost")
        _expect_no_byte(ledger.purged, clone)

    def _let_go(self, note: Note, words: Sequence[str]) -> None:
        self._ledger.kept.difference_update(words)
        self._ledger.let_go.append((note, words))
        self._drop_additions(note, words)

    def _drop_additions(self, note: Note, words: Sequence[str]) -> None:
        """What the other clone adds to a note goes with that note, and with its twin from the same message."""
        goes_whole = len(words) == len(_words(note.body))
        for word, old in self._ledger.added_to.items():
            if goes_whole if old.id == note.id else set(words) & set(_words(old.body)):
                self._ledger.kept.discard(word)

    def _pick(self, clone: Path) -> Note | None:
        with closing(Workspace(config.load(vault=clone))) as space:
            space.catalogue.refresh()
            live = sorted(space.catalogue.notes("memory", ["active"]), key=lambda note: note.body)
        return self._chance.choice(live) if live else None

    def _word(self) -> str:
        return f"zq{next(self._numbers)}x"

    def _try(self, clone: Path, *arguments: str, may_refuse: bool = False) -> _Result:
        with self._limited():
            result = _command(clone, *arguments)
        is_full = self._limit is not None and result.status == 1
        self._counts["failed"] += is_full
        expect(result.status == 0 or is_full or may_refuse, f"{arguments[0]} failed: {result.errors}")
        return result

    def _must(self, clone: Path, *arguments: str) -> None:
        result = _command(clone, *arguments)
        expect(result.status == 0, f"{arguments[0]} failed with room on the disk: {result.errors}")

    @contextmanager
    def _limited(self) -> Iterator[None]:
        """For this process, and for the git that it starts."""
        usual, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (usual if self._limit is None else self._limit, most))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (usual, most))


def _words(text: str) -> list[str]:
    return [word.strip(".") for word in text.split() if word.startswith("zq")]


def _purging(word: str) -> tuple[str, ...]:
    return "forget", "--matching", word, "--purge", "--yes"


def _command(vault: Path, *arguments: str) -> _Result:
    out, errors = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(errors), closing(Shell()) as shell:
        status = cli.run(shell, ["--vault", str(vault), *arguments])
    return _Result(status, out.getvalue(), errors.getvalue())


def _git(folder: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", folder, *arguments]).decode(errors="replace").strip()


def _expect_no_byte(words: set[str], clone: Path, *beside: Path) -> None:
    paths = [path for folder in (clone, *beside) for path in folder.rglob("*") if path.is_file()] if words else []
    places = {str(path): f"{path} {path.read_bytes().decode(errors='replace')}" for path in paths}
    places["git's objects"] = _git(clone, "cat-file", "--batch-all-objects", "--batch") if words else ""
    left = [(word, place) for word in words for place, content in places.items() if word in content]
    expect(not left, f"purged, and still there: {left}")


def _make_start(folder: Path) -> None:
    first = folder / "first"
    for number in range(3):
        _command(first, "remember", f"I keep a zq{number}x.")
    (first / _LIST).write_text("# Errands\n\n" + "".join(f"- [ ] Entry {number}\n" for number in range(_ENTRIES)))
    said = [MessageRecord(id=f"m{n}", role="user", at=None, text=f"I saw a zq{n}x.") for n in range(3, 9)]
    transcripts.append(Vault(first), _TALK, *said)
    _git(folder, "init", "--quiet", "--bare", "--template=", "--initial-branch=main", "remote.git")
    _command(first, "sync", str(folder / "remote.git"))
    _git(folder, "clone", "--quiet", "--template=", "remote.git", "second")


def _no_embedder(_: object) -> None:
    raise ModelError("This script compares memories by their words, which is quicker.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sequences", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="Of the first sequence. Each further one adds 1.")
    options = parser.parse_args()
    sys.dont_write_bytecode = True  # Under the limit on file sizes, Python would leave half a cache file.
    counts: Counter[str] = Counter()
    faults, started = 0, time.monotonic()
    models = mock.patch.multiple(ModelRegistry, fast=_Model(), chat=_Model(), embedder=property(_no_embedder))
    with bench.scratch_home() as home, models, mock.patch.object(Workspace, "vectors", property(_no_embedder)):
        _make_start(folder := home / "work")
        folder.rename(home / "start")
        for seed in range(options.seed, options.seed + options.sequences):
            sequence = _Sequence(shutil.copytree(home / "start", folder), seed, counts)
            try:
                sequence.play()
            except Exception as error:
                faults += 1
                print(f"Seed {seed}: {'; '.join(sequence.steps)}")
                print(f"  {error if isinstance(error, Fault) else traceback.format_exc()}", flush=True)
            shutil.rmtree(folder)
    print(", ".join(f"{count} {name}" for name, count in counts.most_common()))
    print(f"{options.sequences} sequences, {faults} faults, {time.monotonic() - started:.0f} s")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
