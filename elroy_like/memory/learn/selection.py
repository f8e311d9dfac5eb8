"""Choosing what the model reads: the messages that are worth it and not private, and the memories beside them."""

from collections.abc import Collection, Sequence

from elroy_like import text
from elroy_like.memory.checks import privacy
from elroy_like.memory.checks.judges import Judges, Verdict
from elroy_like.memory.learn import excerpts, outcomes
from elroy_like.memory.learn.outcomes import Outcome, Result
from elroy_like.memory.learn.state import RunState
from elroy_like.vault.notes import Note, name_key
from elroy_like.vault.records import ToolRecord
from elroy_like.vault.transcripts import Message, Transcript

_QUESTION_CHARACTERS = 160
_MOST_KNOWN = 24
_WINDOW_WITHOUT_KNOWN = 8000  # A window of up to so many tokens gets no known memories,
_WINDOW_FOR_A_KNOWN = 1000  # and a larger one gets one for every so many more.


class Selector:
    """Picks the messages to read from one conversation. Each message is judged once."""

    def __init__(self, judges: Judges, transcript: Transcript, visible: Sequence[Message]) -> None:
        self._judges = judges
        self._visible = visible
        self._user_messages = [message for message in visible if message.role == "user"]
        self._results: dict[str, Result | None] = {}  # None for a message that is worth reading
        self._surely_worth: set[Message] = set()
        # The local ids of the requests that changed the agenda or a list.
        self.carried_out = frozenset(call.message for call in transcript.of_type(ToolRecord) if call.changed_agenda)
        self._already_read = outcomes.read_messages(transcript)
        # What was kept private once stays so, whatever another model would say.
        for result in outcomes.PRIVATE:
            self._results |= dict.fromkeys(outcomes.with_result(transcript, result), result)

    def select(self, batch: Sequence[Message]) -> tuple[list[Message], list[Outcome]]:
        """The messages to read, and the outcomes of the others."""
        # A request not to remember may point back, so the message after the batch is judged with it.
        following = self._user_messages[self._user_messages.index(batch[-1]) + 1 :][:1]
        following = [other for other in following if other.local_id not in self._already_read]
        self._judge([other for other in [*batch, *following] if other.local_id not in self._results])
        skipped = [Outcome(message.local_id, why) for message in batch if (why := self._results[message.local_id])]
        return [message for message in batch if not self._results[message.local_id]], skipped

    def surely_holds_fact(self, messages: Sequence[Message]) -> bool:
        return not self._surely_worth.isdisjoint(messages)

    def readable(self) -> list[Message]:
        """The conversation without its private messages and the replies to them."""
        found, is_private = [], False
        for message in self._visible:
            if message.role == "user":
                is_private = self._results.get(message.local_id) in outcomes.PRIVATE
            if not is_private:
                found.append(message)
        return found

    def _judge(self, messages: Sequence[Message]) -> None:
        results: dict[str, Result | None] = {message.local_id: Result.NOT_OWN for message in messages}
        own = [message for message in messages if excerpts.own_words(message)]
        results |= {message.local_id: Result.NOTHING for message in own}
        # What is said to a coding agent is seldom about the user, and may be worth keeping all the same.
        worth = self._affirmed("worth", [message for message in own if not message.project])
        worth |= self._affirmed("lasting", [message for message in own if message.project])
        self._surely_worth.update(message for message, verdict in worth.items() if verdict is Verdict.SURE)
        results |= dict.fromkeys(message.local_id for message in worth)
        self._results |= results
        window = excerpts.window_of(self._judges.space)
        readings = privacy.read(self._judges, [excerpts.as_line(message, window) for message in worth])
        for message, keep_out in zip(worth, readings, strict=True):
            for other in privacy.reach(keep_out, message, self._user_messages):
                is_own = other == message
                self._results[other.local_id] = outcomes.OF_KEEPING_OUT[keep_out] if is_own else Result.BESIDE_OPT_OUT

    def _affirmed(self, prompt: str, messages: Collection[Message]) -> dict[Message, Verdict]:
        if not messages:
            return {}
        window = excerpts.window_of(self._judges.space)
        questions = [self._question_before(message) + excerpts.as_line(message, window) for message in messages]
        verdicts = self._judges.ask(prompt, questions)
        return {message: verdict for message, verdict in zip(messages, verdicts, strict=True) if verdict}

    def _question_before(self, message: Message) -> str:
        """The assistant's question that a short message answers, as a prefix for the judge."""
        position = self._visible.index(message)
        if not position or self._visible[position - 1].role != "assistant" or not excerpts.is_short(message):
            return ""
        last = text.sentences(self._visible[position - 1].text)[-1]
        return f"(Asked: {text.shorten(last, _QUESTION_CHARACTERS)}) " if last.endswith(("?", "？")) else ""


def known_memories(run: RunState, excerpt: excerpts.Excerpt) -> list[Note]:
    """The memories that help to read an excerpt: each message's nearest, then each one's second nearest, and so on."""
    most = min(_MOST_KNOWN, (excerpt.window - _WINDOW_WITHOUT_KNOWN) // _WINDOW_FOR_A_KNOWN)
    if most <= 0 or not run.planner.has_live_notes:
        return []
    ranked: list[tuple[int, Note]] = []
    for message in excerpt.targets:
        projects = [name_key(message.project)] if message.project else []
        nearest = run.planner.neighbours.nearest(excerpts.as_line(message, excerpt.window), most, projects)
        ranked += enumerate(note for note, _ in nearest)
    return list({note.id: note for _, note in sorted(ranked, key=lambda pair: pair[0])}.values())[:most]
