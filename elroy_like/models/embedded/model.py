"""The chat model interface, over a model that runs in this process."""

import math
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pydantic_core

from elroy_like import config, text
from elroy_like.errors import CutShortError, ModelError
from elroy_like.models import converting, streams
from elroy_like.models.embedded import judging, mending, rendering, runtime, tool_choice
from elroy_like.models.embedded.decoding import Decoder
from elroy_like.models.embedded.prompt_cache import Prompt, PromptCache, State
from elroy_like.models.embedded.protocol import Runtime, Turn
from elroy_like.models.interface import Exchange, Piece, Question, Request, Schema, ToolSpec, Usage, collect_reply
from elroy_like.report import Reporter

if TYPE_CHECKING:
    from llguidance import LLTokenizer

# On a CPU each thousand tokens take about twenty seconds to read, so most of the model's own window is of no use.
WINDOW = 4096
_REPLY_TOKENS = 600
_DECISION_TOKENS = 160  # beside what it may copy from the message
_PROMPT_SHARE = 0.6  # of the window, that the decision's prompt may fill


class EmbeddedModel:
    """A `ChatModel` that runs in this process. It loads on first use, and serves one request at a time."""

    window = WINDOW

    def __init__(self, name: str, reporter: Reporter, record: Callable[[Usage], None]) -> None:
        self.name = name
        self.uses_shortcuts = True  # A benchmark turns this off, to compare with plain decoding.
        self._reporter = reporter
        self._record = record
        self._lock = threading.Lock()
        self._decision = tool_choice.Decision()  # the latest

    def stream(self, request: Request) -> Generator[Piece, None, None]:
        """Decide first whether the message needs tools. After the calls, pass on their reports and answer the rest."""
        exchange = request.exchanges[-1]
        uses = mending.own_calls(exchange)
        with self._lock:
            if request.tools and not uses:
                self._decision = self._decide(request)
            calls = mending.retries(exchange) if uses else self._decision.calls if request.tools else ()
            if not calls:
                outcomes = mending.last_tries(uses)
                reports = mending.reports(uses)
                needs_words = not uses or self._decision.leaves_a_question or not all(use.report for use in outcomes)
                if reports:
                    yield reports + ("\n\n" if needs_words else "")
                if needs_words:
                    yield from streams.clean(self._write_reply(request), ())
        yield from calls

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

        def ask(question: Question) -> float:
            return self._odds_of_yes(fixed, f"{context}\n{question.text}".strip())

        if urgent and prompt == "filter":
            odds = judging.of_notes(questions, ask)
        else:
            lean = judging.ANSWER_LEAN * self._decision.only_words if prompt == "claim" else 0
            odds = judging.of_questions(questions, ask, lean, urgent)
        return [(1 + math.tanh(each / 2)) / 2 for each in odds]  # the logistic function, in a form that cannot overflow

    def tool_tokens(self, tools: Sequence[ToolSpec]) -> int:
        return 0  # Tools are shown in the decision's prompt, and not in the chat's.

    def exchange_tokens(self, exchange: Exchange) -> int:
        return rendering.tokens_of(exchange)

    def load_ahead(self) -> None:
        def load() -> None:
            with self._lock, suppress(ModelError, OSError):  # The request tries again, and tells the user.
                State(self._runtime).read([self._runtime.end])  # The first step maps the weights into memory.

        if "_runtime" not in vars(self) and converting.folder_for(self.name.removeprefix("local/")).exists():
            threading.Thread(target=load, name="loading").start()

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
        [logits] = state.read(tokens)
        if not (tools := tool_choice.opening(state.runtime, logits, request.tools)):
            self._record_usage(prompt.name, len(tokens), 1)
            # After "Remember that…", a second sentence that asks for something draws all of the model's attention.
            if (start := tool_choice.first_sentence(request)) and (calls := self._decide(start).calls):
                return tool_choice.Decision(calls, leaves_a_question=True, only_words=1)
            return tool_choice.without_calls(state.runtime, logits)
        limit = _DECISION_TOKENS + text.count_tokens(turns[-1].content)
        decoder = self._decode_with_grammar(prompt, turns, tool_choice.grammar_for(tools, request.tools), limit)
        if not decoder.is_finished:
            return tool_choice.Decision()
        return tool_choice.read(self._runtime.decode(decoder.written), request)

    def _decision_turns(self, request: Request) -> tuple[Prompt, list[Turn]]:
        prompt = rendering.fixed_prompt("act")
        # A model with a small window gets fewer examples.
        while len(prompt.turns) > 1 and len(self._runtime.render(prompt.turns)) > self._runtime.room * _PROMPT_SHARE:
            prompt = Prompt(prompt.name, prompt.turns[:-2])  # without the last example's message and answer
        return prompt, [*prompt.turns, Turn("user", tool_choice.question(request.exchanges))]

    def _write_reply(self, request: Request) -> Iterator[str]:
        turns = rendering.turns_of(request, is_about_food=bool(request.tools) and self._decision.is_about_food)
        state, tokens = self._state_and_tokens(rendering.fixed_prompt(request.prompt), turns)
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
