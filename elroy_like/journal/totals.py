"""Adding up a field over the journal and every other live note, in exact decimals."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal, localcontext
from typing import Any, Literal, NamedTuple, get_args

from elroy_like import text
from elroy_like.errors import ElroyError
from elroy_like.journal import amounts, entries, fields
from elroy_like.journal.amounts import Amount, NoAmountError
from elroy_like.times import dates, days
from elroy_like.vault import daily_names
from elroy_like.vault.fields import RESERVED
from elroy_like.vault.notes import Note
from elroy_like.workspace import Workspace

Grouping = Literal["day", "week", "month"]
_OPEN_TASK = re.compile(r"[\s>]*(?:[-*+]|\d+[.)])\s+\[[ -]\]")
_DIGITS = 200  # far more than any sum of amounts has, so that none is rounded
_RECENT_NOTES = 90
_MOST_NAMES = 20


class Value(NamedTuple):
    """One value of a field, as it is written."""

    note: Note
    line: str  # empty for a header field
    written: str
    day: date | None  # None if only the file's time tells

    @property
    def label(self) -> str:
        """What the value is of: the words on its line, or else its note's title."""
        if entry := entries.of_line(self.note, self.line):
            return entry.text or self.note.title
        words = fields.without_inline(self.line).lstrip("-*+> ")
        return self.note.title if "::" in words or not words else words


@dataclass(frozen=True)
class Total:
    """The sum of the values that share a unit. `group` is the first day of their day, week or month."""

    group: date | None
    unit: str | None
    sum: Decimal
    count: int

    @property
    def mean(self) -> Decimal:
        return self.sum / self.count

    def as_dict(self) -> dict[str, Any]:
        """The total as `--json` prints it."""
        total, mean = (int(number) if number == int(number) else float(number) for number in (self.sum, self.mean))
        group = self.group and self.group.isoformat()
        return {"group": group, "unit": self.unit, "sum": total, "count": self.count, "mean": mean}


@dataclass(frozen=True)
class Totals:
    rows: Sequence[Total]
    counted: Sequence[Value]
    left_out: Sequence[str]  # a sentence for each value that was not counted, with the reason


def total(space: Workspace, name: str, period: str = "", matching: str = "", by: Grouping | None = None) -> Totals:
    """Add up a field. `period` is in the user's words, and each of the `matching` words must stand with the value."""
    if by and by not in get_args(Grouping):
        raise ElroyError(f"Totals cannot be grouped by {by}. Give day, week or month.")
    span = entries.span_of(space, period)
    return add_up(filter(_having(matching), values(space, name, span)), span, by)


def values(space: Workspace, name: str, span: tuple[date, date] | None = None) -> Iterator[Value]:
    """A field's values in the live notes. Those of no known day are given too, so that they can be named."""
    if not (key := fields.key_of(name)):
        raise ElroyError("Name the field to add up, such as spent or steps.")
    today = space.today()
    for note in space.catalogue.notes(statuses=["active", "open", "done", "damaged"]):
        for _, value in _in_note(note, key) if note.status_on(today) != "expired" else ():
            if not (span and value.day) or span[0] <= value.day <= span[1]:
                yield value


def add_up(
    found: Iterable[Value], span: tuple[date, date] | None = None, by: str | None = None, bare_unit: str | None = None
) -> Totals:
    """The sums of these values. One that names no unit is taken to be in `bare_unit`."""
    known: dict[str, Amount] = {}
    numbers: dict[tuple[date | None, str | None], list[Decimal]] = defaultdict(list)
    counted, left_out = [], []
    note, doubt = None, ""
    for value in found:
        if value.note is not note:
            note, doubt = value.note, entries.doubt_about(value.note)
        try:
            if doubt or (span and not value.day):
                raise NoAmountError(doubt or "its note has no date. Give it one, as in `date: 2027-03-31`")
            if _OPEN_TASK.match(value.line):
                raise NoAmountError("its task is not done")
            amount = known.get(value.written) or known.setdefault(value.written, amounts.read(value.written))
        except NoAmountError as reason:
            why = value.note.problem if value.note.is_misencoded and "\ufffd" in value.written else reason
            left_out.append(f"“{text.shorten(value.written)}” in {value.note.path} is left out: {why}.")
        else:
            numbers[value.day if by else None, amount.unit or bare_unit].append(amount.number)
            counted.append(value)
    return Totals(_rows(numbers, by), counted, left_out)


def in_use(space: Workspace) -> dict[str, str | None]:
    """The names of the fields that have lately held amounts, the latest first, each with its latest unit."""
    found: dict[str, tuple[str, str | None]] = {}
    for note in space.catalogue.latest_with_fields(_RECENT_NOTES):
        for name, value in reversed(list(_in_note(note))):
            if name not in RESERVED and fields.key_of(name) not in found:
                with suppress(NoAmountError):
                    found[fields.key_of(name)] = name, amounts.read(value.written).unit
    return dict(list(found.values())[:_MOST_NAMES])


def _in_note(note: Note, key: str = "") -> Iterator[tuple[str, Value]]:
    """The values of the field with this key in a note, or of all its fields, each with its name as written."""
    in_header = [name for name in note.fields if not key or fields.key_of(name) == key]
    if not in_header and "::" not in note.body:
        return
    lines, daily = fields.outside_code(note.body), daily_names.day_in(note.path)
    dated = {line: _day_among(fields.in_line(line)) for line in lines if not daily and "date" in line.lower()}
    # A date on a line of its own is that of the lines below it, and of a note that has no other.
    headings = {line: day for line, day in dated.items() if day and len(fields.in_line(line)) == 1}
    day = daily or note.get_day("date") or note.stated_day or next(iter(headings.values()), None)
    for name in in_header:
        for written in note.get_list(name) if isinstance(note.fields[name], list) else filter(None, [note.get(name)]):
            yield name, Value(note, "", written, day)
    for line in lines:
        if dated:
            day = headings.get(line, day)
        for name, written in fields.in_line(line):
            if not key or fields.key_of(name) == key:
                yield name, Value(note, line, written, dated.get(line) or day)


def _day_among(named: Sequence[tuple[str, str]]) -> date | None:
    with suppress(ValueError):
        return next((dates.day_of(dates.parse(value)) for name, value in named if fields.key_of(name) == "date"), None)
    return None


def _having(words: str) -> Callable[[Value], bool] | None:
    """The test for a value to have all of the words, or of one of their comma-separated alternatives.

    They may stand on its line or in its note's title. For a value that has no words beside it, the whole note counts.
    """
    wanted = [stems for part in words.replace("，", ",").split(",") if (stems := _stems(part))]
    if words.strip() and not wanted:
        raise ElroyError(f"“{text.shorten(words)}” holds no word to match. Give a word, or none.")
    of_notes: dict[tuple[str, bool], set[str]] = {}

    def has_them(value: Value) -> bool:
        note, is_alone = value.note, not value.note.journal_day and value.label == value.note.title
        if (note.path, is_alone) not in of_notes:
            around = f"{note.body} {' '.join(note.details.values())}" if is_alone else ""
            of_notes[note.path, is_alone] = _stems(f"{'' if note.journal_day else note.name} {around}")
        present = _stems(value.line) | of_notes[note.path, is_alone]
        return any(stems <= present for stems in wanted)

    return has_them if wanted else None


def _stems(words: str) -> set[str]:
    return set(map(text.stem, text.words(words)))


def _rows(numbers: dict[tuple[date | None, str | None], list[Decimal]], by: str | None) -> list[Total]:
    units = amounts.common_units(unit for _, unit in numbers)
    rows: dict[tuple[date | None, str | None], Total] = {}
    with localcontext(prec=_DIGITS):
        for (day, written), listed in numbers.items():
            (factor, unit), group = units[written], days.around(day, by).first if day and by else None
            so_far = rows.get((group, unit), Total(group, unit, Decimal(), 0))
            rows[group, unit] = Total(group, unit, so_far.sum + factor * sum(listed), so_far.count + len(listed))
    return sorted(rows.values(), key=lambda row: (row.group or date.max, row.unit or ""))
