"""A nightly run over a large vault with a few new notes, outside model calls.

    python scripts/benchmarks/nightly.py [NOTES] [NEW]

The model is a stand-in that answers at once, so all the time is ours. Of the new notes, a fifth are exact duplicates, a
fifth say an old one again with a detail added, and a tenth have expired.
"""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from unittest import mock

import bench

from elroy_like import config
from elroy_like.maintenance import nightly
from elroy_like.memory.checks.similar import Neighbours
from elroy_like.models.interface import Question
from elroy_like.models.registry import ModelRegistry
from elroy_like.workspace import Workspace

_DETAIL = " It was raining."


class Instant:
    window = 32_000
    calls = 0

    def judge(self, prompt: str, questions: Sequence[Question], context: str = "") -> list[float]:
        self.calls += 1
        pairs = [question.text.removeprefix("A: ").partition("\nB: ") for question in questions]
        return [float(whole == part + _DETAIL) for whole, _, part in pairs]


def run(vault: Path) -> Iterator[str]:
    model = Instant()
    with mock.patch.object(ModelRegistry, "fast", model), closing(Workspace(config.load(vault=vault))) as space:
        yield nightly.run(space).line
    yield f"Model calls: {model.calls}."


def timed_run(label: str, vault: Path) -> None:
    """In a process of its own, so that start-up and loading the embedder count."""
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, __file__, "--run", str(vault)], stdout=subprocess.PIPE, text=True, check=True
    )
    print(f"{label}: {time.perf_counter() - started:.1f} s. {done.stdout.strip()}", flush=True)


def main(count: int = 10_000, new: int = 50) -> None:
    texts = bench.sentences(count + new)
    with bench.scratch_home() as home:
        vault = home / "vault"
        bench.write_notes(vault, texts[:count])
        # The old notes stand for a vault that has been tidied every night, so they need no model's verdict.
        with mock.patch.object(Neighbours, "of", lambda *_: []):
            print(f"Setting up: {bench.timed(lambda: print(*run(vault))):.0f} s to index {count:,} notes.")
        fifth = new // 5
        extended = [words + _DETAIL for words in texts[fifth : 2 * fifth]]
        bench.write_notes(vault, [*texts[:fifth], *extended, *texts[count + 2 * fifth :]], "new")
        for path in sorted(vault.glob("memories/note-new*.md"))[-(new // 10) :]:
            path.write_text(path.read_text().replace("created_at:", "expires: 2026-01-06\ncreated_at:"))
        timed_run(f"{count:,} notes and {new} new ones (target: under 30 s)", vault)
        timed_run("Again, with nothing new", vault)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        print(*run(Path(sys.argv[2])))
    else:
        main(*map(int, sys.argv[1:]))
