"""The prompts, one Markdown file each. A prompt is always sent whole, as the system message."""

import re
from functools import cache
from importlib.resources import files


@cache
def load(name: str) -> str:
    return files(__package__).joinpath(f"{name}.md").read_text(encoding="utf-8").strip()


def messages(name: str) -> list[dict[str, str]]:
    """The system message, then any example turns, which the file gives under `## user` and `## assistant`."""
    system, *turns = re.split(r"^## (user|assistant)$", load(name), flags=re.MULTILINE)
    pairs = [("system", system), *zip(turns[::2], turns[1::2], strict=True)]
    return [{"role": role, "content": content.strip()} for role, content in pairs]
