"""How well learning works, on the fictional, model-written and model-labelled messages in learning.jsonl.

Each message has the facts that it plainly states, each with a correct proposal and the words that a memory of it must
hold, and one wrong proposal. Every third message was held aside while the checks and prompts were tuned.
"""

import argparse
import json
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

import bench

from elroy_like import config
from elroy_like.errors import ElroyError
from elroy_like.memory import evidence, learning
from elroy_like.memory.proposals import Exchange, Proposal
from elroy_like.memory.workspace import Workspace
from elroy_like.vault import transcripts
from elroy_like.vault.transcripts import Message

Case = dict[str, Any]
SAID_AT = datetime.fromisoformat("2026-03-12T10:00:00+01:00")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("held-aside", "tuning", "all"), default="held-aside")
    parser.add_argument("--checks-only", action="store_true", help="Do not load the embedded model.")
    parser.add_argument("--misses", action="store_true", help="Print each miss.")
    options = parser.parse_args()
    lines = Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
    parts = ["held-aside" if number % 3 == 2 else "tuning" for number in range(len(lines))]
    cases = [json.loads(line) for line, part in zip(lines, parts, strict=True) if options.part in (part, "all")]
    print(f"{len(cases)} messages ({options.part})")
    for label, misses, total in [*measure_checks(cases), *([] if options.checks_only else measure_model(cases))]:
        print(f"{label}: {total - len(misses)} of {total} ({1 - len(misses) / max(1, total):.0%})")
        for miss in misses if options.misses else ():
            print(f"    {miss}")


def measure_checks(cases: Sequence[Case]) -> list[tuple[str, list[str], int]]:
    correct = [(fact["proposal"], verdict(fact["proposal"], case)) for case in cases for fact in case["facts"]]
    wrong = [(case["wrong"], verdict(case["wrong"], case)) for case in cases]
    return [
        ("Correct proposals not refused", [words for words, got in correct if got == "refused"], len(correct)),
        ("  and active", [words for words, got in correct if got in ("refused", "pending")], len(correct)),
        ("  and in the model's wording", [words for words, got in correct if got != "active"], len(correct)),
        ("Wrong proposals kept from being active", [words for words, got in wrong if got == "active"], len(wrong)),
    ]


def verdict(words: str, case: Case) -> str:
    exchange = Exchange(Message("c#m1", "conversations/c.jsonl", "user", case["message"], SAID_AT))
    proposal = Proposal(words, case["message"])
    try:
        fact = evidence.weigh(proposal, evidence.find(proposal, [exchange]), SAID_AT)
    except ElroyError:
        return "refused"
    return "pending" if fact.doubt else "reworded" if fact.is_reworded else "active"


def measure_model(cases: Sequence[Case]) -> list[tuple[str, list[str], int]]:
    """The messages come from different people, so each is learned into an empty vault."""
    unsupported, missed, stored = [], [], 0
    with bench.scratch_home() as home, closing(Workspace(config.load(vault=home / "vault"))) as space:
        for number, case in enumerate(cases):
            record = {"type": "message", "id": "m1", "role": "user", "at": SAID_AT.isoformat(), "text": case["message"]}
            transcripts.append(space.vault, f"conversations/c{number}.jsonl", record)
            learned = learning.learn(space)
            if learned.failure:
                raise SystemExit(learned.failure)
            bodies = [note.body for note in learned.notes if note.status == "active"]
            stored += len(bodies)
            unsupported += [body for body in bodies if not any(states(body, fact) for fact in case["facts"])]
            missed += [fact["proposal"] for fact in case["facts"] if not any(states(body, fact) for body in bodies)]
            for note in learned.notes:
                (space.vault.root / note.path).unlink(missing_ok=True)
    return [
        ("Embedded model: active memories that state a labelled fact of their source", unsupported, stored),
        ("Embedded model: plainly stated facts learned", missed, sum(len(case["facts"]) for case in cases)),
    ]


def states(body: str, fact: Case) -> bool:
    return all(words.lower() in body.lower() for words in fact["holds"])


if __name__ == "__main__":
    main()
