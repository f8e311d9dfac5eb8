"""The model's own `recall`, and the answer that code gives a small model's user when there is nothing to recall."""

import re

from elroy_like import text
from elroy_like.chat.tools import Outcome, Scene
from elroy_like.memory import recall as recalling
from elroy_like.memory import relevance
from elroy_like.vault.notes import Note

_ABOUT_THE_PAST = re.compile(
    r"\W*(?:(?:what|when|where|who) (?:did|have) (?:i|we) (?:say|said|tell|told|mention)|do you (?:remember|recall)"
    r"|what do you (?:know|remember) about (?:me|my)\b|(?:what|who|where|when)(?:['’]s| is| are| was) my\b"
    r"|where (?:do|did) i (?:live|work)|你还?记得|我(?:说过|跟你说))",
    re.IGNORECASE,
)
_ASKING_WORDS = frozenset(text.terms("say said tell told mention remember recall know"))


def recall(scene: Scene, query: str) -> Outcome:
    """Search the user's memories, agenda, documents and past conversations. Relevant ones are already recalled for
    each message, so use this only to look for something else."""
    hits = relevance.plausible(
        scene.space, recalling.search(scene.space, query, 12, without=frozenset([scene.message.id]))
    )
    new = [hit for hit in hits if hit.id not in scene.held]
    if new:
        return Outcome("", hits=new)
    return Outcome("Nothing more: what matches is already above. Answer with that." if hits else "Nothing matches.")


def admit_ignorance(scene: Scene) -> Outcome | None:
    """With nothing in front of it, a small model invents what the user once said."""
    if not _ABOUT_THE_PAST.match(scene.message.text):
        return None
    subject = set(text.terms(scene.message.text)) - _ASKING_WORDS
    for item in scene.held.values():
        if isinstance(item, Note) or (item.role != "assistant" and not _ABOUT_THE_PAST.match(item.text)):
            content = f"{item.name} {item.body}" if isinstance(item, Note) else item.text
            if not subject or subject.intersection(text.terms(content)):
                return None
    return Outcome(
        "我的记忆里没有这件事。" if text.is_unspaced(scene.message.text) else "I have nothing in memory about that."
    )
