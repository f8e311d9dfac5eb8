"""The default model with its answers kept in a file, so that a long benchmark can be cut off and go on."""

import json
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from elroy_like import config, files
from elroy_like.models.embedded import rendering
from elroy_like.models.embedded.model import EmbeddedModel
from elroy_like.models.embedded.state_maps import StateMap
from elroy_like.models.interface import Request
from elroy_like.report import Reporter


class RecordedModel(EmbeddedModel):
    """An answer is used again only while its prompt, and its grammar or fitted map, are the same."""

    def __init__(self, path: Path) -> None:
        super().__init__(config.EMBEDDED_MODEL, Reporter(), lambda usage: None)
        self.seconds_saved = 0.0  # what the answers that came from the file took when they were given
        self._path = path
        path.touch()
        self._known = {entry["key"]: entry for entry in map(json.loads, path.read_text().splitlines())}

    def chances(self, state_map: StateMap, question: str) -> dict[str, float]:
        ask = partial(super().chances, state_map, question)
        return dict(self._recall(state_map.prompt, question, ask, _digest_of(state_map.path)))

    def odds(self, prompt: str, question: str) -> float:
        return float(self._recall(prompt, question, partial(super().odds, prompt, question)))

    def complete(self, prompt: str, question: str, grammar: str) -> str:
        return str(self._recall(prompt, question, partial(super().complete, prompt, question, grammar), grammar))

    def write(self, request: Request) -> str:
        return str(self._recall(request.prompt, request.exchanges[-1].message, partial(super().write, request)))

    def _recall(self, prompt: str, material: str, ask: Callable[[], object], also: str = "") -> Any:
        key = files.digest(f"{rendering.fixed_prompt(prompt)} {material} {also}")
        if key in self._known:
            self.seconds_saved += self._known[key]["seconds"]
        else:
            started = time.perf_counter()
            entry = {"key": key, "prompt": prompt, "material": material, "answer": ask()}
            self._known[key] = entry | {"seconds": time.perf_counter() - started}
            with self._path.open("a") as log:
                print(json.dumps(self._known[key], ensure_ascii=False), file=log)
        return self._known[key]["answer"]


@cache
def _digest_of(path: Path) -> str:
    return files.digest(path.read_bytes()) if path.exists() else ""
