"""What a turn tells its caller while it runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from elroy_like.index.hits import Hit
from elroy_like.vault.writing import Receipt


@dataclass(frozen=True)
class Recalled:
    """Notes and messages that were put before the model."""

    hits: Sequence[Hit]


@dataclass(frozen=True)
class Retraction:
    """Takes back the end of the reply so far, which claimed something that was not done, or was only thinking."""

    withdrawn: str
    replacement: str
    correction: str  # a sentence to add where the text that was shown cannot be taken back

    def applied_to(self, reply: str) -> str:
        return reply.removesuffix(self.withdrawn) + self.replacement


Event = str | Recalled | Receipt | Retraction  # A string is a piece of the reply.


def reply_of(events: Sequence[Event]) -> str:
    """The whole reply, without what was retracted."""
    reply = ""
    for event in events:
        if isinstance(event, str):
            reply += event
        elif isinstance(event, Retraction):
            reply = event.applied_to(reply)
    return reply.strip()
