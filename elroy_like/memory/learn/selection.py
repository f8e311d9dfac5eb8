"""Which messages are worth reading, and which must not be read."""

from collections.abc import Collection, Sequence

from elroy_like import text
from elroy_like.memory.checks.judges import Judges, Verdict
from elroy_like.memory.learn import excerpts, outcomes
from elroy_like.memory.learn.outcomes import Result
from elroy_like.vault.transcripts import Message, Transcript

_QUESTION_CHARACTERS = 160


class Sieve:
    """For one conversation. Each message is judged once."""

    def __init__(self, judges: Judges, transcript: Transcript, said: Sequence[Message]) -> None:
        self._judges = judges
        self._said = said
        self._users = [message for message in said if message.role == "user"]
        self._results: dict[str, Result | None] = {}  # None for a message that is worth reading
        self.surely_telling: set[Message] = set()  # those that left the judge in no doubt of their worth
        self._is_read = outcomes.read_messages(transcript)
        # What was kept private once stays so, whatever another model would say.
        for result in outcomes.PRIVATE:
            self._results |= dict.fromkeys(outcomes.with_result(transcript, result), result)

    def sift(self, batch: Sequence[Message]) -> dict[Message, Result | None]:
        """A request not to remember may point back or ahead, so it covers the message on either side too."""
        following = [each for each in self._beside(batch[-1]) if each.local_id not in self._is_read]
        self._judge([each for each in dict.fromkeys([*batch, *following]) if each.local_id not in self._results])
        for message in batch:
            beside = [self._results.get(each.local_id) for each in self._beside(message)]
            if Result.OPTED_OUT in beside and self._results[message.local_id] not in outcomes.PRIVATE:
                self._results[message.local_id] = Result.BESIDE_OPT_OUT
        return {message: self._results[message.local_id] for message in batch}

    def readable(self) -> list[Message]:
        """Without the private messages, and the replies to them."""
        found, is_private = [], False
        for message in self._said:
            if message.role == "user":
                is_private = self._results.get(message.local_id) in outcomes.PRIVATE
            if not is_private:
                found.append(message)
        return found

    def _beside(self, message: Message) -> list[Message]:
        position = self._users.index(message)
        return [each for each in self._users[max(0, position - 1) : position + 2] if each != message]

    def _judge(self, messages: Sequence[Message]) -> None:
        results: dict[str, Result | None] = {message.local_id: Result.NOT_OWN for message in messages}
        own = [message for message in messages if excerpts.own_words(message)]
        results |= {message.local_id: Result.NOTHING for message in own}
        # What is said to a coding agent is seldom about the user, and may be worth keeping all the same.
        worth = self._passing("worth", [message for message in own if not message.project])
        worth |= self._passing("lasting", [message for message in own if message.project])
        self.surely_telling.update(message for message, verdict in worth.items() if verdict is Verdict.SURE)
        results |= dict.fromkeys(message.local_id for message in worth)
        # One broad question clears most messages. A small model also says Yes to it for any sad or personal news.
        suspects = self._passing("private", worth)
        secrets = self._passing("secret", suspects)
        results |= {message.local_id: Result.SECRET for message in secrets}
        others = [message for message in suspects if message not in secrets]
        results |= {message.local_id: Result.OPTED_OUT for message in self._passing("opt_out", others)}
        self._results |= results

    def _passing(self, prompt: str, messages: Collection[Message]) -> dict[Message, Verdict]:
        if not messages:
            return {}
        window = excerpts.window_of(self._judges.space)
        questions = [
            (self._question_before(message) if prompt in ("worth", "lasting") else "")
            + excerpts.as_line(message, window)
            for message in messages
        ]
        verdicts = self._judges.ask(prompt, questions)
        return {message: verdict for message, verdict in zip(messages, verdicts, strict=True) if verdict}

    def _question_before(self, message: Message) -> str:
        """What a short message answers."""
        position = self._said.index(message)
        if not position or self._said[position - 1].role != "assistant" or not excerpts.is_short(message):
            return ""
        last = text.sentences(self._said[position - 1].text)[-1]
        return f"(Asked: {text.shorten(last, _QUESTION_CHARACTERS)}) " if last.endswith(("?", "？")) else ""
