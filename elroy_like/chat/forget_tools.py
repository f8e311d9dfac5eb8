"""Forgetting in a chat: the model's tool, and "forget what I told you about…" for a model that has no tools."""

import re

from elroy_like import text
from elroy_like.chat.tools import Outcome, Scene
from elroy_like.errors import ElroyError
from elroy_like.memory import recall, relevance
from elroy_like.upkeep import forgetting
from elroy_like.upkeep.tracing import Wanted
from elroy_like.upkeep.wording import Subject
from elroy_like.vault.notes import Note

_FORGET = re.compile(
    r"\W*(?:(?:please|now|ok|okay|can you|could you|i want you to),? )*forget,? "
    r"(?:(?:what|everything|all|anything)(?: that)?(?: (?:i|we|you)\b[\w'’ ]{0,30}?)? about |about |that )?(?P<en>.+?)"
    r"(?:,? please)?\W*"
    r"|\W*(?:请|帮我)*(?:(?:忘掉|忘记)(?!了)(?P<zh>.+?)|把(?P<ba>.+?)(?:忘掉|忘了|忘记))吧?\W*",
    re.IGNORECASE | re.DOTALL,
)
_FILLER = re.compile(r"我(?:跟你|和你)?(?:说过|说|告诉你)的?|关于|的事情?|这件事")
_VAGUE = frozenset(text.terms("thing stuff everything anything ever said told asked ask mentioned say"))
_SEARCHED = 24


def forget(scene: Scene, about: str, ids: list[str] | None = None) -> Outcome:
    """Forget something, only when the user asks to. `about` names it in a few of their words; add any ids you know.
    The user sees what will go and confirms."""
    space = scene.space
    subject = " ".join(word for word in _FILLER.sub(" ", about).split() if not _VAGUE.intersection(text.terms(word)))
    wanted = Wanted(wording=Subject(subject) if text.terms(subject) else None)
    for key in ids or ():
        forgetting.want(wanted, space.catalogue.resolve(key))
    if wanted.wording:
        _add_near(scene, subject, wanted)
    asking = scene.message.id
    wanted.mentions.add(asking)  # it names the thing too
    plan = forgetting.plan_for(space, wanted)
    if not (plan.notes or plan.trims or plan.conversations or any(message.id != asking for message in plan.messages)):
        return Outcome("I found nothing about that in memory, so nothing was forgotten.")
    if not scene.confirm("\n".join(["To forget:", *forgetting.preview(plan)])):
        return Outcome("That was not confirmed, so nothing was forgotten. /forget can do it by id or by exact words.")
    if plan.related and scene.confirm("\n".join([*forgetting.offer(plan), "Those can go too."])):
        plan = forgetting.with_related(space, plan)
    receipt = forgetting.apply(space, plan)
    return Outcome("Forgotten. /undo brings it back, and /forget --purge erases it from history too.", [receipt])


def forget_that(scene: Scene) -> Outcome | None:
    """A bare "forget it" names nothing, and is only a manner of speaking."""
    match = _FORGET.fullmatch(scene.message.text)
    about = (match["en"] or match["zh"] or match["ba"]) if match else ""
    return forget(scene, about) if set(text.terms(about)) - _VAGUE else None


def _add_near(scene: Scene, subject: str, wanted: Wanted) -> None:
    """People seldom name a thing in the words that they told it in. A note of several facts is cut by words alone."""
    try:
        hits = recall.search(scene.space, subject, _SEARCHED, ("memory", "agenda", "message"))
    except ElroyError as error:
        scene.space.reporter.notice(f"The search failed, so only the very words were looked for. {error}")
        return
    for item in scene.space.catalogue.items(hit.id for hit in hits if relevance.is_strong(hit)).values():
        if not isinstance(item, Note):
            wanted.mentions.add(item.id)
        elif len(text.sentences(item.body)) < 2 and "merged_from" not in item.fields:
            forgetting.want(wanted, item)


TOOLS = (forget,)
SHORTCUTS = (forget_that,)
