"""A chat model that runs in this process, with no key and no server."""

import operator
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from elroy_like.errors import OverflowedError
from elroy_like.models import chat, converting
from elroy_like.models.chat import ChatMessage, Request, ToolCall, Usage, check_turn
from elroy_like.report import Reporter

# Half of SmolLM2's own window: on a CPU each thousand tokens take about ten seconds to read and 0.4 GB to keep.
WINDOW = 4096
_MAX_ROOM = 8192
_STEP = 32  # tokens read between two looks for Ctrl-C or the user's next message
_MAX_CACHES = 3
_REPETITION_PENALTY = 1.05
_LOOP = 24  # tokens
Logits = NDArray[np.float32]


class Runtime(Protocol):
    room: int
    stops: set[int]

    def encode(self, text: str) -> list[int]: ...
    def decode(self, tokens: Sequence[int]) -> str: ...
    def render(self, messages: Sequence[ChatMessage]) -> list[int]: ...
    def new_cache(self) -> Any: ...
    def feed(self, cache: Any, position: int, tokens: Sequence[int]) -> Logits: ...


@dataclass
class _Cache:
    state: Any
    tokens: list[int] = field(default_factory=list)


class EmbeddedModel:
    window = WINDOW
    has_tools = False
    takes_synthetic_calls = False

    def __init__(self, name: str, reporter: Reporter, record: Callable[[Usage], None]) -> None:
        self.name = name
        self._reporter = reporter
        self._record = record
        self._loaded: Runtime | None = None
        self._caches: dict[str, _Cache] = {}  # one for each prompt, so that each keeps its prefix
        self._lock = threading.Lock()

    def warm(self, request: Request) -> None:
        with self._lock:
            self._read(request, self._runtime().render(request.messages))

    def judge(self, prompt: str, question: str) -> float:
        request = chat.request(prompt, question)
        with self._lock:
            runtime = self._runtime()
            tokens = runtime.render(request.messages)
            logits = self._read(request, tokens)
        self._record(Usage(prompt, self.name, len(tokens), 1, 0))
        return float(logits[runtime.encode("Yes")[0]] - logits[runtime.encode("No")[0]])

    def complete(self, request: Request) -> str:
        return "".join(piece for piece in self.stream(request) if isinstance(piece, str))

    def stream(self, request: Request) -> Iterator[str | ToolCall]:
        with self._lock:
            runtime = self._runtime()
            prompt = runtime.render(request.messages)
            logits = self._read(request, prompt)
            reply: list[int] = []
            shown = 0
            while len(reply) < min(request.max_tokens, runtime.room - len(prompt)):
                seen = list(set(reply))
                logits[seen] -= np.abs(logits[seen]) * (_REPETITION_PENALTY - 1)
                token = int(logits.argmax())
                if token in runtime.stops or _is_looping(reply):
                    break
                reply.append(token)
                written = runtime.decode(reply).rstrip("\ufffd")  # a character can span tokens
                if len(written) > shown:
                    yield written[shown:]
                    shown = len(written)
                logits = self._read(request, prompt + reply)
        self._record(Usage(request.purpose, self.name, len(prompt), len(reply), 0))

    def _read(self, request: Request, tokens: list[int]) -> Logits:
        """The logits after these tokens, reading only those that the prompt's cache does not hold."""
        runtime = self._runtime()
        if len(tokens) > runtime.room:
            raise OverflowedError(f"That is too long for {self.name}. Shorten it, or choose a larger model.")
        cache = self._caches.pop(request.purpose, None) or _Cache(runtime.new_cache())
        self._caches[request.purpose] = cache
        if len(self._caches) > _MAX_CACHES:
            del self._caches[next(purpose for purpose in self._caches if not purpose.startswith("chat"))]
        shared = sum(takewhile(bool, map(operator.eq, cache.tokens, tokens[:-1])))
        del cache.tokens[shared:]
        while True:
            check_turn()
            step = tokens[len(cache.tokens) :][:_STEP]
            logits = runtime.feed(cache.state, len(cache.tokens), step)
            cache.tokens += step
            if len(cache.tokens) == len(tokens):
                return logits

    def _runtime(self) -> Runtime:
        self._loaded = self._loaded or load(self.name.removeprefix("local/"), self._reporter)
        return self._loaded


def load(name: str, reporter: Reporter) -> Runtime:
    if re.fullmatch(r"HuggingFaceTB/SmolLM2-[\w.]+-Instruct", name):
        from elroy_like.models.smollm import SmolLM

        folder = converting.converted(name, "elroy_like.models.smollm_graph", reporter=reporter)
        return SmolLM(folder, _MAX_ROOM)
    from elroy_like.models import causal, hub

    return causal.Causal(hub.fetch(name, reporter), _MAX_ROOM)


def _is_looping(reply: list[int]) -> bool:
    """Whether the last tokens have come twice before. Small models do not leave such a loop."""
    ends = (end for end in range(_LOOP, len(reply)) if reply[end - 1] == reply[-1])
    return sum(reply[end - _LOOP : end] == reply[-_LOOP:] for end in ends) >= 2
