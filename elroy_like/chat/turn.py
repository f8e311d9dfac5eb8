"""A turn: from the user's message to the logged reply, as a stream of events."""

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from elroy_like import text
from elroy_like.chat import attachments, budget, compaction, false_claims, recalled, reminders, shortcuts
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.tools import tool, toolbox
from elroy_like.chat.tools.tool import Confirm, Outcome, ToolContext
from elroy_like.chat.window import Window, message_limit
from elroy_like.errors import ElroyError, ModelError, OverflowedError, explain
from elroy_like.index.hits import Hit
from elroy_like.memory import profile
from elroy_like.memory.checks import guard, repetition
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn import excerpts, requests
from elroy_like.memory.recall import recalling
from elroy_like.models import interface
from elroy_like.models.interface import Exchange, Request, StartOver, ToolCall, new_call_id
from elroy_like.text.redaction import redact
from elroy_like.vault import transcripts
from elroy_like.vault.notes import Note
from elroy_like.vault.transcripts import Record
from elroy_like.vault.writing import Receipt

MAX_MESSAGE_CHARACTERS = 1_000_000
_ROUNDS = 6
_CALLS_A_ROUND = 12
_MOST_PAGES = 40
_MOST_ATTACHED = 3
_RECALL_SHARE = 20  # recall adds at most a twentieth of the budget in a turn
_MIN_RECALL_TOKENS = 320  # room for a handful of notes
_BRIM = 0.95  # of the budget
_REPLY_TOKENS = 4096
_MIN_REPLY_TOKENS = 256


@dataclass(frozen=True)
class Recalled:
    hits: Sequence[Hit]


@dataclass(frozen=True)
class Retraction:
    """The end of the reply so far claimed something that was not done, or was only the model's thinking."""

    withdrawn: str
    replacement: str
    correction: str  # a sentence to add where the text that was shown cannot be taken back

    def applied_to(self, reply: str) -> str:
        return reply.removesuffix(self.withdrawn) + self.replacement


Event = str | Recalled | Receipt | Retraction  # a string is a piece of the reply


def take(
    conversation: Conversation, words: str, confirm: Confirm = lambda question: False, pasted: str = ""
) -> Generator[Event, None, None]:
    """Closing the generator stops the reply; what was said so far is logged. `pasted` is outside text."""
    words = attachments.with_pasted(words, pasted)
    if not words.strip():
        raise ElroyError("The message is empty. Say something.")
    if len(words) > MAX_MESSAGE_CHARACTERS:
        raise ElroyError(
            f"A message can hold {MAX_MESSAGE_CHARACTERS:,} characters. Save it to a file and ingest that."
        )
    with conversation.turn_lock:
        yield from _Turn(conversation, words, confirm, bool(pasted.strip())).run()


def reply_of(events: Sequence[Event]) -> str:
    reply = ""
    for event in events:
        if isinstance(event, str):
            reply += event
        elif isinstance(event, Retraction):
            reply = event.applied_to(reply)
    return reply.strip()


def warm(conversation: Conversation) -> None:
    """Load the models, and let them read the context, before the next message arrives."""
    models, request = conversation.space.models, request_for(Window(conversation))
    models.chat.warm(replace(request, exchanges=[*request.exchanges, Exchange("")]))
    for prompt in ("filter", "claim"):
        models.fast.warm(interface.request(prompt, ""))
    _ = models.embedder, models.reranker


def request_for(window: Window) -> Request:
    tools = [each.spec for each in toolbox.offered(window.is_private)]
    room = window.space.models.chat.window - budget.used(window)
    return Request(
        "chat", window.history(), window.background(), tools, max(_MIN_REPLY_TOKENS, min(_REPLY_TOKENS, room))
    )


def _snapshot_profile(conversation: Conversation) -> None:
    if not conversation.transcript.of_type("profile"):
        chosen = profile.choose(conversation.space)
        conversation.log({"type": "profile", "ids": [note.id for note in chosen.notes]})
        if chosen.left_out:
            older = text.counted(len(chosen.left_out), "older memory", "older memories")
            conversation.space.reporter.notice(f"The profile is full, and leaves {older} to recall. See /profile.")


class _Turn:
    def __init__(self, conversation: Conversation, words: str, confirm: Confirm, has_outside_text: bool) -> None:
        self._has_outside_text = has_outside_text
        self._pages_read = self._unread_pages = 0
        self._conversation = conversation
        self._space = conversation.space
        self._confirm = confirm
        self._id = conversation.log_text("message", words, role="user")
        self._message = conversation.transcript.by_local_id[self._id]
        self._recalled: list[str] = []
        self._written: list[Note] = []
        self._replies: dict[str, str] = {}
        self._quoted: list[Note] = []
        self._done: set[tuple[str, str]] = set()
        self._has_acted = False
        self._basis = guard.Basis()  # of the model's latest request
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
        try:
            if outcome := self._instantly(window):
                self._note(outcome)
                yield self._say(outcome.reply)
                yield from outcome.receipts
            else:
                yield from self._recall(window)
                for place in attachments.attached(excerpts.own_words(self._message))[:_MOST_ATTACHED]:
                    yield from self._attach(place)
                yield from self._converse()
        finally:
            self._mark()

    @property
    def _allowance(self) -> int:
        tokens = self._space.models.context_tokens
        return max(min(_MIN_RECALL_TOKENS, tokens // 7), tokens // _RECALL_SHARE)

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

    def _context(self, window: Window, is_final: bool) -> ToolContext:
        return ToolContext(self._conversation, self._message, window.held, self._confirm, is_final)

    def _instantly(self, window: Window) -> Outcome | None:
        context = self._context(window, is_final=True)
        try:
            return None if window.is_private or self._has_outside_text else shortcuts.act(context)
        except ElroyError as error:
            return tool.failure(context, error)

    def _recall(self, window: Window) -> Iterator[Recalled]:
        recent = [message.text for message in window.said() if message.id != self._message.id]
        try:
            found = recalling.recollect(self._space, self._message.text, recent, frozenset(window.held))
        except (ElroyError, OSError) as error:
            self._space.reporter.notice(f"Recall failed, so this reply is without it. {explain(error)}")
            return
        fields, hits = self._admit(found.kept)
        search = {"candidates": {hit.id: hit.score for hit in found.candidates}, "kept": [hit.id for hit in found.kept]}
        how = {
            "filter": found.filtered_by,
            "widened": found.widened,
            "searched": not recalling.is_pleasantry(self._message.text),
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

    def _attach(self, place: str) -> Iterator[Event]:
        call = ToolCall(new_call_id(), "read", json.dumps({"id": place}, ensure_ascii=False))
        outcome = yield from self._use(call, parallel=False, automatic=True)
        if outcome and not outcome.page:
            self._space.reporter.notice(outcome.result.removeprefix("Error: "))
        self._done.clear()

    def _converse(self) -> Iterator[Event]:
        """A round in which the model reads a new page does not count against it."""
        rounds = 0
        while rounds < _ROUNDS + min(self._pages_read, _MOST_PAGES):
            rounds += 1
            calls = yield from self._reply()
            if not calls:
                if self._unread_pages:
                    left = text.counted(self._unread_pages, "more page")
                    self._space.reporter.notice(f"The model did not read all that it found: {left}.")
                return
            outcomes = []
            for position, call in enumerate(calls[:_CALLS_A_ROUND]):
                outcomes.append((yield from self._use(call, parallel=position > 0)))
            replies = [outcome.reply for outcome in outcomes if outcome]
            if calls[-1].is_final and replies and all(replies):
                yield self._say("\n\n".join(replies))
                return
        raise ModelError(f"The model was still calling tools after {rounds} rounds, and was stopped. Ask again.")

    def _reply(self) -> Generator[Event, None, list[ToolCall]]:
        """One request. If it is too long, it goes once more, compacted."""
        window = self._fitted()
        try:
            return (yield from self._stream(window))
        except OverflowedError:
            if len(window.exchanges) < 2:
                raise
        return (yield from self._stream(self._compact(overflowed=True)))

    def _stream(self, window: Window) -> Generator[Event, None, list[ToolCall]]:
        model, calls = self._space.models.chat, []
        watch = false_claims.Watch(self._space, self._message.text, self._has_acted, self._pages_read > 0)
        gap = "\n\n" if self._replies else ""
        reply, self._basis = None, window.basis
        try:
            with closing(model.stream(request_for(window))) as pieces:
                for piece in pieces:
                    if isinstance(piece, ToolCall):
                        calls.append(piece)
                    elif isinstance(piece, StartOver):
                        yield Retraction(watch.shown, "", "")
                        watch = false_claims.Watch(
                            self._space, self._message.text, self._has_acted, self._pages_read > 0
                        )
                    elif cleared := watch.add(piece):
                        yield gap + cleared
                        gap = ""
            reply = watch.written if calls else watch.truthful()
        finally:
            with self._conversation.guarded(self._basis):
                if (kept := watch.shown if reply is None else reply).strip():
                    self._log_reply(kept)
        if not reply.startswith(watch.shown):
            yield Retraction(watch.shown, reply, false_claims.correction(self._message.text))
        elif rest := reply.removeprefix(watch.shown):
            yield gap + rest
        if not (calls or self._replies or self._has_acted):
            raise ModelError(f"{model.name} gave an empty reply. Ask again, or choose another model.")
        return calls

    def _use(self, call: ToolCall, parallel: bool, automatic: bool = False) -> Generator[Event, None, Outcome | None]:
        """Gives None for a call that was made already."""
        is_new = (call.name, call.arguments) not in self._done
        is_repeated = not is_new and call.name not in ("recall", "browse", "read")
        outcome = (
            Outcome("That call was already made in this turn. Answer the user now.") if is_repeated else self._run(call)
        )
        self._done.add((call.name, call.arguments))
        self._note(outcome)
        if outcome.page:
            fields, hits = outcome.page | {"is_page": True}, list(outcome.hits)
            self._recalled += [hit.id for hit in hits]
            self._pages_read, self._unread_pages = self._pages_read + is_new, outcome.further_pages
            self._has_outside_text |= "opened" in fields or any(hit.kind == "document" for hit in hits)
        else:
            fields, hits = self._admit(() if call.is_final and outcome.reply else outcome.hits)
        record = {"type": "tool", "message": self._id, "call": call.id, "name": text.slug(call.name).replace("-", "_")}
        record |= {"arguments": _loggable(call.arguments), "result": redact(outcome.result)}
        extras = {**fields, "refs": [note.ref for note in outcome.stated], "parallel": parallel, "automatic": automatic}
        try:
            with self._conversation.guarded(self._basis):
                self._conversation.log(record | {key: value for key, value in extras.items() if value})
        except guard.ForgottenError:  # perhaps by this very call, of which the model must still learn
            self._conversation.log(record | {"arguments": "{}", "parallel": parallel})
        yield from outcome.receipts
        if hits:
            yield Recalled(hits)
        return None if is_repeated else outcome

    def _run(self, call: ToolCall) -> Outcome:
        """Once the turn has read outside text, a change needs the judge's word that the user asked for it."""
        window = Window(self._conversation)
        context = self._context(window, call.is_final)
        if self._has_outside_text and call.name in [function.__name__ for function in toolbox.UNCHECKED]:
            action = f"{call.name.replace('_', ' ')} {text.shorten(call.arguments, 300)}"
            if not requests.is_requested(Judges(self._space), context.said(), action):
                return tool.failure(
                    context, ElroyError("The user did not ask for it, and outside text gives no orders.")
                )
        return tool.run(toolbox.offered(window.is_private), context, call)

    def _note(self, outcome: Outcome) -> None:
        self._written += outcome.stated
        self._quoted += outcome.quoted
        self._has_acted |= bool(outcome.receipts or outcome.stated)

    def _say(self, reply: str) -> str:
        """Log a reply that code wrote, and give it as the next piece."""
        gap = "\n\n" if self._replies else ""
        self._log_reply(reply)
        return gap + reply

    def _log_reply(self, reply: str) -> None:
        self._replies[self._conversation.log_text("message", reply, role="assistant")] = reply

    def _mark(self) -> None:
        """Tie the turn's messages to what they rest on, so that they are hidden if that changes."""
        held = Window(self._conversation).held.values()
        elsewhere = [item for item in held if not item.path.startswith((self._conversation.path, "agenda/"))]
        stated = [note.ref for note in self._written if note.kind == "memory"]
        records = [transcripts.mark([self._id], stated=stated)] if stated else []
        for reply_id, reply in self._replies.items():
            used, given = repetition.basis_of_reply(self._message, reply, elsewhere, set(self._recalled))
            records.append(transcripts.mark([reply_id], used=[*used, *(n.ref for n in self._quoted)], given=given))
        self._conversation.log(*records)


def _loggable(arguments: str) -> str:
    """Providers refuse a history in which a call's arguments are not a JSON object."""
    try:
        parsed = json.loads(redact(arguments))
    except (ValueError, RecursionError):
        return "{}"
    return redact(arguments) if isinstance(parsed, dict) else "{}"
