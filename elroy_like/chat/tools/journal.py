"""The model's tools for the journal. The model picks entries, and code counts and adds them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Literal

from elroy_like import text as texts
from elroy_like.agenda import descriptions, listing
from elroy_like.chat.tools import browsing
from elroy_like.chat.tools.tool import Outcome, ToolContext, failure
from elroy_like.errors import ElroyError
from elroy_like.index.scope import Scope
from elroy_like.journal import amounts, entries, recording, totals
from elroy_like.journal.amounts import NoAmountError
from elroy_like.journal.entries import JournalEntry
from elroy_like.journal.fields import key_of
from elroy_like.journal.totals import Totals
from elroy_like.memory.checks import privacy
from elroy_like.memory.checks.judges import Judges
from elroy_like.memory.learn import excerpts
from elroy_like.memory.recall import picking
from elroy_like.models.learning import KeepOut
from elroy_like.times import dates
from elroy_like.times.errors import TimeError
from elroy_like.vault.notes import Note
from elroy_like.vault.records import MarkRecord, ToolRecord
from elroy_like.vault.transcripts import Message

_MOST_LISTED = 40
_MOST_CONVERSATIONS = 8
_MOST_LEFT_OUT = 5
_MOST_FINISHED = 8
_CORRECTED_WITHIN = timedelta(days=31)
_Per = Literal["day", "week", "month", "year"]
_Span = tuple[date, date]


def log_entry(context: ToolContext, text: str, fields: Sequence[str] = (), at: str = "") -> Outcome:
    """Log one thing that happened, such as a purchase, a run or a dose. `fields`: each as "spent=£4.20". `at`: the
    user's words, unless it was just now."""
    context.require_on_the_record()
    space = context.space
    if privacy.read_quickly(Judges(space), excerpts.own_words(context.message)) is not KeepOut.NOTHING:
        return Outcome("Nothing was logged, since this is off the record.", report="All right.")
    at_moment = recording.moment(space, at, guess=True)
    draft = recording.EntryDraft(
        at_moment, texts.capitalised(text), recording.steady_fields(fields, totals.in_use(space))
    )
    logged = recording.add(space, draft, context.author, context.message.id)
    return _logged(context, logged, context.in_language("Logged for {when}: {words}", "已记入日志（{when}）：{words}"))


def change_entry(
    context: ToolContext,
    entry: str = "",
    text: str = "",
    fields: Sequence[str] = (),
    at: str = "",
    remove: bool = False,
) -> Outcome:
    """Correct or remove a journal entry. `entry`: some of its words, unless it is the one just logged."""
    space, old = context.space, _meant(context, entry, text, fields)
    if remove:
        receipt = recording.remove(space, old, context.author)
        return Outcome("Removed.", [receipt], report=f"I took that out of the journal: {old.words}")
    own = {name: _unit_of(value) for name, value in old.fields}
    named = recording.steady_fields(fields, totals.in_use(space) | own)
    moment = recording.moment(space, at, guess=True, day=old.day) if at.strip() else None
    logged = recording.correct(space, old, texts.capitalised(text), moment, named, context.author)
    # The message that first told of it is forgotten with the corrected entry too.
    calls = context.conversation.transcript.of_type(ToolRecord)
    if earlier := [call.message for call in calls if old.ref in call.refs]:
        context.conversation.log(MarkRecord(messages=earlier, stated=[logged.entry.ref]))
    return _logged(context, logged, context.in_language("Now logged for {when}: {words}", "已改为（{when}）：{words}"))


def total(
    context: ToolContext, field: str, about: str = "", period: str = "", goal: str = "", per: _Per | None = None
) -> Outcome:
    """Add up a journal field exactly. `about`: only entries of that kind, such as "food". `period`: the user's words.
    `goal`: a budget or target to compare with, `per` its period."""
    space, in_use = context.space, totals.in_use(context.space)
    name = recording.name_in_use(field, in_use)
    if not period.strip() and per and goal:
        period = "this week" if per == "day" else f"this {per}"
    try:
        span = entries.span_of(space, period)
    except TimeError as error:  # Left to answer by itself, a small model would make up a sum.
        step = 'Name it in another way, such as "the past two weeks" or "since Monday".'
        return replace(failure(error), report=f"I could not read the period “{texts.shorten(period)}”. {step}")
    values = list(totals.values(space, name, span))
    if not values and not next(totals.values(space, name), None):
        raise ElroyError(f"Nothing is logged under “{name}”. The fields in use: {', '.join(in_use) or 'none'}.")
    if topic := "" if texts.terms(about) == texts.terms(name) else about.strip():
        picked = set(picking.entries_about(space, topic, (value.label for value in values)))
        values = [value for value in values if value.label in picked]
    found = totals.add_up(values, span)
    heading = f"{texts.capitalised(name)}{f' ({topic})' if topic else ''}, {_days(span)}"
    lines, whole = [f"{heading}: {_sums(found)}."], found
    if len(found.rows) == 2 and not found.rows[0].unit:  # People leave out a unit that goes without saying.
        whole = totals.add_up(found.counted, span, bare_unit=(unit := found.rows[1].unit))
        lines.append(f"If all are in {unit}, that makes {amounts.worded(whole.rows[0].sum, unit)}.")
    lines += _comparison(whole, span, goal, per)
    if topic and not found.rows:  # The model may have named the wrong field.
        lines += _other_fields(context, topic, [other for other in in_use if other != name], span)
    unread = f" {texts.counted(len(found.left_out), 'value')} could not be counted." if found.left_out else ""
    refs = [entry.ref if (entry := entries.of_line(it.note, it.line)) else it.note.ref for it in found.counted]
    labels = ", ".join(dict.fromkeys(value.label for value in found.counted)) if topic else ""
    shown = [*lines, *([f"Counted: {texts.shorten(labels, 200)}"] if labels else []), *found.left_out[:_MOST_LEFT_OUT]]
    return Outcome(" ".join(lines) + unread, report="\n".join(shown), counted=refs)


def _other_fields(context: ToolContext, topic: str, names: Sequence[str], span: _Span | None) -> list[str]:
    """A line with the whole total of each of these fields that an entry which names the topic has."""
    lines = []
    for name in names:
        values = list(totals.values(context.space, name, span))
        if any(texts.overlap(topic, value.label) == 1 for value in values):
            lines.append(f"{texts.capitalised(name)}, of all entries: {_sums(totals.add_up(values, span))}.")
    return lines


def _sums(found: Totals) -> str:
    sums = [f"{amounts.worded(row.sum, row.unit)}, from {_entries(row.count)}" for row in found.rows]
    return "; ".join(sums) or "nothing is logged"


def show_journal(context: ToolContext, period: str = "", about: str = "", only_last: bool = False) -> Outcome:
    """List and count journal entries `about` something, or find the last one. With no `about`, look back on all that
    was done in the period."""
    space = context.space
    span = entries.span_of(space, period)
    if not about.strip():
        return look_back(context, span or (space.today() - timedelta(6), space.today()))
    logged = entries.between(space, span)
    picked = picking.entries_about(space, about, map(_label, reversed(logged)))
    labels = {next(picked, "")} if only_last else set(picked)
    found = [entry for entry in logged if _label(entry) in labels][-1 if only_last else 0 :]
    if not found:  # The model then answers from what was finished on the agenda, and from what was recalled.
        done = listing.finished(space, *(span or ()))[::-1][:_MOST_FINISHED]
        lines = [f"{row.item.id} was ticked off on {_moment(row.done_at)}." for row in done if row.done_at]
        result = " ".join([f"The journal has no entry on that ({_days(span)}).", *lines])
        return browsing.with_items(context, result, "", [row.item.note for row in done])
    if only_last:
        result, report = f"The last is of {found[0].when}.", f"The last time was {found[0].when}: {found[0].words}"
    else:
        result = f"{_entries(len(found))}, {_days(span)}."
        report = _listing(result, [f"{entry.when}: {entry.words}" for entry in found])
    return browsing.with_items(context, result, report, [entry.note for entry in reversed(found)])


def look_back(context: ToolContext, span: _Span) -> Outcome:
    """What was logged, finished and talked about on these days."""
    space, zone = context.space, context.space.settings.zone
    logged, done = entries.between(space, span), [*listing.finished(space, *span), *listing.past_events(space, *span)]
    timed = [(entry.at(zone), entry.words) for entry in logged]
    timed += [
        (row.done_at or row.due or span[0], f"{row.item.title} ({'done' if row.done_at else 'took place'})")
        for row in done
    ]
    timed.sort(key=lambda pair: dates.instant(pair[0], zone))
    lines = [f"{_moment(at)}: {texts.shorten(words, 160)}" for at, words in timed]
    openings = _openings(context, span)
    result = f"{_days(span)}: {_entries(len(logged))}, {len(done)} finished on the agenda."
    parts = [_listing("", lines).strip()] if lines else []
    if openings:
        parts.append("\n".join(["We talked about:", *(f"- {texts.shorten(each.text, 100)}" for each in openings)]))
    items: list[Note | Message] = [*(entry.note for entry in logged), *(row.item.note for row in done), *openings]
    report = "\n\n".join(parts) or f"Nothing is logged or finished for {_days(span)}."
    return browsing.with_items(context, result, report, items)


def _openings(context: ToolContext, span: _Span) -> list[Message]:
    """The first message of each of the latest other conversations, leaving out those that only made a note."""
    catalogue = context.space.catalogue
    own = [each for each in catalogue.messages(Scope(days=span)) if each.role == "user"]
    in_notes = {mark.message for mark in catalogue.marks() if mark.how == "stated"}
    others = [each for each in own if each.path != context.conversation.path and each.id not in in_notes]
    firsts = {each.path: each for each in reversed(others)}
    return sorted(firsts.values(), key=lambda each: str(each.at))[-_MOST_CONVERSATIONS:]


def _meant(context: ToolContext, words: str, new_text: str, assignments: Sequence[str]) -> JournalEntry:
    """The latest entry with these words. With none, the one of this chat that the message names, or its last.

    An earlier entry counts too if the message names it, and it has a field to correct that none of this chat's has.
    """
    space, since = context.space, context.space.today() - _CORRECTED_WITHIN
    refs = [ref for call in context.conversation.transcript.of_type(ToolRecord) for ref in call.refs]
    order = {ref: position for position, ref in enumerate(refs, 1)}  # of the entries that this chat wrote
    known = entries.between(space, None if refs else (since, date.max))
    recent = [entry for entry in known if entry.ref in order or entry.day >= since]
    wanted = set(texts.terms(words))
    named = set(texts.terms(context.message.text)) - set(texts.terms(new_text))
    lacking = {key_of(each.partition("=")[0]) for each in assignments}
    lacking -= {key_of(name) for entry in recent if entry.ref in order for name in entry.values}

    def likeness(entry: JournalEntry) -> float:
        return texts.overlap(wanted, entry.words) if wanted else texts.overlap(named, entry.text)

    def may_be_meant(entry: JournalEntry) -> bool:
        if wanted:
            return likeness(entry) > 0.5
        return entry.ref in order or (likeness(entry) > 0 and not lacking.isdisjoint(map(key_of, entry.values)))

    if not (fitting := list(filter(may_be_meant, reversed(recent)))):
        raise ElroyError("It is not clear which entry is meant. Name it in some of its words.")
    return max(fitting, key=lambda entry: (likeness(entry), order.get(entry.ref, 0)))


def _logged(context: ToolContext, logged: recording.Logged, report: str) -> Outcome:
    entry, today = logged.entry, context.space.today()
    day = {today: "today", today - timedelta(1): "yesterday"}.get(entry.day)
    when = entry.when if not day else f"{day} {entry.time:%H:%M}" if entry.time else day
    said = report.format(when=when, words=entry.words)
    return Outcome(f"Logged for {entry.when}.", [logged.receipt], report=said, written=[entry.ref])


def _comparison(found: Totals, span: _Span | None, goal: str, per: _Per | None) -> list[str]:
    """How the sum stands to a goal. A daily goal is compared with the average of the days that have an entry."""
    if not goal.strip() and not per:
        return []
    try:
        target = amounts.read(goal) if goal.strip() else None
    except NoAmountError as reason:
        return [f"“{texts.shorten(goal)}” cannot be compared with: {reason}."]
    units = amounts.common_units([*(row.unit for row in found.rows), target and target.unit])
    rows = [row for row in found.rows if target and units[row.unit][1] == units[target.unit][1]] or found.rows
    if len(rows) != 1 or (not target and not per):
        return []
    row, lines = rows[0], []
    if len(found.rows) > 1:
        lines.append(f"Only what is in {row.unit or 'no unit'} is compared.")
    reached, scale = row.sum, Decimal(1)
    groups = {each.group for each in totals.add_up(found.counted, span, per).rows} if per else set()
    if len(groups) > 1:
        reached = round(row.sum / len(groups), 2)
        counted = texts.counted(len(groups), str(per))
        lines.append(f"That is {amounts.worded(reached, row.unit)} a {per} on average, over {counted} with entries.")
    if not target:
        return lines
    if row.unit and target.unit:
        if units[row.unit][1] != units[target.unit][1]:
            return [*lines, f"Your goal is in {target.unit}, so the two cannot be compared."]
        scale = Decimal(units[target.unit][0]) / units[row.unit][0]
    gap = reached - target.number * scale
    stands = (
        f"{amounts.worded(abs(round(gap, 2) if scale != 1 else gap), row.unit)} {'over' if gap > 0 else 'under'}"
        if gap
        else "exactly at"
    )
    return [*lines, f"You are {stands} your {amounts.worded(*target)}{f' a {per}' if per else ''}."]


def _unit_of(value: str) -> str | None:
    try:
        return amounts.read(value).unit
    except NoAmountError:
        return None


def _label(entry: JournalEntry) -> str:
    return entry.text or entry.words


def _listing(heading: str, lines: Sequence[str]) -> str:
    earlier = [f"{len(lines) - _MOST_LISTED:,} earlier ones are in /journal"] if len(lines) > _MOST_LISTED else []
    return "\n".join([heading, *(f"- {line}" for line in (*earlier, *lines[-_MOST_LISTED:]))])


def _entries(count: int) -> str:
    return texts.counted(count, "entry", "entries")


def _days(span: _Span | None) -> str:
    if not span:
        return "in all"
    if span[0] == date.min or span[1] == date.max:
        return f"until {descriptions.day(span[1])}" if span[0] == date.min else f"from {descriptions.day(span[0])}"
    return " to ".join(dict.fromkeys(map(descriptions.day, span)))


def _moment(at: date | datetime) -> str:
    return descriptions.day(at) + (f" {at:%H:%M}" if isinstance(at, datetime) else "")
