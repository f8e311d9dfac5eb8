"""The model's tools for named lists."""

from collections.abc import Sequence

from elroy_like import text
from elroy_like.agenda import lists
from elroy_like.agenda.lists import ListChange
from elroy_like.chat.tools.tool import Outcome, ToolContext
from elroy_like.index.hits import hit_of


def add_to_list(context: ToolContext, name: str, entries: Sequence[str] = ()) -> Outcome:
    """Put entries on a named list, or start a new list."""
    change = lists.add(context.space, name, entries, [context.message.id], context.author)
    english = 'I put {entries} on "{name}".' if change.entries else 'I started the list "{name}".'
    return _outcome(change, context.in_language(english, "已加入“{name}”：{entries}"))


def tick_off_list(context: ToolContext, entries: Sequence[str], name: str = "") -> Outcome:
    """Tick a list's entries that are bought or done."""
    change = lists.tick(context.space, name, entries, context.author)
    return _outcome(change, context.in_language('I ticked {entries} on "{name}".', "已在“{name}”勾掉：{entries}"))


def remove_from_list(context: ToolContext, entries: Sequence[str] = (), name: str = "", all: bool = False) -> Outcome:
    """Take entries off a list, or with `all`, empty it."""
    space, by = context.space, context.author
    change = lists.clear(space, name, by) if all and not entries else lists.remove(space, name, entries, by)
    return _outcome(change, context.in_language('I took {entries} off "{name}".', "已从“{name}”删除：{entries}"))


def show_list(context: ToolContext, name: str = "") -> Outcome:
    """Read a named list. With no name, read all lists."""
    wanted = lists.find(context.space, name) if name.strip() else None
    found = [wanted] if wanted else lists.open_lists(context.space)
    if name.strip() and not wanted:
        return Outcome(f"The user has no list of that name, and {len(found)} other lists.")
    parts = []
    for item in found:
        entries = [f"- {step.text}" for step in lists.entries(item) if not step.done]
        parts.append("\n".join([f"{item.title}:", *entries]) if entries else f'Nothing is open on "{item.title}".')
    return Outcome(
        f"Lists: {', '.join(item.id for item in found) or 'none'}.",
        hits=[hit_of(item.note, context.space.today()) for item in found if item.id not in context.in_context],
        report="\n\n".join(parts) or "You have no lists yet.",
    )


def has_entry(context: ToolContext, words: str) -> bool:
    """Whether an entry of any list has all of these words."""
    entries = [step.text for item in lists.open_lists(context.space) for step in lists.entries(item)]
    return any(text.overlap(words, entry) == 1 for entry in entries)


def _outcome(change: ListChange, report: str) -> Outcome:
    filled = report.format(entries=", ".join(change.entries), name=change.item.title)
    return Outcome(f"Done, in list {change.item.id}.", [change.receipt], report=filled)
