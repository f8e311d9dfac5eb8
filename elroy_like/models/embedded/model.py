"""The chat model interface, over a model that runs in this process."""

import json
import math
import re
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from elroy_like import config, debugging, text
from elroy_like.errors import ModelError
from elroy_like.models import converting, streams
from elroy_like.models.embedded import intents, learning, mending, rendering, state_maps, tool_choice
from elroy_like.models.embedded.decoding import Decoder
from elroy_like.models.embedded.prompt_cache import Prompt, PromptCache, State
from elroy_like.models.embedded.protocol import Logits, Runtime, Turn
from elroy_like.models.embedded.state_maps import StateMap
from elroy_like.models.interface import Exchange, Piece, Question, Request, ToolSpec, Usage, collect_reply
from elroy_like.models.learning import Comparison, Findings, KeepOut, Pair, Stretch
from elroy_like.report import Reporter

if TYPE_CHECKING:
    from llguidance import LLTokenizer


# Priors and leans are log odds.
DECISIVE_PRIOR = 3.0  # From here on, the model is not asked.
ANSWER_LEAN = -3.5  # on a claim in a plain answer. The model takes a true one, such as "It is set for 9", for a claim.
_NOTE_LEAN = 1.5  # A note that is missed costs more than one that is not needed.
_URGENT_TOKENS = 100  # of questions, that are read while the user waits
_JUDGED_NOTE_TOKENS = 35
_KEPT_NOTE_TOKENS = 110
Ask = Callable[[Question], float]
_OUR_GRAPH = re.compile(r"HuggingFaceTB/(?:SmolLM2-[\w.]+-Instruct|SmolLM3-3B)")
_ROOM = 8192  # tokens
# On a CPU each thousand tokens take about twenty seconds to read, so most of the model's own window is of no use.
WINDOW = 4096
_REPLY_TOKENS = 600
_CALL_TOKENS, _NOTES_TOKENS = 160, 300  # beside what it may copy from the message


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
                needs_words = not uses or bool(self._decision.rest) or not all(use.report for use in outcomes)
                if reports:
                    yield reports + ("\n\n" if needs_words else "")
                if needs_words:
                    yield from streams.clean(self._write_reply(request), ())
        yield from calls

    def write(self, request: Request) -> str:
        """Write a text, but no summary. A small model's either copies the conversation, or adds what was not said."""
        return "" if request.prompt == "summary" else collect_reply(self.stream(request))[0]

    def judge(self, prompt: str, questions: Sequence[Question], context: str = "", urgent: bool = False) -> list[float]:
        """Judge from the logits of Yes and No, added to each prior. The context is read only once."""

        def ask(question: Question) -> float:
            return self.odds(prompt, f"{context}\n{question.text}".strip())

        if urgent and prompt == "filter":
            odds = odds_of_notes(questions, ask)
        else:
            lean = ANSWER_LEAN * self._decision.only_words if prompt == "claim" else 0
            odds = odds_of_questions(questions, ask, lean, urgent)
        return [(1 + math.tanh(each / 2)) / 2 for each in odds]  # the logistic function, in a form that cannot overflow

    def learn(self, stretch: Stretch) -> Findings:
        return learning.learn(self, stretch)

    def compare(self, pairs: Sequence[Pair]) -> list[Comparison]:
        return [learning.compare(self, pair) for pair in pairs]

    def chances(self, state_map: StateMap, question: str) -> dict[str, float]:
        """Asking the last question of a prompt again costs nothing, since its state still holds it."""
        with self._lock:
            state, logits = self._read(rendering.fixed_prompt(state_map.prompt), question)
            return state_map.chances(self.name.removeprefix("local/"), state, question, logits)

    def odds(self, prompt: str, question: str) -> float:
        with self._lock:
            _, logits = self._read(rendering.fixed_prompt(prompt), question)
        return float(logits[self._runtime.encode("Yes")[0]] - logits[self._runtime.encode("No")[0]])

    def complete(self, prompt: str, question: str, grammar: str) -> str:
        fixed, limit = rendering.fixed_prompt(prompt), _NOTES_TOKENS + text.count_tokens(question)
        with self._lock:
            decoder = self._decode_with_grammar(fixed, [*fixed.turns, Turn("user", question)], grammar, limit)
        return self._runtime.decode(decoder.written)

    def keep_out(self, message: str) -> KeepOut:
        if self.name == f"local/{state_maps.FITTED_MODEL}":
            return state_maps.keep_out(self.chances(state_maps.KEEP_OUT, message))
        grammar = f'start: /\\{{"keep_out": "({"|".join(KeepOut)})"\\}}/'
        return KeepOut(json.loads(self.complete(state_maps.KEEP_OUT.prompt, message, grammar))["keep_out"])

    def tool_tokens(self, tools: Sequence[ToolSpec]) -> int:
        return 0  # Tools are shown in the prompts for calls, and not in the chat's.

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
                self._chances_of_intents(request)
                _ = self._grammar_tokenizer  # loads it
            state, tokens = self._state_and_tokens(rendering.fixed_prompt(request.prompt), rendering.turns_of(request))
            state.read(tokens)
            for intent in intents.TOOLS if request.tools else ():
                self._states.keep_on_disk(rendering.fixed_prompt(f"act_{intent}"))

    def _decide(self, request: Request) -> tool_choice.Decision:
        """A message with several requests is cut in two, and each part is decided on like a message."""
        chances = self._chances_of_intents(request)
        message = intents.one_line(request.exchanges[-1].message)
        if intents.likeliest(chances) == "several" and (grammar := tool_choice.split_grammar(message)):
            parts = self._write_lines(rendering.fixed_prompt("split"), message, grammar).split("\n")
            if len(parts) == 2:
                decisions = map(self._decide, tool_choice.halves(request, *parts))
                return tool_choice.joined(dict(zip(parts, decisions, strict=True)))
        intent = tool_choice.intent_to_act_on(chances, request)
        writing = tool_choice.CallWriting(intent, request)
        written = self._write_lines(writing.prompt, writing.question, writing.grammar) if writing.tools else ""
        return tool_choice.Decision(intent, intents.only_words(chances), writing.read(written) if written else ())

    def _chances_of_intents(self, request: Request) -> dict[str, float]:
        question = tool_choice.intent_question(request.exchanges)
        state, logits = self._read(rendering.fixed_prompt("intent"), question)
        return intents.MAP.chances(self.name.removeprefix("local/"), state, question, logits)

    def _write_lines(self, prompt: Prompt, question: str, grammar: str) -> str:
        """What the model writes under the grammar, or nothing if it does not come to an end."""
        limit = _CALL_TOKENS + text.count_tokens(question)
        decoder = self._decode_with_grammar(prompt, [*prompt.turns, Turn("user", question)], grammar, limit)
        return self._runtime.decode(decoder.written) if decoder.is_finished else ""

    def _write_reply(self, request: Request) -> Iterator[str]:
        decision = self._decision if request.tools else tool_choice.Decision()
        turns = rendering.turns_of(request, decision.intent, decision.rest)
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

    def _read(self, prompt: Prompt, question: str) -> tuple[State, Logits]:
        state, tokens = self._state_and_tokens(prompt, [*prompt.turns, Turn("user", question)])
        [logits] = state.read(tokens)
        self._record_usage(prompt.name, len(tokens), 1)
        return state, logits

    def _record_usage(self, purpose: str, input_tokens: int, output_tokens: int) -> None:
        self._record(Usage(purpose, self.name, input_tokens, output_tokens, cost=0))

    def _state_and_tokens(self, prompt: Prompt, turns: Sequence[Turn]) -> tuple[State, list[int]]:
        """The state that has already read the fixed prompt, and the tokens of all the turns."""
        debugging.note(f"Asking the embedded model: {prompt.name}.")
        tokens = self._runtime.render(turns)
        return self._states.state_for(prompt, len(tokens)), tokens

    @cached_property
    def _runtime(self) -> Runtime:
        return load_runtime(self.name.removeprefix("local/"), self._reporter)

    @cached_property
    def _states(self) -> PromptCache:
        folder = config.cache_path() / "prompts" / converting.folder_for(self.name.removeprefix("local/")).name
        return PromptCache(self._runtime, folder, self._reporter)

    @cached_property
    def _grammar_tokenizer(self) -> "LLTokenizer":
        from elroy_like.models.embedded.grammar import tokenizer_of

        return tokenizer_of(self._runtime)


def load_runtime(name: str, reporter: Reporter) -> Runtime:
    """The engine for a model: our own ONNX graph for the SmolLM family, and transformers for any other."""
    if _OUR_GRAPH.fullmatch(name):
        from elroy_like.models.embedded.smollm import SmolLM

        return SmolLM(converting.converted(name, "elroy_like.models.embedded.graph", reporter=reporter), _ROOM)
    from elroy_like.models import hub
    from elroy_like.models.embedded.transformers_runtime import TransformersRuntime

    return TransformersRuntime(hub.fetch(name, reporter), _ROOM)


def odds_of_questions(questions: Sequence[Question], ask: Ask, lean: float, urgent: bool) -> Iterator[float]:
    """The odds of Yes for each question. If the user is waiting, the later ones are left to their priors."""
    allowance = _URGENT_TOKENS if urgent else math.inf
    for question in questions:
        odds = question.prior + lean
        if abs(odds) < DECISIVE_PRIOR and allowance > 0:
            allowance -= text.count_tokens(question.text)
            odds += ask(question)
        yield odds


def odds_of_notes(notes: Sequence[Question], ask: Ask) -> Iterator[float]:
    """The odds that each recalled note is relevant, for notes in the order of their scores.

    Reading notes is most of the wait for a reply, and judging one takes longer than reading it in the chat. So those
    that the scores speak for are kept unasked while there is room, and only the best of the others are judged.
    """
    seen = kept = 0
    for note in notes:
        odds = note.prior if kept < _KEPT_NOTE_TOKENS else -DECISIVE_PRIOR
        if odds <= 0 and seen < _JUDGED_NOTE_TOKENS:
            odds += _NOTE_LEAN + ask(note)
        elif odds <= 0 and notes[0].prior <= 0:  # With no clear answer among the notes, the next few may help.
            odds += _NOTE_LEAN
        seen += text.count_tokens(note.text)
        if odds >= 0:
            kept += text.count_tokens(note.text)
        yield odds
