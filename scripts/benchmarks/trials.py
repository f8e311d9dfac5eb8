"""Running chats with the default model of this checkout or an earlier one, and keeping what came of them."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import bench

HERE = Path(__file__).resolve().parent
NOW = "2027-01-20T06:00:00+00:00"  # early on a Wednesday
Part = Callable[[int], bool]  # whether the row with this number belongs to a part of a set


@dataclass(frozen=True)
class Chat:
    messages: Sequence[str]
    files: Mapping[str, str]  # all that the vault holds at its start, by path


@dataclass(frozen=True)
class Turn:
    message: str
    reply: str
    changed: dict[str, str]  # the new text of each note that the turn changed, by path
    seconds: float

    @property
    def on_agenda(self) -> dict[str, str]:
        return {path: content for path, content in self.changed.items() if path.startswith("agenda/")}


@dataclass(frozen=True)
class Checkout:
    name: str
    folder: Path
    results: Path

    def hold(self, label: str, chats: Sequence[Chat], now: str = NOW) -> list[list[Turn]]:
        """The turns of each chat. Those that the results folder has already are not held again."""
        log, job = self.results / f"{self.name}-{label}.jsonl", Path.home() / "job.json"
        log.touch()
        known = _read(log)
        if missing := [asdict(chat) for chat in chats if tuple(chat.messages) not in known]:
            job.write_text(json.dumps({"chats": missing, "now": now}))
            environment = {**os.environ, **bench.environment_of(self.folder), "ELROY_LIKE_TIMEZONE": "UTC"}
            subprocess.run([sys.executable, HERE / "replies.py", job, log], env=environment, check=True)
            known = _read(log)
        return [known[tuple(chat.messages)] for chat in chats]

    def ask(self, label: str, messages: Sequence[str], files: Mapping[str, str], now: str = NOW) -> list[Turn]:
        """Send each message in a conversation of its own."""
        return [turn for [turn] in self.hold(label, [Chat([message], files) for message in messages], now)]


Measure = Callable[[Checkout, Path, Part], Iterator[str]]


def _read(log: Path) -> dict[tuple[str, ...], list[Turn]]:
    chats = [[Turn(**turn) for turn in json.loads(line)] for line in log.read_text().splitlines()]
    return {tuple(turn.message for turn in turns): turns for turns in chats}


def main(description: str | None, measures: Sequence[Measure], set_aside_one_in: int) -> None:
    """Run the measures that the command line names, and print their figures."""
    sets = {measure.__name__: measure for measure in measures}
    parts: dict[str, Part] = {
        "tuning": lambda number: (number + 1) % set_aside_one_in != 0,
        "set-aside": lambda number: (number + 1) % set_aside_one_in == 0,
        "all": lambda number: True,
    }
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--checkout", type=Path, help="A checkout of an earlier commit, to measure instead.")
    parser.add_argument("--sets", nargs="+", choices=sets, default=list(sets))
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    folder = (options.checkout or HERE.parent.parent).resolve()
    checkout = Checkout("earlier" if options.checkout else "current", folder, options.results.resolve())
    with bench.scratch_home():
        for name in options.sets:
            for part in options.parts:
                for line in sets[name](checkout, options.data, parts[part]):
                    print(f"{part}: {line}", flush=True)
