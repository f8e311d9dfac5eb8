"""Conversations to learn from, and a scripted model's proposals."""

import itertools

from provider import verdicts

from elroy_like.memory.learn import run as learning

_numbers = itertools.count()


def proposal(text, quote=None, **fields):
    return {"text": text, "quote": quote or text, **fields}


class Learner:
    def __init__(self, me, space, provider):
        self.me, self.space, self.provider = me, space, provider

    def hear(self, said, *proposals, at="2026-03-12T10:00:00+00:00"):
        """A conversation (one message, or several by turns), learned from with these proposals."""
        self.name = f"{at[:10]}-c{next(_numbers):05}"
        self.me.conversation(self.name, at, *([said] if isinstance(said, str) else said))
        self.provider.defaults["learn"] = {"memories": list(proposals)}
        return learning.learn(self.space)

    def judge(self, prompt, *yes, unsure=()):
        """From now on this judge says Yes to the questions that hold one of these texts."""
        self.provider.defaults[prompt] = verdicts(yes, unsure)

    def results(self, message="m1"):
        """What `why` says came of a message of the last conversation."""
        return [lesson["result"] for lesson in self.me.json("why", f"{self.name}#{message}")["learned"]]

    def notes(self, *statuses):
        self.space.catalogue.refresh()
        return self.space.catalogue.notes("memory", statuses)

    def bodies(self, *statuses):
        return sorted(note.body for note in self.notes(*statuses))
