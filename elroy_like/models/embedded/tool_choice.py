"""The embedded model's decision on which tools a message calls for.

With tools in its prompt a small model refuses ordinary questions. So it decides with one prompt, `act.md`, and answers
with another. A decision is one line for each call, and one if a question is left to answer; or else its kind.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elroy_like import prompts, text
from elroy_like.models import markup
from elroy_like.models.embedded.prompt_cache import Prompt
from elroy_like.models.embedded.protocol import Logits, Runtime, Turn
from elroy_like.models.interface import Exchange, ToolCall, ToolSpec, new_call_id, read_only_names

QUESTION, REMARK, IMPOSSIBLE = "question", "remark", "impossible"
# What a message can be if it needs no call, and how much each counts. One general word for all of these would draw
# requests to itself too. A request taken for a question is lost, and a question taken for impossible is refused.
KINDS = {QUESTION: 0.5, "advice": 0.5, "personal": 0.5, "live": 0.6, REMARK: 0.8, IMPOSSIBLE: 0.2}
# In real requests the chance of a remark stayed under 0.04. From twice that on, no tool that needs one is called.
_LIKELY_REMARK = 0.08
_SURE = 0.85  # From this probability on, the result of a look-up is the whole reply.
_MOST_CALLS = 4
_EARLIER_TOKENS = (40, 100)  # of each message and reply, in the exchange before last and in the last
_MESSAGE_TOKENS = 600


@dataclass(frozen=True)
class Decision:
    """The calls that a message needs or, if it needs none, the kind of message that it is."""

    calls: Sequence[ToolCall] = ()
    kind: str = ""  # of a message that needs no call

    def advice(self, has_notes: bool) -> tuple[str, str]:
        """How to answer, and the words that open the reply unseen.

        A small model heeds advice after the message better than among its instructions.
        """
        by_kind = dict(prompts.examples("advice"))
        written = by_kind.get(self.kind, "")
        if has_notes:
            written = by_kind.get(f"{self.kind}, with notes", written)
        advice, _, opening = written.partition("\n")
        return advice, opening


def prompt_for(tools: Sequence[ToolSpec]) -> Prompt:
    """The decision's prompt for these tools, without the examples that need any other tool."""
    known = {*KINDS, *(tool.name for tool in tools)}
    turns = [Turn("system", f"{prompts.instructions('act')}\n\nTools:\n{markup.signatures(tools)}")]
    for message, decision in prompts.examples("act"):
        if all(line.partition(" ")[0] in known for line in decision.splitlines()):
            turns += [Turn("user", message), Turn("assistant", decision)]
    return Prompt("act", tuple(turns))


def question(exchanges: Sequence[Exchange]) -> str:
    """The last message, after as much of the conversation as "that" and "it" may refer to.

    Recalled notes are left out, so that no document can order a call.
    """
    *earlier, last = exchanges
    lines = []
    recent = earlier[-len(_EARLIER_TOKENS) :]
    for exchange, limit in zip(recent, _EARLIER_TOKENS[-len(recent) :], strict=False):
        reply = " ".join(step for step in exchange.steps if isinstance(step, str))
        lines += [f"Earlier, user: {_line(exchange.message, limit)}", f"Earlier, you: {_line(reply, limit)}"]
    return "\n".join([*lines, f"Message: {_line(last.message, _MESSAGE_TOKENS)}"])


def grammar_for(tools: Sequence[ToolSpec]) -> str:
    """The Lark grammar of a decision that calls some of these tools."""
    from elroy_like.models.embedded.grammar import json_rule

    calls = " | ".join(f'"{tool.name} " arguments_{number}' for number, tool in enumerate(tools))
    return "\n".join(
        [
            f'start: call ("\\n" call){{0,{_MOST_CALLS - 1}}} ("\\n{QUESTION}")?',
            f"call: {calls}",
            *(f"arguments_{number}: {json_rule(tool.parameters)}" for number, tool in enumerate(tools)),
        ]
    )


def opening(runtime: Runtime, logits: Logits, tools: Sequence[ToolSpec]) -> tuple[str, float]:
    """The likeliest word or tool to open the decision, and its probability. Tools that begin alike count as one."""
    chances = np.exp(logits - np.logaddexp.reduce(logits))
    openings = {word: float(chances[runtime.encode(word)[0]]) for word in (*KINDS, *(tool.name for tool in tools))}
    best = max(openings, key=lambda word: openings[word] * KINDS.get(word, 1))
    if openings[REMARK] >= _LIKELY_REMARK and any(tool.name == best and tool.needs_request for tool in tools):
        best = REMARK
    return best, openings[best]


def read(decision: str, asked: str, tools: Sequence[ToolSpec], chance: float) -> Decision:
    """Read the calls from a decision on the text `asked`. `chance` is the probability of the decision's first word.

    After a look-up that the model was unsure of, it goes on to answer in its own words.
    """
    lines = decision.split("\n")
    calls = [line.partition(" ") for line in lines if line != QUESTION and not _is_from_an_example(line, asked)]
    if not calls:
        return Decision(kind=IMPOSSIBLE)
    only_looks_up = {name for name, _, _ in calls} <= read_only_names(tools)
    is_final = QUESTION not in lines and (chance >= _SURE or not only_looks_up)
    return Decision([ToolCall(new_call_id(), name, arguments, is_final) for name, _, arguments in calls])


def _is_from_an_example(call: str, asked: str) -> bool:
    """Whether a call would store the text of one of the prompt's examples, which has nothing to do with the message."""
    stored = json.loads(call.partition(" ")[2]).get("text", "")
    is_copied = any(text.fold(f'"text": "{stored}"') in text.fold(answer) for _, answer in prompts.examples("act"))
    return is_copied and set(text.terms(stored)).isdisjoint(text.terms(asked))


def _line(message: str, limit: int) -> str:
    return text.clip_tokens(" ".join(message.split()), limit)
