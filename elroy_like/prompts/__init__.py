"""The prompts, one Markdown file each: instructions, then any examples under `## user` and `## assistant`."""

import re
from functools import cache
from importlib.resources import files


def instructions(name: str) -> str:
    """The text of a prompt before its examples."""
    return _sections(name)[0]


def examples(name: str) -> list[tuple[str, str]]:
    """A prompt's examples, each as a message and the right answer to it."""
    turns = _sections(name)[1:]
    return list(zip(turns[::2], turns[1::2], strict=True))


@cache
def _sections(name: str) -> tuple[str, ...]:
    content = files(__package__).joinpath(f"{name}.md").read_text(encoding="utf-8")
    return tuple(part.strip() for part in re.split(r"^## (?:user|assistant)$", content, flags=re.MULTILINE))
