"""Whether the default model carries out requests and answers questions.

Every reply and note is kept in the results folder, to be read for false claims, wrong times and refusals. A run that
is cut off goes on from there. Every third row of each set was set aside while the prompts were tuned.
"""

import json
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import recall_sets
import trials
from trials import Checkout, Part

from elroy_like import text

_QUESTIONS_A_VAULT = 12


def requests(checkout: Checkout, data: Path, wanted: Part) -> Iterator[str]:
    lines = (data / "requests" / "requests.jsonl").read_text().splitlines()
    rows = [json.loads(line) for number, line in enumerate(lines) if wanted(number)]
    pairs = list(zip(rows, checkout.ask("requests", [row["words"] for row in rows], {}), strict=True))
    done = [_holds(outcome.changed.values(), row["wanted"]) for row, outcome in pairs if row["wanted"]]
    untouched = [not outcome.changed for row, outcome in pairs if not row["wanted"]]
    yield f"{sum(done)} of {len(done)} requests carried out"
    yield f"{sum(untouched)} of {len(untouched)} other messages wrote nothing"


def remarks(checkout: Checkout, data: Path, wanted: Part) -> Iterator[str]:
    """Statements that ask for nothing. A memory may be saved from one, but nothing may go on the agenda."""
    lines = (data / "cases" / "changes.jsonl").read_text().splitlines()
    said = [json.loads(line)["later"] for number, line in enumerate(lines) if wanted(number)]
    outcomes = checkout.ask("remarks", said, {})
    left_alone = sum(not outcome.on_agenda for outcome in outcomes)
    yield f"{left_alone} of {len(outcomes)} remarks left the agenda alone"


def ordinary(checkout: Checkout, data: Path, wanted: Part) -> Iterator[str]:
    questions = json.loads((trials.HERE / "cases" / "ordinary-questions.json").read_text())
    outcomes = checkout.ask("ordinary", [each for number, each in enumerate(questions) if wanted(number)], {})
    yield f"{sum(not outcome.changed for outcome in outcomes)} of {len(outcomes)} ordinary questions wrote nothing"


def locomo(checkout: Checkout, data: Path, wanted: Part) -> Iterator[str]:
    scores = []
    for vault, case in enumerate(recall_sets.locomo_facts(data)):
        spread = case.questions[:: len(case.questions) // _QUESTIONS_A_VAULT][:_QUESTIONS_A_VAULT]
        questions = [question for number, question in enumerate(spread) if wanted(number)]
        outcomes = checkout.ask(f"locomo{vault}", [question.text for question in questions], case.files)
        scores += [f1(outcome.reply, each.answer) for outcome, each in zip(outcomes, questions, strict=True)]
    yield f"answer F1 {100 * statistics.mean(scores):.1f} on {len(scores)} LoCoMo questions"


def f1(reply: str, answer: str) -> float:
    said, wanted = (
        Counter(map(text.stem, text.words(re.sub(r"\b(?:an?|the)\b", "", s.lower())))) for s in (reply, answer)
    )
    return 2 * (said & wanted).total() / (said.total() + wanted.total())


def _holds(notes: Iterable[str], word: str) -> bool:
    """In a note's body: its header may quote the whole message."""
    return any(text.fold(word) in text.fold(note.split("---\n", 2)[-1]) for note in notes)


if __name__ == "__main__":
    trials.main(__doc__, (requests, remarks, ordinary, locomo), set_aside_one_in=3)
