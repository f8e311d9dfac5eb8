"""The model's tools for the agenda, and "remind me to…" for a model that has no tools."""

import re
from collections.abc import Sequence

from elroy_like import dates, text
from elroy_like.agenda import actions, items, listing, phrases, wording
from elroy_like.agenda.actions import Changed
from elroy_like.chat.tools import Outcome, Scene
from elroy_like.index.hits import hit_of
from elroy_like.times import moments
from elroy_like.vault.notes import Note

_LISTED = 25
_ASKS_FOR_AGENDA = re.compile(
    r"\W*(?:what(?:['’]s| is| are| do i have)(?: on)?(?: my)? (?:agenda|calendar|schedule|reminders|due|to-?do list)"
    r"(?: for| on)?(?P<day> today| tomorrow)?|(?P<日>今天|明天)?我?有什么(?:安排|提醒|日程))\W*",
    re.IGNORECASE,
)
_TICKS_OFF = re.compile(
    r"\W*(?:please )?mark (?=the |my |.* as \w+\W*$)"  # not `Mark got the job done`
    r"(?:the |my )?(?:reminder (?:to|about) )?(?P<item>.{3,100}?)(?: reminder| task| goal)?"
    r" (?:as )?(?:done|completed?|finished)\W*",
    re.IGNORECASE,
)


def add_agenda_item(
    scene: Scene,
    text: str,
    at: str = "",
    every: str = "",
    when: str = "",
    steps: Sequence[str] = (),
    memory_ids: Sequence[str] = (),
) -> Outcome:
    """Add a reminder or goal. Give `at` ("tomorrow 9am") and `every` ("other Monday") in the user's words; never work
    out dates. `when` is a situation ("I mention the bank"). `memory_ids`: memories that it relies on."""
    held = [scene.held.get(key) for key in memory_ids]
    refs = [note.ref for note in held if isinstance(note, Note) and note.kind == "memory"]
    added = actions.add(scene.space, text, at, every, when, steps, refs, [scene.message.id], scene.author)
    return _outcome(scene, f"Added as {added.item.id}.", added)


def finish_agenda_item(scene: Scene, id: str, cancel: bool = False) -> Outcome:
    """Mark an item done (a repeating one moves on), or cancel it for good."""
    finished = actions.finish(scene.space, items.find(scene.space, id), cancel, scene.author)
    return _outcome(scene, "Cancelled." if cancel else "Done.", finished)


def change_agenda_item(
    scene: Scene, id: str, title: str = "", at: str = "", every: str = "", when: str = "", snooze_until: str = ""
) -> Outcome:
    """Reword, reschedule or snooze an item."""
    space, results = scene.space, []
    if title or at or every or when or not snooze_until:
        results.append(actions.change(space, items.find(space, id), title, at, every, when, scene.author))
        id = results[0].item.id
    if snooze_until and not at:
        results.append(actions.snooze(space, items.find(space, id), snooze_until, scene.author))
    return Outcome(_outcome(scene, "Changed.", results[-1]).result, [result.receipt for result in results])


def record_progress(
    scene: Scene,
    id: str,
    done_steps: Sequence[str | int] = (),
    new_steps: Sequence[str] = (),
    update: str = "",
    decision: str = "",
) -> Outcome:
    """Tick an item's steps (by number or words), add steps, or log an update or a decision."""
    item, done = items.find(scene.space, id), [str(step) for step in done_steps]
    saved = actions.progress(scene.space, item, done, new_steps, update, decision, scene.author)
    return Outcome("Recorded.", [saved.receipt])


def list_agenda(scene: Scene, start: str = "", end: str = "") -> Outcome:
    """List open agenda items, optionally from one day to another."""
    space = scene.space
    first, last = (dates.day_of(moments.read(day, space.now())) if day else None for day in (start, end))
    rows = listing.agenda(space, first, last)
    # The result is logged, so it names items by id, and their text comes with the hits.
    lines = [
        f"{row.item.id}: {wording.absolute(row.due, space.settings.zone) if row.due else 'no date'}, {row.status}"
        for row in rows[:_LISTED]
    ]
    more = [f"{len(rows) - _LISTED} more; ask for a shorter period."] if len(rows) > _LISTED else []
    notes = {row.item.id: row.item.note for row in rows[:_LISTED] if row.item.id not in scene.held}
    hits = [hit_of(note, space.today()) for note in notes.values()]
    return Outcome("\n".join(lines + more) or "Nothing is on the agenda.", hits=hits)


def remind_me(scene: Scene) -> Outcome | None:
    if not (wish := phrases.asked_for(scene.message.text, scene.space.now())):
        return None
    added = actions.add(scene.space, wish.what, wish.at, when=wish.cue, sources=[scene.message.id], by=scene.author)
    in_chinese = text.is_unspaced(scene.message.text)
    if added.due:
        at = wording.absolute(added.due, scene.space.settings.zone)
        rule = wording.repetition(added.item.schedule) if added.item.schedule else ""
        reply = f"好的，我会在 {at} 提醒你。" if in_chinese else f"I'll remind you on {at}{rule and f', then {rule}'}."
    elif wish.cue:
        reply = "好的，到时候我会提醒你。" if in_chinese else "I'll remind you when that comes up."
    else:
        reply = (
            "已加入日程。没有说时间，所以不会响。"
            if in_chinese
            else "It's on your agenda. With no time, it won't ring."
        )
    return Outcome(reply, [added.receipt])


def mark_done(scene: Scene) -> Outcome | None:
    """A small model would only say that it had."""
    if not (match := _TICKS_OFF.fullmatch(scene.message.text)):
        return None
    return finish_agenda_item(scene, match["item"].strip("\"'“”"))


def tell_agenda(scene: Scene) -> Outcome | None:
    """A small model would make an agenda up."""
    if not (match := _ASKS_FOR_AGENDA.fullmatch(scene.message.text)):
        return None
    space, named = scene.space, match["day"] or match["日"]
    day = dates.day_of(moments.read(named, space.now())) if named else None
    rows = listing.agenda(space, day if day != space.today() else None, day)
    lines = [
        f"- {wording.near(row.due, space.now()) + ': ' if row.due else ''}{text.shorten(row.item.title, 100)}"
        for row in rows[:_LISTED]
    ]
    more = [f"- and {len(rows) - _LISTED} more in /agenda"] if len(rows) > _LISTED else []
    nothing = "日程上没有安排。" if text.is_unspaced(scene.message.text) else "Nothing is on your agenda."
    return Outcome("\n".join(lines + more) or nothing)


def _outcome(scene: Scene, result: str, changed: Changed) -> Outcome:
    due = f" Due {wording.absolute(changed.due, scene.space.settings.zone)}." if changed.due else ""
    return Outcome(result + due, [changed.receipt])


TOOLS = (add_agenda_item, finish_agenda_item, change_agenda_item, record_progress, list_agenda)
SHORTCUTS = (remind_me, mark_done, tell_agenda)
