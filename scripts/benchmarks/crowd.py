"""Two chats, an MCP server, `watch`, the nightly run and an editor share one vault, while the user runs git.

Usage: python scripts/benchmarks/crowd.py [SECONDS]
It fails unless everything acknowledged is there at the end, and the index answers as a rebuilt one does.
"""

import asyncio
import itertools
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bench
from kill_rig import serve_model
from mcp import Client, StdioServerParameters

from elroy_like import Assistant, files
from elroy_like.assistant import workspace_of
from elroy_like.memory import store

_REFUSALS = ("Another nightly run is under way", "The nightly run needs to commit")


class Crowd:
    def __init__(self, vault: Path, seconds: float) -> None:
        self.vault = vault
        self.command = [*bench.COMMAND, "--vault", str(vault)]
        self.notes: list[str] = []  # acknowledged, and so owed
        self.messages: list[str] = []
        self.edits: dict[Path, str] = {}
        self.nightly_runs = 0
        self._end = time.monotonic() + seconds

    def rounds(self, pause: float) -> Iterator[int]:
        for number in itertools.takewhile(lambda _: time.monotonic() < self._end, itertools.count(1000)):
            yield number
            time.sleep(pause)

    def chat(self, name: str) -> None:
        pipe = subprocess.PIPE
        with subprocess.Popen(self.command, stdin=pipe, stdout=pipe, text=True) as process:
            assert process.stdin and process.stdout
            for number in self.rounds(2):
                note, message = f"Shelf {name}{number} holds jam.", f"What is on shelf {name}{number}?"
                print(f"/remember {note}\n{message}", file=process.stdin, flush=True)
                answers = [process.stdout.readline() for _ in range(3)]  # a receipt, its path, and the reply
                assert answers[0].startswith("✓") and answers[2], answers
                self.notes.append(note)
                self.messages.append(message)
        assert process.returncode == 0

    async def mcp(self) -> None:
        server = StdioServerParameters(command=self.command[0], args=[*self.command[1:], "mcp"], env=dict(os.environ))
        async with Client(server) as client:
            for number in self.rounds(2):
                note = f"Parcel {number} is at the depot."
                assert not (await client.call_tool("remember", {"text": note})).is_error
                self.notes.append(note)
                assert note in str((await client.call_tool("recall", {"query": f"parcel {number}"})).structured_content)

    def watch(self) -> None:
        with subprocess.Popen([*self.command, "watch"], stdout=subprocess.DEVNULL) as process:
            for _ in self.rounds(1):
                assert process.poll() is None
            process.terminate()

    def nightly(self) -> None:
        """A run may refuse to start, since `watch` makes one too and the user's git takes locks."""
        for _ in self.rounds(15):
            bench.run([*self.command, "remember", self.notes[-1] if self.notes else "A first note."])
            done = subprocess.run([*self.command, "nightly"], capture_output=True, text=True)
            assert not done.returncode or done.stderr.startswith(_REFUSALS), done.stderr
            self.nightly_runs += not done.returncode

    def editor(self) -> None:
        for number in self.rounds(1):
            path, body = self.vault / "memories" / f"by-hand-{number % 7}.md", f"Draft {number} of the letter."
            files.write_atomically(path, body.encode())
            self.edits[path] = body

    def git(self) -> None:
        """As for any user, a command may find the index locked by another, and fail."""
        git = ["git", "-C", str(self.vault), "-c", "user.name=You", "-c", "user.email=you@localhost"]
        chance = random.Random(0)
        for _ in self.rounds(1):
            arguments = chance.choice(["status", "diff", "log -5", "add memories", "commit -am Edit", "gc --quiet"])
            subprocess.run([*git, *arguments.split()], capture_output=True)


def answers(vault: Path, queries: list[str]) -> list[object]:
    with Assistant(vault=vault) as assistant:
        ranked = [[(hit.id, hit.score) for hit in assistant.recall(query)] for query in queries]
        everything = sorted((hit.id, hit.text) for hit in assistant.recall("anything", k=10**6))
        with workspace_of(assistant).catalogue.database.open() as connection:
            stored = connection.execute("SELECT count(*) FROM vectors").fetchone()[0]
            probe = workspace_of(assistant).models.embedder.embed(["anything"])
            return [
                *ranked,
                everything,
                stored,
                len(workspace_of(assistant).vectors.nearest(connection, probe, stored + 9)[0]),
            ]


def main(home: Path, seconds: float) -> None:
    crowd = Crowd(home / "vault", seconds)
    bench.run([*crowd.command, "init"])
    jobs: list[Callable[[], None]] = [
        lambda: crowd.chat("a"),
        lambda: crowd.chat("b"),
        lambda: asyncio.run(crowd.mcp()),
    ]
    with ThreadPoolExecutor(7) as pool:
        for job in [pool.submit(job) for job in (*jobs, crowd.watch, crowd.nightly, crowd.editor, crowd.git)]:
            job.result()
    with Assistant(vault=crowd.vault) as assistant:
        live = {note.body for note in store.live(workspace_of(assistant))}
    logs = "".join(path.read_text() for path in crowd.vault.glob("conversations/**/*.jsonl"))
    lost = [note for note in (*crowd.notes, *crowd.edits.values()) if note not in live]
    lost += [message for message in crowd.messages if message not in logs]
    subprocess.run(["git", "-C", str(crowd.vault), "fsck", "--no-dangling"], check=True)
    shutil.copytree(crowd.vault, home / "copy", ignore=shutil.ignore_patterns(".elroy"))
    queries = random.Random(0).choices(crowd.notes, k=20)
    ours, rebuilt = answers(crowd.vault, queries), answers(home / "copy", queries)
    differences = sum(one != other for one, other in zip(ours, rebuilt, strict=True))
    print(
        f"{seconds:.0f} s: {len(crowd.notes)} notes and {len(crowd.messages)} messages acknowledged, {len(lost)} lost"
    )
    print(f"{crowd.nightly_runs} nightly runs went through")
    print(f"Against a rebuilt index: {differences} of {len(ours)} answers differ")
    sys.exit(bool(lost or differences or not crowd.nightly_runs))


if __name__ == "__main__":
    with bench.scratch_home() as scratch, serve_model() as address:
        os.environ.update(ELROY_LIKE_CHAT_MODEL="openai/scripted", ELROY_LIKE_API_BASE=address)
        main(scratch, float(sys.argv[1]) if sys.argv[1:] else 600)
