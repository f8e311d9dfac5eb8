"""Grammars that hold the model to valid JSON and valid tool calls, through llguidance."""

import json
from collections.abc import Sequence

import llguidance
import numpy as np
from numpy.typing import NDArray

from elroy_like import text
from elroy_like.errors import ModelError
from elroy_like.models.embedded.protocol import Runtime
from elroy_like.models.interface import Schema

# With the spacing fixed, more tokens are forced, and those cost little.
_SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class Constraint:
    """Follows a text as it is written, and says which tokens its grammar allows next."""

    def __init__(self, tokenizer: llguidance.LLTokenizer, lark: str) -> None:
        self._matcher = llguidance.LLMatcher(tokenizer, lark, log_level=0)
        self._raise_if_failed()

    @property
    def is_complete(self) -> bool:
        return self._matcher.is_stopped()

    def forced(self) -> int | None:
        """The next token, if the grammar leaves no choice."""
        return next(iter(self._matcher.compute_ff_tokens()), None)

    def allowed(self) -> NDArray[np.bool_]:
        """A mask over the vocabulary of the tokens that may come next."""
        return np.frombuffer(self._matcher.compute_logit_bias(), np.uint8) > 0

    def valid_start(self, tokens: Sequence[int]) -> list[int]:
        """The longest start of these tokens that the grammar allows next."""
        return list(tokens[: self._matcher.validate_tokens(list(tokens))]) if tokens else []

    def advance(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._raise_if_failed()

    def _raise_if_failed(self) -> None:
        if self._matcher.is_error():
            raise ModelError(f"The model's grammar failed ({text.shorten(self._matcher.get_error(), 120)}).")


def tokenizer_of(runtime: Runtime) -> llguidance.LLTokenizer:
    try:
        return llguidance.LLTokenizer(runtime.tokenizer_json(), runtime.vocabulary_size, runtime.end, slices=[])
    except ValueError as error:
        cause = text.shorten(str(error), 120)
        raise ModelError(f"This model's tokenizer cannot follow a grammar ({cause}). Choose another.") from None


def json_rule(schema: Schema) -> str:
    """The body of a Lark rule for JSON that fits the schema, and has no other keys."""
    return "%json " + json.dumps({**_closed(schema), "x-guidance": _SPACING})


def _closed(schema: Schema) -> Schema:
    """The schema with no further keys allowed in any of its objects."""
    if "items" in schema:
        return {**schema, "items": _closed(schema["items"])}
    if "properties" in schema:
        properties = {name: _closed(child) for name, child in schema["properties"].items()}
        return {**schema, "properties": properties, "additionalProperties": False}
    return schema
