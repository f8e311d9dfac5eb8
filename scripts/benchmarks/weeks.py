"""Memora's whole weeks: each message is told to the default model on its day, and then the questions are asked.

The vaults are kept in RESULTS, and a run that is cut off goes on from there. While the week is told, the model makes
its calls but writes no replies, which would take most of the time and change nothing. Its weeks start on Sunday.
Usage: python scripts/benchmarks/weeks.py DATA RESULTS [PERSON]
"""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import bench
import replies

from elroy_like import config, text
from elroy_like.models.embedded.model import EmbeddedModel
from elroy_like.workspace import Workspace

_BETWEEN_MESSAGES = timedelta(minutes=3)


def messages(path: Path) -> Iterator[tuple[datetime, str]]:
    turns = [
        (row["date"], turn) for row in map(json.loads, path.read_text().splitlines()) for turn in row["conversation"]
    ]
    told = [(day, turn["message"]) for day, turn in turns if turn["share_memory"] and turn["speaker"] == "user_agent"]
    for number, (day, message) in enumerate(told):
        yield datetime.fromisoformat(f"{day}T10:00:00+00:00") + number * _BETWEEN_MESSAGES, message


def ask(space: Workspace, at: datetime, message: str) -> dict[str, Any]:
    with bench.clock_at(at):
        [turn] = replies.hold(space, [message])
    return turn


def tell(space: Workspace, week: Path, log: Path) -> None:
    log.touch()
    left = list(messages(week))[len(log.read_text().splitlines()) :]
    with log.open("a") as file, mock.patch.object(EmbeddedModel, "_write_reply", lambda *_: iter(["I see."])):
        for at, message in left:
            print(json.dumps(ask(space, at, message), ensure_ascii=False), file=file, flush=True)


def is_right(evidence: dict[str, Any], reply: str) -> bool:
    """A sum is right to the cent, and a list has half of the words of each of its entries."""
    if entries := evidence.get("remaining_tasks") or evidence.get("calendar_events"):
        wanted, lines = [set(text.terms(entry["value"])) for entry in entries], reply.splitlines()
        return all(
            any(2 * len(terms.intersection(text.terms(line))) >= len(terms) for line in lines) for terms in wanted
        )
    right = next(evidence[key] for key in evidence if "total" in key or key == "actual_value")
    return any(abs(float(number) - right) < 0.01 for number in re.findall(r"\d+(?:\.\d+)?", reply.replace(",", "")))


def main(data: Path, results: Path, person: str = "") -> None:
    for week in sorted(data.glob(f"memora/{person}*.week.jsonl")):
        name = week.name.partition(".")[0]
        source = json.loads(week.with_name(f"{name}.questions.json").read_text())
        evening = datetime.fromisoformat(f"{source['date_range']['end_date']}T23:00:00+00:00")
        right: dict[str, list[bool]] = {"sums": [], "goals": [], "lists": []}
        with closing(Workspace(config.load(vault=results / name, timezone="UTC", country="US"))) as space:
            tell(space, week, results / f"{name}.jsonl")
            for group, questions in source["questions"].items():
                for each in (each for each in questions if each["question_id"].startswith(("activity", "goal"))):
                    kind = "lists" if group == "remembering" else "goals" if "goal" in each["question_id"] else "sums"
                    reply = ask(space, evening, each["question"])["reply"]
                    right[kind].append(is_right(each["memory_evidence"], reply))
                    print(f"{'right' if right[kind][-1] else 'WRONG'}: {each['question']}\n{reply}\n", file=sys.stderr)
        print(f"{name}: " + ", ".join(f"{sum(found)} of {len(found)} {kind}" for kind, found in right.items()))


if __name__ == "__main__":
    (folder := Path(sys.argv[2]).resolve()).mkdir(parents=True, exist_ok=True)
    with bench.scratch_home():
        main(Path(sys.argv[1]), folder, *sys.argv[3:])
