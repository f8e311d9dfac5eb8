"""The output of `why`, `history` and `undo`: where a note or a reply came from, and how notes changed."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, tzinfo
from typing import TYPE_CHECKING

from rich.text import Text

from elroy_like import text
from elroy_like.history.why import Candidate, Explanation, Mention, NoteEvent, Provenance
from elroy_like.ui.results import Aside, Block, Table, plain

if TYPE_CHECKING:
    from elroy_like.chat.memory_effects import MemoryEffects
    from elroy_like.history.timeline import Difference, DiffPiece, TimelineEntry


_CONTEXT = 60  # characters of unchanged text on each side of a change
_LONGEST = 600
_MARKS = {"removed": ("[-", "-]", "red"), "added": ("{+", "+}", "green")}
_GONE = "(since changed, removed or forgotten)"
_EVENTS_SHOWN = 5
_COUNTED_SHOWN = 500
_WRITERS = {"user": "you", "model": "a model", "import": "an import"}
_OUTCOMES = {"injected": "Shown to model", "filtered out": "Filtered out", "over the budget": "No room for"}
_FILTERS = {
    "model": "the model judged what was relevant",
    "score": "the model failed, so only strong matches passed",
    "hook": "a hook asks no model, so only strong matches passed",
}


def of_note(why: Provenance, zone: tzinfo) -> Iterator[Block]:
    yield text.shorten(why.text, 600)
    in_profile = " · in the profile" if why.in_profile else ""
    yield plain(f"{why.id} · {why.path} · {why.status}{in_profile}\n", "dim")
    inferred = ", as its own inference" if why.origin == "inferred" else ""
    rows = [("Written", f"by {_WRITERS[why.written_by]}{inferred}: {_event(why.created, zone)}")]
    rows += _rows("Project", why.projects)
    rows += _rows("From", [why.imported_from] if why.imported_from else [])
    said = []
    for source in why.sources:
        speaker = "you" if source.speaker == "user" else source.speaker
        said.append(f"{_when(source.at, zone)}, {speaker or 'someone'}: {_words(source.text)} ({source.id})")
    quoted = why.quote and not any(why.quote in text.shorten(source.text or "", 300) for source in why.sources)
    rows += _rows("Said", said) + _rows("Quote", [_words(why.quote)] if quoted else [])
    for label, mentions in (
        ("Based on", why.derived_from),
        ("Replaced", why.replaced),
        ("Replaced by", why.replaced_by),
        ("Merged from", why.merged_from),
        ("Merged into", why.merged_into),
    ):
        rows += _rows(label, [_mention(mention) for mention in mentions])
    rows += _rows("Changed", [_event(event, zone) for event in why.changed], _EVENTS_SHOWN)
    recalls = [f"{_when(recall.at, zone)}, for {_words(recall.text, 80)} ({recall.id})" for recall in why.recalled]
    yield Table(rows + _rows("Recalled", recalls or ["never"], _EVENTS_SHOWN))


def of_reply(why: Explanation) -> Iterator[Block]:
    rows = [("You said", f"{_words(why.message.text)} ({why.message.id})"), ("Reply", _words(why.reply))]
    if why.searched is None:
        rows.append(("Searched", "nothing: this message needed no search"))
    else:
        found = f"{len(why.found)} found" + (f", and {_FILTERS[why.filter]}" if why.filter in _FILTERS else "")
        query = "that message and the turn before" if why.widened else "that message"
        rows.append(("Searched", f"for {query}: {found}"))
    for outcome, label in _OUTCOMES.items():
        rows += _rows(label, [_mention(hit) for hit in why.found if hit.outcome == outcome])
    rows += _rows("From earlier", list(map(_mention, why.earlier)))
    rows += _rows("Profile", list(map(_mention, why.profile)))
    for call in why.tools:
        rows += _rows("Called", [f"{call.name} {text.shorten(call.arguments or '', 120)}", *map(_mention, call.found)])
        rows += _rows("Counted", list(map(_mention, call.counted)), _COUNTED_SHOWN)
    lessons = [f"{lesson.reason} {_mention(lesson.note)}" if lesson.note else lesson.reason for lesson in why.learned]
    yield Table(rows + _rows("Learned", lessons))


def of_comparison(why: Explanation, comparison: "MemoryEffects") -> Iterator[Block]:
    if not comparison.without:
        yield "Nothing was recalled for that reply, so there is nothing to compare."
        return
    rows = [("You said", _words(why.message.text)), ("With all", _words(comparison.reply))]
    for trial in comparison.without:
        rows.append(("Changed it" if trial.changed else "No change", f"{text.shorten(trial.text, 120)} ({trial.id})"))
        if trial.changed:
            rows.append(("", f"Without it: {_words(trial.reply)}"))
    if comparison.not_compared:
        rows.append(("Not compared", f"{comparison.not_compared:,} more"))
    yield Table(rows)


def _rows(label: str, lines: Sequence[str], limit: int = 20) -> list[tuple[str, str]]:
    """Table rows for up to `limit` lines, with the label beside the first."""
    if len(lines) > limit:
        lines = [*lines[:limit], f"and {len(lines) - limit:,} more"]
    return [("" if position else label, line) for position, line in enumerate(lines)]


def _event(event: NoteEvent, zone: tzinfo) -> str:
    how = "by hand" if event.operation in ("edit", "commit") else event.operation
    how += f" by {event.actor}" if event.actor not in ("user", "learning", event.operation) else ""
    return f"{_when(event.at, zone)}, {how} ({event.commit})" if event.commit else f"{how} (not committed yet)"


def _mention(item: Mention | Candidate) -> str:
    score = f", score {item.score:.2f}" if isinstance(item, Candidate) and isinstance(item.score, float) else ""
    status = f", {item.status}" if isinstance(item, Mention) and item.status not in (None, "active", "open") else ""
    return f"{text.shorten(item.text, 120) if item.text else _GONE} ({item.id}{score}{status})"


def _words(words: str | None, width: int = 300) -> str:
    return f"“{text.shorten(words, width)}”" if words else _GONE


def _when(at: date | datetime | None, zone: tzinfo) -> str:
    if isinstance(at, datetime):
        return f"{at.astimezone(zone) if at.tzinfo else at:%Y-%m-%d %H:%M}"
    return str(at or "undated")


def of_timeline(entries: Sequence["TimelineEntry"], zone: tzinfo, limit: int) -> Iterator[Block]:
    for entry in entries:
        who = "you" if entry.actor == "user" else entry.actor
        when = f"{entry.at.astimezone(zone):%Y-%m-%d %H:%M}" if entry.at else "not committed yet"
        line = plain(f"{entry.commit or '·······'} ", "yellow") + plain(f"{when} · {who} · ", "dim")
        yield line + plain(text.shorten(entry.subject, 120))
        yield from of_changes(entry.changes, entry.more, limit)
    if not entries:
        yield Aside("No changes yet.")


def of_changes(changes: Sequence["Difference"], more: int = 0, limit: int = 20) -> Iterator[Block]:
    """Changes with git's marks for added and removed words, which can be read without colour too."""
    for change in changes[:limit]:
        place = f"{change.moved_from} → {change.path}" if change.moved_from else change.path
        yield plain(f"  {change.change} {place}", "dim")
        last = len(change.words) - 1
        words = Text().join(_piece(piece, n == 0, n == last) for n, piece in enumerate(change.words))
        lines = [line for line in words.split("\n") if line]
        for key, (old, new) in change.fields.items() if change.change in ("edited", "moved") else ():
            lines.append(plain(f"{key}: ", "dim") + _marked("removed", old or "") + _marked("added", new or ""))
        yield from (Text("    ") + line for line in lines)
    if left := more + len(changes[limit:]):
        yield plain(f"  and {text.counted(left, 'more file')}", "dim")


def _piece(piece: "DiffPiece", first: bool, last: bool) -> Text:
    words = piece.text
    if piece.change != "same":
        return _marked(piece.change, words)
    if len(words) > 3 * _CONTEXT:
        words = ("" if first else words[:_CONTEXT]) + " … " + ("" if last else words[-_CONTEXT:])
    return plain(words)


def _marked(change: str, words: str) -> Text:
    opening, closing, style = _MARKS[change]
    core = words.strip("\n")
    if not core:
        return plain(words if change == "added" else "")
    before, _, after = words.partition(core)
    shown = core if len(core) <= _LONGEST else text.shorten(core, _LONGEST)
    return plain(f"{before}{opening}{shown}{closing}{after}", style)
