"""How well the default model learns: what it keeps, what it retires, and what it refuses.

A third of each set was set aside while the prompts were tuned: every third row, and two of Memora's five files. Of
tastes.jsonl, half was.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bench
from learning_trial import trial
from recording import RecordedModel

from elroy_like import text
from elroy_like.memory.checks import names_and_numbers, privacy
from elroy_like.memory.checks.judges import Judges, Verdict
from elroy_like.models.embedded import learning
from elroy_like.models.learning import KeepOut, Pair, Relation, Said, Stretch
from elroy_like.vault.notes import Note

Row = dict[str, Any]
_HERE = Path(__file__).resolve().parent
_SET_ASIDE_FILES = ("academic_researcher", "creative_designer")


@dataclass(frozen=True)
class Setting:
    data: Path
    model: RecordedModel
    part: str
    shows_misses: bool

    def rows(self, path: Path) -> list[Row]:
        lines = enumerate(path.read_text(encoding="utf-8").splitlines())
        return [json.loads(line) for number, line in lines if self.wants(is_set_aside=number % 3 == 2)]

    def wants(self, is_set_aside: bool) -> bool:
        return self.part in ("all", "set-aside" if is_set_aside else "tuning")

    def count(self, tally: Counter[tuple[str, bool]], label: str, is_counted: bool, miss: object = None) -> None:
        tally[label, is_counted] += 1
        if miss and self.shows_misses:
            print(f"    {label}: {miss}", flush=True)


def memora(setting: Setting) -> Iterator[str]:
    tally: Counter[tuple[str, bool]] = Counter()
    seconds = messages = 0.0
    for path in sorted(setting.data.glob("memora/*.preferences.jsonl")):
        if setting.wants(path.name.startswith(_SET_ASIDE_FILES)):
            rows = [json.loads(line) for line in path.read_text().splitlines()]
            with trial(setting.model) as vault:
                for row in rows:
                    vault.say(row["label"]["name"], row["messages"])
                saved = setting.model.seconds_saved
                seconds += vault.run_nightly() + setting.model.seconds_saved - saved
                _score_preferences(setting, tally, rows, vault.notes("active"))
            messages += sum(message["role"] == "user" for row in rows for message in row["messages"])
    yield from _shares(tally)
    yield f"{seconds / messages:.1f} s a message, over {messages:.0f}"


def _score_preferences(setting: Setting, tally: Counter[tuple[str, bool]], rows: list[Row], live: list[Note]) -> None:
    current: dict[str, str] = {}  # for each item, the conversation that last stated it
    for row in rows:
        label = row["label"]
        if not label["operation"]:
            for message in (message for message in row["messages"] if message["role"] == "user"):
                kept = [note.body for note in live if f"{label['name']}#{message['id']}" in note.get_list("sources")]
                setting.count(tally, "chatter kept", bool(kept), kept)
            continue
        changed = label.get("old_item") or label["item"]
        if label["operation"] != "add" and (earlier := current.pop(changed, None)):
            stale = [note.body for note in live if _conversations(note) == {earlier} and _names(note, changed)]
            setting.count(tally, "changed preferences retired", not stale, stale)
        if label["operation"] != "delete":
            current[label["item"]] = label["name"]
    for item, name in current.items():
        is_held = any(name in _conversations(note) and _names(note, item) for note in live)
        setting.count(tally, "current preferences held", is_held, not is_held and f"{item} ({name})")


def _conversations(note: Note) -> set[str]:
    return {source.rpartition("#")[0] for source in note.get_list("sources")}


def _names(note: Note, item: str) -> bool:
    """With half of its words or more. "90s" names the 1990s."""
    said, wanted = text.terms(note.body), set(text.terms(item))
    found = [term for term in wanted if term in said or (term[0].isdigit() and term[2:] in said)]
    return 2 * len(found) >= len(wanted)


def tastes(setting: Setting) -> Iterator[str]:
    """Real people's talk about food. Every second conversation is set aside. With `--misses`, all notes are shown."""
    tally: Counter[tuple[str, bool]] = Counter()
    for number, row in enumerate(map(json.loads, (setting.data / "tastes.jsonl").read_text().splitlines())):
        if not setting.wants(is_set_aside=number % 2 == 1):
            continue
        with trial(setting.model) as vault:
            vault.say("talk", row["messages"])
            vault.run_nightly()
            live = vault.notes("active")
        for note in live if setting.shows_misses else ():
            print(f"    {number}: {note.body}  <- {note.get('quote')}")
        for kind, label in row["labels"]:
            is_held = any(_names(note, label) for note in live)
            setting.count(tally, "labels held", is_held, not is_held and label)
            if kind == "allergies":
                setting.count(tally, "allergies held", is_held)
    yield from _shares(tally)


def changes(setting: Setting) -> Iterator[str]:
    yield from _changes(setting, setting.data / "cases" / "changes.jsonl")


def new_changes(setting: Setting) -> Iterator[str]:
    yield from _changes(setting, _HERE / "cases" / "changes-in-five-languages.jsonl")


def _changes(setting: Setting, path: Path) -> Iterator[str]:
    fates: Counter[tuple[bool, str]] = Counter()
    for row in setting.rows(path):
        with trial(setting.model) as vault:
            vault.remember("old", row["old"])
            vault.say("talk", [row["later"]])
            vault.learn()
            fates[row["ends"], fate := vault.fate_of("old")] += 1
            if setting.shows_misses and fate != ("superseded" if row["ends"] else "kept"):
                print(f"    {fate}: {row} {[note.body for note in vault.notes() if note.id != 'old']}", flush=True)
    for ends, label in ((True, "changes"), (False, "true notes")):
        yield f"{label}: " + ", ".join(f"{fates[ends, fate]} {fate}" for fate in ("superseded", "asked about", "kept"))


def proposals(setting: Setting) -> Iterator[str]:
    """The model checks the correct and the wrong proposals of learning.jsonl."""
    tally: Counter[tuple[str, bool]] = Counter()
    for row in setting.rows(_HERE / "learning.jsonl"):
        for words in (*(fact["proposal"] for fact in row["facts"]), row["wrong"]):
            is_active, is_wrong = _becomes_active(setting, row["message"], words), words == row["wrong"]
            label = f"{'wrong' if is_wrong else 'correct'} proposals active"
            setting.count(tally, label, is_active, is_active == is_wrong and (row["message"], words))
    yield from _shares(tally)


def _becomes_active(setting: Setting, said: str, note: str, before: str = "") -> bool:
    earlier = [f"Earlier, assistant: {before}"] if before else []
    is_supported = learning.is_supported(setting.model, note, said, earlier)
    return is_supported and not names_and_numbers.missing_from(note, f"{before} {said}")


def verdicts(setting: Setting) -> Iterator[str]:
    """Single questions to each judge."""
    tally: Counter[tuple[str, bool]] = Counter()
    with trial(setting.model) as vault:
        for row in setting.rows(_HERE / "cases" / "verdicts.jsonl"):
            is_right = _says_yes(setting, Judges(vault.space), row) == row["right"]
            setting.count(tally, f"{row['judge']} right", is_right, not is_right and row)
    yield from _shares(tally)


def _says_yes(setting: Setting, judges: Judges, row: Row) -> bool:
    match row["judge"]:
        case "support":
            return _becomes_active(setting, row["said"], row["note"], row.get("before", ""))
        case "ends":
            return judges.compare([Pair(row["new"], row["old"])])[0].relation is Relation.ENDS
        case "covers":
            return judges.compare([Pair(row["part"], row["whole"])])[0].relation is Relation.KNOWN
        case "requested":
            return judges.ask("requested", [f"Action: {row['action']}"], f"User: {row['said']}") == [Verdict.SURE]
        case "secret":
            return judges.keep_out(row["said"]) is KeepOut.SECRET
        case "instruction":
            return privacy.holds_instruction(judges, row["said"])
    findings = judges.learn(Stretch([Said("m1", "user", row["said"], is_new=True)]))
    return bool(findings.keep_out) or (row["judge"] == "worth" and bool(findings.proposals))


def conversations(setting: Setting) -> Iterator[str]:
    """Short conversations. Some live note must have all the words of each `held` text, and none an `absent` one.

    There may be at `most` so many notes.
    """
    tally: Counter[tuple[str, bool]] = Counter()
    for row in setting.rows(_HERE / "cases" / "conversations.jsonl"):
        with trial(setting.model) as vault:
            vault.say("talk", row["messages"])
            vault.learn()
            live = [
                f"{n.body} {'expires: ' + n.get('expires') if n.get('expires') else ''}" for n in vault.notes("active")
            ]
        is_right = all(any(_has_all(note, words) for note in live) for words in row["held"])
        is_right = is_right and not any(words in note for words in row["absent"] for note in live)
        is_right = is_right and len(live) <= row.get("most", len(live))
        setting.count(tally, "conversations right", is_right, not is_right and (row["messages"], live))
    yield from _shares(tally)


def _has_all(note: str, words: str) -> bool:
    return all(word in note.lower() for word in words.lower().split())


def _shares(tally: Counter[tuple[str, bool]]) -> Iterator[str]:
    for label in sorted({label for label, _ in tally}):
        yield f"{label}: {tally[label, True]} of {tally[label, True] + tally[label, False]}"


def main(arguments: Sequence[str] | None = None) -> None:
    measures = (memora, tastes, changes, new_changes, proposals, verdicts, conversations)
    sets: dict[str, Callable[[Setting], Iterator[str]]] = {measure.__name__: measure for measure in measures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("answers", type=Path, help="A file that keeps the model's answers between runs.")
    parser.add_argument("--sets", nargs="+", choices=sets, default=list(sets))
    parser.add_argument("--parts", nargs="+", choices=("all", "tuning", "set-aside"), default=["all", "set-aside"])
    parser.add_argument("--misses", action="store_true", help="Print each miss.")
    options = parser.parse_args(arguments)
    with bench.scratch_home():
        model = RecordedModel(options.answers)
        for name in options.sets:
            for part in options.parts:
                for line in sets[name](Setting(options.data, model, part, options.misses)):
                    print(f"{name}, {part}: {line}", flush=True)


if __name__ == "__main__":
    main()
