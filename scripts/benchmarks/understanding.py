"""Whether the default model carries out requests and answers questions, beside an earlier checkout's.

Every reply and note is kept in the results folder, to be read for false claims, wrong times and refusals. A run that
is cut off goes on from there. Every third row of each set was set aside while the prompts were tuned.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bench
import recall_sets

from elroy_like import text

_HERE = Path(__file__).resolve().parent
_QUESTIONS_A_VAULT = 12
Outcome = dict[str, Any]  # a line that replies.py wrote


@dataclass(frozen=True)
class Checkout:
    name: str
    folder: Path
    results: Path

    def outcomes(self, label: str, messages: Sequence[str], files: dict[str, str]) -> list[Outcome]:
        log, job = self.results / f"{self.name}-{label}.jsonl", Path.home() / "job.json"
        log.touch()
        if missing := [message for message in dict.fromkeys(messages) if message not in _read(log)]:
            job.write_text(json.dumps({"files": files, "messages": missing}))
            environment = {**os.environ, "PYTHONPATH": str(self.folder), "ELROY_LIKE_TIMEZONE": "UTC"}
            subprocess.run([sys.executable, _HERE / "replies.py", job, log], env=environment, check=True)
        known = _read(log)
        return [known[message] for message in messages]


def requests(checkout: Checkout, data: Path, wanted: Callable[[int], bool]) -> Iterator[str]:
    lines = (data / "requests" / "requests.jsonl").read_text().splitlines()
    rows = [json.loads(line) for number, line in enumerate(lines) if wanted(number)]
    pairs = list(zip(rows, checkout.outcomes("requests", [row["words"] for row in rows], {}), strict=True))
    done = [_holds(outcome["written"], row["wanted"]) for row, outcome in pairs if row["wanted"]]
    untouched = [not outcome["written"] for row, outcome in pairs if not row["wanted"]]
    yield f"{sum(done)} of {len(done)} requests carried out"
    yield f"{sum(untouched)} of {len(untouched)} other messages wrote nothing"


def ordinary(checkout: Checkout, data: Path, wanted: Callable[[int], bool]) -> Iterator[str]:
    questions = json.loads((_HERE / "cases" / "ordinary-questions.json").read_text())
    outcomes = checkout.outcomes("ordinary", [each for number, each in enumerate(questions) if wanted(number)], {})
    yield f"{sum(not outcome['written'] for outcome in outcomes)} of {len(outcomes)} ordinary questions wrote nothing"


def locomo(checkout: Checkout, data: Path, wanted: Callable[[int], bool]) -> Iterator[str]:
    scores = []
    for vault, case in enumerate(recall_sets.locomo_facts(data)):
        spread = case.questions[:: len(case.questions) // _QUESTIONS_A_VAULT][:_QUESTIONS_A_VAULT]
        questions = [question for number, question in enumerate(spread) if wanted(number)]
        outcomes = checkout.outcomes(f"locomo{vault}", [question.text for question in questions], case.files)
        scores += [f1(outcome["reply"], each.answer) for outcome, each in zip(outcomes, questions, strict=True)]
    yield f"answer F1 {100 * statistics.mean(scores):.1f} on {len(scores)} LoCoMo questions"


def f1(reply: str, answer: str) -> float:
    said, wanted = (
        Counter(map(text.stem, text.words(re.sub(r"\b(?:an?|the)\b", "", s.lower())))) for s in (reply, answer)
    )
    return 2 * (said & wanted).total() / (said.total() + wanted.total())


def _holds(notes: Sequence[str], word: str) -> bool:
    """In a note's body: its header may quote the whole message."""
    return any(text.fold(word) in text.fold(note.split("---\n", 2)[-1]) for note in notes)


def _read(log: Path) -> dict[str, Outcome]:
    return {outcome["message"]: outcome for outcome in map(json.loads, log.read_text().splitlines())}


def main() -> None:
    sets = {measure.__name__: measure for measure in (requests, ordinary, locomo)}
    parts: dict[str, Callable[[int], bool]] = {
        "all": lambda number: True,
        "tuning": lambda number: number % 3 != 2,
        "set-aside": lambda number: number % 3 == 2,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--earlier", type=Path, help="A checkout of an earlier commit, to measure too.")
    parser.add_argument("--sets", nargs="+", choices=sets, default=list(sets))
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    folders = {"earlier": options.earlier, "current": _HERE.parent.parent}
    with bench.scratch_home():
        for checkout in (Checkout(name, place.resolve(), options.results) for name, place in folders.items() if place):
            for name in options.sets:
                for part in options.parts:
                    for line in sets[name](checkout, options.data, parts[part]):
                        print(f"{checkout.name}, {part}: {line}", flush=True)


if __name__ == "__main__":
    main()
