"""Puts messages to the default model of whichever checkout is on PYTHONPATH, and records what came of each.

It uses only the public API and the clock, so that it runs on a released commit too. `understanding.py` starts it.
Usage: python scripts/benchmarks/replies.py JOB RESULTS
"""

import json
import sys
import tempfile
import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import bench

from elroy_like import Assistant
from elroy_like.errors import ElroyError


def record(files: dict[str, str], messages: Sequence[str], results: Path) -> None:
    """Each message is a new conversation in a vault that holds only `files`."""
    with tempfile.TemporaryDirectory() as folder:
        vault = Path(folder)
        for path, content in files.items():
            (vault / path).parent.mkdir(parents=True, exist_ok=True)
            (vault / path).write_text(content)
        with Assistant(vault=vault) as assistant, results.open("a") as log:
            for message in messages:
                started = time.perf_counter()
                try:
                    reply = assistant.ask(message).reply
                except ElroyError as error:
                    reply = f"Error: {error}"
                seconds = time.perf_counter() - started
                notes = [path for kind in ("memories", "agenda") for path in (vault / kind).rglob("*.md")]
                written = [path for path in notes if str(path.relative_to(vault)) not in files]
                outcome = {"reply": reply, "written": [path.read_text() for path in written], "seconds": seconds}
                outcome["on_agenda"] = any(path.is_relative_to(vault / "agenda") for path in written)
                print(json.dumps({"message": message, **outcome}, ensure_ascii=False), file=log, flush=True)
                for file in (*written, *vault.glob("conversations/**/*.jsonl")):
                    if str(file.relative_to(vault)) not in files:
                        file.unlink()


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    with bench.clock_at(datetime.fromisoformat(job["now"])):
        record(job["files"], job["messages"], Path(sys.argv[2]))
