"""Start-up, search and indexing times. Run it with the Python of an environment that has the wheel installed.

Usage: python scripts/benchmarks/speed.py [startup] [search] [indexing]
"""

import json
import os
import statistics
import sys
import threading
import time
from pathlib import Path

import bench
import pexpect

from elroy_like import Assistant, config
from elroy_like.chat.tools import toolbox
from elroy_like.index.watcher import Watcher
from elroy_like.models import hub
from elroy_like.models.hosted.wording import tool_schemas
from elroy_like.report import Reporter

_QUESTIONS = [
    f"What did {name} do with the {thing}?"
    for name in ("Ana", "Ravi", "Yuki")
    for thing in ("kayak", "old lamp", "violin", "tent", "clock")
]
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


def search(home: Path) -> None:
    seconds, megabytes = bench.median_run(
        [*bench.COMMAND, "--vault", str(vault_of(home, 1000)), "recall", _QUESTIONS[0]]
    )
    theirs, _ = bench.median_run([sys.executable, "-c", "import chromadb"])
    print(f"Cold recall, 1,000 notes: {seconds:.2f} s, {megabytes:.0f} MB. Importing chromadb: {theirs:.2f} s")
    for count in (1000, 10_000):
        with Assistant(vault=vault_of(home, count)) as assistant:
            times = [bench.timed(lambda q=question: assistant.recall(q)) for question in ["x", *_QUESTIONS]]  # type: ignore[misc]
            print(f"Warm recall, {count:,} notes: {1000 * statistics.median(times[1:]):.0f} ms")
            print(f"A saved edit is searchable after: {1000 * watched_edit(assistant):.0f} ms")


def watched_edit(assistant: Assistant) -> float:
    space, embedded = assistant._space, threading.Semaphore(0)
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
    parts = {part.__name__: part for part in (startup, search, indexing)}
    with bench.scratch_home() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](scratch)
