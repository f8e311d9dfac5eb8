"""The default model with its answers kept in a file, so that a long benchmark can be cut off and go on."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from elroy_like import config, files
from elroy_like.models.embedded import rendering
from elroy_like.models.embedded.judging import DECISIVE_PRIOR
from elroy_like.models.embedded.model import EmbeddedModel
from elroy_like.models.interface import Question, Request, Schema
from elroy_like.report import Reporter

_NEAREST_TO_CERTAIN = 1e-12


class RecordedModel:
    """An answer is used again only while its prompt and its schema are the same."""

    def __init__(self, path: Path) -> None:
        self._model = EmbeddedModel(config.EMBEDDED_MODEL, Reporter(), lambda usage: None)
        self.name, self.window = self._model.name, self._model.window
        self.seconds_saved = 0.0  # what the answers that came from the file took when they were given
        self._path = path
        path.touch()
        self._known = {entry["key"]: entry for entry in map(json.loads, path.read_text().splitlines())}

    def answer(self, request: Request, schema: Schema) -> Any:
        material = f"{request.exchanges[-1].message}\n{files.digest(json.dumps(schema))}"
        return self._recall(request.prompt, material, lambda: self._model.answer(request, schema))

    def write(self, request: Request) -> str:
        return str(self._recall(request.prompt, request.exchanges[-1].message, lambda: self._model.write(request)))

    def judge(self, prompt: str, questions: Sequence[Question], context: str = "", urgent: bool = False) -> list[float]:
        odds = [
            each.prior + (self.odds(prompt, each, context) if abs(each.prior) < DECISIVE_PRIOR else 0)
            for each in questions
        ]
        return [1 / (1 + math.exp(-each)) for each in odds]

    def odds(self, prompt: str, question: Question, context: str = "") -> float:
        """The log odds of Yes, without the question's prior."""

        def ask() -> float:
            [chance] = self._model.judge(prompt, [replace(question, prior=0)], context)
            return math.log(max(chance, _NEAREST_TO_CERTAIN) / max(1 - chance, _NEAREST_TO_CERTAIN))

        return float(self._recall(prompt, f"{context}\n{question.text}".strip(), ask))

    def _recall(self, prompt: str, material: str, ask: Callable[[], object]) -> Any:
        key = files.digest(f"{rendering.fixed_prompt(prompt)} {material}")
        if key in self._known:
            self.seconds_saved += self._known[key]["seconds"]
            return self._known[key]["answer"]
        started = time.perf_counter()
        entry = {"key": key, "prompt": prompt, "material": material, "answer": ask()}
        self._known[key] = entry | {"seconds": time.perf_counter() - started}
        with self._path.open("a") as log:
            print(json.dumps(self._known[key], ensure_ascii=False), file=log)
        return entry["answer"]
