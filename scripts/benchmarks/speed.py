"""Times of start-up, search, hooks, turns and indexing. Run it with a Python that has the wheel installed.

Cold recall and the hooks are given as a share of the time that it takes to import chromadb.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path
from unittest import mock

import bench
import pexpect
from filelock import FileLock

from elroy_like import Assistant, clock, config
from elroy_like.assistant import workspace_of
from elroy_like.chat import turn
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.tools import toolbox
from elroy_like.index.watcher import Watcher
from elroy_like.models import hub
from elroy_like.models.hosted.rendering import tool_schemas
from elroy_like.models.interface import Request
from elroy_like.models.registry import ModelRegistry
from elroy_like.report import Reporter
from elroy_like.vault import transcripts
from elroy_like.vault.records import CompactionRecord, MarkRecord, MessageRecord, ProfileRecord, RecallRecord, Record
from elroy_like.workspace import Workspace

_QUESTIONS = [
    f"What did {name} do with the {thing}?"
    for name in ("Ana", "Ravi", "Yuki")
    for thing in ("kayak", "old lamp", "violin", "tent", "clock")
]
_checkouts: dict[str, dict[str, str]] = {"current": {}}  # by name, the variables that select it
_WARM = """
import statistics, sys, timeit
from elroy_like import Assistant
with Assistant(vault=sys.argv[1]) as assistant:
    assistant.recall("What is there?")
    times = [timeit.timeit(lambda: assistant.recall(question), number=1) for question in sys.argv[2:] * 2]
print(1000 * statistics.median(times))
"""
_ENCODE = """
import json, sys, time
from sentence_transformers import SentenceTransformer
model, texts = SentenceTransformer(sys.argv[1], device="cpu"), json.load(open(sys.argv[2]))
started = time.perf_counter()
model.encode(texts)
open(sys.argv[2], "w").write(str(time.perf_counter() - started))
"""


def vault_of(home: Path, count: int) -> Path:
    vault = home / f"vault-{count}"
    if not vault.exists():
        bench.write_notes(vault, bench.sentences(count))
    return vault


def launch(vault: Path) -> float:
    started = time.perf_counter()
    environment = {**os.environ, "TERM": "xterm", "ELROY_LIKE_CHAT_MODEL": config.EMBEDDED_MODEL}
    chat = pexpect.spawn(bench.COMMAND[0], [*bench.COMMAND[1:], "--vault", str(vault)], env=environment)
    chat.expect("you>")
    seconds = time.perf_counter() - started
    chat.close(force=True)
    return seconds


def startup(home: Path) -> None:
    vault = vault_of(home, 1000)
    bench.run([*bench.COMMAND, "--vault", str(vault), "recall", "kayak"])
    ours = statistics.median([launch(vault) for _ in range(8)][1:])
    theirs, _ = bench.median_run([sys.executable, "-c", "import litellm"])
    print(f"Launch to prompt: {ours:.2f} s, {ours / theirs:.2f} of importing litellm ({theirs:.2f} s)")
    probe = "import sys; from elroy_like.ui import cli; s = cli.Shell(); assert not cli.run(s, sys.argv[1:]); "
    probe += "sys.exit(len({'torch', 'chromadb', 'litellm'} & sys.modules.keys()))"
    for command in (["--help"], ["list"], ["show", "n000001"], ["remember", "Tea at four."]):
        seconds, _ = bench.median_run([sys.executable, "-P", "-c", probe, "--vault", str(vault), *command], 3)
        print(f"{command[0]}: {seconds:.2f} s, importing neither torch, chromadb nor litellm")
    print(f"Tool schemas: {len(json.dumps(tool_schemas([tool.spec for tool in toolbox.offered(False)])))} bytes")


def importing_chroma() -> float:
    return bench.median_run([sys.executable, "-c", "import chromadb"], 7)[0]


def cold(home: Path) -> None:
    command = [*bench.COMMAND, "--vault", str(vault_of(home, 1000)), "recall", _QUESTIONS[0]]
    (seconds, megabytes), theirs = bench.median_run(command, 7), importing_chroma()
    print(f"Cold recall, 1,000 notes: {seconds:.2f} s, {megabytes:.0f} MB, {seconds / theirs:.2f} of {theirs:.2f} s")


def warm(home: Path, counts: Sequence[int] = (1000, 10_000)) -> None:
    """Each checkout has a copy of the vault, since their indexes differ."""
    for count in counts:
        times = {}
        for name, checkout in _checkouts.items():
            vault = vault_of(home, count) if name == "current" else vault_of(home / name, count)
            command = [sys.executable, "-P", "-c", _WARM, str(vault), *_QUESTIONS]
            times[name] = float(subprocess.check_output(command, env={**os.environ, **checkout}))
        ratio = f", {times['current'] / times['earlier']:.2f} of {times['earlier']:.0f} ms" if len(times) > 1 else ""
        print(f"Warm recall, {count:,} notes: {times['current']:.0f} ms{ratio}")


def first(home: Path) -> None:
    """The first search of new notes, from launch to exit. Then the embedding that it leaves running is waited for."""
    times = {}
    for name, checkout in _checkouts.items():
        command = [*bench.COMMAND, "--vault", str(vault := vault_of(home / f"first-{name}", 10_000))]
        with mock.patch.dict(os.environ, checkout):
            bench.run([*command, "init"])
            times[name], _ = bench.run([*command, "recall", _QUESTIONS[0]])
        time.sleep(2)
        with FileLock(vault / ".elroy" / "locks" / "embedding.lock"):
            ratio = f", {times['current'] / times[name]:.2f} of it" if name != "current" else ""
            print(f"First search of 10,000 new notes, {name}: {times[name]:.1f} s{ratio}")


def huge(home: Path) -> None:
    warm(home, [100_000])


def edits(home: Path) -> None:
    for count in (1000, 10_000):
        with Assistant(vault=vault_of(home, count)) as assistant:
            workspace_of(assistant).vectors.use_chroma()
            assistant.recall("kayak")
            print(f"A saved edit is searchable, {count:,} notes: {1000 * watched_edit(assistant):.0f} ms")


def hooks(home: Path) -> None:
    """One conversation in a repository that all the notes belong to. The checkouts take turns."""
    subprocess.run(["git", "init", "--quiet", folder := home / "shop"], check=True)
    subprocess.run(["git", "-C", folder, "remote", "add", "origin", "git@host.test:north/shop.git"], check=True)
    with_an_id = [f"{question} See request 01J9ZK3M7QW2X8V5." for question in _QUESTIONS[:4]]
    for count in (1000, 10_000):
        times: dict[tuple[str, str], list[float]] = {}
        commands = {name: [*bench.COMMAND, "--vault", str(home / f"hooks-{name}-{count}")] for name in _checkouts}
        for name, command in commands.items():
            bench.write_notes(Path(command[-1]), bench.sentences(count), fields="project: shop\n")
            subprocess.check_output([*command, "recall", "kayak"], env=os.environ | _checkouts[name])
        for question, kind, name in product([*_QUESTIONS[:8], *with_an_id], ("UserPromptSubmit", "Stop"), commands):
            event = {"hook_event_name": kind, "session_id": "one", "cwd": str(folder), "prompt": question}
            given = json.dumps(event | {"last_assistant_message": f"You asked: {question} " * 20}).encode()
            started = time.perf_counter()
            context = subprocess.check_output([*commands[name], "hook"], input=given, env=os.environ | _checkouts[name])
            label = f"{kind} with a random id in it" if question in with_an_id else kind
            times.setdefault((label, name), []).append(time.perf_counter() - started)
            if question not in with_an_id and bool(context) != (kind != "Stop"):
                raise SystemExit(f"The hook for {kind} gave: {context!r}")
        for (label, name), seconds in times.items():
            print(f"Hook for {label}, {count:,} notes, {name}: {statistics.median(seconds[1:]):.2f} s")


def turns(home: Path) -> None:
    """The time from a message to its request, with the same twenty turns in context and a model that takes no time."""
    for has_note in (False, True):
        few, many = (before_a_request(home / f"turns-{count}-{has_note}", count, has_note) for count in (200, 2000))
        label = "with a 2 MB note in context" if has_note else "alone"
        print(f"Before a request, {label}: {few:.3f} s at 200 turns, {many:.3f} s at 2,000, {many / few:.2f} times")


def before_a_request(vault: Path, count: int, has_note: bool) -> float:
    bench.write_notes(vault, bench.sentences(200))
    records: list[Record] = [ProfileRecord(ids=["long"] if has_note else [])]
    for number, words in enumerate(bench.sentences(count, seed=1)):
        at, asked, reply = clock.now().isoformat(), f"u{number}", f"a{number}"
        records += [
            MessageRecord(id=asked, role="user", at=at, text=words),
            RecallRecord(
                message=asked,
                call="abcdefghi",
                ids=[],
                candidates={},
                kept=[],
                filter="none",
                searched=True,
                widened=False,
            ),
            MessageRecord(id=reply, role="assistant", at=at, text="I see, that is good to know."),
            MarkRecord(messages=[reply], used=[f"talk#{asked}"]),
        ]
    if has_note:
        body = "".join(f"Day {number % 7}: we walked, ate and slept.\n" for number in range(60_000))
        (vault / "memories" / "long.md").write_text(f"---\nid: long\npriority: high\n---\n{body}")
    model, times = _Instant(), []
    with (
        mock.patch.multiple(ModelRegistry, chat=model, fast=model),
        closing(Workspace(config.load(vault=vault))) as space,
    ):
        path = "conversations/talk.jsonl"
        transcripts.append(space.vault, path, *records, CompactionRecord(through=f"u{count - 20}", summaries=[]))
        space.vectors.use_chroma()
        with closing(Conversation(space, path)) as conversation:
            for question in _QUESTIONS:
                started = time.perf_counter()
                list(turn.take(conversation, question))
                times.append(model.asked_at - started)
    return statistics.median(times[1:])


class _Instant:
    name, window, asked_at = "instant", 32_000, 0.0

    def stream(self, request: Request) -> Iterator[str]:
        self.asked_at = time.perf_counter()
        yield "I see."

    def judge(self, prompt: str, questions: Sequence[object], context: str = "", urgent: bool = False) -> list[float]:
        return [float(prompt == "filter" and number < 2) for number in range(len(questions))]

    def tool_tokens(self, tools: object) -> int:
        return 0


def watched_edit(assistant: Assistant) -> float:
    space, embedded = workspace_of(assistant), threading.Semaphore(0)
    watcher = Watcher(space.vault.root, lambda: embedded.release() if space.vectors.refresh() else None, space.reporter)
    watcher.start()
    times = []
    for number in range(7):
        time.sleep(1)
        (space.vault.root / "memories" / "edited.md").write_text(f"The parcel is in locker {number}.")
        times.append(bench.timed(embedded.acquire))
    watcher.stop()
    return statistics.median(times)


def indexing(home: Path) -> None:
    (texts := home / "texts.json").write_text(json.dumps(bench.sentences(5000)))
    whole, _ = bench.run(
        [sys.executable, "-c", _ENCODE, str(hub.fetch(config.DEFAULT_EMBEDDER, Reporter())), str(texts)]
    )
    print(f"SentenceTransformer.encode of 5,000 texts: {float(texts.read_text()):.1f} s ({whole:.1f} s with loading)")
    for count in (5000, 50_000):
        seconds, megabytes = bench.run([*bench.COMMAND, "--vault", str(vault_of(home, count)), "reindex"])
        print(f"First indexing of {count:,} notes, from launch: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    parts: dict[str, Callable[[Path], None]] = {
        "startup": startup,
        "cold": cold,
        "first": first,
        "warm": warm,
        "edits": edits,
        "hooks": hooks,
        "turns": turns,
        "indexing": indexing,
        "huge": huge,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument(
        "--earlier", type=Path, help="A checkout of an earlier commit, to compare recall and hooks with."
    )
    options = parser.parse_args()
    _checkouts |= {"earlier": {"PYTHONPATH": str(options.earlier.resolve())}} if options.earlier else {}
    with bench.scratch_home() as scratch:
        for name in options.parts:
            parts[name](scratch)
