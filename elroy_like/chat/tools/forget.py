"""The model's tool for forgetting."""

import re

from elroy_like import text
from elroy_like.chat.tools.tool import Outcome, ToolContext
from elroy_like.errors import ElroyError
from elroy_like.memory import recall, relevance
from elroy_like.upkeep import forgetting
from elroy_like.upkeep.tracing import Wanted
from elroy_like.upkeep.wording import Subject
from elroy_like.vault.notes import Note
from elroy_like.vault.writing import Receipt

_FILLER = re.compile(r"我(?:跟你|和你)?(?:说过|说|告诉你)的?|关于|的事情?|这件事")
_VAGUE = frozenset(text.terms("thing stuff everything anything ever said told asked ask mentioned say"))
_SEARCHED = 24


def forget(context: ToolContext, about: str, ids: list[str] | None = None) -> Outcome:
    """Forget something, only when the user asks to. `about` names it in a few of their words; add any ids you know.
    The user sees what will go and confirms."""
    space = context.space
    subject = subject_of(about)
    wanted = Wanted(wording=Subject(subject) if subject else None)
    for key in ids or ():
        forgetting.want(wanted, space.catalogue.resolve(key))
    if wanted.wording:
        _add_near(context, subject, wanted)
    asking = context.message.id
    wanted.mentions.add(asking)  # it names the thing too
    plan = forgetting.plan_for(space, wanted)
    if not (plan.notes or plan.trims or plan.conversations or any(message.id != asking for message in plan.messages)):
        return _told("I found nothing about that in memory, so nothing was forgotten.")
    if not context.confirm("\n".join(["To forget:", *forgetting.preview(plan)])):
        return _told("That was not confirmed, so nothing was forgotten. /forget can do it by id or by exact words.")
    if plan.related and context.confirm("\n".join([*forgetting.offer(plan), "Those can go too."])):
        plan = forgetting.with_related(space, plan)
    receipt = forgetting.apply(space, plan)
    return _told("Forgotten. /undo brings it back, and /forget --purge erases it from history too.", receipt)


def subject_of(about: str) -> str:
    """The words that name something. Empty if none does."""
    subject = " ".join(word for word in _FILLER.sub(" ", about).split() if not _VAGUE.intersection(text.terms(word)))
    return subject if text.terms(subject) else ""


def _told(result: str, *receipts: Receipt) -> Outcome:
    return Outcome(result, receipts, reply=result)


def _add_near(context: ToolContext, subject: str, wanted: Wanted) -> None:
    """People seldom name a thing in the words that they told it in. A note of several facts is cut by words alone."""
    try:
        hits = recall.search(context.space, subject, _SEARCHED, ("memory", "agenda", "message"))
    except ElroyError as error:
        context.space.reporter.notice(f"The search failed, so only the very words were looked for. {error}")
        return
    for item in context.space.catalogue.items(hit.id for hit in hits if relevance.is_strong(hit)).values():
        if not isinstance(item, Note):
            wanted.mentions.add(item.id)
        elif len(text.sentences(item.body)) < 2 and "merged_from" not in item.fields:
            forgetting.want(wanted, item)
