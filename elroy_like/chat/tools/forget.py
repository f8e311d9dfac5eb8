"""The model's tool for forgetting."""

import re
from dataclasses import replace

from elroy_like import text
from elroy_like.chat.tools.tool import Outcome, ToolContext
from elroy_like.errors import ElroyError
from elroy_like.forget import plan as forgetting
from elroy_like.forget import preview
from elroy_like.forget.finding.matching import Subject
from elroy_like.forget.finding.tracing import Targets
from elroy_like.memory.checks import privacy
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn import excerpts
from elroy_like.memory.recall import recalling, relevance
from elroy_like.models.learning import KeepOut
from elroy_like.vault import unchecked
from elroy_like.vault.notes import Note
from elroy_like.vault.writing import Receipt

_FILLER = re.compile(r"我(?:跟你|和你)?(?:说过|说|告诉你)的?|关于|的事情?|这件事")
_VAGUE = frozenset(text.terms("thing stuff everything anything ever said told asked ask mentioned say"))
_SEARCHED_HITS = 24


def forget(context: ToolContext, about: str, ids: list[str] | None = None) -> Outcome:
    """Erase something from memory, only when the user asks to; not for cancelling. `about` names it in a few of their
    words; add any ids you know. The user sees what will go and confirms."""
    space = context.space
    if privacy.read_quickly(Judges(space), excerpts.own_words(context.message)) is not KeepOut.NOTHING:
        return _outcome("All right.")  # After the turn it is taken out with no commit. A forget would commit it first.
    unchecked.remove(space.vault, [context.message.id])
    subject = subject_of(about)
    # The message that asks names the thing too.
    wanted = Targets(mentions=frozenset([context.message.id]), matcher=Subject(subject) if subject else None)
    wanted = wanted.with_items(map(space.catalogue.resolve, ids or ()))
    if subject:
        wanted = _with_similar(context, subject, wanted)
    try:
        return _ask_and_forget(context, wanted, "To forget:")
    except forgetting.PlanGrewError:
        return _ask_and_forget(context, wanted, "More has been written meanwhile. To forget:")


def _ask_and_forget(context: ToolContext, wanted: Targets, heading: str) -> Outcome:
    plan = forgetting.make(context.space, wanted)
    other_messages = tuple(message for message in plan.removals.messages if message.id != context.message.id)
    if not replace(plan.removals, messages=other_messages):
        return _outcome("I found nothing about that in memory, so nothing was forgotten.")
    if not context.confirm("\n".join([heading, *preview.lines(plan.removals)])):
        return _outcome("That was not confirmed, so nothing was forgotten. /forget can do it by id or by exact words.")
    if plan.removals.related:
        wider = forgetting.with_related(context.space, plan)
        plan = wider if context.confirm("\n".join([*preview.offer(plan.removals), "Those can go too."])) else plan
    receipt = forgetting.apply(context.space, plan)
    return _outcome("Forgotten. /undo brings it back, and /forget --purge erases it from history too.", receipt)


def subject_of(about: str) -> str:
    """The words that name something. Empty if none does."""
    subject = " ".join(word for word in _FILLER.sub(" ", about).split() if not _VAGUE.intersection(text.terms(word)))
    return subject if text.terms(subject) else ""


def _outcome(result: str, *receipts: Receipt) -> Outcome:
    return Outcome(result, receipts, report=result)


def _with_similar(context: ToolContext, subject: str, wanted: Targets) -> Targets:
    """Add what a search finds, since people seldom name a thing in the words that they told it in."""
    try:
        hits = recalling.search(context.space, subject, _SEARCHED_HITS, ("memory", "agenda", "message"))
    except ElroyError as error:
        context.space.reporter.notice(f"The search failed, so only the very words were looked for. {error}")
        return wanted
    found = context.space.catalogue.items(hit.id for hit in hits if relevance.is_strong(hit)).values()
    notes = [item for item in found if isinstance(item, Note)]
    # A note of several facts is not forgotten whole. Only its sentences with the subject's words go.
    single_facts = [note for note in notes if len(text.sentences(note.body)) < 2 and "merged_from" not in note.fields]
    messages = {item.id for item in found if not isinstance(item, Note)}
    return replace(wanted, mentions=wanted.mentions | messages).with_items(single_facts)
