"""Fits a map that reads an answer from the default model's state, and writes it into the package.

Run it after any change to the map's prompt or names. Reading the messages takes up to a quarter of an hour, and WORK
keeps what was read. The messages are fictional, model-written and model-labelled. Each file of them was written apart
from the others, and is first scored by a fit without it.
Usage: python scripts/benchmarks/state_maps.py intent|keep_out|worth|compare WORK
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
from elroy_like.models.embedded import intents, model, rendering, state_maps
from elroy_like.models.embedded.prompt_cache import PromptCache
from elroy_like.models.embedded.protocol import Turn
from elroy_like.models.embedded.state_maps import StateMap, compare_question, worth_question
from elroy_like.report import Reporter

_CASES = Path(__file__).parent / "cases"
_ORDINARY_MESSAGES = 120
_SHARE_AFTER_AN_UNRELATED_EXCHANGE = 0.6
_PENALTY = 0.1
_SHARPNESS = 14  # makes the scores log odds, as found on messages that were left out


def question(row: dict[str, Any], unrelated: list[list[str]]) -> str:
    """Most messages of a real chat follow an exchange that has nothing to do with them."""
    chance = random.Random(row["message"])
    is_after_unrelated = "before" not in row and chance.random() < _SHARE_AFTER_AN_UNRELATED_EXCHANGE
    before = chance.choice(unrelated) if is_after_unrelated else row.get("before", ())
    return intents.question(row["message"], before, row.get("agenda", ()))


def rows_of(folder: str, pattern: str) -> list[tuple[str, Any]]:
    paths = sorted((_CASES / folder).glob(pattern))
    return [(path.stem, json.loads(line)) for path in paths for line in path.read_text().splitlines()]


def examples(state_map: StateMap) -> list[tuple[str, str, str]]:
    """The file, the question and the right answer of each example."""
    messages = rows_of("intents", "messages-*.jsonl")
    if state_map is intents.MAP:
        unrelated = [row for _, row in rows_of("intents", "unrelated.jsonl")]
        return [(file, question(row, unrelated), row["intent"]) for file, row in messages]
    if state_map is state_maps.COMPARE:
        pairs = rows_of("pairs", "*.jsonl")
        return [(file, compare_question(row["new"], row["old"]), row["relation"]) for file, row in pairs]
    rows = [*rows_of("off-the-record", "fitting.jsonl"), *rows_of("off-the-record", "tuning.jsonl")]
    if state_map is state_maps.WORTH:
        private = [(file, row | {"holds": "private"}) for file, row in rows if row["keep_out"] != "nothing"]
        asked = [*rows_of("worth", "*.jsonl"), *private]
        return [(file, worth_question(row["message"], row.get("asked", "")), row["holds"]) for file, row in asked]
    ordinary = [row["message"] for _, row in messages if row["intent"] not in ("remember", "forget")]
    amounts = [row["message"] for _, row in messages if row["intent"] == "log"]  # An amount is easily taken for a code.
    chosen = dict.fromkeys([*random.Random(0).sample(ordinary, _ORDINARY_MESSAGES), *amounts])
    return [
        *((file, row["message"], row["keep_out"]) for file, row in rows),
        *(("ordinary", it, "nothing") for it in chosen),
    ]


def read(state_map: StateMap, questions: list[str], work: Path) -> NDArray[np.float32]:
    """For each question, the features of the model's state."""
    prompt = rendering.fixed_prompt(state_map.prompt)
    places = {asked: work / f"{files.digest(state_map.stamp + asked)}.npy" for asked in questions}
    if missing := sorted(asked for asked, place in places.items() if not place.exists()):  # Neighbours share a start.
        engine = model.load_runtime(state_maps.FITTED_MODEL, Reporter())
        engine.settle_in()
        state = PromptCache(engine, work / "states", Reporter()).state_for(prompt, 0)
        for asked in missing:
            state.read(engine.render([*prompt.turns, Turn("user", asked)]))
            np.save(places[asked], state_map.features(state, asked))
    return np.stack([np.load(places[asked]) for asked in questions])


def fit(features: NDArray[np.float32], targets: NDArray[np.float64]) -> tuple[NDArray[np.float16], NDArray[np.float32]]:
    """The weights and biases of a ridge regression, with the scaling of the features folded into them."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    scaled = (features - mean) / spread
    kernel = scaled @ scaled.T + _PENALTY * scaled.shape[1] * np.eye(len(scaled))
    weights = (np.linalg.solve(kernel, targets - targets.mean(axis=0)).T @ scaled / spread).astype(np.float16)
    return weights, (targets.mean(axis=0) - weights @ mean).astype(np.float32)


def main(state_map: StateMap, work: Path) -> None:
    writers, questions, answers = map(np.array, zip(*examples(state_map), strict=True))
    labels = np.array(list(map(state_map.names.index, answers)))
    features, targets = read(state_map, questions.tolist(), work), _SHARPNESS * np.eye(len(state_map.names))[labels]
    for writer in dict.fromkeys(writers):
        own = writers == writer
        weights, biases = fit(features[~own], targets[~own])
        right = (features[own] @ weights.T + biases).argmax(axis=1) == labels[own]
        print(f"{writer}: {right.sum()} of {own.sum()} right by a fit without them")
    weights, biases = fit(features, targets)
    stamp = {"fitted_for": state_map.stamp}
    save_file({"weights": np.ascontiguousarray(weights), "biases": biases}, state_map.path, stamp)
    state_map.path.chmod(0o644)


if __name__ == "__main__":
    (folder := Path(sys.argv[2]).resolve()).mkdir(parents=True, exist_ok=True)
    with bench.scratch_home():
        maps = (intents.MAP, state_maps.KEEP_OUT, state_maps.WORTH, state_maps.COMPARE)
        main({each.prompt: each for each in maps}[sys.argv[1]], folder)
