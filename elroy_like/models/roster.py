"""The models that the settings name, each loaded when it is first wanted."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from elroy_like import config, dates
from elroy_like.config import Settings
from elroy_like.errors import ModelError
from elroy_like.models.chat import DEFAULT_WINDOW, ChatModel, Usage
from elroy_like.report import Reporter

if TYPE_CHECKING:
    from elroy_like.models.encoders import Embedder, Reranker

T = TypeVar("T")


class Roster:
    def __init__(self, settings: Settings, reporter: Reporter, ledger: Callable[[], Path]) -> None:
        self.settings = settings
        self._reporter = reporter
        self._ledger = ledger
        self._loaded: dict[str, Any] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    @property
    def chat(self) -> ChatModel:
        return self._chat_model(self.settings.chat_model)

    @property
    def fast(self) -> ChatModel:
        return self._chat_model(self.settings.fast_model or self.settings.chat_model)

    @property
    def fast_is_at_hand(self) -> bool:
        """Whether using the fast model starts no download. Work that can do without it asks first."""
        name = self.settings.fast_model or self.settings.chat_model
        return (
            not name.startswith("local/")
            or config.is_on_disk(name)
            or Path(name.removeprefix("local/")).expanduser().is_dir()
        )

    @property
    def context_tokens(self) -> int:
        return self.settings.context_tokens or min(self.chat.window, DEFAULT_WINDOW)

    @property
    def embedder(self) -> "Embedder":
        from elroy_like.models.encoders import Embedder

        return self._once("embedder", lambda: Embedder(self.settings.embedder, self._reporter))

    @property
    def reranker(self) -> "Reranker | None":
        """None if it cannot be had. Recall works without it, so it is tried only once."""
        from elroy_like.models.encoders import Reranker

        def load() -> Reranker | None:
            try:
                return Reranker(self._reporter)
            except ModelError as error:
                self._reporter.notice(f"Recall goes on without its reranker. {error}")
                return None

        return self._once("reranker", load)

    def _chat_model(self, name: str) -> ChatModel:
        for key in [key for key in tuple(self._loaded) if key.startswith("local/")]:
            if key not in (self.settings.chat_model, self.settings.fast_model):  # after /model, free its gigabytes
                self._loaded.pop(key, None)
        if name.startswith("local/"):
            from elroy_like.models.embedded.model import EmbeddedModel

            return self._once(name, lambda: EmbeddedModel(name, self._reporter, self._record))
        from elroy_like.models.hosted.model import HostedModel

        key = f"{name} {self.settings.api_base} {self.settings.context_tokens}"  # a chat can change these
        return self._once(key, lambda: HostedModel(name, self.settings, self._reporter, self._record))

    def _once(self, key: str, load: Callable[[], T]) -> T:
        with self._locks[key]:
            if key not in self._loaded:
                self._loaded[key] = load()
            model: T = self._loaded[key]
        return model

    def _record(self, usage: Usage) -> None:
        """The ledger may be lost, so failing to write it never fails a reply."""
        with suppress(OSError), self._ledger().open("a") as ledger:
            ledger.write(json.dumps({"at": dates.now().isoformat(), **asdict(usage)}) + "\n")
