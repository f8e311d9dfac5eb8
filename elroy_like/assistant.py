"""The public Python API."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from types import TracebackType
from typing import Self

from elroy_like import config, dates
from elroy_like.index.hits import Hit, hit_of
from elroy_like.memory import memories, recall
from elroy_like.memory.workspace import Workspace


@dataclass(frozen=True)
class Answer:
    reply: str
    recalled: list[Hit]


class Assistant:
    """One vault. Settings come from the settings file and the environment, as for the commands."""

    def __init__(self, vault: str | os.PathLike[str] | None = None) -> None:
        self._space = Workspace(config.load(vault=vault))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        self._space.close()

    def remember(self, text: str) -> Hit:
        """Store these words as they are, in one commit."""
        return hit_of(memories.remember(self._space, text).note, self._space.today())

    def recall(
        self, query: str, k: int = 10, kinds: Sequence[str] | None = None, as_of: date | None = None
    ) -> list[Hit]:
        """The `k` best hits, by local ranking alone. With `as_of`, among what was true on that day."""
        return recall.search(
            self._space, query, k, [kinds] if isinstance(kinds, str) else kinds, as_of and dates.day_of(as_of)
        )

    def ask(self, text: str) -> Answer:
        """One turn in a new conversation."""
        from elroy_like.chat import turn
        from elroy_like.chat.conversation import Conversation

        with closing(Conversation(self._space)) as conversation:
            events = list(turn.take(conversation, text))
        recalled = [hit for event in events if isinstance(event, turn.Recalled) for hit in event.hits]
        return Answer("".join(event for event in events if isinstance(event, str)).strip(), recalled)
