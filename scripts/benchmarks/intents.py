"""Fits the map that reads a message's intent from the default model's state, and writes it into the package.

Run it after any change to `prompts/intent.md` or to the intents. Reading the messages takes about a quarter of an hour,
and WORK keeps what was read. The messages in cases/intents are fictional, model-written and model-labelled. Each file
was written apart from the others, and is first scored by a fit without it.
Usage: python scripts/benchmarks/intents.py WORK
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

import bench
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from elroy_like import files
from elroy_like.models.embedded import intents, rendering, runtime
from elroy_like.models.embedded.prompt_cache import PromptCache
from elroy_like.models.embedded.protocol import Turn
from elroy_like.report import Reporter

_CASES = Path(__file__).parent / "cases" / "intents"
_SHARE_AFTER_AN_UNRELATED_EXCHANGE = 0.6
_PENALTY = 0.1
_SHARPNESS = 14  # makes the scores log odds, as found on messages that were left out


def question(row: dict[str, Any], unrelated: list[list[str]]) -> str:
    """Most messages of a real chat follow an exchange that has nothing to do with them."""
    chance = random.Random(row["message"])
    is_after_unrelated = "before" not in row and chance.random() < _SHARE_AFTER_AN_UNRELATED_EXCHANGE
    before = chance.choice(unrelated) if is_after_unrelated else row.get("before", ())
    return intents.question(row["message"], before, row.get("agenda", ()))


def read(questions: list[str], work: Path) -> NDArray[np.float32]:
    """For each question, the logits of the intents' names and then the features of the model's state."""
    prompt = rendering.fixed_prompt("intent")
    places = {asked: work / f"{files.digest(intents.stamp() + asked)}.npy" for asked in questions}
    if missing := sorted(asked for asked, place in places.items() if not place.exists()):  # Neighbours share a start.
        engine = runtime.load(intents.FITTED_MODEL, Reporter())
        state = PromptCache(engine, work / "states", Reporter()).state_for(prompt, 0)
        for asked in missing:
            [logits] = state.read(engine.render([*prompt.turns, Turn("user", asked)]))
            np.save(places[asked], np.concatenate([intents.of_names(state, logits), intents.features(state, asked)]))
    return np.stack([np.load(places[asked]) for asked in questions])


def fit(features: NDArray[np.float32], labels: NDArray[np.int64]) -> tuple[NDArray[np.float16], NDArray[np.float32]]:
    """The weights and biases of a ridge regression, with the scaling of the features folded into them."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    scaled, targets = (features - mean) / spread, _SHARPNESS * np.eye(len(intents.NAMES))[labels]
    kernel = scaled @ scaled.T + _PENALTY * scaled.shape[1] * np.eye(len(scaled))
    weights = (np.linalg.solve(kernel, targets - targets.mean(axis=0)).T @ scaled / spread).astype(np.float16)
    return weights, (targets.mean(axis=0) - weights @ mean).astype(np.float32)


def main(work: Path) -> None:
    unrelated = [json.loads(line) for line in (_CASES / "unrelated.jsonl").read_text().splitlines()]
    paths = sorted(_CASES.glob("messages-*.jsonl"))
    rows = [(path.stem, json.loads(line)) for path in paths for line in path.read_text().splitlines()]
    writers = np.array([writer for writer, _ in rows])
    labels = np.array([intents.NAMES.index(row["intent"]) for _, row in rows])
    logits, features = np.split(read([question(row, unrelated) for _, row in rows], work), [len(intents.NAMES)], axis=1)
    for path in paths:
        own = writers == path.stem
        weights, biases = fit(features[~own], labels[~own])
        by_word, by_map = (
            (scores.argmax(axis=1) == labels[own]).sum() for scores in (logits[own], features[own] @ weights.T + biases)
        )
        print(f"{path.stem}: of {own.sum()}, {by_word} right by the likeliest word, and {by_map} by a fit without them")
    weights, biases = fit(features, labels)
    stamp = {"fitted_for": intents.stamp()}
    save_file({"weights": np.ascontiguousarray(weights), "biases": biases}, intents.WEIGHTS, stamp)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    with bench.scratch_home():
        main(Path(sys.argv[1]))
