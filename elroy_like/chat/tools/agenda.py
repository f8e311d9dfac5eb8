"""The model's tools for reminders, events, goals and named lists."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import Literal

from elroy_like import text
from elroy_like.agenda import actions, descriptions, items, listing, lists, schedule_fields
from elroy_like.agenda.actions import ItemChange
from elroy_like.agenda.items import Item
from elroy_like.agenda.lists import ListChange
from elroy_like.agenda.schedule_fields import NewTime
from elroy_like.chat.tools import journal
from elroy_like.chat.tools.tool import Outcome, ToolContext
from elroy_like.errors import ElroyError
from elroy_like.index.hits import hit_of
from elroy_like.memory import store
from elroy_like.memory.checks.judges import line
from elroy_like.text import capitalised
from elroy_like.times import finding, periods
from elroy_like.times.days import Period
from elroy_like.times.errors import TimeError
from elroy_like.vault.notes import Note

_MOST_LISTED = 25


def add_agenda_item(
    context: ToolContext,
    text: str,
    at: str = "",
    every: str = "",
    on_topic: str = "",
    steps: Sequence[str] = (),
    memory_ids: Sequence[str] = (),
    alarm: str = "",
    kind: Literal["reminder", "task", "deadline", "event"] = "reminder",
) -> Outcome:
    """Add a reminder, event, to-do or goal. Give `at` (a time or a range) and `every` in the user's words; never work
    out dates. `on_topic`: ring when the user mentions this. `memory_ids`: memories that it relies on. `alarm`:
    how long before to ring too. Only an event, which one attends, is never overdue."""
    cited = [context.in_context.get(key) for key in memory_ids]
    refs = [note.ref for note in cited if isinstance(note, Note) and note.kind == "memory"]
    if not (every or on_topic or steps or alarm) and (existing := _same_open_item(context, text, at)):
        title = existing.title
        report = context.in_language(f'"{title}" is on your agenda already.', f"“{title}”已经在日程里了。")
        return Outcome(f"It is there already, as {existing.id}.", stated=[existing], report=report)
    title, sources = capitalised(text), [context.message.id]
    added = actions.add(
        context.space,
        title,
        at,
        every,
        on_topic,
        steps,
        refs,
        sources,
        context.author,
        guess=True,
        alarms=[alarm] if alarm else (),
        is_event=kind == "event",
    )
    return _outcome(context, f"Added as {added.item.id}.", added, _confirmation(context, added))


def finish_agenda_item(context: ToolContext, id: str, on: str = "") -> Outcome:
    """Mark an item as done, when the user has done it. A repeating one moves on. Any `id` may be words of the title,
    and any `on` names the day or week of the one occurrence that is meant."""
    return _close(context, id, on, cancel=False)


def cancel_agenda_item(context: ToolContext, id: str, on: str = "") -> Outcome:
    """Cancel, delete or remove a reminder or event, or skip it `on` one day."""
    return _close(context, id, on, cancel=True)


def reopen_agenda_item(context: ToolContext, id: str, on: str = "") -> Outcome:
    """Bring back an item, or an occurrence, that was finished or cancelled."""
    item = _find(context, id, "Reopen “{}”", items.reopenable(context.space))
    opened = actions.reopen(context.space, item, on, context.author)
    due = f", for {_due(context, opened)}" if opened.due and not on else ""
    return _outcome(context, "Reopened.", opened, f'"{item.title}" is open again{due}.')


def change_agenda_item(
    context: ToolContext,
    id: str,
    title: str = "",
    at: str = "",
    later_by: str = "",
    earlier_by: str = "",
    lasts: str = "",
    ends_at: str = "",
    longer_by: str = "",
    every: str = "",
    on_topic: str = "",
    snooze_until: str = "",
    alarm: str = "",
    on: str = "",
) -> Outcome:
    """Reword, move, lengthen or snooze an item. `lasts`, `alarm` and each `_by` are such as "2 hours"."""
    space, results = context.space, []
    item = _find(context, id, "Change the reminder “{}”")
    new_time = NewTime(at, every, later_by, earlier_by, lasts, ends_at, longer_by)
    if snooze_until and not new_time:  # First, since a change that is made must not be reported as failed.
        results.append(actions.snooze(space, item, snooze_until, context.author, guess=True))
        item = results[0].item
    if title or new_time or on_topic or alarm or not results:
        alarms, day = [alarm] if alarm else [], _if_it_repeats(item, on)
        results.append(actions.change(space, item, title, new_time, on_topic, context.author, True, alarms, day))
        item = results[-1].item
    last = results[-1]
    once = ", only this once" if last.occurrence else _more(item)
    report = (
        f'"{item.title}" is now set for {_due(context, last)}{once}.' if last.due else f'It now reads "{item.title}".'
    )
    return replace(_outcome(context, "Changed.", last, report), receipts=[change.receipt for change in results])


def record_progress(
    context: ToolContext,
    id: str,
    done_steps: Sequence[str | int] = (),
    new_steps: Sequence[str] = (),
    update: str = "",
    decision: str = "",
) -> Outcome:
    """Tick a goal's steps (by number or words), add steps, or log an update or a decision."""
    item, done = _find(context, id, "Record progress on “{}”"), [str(step) for step in done_steps]
    saved = actions.progress(context.space, item, done, new_steps, update, decision, context.author)
    return Outcome("Recorded.", [saved.receipt], report=f'I recorded that under "{item.title}".')


def show_agenda(context: ToolContext, period: str = "") -> Outcome:
    """List open reminders, events and to-dos, and dated memories. `period` is in the user's words."""
    space, today = context.space, context.space.today()
    asked = _asked_about(period, space.now()) if period.strip() else None
    if asked and asked.last < today and not listing.agenda(space, None, asked.last):
        return journal.look_back(context, (asked.first, asked.last))
    # From today on, what is overdue is listed too.
    rows = listing.agenda(space, asked.first if asked and asked.first > today else None, asked.last if asked else None)
    # What has no date is still to be done this week or month, even on its last day.
    if asked and asked.first <= today <= asked.last and asked.first < asked.last:
        rows += [row for row in listing.agenda(space) if not (row.due or row.item.problem or lists.is_list(row.item))]
    first, last = (asked.first, asked.last) if asked else (today, today + listing.SOON)
    dated = _dated_memories(context, first, last)[:_MOST_LISTED]
    shown, left_out = rows[:_MOST_LISTED], max(0, len(rows) - _MOST_LISTED)
    # The result is logged, so it names items by id, and their text comes with the hits.
    result, report = [], []
    for row in shown:
        due = descriptions.absolute(row.due, space.settings.zone) if row.due else "no date"
        result.append(f"{row.item.id}: {due}, {row.status}")
        title = text.shorten(row.item.title, 100)
        report.append(f"- {descriptions.relative(row.due, space.now())}: {title}" if row.due else f"- {title}")
    result += [f"{note.id}: a memory that names a day in that period" for note in dated]
    if left_out:
        result.append(f"{left_out} more; ask for a shorter period.")
        report.append(f"- and {left_out} more in /agenda")
    report += [f"- {text.shorten(note.body, 160)} (from memory)" for note in dated]
    notes = {note.id: note for note in (*(row.item.note for row in shown), *dated) if note.id not in context.in_context}
    span = f" for {' to '.join(dict.fromkeys(map(descriptions.day, (first, last))))}" if asked else ""
    return Outcome(
        "\n".join(result) or "Nothing is on the agenda.",
        hits=[hit_of(note, today) for note in notes.values()],
        quoted=dated,
        report="\n".join(report) or context.in_language(f"Nothing is on your agenda{span}.", "日程上没有安排。"),
    )


def _asked_about(words: str, now: datetime) -> Period:
    """One period, or the one that spans several, as in "today and tomorrow"."""
    try:
        return periods.read(words, now)
    except TimeError:
        if len(named := finding.days_named(words, now.date())) < 2:
            raise
        return Period(min(each.first for each in named), max(each.last for each in named))


def _same_open_item(context: ToolContext, title: str, at: str) -> Note | None:
    """An open item with this title and this time. A model may act on a remark, and again on the request after it."""
    found = context.space.catalogue.notes("agenda", ["open"])
    if alike := [note for note in found if text.words(note.title) == text.words(title)]:
        with suppress(TimeError):
            due = schedule_fields.for_new_item(context.space, at, "", context.author, guess=True).get("due")
            return next((note for note in alike if note.get_date("due") == due), None)
    return None


def _if_it_repeats(item: Item, on: str) -> str:
    """A model may name the day of an item that has only one."""
    return on if item.schedule and (item.schedule.repeats or item.schedule.after_done) else ""


def _more(item: Item) -> str:
    """An item's repetition and alarms, as the end of a sentence."""
    rule = descriptions.repetition(item.schedule) if item.schedule else ""
    return (f", then {rule}" if rule else "") + (f". It {descriptions.alarms(item.alarms)}" if item.alarms else "")


def _close(context: ToolContext, wanted: str, on: str, cancel: bool) -> Outcome:
    try:
        item = _find(context, wanted, "Take “{}” off the agenda")
    except ElroyError:
        if not _has_entry(context, wanted):
            raise
        return (remove_from_list if cancel else tick_off_list)(context, [wanted])
    closed = actions.finish(context.space, item, cancel, context.author, _if_it_repeats(item, on))
    following = f" The next is on {_due(context, closed)}." if closed.due else ""
    only = f" on {descriptions.day(closed.occurrence)}" if closed.occurrence else ""
    report = f'"{item.title}" is {"done" if not cancel else "skipped" if only else "cancelled"}{only}.{following}'
    return _outcome(context, "Cancelled." if cancel else "Done.", closed, report)


def _dated_memories(context: ToolContext, first: date, last: date) -> list[Note]:
    """The memories that name a day in this period, in the order of those days."""
    found = []
    for note in (note for note in store.live(context.space) if not note.journal_day):
        named = finding.days_named(note.body[:500], note.day)
        if days := [period.first for period in named if period.first <= last and period.last >= first]:
            found.append((min(days), note))
    return [note for _, note in sorted(found, key=lambda pair: pair[0])]


def _find(context: ToolContext, wanted: str, action: str, among: Sequence[Item] | None = None) -> Item:
    """The item that the model means. `action` words the change with a place for its title, for a judge to confirm."""
    try:
        return items.find(context.space, wanted, among)
    except ElroyError:
        among = items.open_items(context.space) if among is None else among
        if close := text.closest(wanted, among, lambda item: item.title):
            return close
        # People seldom name an item in its own words: "rang the vet" finishes "Ring the vet about Biscuit".
        loose = text.closest(wanted, among, lambda item: item.title, least_share=0)
        if loose and context.asks_for(action.format(line(loose.title)), or_confirms=True):
            return loose
        raise


def _confirmation(context: ToolContext, added: ItemChange) -> str:
    title = added.item.title
    if added.due:
        due = _due(context, added)
        return context.in_language(f'"{title}" is set for {due}{_more(added.item)}.', f"好的，{due} 提醒你：{title}。")
    if added.item.cue:
        situation = descriptions.situation(added.item.cue)
        return context.in_language(f'I\'ll bring up "{title}" {situation}.', f"好的，到时候我会提醒你：{title}。")
    return context.in_language(
        f'"{title}" is on your agenda. With no time, it won\'t ring.', f"“{title}”已加入日程。没有说时间，所以不会响。"
    )


def _due(context: ToolContext, changed: ItemChange) -> str:
    if not changed.due:
        return ""
    ends = changed.item.schedule.ends(changed.due) if changed.item.schedule else None
    return descriptions.start_and_end(changed.due, ends, context.space.settings.zone)


def _outcome(context: ToolContext, result: str, changed: ItemChange, report: str) -> Outcome:
    result += f" Due {_due(context, changed)}." if changed.due else ""
    result += " It clashes with the items below. Tell the user." if changed.clashes else ""
    return Outcome(
        result,
        [changed.receipt],
        hits=[hit_of(row.item.note, context.space.today()) for row in changed.clashes],
        report=" ".join([report, *changed.clash_lines(context.space.settings.zone)]),
    )


def add_to_list(context: ToolContext, name: str, entries: Sequence[str] = ()) -> Outcome:
    """Put entries on a named list, or start a new list."""
    change = lists.add(context.space, name, entries, [context.message.id], context.author)
    english = 'I put {entries} on "{name}".' if change.entries else 'I started the list "{name}".'
    return _list_outcome(change, context.in_language(english, "已加入“{name}”：{entries}"))


def tick_off_list(context: ToolContext, entries: Sequence[str], name: str = "") -> Outcome:
    """Tick a list's entries that are bought or done."""
    change = lists.tick(context.space, name, entries, context.author)
    return _list_outcome(change, context.in_language('I ticked {entries} on "{name}".', "已在“{name}”勾掉：{entries}"))


def remove_from_list(context: ToolContext, entries: Sequence[str] = (), name: str = "", all: bool = False) -> Outcome:
    """Take entries off a list, or with `all`, empty it."""
    space, by = context.space, context.author
    change = lists.clear(space, name, by) if all and not entries else lists.remove(space, name, entries, by)
    return _list_outcome(change, context.in_language('I took {entries} off "{name}".', "已从“{name}”删除：{entries}"))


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


def _has_entry(context: ToolContext, words: str) -> bool:
    """Whether an entry of any list has all of these words."""
    entries = [step.text for item in lists.open_lists(context.space) for step in lists.entries(item)]
    return any(text.overlap(words, entry) == 1 for entry in entries)


def _list_outcome(change: ListChange, report: str) -> Outcome:
    filled = report.format(entries=", ".join(change.entries), name=change.item.title)
    return Outcome(f"Done, in list {change.item.id}.", [change.receipt], report=filled)
