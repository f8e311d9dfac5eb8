"""Fits the ranking's weights, and scores each set with weights that were fitted without it.

The fit is a logistic regression over each question's first hits: the evidence should get the probability. Each set
counts the same. Both LoCoMo sets have the same questions, so they are left out together.
"""

import argparse
import json
import shelve
import statistics
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import bench
import numpy as np
import recall_sets as sets
from numpy.typing import NDArray
from recall import share
from recall_sets import Case, Question

from elroy_like import Assistant, Hit, files
from elroy_like.index.ranking import matching
from elroy_like.index.ranking.matching import WEIGHTS
from elroy_like.models.encoders.loading import Reranker

Table = NDArray[np.float64]
_SETS = {
    "LoCoMo facts": (sets.locomo_facts, 10),
    "LoCoMo messages": (sets.locomo_messages, 10),
    "BEAM": (sets.beam, 10),
    "PrefEval": (sets.prefeval, 5),
    "XQuAD": (sets.xquad, 3),
}
_MEASURES = ("meaning", *WEIGHTS)
_HITS = 40
_SHRINKING = 1e-4
_STEPS = (0.35, 0.35, 0.35, *[1.0] * 7)  # of Newton's method; the first ones would overshoot


def searches(data: Path, work: Path, name: str, count: int) -> Iterator[tuple[int, Case, Question, list[Hit]]]:
    for number, case in enumerate(_SETS[name][0](data)):
        vault = work / f"{name}-{number}"
        if not vault.exists():
            case.write(vault)
        with Assistant(vault=vault) as assistant:
            yield from ((number, case, each, assistant.recall(each.text, count)) for each in case.questions)


def examples(data: Path, work: Path, name: str) -> tuple[Table, Table]:
    """For each question whose evidence is among the hits: their measures, and their shares of that evidence."""
    measures, shares = [], []
    for _, case, question, hits in searches(data, work, name, _HITS):
        if any(found := [share(case, question, [hit.id]) > 0 for hit in hits]):
            measures.append([[hit.ranking.measures.get(measure, 0.0) for measure in _MEASURES] for hit in hits])
            shares.append(np.array(found) / sum(found))
    return np.array(measures), np.array(shares)


def fit(tables: Sequence[tuple[Table, Table]]) -> dict[str, float]:
    """As multiples of the weight of meaning."""
    measures, wanted = (np.concatenate(column) for column in zip(*tables, strict=True))
    counts = np.concatenate([np.full((len(shares), 1), 1 / len(shares) / len(tables)) for _, shares in tables])
    rows, found = measures.reshape(-1, len(_MEASURES)), np.zeros(len(_MEASURES))
    for step in _STEPS:
        scores = measures @ found
        chances = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
        slope = (counts * (chances - wanted)).reshape(-1) @ rows + 2 * _SHRINKING * found
        means = np.einsum("qh,qhm->qm", chances, measures)
        curve = (rows * (counts * chances).reshape(-1, 1)).T @ rows - (means * counts).T @ means
        found -= step * np.linalg.solve(curve + 2 * _SHRINKING * np.eye(len(found)), slope)
    return {name: round(float(weight / found[0]), 3) for name, weight in zip(WEIGHTS, found[1:], strict=True)}


def score(data: Path, work: Path, name: str, fitted: dict[str, float]) -> str:
    """XQuAD is given file by file."""
    shares: dict[int, list[float]] = {}
    with mock.patch.dict(WEIGHTS, fitted):
        for number, case, question, hits in searches(data, work, name, _SETS[name][1]):
            found = share(case, question, [hit.id for hit in hits])
            shares.setdefault(number if name == "XQuAD" else 0, []).append(found)
    return ", ".join(f"{100 * statistics.mean(each):.1f}" for each in shares.values())


@contextmanager
def keeping_logits(known: MutableMapping[str, float]) -> Iterator[None]:
    work_out = Reranker.score

    def kept(reranker: Reranker, query: str, texts: Sequence[str]) -> list[float]:
        keys = {words: files.digest(json.dumps([reranker.name, query, words])) for words in texts}
        if new := [words for words, key in keys.items() if key not in known]:
            known.update(zip(map(keys.__getitem__, new), work_out(reranker, query, new), strict=True))
        return [known[keys[words]] for words in texts]

    with mock.patch.object(Reranker, "score", kept):
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "work", type=Path, help="A folder that keeps the vaults and the reranker's scores between runs."
    )
    parser.add_argument("--write", action="store_true", help="Store the weights that are fitted on all the sets.")
    options = parser.parse_args()
    data, work = options.data.resolve(), options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    with bench.scratch_home(), shelve.open(str(work / "logits")) as known, keeping_logits(known):
        tables = {name: examples(data, work, name) for name in _SETS}
        print(on_all := fit(list(tables.values())), flush=True)
        if options.write:
            Path(matching.__file__).with_name("weights.json").write_text(json.dumps(on_all, indent=2) + "\n")
        for name in _SETS:
            without = fit([table for other, table in tables.items() if other.split()[0] != name.split()[0]])
            print(f"{name}: {score(data, work, name, without)} left out, {score(data, work, name, on_all)}", flush=True)


if __name__ == "__main__":
    main()
