"""A turn: from the user's message to the logged reply, as a stream of events."""

import json
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

from elroy_like import text
from elroy_like.chat import budget, compaction, recall_tool, recalled, reminders, streams, toolbox, tools
from elroy_like.chat.agenda_tools import remind_me
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.memory_tools import remember_that
from elroy_like.chat.tools import Confirm, Outcome, Scene
from elroy_like.chat.window import Window, message_limit
from elroy_like.errors import ElroyError, ModelError, OverflowedError, RefusedError, explain
from elroy_like.index.hits import Hit
from elroy_like.memory import echoes, profile, recall
from elroy_like.models.chat import Judge, Request, ToolCall, new_call_id, request
from elroy_like.redact import redact
from elroy_like.vault import transcripts
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Record
from elroy_like.vault.writing import Receipt

MAX_MESSAGE_CHARACTERS = 1_000_000
_ROUNDS = 6
_CALLS_A_ROUND = 12
_RECALL_SHARE = 20  # recall adds at most a twentieth of the budget in a turn
_MIN_RECALL_TOKENS = 150  # or not even one note would fit
_BRIM = 0.95  # of the budget
_REPLY_TOKENS = 4096
_SMALL_REPLY_TOKENS = 600
_MIN_REPLY_TOKENS = 256


@dataclass(frozen=True)
class Recalled:
    hits: Sequence[Hit]


Event = str | Recalled | Receipt  # a string is a piece of the reply


def take(
    conversation: Conversation, words: str, confirm: Confirm = lambda question: False
) -> Generator[Event, None, None]:
    """Closing the generator stops the reply; what was said so far is logged."""
    if not words.strip():
        raise ElroyError("The message is empty. Say something.")
    if len(words) > MAX_MESSAGE_CHARACTERS:
        raise ElroyError(
            f"A message can hold {MAX_MESSAGE_CHARACTERS:,} characters. Save it to a file and ingest that."
        )
    with conversation.turn_lock:
        yield from _Turn(conversation, words, confirm).run()


def warm(conversation: Conversation) -> None:
    """Load the models, and have an embedded one read the context, before the next message arrives."""
    models = conversation.space.models
    if isinstance(models.chat, Judge):
        models.chat.warm(Request("chat", Window(conversation).messages()))
    if isinstance(models.fast, Judge):
        models.fast.warm(request("filter_one", ""))
    _ = models.embedder, models.reranker


def _snapshot_profile(conversation: Conversation) -> None:
    if not conversation.transcript.of_type("profile"):
        chosen = profile.choose(conversation.space)
        conversation.log({"type": "profile", "ids": [note.id for note in chosen.notes]})
        if chosen.left_out:
            conversation.space.reporter.notice(
                f"The profile is full: {len(chosen.left_out)} older memories are left to recall. See /profile."
            )


class _Turn:
    def __init__(self, conversation: Conversation, words: str, confirm: Confirm) -> None:
        self._conversation = conversation
        self._space = conversation.space
        self._confirm = confirm
        self._id = conversation.log_text("message", words, role="user")
        self._message = next(said for said in conversation.transcript.messages if said.local_id == self._id)
        self._recalled: list[str] = []
        self._written: list[Note] = []
        self._replies: dict[str, str] = {}
        self._done: set[tuple[str, str]] = set()
        if self._message.text != words:
            self._space.reporter.notice(
                "A key or card number in that message was redacted before it was logged or sent."
            )

    def run(self) -> Iterator[Event]:
        _snapshot_profile(self._conversation)
        if text.count_tokens(self._message.text) > message_limit(self._space):
            self._space.reporter.notice(
                "That message is long: it is stored whole, but the model reads only its start and end."
            )
        window = self._with_reminders(self._fitted(reserve=self._allowance))
        may_write = not self._conversation.private
        try:
            handled = may_write and not window.style.tools and self._by_code(toolbox.SHORTCUTS, window)
            if not handled:
                yield from self._recall(window)
                if window.style.small and not self._recalled:
                    handled = self._by_code([recall_tool.admit_ignorance], window)
            if handled:
                self._log_reply(handled.result)
                yield handled.result
                yield from handled.receipts
            else:
                yield from self._converse()
                if may_write and window.style.tools and not (self._done or window.transcript.of_type("tool")):
                    yield from self._stand_in(window)
        finally:
            self._mark()

    @property
    def _allowance(self) -> int:
        return max(_MIN_RECALL_TOKENS, self._space.models.context_tokens // _RECALL_SHARE)

    def _fitted(self, reserve: int = 0) -> Window:
        """Compaction belongs between turns. It happens here only if the request would not fit otherwise."""
        window = Window(self._conversation)
        if budget.used(window) + reserve <= _BRIM * self._space.models.context_tokens:
            return window
        return self._compact()

    def _compact(self, overflowed: bool = False) -> Window:
        compaction.compact(self._conversation, spare_last=True, overflowed=overflowed)
        return self._with_reminders(Window(self._conversation))  # the task card may have left with the older turns

    def _with_reminders(self, window: Window) -> Window:
        records = reminders.collect(self._space, window.transcript, window.records, self._message.text)
        self._conversation.log(*records)
        return Window(self._conversation) if records else window

    def _scene(self, window: Window) -> Scene:
        return Scene(self._conversation, self._message, window.held, self._confirm)

    def _by_code(self, shortcuts: Sequence[toolbox.Shortcut], window: Window) -> Outcome | None:
        scene = self._scene(window)
        try:
            outcome = next((outcome for shortcut in shortcuts if (outcome := shortcut(scene))), None)
        except ElroyError as error:
            return Outcome(explain(error))
        self._written += outcome.stated if outcome else ()
        return outcome

    def _stand_in(self, window: Window) -> Iterator[Receipt]:
        """Some servers drop the tools without a word, and their model then only says that it did what was asked."""
        if len(text.sentences(self._message.text)) > 1:
            return  # it may be no more than a manner of speaking
        asks_back = "".join(self._replies.values()).rstrip().endswith(("?", "？"))  # perhaps for a reminder's time
        outcome = self._by_code([remember_that] if asks_back else [remember_that, remind_me], window)
        if outcome and not (outcome.receipts or outcome.stated):
            self._space.reporter.notice(outcome.result)
        yield from outcome.receipts if outcome else ()

    def _recall(self, window: Window) -> Iterator[Recalled]:
        recent = [message.text for message in window.said() if message.id != self._message.id]
        try:
            found = recall.recollect(self._space, self._message.text, recent, frozenset(window.held))
        except (ElroyError, OSError) as error:
            self._space.reporter.notice(f"Recall failed, so this reply is without it. {explain(error)}")
            return
        fields, hits = self._admit(found.kept)
        search = {"candidates": {hit.id: hit.score for hit in found.candidates}, "kept": [hit.id for hit in found.kept]}
        how = {
            "filter": found.filtered_by,
            "widened": found.widened,
            "searched": not recall.is_pleasantry(self._message.text),
        }
        self._conversation.log(
            {"type": "recall", "message": self._id, "call": new_call_id(), **fields, **search, **how}
        )
        if hits:
            yield Recalled(hits)

    def _admit(self, hits: Sequence[Hit]) -> tuple[Record, list[Hit]]:
        fields = recalled.record_of(hits, self._space.catalogue.items(hit.id for hit in hits), self._allowance)
        self._recalled += fields["ids"]
        return fields, [hit for hit in hits if hit.id in fields["ids"]]

    def _converse(self) -> Iterator[Event]:
        for _ in range(_ROUNDS):
            calls = yield from self._reply()
            if not calls:
                return
            for position, call in enumerate(calls[:_CALLS_A_ROUND]):
                yield from self._use(call, parallel=position > 0)
        raise ModelError(f"The model was still calling tools after {_ROUNDS} rounds, and was stopped. Ask again.")

    def _reply(self) -> Generator[Event, None, list[ToolCall]]:
        """One request. If it is refused, it goes again in a plainer style; if it is too long, once more, compacted."""
        window = self._fitted()
        overflowed = False
        refusals: list[Record] = []
        while True:
            try:
                calls = yield from self._stream(window)
            except RefusedError:
                if not window.style.tools:
                    raise
                synthetic = window.style.synthetic and any(
                    r["type"] == "recall" and r.get("ids") for r in window.records
                )
                what = "synthetic" if synthetic else "tools"
                refusals.append({"type": "refusal", "model": self._space.models.chat.name, "what": what})
            except OverflowedError:
                if overflowed or len(window.exchanges) < 2:
                    raise
                overflowed = True
                self._compact(overflowed=True)
            else:
                self._conversation.log(*refusals)  # only now is it known that the style was the cause
                return calls
            window = Window(self._conversation, refusals)

    def _stream(self, window: Window) -> Generator[Event, None, list[ToolCall]]:
        model = self._space.models.chat
        offered = toolbox.offered(window)
        most = _SMALL_REPLY_TOKENS if window.style.small else _REPLY_TOKENS
        limit = max(_MIN_REPLY_TOKENS, min(most, model.window - budget.used(window)))
        request = Request("chat", window.messages(), [tool.schema for tool in offered], limit)
        reply, calls = "", []
        try:
            for piece in streams.clean(model.stream(request), [tool.name for tool in offered]):
                if isinstance(piece, ToolCall):
                    calls.append(piece)
                else:
                    separator = "\n\n" if self._replies and not reply else ""
                    reply += piece
                    yield separator + piece
        finally:
            if reply.strip():
                self._log_reply(reply)
        if not (reply.strip() or calls or self._replies or self._done):
            raise ModelError(f"{model.name} gave an empty reply. Ask again, or choose another model.")
        return calls

    def _use(self, call: ToolCall, parallel: bool) -> Iterator[Event]:
        if (call.name, call.arguments) in self._done and call.name != "recall":
            outcome = Outcome("That call was already made in this turn. Answer the user now.")
        else:
            window = Window(self._conversation)
            outcome = tools.run(toolbox.offered(window), self._scene(window), call)
        self._done.add((call.name, call.arguments))
        self._written += outcome.stated
        fields, hits = self._admit(outcome.hits)
        record = {"type": "tool", "message": self._id, "call": call.id, "name": text.slug(call.name).replace("-", "_")}
        record |= {"arguments": _loggable(call.arguments), "result": redact(outcome.result)}
        extras = {**fields, "refs": [note.ref for note in outcome.stated], "parallel": parallel}
        self._conversation.log(record | {key: value for key, value in extras.items() if value})
        yield from outcome.receipts
        if hits:
            yield Recalled(hits)

    def _log_reply(self, reply: str) -> None:
        self._replies[self._conversation.log_text("message", reply, role="assistant")] = reply

    def _mark(self) -> None:
        """Tie the turn's messages to what they rest on, so that they are hidden if that changes."""
        held = Window(self._conversation).held
        stated = [note.ref for note in self._written if note.kind == "memory"]
        records = [transcripts.mark([self._id], stated=stated)] if stated else []
        for reply_id, reply in self._replies.items():
            used = [self._message.id]
            for item in held.values():
                content = item.body if isinstance(item, Note) else item.text
                elsewhere = item.path != self._conversation.path and not item.path.startswith("agenda/")
                if elsewhere and (item.id in self._recalled or echoes.repeats(content, reply)):
                    used.append(item.ref if isinstance(item, Note) else item.id)
            records.append(transcripts.mark([reply_id], used=used))
        self._conversation.log(*records)


def _loggable(arguments: str) -> str:
    """Providers refuse a history in which a call's arguments are not a JSON object."""
    try:
        parsed = json.loads(redact(arguments))
    except (ValueError, RecursionError):
        return "{}"
    return redact(arguments) if isinstance(parsed, dict) else "{}"
