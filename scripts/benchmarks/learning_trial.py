"""A scratch vault in which conversations are written down and learned from, for `learning.py`."""

import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

from elroy_like import config
from elroy_like.maintenance import nightly
from elroy_like.memory import review
from elroy_like.memory.learn import run
from elroy_like.models.encoders.loading import Embedder
from elroy_like.models.registry import ModelRegistry
from elroy_like.report import Reporter
from elroy_like.vault import transcripts
from elroy_like.vault.notes import Note
from elroy_like.vault.records import MessageRecord
from elroy_like.workspace import Workspace

SAID_AT = "2026-10-12T10:00:00+00:00"
_MOST_NIGHTS = 20


@cache
def _embedder(name: str) -> Embedder:
    return Embedder(name, Reporter())


@dataclass
class Trial:
    space: Workspace

    def remember(self, key: str, body: str, day: str = "2026-01-05") -> None:
        (self.space.vault.root / "memories").mkdir(exist_ok=True)
        (self.space.vault.root / f"memories/note-{key}.md").write_text(
            f"---\nid: {key}\ncreated_at: {day}\n---\n{body}\n"
        )

    def say(self, name: str, messages: Sequence[str | Mapping[str, Any]], at: str = SAID_AT) -> None:
        """Plain texts are the user's and the assistant's by turns."""
        records = []
        for number, message in enumerate(messages):
            fields: dict[str, Any] = {"id": f"m{number + 1}", "at": at, "role": ("user", "assistant")[number % 2]}
            fields |= {"text": message} if isinstance(message, str) else message
            records.append(MessageRecord(**fields))
        transcripts.append(self.space.vault, f"conversations/{name}.jsonl", *records)

    def learn(self) -> None:
        if failure := run.learn(self.space).failure:
            print(f"    {failure}")

    def run_nightly(self) -> float:
        """In seconds."""
        started = time.perf_counter()
        for _ in range(_MOST_NIGHTS):
            if nightly.run(self.space).is_learning_done or not run.unread(self.space, None, run.Options()):
                return time.perf_counter() - started
        raise SystemExit(f"Learning was not done after {_MOST_NIGHTS} nightly runs.")

    def notes(self, *statuses: str) -> list[Note]:
        self.space.catalogue.refresh()
        return self.space.catalogue.notes("memory", statuses)

    def fate_of(self, key: str) -> str:
        """Of a note that was there before: superseded, asked about, or kept."""
        if any(key in (note.id, note.get("sources")) for note in self.notes("superseded")):
            return "superseded"
        return (
            "asked about"
            if any(old.id == key for each in review.pending(self.space) for old in each.conflicts)
            else "kept"
        )


@contextmanager
def trial(model: object) -> Iterator[Trial]:
    """The trials share one embedder, since loading it takes longer than most of them do.

    Without a `model`, the settings say which is used.
    """
    with tempfile.TemporaryDirectory() as folder:
        settings = config.load(vault=Path(folder))
        given: dict[str, Any] = dict.fromkeys(("fast", "chat"), model) if model else {}
        models = mock.patch.multiple(ModelRegistry, embedder_named=staticmethod(_embedder), **given)
        with models, closing(Workspace(settings)) as space:
            yield Trial(space)
