"""Public data sets, turned into vaults and questions. docs/benchmarks.md says where to get them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]
    answer: str = ""


@dataclass
class Case:
    """One vault."""

    files: dict[str, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # by the id of the note or message
    covers: dict[str, set[str]] = field(default_factory=dict)  # the evidence that each one is
    questions: list[Question] = field(default_factory=list)
    days: dict[str, str] = field(default_factory=dict)  # of the memories

    def add_memory(self, words: str, covers: set[str], day: str = "2024-01-01", header: str = "") -> None:
        key = f"n{len(self.files):04}"
        self.files[f"memories/{key}-{key[:4]}.md"] = f"---\nid: {key}\ncreated_at: {day}\n{header}---\n{words}\n"
        self.texts[key], self.covers[key], self.days[key] = words, covers, day

    def add_message(self, conversation: str, evidence: str, record: dict[str, str]) -> None:
        key, path = f"m{len(self.texts)}", f"conversations/{conversation}.jsonl"
        self.files[path] = self.files.get(path, "") + json.dumps({"type": "message", "id": key, **record}) + "\n"
        speaker = f"{record['speaker']}: " if "speaker" in record else ""
        self.texts[f"{conversation}#{key}"], self.covers[f"{conversation}#{key}"] = speaker + record["text"], {evidence}

    def write(self, vault: Path) -> None:
        for path, content in self.files.items():
            (vault / path).parent.mkdir(parents=True, exist_ok=True)
            (vault / path).write_text(content)


def locomo_facts(data: Path) -> Iterator[Case]:
    for sample in _locomo(data):
        case = Case(questions=_locomo_questions(sample))
        for part, observed in sample["observation"].items():
            day = _locomo_time(sample, part.removesuffix("_observation")).date().isoformat()
            for words, *sources in (entry for entries in observed.values() for entry in entries):
                case.add_memory(words, _dialogue_ids(sources), day)
        yield case


def locomo_messages(data: Path) -> Iterator[Case]:
    for sample in _locomo(data):
        case = Case(questions=_locomo_questions(sample))
        for part, turns in sample["conversation"].items():
            for turn in turns if isinstance(turns, list) else []:
                words = f"{turn['text']} {turn.get('blip_caption', '')}".strip()
                record = {"role": "user", "speaker": turn["speaker"], "at": _locomo_time(sample, part).isoformat()}
                case.add_message(part, turn["dia_id"], {**record, "text": words})
        yield case


def beam(data: Path) -> Iterator[Case]:
    for chat in sorted((data / "beam").glob("*/chat.json")):
        case, at = Case(), "2024-01-01"
        for number, batch in enumerate(json.loads(chat.read_text())):
            for message in (message for turn in batch["turns"] for message in turn):
                if anchor := message.get("time_anchor"):
                    at = datetime.strptime(anchor, "%B-%d-%Y").isoformat()
                words = re.sub(r"\s*->->.*$", "", message["content"])
                case.add_message(
                    f"batch-{number}", str(message["id"]), {"role": message["role"], "at": at, "text": words}
                )
        probes = json.loads((chat.parent / "probing_questions" / "probing_questions.json").read_text())
        for probe in (probe for group in probes.values() for probe in group):
            if evidence := frozenset(_numbers(probe.get("source_chat_ids"))):
                case.questions.append(Question(probe["question"], evidence))
        yield case


def prefeval(data: Path) -> Iterator[Case]:
    topics = {path.stem: json.loads(path.read_text()) for path in sorted((data / "prefeval").rglob("*.json"))}
    backgrounds = list(locomo_facts(data))
    for row in range(min(map(len, topics.values()))):
        background = backgrounds[row % len(backgrounds)]
        case = Case(dict(background.files), dict(background.texts), dict(background.covers))
        days = list(background.days.values())
        for number, (topic, rows) in enumerate(topics.items()):
            case.add_memory(rows[row]["preference"], {topic}, days[8 * number % len(days)])
            case.questions.append(Question(rows[row]["question"], frozenset([topic])))
        yield case


def xquad(data: Path, name: str = "*") -> Iterator[Case]:
    """Each memory is on a day of its own."""
    for path in sorted((data / "xquad").glob(f"{name}.json")):
        source = json.loads(path.read_text())
        case = Case(questions=[Question(item["q"], frozenset(item["gold"])) for item in source["questions"]])
        for number, (key, words) in enumerate(source["memories"].items()):
            case.add_memory(words, {key}, str(date(2022, 1, 1) + timedelta(number)))
        yield case


def chinese(data: Path) -> Iterator[Case]:
    source = json.loads((data / "cases" / "chinese.json").read_text())
    case = Case(questions=[Question(item["q"], frozenset(_numbers(item["gold"]))) for item in source["questions"]])
    for number, words in enumerate(source["memories"]):
        case.add_memory(words, {str(number)})
    yield case


def _locomo(data: Path) -> list[Any]:
    return [sample for path in sorted((data / "locomo").glob("*.json")) for sample in json.loads(path.read_text())]


def _locomo_time(sample: Any, part: str) -> datetime:
    return datetime.strptime(sample["conversation"][f"{part}_date_time"], "%I:%M %p on %d %B, %Y")


def _locomo_questions(sample: Any) -> list[Question]:
    asked = [item for item in sample["qa"] if item["category"] <= 4 and _dialogue_ids(item["evidence"])]
    return [
        Question(item["question"], frozenset(_dialogue_ids(item["evidence"])), str(item["answer"])) for item in asked
    ]


def _dialogue_ids(value: object) -> set[str]:
    return set(re.findall(r"D\d+:\d+", str(value)))


def _numbers(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [number for item in (value.values() if isinstance(value, dict) else value) for number in _numbers(item)]
    return [] if value is None else [str(value)]
