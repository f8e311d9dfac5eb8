"""What a conversation's model can take."""

from collections.abc import Sequence
from dataclasses import dataclass

from elroy_like.models.chat import Judge
from elroy_like.models.roster import Roster
from elroy_like.vault.transcripts import Record

_MIN_TOKENS_FOR_TOOLS = 3500  # in less, their schemas would leave no room to talk


@dataclass(frozen=True)
class Style:
    tools: bool
    synthetic: bool
    small: bool  # it needs example turns, and is confused by ids


def style_of(models: Roster, refusals: Sequence[Record]) -> Style:
    """A model is taken to accept everything until it has refused it in this conversation."""
    model = models.chat
    refused = {record.get("what") for record in refusals if record.get("model") == model.name}
    has_tools = model.has_tools and "tools" not in refused and models.context_tokens >= _MIN_TOKENS_FOR_TOOLS
    return Style(has_tools, has_tools and model.takes_synthetic_calls and not refused, isinstance(model, Judge))
