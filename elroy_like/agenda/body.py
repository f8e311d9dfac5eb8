"""An item's body: its goal, its steps as checkboxes, and its dated updates and decisions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date

from elroy_like import text
from elroy_like.errors import ElroyError

UPDATES, DECISIONS = "Updates", "Decisions"
_STEP = re.compile(r"(?P<before>\s*(?:[-*+]|\d+[.)])\s+\[)(?P<mark>[ \xa0xX-]?)(?P<after>\]\s+(?P<text>\S.*))")
_HEADING = re.compile(r"#{1,6}[^\S\n]+(.*\S)\s*")
_BULLET = re.compile(r"^(?:[-*+]|\d+[.)])\s+")


@dataclass(frozen=True)
class Checkbox:
    text: str
    done: bool
    line: int  # its index in the body's lines


@dataclass
class Body:
    goal: list[str] = field(default_factory=list)  # every line that is not a heading, step, update or decision
    steps: list[Checkbox] = field(default_factory=list)
    updates: list[str] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)


def read(content: str) -> Body:
    body = Body()
    for number, line, section, in_code in _lines(content):
        entries = {UPDATES: body.updates, DECISIONS: body.decisions}.get(section, body.goal)
        if not in_code and (step := _STEP.fullmatch(line)):
            body.steps.append(Checkbox(step["text"].strip(), bool(step["mark"].strip()), number))
        elif not line.strip() or (not in_code and _HEADING.fullmatch(line)):
            continue
        elif entries and line[0].isspace():
            entries[-1] += f" {line.strip()}"
        else:
            entries.append(_BULLET.sub("", line.strip()))
    return body


def compose(words: str) -> str:
    """Make a new body from the user's words, whose first line becomes the title."""
    title, _, rest = words.strip().replace("\r\n", "\n").partition("\n")
    return f"# {one_line(title)}\n\n{rest.strip()}".strip()


def retitle(content: str, title: str) -> str:
    lines = content.split("\n")
    is_titled = _HEADING.fullmatch(lines[0]) and _section(lines[0]) not in (UPDATES, DECISIONS)
    return "\n".join([f"# {one_line(title)}", *(lines[1:] if is_titled else ["", *lines])])


def find_step(content: str, wanted: str) -> Checkbox:
    """Find a step by its number, its words, or a part of them that only one open step has."""
    steps = read(content).steps
    key = text.fold(one_line(wanted))
    if key.isdecimal() and 1 <= int(key) <= len(steps):
        return steps[int(key) - 1]
    open_first = sorted(steps, key=lambda step: step.done)
    exact = [step for step in open_first if text.fold(step.text) == key]
    found = exact[:1] or [step for step in steps if key and key in text.fold(step.text) and not step.done]
    if len(found) != 1:
        cause = "Several steps have" if found else "No open step has"
        raise ElroyError(f"{cause} those words. Give the step's number; there are {len(steps)}.")
    return found[0]


def tick(content: str, *steps: Checkbox, done: bool = True) -> str:
    lines = content.split("\n")
    for step in steps:
        lines[step.line] = _STEP.sub(rf"\g<before>{'x' if done else ' '}\g<after>", lines[step.line], count=1)
    return "\n".join(lines)


def add_step(content: str, words: str) -> str:
    """Add a step after the last one, or else above the dated sections. An open step is not added twice."""
    lines, steps = content.split("\n"), read(content).steps
    new = f"- [ ] {one_line(words)}"
    if any(step.text == one_line(words) and not step.done for step in steps):
        return content
    if steps:
        place = steps[-1].line + 1
        while place < len(lines) and lines[place][:1].isspace() and lines[place].strip():
            place += 1
        return "\n".join([*lines[:place], new, *lines[place:]])
    place = next((number for number, _, section, _ in _lines(content) if section in (UPDATES, DECISIONS)), len(lines))
    return "\n\n".join(["\n".join(lines[:place]).rstrip(), new, "\n".join(lines[place:])]).strip()


def remove_steps(content: str, steps: Iterable[Checkbox]) -> str:
    """Remove steps and the remarks indented under them. Steps that are nested under them stay."""
    lines = content.split("\n")
    starts = {step.line for step in read(content).steps}
    removed = set()
    for step in steps:
        removed.add(step.line)
        for number in range(step.line + 1, len(lines)):
            if number in starts or not lines[number].strip() or _indent(lines[number]) <= _indent(lines[step.line]):
                break
            removed.add(number)
    return "\n".join(line for number, line in enumerate(lines) if number not in removed)


def add_entry(content: str, section: str, day: date, words: str) -> str:
    lines, new = content.split("\n"), f"- {day}: {one_line(words)}"
    filled = [number for number, line, within, _ in _lines(content) if within == section and line.strip()]
    if not filled:
        return f"{content}\n\n## {section}\n\n{new}"
    gap = [""] if len(filled) == 1 else []  # the section has only its heading so far
    return "\n".join([*lines[: filled[-1] + 1], *gap, new, *lines[filled[-1] + 1 :]])


def one_line(words: str) -> str:
    return " ".join(words.split())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _lines(content: str) -> Iterator[tuple[int, str, str, bool]]:
    """Each line with its number, the heading that it stands under, and whether it is in a code block."""
    section, in_code = "", False
    for number, line in enumerate(content.split("\n")):
        if line.lstrip().startswith(("```", "~~~")):
            in_code = not in_code
        if not in_code and line.startswith("#") and _HEADING.fullmatch(line):
            section = _section(line)
        yield number, line, section, in_code


def _section(heading: str) -> str:
    return heading.strip("#: \t").capitalize() if heading.startswith("##") else ""
