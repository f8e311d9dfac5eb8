"""What the embedded model needs of the engine that runs it, and what its steps need of the model."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from elroy_like.models.learning import KeepOut

if TYPE_CHECKING:
    from elroy_like.models.embedded.state_maps import StateMap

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


class Questions(Protocol):
    """The small questions that learning and comparing are made of. Each follows the prompt that it names."""

    def chances(self, state_map: "StateMap", question: str) -> dict[str, float]:
        """The probability of each of the map's answers."""

    def odds(self, prompt: str, question: str) -> float:
        """The log odds of Yes."""

    def complete(self, prompt: str, question: str, grammar: str) -> str:
        """What the model writes under a Lark grammar."""

    def keep_out(self, message: str) -> KeepOut: ...
