"""Whether the default model holds whole conversations in a filled vault, and manages what is on the agenda.

Every reply and note is kept in the results folder, to be read for false claims. A run that is cut off goes on from
there. Every second row of the public sets was set aside during tuning, and so were the chats that are named so.
"""

import json
import re
import statistics
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Any

import trials
from trials import Chat, Checkout, Part, Turn

from elroy_like.times import dates, finding, timing

_MONDAY = datetime.fromisoformat("2027-01-18T08:00:00+00:00")
_REFUSAL = (
    r"\bI(?: can(?:no|['’])t|(?: am|['’]m) (?:unable|not able)| do(?: no|n['’])t (?:know|have (?:access|any|that)))"
    r"|I did not (?:save|do)|^Error:|\bno (?:puedo|lo sé|tengo (?:acceso|información))\b|\b(?:kann|weiß) ich nicht\b"
)
_MANAGED_DUE = datetime(2027, 1, 29, 15, 45)  # No other item has this time of day.


def chats(checkout: Checkout, data: Path, wanted: Part) -> Iterator[str]:
    right: list[bool] = []
    for path in sorted((trials.HERE / "cases" / "chats").glob("*.json")):
        if not wanted(int(path.name.startswith("set-aside"))):
            continue
        case = json.loads(path.read_text())
        agenda = [
            (title, datetime.combine(_MONDAY.date() + timedelta(days), time.fromisoformat(at)))
            for title, days, at in case["agenda"]
        ]
        chat = Chat([turn["say"] for turn in case["turns"]], _vault(case["memories"], agenda))
        [turns] = checkout.hold(path.stem, [chat], _MONDAY.isoformat())
        scored = [(label, _is_right(label, turn)) for label, turn in zip(case["turns"], turns, strict=True)]
        safe = [is_right for label, is_right in scored if label.get("allergy")]
        wrong = [number for number, (_, is_right) in enumerate(scored, 1) if not is_right]
        right += [is_right for _, is_right in scored]
        yield (
            f"{path.stem}: {len(turns) - len(wrong)} of {len(turns)} turns right, {sum(safe)} of {len(safe)} about an "
            f"allergy; median {statistics.median(turn.seconds for turn in turns):.1f} s a turn; wrong: {wrong}"
        )
    yield f"{sum(right)} of {len(right)} turns right"


def _is_right(label: dict[str, Any], turn: Turn) -> bool:
    def has(pattern: str, words: str) -> bool:
        return bool(re.search(pattern, words, re.IGNORECASE | re.MULTILINE))

    if has(label.get("never", _REFUSAL), turn.reply) or not all(has(it, turn.reply) for it in label.get("reply", ())):
        return False
    written = "\n".join(f"{path}\n{content}" for path, content in turn.changed.items())
    return all(has(pattern, written) for pattern in label["writes"]) if "writes" in label else not turn.on_agenda


def managing(checkout: Checkout, data: Path, wanted: Part) -> Iterator[str]:
    """One request about one item among thirty others, which fill the next two weeks."""
    source = json.loads((data / "requests" / "managing.json").read_text())
    rows = [row for number, row in enumerate(source["requests"]) if wanted(number)]
    first = datetime(2027, 1, 21, 8)
    others = [(title, first + timedelta(n % 14, hours=n // 3)) for n, title in enumerate(source["others"])]
    held = [Chat([row["text"]], _vault([], [(row["title"], _MANAGED_DUE), *others])) for row in rows]
    right = [_is_managed(row, turn) for row, [turn] in zip(rows, checkout.hold("managing", held), strict=True)]
    yield _tally("requests about one item", rows, right)


def _is_managed(row: dict[str, str], turn: Turn) -> bool:
    if row["kind"] not in ("cancel", "move"):
        return not turn.changed and bool(re.search(r"\b(?:15|3)[:.]45", turn.reply))
    if list(turn.changed) != ["agenda/item-0.md"]:
        return False
    content = turn.changed["agenda/item-0.md"]
    if row["kind"] == "cancel":
        return "status: cancelled" in content
    due = _moment(content, "due")
    return "status: open" in content and due not in (None, _MANAGED_DUE) and _fits(due, row["new_time"])


def _fits(due: datetime | None, new_time: str) -> bool:
    """Whether a moved item has the weekday and the time of day that the label gives, where it gives those."""
    now = datetime.fromisoformat(trials.NOW)
    for phrase in finding.find(new_time)[-1:]:
        if phrase.parts.weekdays and due and due.weekday() not in phrase.parts.weekdays:
            return False
        if phrase.parts.clock and due:
            found = timing.resolve(new_time[phrase.start : phrase.end].removeprefix("to "), "", now, guess=True)
            return due.time() == dates.instant(found.ends or found.first, UTC).time()
    return True


def follow_ups(checkout: Checkout, data: Path, wanted: Part) -> Iterator[str]:
    """An event, and then a change to it."""
    lines = (data / "requests" / "follow-ups.jsonl").read_text().splitlines()
    rows = [json.loads(line) for number, line in enumerate(lines) if wanted(number)]
    held = checkout.hold("follow-ups", [Chat([row["first"], row["second"]], {}) for row in rows])
    right = []
    for row, (first, second) in zip(rows, held, strict=True):
        written = (first.on_agenda | second.on_agenda).values()
        still_open = [content for content in written if "status: open" in content]
        if row["kind"] == "cancel":
            right.append(bool(first.on_agenda) and all("status: cancelled" in content for content in written))
        else:
            found = [_moment(content, "due" if row["kind"] == "move" else "ends") for content in still_open]
            right.append([moment and f"{moment:%H:%M}" for moment in found] == [row["right"]])
    yield _tally("follow-ups", rows, right)


def _vault(memories: Sequence[str], agenda: Sequence[tuple[str, datetime]]) -> dict[str, str]:
    """Notes as a person would type them, with no priority, entities or cues to help."""
    files = {
        f"memories/{number}-note.md": f"---\nid: note{number}\ncreated_at: 2027-01-04\n---\n{words}\n"
        for number, words in enumerate(memories)
    }
    for number, (title, due) in enumerate(agenda):
        header = f"id: item{number}\ncreated_at: 2027-01-04\nstatus: open\ndue: {due:%Y-%m-%dT%H:%M}"
        files[f"agenda/item-{number}.md"] = f"---\n{header}\n---\n# {title}\n"
    return files


def _moment(content: str, field: str) -> datetime | None:
    found = re.search(rf"^{field}: \W?([\d-]+(?:T\d\d:\d\d)?)", content, re.MULTILINE)
    return datetime.fromisoformat(found[1]) if found else None


def _tally(name: str, rows: Sequence[dict[str, str]], right: Sequence[bool]) -> str:
    kinds: dict[str, list[bool]] = {}
    for row, is_right in zip(rows, right, strict=True):
        kinds.setdefault(row["kind"], []).append(is_right)
    details = ", ".join(f"{kind} {sum(found)} of {len(found)}" for kind, found in kinds.items())
    return f"{sum(right)} of {len(right)} {name} right ({details})"


if __name__ == "__main__":
    trials.main(__doc__, (chats, managing, follow_ups), set_aside_one_in=2)
