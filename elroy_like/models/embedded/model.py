"""The chat model interface, over a model that runs in this process."""

import math
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pydantic_core

from elroy_like import config, text
from elroy_like.errors import CutShortError
from elroy_like.models import converting, streams
from elroy_like.models.embedded import rendering, runtime, tool_choice
from elroy_like.models.embedded.decoding import Decoder
from elroy_like.models.embedded.prompt_cache import Prompt, PromptCache, State
from elroy_like.models.embedded.protocol import Runtime, Turn
from elroy_like.models.interface import Piece, Question, Request, Schema, ToolSpec, Usage, collect_reply
from elroy_like.report import Reporter

if TYPE_CHECKING:
    from llguidance import LLTokenizer

# On a CPU each thousand tokens take about twenty seconds to read, so most of the model's own window is of no use.
WINDOW = 4096
_REPLY_TOKENS = 600
_DECISION_TOKENS = 160  # beside what it may copy from the message
_URGENT_TOKENS = 100  # of questions, that are read while the user waits
_PROMPT_SHARE = 0.6  # of the window, that the decision's prompt may fill
DECISIVE_PRIOR = 3.0  # From these log odds on, the model is not asked.


class EmbeddedModel:
    """A `ChatModel` that runs in this process. It loads on first use, and serves one request at a time."""

    window = WINDOW

    def __init__(self, name: str, reporter: Reporter, record: Callable[[Usage], None]) -> None:
        self.name = name
        self.uses_shortcuts = True  # A benchmark turns this off, to compare with plain decoding.
        self._reporter = reporter
        self._record = record
        self._lock = threading.Lock()

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        """Decide first whether the message needs tools, and then give either the calls or a reply."""
        with self._lock:
            is_undecided = request.tools and not rendering.own_calls(request.exchanges[-1])
            decision = self._decide(request) if is_undecided else tool_choice.Decision()
            if not decision.calls:
                advice, opening = decision.advice(has_notes=bool(rendering.notes_of(request.exchanges[-1])))
                yield from streams.clean(self._write_reply(request, rendering.turns_of(request, advice), opening), ())
        yield from decision.calls

    def write(self, request: Request) -> str:
        return collect_reply(self.stream(request))[0]

    def answer(self, request: Request, schema: Schema) -> Any:
        """Decode JSON under the schema's grammar. A list that starts to repeat itself ends there."""
        from elroy_like.models.embedded.grammar import json_rule

        with self._lock:
            prompt, grammar = rendering.fixed_prompt(request.prompt), f"start: {json_rule(schema)}"
            decoder = self._decode_with_grammar(prompt, rendering.turns_of(request), grammar, request.max_tokens)
        if not (decoder.is_finished or decoder.is_looping):
            raise CutShortError
        return pydantic_core.from_json(self._runtime.decode(decoder.written), allow_partial=True)

    def judge(self, prompt: str, questions: Sequence[Question], context: str = "", urgent: bool = False) -> list[float]:
        """Judge from the logits of Yes and No, added to each prior. The context is read only once."""
        fixed = rendering.fixed_prompt(prompt)
        allowance = _URGENT_TOKENS if urgent else math.inf
        chances = []
        for question in questions:
            odds = question.prior
            if abs(odds) < DECISIVE_PRIOR and allowance > 0:
                allowance -= text.count_tokens(question.text)
                odds += self._odds_of_yes(fixed, f"{context}\n{question.text}".strip())
            chances.append((1 + math.tanh(odds / 2)) / 2)  # the logistic function, in a form that cannot overflow
        return chances

    def tool_tokens(self, tools: Sequence[ToolSpec]) -> int:
        return 0  # Tools are listed in the decision's prompt, and not in the chat's.

    def warm(self, request: Request) -> None:
        with self._lock:
            self._runtime.settle_in()
            if request.tools:
                state, tokens = self._state_and_tokens(*self._decision_turns(request))
                state.read(tokens)
                _ = self._grammar_tokenizer  # loads it
            state, tokens = self._state_and_tokens(rendering.fixed_prompt(request.prompt), rendering.turns_of(request))
            state.read(tokens)

    def _decide(self, request: Request) -> tool_choice.Decision:
        prompt, turns = self._decision_turns(request)
        state, tokens = self._state_and_tokens(prompt, turns)
        # Most messages need no tool, and the first token shows that without the second it takes to load a grammar.
        opening, chance = tool_choice.opening(state.runtime, state.read(tokens)[0], request.tools)
        if opening in tool_choice.KINDS:
            self._record_usage(prompt.name, len(tokens), 1)
            return tool_choice.Decision(kind=opening)
        limit = _DECISION_TOKENS + text.count_tokens(turns[-1].content)
        decoder = self._decode_with_grammar(prompt, turns, tool_choice.grammar_for(request.tools), limit)
        if not decoder.is_finished:
            return tool_choice.Decision(kind=tool_choice.IMPOSSIBLE)
        return tool_choice.read(self._runtime.decode(decoder.written), turns[-1].content, request.tools, chance)

    def _decision_turns(self, request: Request) -> tuple[Prompt, list[Turn]]:
        prompt = tool_choice.prompt_for(request.tools)
        # A model with a small window gets fewer examples.
        while len(prompt.turns) > 1 and len(self._runtime.render(prompt.turns)) > self._runtime.room * _PROMPT_SHARE:
            prompt = Prompt(prompt.name, prompt.turns[:-2])  # without the last example's message and answer
        return prompt, [*prompt.turns, Turn("user", tool_choice.question(request.exchanges))]

    def _write_reply(self, request: Request, turns: Sequence[Turn], opening: str) -> Iterator[str]:
        state, tokens = self._state_and_tokens(rendering.fixed_prompt(request.prompt), turns)
        tokens += self._runtime.encode(opening)
        decoder = Decoder(state, tokens, min(request.max_tokens, _REPLY_TOKENS), shortcuts=self.uses_shortcuts)
        shown = 0
        for _ in decoder:
            written = self._runtime.decode(decoder.written).rstrip("\ufffd")  # a character can span tokens
            if len(written) > shown:
                yield written[shown:]
                shown = len(written)
        self._record_usage(request.prompt, len(tokens), len(decoder.written))

    def _decode_with_grammar(self, prompt: Prompt, turns: Sequence[Turn], grammar: str, limit: int) -> Decoder:
        from elroy_like.models.embedded.grammar import Constraint

        state, tokens = self._state_and_tokens(prompt, turns)
        decoder = Decoder(state, tokens, limit, Constraint(self._grammar_tokenizer, grammar), self.uses_shortcuts)
        written = list(decoder)
        self._record_usage(prompt.name, len(tokens), len(written))
        return decoder

    def _odds_of_yes(self, prompt: Prompt, question: str) -> float:
        with self._lock:
            state, tokens = self._state_and_tokens(prompt, [*prompt.turns, Turn("user", question)])
            [logits] = state.read(tokens)
        self._record_usage(prompt.name, len(tokens), 1)
        return float(logits[self._runtime.encode("Yes")[0]] - logits[self._runtime.encode("No")[0]])

    def _record_usage(self, purpose: str, input_tokens: int, output_tokens: int) -> None:
        self._record(Usage(purpose, self.name, input_tokens, output_tokens, cost=0))

    def _state_and_tokens(self, prompt: Prompt, turns: Sequence[Turn]) -> tuple[State, list[int]]:
        """The state that has already read the fixed prompt, and the tokens of all the turns."""
        tokens = self._runtime.render(turns)
        return self._states.state_for(prompt, len(tokens)), tokens

    @cached_property
    def _runtime(self) -> Runtime:
        return runtime.load(self.name.removeprefix("local/"), self._reporter)

    @cached_property
    def _states(self) -> PromptCache:
        folder = config.cache_path() / "prompts" / converting.folder_for(self.name.removeprefix("local/")).name
        return PromptCache(self._runtime, folder, self._reporter)

    @cached_property
    def _grammar_tokenizer(self) -> "LLTokenizer":
        from elroy_like.models.embedded.grammar import tokenizer_of

        return tokenizer_of(self._runtime)
