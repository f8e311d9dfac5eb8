"""`agenda` and `due` at 5,000 items, a tenth of them recurring. The target is 1 s each, with no model loaded.

Given a checkout of an earlier commit, it instead compares `agenda` among 10,000 memories, of which 100 hold a task.
Usage: python scripts/benchmarks/agenda.py [CHECKOUT]
"""

import json
import os
import random
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

import bench

from elroy_like import config
from elroy_like.agenda import ringing
from elroy_like.workspace import Workspace

ITEMS = 5000
_RULES = ("DAILY", "WEEKLY;BYDAY=MO,TH", "WEEKLY;INTERVAL=2", "MONTHLY;BYDAY=-1FR", "MONTHLY", "YEARLY")
_HEAVY = ("torch", "onnxruntime", "chromadb", "litellm")


def write_items(vault: Path, count: int = ITEMS) -> None:
    """All are open. Single ones fall from a month ago to a year ahead; series began up to five years ago."""
    chance, now = random.Random(0), datetime.now().replace(second=0, microsecond=0)
    for number, title in enumerate(bench.sentences(count)):
        if number % 10:
            lines = [f"due: {(now + timedelta(hours=chance.randint(-720, 8760))).isoformat()}"]
        else:
            first = now - timedelta(hours=chance.randint(0, 5 * 8760))
            lines = [f"due: {first.isoformat()}", f"repeat: FREQ={chance.choice(_RULES)}"]
            lines += [f"done_through: {(now - timedelta(days=chance.randint(0, 3))).isoformat()}"] * (number % 30 > 0)
        header = "\n".join([f"id: a{number:06}", "status: open", "timezone: Europe/Berlin", *lines])
        steps = "\n- [x] Plan\n- [ ] Do\n" if number % 7 == 0 else ""
        (vault / "agenda" / f"item-{number}.md").write_text(f"---\n{header}\n---\n# {title}\n{steps}")


def main() -> None:
    with bench.scratch_home() as home:
        space = Workspace(config.load(vault=home / "elroy-like"))
        write_items(space.vault.root)
        seconds, _ = bench.run([*bench.COMMAND, "agenda"])
        print(f"{ITEMS:,} items; the first command, which reads every file: {seconds:.2f} s")
        for arguments in (["agenda"], ["agenda", "--json"], ["due"], ["due", "--json"]):
            seconds, megabytes = bench.median_run([*bench.COMMAND, *arguments])
            print(f"{' '.join(arguments):14} {seconds:.2f} s, {megabytes:.0f} MB (target 1 s)")
        for name in ("agenda", "due"):
            environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
            done = subprocess.run([*bench.COMMAND, name, "--json"], env=environment, capture_output=True, check=True)
            heavy = [library for library in _HEAVY if library.encode() in done.stderr]
            print(
                f"{name}: {len(json.loads(done.stdout)):,} rows; model libraries loaded: {', '.join(heavy) or 'none'}"
            )
        ringing.ring(space)
        started = time.process_time()
        for _ in range(20):
            ringing.ring(space)
        print(f"one look by an open chat: {(time.process_time() - started) / 20 * 1000:.0f} ms of CPU")


def beside(earlier: Path) -> None:
    texts = bench.sentences(10_000)
    texts[:100] = [f"- [ ] {words} 📅 2030-01-05" for words in texts[:100]]
    with bench.scratch_home() as home:
        for name, checkout in (("earlier", earlier), ("current", Path(__file__).parents[2])):
            command = [*bench.COMMAND, "--vault", str(home / name)]
            with mock.patch.dict(os.environ, bench.environment_of(checkout)):
                bench.run([*command, "init"])
                bench.write_notes(home / name, texts)
                write_items(home / name, 200)
                print(f"agenda, {name}: {bench.median_run([*command, 'agenda'], 9)[0]:.2f} s")


if __name__ == "__main__":
    beside(Path(sys.argv[1])) if len(sys.argv) > 1 else main()
