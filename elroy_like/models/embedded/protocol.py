"""What the embedded model needs of the engine that runs it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]


class Turn(NamedTuple):
    """One message of a conversation. `role` is system, user or assistant."""

    role: str
    content: str


class Runtime(Protocol):
    """An engine that runs a language model: its tokenizer, and reading tokens into a cache of keys and values."""

    room: int  # the most tokens that a cache can hold
    end: int  # the token that ends a turn
    stops: set[int]
    vocabulary_size: int

    def settle_in(self) -> None:
        """Do the work that pays off only in a process that will use the model for long."""

    def encode(self, text: str) -> list[int]: ...

    def decode(self, tokens: Sequence[int]) -> str: ...

    def render(self, turns: Sequence[Turn]) -> list[int]:
        """A conversation, up to where the assistant's next turn begins. Markup in a turn's content stays text."""

    def tokenizer_json(self) -> str: ...

    def new_cache(self) -> Any: ...

    def feed(self, cache: Any, position: int, tokens: Sequence[int], rows: int = 1) -> Logits:
        """Read tokens after the cache's first `position`, and give the logits after each of the last `rows`."""

    def export(self, cache: Any, count: int) -> list[NDArray[Any]]:
        """The keys and values of a cache's first tokens."""

    def restore(self, cache: Any, arrays: Iterable[NDArray[Any]]) -> None:
        """Fill a new cache with what `export` gave."""
