"""Holds chats with the default model of whichever checkout is on PYTHONPATH, and records what came of each turn.

It uses only what a released commit has too. `trials.py` starts it.
Usage: python scripts/benchmarks/replies.py JOB RESULTS
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

import bench

from elroy_like import config
from elroy_like.chat import turn
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.events import reply_of
from elroy_like.errors import ElroyError
from elroy_like.workspace import Workspace


def files_in(vault: Path, *folders: str) -> dict[str, str]:
    paths = [path for folder in folders for path in (vault / folder).rglob("*") if path.is_file()]
    return {str(path.relative_to(vault)): path.read_text() for path in paths}


def reset(vault: Path, files: dict[str, str]) -> None:
    """Leave only these files in the vault. One vault serves all chats, so that the model is loaded once."""
    present = files_in(vault, "memories", "agenda", "conversations")
    for path in present.keys() - files.keys():
        (vault / path).unlink()
    for path, content in files.items():
        if present.get(path) != content:
            (vault / path).parent.mkdir(parents=True, exist_ok=True)
            (vault / path).write_text(content)


def hold(space: Workspace, messages: list[str]) -> Iterator[dict[str, Any]]:
    """Send each message as soon as the last is answered, and decline whatever asks for a confirmation."""
    with closing(Conversation(space)) as conversation:
        for message in messages:
            before, started = files_in(space.vault.root, "memories", "agenda"), time.perf_counter()
            try:
                reply = reply_of(list(turn.take(conversation, message)))
            except ElroyError as error:
                reply = f"Error: {error}"
            seconds, after = time.perf_counter() - started, files_in(space.vault.root, "memories", "agenda")
            changed = {path: after.get(path, "") for path in before | after if before.get(path) != after.get(path)}
            yield {"message": message, "reply": reply, "changed": changed, "seconds": seconds}


def main(job: dict[str, Any], results: Path) -> None:
    with (
        bench.clock_at(datetime.fromisoformat(job["now"])),
        tempfile.TemporaryDirectory() as folder,
        closing(Workspace(config.load(vault=folder))) as space,
        results.open("a") as log,
    ):
        for chat in job["chats"]:
            reset(space.vault.root, chat["files"])
            print(json.dumps(list(hold(space, chat["messages"])), ensure_ascii=False), file=log, flush=True)


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]))
