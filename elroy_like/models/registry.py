"""The models that the settings name, each loaded when it is first wanted."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from elroy_like import clock, config, debugging
from elroy_like.config import Settings
from elroy_like.errors import ModelError
from elroy_like.models.interface import DEFAULT_WINDOW, ChatModel, Usage
from elroy_like.report import Reporter

if TYPE_CHECKING:
    from elroy_like.models.encoders.loading import Embedder, Reranker

T = TypeVar("T")
_MULTILINGUAL = "multilingual"  # an empty file in the vault's state


class ModelRegistry:
    """Gives the chat model, the fast model, the embedder and the reranker, and loads each only once."""

    def __init__(self, settings: Settings, reporter: Reporter, state: Callable[[], Path]) -> None:
        """`state` gives the vault's folder for derived files."""
        self.settings = settings
        self.may_download = True
        self._reporter = reporter
        self._state = state
        self._loaded: dict[str, Any] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    @property
    def chat(self) -> ChatModel:
        return self._chat_model(self.settings.chat_model)

    @property
    def fast(self) -> ChatModel:
        """The model for background work and quick verdicts. It is the chat model unless another is set."""
        return self._chat_model(self.settings.fast_or_chat_model)

    @property
    def fast_needs_no_download(self) -> bool:
        """Whether using the fast model starts no download. Work that can do without it asks first."""
        name = self.settings.fast_or_chat_model
        return (
            not config.is_embedded(name)
            or config.is_on_disk(name)
            or Path(name.removeprefix("local/")).expanduser().is_dir()
        )

    @property
    def context_tokens(self) -> int:
        return self.settings.context_tokens or min(self.chat.window, DEFAULT_WINDOW)

    @property
    def is_multilingual(self) -> bool:
        """Whether the vault has moved to the models for other languages. All its processes see the same answer."""
        return (self._state() / _MULTILINGUAL).exists()

    @property
    def embedder_name(self) -> str:
        has_moved = not self.settings.is_embedder_chosen and self.is_multilingual
        return config.MULTILINGUAL_EMBEDDER if has_moved else self.settings.embedder

    @property
    def reranker_name(self) -> str:
        name = self.embedder_name
        is_wanted = name == config.MULTILINGUAL_EMBEDDER or (self.is_multilingual and name != config.DEFAULT_EMBEDDER)
        return config.MULTILINGUAL_RERANKER if is_wanted else config.DEFAULT_RERANKER

    def become_multilingual(self) -> None:
        """Move the vault to the multilingual models. A ModelError leaves it as it was."""
        if not self.settings.is_embedder_chosen:
            self.embedder_named(config.MULTILINGUAL_EMBEDDER)
        (self._state() / _MULTILINGUAL).touch()

    @property
    def embedder(self) -> "Embedder":
        return self.embedder_named(self.embedder_name)

    def embedder_named(self, name: str) -> "Embedder":
        from elroy_like.models.encoders.loading import Embedder

        return self._once(f"embedder {name}", lambda: Embedder(self._obtainable(name), self._reporter))

    @property
    def reranker(self) -> "Reranker | None":
        """The reranker, or None if it cannot be loaded. Recall works without, so it is tried once."""
        from elroy_like.models.encoders.loading import Reranker

        name = self.reranker_name

        def load() -> Reranker | None:
            try:
                return Reranker(self._obtainable(name), self._reporter)
            except ModelError as error:
                self._reporter.notice(f"Recall goes on without its reranker. {error}")
                return None

        return self._once(f"reranker {name}", load)

    def load_encoders_ahead(self) -> None:
        """Start loading, in threads, the encoders that are already converted.

        Each takes a tenth of a second, and lets other threads run meanwhile.
        """
        from elroy_like.models import converting
        from elroy_like.models.encoders import loading  # noqa: F401  Each thread would wait for this import.

        def load(kind: str) -> None:
            with suppress(ModelError, OSError):  # Whoever needs it tries again, and tells the user.
                getattr(self, kind)

        for kind, name in (("embedder", self.embedder_name), ("reranker", self.reranker_name)):
            if f"{kind} {name}" not in self._locks and converting.folder_for(name).exists():
                threading.Thread(target=load, args=(kind,), name="loading").start()

    def _obtainable(self, name: str) -> str:
        """Return an encoder's name, or raise ModelError if loading it would start a download that is not allowed."""
        from elroy_like.models import converting

        if not (self.may_download or converting.folder_for(name).exists()):
            raise ModelError(f"{name} is not ready for use yet. Prepare it with: elroy-like reindex")
        return name

    def _chat_model(self, name: str) -> ChatModel:
        for key in tuple(self._loaded):
            if config.is_embedded(key) and key not in (self.settings.chat_model, self.settings.fast_model):
                self._loaded.pop(key, None)  # After /model, this frees the old model's gigabytes.
        if config.is_embedded(name):
            from elroy_like.models.embedded.model import EmbeddedModel

            return self._once(name, lambda: EmbeddedModel(name, self._reporter, self._record))
        from elroy_like.models.hosted.addresses import api_base_of
        from elroy_like.models.hosted.model import HostedModel

        # A chat can change these settings.
        key = f"{name} {api_base_of(name, self.settings)} {self.settings.context_tokens} {self.settings.timeout}"
        return self._once(key, lambda: HostedModel(name, self.settings, self._reporter, self._record))

    def _once(self, key: str, load: Callable[[], T]) -> T:
        with self._locks[key]:
            if key not in self._loaded:
                self._loaded[key] = load()
                debugging.note(f"Loaded the {type(self._loaded[key]).__name__}.")
            model: T = self._loaded[key]
        return model

    def _record(self, usage: Usage) -> None:
        """Add a request to the usage ledger. The ledger is dispensable, so a failure is ignored."""
        debugging.note(f"Answered {usage.purpose}: {usage.input_tokens} tokens read, {usage.output_tokens} written.")
        with suppress(OSError), (self._state() / "usage.jsonl").open("a") as ledger:
            ledger.write(json.dumps({"at": clock.now().isoformat(), **asdict(usage)}) + "\n")
